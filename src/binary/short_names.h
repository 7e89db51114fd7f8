// Names that are short, tell a template's instances apart, and select their kernel when given to --kernel.
#pragma once

#include "base/list.h"

// One for each mangled name. A long one loses its namespaces, and then all but the arguments that differ from those
// of the other instances: "gemm<...Shape<128, 256, 32>...>". If that is not enough, it ends in its name_tag.
const char **short_names(Arena *arena, StringList mangled_names);

// The same for a demangled name that stands alone.
const char *short_name_alone(Arena *arena, const char *name);
