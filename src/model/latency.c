#include "model/latency.h"

// Until an instruction has read its registers, and until the result of one that is neither slow nor a load.
static const double READ_CYCLES = 8, QUICK_CYCLES = 16;

// What a scoreboard waits for.
typedef struct Pending {
    double ready, executions;
    uint32_t index;
    Resource kind;
} Pending;

// Copies to shared memory and wgmma have no scoreboard in their schedule, and get one more each.
enum { COPIES = SCOREBOARDS, PRODUCTS, ALL_PENDING };

typedef struct Scoreboards {
    Pending of[ALL_PENDING];
} Scoreboards;

typedef struct WarpTimeline {
    const Gpu *gpu;
    const Analysis *analysis;
    const Counts *counts;
    Cost *costs;
    bool is_rehearsal; // the first pass charges nothing
    double now, l1_free;
    Scoreboards pending;
    Scoreboards *carried; // by loop: what is pending at its end, counted from there
} WarpTimeline;

// One sector from DRAM holds up the whole warp.
double miss_latency(const Gpu *gpu, const Access *access, const Count *count)
{
    double cold = count->l2_sectors > 0 ? MIN(2 * count->dram_sectors / count->l2_sectors, 1) : 0;
    double near = access->kind == ACCESS_ATOMIC ? gpu->latency.atomic : gpu->latency.l2,
           far = access->is_pinned ? gpu->latency.pcie : gpu->latency.dram;
    return near + cold * MAX(far - near, 0);
}

bool waits_for_all(const Instruction *in, Opcode wait)
{
    const Operand *left = in->opcode == wait ? instruction_find(in, OPERAND_INTEGER) : NULL;
    return left && !left->value;
}

static double load_latency(const Gpu *gpu, const Access *access, const Count *count)
{
    if (access->space == SPACE_SHARED || access->space == SPACE_CONSTANT)
        return access->space == SPACE_SHARED ? gpu->latency.shared : gpu->latency.constant;
    return gpu->latency.l1 + count->misses / count->executions * (miss_latency(gpu, access, count) - gpu->latency.l1);
}

static double result_latency(WarpTimeline *line, uint32_t index, Resource *kind)
{
    const Gpu *gpu = line->gpu;
    const Instruction *in = &line->analysis->kernel->code.items[index];
    const Access *access = line->analysis->accesses->of_instruction[index];
    const Count *count = &line->counts->of_instruction[index];
    const OpcodeInfo *info = instruction_info(in);
    *kind = info->space == SPACE_TEXTURE || (access && count->sectors > 0) ? WAIT_MEMORY : WAIT_INSTRUCTIONS;
    if (access && count->executions > 0) {
        line->l1_free = MAX(line->l1_free, line->now) + count->passes / count->executions;
        return line->l1_free - line->now + load_latency(gpu, access, count);
    }
    switch (info->unit) {
    case UNIT_SPECIAL: return gpu->latency.special;
    case UNIT_DOUBLE: return gpu->latency.fp64;
    case UNIT_TENSOR: return gpu->latency.tensor;
    case UNIT_MEMORY:
        return info->space == SPACE_TEXTURE ? gpu->latency.texture : info->space ? 0 : gpu->latency.shuffle;
    default: return QUICK_CYCLES;
    }
}

static void charge(WarpTimeline *line, uint32_t index, Resource kind, double cycles, double executions)
{
    if (!line->is_rehearsal)
        line->costs[index].cycles[kind] += (float)(cycles * executions);
}

// A block that seldom runs leaves the wait to those that follow.
static void wait_for(WarpTimeline *line, Pending *pending, double executions)
{
    if (!(pending->ready > line->now))
        return;
    charge(line, pending->index, pending->kind, pending->ready - line->now, MIN(executions, pending->executions));
    if (executions < pending->executions / 2)
        pending->executions -= executions;
    else if (pending->executions < executions / 2)
        pending->ready = 0;
    else
        line->now = pending->ready;
}

static void hold(WarpTimeline *line, unsigned scoreboard, Pending next)
{
    Pending *pending = &line->pending.of[scoreboard];
    if ((next.ready - line->now) * next.executions > (pending->ready - line->now) * pending->executions)
        *pending = next;
}

