// Puts drafts on the GPU: for rough times, for a comparison of their outputs, and for a proper timing.
#include <math.h>

#include "base/clock.h"
#include "commands/fix/search.h"
#include "replay/fit.h"
#include "replay/race.h"

static const double TIMING_SECONDS = 1;  // for more rounds than the fewest, while some verdict is unclear
static const double LONG_SECONDS = 0.01; // what L2 holds at the start matters little to a longer launch

// Drafts with the same machine code and launch share one build.
typedef struct Lineup {
    DraftList drafts;
    Experiment experiment;
} Lineup;

static bool is_runnable(const Draft *draft)
{
    return draft->input && !draft->failure;
}

static uint32_t twin_in(DraftList drafts, const Draft *draft)
{
    uint32_t index = 0;
    while (index < drafts.count && drafts.items[index]->hash != draft->hash)
        index++;
    return index;
}

static ReplayBuild build_of(const Draft *draft)
{
    return fit_build(draft->entry->cubin->bytes, draft->entry->mangled_name, &draft->launch);
}

// A draft that hangs must not cost the whole --timeout. A cold launch needs no other before it.
static Method method_of(const Search *search)
{
    Method method = search->fix->method;
    double launch = search->seconds.launch;
    method.tolerance = MAX(method.tolerance, 0);
    method.timeout = launch ? (uint32_t)MIN(method.timeout, ceil(5 + 8 * launch)) : method.timeout;
    method.cache = launch > LONG_SECONDS ? CACHE_COLD : method.cache;
    return method;
}

static Lineup line_up(Arena *arena, const Search *search, DraftList drafts, uint32_t needed, double deadline)
{
    const Fix *fix = search->fix;
    Lineup lineup = {.experiment = {fix->capture, .method = method_of(search), fix->progress, .deadline = deadline}};
    for (uint32_t i = 0; i < drafts.count; i++) {
        Draft *draft = drafts.items[i];
        if (!is_runnable(draft) || twin_in(lineup.drafts, draft) < lineup.drafts.count)
            continue;
        PUSH(arena, lineup.drafts, draft);
        PUSH(arena, lineup.experiment.builds, build_of(draft));
        lineup.experiment.needed_builds += i < needed;
    }
    return lineup;
}

static bool fail_unedited(Search *search, const char *failure)
{
    return fail(search->error, "%s: its kernel fails on the captured launch before any edit: %s", search->fix->source,
                failure);
}

static void note_gpu_failure(Search *search, Draft *draft, const char *failure)
{
    draft->failure = arena_format(search->arena, "fails on the GPU: %s", failure);
}

// Another process on the GPU only ever adds time. So speeds count from the shortest that the original has taken, and
// one slow launch of it does not flatter all the drafts of its race.
static void note_original_time(Search *search, double seconds)
{
    double before = search->seconds.launch;
    if (before && before <= seconds)
        return;
    search->seconds.launch = seconds;
    EACH (Draft *, draft, search->drafts)
        (*draft)->speed *= before ? seconds / before : 1;
}

static bool race_lineup(Search *search, DraftList drafts, const Lineup *lineup, Arena *scratch)
{
    Race race;
    search->fix->failed_to_replay = !race_run(scratch, &lineup->experiment, &race, search->error);
    if (search->fix->failed_to_replay)
        return false;
    if (!race.times[0].us)
        return fail_unedited(search, *race.times[0].failure ? race.times[0].failure : "no time came for it");
    note_original_time(search, race.times[0].us / 1e6);
    search->seconds.child = race.setup_seconds;
    EACH (Draft *, draft, drafts) {
        if (!is_runnable(*draft))
            continue;
        const RaceTime *time = &race.times[twin_in(lineup->drafts, *draft)];
        if (*time->failure)
            note_gpu_failure(search, *draft, time->failure);
        else if (time->us)
            (*draft)->speed = MAX((*draft)->speed, 1e6 * search->seconds.launch / time->us);
        (*draft)->is_late = !(*draft)->speed && !(*draft)->failure;
    }
    return true;
}

bool drafts_race(Search *search, DraftList drafts, uint32_t needed, double deadline)
{
    Arena scratch = {0};
    Lineup lineup = line_up(&scratch, search, drafts, needed, deadline);
    bool ok = race_lineup(search, drafts, &lineup, &scratch);
    arena_free(&scratch);
    return ok;
}

