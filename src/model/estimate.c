#include "model/estimate.h"

#include <math.h>

#include "model/adopt.h"
#include "model/dram.h"
#include "model/guess.h"
#include "model/sample.h"
#include "model/sharing.h"

enum { ASSUMED_WAVES = 64 };

static CacheShare share_caches(const Estimate *it)
{
    const Gpu *gpu = it->gpu;
    const LaunchConfig *config = &it->analysis->config;
    double resident = MAX(it->occupancy.blocks, 1), grid = (double)config->grid[0] * config->grid[1] * config->grid[2];
    double blocks = grid > 0 ? fmin(grid, resident * gpu->sms) : resident * gpu->sms, on_sm = ceil(blocks / gpu->sms);
    return (CacheShare){fmax(gpu->l1_bytes - on_sm * it->demand.shared_bytes, gpu->l1_bytes / 8.0), gpu->l2_bytes,
                        on_sm * config->warps, blocks * config->warps, gpu->sms};
}

static void count_traffic(Arena *arena, const Estimate *it, Counts *counts)
{
    guess_traffic(it->analysis, counts);
    sharing_guess(arena, it->analysis, counts);
    if (counts->is_sampled) {
        dram_count(arena, it->analysis, counts, share_caches(it));
        counts_measure_lane_use(it->analysis, counts);
    }
}

// Where the launch is sampled, this sets the analysis's frequencies and iterations to those of the sample.
static Counts *count_launch(Arena *arena, const Estimate *it, Analysis *analysis, bool may_sample)
{
    const uint32_t *grid = analysis->config.grid;
    Counts *counts = NEW(arena, Counts);
    counts->of_block = NEW_ARRAY(arena, BlockCount, analysis->cfg->blocks.count);
    counts->blocks = (double)grid[0] * grid[1] * grid[2];
    counts->longest = counts->lane_use = 1;
    counts->is_sampled = may_sample && sample_launch(arena, analysis, share_caches(it), counts);
    if (!counts->is_sampled)
        guess_executions(arena, analysis, counts);
    count_traffic(arena, it, counts);
    return counts;
}

static void price(Arena *arena, Estimate *it)
{
    const Counts *counts = it->counts;
    double resident = MAX(it->occupancy.blocks, 1);
    it->costs = costs_estimate(arena, it->gpu, it->analysis, counts);
    it->work = (Workload){it->costs->total,
                          counts->blocks > 0 ? counts->blocks : ASSUMED_WAVES * resident * it->gpu->sms,
                          counts->empty_blocks,
                          it->analysis->config.warps,
                          resident,
                          counts->lane_use,
                          counts->longest};
    it->prediction = predict(it->gpu, &it->work);
}

static void take_measurements(Arena *arena, Estimate *it, Counts *counts)
{
    const Observed *observed = it->observed;
    if (observed) {
        if (adopt_executions(observed, it->analysis, counts))
            count_traffic(arena, it, counts);
        adopt_traffic(observed, it->analysis, counts);
        price(arena, it);
    }
    TimedLaunch timed = {it->gpu, it->analysis, counts, it->costs, &it->work, it->measured_us, observed};
    if (counts->is_sampled)
        reconcile(arena, &timed);
    if (observed)
        adopt_uses(observed, &timed);
    it->prediction = predict(it->gpu, &it->work);
}

// A replay starts with no code in the SMs' caches, which costs it a microsecond or two that a program may not pay.
static double time_to_explain(const Launch *launch, const Observed *observed)
{
    const double start_us = 2;
    double longer = observed ? observed->us - launch->measured_us : 0;
    return observed && !(launch->measured_us > 0 && longer > 0 && longer < start_us) ? observed->us
                                                                                     : launch->measured_us;
}

static Estimate *make_estimate(Arena *arena, const Kernel *kernel, const Launch *launch, bool may_sample)
{
    Analysis *analysis = analyse(arena, kernel, launch);
    Estimate *it = NEW(arena, Estimate);
    *it = (Estimate){analysis, launch->gpu ? launch->gpu : gpu_for(kernel->cubin->arch),
                     .arch = arch_facts(kernel->cubin->arch.sm)};
    uint64_t shared_bytes = (uint64_t)kernel->info->shared_bytes + launch->shared_bytes;
    it->demand =
        (Demand){analysis->config.threads, kernel->info->registers,         (uint32_t)MIN(shared_bytes, UINT32_MAX),
                 kernel->info->barriers,   kernel->info->virtual_resources, .carveout = launch->carveout};
    it->occupancy = occupancy_of(it->arch, it->demand);
    Counts *counts = count_launch(arena, it, analysis, may_sample);
    it->counts = counts;
    price(arena, it);
    it->predicted_us = it->prediction.us;
    it->observed = may_sample && launch->observed && observed_is_of(launch->observed, kernel) ? launch->observed : NULL;
    it->measured_us = time_to_explain(launch, it->observed);
    if (it->measured_us > 0)
        take_measurements(arena, it, counts);
    return it;
}

