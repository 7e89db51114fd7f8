// A process's repeated work, and from that the time in which it uses the GPU.
#pragma once

#include "timeline/program_rule.h"

// Groups the calls, costliest group first, and marks those in loops.
CallGroupList loops_find(Arena *arena, WhatIf *whatif);

// The time in which the process uses the GPU, without what watching added:
// - all of it from a kernel's launch until the same place launches it again, if it does so repeatedly, and so the
//   host's work inside a loop; but not where code is loaded in between, as in a first iteration;
// - wherever they are, kernels, and calls that repeat;
// - copies that are made once, up to as much again as all that.
// The driver's start-up, allocations that are made once, and the host's work around the loops do not count.
typedef struct WorkingTime {
    double ns, repeated_ns; // the second without those copies
} WorkingTime;

WorkingTime loops_working_time(const WhatIf *whatif, CallGroupList groups);
