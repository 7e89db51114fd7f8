// Calls between the sections of a cubin, which -rdc and -G builds make, as its relocations show them.
// NVIDIA's closed device runtime is never reached from the user's code, and is no root, so it is never disassembled.
#pragma once

#include "binary/cubin.h"

// The function, then every one that it reaches by name, nearest first.
CubinFunctionList calls_reach(Arena *arena, const CubinFunction *function);

// The kernels, then the user's device functions that nothing before them in the list reaches.
CubinFunctionList calls_roots(Arena *arena, const Cubin *cubin);

// Two steps of cubin_read: fill in `callees`; count the callees' resources as the linker will.
void calls_find(Arena *arena, Cubin *cubin);
bool calls_add_resources(Cubin *cubin); // false past MOST_CALL_STEPS