Estimate *estimate_kernel(Arena *arena, const Kernel *kernel, const Launch *launch)
{
    return make_estimate(arena, kernel, launch, true);
}

Estimate *estimate_code(Arena *arena, const Kernel *kernel, const Launch *launch)
{
    return make_estimate(arena, kernel, launch, false);
}

static double saving(const Gpu *gpu, const Workload *before, const Workload *after)
{
    return fmin(fmax(1 - predict(gpu, after).us / predict(gpu, before).us, 0), 0.99);
}

// Without a sample nothing tells whether the data comes from DRAM or fits L2, so both count.
double estimate_saving(const Estimate *estimate, const Workload *before, const Workload *after)
{
    const double cached_chance = 0.4;
    double streamed = saving(estimate->gpu, before, after);
    if (estimate->counts->is_sampled)
        return streamed;
    Workload cached[] = {*before, *after};
    for (size_t i = 0; i < COUNT_OF(cached); i++) {
        cached[i].warp.cycles[RESOURCE_DRAM] = 0;
        cached[i].warp.cycles[WAIT_MEMORY] *= (float)(estimate->gpu->latency.l2 / estimate->gpu->latency.dram);
    }
    return streamed + cached_chance * (saving(estimate->gpu, &cached[0], &cached[1]) - streamed);
}

Cost estimate_call_cost(const Estimate *estimate, uint32_t index)
{
    const Analysis *analysis = estimate->analysis;
    const Block *caller = analysis->cfg->block_of[index];
    Cost cost = estimate->costs->of_instruction[index];
    EACH (Edge *, edge, caller->out) {
        const Block *entry = (*edge)->to;
        const Function *callee = kernel_function_at(analysis->kernel, entry->first);
        for (uint32_t i = callee->first; (*edge)->kind == EDGE_CALL && entry->chance > 0 && i < callee->end; i++)
            cost_add(&cost, estimate->costs->of_instruction[i], caller->frequency / entry->chance);
    }
    return cost;
}

static void print_cost(Text *out, Cost cost)
{
    for (int part = 0; part < COST_PARTS; part++)
        if (cost.cycles[part] > 0)
            text_format(out, " %s%s %.3g;", part < RESOURCE_COUNT ? "" : "waits for ", resource_name(part),
                        cost.cycles[part]);
    text_add(out, "\n");
}

static void print_block_cost(Text *out, const Estimate *estimate, const Block *block)
{
    text_format(out, "  block %u, %.3g lanes:", block->index, estimate->counts->of_block[block->index].lanes);
    print_cost(out, cost_of_block(estimate->costs, block));
    for (uint32_t i = block->first; i < block->end; i++) {
        const Count *count = &estimate->counts->of_instruction[i];
        if (count->sectors > 0)
            text_format(out,
                        "    %04x, array %u, %s: %.3g executions, %.3g passes, %.3g sectors, %.3g of L2, %.3g of DRAM, "
                        "waits %.3g\n",
                        estimate->analysis->kernel->code.items[i].offset, count->array,
                        count->followed > 0 ? "followed" : "guessed", count->executions, count->passes, count->sectors,
                        count->l2_sectors, count->dram_sectors, estimate->costs->of_instruction[i].cycles[WAIT_MEMORY]);
    }
}

void estimate_print(Text *out, const Estimate *estimate)
{
    const Prediction *prediction = &estimate->prediction;
    analysis_print(out, estimate->analysis);
    text_format(out, "occupancy: %u blocks, limited by %s\n", estimate->occupancy.blocks,
                limiter_name(estimate->occupancy.limiter));
    text_format(out, "cycles of a warp on %s (%s):", estimate->gpu->name,
                estimate->counts->is_observed  ? "counted"
                : estimate->counts->is_sampled ? "sampled"
                                               : "from the code");
    print_cost(out, estimate->costs->total);
    EACH (Block *, block, estimate->analysis->cfg->blocks)
        if ((*block)->frequency > 0)
            print_block_cost(out, estimate, *block);
    text_format(out, "launch: %.0f blocks with work, %.3g waves, %.4g us: start %.4g; latency %.4g;",
                estimate->work.blocks, prediction->waves, prediction->us, prediction->start_us, prediction->latency_us);
    for (int unit = 0; unit < RESOURCE_COUNT; unit++)
        if (prediction->busy_us[unit] > 0)
            text_format(out, " %s %.4g;", resource_name(unit), prediction->busy_us[unit]);
    text_add(out, "\n");
}