typedef struct Compared {
    const Search *search;
    DraftList drafts; // by build
} Compared;

static bool configure_other(void *context, uint32_t build, const Capture *capture, ReplayBuild *fitted)
{
    const Compared *compared = context;
    Draft *draft = compared->drafts.items[build];
    Launch launch = {0};
    fit_launch(&draft->arena, &launch, capture);
    if (draft_configure(compared->search, draft, &launch))
        return false;
    *fitted = fit_build(fitted->cubin, fitted->mangled_name, &launch);
    return true;
}

static void note_verdict(Draft *draft, const StrictVerdict *verdict, Scrutiny scrutiny)
{
    draft->scrutiny = scrutiny;
    if (verdict->compared || verdict->failed)
        draft->verdict = *verdict;
    if (verdict->unfit && !verdict->failed)
        draft->failure = "gives no valid launch configuration for another launch that the program made";
}

// Twins are not merged here, since they may differ on the other launches.
void drafts_compare(Search *search, DraftList drafts, Scrutiny scrutiny, double deadline)
{
    const Fix *fix = search->fix;
    Arena *arena = search->arena;
    Compared compared = {search, {0}};
    StrictRequest request = {fix->launches,     .rule = configure_other, &compared,
                             method_of(search), fix->progress,           deadline};
    request.launches.count = scrutiny == SCRUTINY_ALL_LAUNCHES ? fix->launches.count : 1;
    request.method.timeout = request.launches.count > 1 ? fix->method.timeout : request.method.timeout;
    PUSH(arena, compared.drafts, original_of(search));
    EACH (Draft *, draft, drafts)
        if (is_runnable(*draft) && (*draft)->scrutiny < scrutiny && !(*draft)->verdict.failed)
            draft_list_add(arena, &compared.drafts, *draft);
    if (compared.drafts.count == 1)
        return;
    EACH (Draft *, draft, compared.drafts) {
        PUSH(arena, request.builds, build_of(*draft));
        LAST(request.builds).counter = draft_counter(search, *draft);
    }
    double start = clock_now();
    StrictResult result = strict_compare(arena, &request);
    for (uint32_t i = 1; i < compared.drafts.count; i++)
        note_verdict(compared.drafts.items[i], &result.verdicts[i], scrutiny);
    if (scrutiny == SCRUTINY_ALL_LAUNCHES)
        search->compared = result.launches;
    else
        search->seconds.comparison = MAX(clock_now() - start - search->seconds.child, 0) / (compared.drafts.count + 1);
}

static void note_measurement(Search *search, Draft *draft, const Measurement *own, const Readings *readings)
{
    search->ran_late |= own->is_skipped;
    if (own->failure && !own->is_skipped)
        note_gpu_failure(search, draft, own->failure);
    if (own->failure)
        return;
    draft->timing = search->timings;
    draft->speed = readings->measurements[0].us / own->us;
    draft->measurement = (Measurement){
        .trial = {.changed_bytes = own->trial.changed_bytes, .difference = own->trial.difference},
        .times_us = arena_copy(search->arena, own->times_us, readings->conditions.rounds * sizeof(double)),
        .us = own->us};
}

bool drafts_time(Search *search, DraftList drafts, uint32_t needed, double deadline)
{
    Fix *fix = search->fix;
    Arena scratch = {0};
    Lineup lineup = line_up(&scratch, search, drafts, needed, deadline);
    lineup.experiment.method.budget = MIN(TIMING_SECONDS, (deadline - clock_now()) / 4);
    Readings readings;
    fix->failed_to_replay = !experiment_measure(&scratch, &lineup.experiment, &readings, search->error);
    bool ok = !fix->failed_to_replay &&
              (!readings.measurements[0].failure || fail_unedited(search, readings.measurements[0].failure));
    search->timings++;
    search->conditions = readings.conditions;
    if (readings.repeat.match > OUTPUTS_IDENTICAL && readings.repeat.worst_error >= search->repeat.worst_error)
        search->repeat = readings.repeat;
    EACH (Draft *, draft, drafts)
        if (ok && is_runnable(*draft))
            note_measurement(search, *draft, &readings.measurements[twin_in(lineup.drafts, *draft)], &readings);
    arena_free(&scratch);
    return ok;
}
