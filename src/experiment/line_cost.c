// The steps: plan each span; check by a census that the rest of the kernel still runs as it did; build the probes;
// check in their machine code that its work survived; time them.
#include "experiment/line_cost.h"

#include "base/parallel.h"
#include "experiment/census_run.h"
#include "experiment/fit.h"
#include "experiment/line_share.h"
#include "experiment/line_targets.h"
#include "experiment/plan_words.h"
#include "ptx/opcodes.h"

// Parts of the kernel's work or time.
static const double MOST_DRIFT = 0.02, MOST_STRICT_DRIFT = 0.05 * WARP_SIZE, MOST_LOSS = 0.1, WIDEST_RANGE = 0.35,
                    MOST_GAIN = 0.05;
static const double VANISHED = 0.75, DIMINISHED = 0.2; // parts of a line's instructions

typedef struct Case {
    LineCost *cost;
    PtxSpan span;
    const Plan *plan;
    bool is_counted;
    LineProfile others; // of the original
    ProbeBuild builds[PROBE_COUNT];
    uint32_t entrants[PROBE_COUNT]; // places among the timed builds; 0 for none
} Case;

typedef struct Inquiry {
    Arena *arena;
    Costing *costing;
    Specimen specimen;
    LIST(Case) cases;
    const Census *census; // NULL in a dry run
} Inquiry;

static void tell(const Inquiry *inquiry, const char *step)
{
    if (inquiry->costing->progress)
        inquiry->costing->progress(step);
}

static bool open_cases(Inquiry *inquiry, Error *error)
{
    Arena *arena = inquiry->arena;
    Costing *costing = inquiry->costing;
    const Kernel *kernel = inquiry->specimen.analysis->kernel;
    Targets targets = {0};
    if (!targets_choose(arena, &inquiry->specimen, &targets, error))
        return false;
    EACH (const Target, target, targets)
        PUSH(arena, costing->lines, (LineCost){.span = target->span, .instructions = target->instructions});
    for (uint32_t i = 0; i < targets.count; i++)
        PUSH(arena, inquiry->cases,
             (Case){&costing->lines.items[i], targets.items[i].in_ptx, .others = targets.items[i].others});
    costing->original = (ProbeResult){true, kernel->code.count, kernel->info->registers, 0, NULL};
    return true;
}

static bool take_census(Inquiry *inquiry, const Plan *const *plans, uint32_t count, CensusResult *results, Error *error)
{
    inquiry->costing->failed_to_replay = !census_run(inquiry->arena, &inquiry->specimen, plans, count, results, error);
    return !inquiry->costing->failed_to_replay;
}

static bool count_original(Inquiry *inquiry, Error *error)
{
    tell(inquiry, "counting how often each part of the kernel runs");
    CensusResult *result = NEW(inquiry->arena, CensusResult);
    const Plan *unedited = NULL;
    inquiry->census = &result->census;
    return take_census(inquiry, &unedited, 1, result, error) &&
           (!result->failure ||
            fail(error, "%s: counting its work failed: %s", inquiry->costing->source, result->failure));
}

static void make_plan(Inquiry *inquiry, Case *own, bool is_strict)
{
    own->plan = ptx_plan(inquiry->arena, inquiry->specimen.values, own->span, inquiry->census, is_strict);
    own->cost->refusal = plan_refusal(inquiry->arena, own->plan, &own->cost->span);
    own->is_counted = own->cost->refusal || !own->plan->removes;
}

// A stand-in may send a branch another way. The span is then planned again, strictly; after that it is refused.
static bool check_by_census(Inquiry *inquiry, bool is_strict, Error *error)
{
    LIST(const Plan *) plans = {0};
    EACH (const Case, own, inquiry->cases)
        if (!own->is_counted)
            PUSH(inquiry->arena, plans, own->plan);
    CensusResult *result = NEW_ARRAY(inquiry->arena, CensusResult, plans.count);
    if (!take_census(inquiry, plans.items, plans.count, result, error))
        return false;
    EACH (Case, own, inquiry->cases) {
        if (own->is_counted)
            continue;
        const char *failure = result->failure;
        double drift = failure ? 0 : plan_drift(own->plan, inquiry->census, &result->census);
        result++;
        own->is_counted = !failure && drift <= (is_strict ? MOST_STRICT_DRIFT : MOST_DRIFT);
        if (!own->is_counted && !is_strict)
            make_plan(inquiry, own, true);
        else if (failure)
            own->cost->refusal = arena_format(inquiry->arena, "Without it the kernel fails: %s.", failure);
        else if (!own->is_counted)
            own->cost->refusal = arena_format(
                inquiry->arena,
                "Without it, the other lines run %.0f%% more or less often, so the times would not compare.",
                100 * drift / WARP_SIZE);
    }
    return true;
}

static bool make_plans(Inquiry *inquiry, Error *error)
{
    bool is_timed = inquiry->costing->capture;
    if (is_timed && !count_original(inquiry, error))
        return false;
    EACH (Case, own, inquiry->cases)
        make_plan(inquiry, own, false);
    return !is_timed || (check_by_census(inquiry, false, error) && check_by_census(inquiry, true, error));
}

