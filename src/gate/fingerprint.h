// Names a line of source in a way that survives moving and reformatting it.
#pragma once

#include "base/arena.h"

// A hash of the line's tokens in hexadecimal, or "" for NULL. Baselines store it, so it must never change.
const char *fingerprint_line(Arena *arena, const char *line);
