// Control flow of a PTX program: blocks, loops, and the region that each branch decides.
#pragma once

#include "base/error.h"
#include "ptx/program.h"

typedef struct PtxBlock {
    uint32_t first, end; // statements
    IndexList out, in;
    uint32_t loop;    // the header of the innermost loop, or PTX_NONE
    uint32_t depth;   // in loops
    uint32_t join;    // where all its paths meet again; PTX_NONE if only on leaving the function
    uint8_t *region;  // if it ends in a conditional branch: a bit for each block between that and the join
    bool leaves_loop; // its branch decides how long a loop runs
} PtxBlock;

typedef struct PtxFlow {
    const PtxProgram *program;
    LIST(PtxBlock) blocks;
    IndexList forks;    // the blocks that have a region
    uint32_t *block_of; // by statement
} PtxFlow;

// Fails if the program has too many blocks.
PtxFlow *ptx_flow(Arena *arena, const PtxProgram *program, Error *error);

static inline bool ptx_region_has(const PtxBlock *fork, uint32_t block)
{
    return fork->region[block / 8] >> block % 8 & 1;
}

static inline const PtxBlock *ptx_block_of(const PtxFlow *flow, uint32_t statement)
{
    return &flow->blocks.items[flow->block_of[statement]];
}

// Whether it is written at least as deep in loops as the block lies.
bool ptx_is_written_in_loop(const PtxFlow *flow, const PtxRegister *reg, const PtxBlock *block);

// Marks the blocks that can be reached from `start`, itself included, without entering `barred`. `only_way` may give
// each block the one successor to follow, or PTX_NONE for all.
void ptx_mark_reached(const PtxFlow *flow, uint32_t start, uint32_t barred, const uint32_t *only_way, bool *marks);
