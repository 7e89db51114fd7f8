// Takes each build through the checks, on one launch after another.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "replay/fit.h"
#include "replay/strict_parts.h"

enum { MOST_REPEATS = 6, MOST_JUNK_CRASHES = 2 };
static const double REPEAT_SECONDS = 0.25; // for each build, on all SMs and again on fewer

static void note_pass(const Reference *reference, const RunResult *result, StrictVerdict *verdict)
{
    Difference *largest = &verdict->difference;
    largest->match = MAX(largest->match, OUTPUTS_IDENTICAL);
    for (uint32_t i = 0; i < replay_output_count(reference->stage->replay); i++) {
        const Difference *own = &result->deviations[i].difference;
        verdict->needs_spread |= own->match == OUTPUTS_DIFFERENT;
        if (own->differing && (!largest->differing || own->worst_error > largest->worst_error)) {
            *largest = *own;
            largest->match = OUTPUTS_CLOSE;
        }
    }
}

typedef struct CheckedBuild {
    Reference *reference;
    ReplayKernel *kernel;
    StrictVerdict *verdict;
    RunResult result;
    uint32_t runs;
    bool had_fewer_sms;
} CheckedBuild;

// The first run has zeros in the guards, since junk would swallow a small addition.
static bool run(CheckedBuild *own, StrictCheck check, Error *error)
{
    Reference *reference = own->reference;
    RunSetup setup = check == STRICT_OUTPUTS ? (RunSetup){0} : reference->setup;
    setup.has_fewer_sms = check == STRICT_FEWER_SMS;
    setup.culprit = CULPRIT_BUILD;
    return reference_try(reference, own->kernel, setup, reference->task->request->method.tolerance, &own->result,
                         error);
}

// Does nothing once the build has failed.
static bool apply(CheckedBuild *own, StrictCheck check, Error *error)
{
    StrictVerdict *verdict = own->verdict;
    const RunResult *result = &own->result;
    const Headway *headway = own->reference->headway;
    if (verdict->failed || (check == STRICT_FEWER_SMS && headway->bars_fewer_sms))
        return true;
    if (!run(own, check, error))
        return false;
    own->runs += check != STRICT_FEWER_SMS || !headway->bars_fewer_sms;
    own->had_fewer_sms |= check == STRICT_FEWER_SMS && !headway->bars_fewer_sms;
    if (result->breach.guard) {
        verdict->failed = STRICT_GUARD;
        verdict->guard_offset = result->breach.offset;
        verdict->guarded_bytes = result->breach.guard->range->before.size;
        verdict->difference = (Difference){.match = OUTPUTS_DIFFERENT};
        snprintf(verdict->difference.output, sizeof verdict->difference.output, "%s",
                 result->breach.guard->range->name);
    } else if (result->wrong) {
        verdict->failed = check;
        verdict->is_unordered = result->is_unordered;
        verdict->difference = result->wrong->difference;
    } else {
        note_pass(own->reference, result, verdict);
    }
    return true;
}

// A race may strike in any run, so the junk is blamed only for what comes again.
static bool apply_junk(CheckedBuild *own, Error *error)
{
    StrictVerdict *verdict = own->verdict;
    if (!own->reference->setup.overwrites.count && !own->reference->setup.guard_byte)
        return true;
    if (!apply(own, STRICT_JUNK, error) || (verdict->failed == STRICT_JUNK && !run(own, STRICT_JUNK, error)))
        return false;
    const Deviation *again = own->result.wrong;
    if (verdict->failed == STRICT_JUNK && (!again || again->difference.offset != verdict->difference.offset))
        verdict->failed = STRICT_REPEAT;
    return true;
}

