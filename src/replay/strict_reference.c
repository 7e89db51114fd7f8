// Runs the original until it is known what it leaves, and how much that varies. Then judges other runs by it.
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "gpu/timing.h"
#include "replay/strict_parts.h"

enum { FIRST_RUNS = 2, WIDENING_RUNS = 12, FEW_SMS = 8, PROBE_SLOWDOWN = 50 };
static const double WIDENING_SECONDS = 2, QUICK_SECONDS = 0.005;
static const double SHORT_SECONDS = 0.02, LONG_SECONDS = 0.5; // of a kernel that gets few SMs, and that keeps all

bool reference_has_time(const Reference *reference, uint32_t runs)
{
    double deadline = reference->task->request->deadline;
    bool has_time =
        !deadline || reference->run_seconds < QUICK_SECONDS || clock_now() + runs * reference->run_seconds < deadline;
    reference->headway->checked.is_hurried |= !has_time;
    return has_time;
}

static uint32_t output_count(const Reference *reference)
{
    return replay_output_count(reference->stage->replay);
}

// Blocks that wait for one another must all be resident.
static bool take_fewer_sms(Reference *reference)
{
    const Capture *capture = reference->stage->experiment->capture;
    Headway *headway = reference->headway;
    headway->bars_fewer_sms =
        headway->bars_fewer_sms || capture->is_cooperative || capture->cluster[0] ||
        reference->kernel_seconds > LONG_SECONDS ||
        !sms_confine_to(reference->kernel_seconds < SHORT_SECONDS ? FEW_SMS : 0, &headway->fewer_sms, &(Error){0});
    return !headway->bars_fewer_sms;
}

// A hang that is of our own making is not waited for long.
static unsigned time_limit(const Reference *reference, Culprit culprit)
{
    unsigned timeout = reference->task->request->method.timeout;
    unsigned brief = 1 + (unsigned)ceil(PROBE_SLOWDOWN * reference->kernel_seconds);
    return culprit == CULPRIT_LAUNCH || culprit == CULPRIT_BUILD ? timeout : MIN(timeout, brief);
}

bool reference_launch(Reference *reference, ReplayKernel *kernel, RunSetup setup, bool *has_run, Error *error)
{
    Replay *replay = reference->stage->replay;
    Headway *headway = reference->headway;
    if (!replay_reset(replay, kernel, error) || !replay_wait(error) ||
        !guards_fill(reference->guards, setup.guard_byte, error))
        return false;
    EACH (const Overwrite, overwrite, setup.overwrites)
        if (!replay_overwrite(kernel, overwrite->output, overwrite->offset, overwrite->bytes, error))
            return false;
    if (!replay_wait(error))
        return false;
    Culprit culprit = setup.has_fewer_sms ? CULPRIT_FEWER_SMS : setup.culprit;
    headway->culprit = culprit;
    *has_run = !setup.has_fewer_sms || take_fewer_sms(reference);
    child_set_limit(time_limit(reference, culprit));
    double start = clock_now();
    if (*has_run &&
        (!replay_launch(replay, kernel, error) || !replay_wait(error) || (setup.has_fewer_sms && !sms_release(error))))
        return false;
    if (!reference->kernel_seconds)
        reference->kernel_seconds = clock_now() - start;
    stage_leave(reference->stage);
    headway->culprit = CULPRIT_LAUNCH;
    return true;
}

static bool read_results(Reference *reference, Error *error)
{
    Stage *stage = reference->stage;
    for (uint32_t i = 0; i < output_count(reference); i++) {
        ReplayOutput output = {.start = capture_output_before(stage->experiment->capture, i)};
        if (!replay_is_as_kept(stage->replay, i) &&
            !replay_output(stage->replay, reference->kernel, i, stage->arena, &output, error))
            return false;
        Bytes after = output.after;
        reference->starts[i] = reference->results[i] = output.start;
        if (!after.size || !memcmp(after.data, output.start.data, after.size))
            continue;
        reference->results[i].data = arena_copy(stage->arena, after.data, after.size);
        if (!replay_keep(stage->replay, i, error))
            return false;
    }
    return true;
}

// The place of an output's name among the ledger's, or else a free one, or NULL.
static NamedSpread *spread_named(Ledger *ledger, const char *name)
{
    for (NamedSpread *named = ledger->spreads; named < ledger->spreads + MOST_NAMED_SPREADS; named++)
        if (!*named->output || !strcmp(named->output, name))
            return named;
    return NULL;
}

static OutputSpread spread_for(const Reference *reference, uint32_t output, const char *name)
{
    const NamedSpread *named = spread_named(reference->task->ledger, name);
    return spread_join(reference->spreads[output], named ? named->spread : (OutputSpread){0});
}

// The original's own writes out of bounds are no build's fault.
static bool inspect_guards(Reference *reference, RunSetup setup, Breach *breach, Error *error)
{
    while (guards_inspect(reference->guards, setup.guard_byte, breach, error)) {
        if (!breach->guard || setup.culprit == CULPRIT_BUILD || setup.culprit == CULPRIT_JUNK)
            return true;
        breach->guard->is_off = true;
    }
    return false;
}

