#include "model/adopt.h"

#include <math.h>

#include "model/latency.h"
#include "model/tma.h"

static double count_warps(const Analysis *analysis, const Counts *counts)
{
    return counts->blocks * analysis->config.warps;
}

// How often a warp spins depends on how fast the others are, and counting slows them.
static bool spins(const Analysis *analysis, const Loop *loop)
{
    for (uint32_t i = loop ? loop->header->first : 0; loop && i < loop->latch->end; i++)
        if (analysis->accesses->of_instruction[i] && analysis->accesses->of_instruction[i]->block->loop == loop &&
            access_spins(analysis, analysis->accesses->of_instruction[i]))
            return true;
    return false;
}

// The part of its block's executions in which an instruction's guard let some lane in.
static void adopt_instruction(const ObservedInstruction *seen, const Block *block, BlockCount before, double frequency,
                              BlockCount now, double warps, Count *count)
{
    double admitted = frequency > 0 && count->executions > 0 ? fmin(count->executions / frequency, 1) : 1;
    double lane_part = count->executions > 0 && before.lanes > 0 ? count->lanes / count->executions / before.lanes : 1;
    double executions = seen->seen & SEEN_REQUESTS ? seen->requests / warps : block->frequency * admitted;
    double lanes =
        seen->seen & SEEN_REQUESTS ? seen->request_lanes / warps : executions * now.lanes * fmin(lane_part, 1);
    count_scale(count, count->executions > 0 ? (float)(executions / count->executions) : 0);
    count->executions = (float)executions;
    count->lanes = (float)lanes;
}

static void adopt_block(const Observed *observed, const Analysis *analysis, Block *block, Counts *counts)
{
    const ObservedInstruction *first = &observed->of_instruction[block->first];
    double warps = count_warps(analysis, counts), frequency = block->frequency;
    BlockCount before = counts->of_block[block->index], *now = &counts->of_block[block->index];
    block->frequency = first->executions / warps;
    now->lanes = first->executions > 0 ? (float)(first->lanes / first->executions) : 0;
    now->peak = (float)(block->frequency * (frequency > 0 ? fmax(before.peak / frequency, 1) : 1));
    for (uint32_t i = block->first; i < block->end; i++) {
        adopt_instruction(&observed->of_instruction[i], block, before, frequency, *now, warps,
                          &counts->of_instruction[i]);
        if (analysis->accesses->of_instruction[i])
            analysis->accesses->of_instruction[i]->frequency = counts->of_instruction[i].executions;
    }
}

static bool is_up_to_data(const Block *block)
{
    return block->depends_on_data || guessed_loop(block);
}

// A block lasts as long as its busiest warp. What the code does not explain of that, the data does.
static void adopt_peaks(const Observed *observed, const Cfg *cfg, Counts *counts)
{
    double average = 0, sure = 0, unsure = 0;
    EACH (Block *, at, cfg->blocks) {
        double length = (*at)->end - (*at)->first;
        average += (*at)->frequency * length;
        *(is_up_to_data(*at) ? &unsure : &sure) += counts->of_block[(*at)->index].peak * length;
    }
    double factor = unsure > 0 ? fmax((observed->longest_warp * average - sure) / unsure, 1) : 1;
    EACH (Block *, at, cfg->blocks)
        counts->of_block[(*at)->index].peak *= is_up_to_data(*at) ? (float)factor : 1;
}

// The blocks before a loop may lead elsewhere too. Then it is entered no more often than it is left.
static double loop_entries(const Loop *loop)
{
    double entries = 0;
    EACH (Edge *, edge, loop->header->in) {
        double others = 0;
        EACH (Edge *, other, (*edge)->from->out)
            others += *other != *edge && (*other)->to->in.count == 1 ? (*other)->to->frequency : 0;
        entries += (*edge)->is_back ? 0 : fmax((*edge)->from->frequency - others, (*edge)->from->frequency / 2);
    }
    return entries;
}

