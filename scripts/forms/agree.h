// Whether two readings of an instruction have every field the same.
#pragma once

#include "sass/instruction.h"

static inline bool operands_agree(const Operand *a, const Operand *b)
{
    return a->kind == b->kind && a->width == b->width && a->negated == b->negated && a->absolute == b->absolute &&
           a->inverted == b->inverted && a->part == b->part && a->bank == b->bank && a->reg == b->reg &&
           a->uniform == b->uniform && a->value == b->value;
}

static inline bool instructions_agree(const Instruction *a, const Instruction *b)
{
    bool agree = a->opcode == b->opcode && a->operation == b->operation && a->operand_count == b->operand_count &&
                 a->result_count == b->result_count && a->guard == b->guard && a->guard_inverted == b->guard_inverted &&
                 a->offset == b->offset && a->form == b->form && a->modifiers == b->modifiers && a->symbol == b->symbol;
    for (unsigned i = 0; agree && i < a->operand_count; i++)
        agree = operands_agree(&a->operands[i], &b->operands[i]);
    return agree;
}
