// Walks back from a value through all that feeds it.
#pragma once

#include "analysis/ssa.h"

// Visits, once each, the values that feed `start`, itself first. The visitor says whether to go on behind a value.
typedef struct Slicer {
    const Ssa *ssa;
    Arena *arena;
    uint32_t *marks, round;
    IndexList work;
} Slicer;
typedef bool SliceVisitor(void *context, const Value *value);

void slicer_start(Slicer *slicer); // forgets what was visited
void slicer_walk(Slicer *slicer, ValueId start, SliceVisitor *visit, void *context);
