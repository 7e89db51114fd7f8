// How often each block runs, and with which lanes. Where the code does not tell, these are stated guesses.
#pragma once

#include "analysis/warp.h"

// Sets Loop.trips, and each block's `lanes`, `chance`, `frequency` and `depends_on_data`.
void frequency_estimate(Warp *warp);

// The test under which a branch takes this edge: outcome `true` goes along it.
Condition edge_condition(const Warp *warp, const Edge *edge);
