// Sizes the unrolling of loops: less where the code or its registers are too many, and otherwise by trial.
#include "base/text.h"
#include "edits/loops.h"

// Parts of all instructions run: of a loop that is tried alone, of those that are tried together, and of one of those.
static const double HOT_SHARE = 0.4, HOT_TOGETHER = 0.25, WARM_SHARE = 0.02;
enum { MOST_COPIES = 256, LONGEST_PARTLY = 2400, LONGEST_FULLY = 12000 }; // the last two in instructions

static const char *loops_text(Proposer *proposer, NodeList loops)
{
    StringList lines = {0};
    EACH_OF (loop, loops)
        names_add(proposer, &lines, SAY("%u", loop->line));
    return SAY("the loop%s on line%s %s", plural(loops.count), plural(lines.count), names_text(proposer, lines));
}

static void offer_unrolled(Proposer *proposer, const Finding *finding, const Node *loop, const char *title)
{
    Place place = node_place(loop);
    offer(proposer, finding,
          (Edit){.kind = "unroll",
                 .title = title,
                 .place = place,
                 .choice = SAY("unrolling at %s:%u", place.file, place.line)});
}

static void offer_counts(Proposer *proposer, const Finding *finding, NodeList loops, int count)
{
    const char *which = loops_text(proposer, loops);
    EACH_OF (loop, loops)
        splice_unroll(proposer, loop, count);
    offer_unrolled(proposer, finding, loops.items[0],
                   !count      ? SAY("let the compiler unroll %s", which)
                   : count > 1 ? SAY("unroll %s by %d", which, count)
                               : SAY("keep %s rolled", which));
}

static void offer_count(Proposer *proposer, const Finding *finding, const Node *loop, int count)
{
    offer_counts(proposer, finding, (NodeList){&loop, 1, 1}, count);
}

// Innermost first. One that a macro writes is left alone, since each use may want another count.
static NodeList written_loops_at(const Proposer *proposer, Place place)
{
    NodeList all = loops_at(proposer, place), written = {0};
    EACH_OF (loop, all)
        if (!loop->is_from_macro)
            PUSH(proposer->scratch, written, loop);
    return written;
}

static bool indexes_own_array(const Proposer *proposer, const Node *loop)
{
    NodeList variables = loop_subscripted(proposer, loop);
    EACH_OF (variable, variables)
        if (variable->is_local && variable->type->kind == TYPE_ARRAY && !variable->is_shared && !variable->is_static)
            return true;
    return false;
}

// How often it runs, or else the constant that it counts to or from, or 0.
static int64_t length_of(const Node *loop)
{
    CountedLoop counted;
    if (!loop_is_counted(loop, &counted))
        return 0;
    return counted.iterations >= 0 ? counted.iterations : MAX(counted.start->value, counted.bound->value);
}

// Of the unrolled loops around the place, the one with the most copies. One that indexes an array must stay so.
static void find_longest(const Proposer *proposer, Place place, const Node **longest, int64_t *most)
{
    NodeList loops = written_loops_at(proposer, place);
    for (uint32_t i = loops.count; i-- > 0;) {
        const Node *loop = loops.items[i];
        int unrolling = loop_unrolling(proposer, loop);
        int64_t copies = unrolling > 0 ? unrolling : loop_jump(proposer, loop) ? 1 : MAX(length_of(loop), 2);
        if (copies > *most && !indexes_own_array(proposer, loop)) {
            *longest = loop;
            *most = copies;
        }
    }
}

static const Node *longest_unrolled(const Proposer *proposer, int64_t *copies)
{
    enum { MOST_LINES = 256 };
    const Node *longest = NULL;
    *copies = 1;
    for (uint32_t i = 0; i < MIN(proposer->facts->lines.count, MOST_LINES); i++)
        find_longest(proposer, line_place(proposer->facts->lines.items[i]), &longest, copies);
    return longest;
}

static void shrink_code(Proposer *proposer, const Finding *finding)
{
    static const int counts[] = {8, 1, 32};
    int64_t copies = 1, blamed_copies = 1;
    const Node *longest = longest_unrolled(proposer, &copies), *blamed = NULL;
    find_longest(proposer, finding->place, &blamed, &blamed_copies);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (2 * (int64_t)counts[i] <= copies)
            offer_count(proposer, finding, longest, counts[i]);
    if (blamed && blamed != longest)
        offer_count(proposer, finding, blamed, 1);
}

static const Node *hottest_loop(const Proposer *proposer)
{
    const CodeLine *hottest = NULL;
    EACH (CodeLine *, line, proposer->facts->loops)
        if ((*line)->loop_share >= (hottest ? hottest->loop_share : HOT_SHARE))
            hottest = *line;
    NodeList loops = hottest ? written_loops_at(proposer, line_place(hottest)) : (NodeList){0};
    return loops.count && loop_jump(proposer, loops.items[0]) ? loops.items[0] : NULL;
}

static void save_registers(Proposer *proposer, const Finding *finding)
{
    int64_t copies = 1;
    const Node *hottest = hottest_loop(proposer), *longest = longest_unrolled(proposer, &copies);
    if (hottest && !loop_jump(proposer, hottest)->is_rolled)
        offer_count(proposer, finding, hottest, 1);
    if (copies >= 8 && loop_unrolling(proposer, longest))
        offer_count(proposer, finding, longest, 4);
}

