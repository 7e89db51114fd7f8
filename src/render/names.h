// Names and paths, shortened for people to read.
#pragma once

#include "input/kernel_entry.h"
#include "rules/finding.h"

// A callee's short name, from its mangled one. A kernel has its own in its entry.
const char *name_symbol(Arena *arena, const char *symbol);

// What the instances of a template share: "ns::scale<...>".
const char *name_template(Arena *arena, const char *name);

// One title for each kernel, such as "scale<4> (sm_90)". No two are the same.
const char **name_kernels(Arena *arena, KernelEntryList kernels);

// Relative to the working folder, if it lies there.
const char *name_path(const char *path);
const char *name_place(Arena *arena, Place place); // "k.cu:17"; the place must have a file

const char *name_time(Arena *arena, double us);                     // such as "63.20 us" or "10.36 ms"
const char *name_dimensions(Arena *arena, const uint32_t sizes[3]); // such as "32x8"
const char *name_percent(Arena *arena, double share);               // such as "38%" or "0.4%"
const char *name_rough_percent(Arena *arena, double share);         // for a modelled one: "about 38%" or "under 1%"
