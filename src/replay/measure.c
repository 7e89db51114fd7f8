#include "replay/measure.h"

#include "replay/stage.h"

enum { COUNTER_SLOWDOWN = 60 }; // counting runs the kernel more than once, and instrumented

// False if no build is to blame for the error.
static bool blame(Arena *arena, Readings *readings, int failed_build, const Error *error)
{
    if (failed_build != NO_BUILD)
        readings->measurements[failed_build] = (Measurement){.failure = arena_string(arena, error->message)};
    return failed_build != NO_BUILD;
}

// A build that fails only now and then drops out, and the others start again.
static bool time_builds(Arena *arena, const Experiment *experiment, Readings *readings, Error *error)
{
    for (int failed_build = NO_BUILD;;) {
        uint32_t count = 0;
        for (uint32_t build = 0; build < experiment->builds.count; build++)
            count += !readings->measurements[build].failure;
        if (!count)
            return true;
        progress_tell(experiment->progress, "timing %u build%s", count, plural(count));
        if (rounds_run(arena, experiment, readings, &failed_build, error))
            return true;
        if (!blame(arena, readings, failed_build, error))
            return false;
    }
}

bool experiment_measure(Arena *arena, const Experiment *experiment, Readings *readings, Error *error)
{
    *readings = (Readings){.measurements = NEW_ARRAY(arena, Measurement, experiment->builds.count)};
    progress_tell(experiment->progress, "trying %u build%s", experiment->builds.count,
                  plural(experiment->builds.count));
    if (!trials_run(arena, experiment, readings, error) || !time_builds(arena, experiment, readings, error))
        return false;
    Measurement *first = readings->measurements;
    uint32_t rounds = readings->conditions.rounds;
    for (Measurement *own = first; own < first + experiment->builds.count; own++) {
        if (own->times_us)
            own->us = median_of(own->times_us, rounds);
        if (own->times_us && first->times_us && own != first)
            own->speedup =
                speedup_estimate(first->times_us, own->times_us, rounds, conditions_allowance(&readings->conditions));
    }
    return true;
}

static bool count_build(Stage *stage, const void *build, Text *out, Error *error)
{
    CountedLaunch launch = {stage->replay, .kernel = stage_load(stage, *(const uint32_t *)build, error)};
    CounterList counters = {0};
    child_set_limit(COUNTER_SLOWDOWN * stage->experiment->method.timeout);
    if (!launch.kernel || !counters_sample(stage->arena, &launch, &counters, error) ||
        !counters_count(stage->arena, &launch, &counters, error))
        return false;
    counters_send(out, counters);
    return true;
}

bool experiment_count(Arena *arena, const Experiment *experiment, uint32_t build, CounterList *counters, Error *error)
{
    Bytes result;
    int failed_build = NO_BUILD;
    progress_tell(experiment->progress, "reading the counters of build %u of %u", build + 1, experiment->builds.count);
    if (!stage_run(arena, experiment, count_build, &build, &result, &failed_build, error))
        return false;
    *counters = counters_receive(arena, result);
    return true;
}

const char *conditions_words(Arena *arena, const Conditions *conditions, const Method *method)
{
    return arena_format(arena, "measured on %s: median of %u rounds, %s L2", conditions->device_name,
                        conditions->rounds, method->cache == CACHE_WARM ? "warm" : "cold");
}
