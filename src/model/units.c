#include "model/units.h"

#include <math.h>

#include "model/latency.h"
#include "model/tma.h"

// Behind a test of the data few lanes may come, or none.
static double arrivals(const Counts *counts, const Access *access)
{
    const double rare = 0.002;
    return access->depends_on_data && !counts->is_observed ? rare : 1;
}

double tensor_rate(const Gpu *gpu, const Instruction *in)
{
    return is_wgmma(in) ? gpu->wgmma_rate : is_tcgen05_mma(in) ? gpu->tcgen05_rate : gpu->rate.tensor;
}

// An accumulator register of a warp takes 16 multiply-adds in each lane, or twice that if it holds two halves.
static double tensor_cycles(const Gpu *gpu, const Instruction *in)
{
    double accumulators = in->operand_count ? in->operands[0].width : 1;
    if (in->opcode == OP_DMMA)
        return accumulators * WARP_SIZE / gpu->rate.fp64;
    double products = accumulators * (has_modifier(in, MOD_F16) && !has_modifier(in, MOD_F32) ? 32 : 16);
    const double fewest = 320; // a wgmma of under 40 columns is no quicker
    return (is_wgmma(in) ? fmax(products, fewest) : products) * WARP_SIZE / tensor_rate(gpu, in);
}

// Its shape lies in a descriptor, and it takes as long for 64 rows as for 128. 0 if the descriptor is no constant.
static double tcgen05_cycles(const Gpu *gpu, const Analysis *analysis, uint32_t index)
{
    enum { DESCRIPTOR = 4, FEWEST_ROWS = 128, DEPTH = 16 };
    Linear shape = warp_source(analysis->warp, index, DESCRIPTOR);
    unsigned rows = (shape.constant >> 24 & 31) * 16, columns = (shape.constant >> 17 & 63) * 8;
    return linear_is_constant(shape) ? (double)MAX(rows, FEWEST_ROWS) * columns * DEPTH / gpu->tcgen05_rate : 0;
}

static void set_arithmetic_cost(const Gpu *gpu, const Instruction *in, double executions, float *cycles)
{
    const OpcodeInfo *info = instruction_info(in);
    double lanes = executions * WARP_SIZE;
    cycles[RESOURCE_ISSUE] = (float)(executions * ISSUE_CYCLES);
    switch (info->unit) {
    case UNIT_INTEGER: cycles[RESOURCE_INTEGER] = (float)(lanes / gpu->rate.integer); break;
    case UNIT_DOUBLE: cycles[RESOURCE_DOUBLE] = (float)(lanes / gpu->rate.fp64); break;
    case UNIT_TENSOR: cycles[RESOURCE_TENSOR] = (float)(executions * tensor_cycles(gpu, in)); break;
    case UNIT_FLOAT: // where it has all 128 lanes, only integer multiplies can fill it before issue is full
        if (in->operation == OP_IMAD)
            cycles[RESOURCE_FLOAT] =
                (float)(lanes / gpu->rate.integer * (has_modifier(in, MOD_WIDE) || has_modifier(in, MOD_HI) ? 2 : 1));
        else if (gpu->rate.fp32 < WARP_SIZE * SCHEDULERS)
            cycles[RESOURCE_FLOAT] = (float)(lanes / gpu->rate.fp32);
        break;
    case UNIT_MEMORY:
        cycles[RESOURCE_TEXTURE] = info->space == SPACE_TEXTURE ? (float)(lanes / gpu->rate.texture) : 0;
        cycles[RESOURCE_L1] = info->space ? 0 : (float)(lanes / gpu->rate.memory);
        break;
    case UNIT_SPECIAL:
        cycles[RESOURCE_SPECIAL] = (float)(lanes / gpu->rate.special);
        if (has_modifier(in, MOD_F64) && gpu->rate.fp64 < gpu->rate.special)
            cycles[RESOURCE_DOUBLE] = (float)(lanes / gpu->rate.fp64);
        break;
    default: break;
    }
}

// L2 takes one request at a time for addresses that lie close, and of each request one lane for each address.
static double atomic_cycles(const Gpu *gpu, const Analysis *analysis, const Counts *counts, const Access *access)
{
    const double close_bytes = 4 * LINE_BYTES;
    const Count *count = &counts->of_instruction[access->index];
    double targets = analysis->config.has_blocks || counts->is_sampled ? counts_targets(counts, access) : 0;
    double bytes = targets * access->bytes, turns = count->turns;
    if (targets > 0 && count->executions > 0 && !(count->followed > 0) && access->spread == SPREAD_DATA) {
        double lanes = count->lanes / count->executions, lines = fmax(bytes / LINE_BYTES, 1), sharing = lanes / targets;
        turns = fmin(count->executions * lines * -expm1(-lanes / lines) * (1 + sharing + sqrt(sharing)), count->lanes);
    }
    bool is_real = has_modifier(access->in, MOD_F32) || has_modifier(access->in, MOD_F64) ||
                   has_modifier(access->in, MOD_F16) || has_modifier(access->in, MOD_PACKED);
    double alone = gpu->atomic_ns.address * (is_real ? 1 : gpu->integer_atomic),
           width = fmin(count->lanes / fmax(turns, 1e-9) * BANK_BYTES / SECTOR_BYTES, 1);
    double queued = targets > 0 && !has_modifier(access->in, MOD_CAS)
                        ? turns * (alone + (gpu->atomic_ns.line - alone) * width * width) / fmax(bytes / close_bytes, 1)
                        : 0;
    double spread = fmax(count->sectors, turns) * gpu->atomic_ns.spread;
    return fmax(queued * (counts->is_sampled && targets > 1 ? 1 : arrivals(counts, access)), spread) * gpu->clock_ghz *
           gpu->sms;
}

