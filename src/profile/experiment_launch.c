// Experiments with another grid, other blocks, or another cap on the registers.
#include <math.h>

#include "analysis/loop_kind.h"
#include "model/latency.h"
#include "profile/experiment.h"

enum { MOST_BLOCKS_ACROSS = 65535 };

// Regrouping: the same threads, with the indices that they had, in blocks of another size.

static bool threads_cooperate(const Ablation *trial, uint32_t threads)
{
    const Profiling *it = trial->bed->it;
    bool uses_warps = false;
    EACH (const PtxStatement, statement, trial->bed->program->statements)
        uses_warps |= statement->kind == PTX_EXCHANGE || statement->kind == PTX_SYNC;
    return it->request->kernel->info->barriers || it->estimate->demand.shared_bytes ||
           it->request->capture->cluster[0] || it->request->kernel->info->cluster_hash ||
           (uses_warps && threads % WARP_SIZE);
}

// Sets `part` to the rest of `whole` by a constant, and `whole` to the quotient.
static void split_off(Rewrite *rewrite, const char *whole, const char *part, uint32_t size)
{
    Text *out = &rewrite->prologue;
    text_format(out, "mov.u32 %s, %s;\n", part, whole);
    const char *quotient = rewrite_divide(rewrite, out, part, size, 32, false);
    text_format(out, "mov.u32 %s, %s;\nmad.lo.s32 %s, %s, -%u, %s;\n", whole, quotient, part, quotient, size, part);
}

static const char *regroup(Ablation *trial, uint32_t threads)
{
    if (!trial->bed->program)
        return NO_PTX;
    const ReplayBuild *old = &trial->bed->it->build;
    uint32_t own = trial->bed->analysis->config.threads;
    uint64_t all = (uint64_t)own * old->grid[0];
    if (threads_cooperate(trial, own) || all > INT32_MAX)
        return "its threads work together in their blocks, so those cannot change size";
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    Map meanings = {.arena = trial->arena};
    const char *block = rewrite_temporary(rewrite, 32), *thread = rewrite_temporary(rewrite, 32),
               *is_extra = rewrite_temporary(rewrite, 1);
    text_format(&rewrite->prologue, "mov.u32 %s, %%ctaid.x;\nmov.u32 %s, %%tid.x;\nmad.lo.u32 %s, %s, %u, %s;\n", block,
                thread, block, block, threads, thread);
    text_format(&rewrite->prologue, "setp.ge.u32 %s, %s, %u;\n@%s exit;\n", is_extra, block, (uint32_t)all, is_extra);
    for (int axis = 0; axis < 3; axis++) {
        char *index = arena_format(trial->arena, "%%tid.%c", 'x' + axis),
             *size = arena_format(trial->arena, "%%ntid.%c", 'x' + axis);
        thread = rewrite_temporary(rewrite, 32);
        split_off(rewrite, block, thread, old->block[axis]);
        map_entry(&meanings, index, strlen(index))->value = (void *)thread;
        map_entry(&meanings, size, strlen(size))->value = arena_format(trial->arena, "%u", old->block[axis]);
    }
    map_entry(&meanings, "%ctaid.x", strlen("%ctaid.x"))->value = (void *)block;
    map_entry(&meanings, "%nctaid.x", strlen("%nctaid.x"))->value = arena_format(trial->arena, "%u", old->grid[0]);
    for (uint32_t index = 0; index < trial->bed->program->statements.count; index++) {
        const PtxStatement *statement = statement_at(trial, index);
        const char *start = trial->bed->program->text + statement->start,
                   *name = trial->bed->operands[index].at[1].name;
        const char *meaning = name ? map_get(&meanings, name, strlen(name)) : NULL;
        size_t size = statement->end - statement->start;
        if (meaning && ptx_opcode_is(statement, "mov.u32 mov.b32"))
            text_format(replace_statement(rewrite, index), "%smov.u32 %s, %s;\n", guard_at(trial, index),
                        operands_at(trial, index).items[0], meaning);
        else if (memmem(start, size, "tid.", 4) || memmem(start, size, "ctaid.x", 7))
            return NOT_EDITABLE;
    }
    ReplayBuild *build = &trial->variant.build;
    memcpy(build->block, (uint32_t[]){threads, 1, 1}, sizeof build->block);
    build->grid[0] = (uint32_t)((all + threads - 1) / threads);
    rewrite->bounds = "";
    trial->aim = REGISTERS_FREE;
    trial->is_the_fix = true;
    trial->saving.change = arena_format(trial->arena, "the same threads in blocks of %u", threads);
    return NULL;
}

static const char *design_smaller_blocks(Ablation *trial)
{
    enum { BLOCKS_AN_SM = 4 }; // enough to even out the SMs
    const Estimate *estimate = trial->bed->it->estimate;
    uint32_t warps = trial->bed->analysis->config.warps;
    double all = estimate->work.blocks * warps;
    do
        warps = MAX(warps / 2, 1);
    while (warps > 1 && all / warps < BLOCKS_AN_SM * estimate->gpu->sms);
    return regroup(trial, warps * WARP_SIZE);
}

// More blocks: a loop that shares its work out by itself just gets them. For any other, several copies of the launch at
// once show how fast the GPU gets through that work when it is full.

static bool reads_axis(const Kernel *kernel, uint32_t axis)
{
    EACH (const Instruction, in, kernel->code) {
        const Operand *special = instruction_find(in, OPERAND_SPECIAL);
        const Operand *word = instruction_find(in, OPERAND_CONSTANT);
        int64_t size_at = driver_words(kernel)->grid_size + axis * sizeof(uint32_t);
        if ((special && special->value == SR_BLOCK_X + axis) ||
            (word && !word->bank && word->value <= size_at && size_at < word->value + 4 * MAX(word->width, 1)))
            return true;
    }
    return false;
}

