// Does a plan's statements twice, one copy after the other, and leaves every value as it was.
#pragma once

#include "ptx/plan.h"
#include "ptx/rewrite.h"

// The control has only the instructions that would join the copies.
void ptx_double(Rewrite *rewrite, const Plan *plan, bool is_control);
