// Temporary folders that do not outlive the program.
#pragma once

#include "base/arena.h"
#include "base/error.h"

// A new private folder with a plain path. What scratch_remove has not removed goes at exit, or on a fatal signal.
const char *scratch_new(Arena *arena, Error *error);
void scratch_remove(const char *folder);
