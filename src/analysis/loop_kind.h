// Whether a loop's iterations could be shared out among more threads.
#pragma once

#include "analysis/analysis.h"

typedef enum LoopKind {
    LOOP_SERIAL,      // an iteration may need the one before
    LOOP_GRID_STRIDE, // it steps by the size of the grid, so more blocks share it out as it is
    LOOP_WORK_QUEUE,  // it draws its work from an atomic counter; likewise
    LOOP_INDEPENDENT,
    LOOP_REDUCTION, // but for sums, minima, maxima or flags that it carries along
    LOOP_SCATTER,   // and but for additions to places in memory that it may come to again
} LoopKind;

LoopKind loop_kind(Arena *arena, const Analysis *analysis, const Loop *loop);

// Whether one iteration may load what another stores: the loop does both to an array, other than to update it in place.
bool loop_may_feed(const Analysis *analysis, const Loop *loop, bool is_global_only);
