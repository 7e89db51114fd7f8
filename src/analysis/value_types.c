#include "analysis/value_types.h"

enum { HALVES = STORES_F16 | STORES_BF16, FROM_FLOAT_BITS = 1 << 6 };

static unsigned float_named(const Instruction *in, unsigned otherwise)
{
    return has_modifier(in, MOD_BF16) ? STORES_BF16 : has_modifier(in, MOD_F16) ? STORES_F16 : otherwise;
}

// 0 unless it gives a float.
static unsigned float_made_by(const Instruction *in)
{
    switch (in->operation) {
    case OP_FADD:
    case OP_FMUL:
    case OP_FFMA:
    case OP_FADD2:
    case OP_FMUL2:
    case OP_FFMA2:
    case OP_FMNMX:
    case OP_FMNMX3:
    case OP_I2FP: return STORES_F32;
    case OP_DADD:
    case OP_DMUL:
    case OP_DFMA:
    case OP_DMMA: return STORES_F64;
    case OP_HADD2:
    case OP_HMUL2:
    case OP_HFMA2:
    case OP_HMNMX2:
    case OP_HMMA:
    case OP_HGMMA: return has_modifier(in, MOD_F32) ? STORES_F32 : float_named(in, STORES_F16);
    case OP_F2F:
    case OP_I2F: return has_modifier(in, MOD_TO64) ? STORES_F64 : float_named(in, STORES_F32);
    case OP_MUFU:
    case OP_FRND: return has_modifier(in, MOD_F64) ? STORES_F64 : float_named(in, STORES_F32);
    case OP_F2FP:
        return has_modifier(in, MOD_SATFINITE) ? 0 : float_named(in, has_modifier(in, MOD_F32) ? 0 : STORES_F16);
    default: return 0;
    }
}

static bool only_moves(const Instruction *in)
{
    Opcode operation = in->operation;
    const Operand *first = instruction_source(in, 0);
    return operation == OP_MOV || operation == OP_SEL || operation == OP_FSEL || operation == OP_R2UR ||
           (operation == OP_IMAD && first->kind == OPERAND_REGISTER && first->reg == REG_RZ);
}

static bool has_nonzero_constant(const Instruction *in)
{
    for (const Operand *at = in->operands + in->result_count; at < in->operands + in->operand_count; at++)
        if (at->kind == OPERAND_CONSTANT || ((at->kind == OPERAND_INTEGER || at->kind == OPERAND_FLOAT) && at->value))
            return true;
    return false;
}

static unsigned type_of_result(const Ssa *ssa, const uint8_t *types, uint32_t index)
{
    const Instruction *in = &ssa->cfg->kernel->code.items[index];
    unsigned read = 0, registers = 0;
    EACH (const Use, use, ssa->uses[index]) {
        read |= register_is_predicate(use->reg) ? 0 : types[use->value];
        registers += !register_is_predicate(use->reg);
    }
    if (in->operation == OP_SHFL)
        return types[ssa_use(ssa, index, instruction_source(in, 0)->reg)];
    if (instruction_info(in)->unit == UNIT_MEMORY || instruction_info(in)->space != SPACE_NONE)
        return STORES_UNTYPED;
    if (only_moves(in) || (!registers && in->operation == OP_HFMA2)) // which is how ptxas often loads a constant
        return read | (has_nonzero_constant(in) ? STORES_UNTYPED : 0);
    if (float_made_by(in))
        return float_made_by(in);
    if (in->operation == OP_CS2R)
        return instruction_source(in, 0)->value == SR_ZERO ? 0 : STORES_INTEGERS;
    unsigned bits = read & (STORES_FLOATS | FROM_FLOAT_BITS) && in->operation != OP_F2I ? FROM_FLOAT_BITS : 0;
    return in->operation == OP_PRMT ? (read & HALVES) | bits | STORES_UNTYPED : bits | STORES_INTEGERS;
}

const uint8_t *value_types(Arena *arena, const Ssa *ssa)
{
    uint8_t *types = NEW_ARRAY(arena, uint8_t, ssa->values.count);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (ValueId id = 0; id < ssa->values.count; id++) {
            const Value *value = &ssa->values.items[id];
            unsigned type = value->kind == VALUE_RESULT ? type_of_result(ssa, types, value->instruction) : 0;
            for (uint32_t i = 0; i < value_input_count(value); i++)
                type |= types[value->inputs[i]];
            has_grown |= (type & ~types[id]) != 0;
            types[id] |= type;
        }
    }
    return types;
}

// A variable has one type, so a float on any path settles it: the slow paths of division and exp work on its bits.
static unsigned settle(unsigned type, unsigned bytes)
{
    if (type & STORES_FLOATS)
        return bytes >= (type & STORES_F64 ? 8 : type & STORES_F32 ? 4 : 2) ? type & STORES_FLOATS : STORES_UNTYPED;
    return type & FROM_FLOAT_BITS ? STORES_UNTYPED : type & STORES_INTEGERS ? STORES_INTEGERS : type;
}

static unsigned float_added_by(const Instruction *atomic)
{
    return has_modifier(atomic, MOD_F64)      ? STORES_F64
           : has_modifier(atomic, MOD_F32)    ? STORES_F32
           : has_modifier(atomic, MOD_PACKED) ? float_named(atomic, STORES_F16)
                                              : 0;
}

unsigned access_stored_types(const Ssa *ssa, const uint8_t *types, const Access *access)
{
    const Instruction *in = access->in;
    if (access->kind == ACCESS_ATOMIC && has_modifier(in, MOD_ADD))
        return float_added_by(in) ? float_added_by(in) : STORES_INTEGERS;
    unsigned stored = 0;
    const Operand *last = instruction_find(in, OPERAND_REGISTER);
    for (unsigned operand = in->result_count; last && operand < in->operand_count; operand++) {
        const Operand *at = &in->operands[operand];
        bool is_compared = has_modifier(in, MOD_CAS) && at != last;
        for (unsigned i = 0; at->kind == OPERAND_REGISTER && !register_is_fixed(at->reg) && i < at->width; i++)
            stored |= is_compared ? 0 : settle(types[ssa_use(ssa, access->index, at->reg + i)], access->bytes);
    }
    return stored & STORES_F64 && access->bytes == 8 ? STORES_F64 : stored;
}
