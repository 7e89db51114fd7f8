// What copies by TMA cost a kernel that multiplies with wgmma. A tensor map is made on the host, so the code tells
// little of them; but a tile's rows are as wide as its swizzle, and wgmma's descriptors hold that.
#pragma once

#include "model/cost.h"

// Adds TMA's time to each wgmma's cost, and returns the bytes in a row of its tiles. 0 if it cannot tell.
unsigned tma_estimate(const Gpu *gpu, const Analysis *analysis, Cost *costs);

// A load by TMA, in a loop if there is one. NULL if the kernel has none.
const Instruction *tma_find_load(const Analysis *analysis);
