// Marks the operands that the linker or loader fills in, as a listing shows them.
#pragma once

#include "binary/cubin.h"
#include "sass/instruction.h"

// `code` has every instruction of the section. Returns how many relocations are of a type that is not known.
uint32_t relocations_apply(const CubinSection *section, Instruction *code, uint32_t count);