static bool calls_for(const Case *own, Probe probe)
{
    if (own->cost->refusal)
        return false;
    if (probe == PROBE_DELETED)
        return !own->plan->doubles && !own->plan->keeps_branch;
    return probe == PROBE_TWICE || probe == PROBE_TWICE_CONTROL ? own->plan->doubles : own->plan->removes;
}

static void build_one(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    const Inquiry *inquiry = context;
    Case *own = &inquiry->cases.items[index / PROBE_COUNT];
    Probe probe = index % PROBE_COUNT;
    if (calls_for(own, probe))
        probe_build(&inquiry->specimen, own->plan, &own->cost->span, probe, &own->builds[probe]);
}

static void refuse(Case *own, const char *refusal)
{
    own->cost->refusal = refusal;
    own->cost->remarks.count = own->cost->vanishing.count = 0;
    memset(own->cost->probes, 0, sizeof own->cost->probes);
}

// The lines behind a branch that was settled never ran, whatever the model thinks.
static LineProfile lines_that_ran(Arena *arena, const Case *own, const LineProfile *profile)
{
    const PtxFlow *flow = own->plan->values->flow;
    LineProfile ran = {.total = profile->total, .fetches = profile->fetches};
    EACH (const LineWork, work, profile->lines) {
        bool is_cut_off = false;
        for (uint32_t index = 0; own->plan->settles_branch && index < flow->program->statements.count; index++)
            for (const PtxFrame *at = flow->program->statements.items[index].frame; at; at = at->caller)
                is_cut_off |= at->line == work->line && own->plan->cut_off_by[flow->block_of[index]] != PTX_NONE;
        if (!is_cut_off)
            PUSH(arena, ran.lines, *work);
    }
    return ran;
}

static double part_of_fetches_kept(const Plan *plan)
{
    const PtxFlow *flow = plan->values->flow;
    double all = 0, kept = 0;
    for (uint32_t index = 0; index < flow->program->statements.count; index++) {
        bool is_fetch = ptx_is_fetch(&flow->program->statements.items[index]);
        all += is_fetch;
        kept += is_fetch && plan->fates[index] == FATE_KEPT && plan->cut_off_by[flow->block_of[index]] == PTX_NONE;
    }
    return all ? kept / all : 0;
}

static const char *find_fault(Arena *arena, const Specimen *specimen, const Case *own)
{
    const ProbeBuild *builds = own->builds;
    for (Probe probe = 0; probe < PROBE_DELETED; probe++)
        if (builds[probe].failure)
            return arena_format(arena, "The edited kernel does not build: %.*s.",
                                (int)strcspn(builds[probe].failure, ";"), builds[probe].failure);
    for (Probe probe = 0; probe < PROBE_DELETED; probe++)
        if (probe_spills_more(specimen, &builds[probe]))
            return "At the same occupancy the edited kernel spills more registers, and that would be timed in the "
                   "line's place. Measure a longer range.";
    if (own->plan->doubles && builds[PROBE_TWICE].instructions <= builds[PROBE_TWICE_CONTROL].instructions)
        return "It steers the rest of the kernel, so it cannot be removed; and the compiler merged a second copy of it "
               "with the first.";
    if (own->plan->removes &&
        builds[PROBE_WITHOUT].profile.fetches < own->others.fetches * part_of_fetches_kept(own->plan) * VANISHED)
        return "Without it the compiler drops other lines' texture fetches. Measure a range that covers them all.";
    LineProfile others = lines_that_ran(arena, own, &own->others);
    if (!own->plan->removes || line_profile_loss(&others, &builds[PROBE_WITHOUT].profile) <= MOST_LOSS)
        return NULL;
    LineSpanList lost = line_profile_vanished(arena, &others, &builds[PROBE_WITHOUT].profile, DIMINISHED);
    return arena_format(arena,
                        "Without it the compiler drops work of %s, though its inputs are kept alive. Measure a range "
                        "that covers them all.",
                        lost.count ? line_spans_words(arena, lost, own->cost->span.file) : "other lines");
}

