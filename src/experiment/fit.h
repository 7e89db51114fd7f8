// Which kernel of a build stands for a captured one, and whether it can take the captured arguments.
#pragma once

#include "gpu/capture.h"
#include "input/input.h"

// The kernel of the same name; else the only one of that bare name, the only one that matches, or the only one.
const KernelEntry *fit_kernel(Arena *arena, const Input *input, const Capture *capture, StringList globs, Error *error);

// NULL if they fit; else a phrase, such as "parameter 2 is a pointer in the capture, but not here".
const char *fit_parameters(Arena *arena, const CubinFunction *kernel, const Capture *capture);