// What the original leaves alone must stay as it was, which for a global may be the build's own initialiser.
static bool observe(Reference *reference, ReplayKernel *kernel, RunSetup setup, double tolerance, RunResult *result,
                    Error *error)
{
    Stage *stage = reference->stage;
    bool has_run = false;
    uint32_t count = output_count(reference);
    *result = (RunResult){.deviations = result->deviations ? memset(result->deviations, 0, count * sizeof(Deviation))
                                                           : NEW_ARRAY(stage->arena, Deviation, count)};
    if (!reference_launch(reference, kernel, setup, &has_run, error))
        return false;
    for (uint32_t i = 0; has_run && i < count; i++) {
        ReplayOutput output;
        if (replay_is_as_kept(stage->replay, i))
            continue;
        if (!replay_output(stage->replay, kernel, i, stage->arena, &output, error))
            return false;
        Bytes expected = reference->results[i].data == reference->starts[i].data ? output.start : reference->results[i];
        if (expected.size && output.after.size == reference->results[i].size)
            result->deviations[i] =
                deviation_find((Stretch){output.name, 0, expected}, output.after.data,
                               reference->task->types.layouts[i], tolerance, spread_for(reference, i, output.name));
        if (setup.culprit == CULPRIT_BUILD &&
            difference_is_count(&result->deviations[i].difference,
                                reference->task->request->builds.items[reference->headway->build].counter))
            result->deviations[i] = (Deviation){0};
    }
    return !has_run || inspect_guards(reference, setup, &result->breach, error);
}

static void note_spread(Reference *reference, uint32_t output, const Deviation *deviation)
{
    const char *name = deviation->difference.output;
    const ReplayBuild *build = reference->task->builds;
    double additions = reference->task->types.adds_floats_atomically; // one a thread
    for (int i = 0; i < 3; i++)
        additions *= (double)build->grid[i] * build->block[i];
    OutputSpread spread = reference->spreads[output] =
        spread_join(reference->spreads[output], spread_of(deviation, additions));
    NamedSpread *named = spread_named(reference->task->ledger, name);
    if (named) {
        snprintf(named->output, sizeof named->output, "%s", name);
        named->spread = spread_join(named->spread, spread);
    }
    StrictLaunch *checked = &reference->headway->checked;
    if (spread.error < checked->spread)
        return;
    snprintf(checked->varying, sizeof checked->varying, "%s", name);
    checked->spread = spread.error;
    checked->is_reordered = spread_is_reordering(spread);
}

// Every other run has fewer SMs, if it can.
static bool repeat(Reference *reference, uint32_t runs, Error *error)
{
    RunResult result = {0};
    double end = clock_now() + WIDENING_SECONDS;
    for (uint32_t run = 0; run < runs && (!run || (clock_now() < end && reference_has_time(reference, 1))); run++) {
        RunSetup setup = reference->setup;
        setup.has_fewer_sms = run % 2 && !reference->headway->bars_fewer_sms;
        double start = clock_now();
        if (!observe(reference, reference->kernel, setup, 0, &result, error))
            return false;
        if (!run)
            reference->run_seconds = clock_now() - start;
        for (uint32_t i = 0; i < output_count(reference); i++)
            if (result.deviations[i].difference.differing)
                note_spread(reference, i, &result.deviations[i]);
    }
    return true;
}

// Later on one run serves as a control, in case a wild write has spoilt what the memory is restored from.
static bool widen(Reference *reference, Error *error)
{
    bool was_widened = reference->is_widened;
    reference->is_widened = true;
    return repeat(reference, was_widened ? 1 : WIDENING_RUNS, error);
}

static const Deviation *worst_wrong(const Reference *reference, const RunResult *result)
{
    const Deviation *worst = NULL;
    for (uint32_t i = 0; i < output_count(reference); i++) {
        const Deviation *deviation = &result->deviations[i];
        if (deviation->difference.match == OUTPUTS_DIFFERENT &&
            !spread_covers(spread_for(reference, i, deviation->difference.output), deviation) &&
            (!worst || deviation->difference.worst_error > worst->difference.worst_error))
            worst = deviation;
    }
    return worst;
}

// The original may vary only now and then, so it gets many more runs before anything is called wrong.
bool reference_try(Reference *reference, ReplayKernel *kernel, RunSetup setup, double tolerance, RunResult *result,
                   Error *error)
{
    if (!observe(reference, kernel, setup, tolerance, result, error) ||
        (worst_wrong(reference, result) && !widen(reference, error)))
        return false;
    const Deviation *wrong = result->wrong = worst_wrong(reference, result);
    result->is_unordered = wrong && spread_is_reordering(spread_for(reference, (uint32_t)(wrong - result->deviations),
                                                                    wrong->difference.output));
    return true;
}

// They hold zeros if the original reads them, as fresh memory would.
static bool arm_guards(Reference *reference, Error *error)
{
    RunResult result = {0};
    if (reference->headway->bars_guard_junk || !reference->guards.count ||
        !reference_has_time(reference, 2 * reference->task->request->builds.count))
        return true;
    if (!reference_try(reference, reference->kernel, (RunSetup){.guard_byte = JUNK, .culprit = CULPRIT_GUARDS}, 0,
                       &result, error))
        return false;
    reference->setup.guard_byte = result.wrong ? 0 : JUNK;
    return true;
}

bool reference_open(Reference *reference, Error *error)
{
    Stage *stage = reference->stage;
    uint32_t count = output_count(reference);
    bool has_run = false;
    reference->starts = NEW_ARRAY(stage->arena, Bytes, count);
    reference->results = NEW_ARRAY(stage->arena, Bytes, count);
    reference->spreads = NEW_ARRAY(stage->arena, OutputSpread, count);
    reference->guards = guards_lay_out(stage->arena, stage->experiment->capture);
    reference->kernel = replay_load(stage->replay, reference->task->builds, error);
    return reference->kernel && reference_launch(reference, reference->kernel, reference->setup, &has_run, error) &&
           read_results(reference, error) && repeat(reference, FIRST_RUNS, error) &&
           (!*reference->headway->checked.varying || widen(reference, error)) && arm_guards(reference, error);
}
