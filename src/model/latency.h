// How long a warp takes that has the GPU to itself.
#pragma once

#include "model/cost.h"

// Follows the compiler's schedule. A wait is charged to the instruction that is waited for.
void latency_estimate(Arena *arena, const Gpu *gpu, const Analysis *analysis, const Counts *counts, Cost *costs);

// Of a load that L1 cannot serve.
double miss_latency(const Gpu *gpu, const Access *access, const Count *count);

// A short loop that reads one flag or tries one lock. A compare-and-swap whose new value changes is an update instead.
bool access_spins(const Analysis *analysis, const Access *access);

// How many blocks pass such a loop one after another; 0 if they need not, or the launch is unknown.
double blocks_taking_turns(const Analysis *analysis, const Counts *counts, const Access *spin);

// Needs the latencies.
void locks_estimate(const Analysis *analysis, const Gpu *gpu, const Counts *counts, Cost *costs);

// Such as WARPGROUP.DEPBAR.LE gsb0, 0x0 for wgmma, or DEPBAR.LE SB0, 0x0 for cp.async.
bool waits_for_all(const Instruction *in, Opcode wait);
