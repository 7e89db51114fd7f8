#include "model/sharing.h"

// One bit for each axis of blockIdx.
static unsigned axes_read(const Instruction *in)
{
    const Operand *special = instruction_find(in, OPERAND_SPECIAL);
    return special && special->value >= SR_BLOCK_X && special->value <= SR_BLOCK_Z ? 1U << (special->value - SR_BLOCK_X)
                                                                                   : 0;
}

// By ValueId: the axes that went into each value. The analysis's symbols do not tell them apart.
static uint8_t *trace_axes(Arena *arena, const Analysis *analysis)
{
    enum { MOST_ROUNDS = 8 };
    const Ssa *ssa = analysis->ssa;
    uint8_t *axes = NEW_ARRAY(arena, uint8_t, ssa->values.count);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        bool has_grown = false;
        for (ValueId id = 1; id < ssa->values.count; id++) {
            const Value *value = &ssa->values.items[id];
            unsigned now = axes[id];
            for (uint32_t i = 0; i < value_input_count(value); i++)
                now |= axes[value->inputs[i]];
            if (value->kind == VALUE_RESULT) {
                now |= round ? 0 : axes_read(&analysis->kernel->code.items[value->instruction]);
                EACH (const Use, use, ssa->uses[value->instruction])
                    now |= axes[use->value];
            }
            has_grown |= now != axes[id];
            axes[id] = (uint8_t)now;
        }
        if (!has_grown)
            return axes;
    }
    return NULL;
}

static unsigned address_axes(const Analysis *analysis, const uint8_t *axes, const Access *access)
{
    const Operand *address = instruction_find(access->in, OPERAND_MEMORY);
    return axes[ssa_use(analysis->ssa, access->index, address->reg)] |
           axes[ssa_use(analysis->ssa, access->index, address->uniform)];
}

static bool may_share(const Analysis *analysis)
{
    unsigned used = 0;
    for (uint32_t i = 0; analysis->cfg->loops.count && i < analysis->kernel->code.count; i++)
        used |= axes_read(&analysis->kernel->code.items[i]);
    return __builtin_popcount(used) > 1;
}

// Of the blocks along these axes, those that run together.
static double blocks_along(const LaunchConfig *config, unsigned axes)
{
    const double most = 8; // a wave of a square grid is at least so wide
    double blocks = 1;
    for (unsigned axis = 0; axis < 3; axis++)
        blocks *= !(axes >> axis & 1) ? 1 : config->grid[axis] ? config->grid[axis] : most;
    return MIN(blocks, most);
}

// Blocks along an axis that a load's address lacks read the same data, as those of one row of a matrix product do.
void sharing_guess(Arena *arena, const Analysis *analysis, Counts *counts)
{
    const uint8_t *axes = may_share(analysis) ? trace_axes(arena, analysis) : NULL;
    if (!axes)
        return;
    unsigned used = 0;
    EACH (Access *, access, analysis->accesses->all)
        used |= (*access)->run ? address_axes(analysis, axes, *access) : 0;
    EACH (Access *, at, analysis->accesses->all) {
        const Access *load = *at;
        Count *count = &counts->of_instruction[load->index];
        if (load->kind != ACCESS_LOAD || !load->block->loop || !access_is_plain_global(load) ||
            load->spread == SPREAD_DATA || count_is_followed(count))
            continue;
        double blocks = blocks_along(&analysis->config, used & ~address_axes(analysis, axes, load));
        count->is_common = blocks > 1;
        count->dram_sectors /= (float)blocks;
    }
}
