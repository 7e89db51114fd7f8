// Layouts of an array in shared memory that leave none of its accesses a bank conflict.
#pragma once

#include "analysis/access.h"

// The accesses to one array. Machine code has no bounds of arrays, so these are all whose addresses overlap.
typedef struct SharedArray {
    AccessList accesses; // those whose lanes are known
    uint32_t start;
    uint32_t pitch;      // bytes from row to row; 0 if the lanes show no rows
    unsigned widest;     // access, in bytes: a layout keeps such pieces whole and aligned
    unsigned unfollowed; // accesses to shared memory that may belong to it too
} SharedArray;

// In rows of `pitch` bytes, `bits` bits of an offset, from bit `from` up, are XORed onto those from bit `onto` up.
typedef struct SharedLayout {
    uint32_t pitch; // 0 where there is no such layout
    unsigned bits, from, onto;
} SharedLayout;

SharedArray shared_array_of(Arena *arena, const Accesses *accesses, const Access *access);

// The least padding, and the swizzle with the fewest bits. A swizzle takes the place of any padding that rows have.
SharedLayout layout_padded(const SharedArray *array);
SharedLayout layout_swizzled(const SharedArray *array);
