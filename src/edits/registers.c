// Removes, loosens and sweeps the limits on a kernel's registers. Only the counts at which one more or one fewer block
// fits on an SM are worth trying.
#include "base/text.h"
#include "binary/names.h"
#include "edits/proposer.h"
#include "sass/instruction.h"

enum { FEWEST_REGISTERS = 32, MOST_DECLARATIONS = 8, STEPS = 2 };

// The arguments of an attribute of the kernel.
typedef struct LaunchBound {
    Passage word;
    const Token *comma, *close; // the first comma, or else the closing parenthesis
} LaunchBound;
typedef LIST(LaunchBound) LimitList;

// In a macro, brackets have no partners.
static LaunchBound read_limit(Passage word)
{
    LaunchBound limit = {.word = word};
    int depth = 0;
    for (const Token *at = word.span.end; at->kind != TOKEN_END && at - word.span.end < LONGEST_MACRO; at++) {
        depth += token_is(at, "(") - token_is(at, ")");
        if (!limit.comma && (depth == 1 ? token_is(at, ",") : !depth))
            limit.comma = at;
        if (depth <= 0)
            return at > word.span.end + 1 ? (LaunchBound){word, limit.comma, at} : (LaunchBound){0};
    }
    return (LaunchBound){0};
}

// On the kernel's definition and on its prototypes, which must agree.
static LimitList find_limits(const Proposer *proposer, const char *attribute)
{
    const ParsedFunction *kernel = proposer->code->kernel.function;
    MeaningList all = kernel ? code_globals(proposer->code, kernel->name->name->text) : (MeaningList){0};
    LimitList limits = {0};
    EACH (const Meaning *, meaning, all) {
        const Definition *is = &(*meaning)->is;
        if (is->kind != DEFINES_FUNCTION || (is->name != kernel->name && !token_is(is->span.end, ";")) ||
            limits.count >= MOST_DECLARATIONS)
            continue;
        Passage word = code_find(proposer->code, (Passage){(*meaning)->file, NULL, is->span}, attribute);
        LaunchBound limit = word.file ? read_limit(word) : (LaunchBound){0};
        if (limit.close)
            PUSH(proposer->scratch, limits, limit);
    }
    return limits;
}

static void offer_limit(Proposer *proposer, const Finding *finding, Edit edit)
{
    edit.choice = "registers";
    offer(proposer, finding, edit);
}

static void add_attribute(Proposer *proposer, const char *text)
{
    const Passage *kernel = &proposer->code->kernel;
    if (!kernel->function || !kernel->function->outline.is_kernel)
        return;
    const Token *name = kernel->function->name;
    for (int scopes = 0; scopes < MOST_DECLARATIONS && token_is(name - 1, "::"); scopes++)
        name -= 2;
    token_before(proposer, kernel->file, name, SAY("%s ", text));
}

// With no blocks, the second argument goes.
static void offer_blocks(Proposer *proposer, const Finding *finding, LimitList bounds, uint32_t blocks)
{
    EACH (const LaunchBound, limit, bounds) {
        const Token *end = span_find((Span){MIN(limit->comma + 1, limit->close), limit->close}, ",");
        if (limit->comma == limit->close && blocks)
            token_before(proposer, limit->word.file, limit->close, SAY(", %u", blocks));
        else if (limit->comma < limit->close && (blocks || end == limit->close))
            token_over(proposer, limit->word.file, (Span){limit->comma, end}, blocks ? SAY(", %u", blocks) : "");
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
            token_over(proposer, cap->word.file, (Span){cap->word.span.end + 1, cap->close}, SAY("%u", registers));
        else
            token_out(proposer, cap->word.file, (Span){cap->word.span.begin, cap->close + 1});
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
        token_over(proposer, limit->word.file, (Span){limit->word.span.end + 1, limit->close}, SAY("%u", threads));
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
}
