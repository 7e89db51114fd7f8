// Prices what a launch executes on the units of one GPU.
#pragma once

#include "model/cost.h"

typedef struct Costs {
    Cost *of_instruction; // over all its executions
    Cost total;
    bool has_unpriced_mma;  // a tcgen05.mma whose shape is set at run time
    unsigned tma_row_bytes; // of the tiles that TMA brings to wgmma; 0 if unknown, or if it brings none
} Costs;

Costs *costs_estimate(Arena *arena, const Gpu *gpu, const Analysis *analysis, const Counts *counts);

double tensor_rate(const Gpu *gpu, const Instruction *in); // FP16 multiply-adds a cycle, with such instructions

Cost cost_of_block(const Costs *costs, const Block *block);
