// The __device__ and __constant__ variables that a cubin's source declares.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"

typedef struct Global {
    const char *name;
    Bytes initial; // empty if it starts as zeros
} Global;
typedef LIST(Global) GlobalList;

// Leaves out what belongs to one build: the compiler's strings and tables, and tables of functions.
bool globals_list(Arena *arena, Bytes cubin, GlobalList *globals, Error *error);

bool global_is_initial(const Global *global, Bytes contents);
