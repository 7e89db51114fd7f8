// Keeps more of a loop's loads in flight: in batches ahead of its stores, or one iteration early.
#include "edits/lookahead.h"
#include "tree/effects.h"

enum { MOST_BATCH_BYTES = 320, WORD_BYTES = 4, LONG_BATCH = 16, LONGEST_BODY = 40 };
static const unsigned WAITING = 1 << LIMIT_THREADS | 1 << LIMIT_LATENCY | 1 << LIMIT_DRAM | 1 << LIMIT_SYNC;

typedef LIST(Lookahead) LookaheadList;

// Its first mention in an iteration gives it a new value.
static bool is_temporary(const Node *loop, const Node *variable)
{
    EACH_NODE (node, loop->body)
        if (node_variable(node) == variable)
            return node_touch(node) == TOUCH_WRITE && node->parent->parent == loop->body &&
                   !node_mentions(node->parent->right, variable) && !node_mentions(loop->condition, variable) &&
                   !node_mentions(loop->step, variable);
    return false;
}

// Declares the copies that run ahead, but not of what `left_out` mentions.
static const char *copy_variables(Proposer *proposer, AheadText *text, const Node *left_out)
{
    Text lines = {.arena = proposer->scratch};
    const Node *loop = text->ahead->loop;
    EACH_OF (variable, text->ahead->variables) {
        if (node_holds(loop->body, variable) || node_mentions(left_out, variable))
            continue;
        const char *name = ahead_name(proposer, text, SAY("%s_ahead", variable->name));
        text_format(&lines, "%s%s;\n", declarator(proposer, copy_type(variable), name),
                    is_temporary(loop, variable) ? "" : SAY(" = %s", variable->name));
        EACH_OF (use, variable->uses)
            if (use->can_splice)
                rewrite_node(proposer, &text->renames, use, name);
    }
    return text_string(&lines);
}

static bool can_be_copied(const Node *body)
{
    EACH_NODE (node, body)
        if (node->kind == NODE_VARIABLE && (node->is_static || node->is_shared))
            return false;
    return true;
}

// The test that a whole batch is left, or NULL if the loop does not tell.
static const char *whole_batch_test(Proposer *proposer, const Node *loop, int size)
{
    CountedLoop counted;
    if (!loop_is_counted(loop, &counted) || !counted.is_regular || !can_be_copied(loop->body) ||
        counted.comparison == OPERATOR_NOT_EQUAL || counted.variable->type->size < WORD_BYTES ||
        counted.bound->type->kind != TYPE_INTEGER || (counted.step && counted.step->type->kind != TYPE_INTEGER) ||
        llabs(counted.stride) > INT16_MAX)
        return NULL;
    bool rises = counted.comparison == OPERATOR_LESS || counted.comparison == OPERATOR_LESS_EQUAL,
         is_strict = counted.comparison == OPERATOR_LESS || counted.comparison == OPERATOR_GREATER;
    if (rises == counted.counts_down || (counted.stride && rises != (counted.stride > 0)))
        return NULL;
    const char *name = counted.variable->name,
               *bound = rewritten_operand(proposer, counted.bound, (TextSwapList){0}, OPERATOR_REMAINDER);
    bool is_zero = counted.bound->has_value && !counted.bound->value;
    return SAY(
        "%s && %s %s %s", rewritten(proposer, loop->condition, (TextSwapList){0}),
        rises     ? SAY("%s - %s", bound, name)
        : is_zero ? name
                  : SAY("%s - %s", name, bound),
        is_strict ? ">" : ">=",
        counted.stride || !counted.step
            ? SAY("%lld", (size - 1) * llabs(counted.stride))
            : SAY("%dLL * %s", size - 1, rewritten_operand(proposer, counted.step, (TextSwapList){0}, OPERATOR_NONE)));
}

static const char *batch_head(Proposer *proposer, const Node *loop, const char *slot, int size, bool is_whole,
                              TextSwapList renames)
{
    return SAY("#pragma unroll\nfor (int %s = 0; %s < %d%s; %s++%s%s)", slot, slot, size,
               is_whole ? "" : SAY(" && %s", rewritten_operand(proposer, loop->condition, renames, OPERATOR_AND)), slot,
               loop->step ? ", " : "", rewritten(proposer, loop->step, renames));
}

// Whether what runs ahead in the body mentions the variable that the loop's step changes.
static bool needs_step(Proposer *proposer, const Lookahead *ahead)
{
    CountedLoop counted;
    loop_is_counted(ahead->loop, &counted);
    NodeList nodes = {0};
    APPEND(proposer->scratch, nodes, ahead->parts);
    EACH (const EarlyLoad, load, ahead->loads)
        PUSH(proposer->scratch, nodes, load->place);
    EACH_OF (node, nodes)
        for (const Node *outer = node; outer != ahead->loop; outer = outer->parent)
            if (node_mentions(node, counted.variable) || node_mentions(guard_of(outer), counted.variable))
                return true;
    return false;
}