// The part of a thread's time outside the loops that more threads could share.
static double part_unshared(const Ablation *trial)
{
    const Analysis *analysis = trial->bed->analysis;
    const Costs *costs = trial->bed->it->estimate->costs;
    bool *is_shared = NEW_ARRAY(trial->arena, bool, analysis->cfg->loops.count);
    EACH (Loop *, loop, analysis->cfg->loops)
        is_shared[(*loop)->index] = !(*loop)->parent && (*loop)->header->frequency > 0 &&
                                    loop_kind(trial->arena, analysis, *loop) != LOOP_SERIAL;
    Cost rest = {0};
    for (uint32_t i = 0; i < analysis->kernel->functions.items[0].end; i++) {
        const Loop *loop = outer_loop_at(analysis, i);
        if (!loop || !is_shared[loop->index])
            cost_add(&rest, costs->of_instruction[i], 1);
    }
    return cost_latency(costs->total) > 0 ? cost_latency(rest) / cost_latency(costs->total) : 1;
}

// An array with an entry for each block or thread would be too short for more.
static bool has_entry_for_each_block(const Analysis *analysis)
{
    EACH (Access *, at, analysis->accesses->all) {
        const Access *access = *at;
        const Loop *loop = outer_loop_at(analysis, access->index);
        bool moves = loop && linear_changes_in(access->address, loop);
        if (access->run && access->frequency > 0 && access->address.sum->origins & ORIGIN_BLOCK && !moves)
            return true;
    }
    return false;
}

// Copies work on the same memory, so one must not act on what another wrote.
static const char *copies_clash(const Ablation *trial)
{
    const Analysis *analysis = trial->bed->analysis;
    if (trial->bed->program)
        return loads_steer(trial, PTX_GLOBAL, NULL) ? "copies of the launch would change each other's path" : NULL;
    EACH (Access *, access, analysis->accesses->all)
        if ((*access)->kind == ACCESS_ATOMIC && (*access)->space != SPACE_SHARED && (*access)->in->operation != OP_RED)
            return "copies of the launch would share its atomic counters";
    return NULL;
}

static const char *design_copies(Ablation *trial, const Loop *loop)
{
    enum { FEWEST_COPIES = 4, MOST_COPIES = 64, FEWEST_ITERATIONS = 2 };
    const char *refusal = copies_clash(trial);
    if (refusal)
        return refusal;
    double copies = fmin(fmax(floor(1 / trial->bed->it->estimate->prediction.waves), FEWEST_COPIES), MOST_COPIES);
    copies = fmax(fmin(copies, floor(loop->iterations / FEWEST_ITERATIONS)), 2);
    uint32_t *grid = trial->variant.build.grid;
    for (uint32_t axis = 3; axis--;) {
        if (reads_axis(trial->bed->analysis->kernel, axis) || grid[axis] * copies > MOST_BLOCKS_ACROSS)
            continue;
        grid[axis] *= (uint32_t)copies;
        trial->copies = copies;
        trial->repeated = part_unshared(trial);
        trial->drops_traffic = true;
        trial->saving.change =
            arena_format(trial->arena, "%.0f copies of the launch at once, each for its share", copies);
        return NULL;
    }
    return "it uses all three axes of its grid, which leaves none for copies of the launch";
}

const char *design_more_blocks(Ablation *trial)
{
    enum { WAVES = 2, MOST_FACTOR = 256 };
    const Analysis *analysis = trial->bed->analysis;
    const Capture *capture = trial->bed->it->request->capture;
    const Loop *loop = trial->instructions.count ? outer_loop_at(analysis, trial->instructions.items[0]) : NULL;
    if (!loop)
        return design_smaller_blocks(trial);
    bool waits = capture->is_cooperative;
    EACH (Access *, access, analysis->accesses->all)
        waits |= access_spins(analysis, *access);
    if (waits)
        return "its blocks wait for each other, and more of them could hang";
    LoopKind kind = loop_kind(trial->arena, analysis, loop);
    uint32_t *grid = trial->variant.build.grid;
    if ((kind != LOOP_GRID_STRIDE && kind != LOOP_WORK_QUEUE) || has_entry_for_each_block(analysis) ||
        grid[1] * grid[2] > 1)
        return design_copies(trial, loop);
    grid[0] *= (uint32_t)fmin(fmax(floor(WAVES / trial->bed->it->estimate->prediction.waves), 2), MOST_FACTOR);
    trial->is_the_fix = true;
    trial->saving.change = arena_format(trial->arena, "%u blocks", grid[0]);
    return NULL;
}

const char *design_more_registers(Ablation *trial)
{
    if (!trial->bed->program)
        return NO_PTX;
    bound_blocks(trial, &trial->variant, 0);
    trial->aim = REGISTERS_MORE;
    trial->is_the_fix = true;
    trial->saving.change = "no cap on its registers but that of its block's size";
    return NULL;
}

const char *design_more_occupancy(Ablation *trial)
{
    enum { GOOD_BLOCK = 256 };
    const Occupancy *occupancy = &trial->bed->it->estimate->occupancy;
    if (occupancy->limiter == LIMITER_BLOCKS)
        return regroup(trial, GOOD_BLOCK);
    if (occupancy->limiter != LIMITER_REGISTERS)
        return "its blocks cannot do with less of what limits them";
    if (!trial->bed->program)
        return NO_PTX;
    bound_blocks(trial, &trial->variant, occupancy->blocks + MAX(occupancy->blocks / 4, 1));
    trial->aim = REGISTERS_FEWER;
    trial->is_the_fix = true;
    trial->saving.change = arena_format(trial->arena, "its registers capped at %u", trial->variant.registers);
    return NULL;
}
