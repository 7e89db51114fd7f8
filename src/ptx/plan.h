// Decides how a span of source lines is measured, from how often each block runs and what controls the kernel.
#pragma once

#include "ptx/flow.h"
#include "ptx/rewrite.h"
#include "ptx/values.h"

// Makes a kernel count how many threads run each block. That needs no hardware counters, which are often denied.

#define BLOCK_COUNTS_GLOBAL "cuwhy_block_counts"

typedef struct BlockCounts {
    uint64_t *runs;   // by block
    uint64_t *events; // by statement: how often a branch was taken, or an operand called for a slow path
} BlockCounts;

// Adds the counting, after any other edits.
void block_counts_instrument(Rewrite *rewrite, const PtxFlow *flow);

size_t block_counts_size(const PtxFlow *flow); // of BLOCK_COUNTS_GLOBAL, which starts zeroed
BlockCounts block_counts_read(Arena *arena, const PtxFlow *flow, const uint8_t *global);

// Finds what controls a kernel: the statements whose results decide addresses, the lengths of loops, or who reaches a
// barrier. Their values must stay as they are, or the rest of the kernel does other work.

typedef enum ControlKind {
    CONTROLS_NOTHING,
    CONTROLS_ADDRESS,
    CONTROLS_LOOP,
    CONTROLS_BARRIER,
    CONTROLS_BRANCH,
    CONTROLS_DIVISION, // whether it takes its slow path
} ControlKind;

typedef struct ControlUse {
    ControlKind kind;
    uint32_t statement; // the one that is controlled
} ControlUse;

// What a statement asks of those that feed it.
typedef enum Claim {
    CLAIM_USUAL,  // its addresses, and its test if it ends a loop
    CLAIM_NONE,   // it is removed, or never runs
    CLAIM_STRICT, // any test, and any operand that could send it down a slow path
} Claim;

// By statement. `is_settled` marks the branches whose way is known whatever their inputs are.
ControlUse *ptx_control_slice(Arena *arena, const PtxValues *values, const Claim *claims, const bool *is_settled);

// The plan: which statements of a span can go, and which must be done twice.

typedef struct PtxSpan {
    uint32_t file, first, last;
} PtxSpan;

typedef enum Fate {
    FATE_KEPT,
    FATE_REMOVED,
    FATE_DOUBLED,
    FATE_REDIRECTED, // a branch that now always goes one way
} Fate;

typedef enum Obstacle {
    OBSTACLE_NONE,
    OBSTACLE_SYNC,    // the span holds a barrier, or something unknown
    OBSTACLE_WAIT,    // it spins until another thread does something
    OBSTACLE_LOOP,    // it controls a loop that it does not cover
    OBSTACLE_ONCE,    // it controls the kernel by something that cannot be done twice
    OBSTACLE_NO_WORK, // it is only copies and jumps
} Obstacle;

typedef struct Plan {
    const PtxValues *values;
    PtxSpan span;
    bool *is_on_line;     // by statement
    Fate *fates;          // by statement
    uint32_t *only_way;   // by block: where its redirected branch goes, or PTX_NONE
    bool *is_enclosed;    // by block: in the region of a branch that went with it
    uint32_t *cut_off_by; // by block: the redirected block that leaves it unreachable, or PTX_NONE
    ControlUse *control;  // by statement

    bool removes, doubles;
    uint32_t controller; // the span's costliest statement that controls others, or PTX_NONE
    uint32_t shared;     // how many cheap ones do so, and are neither removed nor doubled
    bool keeps_branch;   // whose test alone is doubled
    bool settles_branch; // by the block counts
    Obstacle obstacle;
    uint32_t culprit; // the statement that is the obstacle
} Plan;

bool ptx_frame_is_in(const PtxFrame *frame, PtxSpan span); // itself, or a call that it was inlined at

// `counts` is of the unedited kernel, or NULL. A strict plan changes no value that any branch or slow path depends on.
Plan *ptx_plan(Arena *arena, const PtxValues *values, PtxSpan span, const BlockCounts *counts, bool is_strict);

// The same for any set of statements. One that is unplaced goes with those that use it.
typedef enum Membership { MEMBER_OUTSIDE, MEMBER_INSIDE, MEMBER_UNPLACED } Membership;
Plan *ptx_plan_statements(Arena *arena, const PtxValues *values, const Membership *members, const BlockCounts *counts,
                          bool is_strict);

// The part of the kernel's other work that was done more or less often in `edited`, as if each thread that differs
// held up a warp of its own.
double plan_drift(const Plan *plan, const BlockCounts *original, const BlockCounts *edited);
