// Which kernels a --kernel pattern picks.
#pragma once

#include <stdbool.h>

#include "base/arena.h"

// Against the mangled name, the demangled one, and that without parameters, template arguments or namespaces.
// Blanks need not agree. Any name that a report prints matches too, with its "...", its tag and its architecture.
bool glob_matches_kernel(const char *glob, const char *mangled_name);

// The spellings of a demangled name that short names are made from.
typedef struct NameForms {
    const char *qualified, *plain; // without parameters; the second without namespaces too
    const char *signature, *plain_signature;
} NameForms;
NameForms name_forms(Arena *arena, const char *name);

// Whether the pattern is one of them, with "..." for any parts that are left out.
bool elision_matches(const char *pattern, const NameForms *forms);

// A short pattern that tells it from the other instances of its template, such as "scale<float, 4>".
const char *glob_for_instance(Arena *arena, const char *mangled_name);
