#include "profile/hardware.h"

#include <math.h>

#include "base/map.h"
#include "profile/steps.h"

// A unit is as busy as the busiest of its parts.
static const struct {
    Metric metric;
    Resource unit;
} PARTS[] = {
    {METRIC_ISSUE, RESOURCE_ISSUE},
    {METRIC_FMA_PIPES, RESOURCE_FLOAT},
    {METRIC_HEAVY_FMA_PIPE, RESOURCE_FLOAT},
    {METRIC_ALU_PIPE, RESOURCE_INTEGER},
    {METRIC_FP64_PIPE, RESOURCE_DOUBLE},
    {METRIC_XU_PIPE, RESOURCE_SPECIAL},
    {METRIC_TENSOR_PIPE, RESOURCE_TENSOR},
    {METRIC_TEXTURE_DATA, RESOURCE_TEXTURE},
    {METRIC_TEXTURE_FILTER, RESOURCE_TEXTURE},
    {METRIC_L1_REQUESTS, RESOURCE_L1},
    {METRIC_L1_DATA, RESOURCE_L1},
    {METRIC_INDEXED_CONSTANTS, RESOURCE_L1},
    {METRIC_PORT_OUT, RESOURCE_PORT},
    {METRIC_PORT_IN, RESOURCE_PORT},
    {METRIC_SHARED_ATOMICS, RESOURCE_SHARED_ATOMIC},
    {METRIC_L2_SECTORS, RESOURCE_L2},
    {METRIC_L2_FILLS, RESOURCE_L2},
    {METRIC_L2_TAGS, RESOURCE_L2},
    {METRIC_L2_DATA, RESOURCE_L2},
    {METRIC_L2_IN, RESOURCE_L2},
    {METRIC_L2_OUT, RESOURCE_L2},
    {METRIC_L2_FABRIC, RESOURCE_L2},
    {METRIC_DRAM_BYTES, RESOURCE_DRAM},
    {METRIC_L2_ATOMICS, RESOURCE_ATOMIC},
};

static const Stall STALLS[REASON_COUNT] = {
    [REASON_SELECTED] = STALL_NONE,
    [REASON_NOT_SELECTED] = STALL_NONE,
    [REASON_LONG_SCOREBOARD] = STALL_MEMORY,
    [REASON_SHORT_SCOREBOARD] = STALL_RESULT,
    [REASON_WAIT] = STALL_DELAY,
    [REASON_BRANCH_RESOLVING] = STALL_DELAY,
    [REASON_LG_THROTTLE] = STALL_QUEUE,
    [REASON_MIO_THROTTLE] = STALL_QUEUE,
    [REASON_TEX_THROTTLE] = STALL_QUEUE,
    [REASON_MATH_PIPE_THROTTLE] = STALL_PIPE,
    [REASON_DISPATCH_STALL] = STALL_PIPE,
    [REASON_BARRIER] = STALL_BARRIER,
    [REASON_MEMBAR] = STALL_BARRIER,
    [REASON_SLEEPING] = STALL_BARRIER,
    [REASON_DRAIN] = STALL_OTHER,
    [REASON_NO_INSTRUCTIONS] = STALL_OTHER,
    [REASON_IMC_MISS] = STALL_OTHER,
    [REASON_OTHER] = STALL_OTHER,
};

void hardware_observe_totals(const MetricTotal totals[METRIC_COUNT], Observed *observed)
{
    observed->has_counters = true;
    observed->instructions = totals[METRIC_INSTRUCTIONS].sum;
    observed->dram_bytes = totals[METRIC_DRAM_BYTES].sum;
    observed->l2_bytes = totals[METRIC_L2_SECTORS_OF_SMS].sum * SECTOR_BYTES;
    for (int unit = 0; unit < RESOURCE_COUNT; unit++)
        observed->uses[unit] = -1;
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        // Atomics on one address all queue at one slice of L2, however idle the others are.
        const MetricTotal *total = &totals[PARTS[i].metric];
        double us = PARTS[i].unit == RESOURCE_ATOMIC ? total->busiest_us : total->busy_us;
        if (total->is_known)
            observed->uses[PARTS[i].unit] = fmaxf(observed->uses[PARTS[i].unit], (float)fmin(us / observed->us, 1));
    }
}

InstructionCounters *hardware_place(Arena *arena, const Kernel *kernel, CounterList rows)
{
    InstructionCounters *placed = NEW_ARRAY(arena, InstructionCounters, kernel->code.count);
    Map places = {.arena = arena};
    EACH (const Function, function, kernel->functions) {
        uint64_t holder = counters_function_key(function->holder->symbol->name);
        for (uint32_t i = function->first; i < function->end; i++)
            map_entry(&places, (uint64_t[]){holder, kernel->code.items[i].offset}, 2 * sizeof holder)->value =
                &placed[i];
    }
    EACH (const InstructionCounters, row, rows) {
        InstructionCounters *place = map_get(&places, (uint64_t[]){row->function, row->offset}, 2 * sizeof(uint64_t));
        if (place)
            counters_add(place, row);
    }
    return placed;
}

bool hardware_observe_samples(const Kernel *kernel, const InstructionCounters *placed, Observed *observed)
{
    enum { FEWEST_SAMPLES = 100 };
    uint64_t samples = 0;
    for (uint32_t i = 0; i < kernel->code.count; i++)
        samples += counters_samples(&placed[i]);
    if (samples < FEWEST_SAMPLES)
        return false;
    for (uint32_t i = 0; i < kernel->code.count; i++)
        for (int reason = 0; reason < REASON_COUNT; reason++)
            observed->of_instruction[i].samples[STALLS[reason]] += (double)placed[i].samples[reason];
    return true;
}