static int by_loop_share(const void *a, const void *b)
{
    const CodeLine *x = *(CodeLine *const *)a, *y = *(CodeLine *const *)b;
    return x->loop_share != y->loop_share ? COMPARE(y->loop_share, x->loop_share) : COMPARE(x->line, y->line);
}

// Those that are still loops in the machine code, hottest first. None unless they matter together.
static NodeList warm_loops(const Proposer *proposer)
{
    LIST(CodeLine *) jumps = {0};
    NodeList warm = {0};
    double share = 0;
    APPEND(proposer->scratch, jumps, proposer->facts->loops);
    SORT(jumps, by_loop_share);
    EACH (CodeLine *, jump, jumps) {
        NodeList loops = written_loops_at(proposer, line_place(*jump));
        if ((*jump)->loop_share < WARM_SHARE || !loops.count || !loop_jump(proposer, loops.items[0]))
            continue;
        share += (*jump)->loop_share;
        if (!nodes_have(warm, loops.items[0]))
            PUSH(proposer->scratch, warm, loops.items[0]);
    }
    return share >= HOT_TOGETHER ? warm : (NodeList){0};
}

// A loop that ends when it has shifted all bits out of a variable runs no longer than that is wide. Else 0.
static int shifts_of(const Node *loop)
{
    EACH_NODE (node, loop) {
        const Node *variable = node->kind == NODE_ASSIGN ? node_variable(node->left) : NULL;
        const Node *shift = variable && !node->op ? node->right : node;
        if (!variable || !shift->right || node_variable(shift->left) != variable || node_loop(node) != loop ||
            variable->type->kind != TYPE_INTEGER || !node_mentions(loop->condition, variable))
            continue;
        int64_t by = shift->right->value;
        int bits = shift->op == OPERATOR_SHIFT_RIGHT ? (int)MIN(by, 64) : shift->op == OPERATOR_DIVIDE && by == 2;
        if (bits > 0)
            return (8 * (int)variable->type->size + bits - 1) / bits;
    }
    return 0;
}

// It is loaded, or it changes other than as the counter of a loop around it.
static bool is_unsettled(const Node *limit)
{
    EACH_NODE (node, limit) {
        const Node *variable = node_variable(node), *loop = node_loop(node);
        while (loop && !loop_counts(loop, variable))
            loop = node_loop(loop);
        if (!limit->has_value && (node->kind == NODE_SUBSCRIPT || (variable && !loop && variable_changes(variable))))
            return true;
    }
    return false;
}

// How many times its machine code would grow if it were unrolled fully, or 0 if it cannot be.
static double growth_of(Proposer *proposer, const Node *loop)
{
    const CodeLine *jump = loop_jump(proposer, loop);
    CountedLoop counted;
    if (!jump)
        return 1;
    if (shifts_of(loop))
        return shifts_of(loop);
    if (!loop_is_counted(loop, &counted) || is_unsettled(counted.start) || is_unsettled(counted.bound) ||
        loop_has_run_time_bounds(proposer, loop))
        return 0;
    double growth = jump->knows_iterations ? jump->iterations : (double)length_of(loop);
    return growth <= MOST_COPIES ? growth : 0;
}

// Each warm loop with a small bound, and those around it. Indices and powers then fold to constants.
static void unroll_fully(Proposer *proposer, NodeList warm)
{
    NodeList chosen = {0};
    EACH_OF (inner, warm) {
        double length = loop_jump(proposer, inner)->loop_length;
        for (const Node *loop = inner; loop && !loop->is_from_macro; loop = node_loop(loop)) {
            length *= growth_of(proposer, loop);
            if (!(length > 0 && length <= LONGEST_FULLY))
                break;
            if (!nodes_have(chosen, loop) && splice_unroll(proposer, loop, shifts_of(loop) ? shifts_of(loop) : -1))
                PUSH(proposer->scratch, chosen, loop);
        }
    }
    if (chosen.count)
        offer_unrolled(proposer, NULL, chosen.items[0], SAY("unroll %s fully", loops_text(proposer, chosen)));
}

// The innermost of the warm loops that stay short enough.
static void unroll_partly(Proposer *proposer, NodeList warm, int count)
{
    NodeList chosen = {0};
    EACH_OF (loop, warm) {
        bool holds_other = false;
        EACH_OF (other, warm)
            holds_other |= other != loop && node_holds(loop, other);
        int64_t length = loop_jump(proposer, loop)->loop_length, iterations = length_of(loop);
        if (!holds_other && length * count <= LONGEST_PARTLY && !(iterations > 1 && iterations <= count) &&
            (count || loop_unrolling(proposer, loop) > 0))
            PUSH(proposer->scratch, chosen, loop);
    }
    if (chosen.count)
        offer_counts(proposer, NULL, chosen, count);
}

// Each variant costs a build. Where some count pays, 8 gains nearly as much as the best.
static void sweep(Proposer *proposer)
{
    NodeList warm = warm_loops(proposer);
    unroll_fully(proposer, warm);
    unroll_partly(proposer, warm, 0);
    unroll_partly(proposer, warm, 8);
}

void propose_unroll(Proposer *proposer, const Finding *finding)
{
    if (!finding)
        sweep(proposer);
    else if (finding_is(finding, "code-size"))
        shrink_code(proposer, finding);
    else if (finding_is(finding, "register-spill") || proposer->facts->occupancy.limiter == LIMITER_REGISTERS)
        save_registers(proposer, finding);
}
