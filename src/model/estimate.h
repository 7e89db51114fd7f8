// What the model makes of one launch of a kernel on one GPU.
#pragma once

#include "model/observed.h"
#include "model/occupancy.h"
#include "model/predict.h"
#include "model/units.h"

typedef struct Estimate {
    const Analysis *analysis;
    const Gpu *gpu;
    const ArchFacts *arch;
    Demand demand;
    Occupancy occupancy;
    const Counts *counts;
    Costs *costs;
    Workload work;            // an unknown grid is taken to fill the GPU many times over
    Prediction prediction;    // of that work, whose guessed parts are made to fit a measured time
    double predicted_us;      // by the model alone
    double measured_us;       // of the replay, or else of the program's launch; 0 if unknown
    const Observed *observed; // of this code, or NULL
} Estimate;

// Analyses the kernel first.
Estimate *estimate_kernel(Arena *arena, const Kernel *kernel, const Launch *launch);

// The same without a sample, for setting two builds' instructions side by side: a sample may miss some of them, and
// guess each build's branches differently.
Estimate *estimate_code(Arena *arena, const Kernel *kernel, const Launch *launch);

// The part of the time that goes when one workload becomes another.
double estimate_saving(const Estimate *estimate, const Workload *before, const Workload *after);

// What a call costs, with its part of the callee's own instructions.
Cost estimate_call_cost(const Estimate *estimate, uint32_t index);

// For `--debug`: what the analyses found, then what each block and the launch cost on each unit.
void estimate_print(Text *out, const Estimate *estimate);