static double pipe_cycles(const Gpu *gpu, const Instruction *in)
{
    Unit unit = instruction_info(in)->unit;
    return unit == UNIT_SPECIAL || unit == UNIT_DOUBLE
               ? WARP_SIZE * SCHEDULERS / (unit == UNIT_SPECIAL ? gpu->rate.special : gpu->rate.fp64)
               : 0;
}

// One that orders only within the block has nothing to flush.
static double fence_cycles(const Gpu *gpu, const Instruction *in)
{
    return has_modifier(in, MOD_CTA) ? gpu->latency.barrier : gpu->latency.fence;
}

// It starts when the warpgroup's last one has left the tensor cores.
static void start_product(WarpTimeline *line, uint32_t index, double executions)
{
    Pending *products = &line->pending.of[PRODUCTS];
    double busy =
        SCHEDULERS * line->costs[index].cycles[RESOURCE_TENSOR] / line->analysis->cfg->block_of[index]->frequency;
    *products = (Pending){MAX(products->ready, line->now + line->gpu->wgmma_latency) + busy, executions, index,
                          WAIT_INSTRUCTIONS};
}

static void time_block(WarpTimeline *line, const Block *block)
{
    const Gpu *gpu = line->gpu;
    double executions = line->counts->of_block[block->index].peak, pipe_free = 0;
    double one_warp = WARP_SIZE / block->frequency; // a block waits for the one warp that a guard lets in
    for (uint32_t i = block->first; i < block->end; i++) {
        const Instruction *in = &line->analysis->kernel->code.items[i];
        for (unsigned waits = in->schedule.waits; waits; waits &= waits - 1)
            wait_for(line, &line->pending.of[__builtin_ctz(waits)], executions);
        if (waits_for_all(in, OP_DEPBAR)) // one that leaves groups in flight is taken to find the oldest done
            wait_for(line, &line->pending.of[COPIES], executions);
        if (waits_for_all(in, OP_WARPGROUP))
            wait_for(line, &line->pending.of[PRODUCTS], executions);
        if (is_wgmma(in))
            start_product(line, i, executions);
        Resource kind = WAIT_INSTRUCTIONS;
        double runs = executions * MIN(line->counts->of_instruction[i].executions * one_warp, 1);
        double busy = pipe_cycles(gpu, in), start = busy > 0 ? MAX(pipe_free, line->now) : line->now;
        pipe_free = busy > 0 ? start + busy : pipe_free;
        if (in->schedule.write < SCOREBOARDS || in->operation == OP_LDGSTS) {
            double latency = result_latency(line, i, &kind);
            hold(line, in->operation == OP_LDGSTS ? COPIES : in->schedule.write,
                 (Pending){start + latency, runs, i, kind});
        }
        if (in->schedule.read < SCOREBOARDS)
            hold(line, in->schedule.read, (Pending){line->now + READ_CYCLES, runs, i, WAIT_INSTRUCTIONS});
        double stall = MAX(in->schedule.stall, 1);
        double order = in->operation == OP_BAR      ? MAX(gpu->latency.barrier - stall, 0)
                       : in->operation == OP_MEMBAR ? fence_cycles(gpu, in)
                                                    : 0;
        charge(line, i, in->operation == OP_BAR ? WAIT_BARRIERS : WAIT_INSTRUCTIONS, stall, executions);
        charge(line, i, WAIT_BARRIERS, order, runs);
        line->now += stall + order;
    }
}

static void follow_edges(WarpTimeline *line, const Block *block)
{
    const Instruction *last = block_last(line->analysis->cfg, block);
    double taken = last->operation == OP_BRA || last->operation == OP_CALL || last->operation == OP_RET ||
                   last->operation == OP_BRX;
    EACH (Edge *, edge, block->out) {
        if ((*edge)->kind == EDGE_NEXT && last->operation == OP_BRA)
            taken = MAX(1 - (*edge)->to->frequency / block->frequency, 0);
        if (!(*edge)->is_back || !(*edge)->to->loop)
            continue;
        Scoreboards *carried = &line->carried[(*edge)->to->loop->index];
        *carried = line->pending;
        for (unsigned i = 0; i < ALL_PENDING; i++)
            carried->of[i].ready -= line->now;
    }
    charge(line, block->end - 1, WAIT_INSTRUCTIONS, taken * MAX(line->gpu->latency.branch - last->schedule.stall, 0),
           line->counts->of_block[block->index].peak);
}

