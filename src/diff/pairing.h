// Which kernel of one build is which of the other.
#pragma once

#include "input/input.h"

typedef struct Pair {
    const KernelEntry *entries[2]; // one may be NULL
} Pair;
typedef LIST(Pair) PairList;

// In the later build's order, then those that it lacks.
PairList pair_kernels(Arena *arena, const Input *before, const Input *after);
