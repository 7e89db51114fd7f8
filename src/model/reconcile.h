// Where the model had to guess, a measured time shows which way the guess was wrong.
#pragma once

#include "model/observed.h"
#include "model/predict.h"
#include "model/units.h"

typedef struct TimedLaunch {
    const Gpu *gpu;
    const Analysis *analysis;
    Counts *counts;
    Costs *costs;
    Workload *work;
    double us;
    const Observed *observed; // or NULL
} TimedLaunch;

// The outermost loop around the block whose length was guessed, or NULL.
const Loop *guessed_loop(const Block *block);

// Of all such blocks.
Cost guessed_loops_cost(const Cfg *cfg, const Costs *costs);

// Changes the frequencies, the counts, the costs and the work.
void reconcile(Arena *arena, const TimedLaunch *launch);
