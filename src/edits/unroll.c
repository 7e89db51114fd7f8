// Sizes the unrolling of one loop: less where the code or its registers are too many, and otherwise by trial.
#include "edits/loops.h"

// A sweep is for a loop that runs this part of all instructions. One that is longer gains nothing from unrolling.
static const double HOT_SHARE = 0.4;
enum { LONGEST_TO_UNROLL = 128 };

static void offer_count(Proposer *proposer, const Finding *finding, const Node *loop, int count)
{
    Place place = node_place(loop);
    splice_unroll(proposer, loop, count);
    offer(proposer, finding,
          (Edit){.kind = "unroll",
                 .title = !count      ? SAY("let the compiler unroll the loop on line %u", place.line)
                          : count < 0 ? SAY("unroll the loop on line %u fully", place.line)
                          : count > 1 ? SAY("unroll the loop on line %u by %d", place.line, count)
                                      : SAY("keep the loop on line %u rolled", place.line),
                 .place = place,
                 .choice = SAY("unrolling at %s:%u", place.file, place.line)});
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
    if (hottest)
        offer_count(proposer, finding, hottest, 1);
    if (copies >= 8 && loop_unrolling(proposer, longest))
        offer_count(proposer, finding, longest, 4);
}

static void sweep(Proposer *proposer)
{
    const Node *loop = hottest_loop(proposer);
    if (!loop || (proposer->facts->marks & MARK_LOCAL))
        return;
    if (loop_unrolling(proposer, loop) > 0)
        offer_count(proposer, NULL, loop, 0);
    if (loop_jump(proposer, loop)->loop_length > LONGEST_TO_UNROLL)
        return;
    offer_count(proposer, NULL, loop, 8);
    if (length_of(loop) > 8 && length_of(loop) <= 64)
        offer_count(proposer, NULL, loop, -1);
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
