// Whether a capture, replayed, gives the results that the program got.
#pragma once

#include "gpu/capture.h"

// `differing` is the name of the first output that does not, or NULL. False if the replay failed.
bool replay_check(Arena *arena, Capture *capture, const char **differing, Error *error);
