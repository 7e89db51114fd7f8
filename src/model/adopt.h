// Puts what a replay was seen to do in place of what the model had worked out or guessed.
#pragma once

#include "model/observed.h"
#include "model/reconcile.h"

// Sets the frequencies, the loops' iterations and the spread of work. False if nothing was counted.
bool adopt_executions(const Observed *observed, const Analysis *analysis, Counts *counts);

// After the model has worked out the traffic for those executions.
void adopt_traffic(const Observed *observed, const Analysis *analysis, Counts *counts);

// Makes each unit as busy as its hardware counter says, and none busy for longer than the launch.
void adopt_uses(const Observed *observed, const TimedLaunch *launch);