static const char *batch_lines(Proposer *proposer, const Lookahead *ahead, int size, bool is_whole)
{
    const Node *loop = ahead->loop;
    AheadText text = {.ahead = ahead};
    Text lines = {.arena = proposer->scratch};
    const char *slot = ahead_name(proposer, &text, "slot");
    text_add(&lines, declare_batches(proposer, &text, slot, size));
    bool steps = !is_whole || needs_step(proposer, ahead);
    text_add(&lines, copy_variables(proposer, &text, steps ? NULL : loop->step));
    const char *head = steps ? batch_head(proposer, loop, slot, size, is_whole, text.renames)
                             : SAY("#pragma unroll\nfor (int %s = 0; %s < %d; %s++)", slot, slot, size, slot);
    text_add(&lines, lines_headed(proposer, head, ahead_lines(proposer, &text, loop->body)));
    text_format(
        &lines, "%s {\n%s}", batch_head(proposer, loop, slot, size, is_whole, (TextSwapList){0}),
        lines_indented(proposer, rewritten_body(proposer, loop->body, use_values(proposer, ahead, text.targets))));
    return lines_indented(proposer, text_string(&lines));
}

// The loop's init as a statement, without its `;`.
static const char *init_text(Proposer *proposer, const Node *loop)
{
    const char *text = rewritten(proposer, loop->init, (TextSwapList){0});
    return SAY("%.*s", (int)strlen(text) - ends_with(text, ";"), text);
}

static bool can_move_init_out(const Node *loop)
{
    EACH_NODE (variable, loop->init)
        EACH_NODE (node, variable->kind == NODE_VARIABLE ? node_function(loop) : NULL)
            if (!node_holds(loop, node) && !strcmp(node->name, variable->name))
                return false;
    return true;
}

// Puts `lines` between the loop's init and the rest of it, which gets `first` at the top and `rewrites` throughout.
static void splice_after_init(Proposer *proposer, const Node *loop, const char *lines, const char *first,
                              TextSwapList rewrites)
{
    const char *test = rewritten(proposer, loop->condition, (TextSwapList){0});
    const char *head = loop->kind == NODE_WHILE
                           ? SAY("while (%s)", test)
                           : SAY("for (; %s; %s)", test, rewritten(proposer, loop->step, (TextSwapList){0}));
    const char *all =
        SAY("%s%s%s {\n%s%s}", loop->init ? SAY("%s;\n", init_text(proposer, loop)) : "", lines, head,
            lines_indented(proposer, first), lines_indented(proposer, rewritten_body(proposer, loop->body, rewrites)));
    splice_statement(proposer, loop, can_move_init_out(loop) ? all : SAY("{\n%s}", lines_indented(proposer, all)));
}

// Long batches of a short body are worth a second copy of it, which spares them a test for each iteration.
void splice_batches(Proposer *proposer, const Lookahead *ahead, int size)
{
    const Node *loop = ahead->loop;
    const char *test =
        size >= LONG_BATCH && !ahead->effects.synchronises ? whole_batch_test(proposer, loop, size) : NULL;
    const char *lines = batch_lines(proposer, ahead, size, test);
    if (test)
        splice_after_init(proposer, loop, SAY("while (%s) {\n%s}\n", test, lines), "", (TextSwapList){0});
    else if (loop->init)
        splice_statement(proposer, loop,
                         SAY("for (%s; %s;) {\n%s}", init_text(proposer, loop),
                             rewritten(proposer, loop->condition, (TextSwapList){0}), lines));
    else
        splice_statement(proposer, loop,
                         SAY("while (%s) {\n%s}", rewritten(proposer, loop->condition, (TextSwapList){0}), lines));
}