bool adopt_executions(const Observed *observed, const Analysis *analysis, Counts *counts)
{
    const Cfg *cfg = analysis->cfg;
    if (!cfg->blocks.count || !(observed->of_instruction[0].executions > 0))
        return false;
    double launched = counts->blocks + counts->empty_blocks;
    counts->blocks = observed->working_blocks > 0 ? fmin(observed->working_blocks, launched) : counts->blocks;
    counts->empty_blocks = launched - counts->blocks;
    counts->longest = observed->longest_block > 0 ? fmax(observed->longest_block, 1) : counts->longest;
    counts->is_sampled = counts->is_observed = true;
    EACH (Block *, block, cfg->blocks)
        if (observed->of_instruction[(*block)->first].seen & SEEN_EXECUTIONS && !spins(analysis, (*block)->loop))
            adopt_block(observed, analysis, *block, counts);
    adopt_peaks(observed, cfg, counts);
    EACH (Loop *, at, cfg->loops) {
        Loop *loop = *at;
        if (spins(analysis, loop))
            continue;
        loop->iterations =
            loop->header->frequency > 0 ? fmax(loop->header->frequency / fmax(loop_entries(loop), 1e-9), 1) : 1;
        loop->is_up_to_data = !loop->has_known_iterations;
        loop->has_known_iterations = true;
    }
    counts_set_chances(cfg);
    return true;
}

// The model's figures for L2 and DRAM keep their ratio to the sectors, until they are measured too.
static void adopt_sectors(const ObservedInstruction *seen, double warps, Count *count)
{
    float sectors = (float)(seen->sectors / warps), factor = count->sectors > 0 ? sectors / count->sectors : 1;
    if (!count_is_followed(count)) {
        count->l2_sectors *= factor;
        count->lines = fminf(fmaxf(count->lines * factor, sectors * SECTOR_BYTES / LINE_BYTES), sectors);
        count->passes = fmaxf(count->lines / LINES_A_PASS, count->executions);
    }
    count->sectors = sectors;
    count->least_sectors = (float)(seen->least_sectors / warps);
}

static void adopt_misses(const ObservedInstruction *seen, bool is_cold, double warps, Count *count)
{
    count->l2_sectors = (float)(seen->l2_sectors / warps);
    count->cold_sectors = (float)(seen->cold_sectors / warps);
    count->dram_sectors = is_cold ? count->cold_sectors : (float)(seen->warm_sectors / warps);
    if (count_is_followed(count) || !(count->sectors > 0))
        return;
    double missing = fmin(count->l2_sectors / count->sectors, 1);
    count->misses = (float)(count->executions * (1 - pow(1 - missing, fmax(count->lines / count->executions, 1))));
}

static void adopt_access(const Observed *observed, const Access *access, double warps, Count *count)
{
    const ObservedInstruction *seen = &observed->of_instruction[access->index];
    if (observed->is_cold)
        count->dram_sectors = fmaxf(count->dram_sectors, count->cold_sectors);
    if (!(count->executions > 0))
        return;
    if (seen->seen & SEEN_SECTORS)
        adopt_sectors(seen, warps, count);
    if (seen->seen & SEEN_PASSES)
        count->passes = (float)(seen->passes / warps);
    if (seen->seen & SEEN_ADDRESSES) {
        count->lines = (float)(seen->lines / warps);
        count->turns = (float)(seen->turns / warps);
    }
    if (seen->seen & SEEN_ADDRESSES && !count_is_followed(count)) {
        count->lowest = seen->lowest;
        count->highest = seen->highest;
    }
    if (seen->seen & SEEN_MISSES)
        adopt_misses(seen, observed->is_cold, warps, count);
    count->targets = seen->seen & SEEN_TARGETS ? (float)seen->targets : 0;
    if (seen->seen & SEEN_ADDRESSES || (seen->seen & (SEEN_SECTORS | SEEN_PASSES) && access->kind != ACCESS_ATOMIC))
        count->followed = count->executions;
}

static bool may_reach_dram(const Analysis *analysis, const Access *access)
{
    return !access->is_pinned && access_has_count(analysis, access);
}

