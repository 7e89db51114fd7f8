// Puts what bounds a kernel into words.
#include "rules/check.h"

#include <math.h>

#include "model/reconcile.h"
#include "rules/tensor.h"

static bool replay_has_counted(const Estimate *estimate)
{
    return estimate->counts->is_observed || (estimate->observed && estimate->observed->has_counters);
}

bool time_rests_on_guesses(const Check *check)
{
    const Costs *costs = check->estimate->costs;
    if (replay_has_counted(check->estimate))
        return false;
    return !check->estimate->counts->is_sampled ||
           cost_latency(guessed_loops_cost(check->analysis->cfg, costs)) > WARNING_SHARE * cost_latency(costs->total);
}

static const char *percent(const Check *check, double part)
{
    return SAY(part < 0.0095 ? "%.1f%%" : "%.0f%%", 100 * part);
}

static const char *summarise(const Check *check, LimitKind kind)
{
    const Estimate *estimate = check->estimate;
    Cost warp = estimate->work.warp;
    switch (kind) {
    case LIMIT_LAUNCH:
        return estimate->prediction.waves > 1 || estimate->work.empty_blocks > 0 ? "starting blocks"
                                                                                 : "the launch itself";
    case LIMIT_THREADS:
        return waits_for_longest(&estimate->work, &estimate->prediction) ? "uneven work" : "too few threads";
    case LIMIT_LATENCY:
        return warp.cycles[WAIT_MEMORY] > warp.cycles[WAIT_INSTRUCTIONS] ? "waiting for loads"
                                                                         : "waiting for dependent instructions";
    case LIMIT_SYNC:
        return estimate->prediction.busiest == RESOURCE_LOCK ? "taking turns at a lock"
                                                             : "waiting at barriers and fences";
    case LIMIT_ATOMICS: return "atomics that queue";
    case LIMIT_DRAM: return "DRAM bandwidth";
    case LIMIT_PCIE: return "PCIe bandwidth";
    default: return resource_name(estimate->prediction.busiest);
    }
}

// What holds up the tensor cores and is not in the model's time, or NULL.
static const char *unpriced_wait(const Check *check)
{
    return loads_with_tma(check) && !replay_has_counted(check->estimate) &&
                   check->estimate->prediction.busiest != RESOURCE_TMA
               ? "the way of TMA's copies through L2 and DRAM"
               : NULL;
}

// To follow "starved by".
static const char *starver(const Check *check, LimitKind kind)
{
    Resource busiest = check->estimate->prediction.busiest;
    Cost warp = check->estimate->work.warp;
    if ((kind == LIMIT_LATENCY || kind == LIMIT_THREADS) && serial_mmas(check).count)
        return "the wait after each wgmma";
    switch (kind) {
    case LIMIT_LATENCY:
        return warp.cycles[WAIT_MEMORY] <= warp.cycles[WAIT_INSTRUCTIONS] ? "waits for earlier instructions"
               : exposed_loads(check).count                               ? "loads that no arithmetic overlaps"
                                                                          : "waits for global memory";
    case LIMIT_CACHE:
        return fragment_loads(check).count ? "loads of fragments from global memory"
                                           : SAY("the traffic through %s", resource_name(busiest));
    case LIMIT_COMPUTE: return "the other instructions";
    case LIMIT_LAUNCH: return "a lack of work";
    default: return summarise(check, kind);
    }
}

// How well the tensor cores are fed, unless the limit has said so.
static const char *feeding(const Check *check, const Limit *limit)
{
    if (!uses_tensor_cores(check))
        return "";
    if (!tensor_use_is_known(check))
        return ". That leaves out the tensor cores, since the shape of tcgen05.mma is set at run time; `profile` with "
               "counters can tell their work";
    if (limit->kind == LIMIT_DRAM && !check->estimate->counts->is_sampled && !replay_has_counted(check->estimate))
        return ". That assumes that blocks share no tiles through L2; to tell what starves the tensor cores, cuwhy "
               "needs the launch";
    const char *unpriced = unpriced_wait(check), *use = percent(check, limit->uses[RESOURCE_TENSOR]);
    bool is_busiest = check->estimate->prediction.busiest == RESOURCE_TENSOR;
    if (limit->kind == LIMIT_LATENCY && loads_with_tma(check) && !replay_has_counted(check->estimate))
        return SAY("%s. The model leaves out the waits for TMA, and how warps with different roles overlap, so it "
                   "cannot tell what starves them",
                   is_busiest ? "" : SAY(". The tensor cores run at %s of their peak", use));
    const char *fed = is_busiest ? "They are" : SAY("The tensor cores run at %s of their peak,", use);
    const char *starved =
        is_busiest && limit->kind == LIMIT_COMPUTE ? "" : SAY(". %s starved by %s", fed, starver(check, limit->kind));
    return !unpriced ? starved
                     : SAY(limit->is_measured ? "%s. They may also be held up by %s" : "%s. The model leaves out %s",
                           starved, unpriced);
}

