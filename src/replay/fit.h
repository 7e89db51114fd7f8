// Which kernel of a build stands for a captured one, and whether it can take the captured arguments.
#pragma once

#include "analysis/launch.h"
#include "gpu/replay.h"
#include "input/input.h"

// The kernel of the same name; else the only one of that bare name, the only one that matches, or the only one.
const KernelEntry *fit_kernel(Arena *arena, const Input *input, const Capture *capture, StringList globs, Error *error);

// The kernel of that name, but for the hashes in it that differ from build to build; or NULL.
const KernelEntry *fit_namesake(Arena *arena, const Input *input, const char *mangled_name);

bool fit_is_extended(Arena *arena, const char *mangled_name, const char *original);    // by a last, unsigned parameter
const KernelEntry *fit_edited(Arena *arena, const Input *input, const char *original); // its namesake, or else that

// Fills in from the capture what the launch lacks.
void fit_launch(Arena *arena, Launch *launch, const Capture *capture);

ReplayBuild fit_build(Bytes cubin, const char *mangled_name, const Launch *launch);

StringList fit_parameter_types(Arena *arena, const char *mangled_name); // none for a C name

// NULL if they fit; else a phrase, such as "parameter 2 is a pointer in the capture, but not here".
const char *fit_parameters(Arena *arena, const CubinFunction *kernel, const Capture *capture);
