#include "model/tma.h"

// In the top two bits of a descriptor. 0 if they are no constant.
static unsigned swizzle_bytes(const Analysis *analysis, uint32_t index, unsigned upper_word)
{
    static const unsigned bytes[] = {16, 128, 64, 32};
    Linear word =
        warp_number(analysis->warp, ssa_use(analysis->ssa, index, upper_word), analysis->cfg->block_of[index]);
    return linear_is_constant(word) ? bytes[word.constant >> 30] : 0;
}

static bool has_a_in_registers(const Instruction *in)
{
    return instruction_source(in, 0)->reg < REG_UR0;
}

// The descriptors of A and B lie in four registers.
static unsigned operand_row_bytes(const Analysis *analysis, uint32_t index)
{
    const Instruction *in = &analysis->kernel->code.items[index];
    bool has_both = !has_a_in_registers(in);
    unsigned descriptors = instruction_source(in, has_both ? 0 : 1)->reg;
    unsigned b = swizzle_bytes(analysis, index, descriptors + 3);
    unsigned a = has_both ? swizzle_bytes(analysis, index, descriptors + 1) : b;
    return a && b ? MAX(a, b) : 0;
}

// Where the tiles differ, the widest count, since a narrow one may be written by the threads themselves.
static unsigned widest_row_bytes(const Analysis *analysis)
{
    unsigned widest = 0;
    bool has_tma = false, has_other_copies = false;
    EACH (Block *, block, analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; (*block)->loop && i < (*block)->end; i++) {
            const Instruction *in = &analysis->kernel->code.items[i];
            has_tma |= in->opcode == OP_UTMALDG;
            has_other_copies |= in->opcode == OP_LDGSTS || in->opcode == OP_UBLKCP;
            if (is_wgmma(in))
                widest = MAX(widest, operand_row_bytes(analysis, i));
        }
    return has_tma && !has_other_copies ? widest : 0;
}

// Attention keeps its queries while the keys go by, and its weights never leave the SM.
static bool keeps_a(const Analysis *analysis, uint32_t index)
{
    const Instruction *in = &analysis->kernel->code.items[index];
    const Loop *loop = analysis->cfg->block_of[index]->loop;
    return has_a_in_registers(in) || linear_changes_in(warp_source(analysis->warp, index, 0), loop) != loop;
}

// That are copied for each multiply-add, with the largest tile that a block's registers hold.
static double fewest_elements(const Analysis *analysis)
{
    const double short_side = 128, long_side = 256;
    EACH (Block *, block, analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; (*block)->loop && i < (*block)->end; i++)
            if (is_wgmma(&analysis->kernel->code.items[i]) && keeps_a(analysis, i))
                return 1 / long_side;
    return 1 / short_side + 1 / long_side;
}

unsigned tma_estimate(const Gpu *gpu, const Analysis *analysis, Cost *costs)
{
    const double element_bytes = 2;
    unsigned row_bytes = widest_row_bytes(analysis);
    if (!row_bytes)
        return 0;
    double bytes_a_cycle = gpu->wgmma_rate * fewest_elements(analysis) * element_bytes;
    for (uint32_t i = 0; i < analysis->kernel->code.count; i++)
        costs[i].cycles[RESOURCE_TMA] =
            (float)(costs[i].cycles[RESOURCE_TENSOR] * bytes_a_cycle / row_bytes * gpu->tma_row_cycles);
    return row_bytes;
}

const Instruction *tma_find_load(const Analysis *analysis)
{
    const Instruction *found = NULL;
    EACH (const Instruction, in, analysis->kernel->code) {
        if (in->opcode != OP_UTMALDG && in->opcode != OP_UBLKCP)
            continue;
        const Block *block = analysis->cfg->block_of[in - analysis->kernel->code.items];
        if (block && block->loop)
            return in;
        found = in;
    }
    return found;
}
