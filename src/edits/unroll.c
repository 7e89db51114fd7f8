// Sizes the unrolling of one loop: less where the code or its registers are too many, and otherwise by trial.
#include "edits/loops.h"

// A sweep is for a loop that runs this part of all instructions. One that is longer gains nothing from unrolling.
static const double HOT_SHARE = 0.4;
enum { LONGEST_TO_UNROLL = 128 };

static void offer_count(Proposer *proposer, const Finding *finding, const CodeLoop *loop, int count)
{
    Place place = loop_place(loop);
    token_unroll(proposer, loop, count);
    offer(proposer, finding,
          (Edit){.kind = "unroll",
                 .title = !count      ? SAY("let the compiler unroll the loop on line %u", place.line)
                          : count < 0 ? SAY("unroll the loop on line %u fully", place.line)
                          : count > 1 ? SAY("unroll the loop on line %u by %d", place.line, count)
                                      : SAY("keep the loop on line %u rolled", place.line),
                 .place = place,
                 .choice = SAY("unrolling at %s:%u", place.file, place.line)});
}

// Of the unrolled loops around the passage, the one with the most copies. One that indexes an array must stay so.
static void find_longest(const Proposer *proposer, const Passage *passage, CodeLoop *longest, int64_t *most)
{
    CodeLoopList loops = loops_around(proposer, passage);
    EACH (const CodeLoop, loop, loops) {
        int unrolling = loop_unrolling(proposer, loop);
        int64_t copies = unrolling > 0 ? unrolling : loop->jump ? 1 : MAX(loop_bound(proposer, loop), 2);
        if (copies > *most && !loop_indexes_array(proposer, loop)) {
            *longest = *loop;
            *most = copies;
        }
    }
}

static CodeLoop longest_unrolled(const Proposer *proposer, int64_t *copies)
{
    enum { MOST_LINES = 256 };
    CodeLoop longest = {0};
    *copies = 1;
    for (uint32_t i = 0; i < MIN(proposer->facts->lines.count, MOST_LINES); i++) {
        Passage line = code_at_line(proposer->code, proposer->facts->lines.items[i]);
        find_longest(proposer, &line, &longest, copies);
    }
    return longest;
}

static void shrink_code(Proposer *proposer, const Finding *finding)
{
    static const int counts[] = {8, 1, 32};
    int64_t copies = 1, blamed_copies = 1;
    CodeLoop longest = longest_unrolled(proposer, &copies), blamed = {0};
    Passage line = code_at(proposer->code, finding->place);
    find_longest(proposer, &line, &blamed, &blamed_copies);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (2 * (int64_t)counts[i] <= copies)
            offer_count(proposer, finding, &longest, counts[i]);
    if (blamed.outline && blamed.outline != longest.outline)
        offer_count(proposer, finding, &blamed, 1);
}

static CodeLoop hottest_loop(const Proposer *proposer)
{
    const CodeLine *hottest = NULL;
    EACH (CodeLine *, line, proposer->facts->loops)
        if ((*line)->loop_share >= (hottest ? hottest->loop_share : HOT_SHARE))
            hottest = *line;
    Passage line = hottest ? code_at_line(proposer->code, hottest) : (Passage){0};
    CodeLoopList loops = loops_around(proposer, &line);
    return loops.count && LAST(loops).jump ? LAST(loops) : (CodeLoop){0};
}

static void save_registers(Proposer *proposer, const Finding *finding)
{
    int64_t copies = 1;
    CodeLoop hottest = hottest_loop(proposer), longest = longest_unrolled(proposer, &copies);
    if (hottest.outline)
        offer_count(proposer, finding, &hottest, 1);
    if (copies >= 8 && loop_unrolling(proposer, &longest))
        offer_count(proposer, finding, &longest, 4);
}

static void sweep(Proposer *proposer)
{
    CodeLoop loop = hottest_loop(proposer);
    if (!loop.outline || (proposer->facts->marks & MARK_LOCAL))
        return;
    int unrolling = loop_unrolling(proposer, &loop);
    if (unrolling > 0)
        offer_count(proposer, NULL, &loop, 0);
    if (loop.jump->loop_length > LONGEST_TO_UNROLL)
        return;
    offer_count(proposer, NULL, &loop, 8);
    int64_t bound = loop_bound(proposer, &loop);
    if (bound > 8 && bound <= 64)
        offer_count(proposer, NULL, &loop, -1);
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
