#include "model/predict.h"

#include <math.h>

// Things that go on side by side take as long as the slowest, and somewhat longer where others come close: the norm of
// their times. Units get in each other's way less than waiting and working do.
static const double UNITS_NORM = 4, WAITING_NORM = 2;

// From the end of a block until the warps of the next one run, in cycles.
static const double TURNOVER = 250;

// The first warps on an SM find neither their code nor their arguments in its caches.
static const double COLD_START = 750;

static double norm(double power, const double *values, int count)
{
    double most = 0, sum = 0;
    for (int i = 0; i < count; i++)
        most = fmax(most, values[i]);
    for (int i = 0; i < count; i++)
        sum += values[i] > 0 ? pow(values[i] / most, power) : 0;
    return most * pow(sum, 1 / power);
}

static double start_cycles(const Gpu *gpu, const Workload *work)
{
    return fmax(gpu->block_cycles, gpu->warp_cycles * work->block_warps);
}

// Of so many blocks that all run at once.
static double wave_cycles(const Gpu *gpu, const Workload *work, double blocks)
{
    double on_sm = ceil(blocks / gpu->sms), warps = on_sm * work->block_warps, busy[RESOURCE_COUNT + 1];
    double scheduled = SCHEDULERS * ceil(warps / SCHEDULERS);
    for (int unit = 0; unit < RESOURCE_COUNT; unit++)
        busy[unit] = work->warp.cycles[unit] * (unit <= RESOURCE_TENSOR ? scheduled
                                                : unit < RESOURCE_L2    ? warps
                                                                        : blocks * work->block_warps / gpu->sms);
    busy[RESOURCE_COUNT] = on_sm * start_cycles(gpu, work);
    double other = busy[RESOURCE_OTHER];
    busy[RESOURCE_OTHER] = 0;
    return norm(WAITING_NORM,
                (double[]){norm(UNITS_NORM, busy, RESOURCE_COUNT + 1), cost_latency(work->warp) + TURNOVER, other}, 3);
}

Prediction predict(const Gpu *gpu, const Workload *work)
{
    double wave = fmax(work->resident, 1) * gpu->sms, full = floor(work->blocks / wave),
           rest = work->blocks - full * wave;
    double cycles =
        (full > 0 ? full * wave_cycles(gpu, work, wave) : 0) + (rest > 0 ? wave_cycles(gpu, work, rest) : 0);
    double starting = (work->blocks + work->empty_blocks) / gpu->sms * start_cycles(gpu, work),
           us = 1e-3 / gpu->clock_ghz;
    double longest = work->longest * (wave_cycles(gpu, work, 1) - TURNOVER);
    cycles = fmax(cycles, longest);
    cycles = norm(UNITS_NORM, (double[]){cycles, work->empty_blocks / gpu->sms * start_cycles(gpu, work)}, 2);
    Prediction it = {.us = gpu->launch_us + (COLD_START + cycles) * us,
                     .start_us = gpu->launch_us + starting * us,
                     .latency_us = ceil(work->blocks / wave) * (cost_latency(work->warp) + TURNOVER) * us,
                     .longest_us = longest * us,
                     .sms = fmin(work->blocks, gpu->sms),
                     .waves = work->blocks / wave};
    for (int unit = 0; unit < RESOURCE_COUNT; unit++) {
        it.busy_us[unit] = fmax(work->warp.cycles[unit], 0) * work->blocks * work->block_warps / gpu->sms * us;
        it.busiest = it.busy_us[unit] > it.busy_us[it.busiest] ? (Resource)unit : it.busiest;
    }
    return it;
}

Workload workload_spread(Workload work, double factor)
{
    Cost whole = work.warp;
    work.warp = (Cost){0};
    cost_add(&work.warp, whole, 1 / factor);
    work.blocks *= factor;
    return work;
}

const char *limit_name(LimitKind kind)
{
    static const char *const names[] = {NULL,   "launch", "threads", "latency", "dram",
                                        "pcie", "cache",  "compute", "atomics", "sync"};
    return names[kind];
}

static LimitKind limit_of_unit(Resource unit)
{
    switch (unit) {
    case RESOURCE_TEXTURE:
    case RESOURCE_TMA:
    case RESOURCE_L1:
    case RESOURCE_PORT:
    case RESOURCE_L2: return LIMIT_CACHE;
    case RESOURCE_DRAM: return LIMIT_DRAM;
    case RESOURCE_PCIE: return LIMIT_PCIE;
    case RESOURCE_SHARED_ATOMIC:
    case RESOURCE_ATOMIC: return LIMIT_ATOMICS;
    case RESOURCE_LOCK: return LIMIT_SYNC;
    default: return LIMIT_COMPUTE;
    }
}

bool waits_for_longest(const Workload *work, const Prediction *prediction)
{
    return work->longest >= UNEVEN_BLOCKS &&
           prediction->longest_us > 2 * fmax(prediction->latency_us, prediction->busy_us[prediction->busiest]);
}

LimitKind limit_of(const Gpu *gpu, const Workload *work, const Prediction *prediction, double us, double measured_us)
{
    // A unit that is this busy is the limit, however long the warps wait. Fewer warps than this on an SM leave its
    // schedulers idle most of the time.
    const double busy = 0.7, few_warps = 2 * SCHEDULERS;
    // A launch no longer than this is mostly its own start and end, and a first load from DRAM.
    double short_us = 3 * (gpu->launch_us + 1e-3 * (COLD_START + TURNOVER + gpu->latency.dram) / gpu->clock_ghz);
    double busiest_us = prediction->busy_us[prediction->busiest],
           waves_us = fmax(prediction->latency_us, prediction->start_us);
    if ((measured_us > 0 ? measured_us : us) <= short_us)
        return LIMIT_LAUNCH;
    if (busiest_us < busy * us && waits_for_longest(work, prediction))
        return LIMIT_THREADS;
    if (busiest_us >= busy * us || busiest_us >= waves_us)
        return work->blocks < busy * gpu->sms && prediction->busiest < RESOURCE_L2 ? LIMIT_THREADS
                                                                                   : limit_of_unit(prediction->busiest);
    if (prediction->start_us > 2 * prediction->latency_us)
        return LIMIT_LAUNCH;
    double working_warps = fmin(work->blocks / gpu->sms, work->resident) * work->block_warps * work->lane_use;
    if (work->blocks < gpu->sms)
        return LIMIT_THREADS;
    if (work->warp.cycles[WAIT_BARRIERS] > cost_latency(work->warp) / 2)
        return LIMIT_SYNC;
    // Where resources leave room for only a few warps, the launch is not to blame.
    return working_warps <= few_warps && (prediction->waves < 1 || work->lane_use <= 0.5) ? LIMIT_THREADS
                                                                                          : LIMIT_LATENCY;
}
