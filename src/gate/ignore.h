// Comments of the form `// cuwhy: ignore[RULE, RULE]`, in the files that the kernels' code and the host's come from.
#pragma once

#include "gate/gate.h"
#include "source/source.h"

// Takes the suppressed lines and findings out, and returns the comments that do nothing, in order of file and line.
// `is_partial` says that the input has more kernels than these, which might need a comment.
IdleIgnoreList ignores_apply(Arena *arena, ScreeningList kernels, Sources *sources, bool is_partial);

// Whether a comment silences the rule at a line of host code, in C++ or Python. `file` is the place's, or NULL.
bool ignores_cover(Arena *arena, const SourceFile *file, Place place, const char *rule);
