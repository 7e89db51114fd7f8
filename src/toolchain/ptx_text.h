// The little that must be known of PTX to hand it to ptxas.
#pragma once

#include "base/bytes.h"
#include "binary/arch.h"

typedef struct PtxTarget {
    Arch arch;
    bool is_debug;
} PtxTarget;

// False unless the text opens as PTX does, with .version and .target.
bool ptx_read_target(Bytes text, PtxTarget *target);

// ptxas refuses a BOM, other bytes outside ASCII, and the \" that nvcc itself writes for a quote in a file's name.
Bytes ptx_make_acceptable(Arena *arena, Bytes text);
