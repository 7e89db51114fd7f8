// What each instruction does to the warp's values.
#pragma once

#include "analysis/warp.h"

// Fills in the results of the instruction at `index`, and their merges if it is guarded.
void evaluate_instruction(Warp *warp, uint32_t index);
