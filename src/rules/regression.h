// What counts as worse from one build of a kernel to another, for baselines and for diff.
#pragma once

#include "base/list.h"

typedef struct Resources {
    uint32_t registers, spill_bytes;
    double occupancy;
} Resources;

// One phrase for each, such as "registers rose from 32 to 48". Registers count only when they pass a multiple of 8, the
// unit in which they are handed out, so that another compiler's slightly different choice is no regression.
StringList resources_regressions(Arena *arena, Resources before, Resources after);

// Modelled cycles of a finding, and of its whole kernel. Zeros stand for unknown.
typedef struct Weight {
    double own, kernel;
} Weight;

// Whether a finding's share rose only because the rest of its kernel got faster. Then it is no worse than it was, even
// if it has become a warning.
bool weight_is_uncovered(Weight before, Weight after);
