// A kernel, or a loop of it, that compiled to nothing.
#include "rules/rule.h"

// Nothing of a deleted loop's cost is left to model; it is ranked as the main thing that a timing would miss.
static const double LOOP_SHARE = 0.5, KERNEL_SHARE = 0.99;

static const char *const WHY = "the compiler deletes all work whose result reaches no output, however long it would "
                               "take. A timing of this kernel does not measure that work.";
static const char *const FIX =
    "store the result to global memory. To time the work without the store, guard the store by a test of the result "
    "itself that is never true at run time, such as `if (sum == magic)` with `magic` an argument";

static bool has_effect(const Instruction *in)
{
    const OpcodeInfo *info = instruction_info(in);
    bool stores_outside = info->traits & TRAIT_STORES && info->space != SPACE_LOCAL && info->space != SPACE_SHARED;
    return stores_outside || in->operation == OP_CALL || in->operation == OP_BPT || in->operation == OP_NANOSLEEP ||
           in->operation == OP_UNKNOWN || in->operation == OP_PREEXIT || has_modifier(in, MOD_STRONG);
}

static bool does_nothing(const Check *check)
{
    enum { MOST_LEFT = 8 }; // the frame, a bounds test and the exits
    EACH (const Instruction, in, check->kernel->code)
        if (has_effect(in) || instruction_info(in)->unit == UNIT_MEMORY)
            return false;
    return !check->analysis->cfg->loops.count && check->kernel->code.count <= 2 * MOST_LEFT;
}

static void report_kernel(Check *check)
{
    const Location *location = kernel_location(check->kernel);
    const SourceFunction *function = function_of(check, location);
    if ((function && function->is_empty) || (location && location->file->is_toolkit) ||
        (!function && !check->kernel->info->parameters.count))
        return;
    bool is_sure = function && !function->is_conditional;
    Finding *finding = report_at(check, location, KERNEL_SHARE);
    finding_doubt(finding, is_sure ? NULL : "its body may be left out of this build on purpose");
    finding->is_nominal = true;
    finding->message = "the kernel compiled to nothing";
    finding->evidence = SAY("%u instructions, and none of them reads or writes memory", check->kernel->code.count);
    finding->why = WHY;
    finding->fix =
        function && function->writes_output
            ? "its stores are under a condition that the compiler knows to be false: make that depend on an argument"
            : FIX;
}

// What became of a source loop's lines.
typedef struct Remains {
    unsigned instructions, stores;
    bool is_loop;
} Remains;

static bool is_within(const Location *location, const FileRecord *file, const SourceLoop *loop)
{
    for (; location; location = location->caller)
        if (location->file == file && loop->line <= location->line && location->line <= loop->last_line)
            return true;
    return false;
}

static Remains remains_of(const Check *check, const FileRecord *file, const SourceLoop *loop)
{
    Remains remains = {0};
    EACH (const Instruction, in, check->kernel->code) {
        const OpcodeInfo *info = instruction_info(in);
        if (!is_within(in->location, file, loop) || (info->unit == UNIT_NONE && in->operation != OP_BRA))
            continue;
        const Block *block = check->analysis->cfg->block_of[in - check->kernel->code.items];
        remains.instructions++;
        remains.stores += (info->traits & TRAIT_STORES) != 0;
        remains.is_loop |= block && block->loop &&
                           is_within(block_last(check->analysis->cfg, block->loop->latch)->location, file, loop);
    }
    return remains;
}

static void examine_loops(Check *check, const Location *frame, const SourceFunction *function)
{
    uint32_t reported_until = 0;
    EACH (const SourceLoop, loop, function->loops) {
        if (loop->is_conditional || loop->line <= reported_until || (!loop->is_unused && !loop->only_repeats))
            continue;
        Remains remains = remains_of(check, frame->file, loop);
        bool is_gone = loop->is_unused && !remains.instructions,
             runs_once = loop->only_repeats && !remains.is_loop && remains.stores == 1;
        if (!is_gone && !runs_once)
            continue;
        reported_until = loop->last_line;
        Finding *finding = report_at(check, &(Location){frame->file, loop->line, .caller = frame->caller}, LOOP_SHARE);
        finding->is_nominal = true;
        finding->message = is_gone ? "this loop compiled to nothing, because its results are never used"
                                   : "this loop runs only once, because every iteration does the same";
        finding->evidence = is_gone ? SAY("no instruction is left of lines %u to %u", loop->line, loop->last_line)
                                    : "one store, and no branch back";
        finding->why = is_gone
                           ? WHY
                           : "the compiler saw that each iteration overwrites the one before with the same values. A "
                             "timing of this kernel measures one iteration.";
        finding->fix =
            is_gone ? FIX : "repeat the launch, not the body; or let each iteration depend on the one before";
    }
}

void rule_dead_code(Check *check)
{
    if (!check->kernel->is_device_function && does_nothing(check)) {
        report_kernel(check);
        return;
    }
    Map seen = {.arena = check->scratch};
    const Location *previous = NULL;
    EACH (const Instruction, in, check->kernel->code) {
        if (in->location == previous)
            continue;
        previous = in->location;
        for (const Location *frame = location_user_frame(in->location); frame;
             frame = location_user_frame(frame->caller)) {
            uint64_t key = line_key(frame);
            if (!map_add(&seen, &key, sizeof key))
                continue;
            const SourceFunction *function = function_of(check, frame);
            if (function && map_add(&seen, &function, sizeof(void *)))
                examine_loops(check, frame, function);
        }
    }
}
