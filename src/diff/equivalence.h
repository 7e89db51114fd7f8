// Whether two builds are the same instructions on the same data.
#pragma once

#include "diff/comparison.h"
#include "diff/side.h"

// Identical, equivalent or changed. Adds to `reasons`, in `arena`, what changed outside the instructions.
Verdict equivalence_of(Arena *arena, Arena *scratch, const Side sides[2], StringList *reasons);

// Equal for instructions that differ only in registers and addresses.
uint64_t instruction_key(const Instruction *instruction);
