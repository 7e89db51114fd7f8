// Which kernels a --kernel pattern picks.
#pragma once

#include <stdbool.h>

#include "base/arena.h"

// Against the mangled name, the demangled one, and that without parameters, template arguments or namespaces.
// Blanks need not agree.
bool glob_matches_kernel(const char *glob, const char *mangled_name);

// A short pattern that tells it from the other instances of its template, such as "scale<float, 4>".
const char *glob_for_instance(Arena *arena, const char *mangled_name);
