// Control flow: basic blocks, dominators and loops. A call has an edge to its callee and one to the place that it
// returns to; a return has none, so calls make no false loops.
#pragma once

#include "input/kernel.h"

typedef struct Block Block;
typedef struct Loop Loop;

// Loops nested deeper than this count as part of the one around them.
enum { DEEPEST_LOOP = 32 };

typedef enum EdgeKind { EDGE_NEXT, EDGE_TAKEN, EDGE_CALL } EdgeKind;

typedef struct Edge {
    Block *from, *to;
    EdgeKind kind;
    uint32_t place; // in `to->in`
    bool is_back;
    bool is_rare;     // from paths.h
    uint32_t *values; // for ssa.c: of the registers live into `to`, in order; may be NULL
} Edge;
typedef LIST(Edge *) EdgeList;

struct Block {
    uint32_t first, end; // in Kernel.code
    uint32_t index;      // in Cfg.blocks
    EdgeList in, out;
    Block *dominator;         // NULL for the entry
    uint32_t preorder, reign; // in the dominator tree: its number, and how many blocks it dominates
    Loop *loop;               // the innermost, or NULL

    // From paths.h
    bool is_rare;        // an error path, or the slow path of a library function
    const Block *region; // the first of the blocks that always run together with it

    // From frequency.h
    uint32_t lanes;       // which lanes of the warp run it
    double chance;        // modelled: that a warp runs it on one iteration of the loops around it
    double frequency;     // modelled executions for each warp
    bool depends_on_data; // runs only if a test of the threads' data allows
};

struct Loop {
    Block *header, *latch; // the last block that jumps back
    Loop *parent;
    uint32_t index, depth;
    uint32_t instructions; // with inner loops
    bool is_divergent;     // from lanes.h: lanes leave it at different times
    double iterations;     // from frequency.h
    bool has_known_iterations;
    bool has_barrier;      // likewise
    bool multiplies_tiles; // likewise: it has a barrier, and many multiply-adds
    bool is_up_to_data;    // its iterations are known only since a replay counted them
};

typedef struct Cfg {
    const Kernel *kernel;
    LIST(Block *) blocks; // the reachable ones, each after those that lead to it, back edges aside
    LIST(Loop *) loops;   // inner before outer
    Block **block_of;     // by instruction; NULL if unreachable
    bool is_flattened;    // some loops were deeper than DEEPEST_LOOP
    StringList gaps;      // sentences on where a bound cut an analysis short
} Cfg;

Cfg *cfg_build(Arena *arena, const Kernel *kernel);

const Instruction *block_last(const Cfg *cfg, const Block *block);
bool block_dominates(const Block *a, const Block *b);
bool block_has_one_entry(const Block *block); // back edges aside

// NULL stands for the whole kernel, which contains every loop.
static inline bool loop_contains(const Loop *outer, const Loop *inner)
{
    while (outer && inner && inner->depth > outer->depth)
        inner = inner->parent;
    return !outer || outer == inner;
}

static inline const Loop *loop_common(const Loop *a, const Loop *b)
{
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a == b ? a : NULL;
}
