// Makes a kernel count how many threads run each block. That needs no hardware counters, which are often denied.
#pragma once

#include "ptx/flow.h"
#include "ptx/rewrite.h"

#define CENSUS_GLOBAL "cuwhy_census"

typedef struct Census {
    uint64_t *runs;   // by block
    uint64_t *events; // by statement: how often a branch was taken, or an operand called for a slow path
} Census;

// Adds the counting, after any other edits.
void census_instrument(Rewrite *rewrite, const PtxFlow *flow);

size_t census_size(const PtxFlow *flow); // of CENSUS_GLOBAL, which starts zeroed
Census census_read(Arena *arena, const PtxFlow *flow, const uint8_t *global);