// Loads are cached. Each store crosses on its own, and slowly if it leaves gaps in its sectors.
static double pcie_sectors(const Gpu *gpu, const Access *access, const Count *count)
{
    if (access->kind == ACCESS_LOAD)
        return count->dram_sectors;
    bool has_gaps = 1.5 * count->lanes * access->bytes < count->sectors * (double)SECTOR_BYTES;
    return count->sectors * (has_gaps ? gpu->pcie_partial : 1);
}

// The part of a store that goes to L2 on its own: L1 mostly joins it to one just before, to the same few sectors.
static float sent_apart(const Analysis *analysis, const Access *store)
{
    const float seldom = 0.1F;
    const Access *before = store->index ? analysis->accesses->of_instruction[store->index - 1] : NULL;
    bool follows = before && store->kind == ACCESS_STORE && store->run && before->run == store->run &&
                   store->spread == SPREAD_PATTERN && llabs(store->footprint.stride) <= SECTOR_BYTES / 2;
    return follows ? seldom : 1;
}

static void add_access_cost(const Gpu *gpu, const Analysis *analysis, const Counts *counts, const Access *access,
                            Cost *cost)
{
    const Count *count = &counts->of_instruction[access->index];
    float *cycles = cost->cycles;
    bool is_load = access->kind == ACCESS_LOAD;
    if (access->space == SPACE_CONSTANT) {
        cycles[RESOURCE_L1] += count->passes > count->executions ? (float)gpu->constant_cycles * count->passes : 0;
        return;
    }
    cycles[RESOURCE_L1] += fmaxf(count->passes, count->executions * (float)(WARP_SIZE / gpu->rate.memory));
    if (access->space == SPACE_SHARED && access->kind == ACCESS_ATOMIC && !has_modifier(access->in, MOD_POPC) &&
        !has_modifier(access->in, MOD_CAS))
        cycles[RESOURCE_SHARED_ATOMIC] +=
            (float)(fmaxf(count->turns - count->executions, 0) * gpu->shared_atomic_cycles * arrivals(counts, access));
    if (access->kind == ACCESS_ATOMIC && access->run)
        cycles[RESOURCE_ATOMIC] += (float)atomic_cycles(gpu, analysis, counts, access);
    float sent = count_is_followed(count) ? sent_apart(analysis, access) : 1;
    cycles[RESOURCE_PORT] +=
        sent * (float)(is_load ? count->l2_sectors * SECTOR_BYTES / gpu->port_bytes
                               : fmaxf(count->sectors, 2 * count->lines) * SECTOR_BYTES / gpu->store_bytes);
    if (access->kind != ACCESS_ATOMIC)
        cycles[RESOURCE_L2] +=
            sent *
            (float)(count->l2_sectors * sector_cycles(gpu, is_load ? gpu->bandwidth.l2_read : gpu->bandwidth.l2_write));
    cycles[RESOURCE_L2] =
        fmaxf(cycles[RESOURCE_L2], (float)(count->thrashed_sectors * sector_cycles(gpu, gpu->bandwidth.dram)));
    if (access->is_pinned)
        cycles[RESOURCE_PCIE] += (float)(pcie_sectors(gpu, access, count) * sector_cycles(gpu, gpu->bandwidth.pcie));
    else
        cycles[RESOURCE_DRAM] += (float)(count->dram_sectors * sector_cycles(gpu, gpu->bandwidth.dram));
}

Costs *costs_estimate(Arena *arena, const Gpu *gpu, const Analysis *analysis, const Counts *counts)
{
    const InstructionList code = analysis->kernel->code;
    Costs *costs = NEW(arena, Costs);
    costs->of_instruction = NEW_ARRAY(arena, Cost, code.count);
    bool has_wgmma = false;
    EACH (Block *, block, analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; (*block)->frequency > 0 && i < (*block)->end; i++) {
            float *cycles = costs->of_instruction[i].cycles;
            set_arithmetic_cost(gpu, &code.items[i], (*block)->frequency, cycles);
            has_wgmma |= is_wgmma(&code.items[i]);
            if (is_tcgen05_mma(&code.items[i])) {
                cycles[RESOURCE_TENSOR] = (float)((*block)->frequency * tcgen05_cycles(gpu, analysis, i));
                costs->has_unpriced_mma |= !(cycles[RESOURCE_TENSOR] > 0);
            }
        }
    EACH (Access *, access, analysis->accesses->all)
        if (access_has_count(analysis, *access))
            add_access_cost(gpu, analysis, counts, *access, &costs->of_instruction[(*access)->index]);
    if (has_wgmma)
        costs->tma_row_bytes = tma_estimate(gpu, analysis, costs->of_instruction);
    latency_estimate(arena, gpu, analysis, counts, costs->of_instruction);
    locks_estimate(analysis, gpu, counts, costs->of_instruction);
    Cost total = {0};
    for (uint32_t i = 0; i < code.count; i++)
        cost_add(&total, costs->of_instruction[i], 1);
    costs->total = total;
    return costs;
}

Cost cost_of_block(const Costs *costs, const Block *block)
{
    Cost sum = {0};
    for (uint32_t i = block->first; i < block->end; i++)
        cost_add(&sum, costs->of_instruction[i], 1);
    return sum;
}
