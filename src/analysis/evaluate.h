// What each instruction does to the warp's values.
#pragma once

#include "analysis/warp.h"

// What a result of an instruction holds, or its merge if the instruction is guarded.
Content evaluate_value(Warp *warp, const Value *value);
