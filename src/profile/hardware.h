// Turns what the hardware's counters say into what was observed of a kernel.
#pragma once

#include "gpu/counters.h"
#include "model/observed.h"

// One row for each of Kernel.code. Rows of other code are dropped.
InstructionCounters *hardware_place(Arena *arena, const Kernel *kernel, CounterList rows);

// `observed->us` must be known.
void hardware_observe_totals(const MetricTotal totals[METRIC_COUNT], Observed *observed);

// Of placed rows. False if they hold too little of the kernel, and then nothing is changed.
bool hardware_observe_samples(const Kernel *kernel, const InstructionCounters *placed, Observed *observed);
bool hardware_observe_counts(const Kernel *kernel, const InstructionCounters *placed, Observed *observed);