static bool check_build(Reference *reference, uint32_t build, Error *error)
{
    const StrictTask *task = reference->task;
    StrictLaunch *checked = &reference->headway->checked;
    reference->headway->culprit = CULPRIT_BUILD;
    CheckedBuild own = {reference, replay_load(reference->stage->replay, &task->builds[build], error),
                        .verdict = &task->ledger->verdicts[build]};
    if (!own.kernel)
        return false;
    reference->headway->culprit = CULPRIT_LAUNCH;
    own.verdict->launch = task->launch;
    bool ok = apply(&own, STRICT_OUTPUTS, error) && apply_junk(&own, error);
    double repeats = MIN(REPEAT_SECONDS / reference->run_seconds, MOST_REPEATS);
    if (!reference_has_time(reference, (2 + (uint32_t)(2 * repeats)) * (task->request->builds.count - build)))
        repeats = 0;
    for (int i = 1; ok && i <= repeats; i++)
        ok = apply(&own, STRICT_REPEAT, error);
    for (int i = 0; ok && 2 * i < repeats; i++)
        ok = apply(&own, STRICT_FEWER_SMS, error);
    own.verdict->compared += ok;
    if (!ok || own.verdict->failed)
        return ok;
    checked->fewer_sms =
        own.had_fewer_sms && (checked->fewer_sms || !checked->runs) ? reference->headway->fewer_sms : 0;
    checked->runs = checked->runs ? MIN(checked->runs, own.runs) : own.runs;
    return true;
}

// The next that is still to be checked on this launch. False if there is none.
static bool find_build(const StrictTask *task)
{
    Headway *headway = &task->ledger->headway;
    while (headway->build < task->request->builds.count &&
           (!task->builds[headway->build].mangled_name || task->ledger->verdicts[headway->build].failed))
        headway->build++;
    return headway->build < task->request->builds.count;
}

static bool check_builds(Stage *stage, const void *context, Text *unused, Error *error)
{
    (void)unused;
    const StrictTask *task = context;
    Headway *headway = &task->ledger->headway;
    Reference reference = {.stage = stage, .task = task, .headway = headway};
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC); // for the asserts that junk makes fail
    if (null >= 0)
        dup2(null, STDERR_FILENO);
    if (!reference_open(&reference, error) || !junk_find(&reference, error))
        return false;
    headway->checked.guard_bytes = guards_size(reference.guards);
    reference.is_widened &= !reference.setup.overwrites.count; // it may vary in new ways with junk
    for (; find_build(task); headway->build++)
        if (!check_build(&reference, headway->build, error))
            return false;
    return true;
}

// Each call bars something, so that the next child gets further. False if the launch itself is to blame.
static bool blame(const StrictTask *task, const Error *error)
{
    Headway *headway = &task->ledger->headway;
    StrictVerdict *verdict = &task->ledger->verdicts[headway->build];
    switch (headway->culprit) {
    case CULPRIT_GUARDS: return headway->bars_guard_junk = true;
    case CULPRIT_FEWER_SMS: return headway->bars_fewer_sms = true;
    case CULPRIT_JUNK:
        headway->barred_parts |= (__builtin_popcount(headway->barred_parts) + 1 < MOST_JUNK_CRASHES ? 1 : UINT32_MAX)
                                 << headway->part;
        return true;
    case CULPRIT_BUILD:
        *verdict = (StrictVerdict){STRICT_CRASH, task->launch, verdict->compared + 1, .unfit = verdict->unfit};
        snprintf(verdict->crash, sizeof verdict->crash, "%.*s", (int)sizeof verdict->crash - 1, error->message);
        return true;
    default: return false;
    }
}

static bool is_address(const Capture *capture, uint64_t word)
{
    EACH (const CapturedRange, range, capture->ranges)
        if (word - range->address <= range->before.size)
            return true;
    return false;
}

