// Names that are short, tell a template's instances apart, and select their kernel when given to --kernel.
#pragma once

#include "base/list.h"

typedef struct Naming {
    const char *mangled_name, *name, *bare_name;
    const char **short_name; // where the result goes; NULL for a kernel that the others must only differ from
} Naming;
typedef LIST(Naming) NamingList;

// A long name becomes plain, and then loses arguments, but none that tells it from another of the list:
// "gemm<_, Tile<128, 256, ...>, ...>". Where that cannot be done, it ends in its name_tag.
void short_names(Arena *arena, NamingList kernels);

const char *short_name_among(Arena *arena, const char *mangled_name, StringList others); // all mangled

// For a function whose fellow instances are unknown.
const char *short_name_alone(Arena *arena, const char *demangled);
