// Removes, loosens and sweeps the limits on a kernel's registers. Only the counts at which one more or one fewer block
// fits on an SM are worth trying.
#include "binary/names.h"
#include "edits/passages.h"
#include "sass/instruction.h"

enum { FEWEST_REGISTERS = 32, STEPS = 2 };

// An attribute of the kernel.
typedef struct LaunchBound {
    Passage word, arguments;
} LaunchBound;
typedef LIST(LaunchBound) LimitList;

// On the kernel's definition and on its prototypes, which must agree.
static LimitList find_limits(const Proposer *proposer, const char *attribute)
{
    NodeList all = declarations_of(proposer, proposer->kernel);
    LimitList limits = {0};
    EACH_OF (kernel, all) {
        Passage signature = {kernel->file,
                             {kernel->range.begin, kernel->body ? kernel->body->range.begin : kernel->range.end}};
        Passage word = passage_find(proposer, signature, attribute), arguments = passage_in_brackets(word);
        if (arguments.file)
            PUSH(proposer->scratch, limits, (LaunchBound){word, arguments});
    }
    return limits;
}

// Where the next comma outside brackets is, or else their end.
static uint32_t next_comma(Passage arguments, uint32_t from)
{
    int depth = 0;
    arguments.range.begin = from;
    EACH_WORD (word, arguments) {
        depth += word_is(word, "(") - word_is(word, ")");
        if (!depth && word_is(word, ","))
            return word.range.begin;
    }
    return arguments.range.end;
}

static void offer_limit(Proposer *proposer, const Finding *finding, Edit edit)
{
    edit.choice = "registers";
    offer(proposer, finding, edit);
}

// Before its name, and the scopes of that.
static void add_attribute(Proposer *proposer, const char *text)
{
    Passage head = declaration_head(proposer->kernel), previous = {0};
    if (!head.file || !proposer->kernel->is_global)
        return;
    uint32_t start = head.range.end;
    EACH_WORD (word, head) {
        if (previous.file && word_is(word, ":"))
            start = MIN(start, previous.range.begin);
        previous = word;
    }
    splice_at(proposer, head.file, start, SAY("%s ", text));
}

// With no blocks, the second argument goes.
static void offer_blocks(Proposer *proposer, const Finding *finding, LimitList bounds, uint32_t blocks)
{
    EACH (const LaunchBound, limit, bounds) {
        Passage all = limit->arguments;
        uint32_t comma = next_comma(all, all.range.begin), end = next_comma(all, comma + 1);
        if (blocks || (comma < end && end == all.range.end))
            splice_range(proposer, all.file, (TextRange){comma, end}, blocks ? SAY(", %u", blocks) : "");
    }
    uint32_t registers = occupancy_registers_for(proposer->facts->arch, proposer->facts->bound_threads, blocks);
    offer_limit(
        proposer, finding,
        (Edit){.kind = "launch-bounds",
               .title = blocks ? SAY("%u registers (launch bounds of %u block%s)", registers, blocks, plural(blocks))
                               : "drop the least number of blocks from the launch bounds"});
}

// With no registers, the cap goes.
static void offer_cap(Proposer *proposer, const Finding *finding, uint32_t registers)
{
    LimitList caps = find_limits(proposer, "__maxnreg__");
    Edit edit = {.kind = "register-cap",
                 .title = registers ? SAY("%u registers", registers) : "remove the cap on registers"};
    EACH (const LaunchBound, cap, caps) {
        if (registers)
            splice_passage(proposer, cap->arguments, SAY("%u", registers));
        else
            splice_range_out(proposer, cap->word.file,
                             (TextRange){cap->word.range.begin, cap->arguments.range.end + 1});
    }
    if (!caps.count && proposer->facts->register_cap) {
        PUSH(proposer->arena, edit.flags_removed, SAY("-maxrregcount=%u", proposer->facts->register_cap));
        if (registers)
            PUSH(proposer->arena, edit.flags_added, SAY("-maxrregcount=%u", registers));
    } else if (!caps.count && registers) {
        add_attribute(proposer, SAY("__maxnreg__(%u)", registers));
    }
    offer_limit(proposer, finding, edit);
}