static void splice_prefetch(Proposer *proposer, const Lookahead *ahead, StringList *taken)
{
    const Node *loop = ahead->loop;
    AheadText text = {.ahead = ahead, .taken = *taken};
    Text before = {.arena = proposer->scratch}, top = {.arena = proposer->scratch};
    StringList values = {0};
    EACH_OF (part, ahead->parts)
        proposer->is_spoiled |= part->kind == NODE_CONTINUE;
    EACH (const EarlyLoad, load, ahead->loads) {
        const char *array = access_name(proposer, load->place), *type = copy_type(load->place);
        bool is_own = load_is_kept(ahead, load);
        PUSH(proposer->scratch, text.targets, is_own ? ahead_name(proposer, &text, SAY("%s_next", array)) : "");
        PUSH(proposer->scratch, values, is_own ? ahead_name(proposer, &text, SAY("%s_now", array)) : "");
        if (is_own) {
            text_format(&before, "%s = {};\n", declarator(proposer, type, LAST(text.targets)));
            text_format(&top, "%s = %s;\n", declarator(proposer, type, LAST(values)), LAST(text.targets));
        }
    }
    text_add(&before, copy_variables(proposer, &text, NULL));
    const char *fetch = lines_headed(proposer, SAY("if (%s)", rewritten(proposer, loop->condition, text.renames)),
                                     ahead_lines(proposer, &text, loop->body));
    if (loop->step)
        text_format(&top, "%s;\n", rewritten(proposer, loop->step, text.renames));
    splice_after_init(proposer, loop, SAY("%s%s", text_string(&before), fetch), SAY("%s%s", text_string(&top), fetch),
                      use_values(proposer, ahead, values));
    *taken = text.taken;
}

// A loop without an init that follows another is the rest of a batched or prefetched one.
static bool is_edited(const Node *loop)
{
    EACH_NODE (node, node_function(loop))
        if (node->kind == NODE_VARIABLE && strstr(node->name, "_ahead"))
            return loop->kind == NODE_WHILE || !loop->init || !loop->step || loop_has_pragma(loop);
    return false;
}

// The compiler overlaps the loads of a loop that neither stores nor waits, but only as far as it unrolls it.
static LookaheadList find_loops(Proposer *proposer, const Finding *finding, bool takes_all)
{
    LookaheadList found = {0};
    NodeList loops = hot_loops(proposer, finding);
    for (uint32_t i = loops.count; i--;) {
        const Node *loop = loops.items[i];
        const CodeLine *jump = loop_jump(proposer, loop);
        Lookahead ahead;
        if (!jump || (jump->knows_iterations && jump->iterations <= 1) || is_edited(loop) ||
            (found.count && node_holds(loop, LAST(found).loop)))
            continue;
        bool is_blamed = finding && loop->line <= finding->place.line && finding->place.line <= loop->last_line;
        if (lookahead_find(proposer, loop, found.count ? LAST(found).premises : (Premises){0}, &ahead) &&
            (is_blamed || takes_all || ahead.effects.stores.count || ahead.effects.synchronises))
            PUSH(proposer->scratch, found, ahead);
    }
    return found;
}

// A batch takes registers, and repeats the body in the machine code.
static bool batch_fits(const Lookahead *ahead, int size)
{
    return batch_bytes(ahead) * (uint64_t)size <= MOST_BATCH_BYTES &&
           (size < LONG_BATCH || ahead->loop->last_line - ahead->loop->line < LONGEST_BODY);
}

static void offer_for(Proposer *proposer, const Finding *finding, LookaheadList loops, Edit edit)
{
    edit.assumption = premises_text(proposer, &LAST(loops).premises);
    edit.place = node_place(LAST(loops).loop);
    edit.choice = "loads in flight";
    edit.limits = WAITING;
    edit.moves_accesses = true;
    edit.saving *= finding ? finding->share : 0;
    offer(proposer, finding, edit);
}

static void offer_all(Proposer *proposer, const Finding *finding, LookaheadList loops)
{
    static const int sizes[] = {16, 4, 32, 8};
    const char *whose = loops.count > 1 ? SAY(" of %u loops", loops.count) : "";
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        EACH (const Lookahead, ahead, loops)
            if (batch_fits(ahead, sizes[i]))
                splice_batches(proposer, ahead, sizes[i]);
        offer_for(
            proposer, finding, loops,
            (Edit){"batch-loads", SAY("load %d iterations%s at once", sizes[i], whose), .saving = 1 - 1.0 / sizes[i]});
    }
    StringList taken = {0};
    EACH (const Lookahead, ahead, loops)
        splice_prefetch(proposer, ahead, &taken);
    offer_for(proposer, finding, loops,
              (Edit){"prefetch-loads", SAY("load an iteration%s ahead", whose),
                     .saving = LAST(loops).effects.synchronises ? 0.8 : 0.5});
}

void propose_batch(Proposer *proposer, const Finding *finding)
{
    EACH (const Edit, earlier, proposer->edits)
        if (!strcmp(earlier->kind, "batch-loads"))
            return;
    LookaheadList likely = find_loops(proposer, finding, false), all = find_loops(proposer, finding, true);
    if (likely.count)
        offer_all(proposer, finding, likely);
    if (all.count > likely.count)
        offer_all(proposer, finding, all);
}
