// Which kernels a --kernel pattern picks.
#pragma once

#include <stdbool.h>

// Against the mangled name, the demangled one, and that without parameters, template arguments or namespaces.
bool glob_matches_kernel(const char *glob, const char *mangled_name);
