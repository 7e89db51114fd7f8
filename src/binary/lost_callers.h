// Where inlined code has branches, ptxas may record it without its caller, or with the caller's line in the callee's
// file. Code from a header such as <cmath> would then belong to none of the user's lines.
#pragma once

#include "binary/location.h"

// Gives such rows of one function their callers back, where another row shows what they were.
void lost_callers_restore(Arena *arena, LineRowList rows);
