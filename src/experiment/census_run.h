// Runs builds that count their own blocks, each once.
#pragma once

#include "experiment/probe.h"

typedef struct CensusResult {
    Census census;
    const char *failure; // it did not build, faulted or hung; or NULL
} CensusResult;

// One result for each plan, where NULL stands for the unedited kernel. False only if the capture cannot be replayed.
bool census_run(Arena *arena, const Specimen *specimen, const Plan *const *plans, uint32_t count, CensusResult *results,
                Error *error);
