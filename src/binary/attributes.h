// Reads the records of a cubin's .nv.info and .nv.compat sections. A step of cubin_read.
#pragma once

#include "binary/cubin.h"

// `function` is the one that a .nv.info.NAME section describes, or NULL for .nv.info. False if the records are broken.
bool attributes_read(Arena *arena, Bytes records, Cubin *cubin, CubinFunction *function);

// Whether .nv.compat says that the code is for an `a` target.
bool attributes_name_specific_target(Bytes records);