static void check_builds(Inquiry *inquiry, Case *own)
{
    Arena *arena = inquiry->arena;
    LineCost *cost = own->cost;
    const char *fault = find_fault(arena, &inquiry->specimen, own);
    if (fault) {
        refuse(own, fault);
        return;
    }
    cost->remarks = plan_remarks(arena, own->plan, &cost->span, !inquiry->census);
    for (Probe probe = 0; probe < PROBE_COUNT; probe++) {
        const ProbeBuild *build = &own->builds[probe];
        cost->probes[probe] =
            (ProbeResult){calls_for(own, probe) && !build->failure, build->instructions, build->registers, 0,
                          build->failure ? arena_string(arena, build->failure) : NULL};
    }
    LineProfile others = lines_that_ran(arena, own, &own->others);
    if (cost->probes[PROBE_DELETED].is_built)
        cost->vanishing = line_profile_vanished(arena, &others, &own->builds[PROBE_DELETED].profile, VANISHED);
    if (cost->probes[PROBE_DELETED].is_built && others.fetches && !own->builds[PROBE_DELETED].profile.fetches)
        cost->vanishing = spans_with_fetch_lines(arena, own->plan->values->flow->program, cost->vanishing, &cost->span);
    if (cost->probes[PROBE_DELETED].is_built && !own->builds[PROBE_DELETED].is_commented_out &&
        !own->plan->settles_branch)
        PUSH(arena, cost->remarks, "It cannot simply be commented out, so that build has zeros for its results.");
    const ProbeBuild *edited = &own->builds[own->plan->removes ? PROBE_WITHOUT : PROBE_TWICE];
    if (edited->blocks < inquiry->specimen.analysis->occupancy.blocks)
        PUSH(arena, cost->remarks,
             arena_format(arena,
                          "The edit takes more registers, so %u blocks fit on a multiprocessor in place of %u. That is "
                          "in the figure.",
                          edited->blocks, inquiry->specimen.analysis->occupancy.blocks));
    if (own->builds[PROBE_WITHOUT].blocks > inquiry->specimen.analysis->occupancy.blocks)
        PUSH(arena, cost->remarks,
             "Without it the kernel needs fewer registers, so more blocks fit; that counts as its cost.");
}

static void take_times(Arena *arena, const Readings *readings, Case *own)
{
    LineCost *cost = own->cost;
    LineTimes times = {readings->measurements[0].times_us, .rounds = readings->conditions.rounds,
                       .allowance = conditions_allowance(&readings->conditions)};
    for (Probe probe = 0; probe < PROBE_COUNT; probe++) {
        const Measurement *measurement = &readings->measurements[own->entrants[probe]];
        if (!own->entrants[probe])
            continue;
        if (measurement->failure && probe != PROBE_DELETED) {
            refuse(own, arena_format(arena, "The edited kernel fails: %s.", measurement->failure));
            return;
        }
        cost->probes[probe].us = measurement->us;
        cost->probes[probe].failure = measurement->failure;
        times.probes[probe] = measurement->times_us;
    }
    line_share_estimate(&times, cost);
    if (cost->share_high < -MOST_GAIN)
        refuse(own, "The kernel runs faster with this work than without, so the edit changed more than the work: how "
                    "warps queue for memory, say, or the order of instructions.");
    else if (cost->share_high - MAX(0, cost->share_low) > WIDEST_RANGE)
        refuse(own,
               arena_format(arena,
                            "Its share lies between %.0f%% and %.0f%%, which says too little: what keeps the other "
                            "lines intact costs as much as it does, or the times are noisy. Measure a longer range.",
                            100 * MAX(0, cost->share_low), 100 * cost->share_high));
}

static bool time_cases(Inquiry *inquiry, Error *error)
{
    Arena *arena = inquiry->arena;
    Costing *costing = inquiry->costing;
    Experiment experiment = {.capture = costing->capture, .method = costing->method, .progress = costing->progress};
    PUSH(arena, experiment.builds,
         fit_build(costing->entry->cubin->bytes, costing->entry->mangled_name, &costing->launch));
    EACH (Case, own, inquiry->cases) {
        for (Probe probe = 0; probe < PROBE_COUNT; probe++) {
            if (!own->cost->probes[probe].is_built)
                continue;
            own->entrants[probe] = experiment.builds.count;
            PUSH(arena, experiment.builds,
                 fit_build(own->builds[probe].cubin, own->builds[probe].name, &costing->launch));
        }
    }
    Readings readings;
    if ((costing->failed_to_replay = !experiment_measure(arena, &experiment, &readings, error)))
        return false;
    if (readings.measurements[0].failure)
        return fail(error, "%s: %s", costing->source, readings.measurements[0].failure);
    costing->original.us = readings.measurements[0].us;
    costing->conditions = readings.conditions;
    EACH (Case, own, inquiry->cases)
        if (!own->cost->refusal)
            take_times(arena, &readings, own);
    return true;
}

bool costing_run(Arena *arena, Costing *costing, Error *error)
{
    Inquiry inquiry = {.arena = arena, .costing = costing};
    if (!specimen_open(arena, costing, &inquiry.specimen, error))
        return fail_in(error, costing->source);
    if (!open_cases(&inquiry, error) || !make_plans(&inquiry, error))
        return false;
    tell(&inquiry, "building the variants");
    parallel_for(inquiry.cases.count * PROBE_COUNT, MAX(costing->options->jobs, 1), build_one, &inquiry);
    EACH (Case, own, inquiry.cases)
        if (!own->cost->refusal)
            check_builds(&inquiry, own);
    bool is_done = !costing->capture || time_cases(&inquiry, error);
    EACH (Case, own, inquiry.cases)
        for (Probe probe = 0; probe < PROBE_COUNT; probe++)
            arena_free(&own->builds[probe].arena);
    return is_done;
}
