#include "model/reconcile.h"

#include <math.h>

const Loop *guessed_loop(const Block *block)
{
    const Loop *guessed = NULL;
    for (const Loop *loop = block->loop; loop; loop = loop->parent)
        guessed = loop->has_known_iterations ? guessed : loop;
    return guessed;
}

Cost guessed_loops_cost(const Cfg *cfg, const Costs *costs)
{
    Cost sum = {0};
    EACH (Block *, block, cfg->blocks)
        if (guessed_loop(*block))
            cost_add(&sum, cost_of_block(costs, *block), 1);
    return sum;
}

// By how much a part of the work must grow or shrink, within bounds, for the launch to take so long.
static double solve(const TimedLaunch *launch, Cost part, double least, double most)
{
    enum { HALVINGS = 12 };
    for (int i = 0; i < HALVINGS; i++) {
        Workload work = *launch->work;
        double middle = sqrt(least * most);
        cost_add(&work.warp, part, middle - 1);
        *(predict(launch->gpu, &work).us < launch->us ? &least : &most) = middle;
    }
    return sqrt(least * most);
}

static void stretch_block(const TimedLaunch *launch, Block *block, float factor)
{
    block->frequency *= factor;
    launch->counts->of_block[block->index].peak *= factor;
    for (uint32_t i = block->first; i < block->end; i++) {
        count_scale(&launch->counts->of_instruction[i], factor);
        if (launch->analysis->accesses->of_instruction[i])
            launch->analysis->accesses->of_instruction[i]->frequency *= factor;
    }
}

static void stretch_loops(Arena *arena, const TimedLaunch *launch)
{
    const double longest = 1e6, shortest = 1e-3, noticeable = 0.1;
    const Cfg *cfg = launch->analysis->cfg;
    Cost guessed = guessed_loops_cost(cfg, launch->costs);
    if (!(cost_latency(guessed) > noticeable * cost_latency(launch->work->warp)) || guessed.cycles[RESOURCE_LOCK] > 0)
        return;
    float factor = (float)solve(launch, guessed, shortest, longest);
    EACH (Block *, block, cfg->blocks) {
        if (!guessed_loop(*block))
            continue;
        stretch_block(launch, *block, factor);
        if (guessed_loop(*block)->header == *block)
            (*block)->loop->iterations = fmax((*block)->loop->iterations * factor, 1);
    }
    *launch->costs = *costs_estimate(arena, launch->gpu, launch->analysis, launch->counts);
    launch->work->warp = launch->costs->total;
}

// Other kernels may have pushed the launch's data out of L2, or it may never have been there.
static void try_cold_cache(Arena *arena, const TimedLaunch *launch)
{
    uint32_t instructions = launch->analysis->kernel->code.count;
    Counts cold = *launch->counts;
    cold.of_instruction = arena_copy(arena, cold.of_instruction, instructions * sizeof(Count));
    for (Count *count = cold.of_instruction; count < cold.of_instruction + instructions; count++)
        count->dram_sectors = count->cold_sectors;
    Costs *costs = costs_estimate(arena, launch->gpu, launch->analysis, &cold);
    Workload work = *launch->work;
    work.warp = costs->total;
    if (predict(launch->gpu, &work).us * predict(launch->gpu, launch->work).us > launch->us * launch->us)
        return; // it would be further off than it is
    *launch->counts = cold;
    *launch->costs = *costs;
    *launch->work = work;
}

static bool is_chosen(const TimedLaunch *launch, const Access *access, bool takes_all)
{
    return access_has_count(launch->analysis, access) &&
           (takes_all || !(launch->counts->of_instruction[access->index].followed > 0));
}

// One unit's cost in the accesses whose addresses were not followed, or in all.
static void scale_unit(const TimedLaunch *launch, Resource unit, bool takes_all, double least, double most)
{
    Cost chosen = {0};
    EACH (Access *, access, launch->analysis->accesses->all)
        if (is_chosen(launch, *access, takes_all))
            chosen.cycles[unit] += launch->costs->of_instruction[(*access)->index].cycles[unit];
    float factor = (float)solve(launch, chosen, least, most);
    EACH (Access *, access, launch->analysis->accesses->all)
        if (is_chosen(launch, *access, takes_all))
            launch->costs->of_instruction[(*access)->index].cycles[unit] *= factor;
    cost_add(&launch->costs->total, chosen, factor - 1);
    launch->work->warp = launch->costs->total;
}

static double predict_half_ratio(const TimedLaunch *launch)
{
    Gpu half = *launch->gpu;
    Workload work = *launch->work;
    half.sms = MAX(half.sms / 2, 1);
    for (Resource unit = RESOURCE_L2; unit < RESOURCE_COUNT; unit++)
        work.warp.cycles[unit] /= 2;
    return predict(&half, &work).us / predict(launch->gpu, launch->work).us;
}

// A launch that fills the GPU, yet is as fast on half of it, waits for one address or one block. Longer loops in all
// blocks would not explain that.
static bool try_serial_cause(const TimedLaunch *launch, double half_ratio)
{
    const double flat = 1.15, steep = 1.5, most = 1e4;
    Prediction now = predict(launch->gpu, launch->work);
    if (!(half_ratio > 0) || half_ratio > flat || predict_half_ratio(launch) < steep ||
        MAX(now.us, 1) * steep > launch->us)
        return false;
    if (now.busy_us[RESOURCE_ATOMIC] > 0)
        scale_unit(launch, RESOURCE_ATOMIC, true, 1, most);
    else if (cost_latency(guessed_loops_cost(launch->analysis->cfg, launch->costs)) > 0)
        launch->work->longest *= launch->us / now.longest_us;
    else
        return false;
    return true;
}

void reconcile(Arena *arena, const TimedLaunch *launch)
{
    // Data may crowd into a few of a table's entries, and gathers may be far more orderly than chance.
    const double most_crowded = 16, most_orderly = 0.05, far_off = 2;
    // A launch that takes nearly twice as long on half of the SMs is not held up by what they share.
    const double doubled = 1.7;
    double half_ratio = launch->observed && !launch->counts->is_observed ? launch->observed->half_ratio : 0;
    if (!try_serial_cause(launch, half_ratio))
        stretch_loops(arena, launch);
    if (!launch->observed)
        try_cold_cache(arena, launch);
    Prediction now = predict(launch->gpu, launch->work);
    double ratio = launch->us / now.us;
    if (ratio > far_off && now.busy_us[RESOURCE_ATOMIC] * most_crowded > launch->us)
        scale_unit(launch, RESOURCE_ATOMIC, false, 1, most_crowded);
    if (now.busiest == RESOURCE_PCIE) // its speed is the host's as much as the GPU's
        scale_unit(launch, RESOURCE_PCIE, true, 1 / far_off, most_crowded);
    for (Resource unit = RESOURCE_COUNT; ratio < 1 && unit-- > RESOURCE_L1;)
        if (now.busy_us[unit] > 0.8 * launch->us)
            scale_unit(launch, unit, false, most_orderly, 1);
    TimedLaunch halved = *launch;
    halved.us /= 2;
    for (Resource unit = RESOURCE_L2; half_ratio > doubled && unit < RESOURCE_COUNT; unit++)
        if (predict(launch->gpu, launch->work).busy_us[unit] > halved.us)
            scale_unit(&halved, unit, false, 1 / far_off, 1);
    // No unit is busy for longer than the launch takes. Stores that follow each other closely may share a request to
    // L2.
    if (predict(launch->gpu, launch->work).busy_us[RESOURCE_L2] > launch->us)
        scale_unit(launch, RESOURCE_L2, true, 1 / far_off, 1);
}