static const char *explain(const Check *check, const Limit *limit)
{
    // Here a well-written kernel stands, whatever is done to it.
    const double at_peak = 0.85;
    const Estimate *estimate = check->estimate;
    Resource busiest = estimate->prediction.busiest;
    const char *use = percent(check, limit->uses[busiest]), *unit = resource_name(busiest);
    const char *others = busiest == RESOURCE_TENSOR ? SAY("the busiest, the tensor cores, run at %s of their peak", use)
                                                    : SAY("the busiest unit, %s, runs at %s of its peak", unit, use);
    switch (limit->kind) {
    case LIMIT_LAUNCH:
        return SAY(limit->uses[busiest] < 0.5 ? "There is hardly any work: %s" : "The kernel is brief, though %s",
                   others);
    case LIMIT_THREADS:
        if (waits_for_longest(&estimate->work, &estimate->prediction))
            return SAY("One block has %.0f times the work of the average one, and %s", estimate->work.longest, others);
        if (limit->busy_sms < limit->sms)
            return SAY("%u of %u SMs are idle, and %s", limit->sms - limit->busy_sms, limit->sms, others);
        if (estimate->work.lane_use <= 0.5)
            return SAY("Only %s of the launched threads have work, and %s", percent(check, estimate->work.lane_use),
                       others);
        return SAY("An SM gets %.0f of the %u warps that it can hold, and %s",
                   ceil(estimate->work.blocks * estimate->work.block_warps / limit->sms), estimate->arch->max_warps,
                   others);
    case LIMIT_LATENCY: return SAY("No unit is kept busy: %s", others);
    case LIMIT_SYNC:
    case LIMIT_ATOMICS:
        return SAY("That takes %s of the time",
                   busiest >= RESOURCE_ATOMIC || busiest == RESOURCE_SHARED_ATOMIC ? use : "most");
    default:
        if (busiest == RESOURCE_TENSOR)
            return SAY("They run at %s of their peak%s", use,
                       limit->uses[busiest] >= at_peak && !check->rests_on_guesses &&
                               (limit->is_measured || !unpriced_wait(check))
                           ? ", so only less work for them will help"
                           : "");
        return SAY("It runs at %s of its peak%s", use,
                   limit->uses[busiest] >= at_peak && !check->rests_on_guesses ? ", so only less work for it will help"
                                                                               : "");
    }
}

// The model books no FP32 arithmetic to a pipe that is as wide as instruction issue.
static double float_pipe_us(const Check *check)
{
    const Prediction *prediction = &check->estimate->prediction;
    double issued = 0, all = check->estimate->work.warp.cycles[RESOURCE_ISSUE];
    for (uint32_t i = 0; i < check->kernel->code.count; i++)
        if (instruction_info(instruction_at(check, i))->unit == UNIT_FLOAT)
            issued += cost_at(check, i).cycles[RESOURCE_ISSUE];
    return fmax(prediction->busy_us[RESOURCE_FLOAT], all > 0 ? prediction->busy_us[RESOURCE_ISSUE] * issued / all : 0);
}

// A replay leaves no doubt of how busy the pipes, the caches and DRAM are. If none is busy, the time goes to waits,
// whether the model can account for them or not.
static Prediction with_measured_waits(const Estimate *estimate)
{
    const double idle = 0.45;
    Prediction it = estimate->prediction;
    bool is_counted =
        it.busiest <= RESOURCE_DRAM && it.busiest != RESOURCE_SHARED_ATOMIC && !waits_for_longest(&estimate->work, &it);
    if (replay_has_counted(estimate) && is_counted && it.busy_us[it.busiest] < idle * estimate->measured_us &&
        it.start_us < idle * estimate->measured_us)
        it.latency_us = fmax(it.latency_us, idle * estimate->measured_us);
    return it;
}

Limit limit_describe(const Check *check)
{
    const Estimate *estimate = check->estimate;
    const Prediction seen = with_measured_waits(estimate), *prediction = &seen;
    if (check->kernel->is_device_function || check->kernel->undecoded || !estimate->occupancy.blocks)
        return (Limit){0};
    // Where the amount of work is a guess, the measured time says nothing about how busy a unit is.
    double measured = check->estimate->measured_us, floor_us = prediction->busy_us[prediction->busiest];
    bool is_measured = measured > 0 && !check->rests_on_guesses, has_grid = estimate->counts->blocks > 0;
    double us = is_measured ? measured : prediction->us;
    Limit limit = {limit_of(check->gpu, &estimate->work, prediction, us, measured),
                   .gpu = arena_string(check->arena, check->gpu->name),
                   .is_measured = is_measured,
                   .predicted_us = has_grid ? estimate->predicted_us : 0,
                   .floor_us = has_grid ? fmin(floor_us, measured > 0 ? measured : floor_us) : 0,
                   .sms = check->gpu->sms,
                   .busy_sms = (uint32_t)prediction->sms,
                   .waves = has_grid ? prediction->waves : 0};
    for (int unit = 0; unit < RESOURCE_COUNT; unit++)
        limit.uses[unit] =
            (float)((unit == RESOURCE_FLOAT ? float_pipe_us(check) : prediction->busy_us[unit]) / fmax(us, floor_us));
    limit.message = SAY("%s. %s%s%s", summarise(check, limit.kind), explain(check, &limit),
                        !has_grid                 ? ", if the grid fills the GPU"
                        : check->rests_on_guesses ? ", if its loops are as long as guessed"
                                                  : "",
                        feeding(check, &limit));
    if (!tensor_use_is_known(check))
        limit.uses[RESOURCE_TENSOR] = 0;
    if (estimate->observed && estimate->observed->half_ratio > 0)
        limit.message =
            SAY("%s. On half of the SMs it takes %.2f times as long", limit.message, estimate->observed->half_ratio);
    return limit;
}
