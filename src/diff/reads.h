// How much of the caller's data a kernel reads. Optimising moves and merges loads, but cannot do without the bytes.
#pragma once

#include "diff/side.h"

typedef struct Reads {
    Map by_pointer; // from a pointer's offset among the parameters to a double: modelled distinct bytes for each thread
    double all;
    bool has_unknown_pointer;
} Reads;

Reads reads_of(Arena *arena, const Side *side);

// Whether the instruction loads each thread's own data through a parameter or a texture; if so, which.
bool reads_data(const Side *side, uint32_t index, uint32_t *pointer);
double reads_bytes(const Side *side, uint32_t index);
double reads_through(const Reads *reads, uint32_t pointer);
