// Counts what a launch executes from a few of its warps.
#pragma once

#include "model/counts.h"

// False if the launch is not known well enough, or its warps run too long. Then nothing is changed.
bool sample_launch(Arena *arena, Analysis *analysis, CacheShare caches, Counts *counts);

// What one thread block does with the memory behind a pointer.
typedef struct BlockReach {
    int64_t start, end; // counted from the pointer
    double bytes;       // that its threads move, repeats included; infinite if an address is not known
} BlockReach;

typedef struct ArgumentReach {
    BlockReach loads, stores;
} ArgumentReach;

// One for each 8 bytes of the arguments of a watched launch, from all the warps of a block. NULL if it cannot be told.
ArgumentReach *sample_reach(Arena *arena, Analysis *analysis, const uint32_t block_index[3]);
