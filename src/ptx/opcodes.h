// What each PTX instruction does, as far as editing needs to know.
#pragma once

#include "ptx/program.h"

// Sets `kind` and `space` from `opcode`.
void ptx_classify(PtxStatement *instruction);

bool ptx_reads_carry(const PtxStatement *instruction);
