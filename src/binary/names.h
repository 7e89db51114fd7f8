// The names of functions in a cubin.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/list.h"

// Without the "$kernel$" or "$__internal_0_$" that ptxas puts before a callee that it copies into a kernel's section.
const char *name_without_holder(const char *symbol);

// With -rdc, ptxas copies a callee as "NAME$7" for a kernel that has a register limit. The length of NAME.
size_t name_length_without_copy(const char *symbol);

// "ns::scale<4>(float*)", without a return type or Numba's ABI tags. A name that is not mangled comes back as it is.
const char *name_demangle(Arena *arena, const char *symbol);

// Like name_demangle, but without the hashes of file and folder that nvcc puts in the names of static and anonymous
// things, so that it is the same in every build. It keeps ABI tags, as baselines and captures store it.
const char *name_stable(Arena *arena, const char *symbol);

// Such as "@1f0c93ab": a hash of name_stable, for kernels whose short names would be alike.
const char *name_tag(Arena *arena, const char *symbol);

const char *name_without_parameters(Arena *arena, const char *name); // from a demangled one

// "scale", from a demangled name.
const char *name_bare(Arena *arena, const char *demangled);

// "4" and "float" from "scale<4, float>(int, int)", and "int" and "int". Empty for a name that was not mangled.
StringList name_template_arguments(Arena *arena, const char *demangled);
StringList name_parameter_types(Arena *arena, const char *demangled);

bool name_is_library(const char *symbol);  // a routine that the compiler adds, such as the slow path of a division
bool name_is_provided(const char *symbol); // by the driver or the device runtime, such as vprintf

// Part of NVIDIA's closed device runtime, which is linked into programs whose kernels launch kernels.
bool name_is_closed(const char *symbol);

// NVIDIA's closed libraries, whose licence forbids disassembling them.

// Fails, with the reason, if the file name or SONAME is one of theirs. NULL passes.
bool closed_library_check(const char *name, Error *error);