static void observe_access(const Instruction *in, const InstructionCounters *row, ObservedInstruction *seen)
{
    // Other accesses, such as those to textures, have no counter of requests.
    uint64_t requests = row->guarded_lanes == row->lanes ? row->executed : MIN(row->requests, row->executed);
    if (requests || !row->guarded_lanes) {
        seen->seen |= SEEN_REQUESTS;
        seen->requests = (double)requests;
        seen->request_lanes = (double)row->guarded_lanes;
    }
    if (row->sectors || row->local_sectors) {
        // Local memory has no counter of the ideal.
        double needed = (double)row->guarded_lanes * instruction_bytes(in) / SECTOR_BYTES;
        seen->seen |= SEEN_SECTORS;
        seen->sectors = (double)(row->sectors + row->local_sectors);
        seen->least_sectors = (double)row->ideal_sectors + fmin(needed, (double)row->local_sectors);
    }
    if (row->passes) {
        seen->seen |= SEEN_PASSES;
        seen->passes = (double)row->passes;
    }
}

// An instruction without a row was never reached.
bool hardware_observe_counts(const Kernel *kernel, const InstructionCounters *placed, Observed *observed)
{
    if (!kernel->code.count || !placed[0].lanes)
        return false;
    for (uint32_t i = 0; i < kernel->code.count; i++) {
        ObservedInstruction *seen = &observed->of_instruction[i];
        seen->seen |= SEEN_EXECUTIONS;
        seen->executions = (double)placed[i].executed;
        seen->lanes = (double)placed[i].lanes;
        if (instruction_info(&kernel->code.items[i])->space != SPACE_NONE)
            observe_access(&kernel->code.items[i], &placed[i], seen);
    }
    return true;
}

static bool prepare_station(const void *station, ReplayKernel *kernel, Error *error)
{
    Station copy = *(const Station *)station;
    copy.kernel = kernel;
    return station_prepare(&copy, error);
}

// Each job's request is the launch's time.
static CountedLaunch launch_at(const Station *station, Bytes request)
{
    CountedLaunch launch = {station->replay, station->kernel, .prepare = prepare_station, .context = station};
    memcpy(&launch.us, request.data, sizeof launch.us);
    return launch;
}

static bool read_totals(const Station *station, Bytes request, Text *reply, Error *error)
{
    CountedLaunch launch = launch_at(station, request);
    MetricTotal totals[METRIC_COUNT] = {0};
    bool ok = counters_read_totals(station->arena, &launch, totals, error);
    text_add_bytes(reply, totals, sizeof totals);
    return ok;
}

static bool sample(const Station *station, Bytes request, Text *reply, Error *error)
{
    CountedLaunch launch = launch_at(station, request);
    CounterList rows = {0};
    bool ok = counters_sample(station->arena, &launch, &rows, error);
    counters_send(reply, rows);
    return ok;
}

// Counts do not depend on the cache, so restoring the memory will do.
static bool count(const Station *station, Bytes request, Text *reply, Error *error)
{
    (void)request;
    CounterList rows = {0};
    bool ok =
        counters_count(station->arena, &(CountedLaunch){station->replay, .kernel = station->kernel}, &rows, error);
    counters_send(reply, rows);
    return ok;
}

static bool call(const Profiling *it, RigJob *job, double launches, Bytes *reply, Error *error)
{
    Bytes request = {(const uint8_t *)&it->observed->us, sizeof it->observed->us};
    return rig_call(it->rig, it->scratch, job, &it->build, request, launches, reply, error);
}

static const InstructionCounters *call_for_rows(const Profiling *it, RigJob *job, double launches, Error *error)
{
    Bytes reply;
    return call(it, job, launches, &reply, error)
               ? hardware_place(it->scratch, it->request->kernel, counters_receive(it->scratch, reply))
               : NULL;
}

bool step_read_totals(const Profiling *it, Error *error)
{
    enum { LAUNCHES = 16 }; // up to 8 passes, each after a launch that warms the cache
    Bytes reply;
    MetricTotal totals[METRIC_COUNT] = {0};
    if (!call(it, read_totals, LAUNCHES, &reply, error))
        return false;
    memcpy(totals, reply.data, MIN(reply.size, sizeof totals));
    hardware_observe_totals(totals, it->observed);
    return true;
}

bool step_sample(const Profiling *it, Error *error)
{
    enum { LAUNCHES = 4 }; // only a short kernel takes more
    const InstructionCounters *placed = call_for_rows(it, sample, LAUNCHES, error);
    return placed && (hardware_observe_samples(it->request->kernel, placed, it->observed) ||
                      fail(error, "too few fell within the kernel"));
}

// The patched kernel adds up its counts in memory, which makes it up to 500 times slower where it is busy issuing.
static double counting_slowdown(const Observed *observed)
{
    const double idle = 30, busy = 500;
    return idle + busy * fmax(observed->uses[RESOURCE_ISSUE], 0);
}

bool step_read_counts(const Profiling *it, Error *error)
{
    const double most_seconds = it->ptx ? 0.01 : 5; // the PTX counts the same much faster
    double slowdown = counting_slowdown(it->observed), seconds = slowdown * it->observed->us / 1e6;
    if (seconds > most_seconds)
        return fail(error, "counting each instruction with CUPTI could take %.2g s", seconds);
    const InstructionCounters *placed = call_for_rows(it, count, slowdown, error);
    return placed && (hardware_observe_counts(it->request->kernel, placed, it->observed) ||
                      fail(error, "hardware counters gave no counts for this kernel"));
}
