// The operands and types of one PTX instruction, for the passes that work out its value.
#pragma once

#include "ptx/program.h"

enum { PTX_MOST_OPERANDS = 4 };

// A register, a name or a number. An address is one of the first two, plus the number.
typedef struct PtxOperand {
    uint32_t reg;     // PTX_NONE if it is none
    const char *name; // of a variable or a special register
    int64_t number;
    bool is_number, is_address;
} PtxOperand;

typedef struct PtxType {
    uint32_t bits; // 1 for a predicate; 0 if there is no type
    bool is_integer, is_signed;
} PtxType;

typedef struct PtxOperands {
    PtxOperand at[PTX_MOST_OPERANDS]; // a vector or a pair is one operand, of none of the kinds
    uint32_t count;
    PtxType type, source_type; // they differ for a conversion
    uint32_t bytes;            // that an access moves
} PtxOperands;

// The text of each operand of a statement that is no scope, with the members of a vector one by one.
StringList ptx_operand_texts(Arena *arena, const PtxProgram *program, const PtxStatement *statement);

// By statement. A scope has none.
PtxOperands *ptx_operands(Arena *arena, const PtxProgram *program);