// Bounds for the real block, where there are none or they allow for a larger one.
static void offer_threads(Proposer *proposer, const Finding *finding, LimitList bounds)
{
    const Facts *facts = proposer->facts;
    uint32_t threads = facts->demand.threads;
    if (!facts->knows_block || (facts->bound_threads && facts->bound_threads <= threads))
        return;
    EACH (const LaunchBound, limit, bounds)
        splice_passage(proposer, limit->arguments, SAY("%u", threads));
    if (!facts->bound_threads && !find_limits(proposer, "__maxnreg__").count)
        add_attribute(proposer, SAY("__launch_bounds__(%u, 1)", threads));
    offer_limit(proposer, finding,
                (Edit){.kind = "launch-bounds",
                       .title = SAY("launch bounds of %u threads", threads),
                       .assumption = SAY("No launch of %s has more than %u threads in a block.",
                                         name_bare(proposer->scratch, proposer->diagnosis->name), threads)});
}

// The next counts above (direction 1) or below (-1) the last.
static void step_registers(Proposer *proposer, const Finding *finding, int direction, int64_t last)
{
    const Facts *facts = proposer->facts;
    LimitList bounds = find_limits(proposer, "__launch_bounds__");
    Demand demand = facts->demand;
    demand.threads = facts->bound_threads ? facts->bound_threads : demand.threads;
    Occupancy now = occupancy_of(facts->arch, demand);
    uint32_t most = MIN(MIN(now.limits[LIMITER_WARPS], now.limits[LIMITER_BLOCKS]), now.limits[LIMITER_SHARED]);
    int steps = STEPS;
    for (int64_t blocks = (int64_t)now.blocks - direction; blocks > 0 && blocks <= most && steps; blocks -= direction) {
        uint32_t registers = occupancy_registers_for(facts->arch, demand.threads, (uint32_t)blocks);
        if ((registers - last) * direction <= 0 || registers < FEWEST_REGISTERS)
            continue;
        if (facts->bound_threads)
            offer_blocks(proposer, finding, bounds, (uint32_t)blocks);
        else
            offer_cap(proposer, finding, registers);
        last = registers;
        steps--;
    }
}

static void loosen(Proposer *proposer, const Finding *finding)
{
    const Facts *facts = proposer->facts;
    LimitList bounds = find_limits(proposer, "__launch_bounds__");
    if (facts->bound_threads) {
        offer_blocks(proposer, finding, bounds, 0);
        if (occupancy_registers_for(facts->arch, facts->bound_threads, 1) > facts->demand.registers)
            offer_blocks(proposer, finding, bounds, 1);
    } else {
        offer_cap(proposer, finding, 0);
    }
    offer_threads(proposer, finding, bounds);
    // The frame holds about twice what is missing, and a few spills may pay: start halfway there.
    uint32_t missing = proposer->diagnosis->stack_bytes / sizeof(uint32_t) / 2;
    step_registers(proposer, finding, 1, (int64_t)facts->demand.registers + missing / 2);
}

// The assembler saves registers for an occupancy that a small grid never reaches, at the cost of loads in flight.
static void spend_registers(Proposer *proposer)
{
    const Facts *facts = proposer->facts;
    bool waits = facts->limit.kind == LIMIT_THREADS || facts->limit.kind == LIMIT_LATENCY;
    if (!waits || !facts->loops.count || (facts->register_cap && !facts->bound_threads))
        return;
    LimitList bounds = find_limits(proposer, "__launch_bounds__");
    if (facts->bound_threads)
        offer_blocks(proposer, NULL, bounds, 1);
    else
        offer_threads(proposer, NULL, bounds);
}

void propose_registers(Proposer *proposer, const Finding *finding)
{
    const Facts *facts = proposer->facts;
    if (proposer->diagnosis->is_device_function)
        return;
    if (finding_is(finding, "register-spill"))
        loosen(proposer, finding);
    else if (facts->occupancy.limiter == LIMITER_REGISTERS && !proposer->diagnosis->spill_bytes)
        step_registers(proposer, finding, -1, facts->demand.registers);
    if (!finding && facts->register_cap && !facts->bound_threads && facts->demand.registers + 8 > facts->register_cap)
        offer_cap(proposer, NULL, 0);
    if (!finding)
        spend_registers(proposer);
}
