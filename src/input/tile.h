// Tile kernels, which nvcc compiles apart from all others, and leaves out of an ordinary cubin without a word.
#pragma once

#include "input/collect.h"

// Once the units are built: adds those of its sources, and of their headers, to what the collection leaves out.
void tile_omit_kernels(Arena *arena, Collection *collection, Checkout checkout);
