// Marks the operands that the linker or loader fills in, as a listing shows them.
#pragma once

#include "binary/cubin.h"
#include "sass/instruction.h"

// `code` has every instruction of the section. One with a relocation that is not understood becomes OP_UNKNOWN;
// the result counts those.
uint32_t relocations_apply(const CubinSection *section, Instruction *code, uint32_t count);
