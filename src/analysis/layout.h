// Layouts of a tile in shared memory that leave none of its accesses a bank conflict.
#pragma once

#include "analysis/access.h"

// In rows of `pitch` bytes, `bits` bits of an offset, from bit `from` up, are XORed onto those from bit `onto` up.
typedef struct TileLayout {
    uint32_t pitch; // 0 where there is no such layout
    unsigned bits, from, onto;
} TileLayout;

typedef struct TileAccess {
    const Access *access;
    uint32_t start; // of its stage
} TileAccess;

// Machine code has no bounds of arrays. So a tile is all that one access overlaps, and all that accesses of the same
// shape do, as those of a pipeline's other stages are.
typedef struct Tile {
    LIST(TileAccess) accesses; // those whose lanes are known
    TileLayout present;        // its pitch is 0 if the lanes show no rows
    unsigned widest;           // access, in bytes: a layout keeps such pieces whole and aligned
    unsigned unfollowed;       // accesses to shared memory that may belong to it too
} Tile;

// With a loop, only the accesses inside it count.
Tile tile_of(Arena *arena, const Accesses *accesses, const Access *access, const Loop *loop);

// The least padding, and the swizzle with the fewest bits. Each takes the place of the present swizzle, and a swizzle
// that of any padding.
TileLayout layout_padded(const Tile *tile);
TileLayout layout_swizzled(const Tile *tile);

// The widest of the three swizzles of TMA and wgmma that fits rows of so many bytes. Longer rows are cut into strips.
TileLayout layout_of_descriptor(uint32_t row_bytes);
bool layout_suits_strips(const Tile *tile, TileLayout layout);