// Where the counts know of no traffic to DRAM, it falls on the accesses as their traffic to L2 does.
static void share_out_dram(double sectors, const Analysis *analysis, Counts *counts)
{
    double known = 0, room = 0;
    EACH (Access *, access, analysis->accesses->all) {
        const Count *count = &counts->of_instruction[(*access)->index];
        known += may_reach_dram(analysis, *access) ? count->dram_sectors : 0;
        room += may_reach_dram(analysis, *access) ? count->l2_sectors : 0;
    }
    if (sectors > known && tma_find_load(analysis))
        return;
    EACH (Access *, access, analysis->accesses->all) {
        Count *count = &counts->of_instruction[(*access)->index];
        if (may_reach_dram(analysis, *access) && room > 0)
            count->dram_sectors =
                (float)(sectors < known ? count->dram_sectors * sectors / known
                                        : count->dram_sectors + (sectors - known) * count->l2_sectors / room);
    }
}

void adopt_traffic(const Observed *observed, const Analysis *analysis, Counts *counts)
{
    double warps = count_warps(analysis, counts);
    EACH (Access *, access, analysis->accesses->all)
        if (!spins(analysis, (*access)->block->loop))
            adopt_access(observed, *access, warps, &counts->of_instruction[(*access)->index]);
    if (observed->has_counters)
        share_out_dram(observed->dram_bytes / SECTOR_BYTES / warps, analysis, counts);
}

// Work that no instruction accounts for goes to the first. Traffic beyond the accesses' is TMA's, if that copies any.
static void set_busy_time(const TimedLaunch *launch, Resource unit, double us)
{
    double warps = launch->work->blocks * launch->work->block_warps;
    float wanted = (float)(us * 1e3 * launch->gpu->clock_ghz * launch->gpu->sms / warps);
    float *total = &launch->costs->total.cycles[unit];
    InstructionList code = launch->analysis->kernel->code;
    bool is_traffic = unit == RESOURCE_PORT || unit == RESOURCE_L2 || unit == RESOURCE_DRAM;
    const Instruction *copy = is_traffic && wanted > *total ? tma_find_load(launch->analysis) : NULL;
    if (copy)
        launch->costs->of_instruction[copy - code.items].cycles[unit] += wanted - *total;
    for (uint32_t i = 0; !copy && i < code.count; i++) {
        float *own = &launch->costs->of_instruction[i].cycles[unit];
        *own = *total > 0 ? *own * wanted / *total : i ? 0 : wanted;
    }
    *total = launch->work->warp.cycles[unit] = wanted;
}

// The counters of L1 and L2 count their atomics too. No counter shows how long a queue at one address of L2 is.
static Resource unit_behind(const Prediction *now, Resource counter)
{
    Resource atomics = counter == RESOURCE_L1   ? RESOURCE_SHARED_ATOMIC
                       : counter == RESOURCE_L2 ? RESOURCE_ATOMIC
                                                : counter;
    return now->busy_us[atomics] > now->busy_us[counter] ? atomics : counter;
}

void adopt_uses(const Observed *observed, const TimedLaunch *launch)
{
    static const Resource counted[] = {RESOURCE_ISSUE,  RESOURCE_INTEGER, RESOURCE_DOUBLE,        RESOURCE_SPECIAL,
                                       RESOURCE_TENSOR, RESOURCE_TEXTURE, RESOURCE_SHARED_ATOMIC, RESOURCE_L1,
                                       RESOURCE_PORT,   RESOURCE_L2};
    Prediction now = predict(launch->gpu, launch->work);
    for (Resource unit = 0; launch->counts->is_observed && unit < RESOURCE_COUNT; unit++)
        if (now.busy_us[unit] > launch->us)
            set_busy_time(launch, unit, launch->us);
    if (!observed->has_counters)
        return;
    for (size_t i = 0; i < COUNT_OF(counted); i++) {
        Resource unit = unit_behind(&now, counted[i]);
        double us = observed->uses[counted[i]] * observed->us;
        if (us >= 0 && launch->costs->total.cycles[unit] > 0 && unit != RESOURCE_ATOMIC)
            set_busy_time(launch, unit, us);
    }
    set_busy_time(launch, RESOURCE_DRAM, observed->dram_bytes / launch->gpu->bandwidth.dram / 1e3);
}
