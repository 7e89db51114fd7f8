#include "analysis/dynamic_shared.h"

// An index is taken not to be negative. In `size - 1 - threadIdx.x` the size is therefore at least 1.
static bool starts_at_or_after(Linear address, int64_t offset)
{
    int64_t size = 0, warps = 0;
    EACH (const Term, term, *address.sum) {
        const Symbol *symbol = term->symbol;
        int64_t scale = (int32_t)term->scale;
        if (scale < 0 && (symbol->origins & ~ORIGIN_WARP || !symbol->choices))
            return false;
        if (scale < 0)
            warps += scale * MIN(symbol->choices - 1, WARP_SIZE);
        else if (symbol->kind == SYMBOL_CONSTANT && symbol->origins == ORIGIN_PARAMETER && scale <= SECTOR_BYTES)
            size += scale;
    }
    return (int32_t)address.constant + (size ? size : warps) >= offset;
}

// An index is scaled, and a pointer is not.
static bool holds_pointer(Linear address)
{
    EACH (const Term, term, *address.sum)
        if (term->scale == 1 && term->symbol->origins & (ORIGIN_PARAMETER | ORIGIN_GLOBAL | ORIGIN_MEMORY))
            return true;
    return false;
}

// More is addressed than declared, or some is addressed and none declared. An atomic on a generic pointer has code for
// shared memory in any case, and cooperative groups use the system's part.
static bool is_undeclared(const Access *access, uint32_t declared, uint32_t reserved)
{
    uint32_t origins = access->address.sum->origins;
    if (access->space != SPACE_SHARED || (access->kind == ACCESS_ATOMIC && holds_pointer(access->address)))
        return false;
    bool is_tile = access->in->operation == OP_LDGSTS || access->in->operation == OP_LDSM;
    bool is_computed = access->kind != ACCESS_ATOMIC && (!reserved || origins & (ORIGIN_PARAMETER | ORIGIN_LOOP));
    // A loop may be unrolled for more iterations than it ever runs.
    const Access *lowest = origins & ORIGIN_LOOP ? access->stream->accesses.items[0] : access;
    return starts_at_or_after(lowest->address, (int64_t)declared + reserved) || (!declared && (is_tile || is_computed));
}

// A bulk copy is no access. Its address in shared memory comes first, or second in a plain one to global memory.
static bool copies_past(const Analysis *analysis, uint32_t index, int64_t end)
{
    const Instruction *in = &analysis->kernel->code.items[index];
    bool is_plain = in->operation == OP_UBLKCP || in->operation == OP_UBLKRED;
    unsigned sides = is_plain ? 2 : instruction_has_tensor_map(in);
    for (unsigned side = 0; side < MIN(sides, in->operand_count); side++) {
        Linear address = warp_operand(analysis->warp, index, &in->operands[side], 0);
        if (!holds_pointer(address) && starts_at_or_after(address, end))
            return true;
    }
    return false;
}

// Whether it makes a generic pointer to shared memory, and goes through some generic pointer. Code that tests
// a pointer's space converts it whatever it points to.
static bool uses_shared_window(const Analysis *analysis)
{
    bool has_generic = false, has_window = false;
    EACH (Access *, access, analysis->accesses->all)
        has_generic |= (*access)->space == SPACE_GENERIC && (*access)->kind != ACCESS_ATOMIC;
    EACH (const Instruction, in, analysis->kernel->code)
        has_generic &= in->operation != OP_QSPC;
    for (ValueId id = 0; has_generic && id < analysis->ssa->values.count; id++)
        has_window |= analysis->warp->is_known[id] && !register_is_predicate(analysis->ssa->values.items[id].reg) &&
                      analysis->warp->contents[id].number.sum->origins & ORIGIN_SHARED_WINDOW;
    return has_window;
}

bool uses_dynamic_shared_memory(const Analysis *analysis, uint32_t reserved)
{
    uint32_t declared = analysis->kernel->info->shared_bytes;
    EACH (Access *, access, analysis->accesses->all)
        if (is_undeclared(*access, declared, reserved))
            return true;
    EACH (Block *, block, analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; i < (*block)->end; i++) {
            const Instruction *in = &analysis->kernel->code.items[i];
            if (copies_past(analysis, i, (int64_t)declared + reserved) ||
                (!declared && (instruction_has_tensor_map(in) || instruction_multiplies_shared(in))))
                return true;
        }
    return !declared && uses_shared_window(analysis);
}
