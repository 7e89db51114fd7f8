// What each PTX instruction does, as far as editing needs to know.
#pragma once

#include "ptx/program.h"

// Sets `kind` and `space` from `opcode`.
void ptx_classify(PtxStatement *instruction);

bool ptx_reads_carry(const PtxStatement *instruction);

// Each takes a list, such as "ld st" or "global shared", and holds if any of it matches.
bool ptx_opcode_is(const PtxStatement *statement, const char *base);
bool ptx_opcode_has(const PtxStatement *statement, const char *modifier);

// A division, root or reciprocal of floats, which ptxas gives a slow path for unusual operands.
bool ptx_has_slow_path(const PtxStatement *statement);

static inline bool ptx_is_fetch(const PtxStatement *statement)
{
    return ptx_opcode_is(statement, "suld sured sust tex tld4");
}
