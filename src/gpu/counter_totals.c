// The totals of a launch, from CUPTI's range profiler.
#include <math.h>

#include "gpu/counter_session.h"

enum { MOST_PASSES = 32 };

static const char *const COUNTERS[METRIC_COUNT] = {
#define METRIC(name, counter) counter,
#include "gpu/metrics.def"
};

// The range lasts longer than a short kernel, so its percentages are of no use. Counts and the peak rate are.
enum { FIGURE_SUM, FIGURE_AVERAGE, FIGURE_MOST, FIGURE_PEAK, FIGURES };
static const char *const SUFFIXES[FIGURES] = {".sum", ".avg", ".max", ".avg.peak_sustained_elapsed.per_second"};

// How a chip is to collect them. Working that out takes a tenth of a second, and no GPU.
typedef struct CounterSchedule {
    Arena arena;
    const char *chip; // NULL until it is whole
    void *host;
    bool has[METRIC_COUNT];
    StringList names; // FIGURES for each metric that it has
    Bytes config;
} CounterSchedule;

static CounterSchedule schedule;

// One unknown name would spoil the whole configuration.
static void add_if_known(Metric metric)
{
    const char *names[FIGURES];
    for (int i = 0; i < FIGURES; i++) {
        names[i] = arena_format(&schedule.arena, "%s%s", COUNTERS[metric], SUFFIXES[i]);
        HostFindMetric find = {SIZE_OF(HostFindMetric), .host = schedule.host, .name = names[i]};
        if (cupti.cuptiProfilerHostGetMetricProperties(&find))
            return;
    }
    schedule.has[metric] = true;
    for (int i = 0; i < FIGURES; i++)
        PUSH(&schedule.arena, schedule.names, names[i]);
}

// Metrics that are added in one call share passes.
static bool make_config(const CounterSession *session)
{
    HostAddMetrics add = {SIZE_OF(HostAddMetrics), NULL, schedule.host, schedule.names.items, schedule.names.count};
    HostSizeConfig size = {SIZE_OF(HostSizeConfig), .host = schedule.host};
    if (!CALL(cuptiProfilerHostConfigAddMetrics, &add) || !CALL(cuptiProfilerHostGetConfigImageSize, &size))
        return false;
    HostGetConfig get = {SIZE_OF(HostGetConfig), NULL, schedule.host, size.config_size,
                         NEW_ARRAY(&schedule.arena, uint8_t, size.config_size)};
    schedule.config = (Bytes){get.config, get.config_size};
    return CALL(cuptiProfilerHostGetConfigImage, &get);
}

bool totals_warm_up(const CounterSession *session)
{
    if (schedule.chip && !strcmp(schedule.chip, session->chip))
        return true;
    if (cupti_lacks((void *)cupti.cuptiRangeProfilerEnable))
        return fail(session->error, "hardware counters need the range profiler, which this CUPTI is too old for; "
                                    "install that of CUDA 12.6.2 or later, or name it with CUWHY_CUPTI");
    HostInitialize start = {SIZE_OF(HostInitialize), .chip = session->chip};
    if (!CALL(cuptiProfilerHostInitialize, &start))
        return false;
    arena_free(&schedule.arena);
    schedule = (CounterSchedule){.host = start.host};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        add_if_known(metric);
    if (!make_config(session))
        return false;
    schedule.chip = arena_string(&schedule.arena, session->chip);
    return true;
}

// With ranges that CUPTI sets around each kernel, and passes that we launch ourselves. Its own replay would save and
// restore all memory, and flush the caches.
static bool configure(const CounterSession *session, void *profiler, Bytes *data)
{
    RangeSizeData size = {SIZE_OF(RangeSizeData),        .profiler = profiler, .names = schedule.names.items,
                          .count = schedule.names.count, .most_ranges = 1,     .most_nodes = 1};
    if (!CALL(cuptiRangeProfilerGetCounterDataSize, &size))
        return false;
    RangeClearData clear = {SIZE_OF(RangeClearData), NULL, profiler, size.data_size,
                            NEW_ARRAY(session->arena, uint8_t, size.data_size)};
    RangeConfigure settings = {SIZE_OF(RangeConfigure),
                               .profiler = profiler,
                               .config_size = schedule.config.size,
                               .config = schedule.config.data,
                               .data_size = clear.data_size,
                               .data = clear.data,
                               .range = CUPTI_AutoRange,
                               .replay = CUPTI_UserReplay,
                               .most_ranges = 1,
                               .levels = 1,
                               .first_level = 1,
                               .level = 1};
    *data = (Bytes){clear.data, clear.data_size};
    return CALL(cuptiRangeProfilerCounterDataImageInitialize, &clear) && CALL(cuptiRangeProfilerSetConfig, &settings);
}

static bool run_passes(const CounterSession *session, void *profiler)
{
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        RangeStart start = {SIZE_OF(RangeStart), .profiler = profiler};
        RangeStop stop = {SIZE_OF(RangeStop), .profiler = profiler};
        RangeDecode decode = {SIZE_OF(RangeDecode), .profiler = profiler};
        if (!session_prepare(session) || !CALL(cuptiRangeProfilerStart, &start) || !session_launch(session) ||
            !CALL(cuptiRangeProfilerStop, &stop))
            return false;
        if (stop.is_last)
            return CALL(cuptiRangeProfilerDecodeData, &decode);
    }
    return fail(session->error, "hardware counters were not complete after %d launches", MOST_PASSES);
}

static bool evaluate(const CounterSession *session, Bytes data, MetricTotal totals[METRIC_COUNT])
{
    double values[METRIC_COUNT * FIGURES] = {0};
    HostEvaluate call = {SIZE_OF(HostEvaluate),  .host = schedule.host,         .data = data.data,
                         .data_size = data.size, .names = schedule.names.items, .count = schedule.names.count,
                         .values = values};
    if (!CALL(cuptiProfilerHostEvaluateToGpuValues, &call))
        return false;
    const double *figures = values;
    for (Metric metric = 0; metric < METRIC_COUNT; figures += schedule.has[metric++] ? FIGURES : 0) {
        totals[metric] = (MetricTotal){0};
        if (schedule.has[metric] && isfinite(figures[FIGURE_SUM]) && figures[FIGURE_PEAK] > 0)
            totals[metric] =
                (MetricTotal){true, figures[FIGURE_SUM], 1e6 * figures[FIGURE_AVERAGE] / figures[FIGURE_PEAK],
                              1e6 * figures[FIGURE_MOST] / figures[FIGURE_PEAK]};
    }
    return totals[METRIC_INSTRUCTIONS].sum > 0 || fail(session->error, "hardware counters saw nothing of this kernel");
}

bool counters_read_totals(Arena *arena, const CountedLaunch *launch, MetricTotal totals[METRIC_COUNT], Error *error)
{
    CounterSession *session = &(CounterSession){arena, launch, .error = error};
    if (!session_open(session) || !totals_warm_up(session))
        return false;
    counters_release();
    RangeEnable enable = {SIZE_OF(RangeEnable), .context = session->context};
    if (!CALL(cuptiRangeProfilerEnable, &enable))
        return false;
    Bytes data = {0};
    bool ok = configure(session, enable.profiler, &data) && run_passes(session, enable.profiler) &&
              evaluate(session, data, totals);
    RangeDisable disable = {SIZE_OF(RangeDisable), .profiler = enable.profiler};
    cupti.cuptiRangeProfilerDisable(&disable);
    return ok;
}