static void time_kernel(WarpTimeline *line)
{
    line->pending = (Scoreboards){0};
    EACH (Block *, at, line->analysis->cfg->blocks) {
        const Block *block = *at;
        if (!(block->frequency > 0) || (line->is_rehearsal && !block->loop))
            continue;
        for (unsigned i = 0; block->loop && block->loop->header == block && i < ALL_PENDING; i++) {
            Pending carried = line->carried[block->loop->index].of[i];
            carried.ready += line->now;
            hold(line, i, carried);
        }
        time_block(line, block);
        follow_edges(line, block);
    }
}

// The first pass finds the loads that one iteration starts and the next waits for.
void latency_estimate(Arena *arena, const Gpu *gpu, const Analysis *analysis, const Counts *counts, Cost *costs)
{
    WarpTimeline line = {gpu,   analysis, counts,
                         costs, true,     .carried = NEW_ARRAY(arena, Scoreboards, analysis->cfg->loops.count)};
    if (analysis->cfg->loops.count)
        time_kernel(&line);
    line.is_rehearsal = false;
    time_kernel(&line);
}

bool access_spins(const Analysis *analysis, const Access *access)
{
    enum { LONGEST_SPIN = 16 };
    const Loop *loop = access->block->loop;
    if (!loop || loop->instructions > LONGEST_SPIN || loop->has_known_iterations || access->space == SPACE_SHARED ||
        !has_modifier(access->in, MOD_STRONG) || access->moving == loop)
        return false;
    if (!has_modifier(access->in, MOD_CAS) && !has_modifier(access->in, MOD_EXCH))
        return access->kind == ACCESS_LOAD;
    ValueId desired = access_value_sent(analysis->ssa, access);
    return !desired || linear_is_constant(warp_number(analysis->warp, desired, access->block));
}

// A lock, or a flag that must come to hold the block's own number. All may pass any other flag at once.
static bool admits_one(const Analysis *analysis, const Access *spin)
{
    const Block *latch = spin->block->loop->latch;
    for (uint32_t i = latch->first; spin->kind == ACCESS_LOAD && i < latch->end; i++)
        for (unsigned source = 0; analysis->kernel->code.items[i].operation == OP_ISETP && source < 2; source++) {
            unsigned origins = warp_source(analysis->warp, i, source).sum->origins;
            if (origins & ORIGIN_BLOCK && !(origins & ORIGIN_MEMORY))
                return true;
        }
    // A compare-and-swap of a value with itself only reads.
    return spin->kind == ACCESS_ATOMIC &&
           !(has_modifier(spin->in, MOD_CAS) &&
             linear_equal(warp_source(analysis->warp, spin->index, 1), warp_source(analysis->warp, spin->index, 2)));
}

double blocks_taking_turns(const Analysis *analysis, const Counts *counts, const Access *spin)
{
    if (!counts->is_sampled || !(counts->of_instruction[spin->index].followed > 0) || !access_spins(analysis, spin) ||
        !admits_one(analysis, spin))
        return 0;
    return counts->blocks / MAX(counts_targets(counts, spin), 1);
}

// A turn lasts from the end of the wait until the next write to the flag has reached L2, and been seen there.
static double turn_cycles(const Analysis *analysis, const Gpu *gpu, const Access *spin, const Cost *costs)
{
    double cycles = 0, visits = spin->block->frequency / spin->block->loop->iterations;
    for (uint32_t i = spin->block->loop->latch->end; i < analysis->kernel->code.count; i++) {
        const Access *access = analysis->accesses->of_instruction[i];
        if (access && access->kind != ACCESS_LOAD && access_base(access) == access_base(spin))
            return cycles + 2 * gpu->latency.l2 * MIN(visits * analysis->config.warps, MAX(visits, 1));
        cycles += cost_latency(costs[i]);
    }
    return 0;
}

void locks_estimate(const Analysis *analysis, const Gpu *gpu, const Counts *counts, Cost *costs)
{
    EACH (Access *, spin, analysis->accesses->all) {
        double turns = blocks_taking_turns(analysis, counts, *spin);
        if (turns > 1)
            costs[(*spin)->index].cycles[RESOURCE_LOCK] = (float)(turns * turn_cycles(analysis, gpu, *spin, costs) *
                                                                  gpu->sms / (counts->blocks * analysis->config.warps));
    }
}
