#include "input/relocations.h"

typedef enum Filling { FILLS_UNKNOWN, FILLS_WHOLE, FILLS_HIGH, FILLS_CONSTANT, FILLS_OFFSET, FILLS_NOTHING } Filling;

static Filling filling_of(uint32_t type)
{
    switch (type) {
    case 55: // an address in shared memory
    case 56: // the low half of an address
    case 58: // a callee
    case 59: // an address in a constant bank
    case 75:
    case 112: return FILLS_WHOLE;
    case 57:
    case 113: return FILLS_HIGH;
    case 64:
    case 66:
    case 115: return FILLS_CONSTANT;
    case 74: return FILLS_OFFSET;
    case 68: // these two let the linker turn a YIELD into a NOP
    case 69:
    case 114: return FILLS_NOTHING; // the base that an indirect call's register counts from
    default: return FILLS_UNKNOWN;
    }
}

static bool apply(const Relocation *relocation, Instruction *in)
{
    Filling filling = filling_of(relocation->type);
    OperandKind kind = filling == FILLS_CONSTANT ? OPERAND_CONSTANT
                       : filling == FILLS_OFFSET ? OPERAND_MEMORY
                                                 : OPERAND_INTEGER;
    Operand *operand = in->operands; // the first, where an instruction has an address in two spaces
    while (operand && operand < in->operands + in->operand_count && operand->kind != kind)
        operand++;
    if (!filling || filling == FILLS_NOTHING || !operand || operand == in->operands + in->operand_count)
        return filling == FILLS_NOTHING || in->opcode == OP_UNKNOWN;
    if (kind == OPERAND_INTEGER) {
        operand->kind = OPERAND_RELOCATED;
        operand->value = filling == FILLS_HIGH;
        return true;
    }
    operand->value = (int64_t)((uint64_t)operand->value + (uint64_t)relocation->addend);
    if (kind == OPERAND_CONSTANT)
        operand->bank = BANK_USER;
    return true;
}

uint32_t relocations_apply(const CubinSection *section, Instruction *code, uint32_t count)
{
    uint32_t unknown = 0;
    EACH (const Relocation, relocation, section->relocations) {
        uint64_t index = relocation->offset / INSTRUCTION_BYTES;
        if (index >= count || apply(relocation, &code[index]))
            continue;
        code[index] = instruction_unknown(code[index].offset, code[index].form);
        unknown++;
    }
    return unknown;
}
