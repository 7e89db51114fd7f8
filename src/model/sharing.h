// Of the loads that no sample followed, those that many blocks have in common, which L2 serves.
#pragma once

#include "model/counts.h"

// Sets Count.is_common, and takes what the other blocks have fetched off the traffic of DRAM.
void sharing_guess(Arena *arena, const Analysis *analysis, Counts *counts);
