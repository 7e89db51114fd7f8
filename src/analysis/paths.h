// What the structure of the code alone says about its paths: whom each call calls, which paths are rare, and which
// blocks always run together.
#pragma once

#include "analysis/ssa.h"

// The mangled name of a call's callee, or "" if unknown or no call.
const char *call_name(const Ssa *ssa, uint32_t index);

bool is_printf_or_assert(const char *callee);

// Sets Edge.is_rare, Block.is_rare and Block.region.
void paths_mark(Arena *arena, const Ssa *ssa);

// The predicate that a conditional branch, exit or return tests first; 0 if it has none.
ValueId branch_predicate(const Ssa *ssa, const Block *block);