static bool share_scalars(const Capture *left, const Capture *right)
{
    EACH (const Parameter, parameter, left->parameters) {
        for (size_t at = parameter->offset, end = at + parameter->size; at < end; at += sizeof(uint64_t)) {
            uint64_t words[2] = {0};
            memcpy(&words[0], left->arguments.data + at, MIN(sizeof *words, end - at));
            memcpy(&words[1], right->arguments.data + at, MIN(sizeof *words, end - at));
            if (words[0] != words[1] && !(is_address(left, words[0]) && is_address(right, words[1])))
                return false;
        }
    }
    return true;
}

static bool is_launched_as(const ReplayBuild *build, const Capture *capture)
{
    return !memcmp(build->grid, capture->grid, sizeof build->grid) &&
           !memcmp(build->block, capture->block, sizeof build->block) && build->shared_bytes == capture->shared_bytes;
}

// Zeroed if its launch configuration is unknown.
static ReplayBuild fit_to(Arena *arena, const StrictRequest *request, uint32_t index, const Capture *capture)
{
    const Capture *first = request->launches.items[0];
    ReplayBuild given = request->builds.items[index];
    Launch launch = {0};
    fit_launch(arena, &launch, capture);
    ReplayBuild fitted = fit_build(given.cubin, given.mangled_name, &launch);
    if (capture == first)
        return given;
    if (request->rule ? request->rule(request->context, index, capture, &fitted) : is_launched_as(&given, first))
        return fitted;
    bool is_alike = !request->rule && is_launched_as(&fitted, first) &&
                    first->arguments.size == capture->arguments.size && share_scalars(first, capture);
    return is_alike ? given : (ReplayBuild){0};
}

// False, with the reason, if it was skipped.
static bool check_launch(Arena *arena, const StrictRequest *request, uint32_t launch, Ledger *ledger, Error *error)
{
    Experiment experiment = {.capture = request->launches.items[launch], .method = request->method};
    StrictTask task = {request, launch, NEW_ARRAY(arena, ReplayBuild, request->builds.count), .ledger = ledger};
    for (uint32_t i = 0; i < request->builds.count; i++) {
        task.builds[i] = fit_to(arena, request, i, experiment.capture);
        ledger->verdicts[i].unfit += i && !ledger->verdicts[i].failed && !task.builds[i].mangled_name;
    }
    if (!task.builds->mangled_name)
        return fail(error, "the original's launch configuration for it is unknown");
    if (!find_build(&task))
        return true;
    if (launch && request->deadline && clock_now() > request->deadline)
        return fail(error, "there was no time for it");
    progress_tell(request->progress, "checking outputs on launch %u of %u", launch + 1, request->launches.count);
    task.types = output_types_find(arena, experiment.capture, request->method.type);
    while (find_build(&task)) {
        Bytes unused;
        ledger->headway.culprit = CULPRIT_LAUNCH;
        if (!stage_run(arena, &experiment, check_builds, &task, &unused, &(int){0}, error) && !blame(&task, error))
            return fail_in(error, "the original cannot be replayed on it");
    }
    return true;
}

StrictResult strict_compare(Arena *arena, const StrictRequest *request)
{
    size_t size = request->builds.count * sizeof(StrictVerdict);
    Ledger *ledger = mmap(NULL, sizeof *ledger + size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ledger == MAP_FAILED)
        arena_out_of_memory();
    StrictResult result = {.launches = NEW_ARRAY(arena, StrictLaunch, request->launches.count)};
    for (uint32_t i = 0; i < request->launches.count; i++) {
        Arena scratch = {0};
        Error error;
        StrictLaunch *checked = &result.launches[i];
        ledger->headway = (Headway){.build = 1};
        bool is_done = check_launch(&scratch, request, i, ledger, &error);
        *checked = ledger->headway.checked;
        if (!is_done)
            snprintf(checked->skipped, sizeof checked->skipped, "%.*s", (int)sizeof checked->skipped - 1,
                     error.message);
        arena_free(&scratch);
    }
    result.verdicts = arena_copy(arena, ledger->verdicts, size);
    munmap(ledger, sizeof *ledger + size);
    return result;
}
