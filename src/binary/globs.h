// Which kernels a --kernel pattern picks.
#pragma once

#include <stdbool.h>

// Against the mangled name, the demangled one, and that without parameters, template arguments or namespaces; after
// "::", only with its namespaces. Blanks need not agree, and a pointer's star is no wildcard. Any name that a report
// prints matches too, with its `_` and `...`, its tag and its architecture.
bool glob_matches_kernel(const char *glob, const char *mangled_name);
