// Finds what steers a kernel: the statements whose results decide addresses, the lengths of loops, or who reaches a
// barrier. Their values must stay as they are, or the rest of the kernel does other work.
#pragma once

#include "ptx/values.h"

typedef enum SteeringKind {
    STEERS_NOTHING,
    STEERS_ADDRESS,
    STEERS_LOOP,
    STEERS_BARRIER,
    STEERS_BRANCH,
    STEERS_DIVISION, // whether it takes its slow path
} SteeringKind;

typedef struct Steering {
    SteeringKind kind;
    uint32_t statement; // the one that is steered
} Steering;

// What a statement asks of those that feed it.
typedef enum Claim {
    CLAIM_USUAL,  // its addresses, and its test if it ends a loop
    CLAIM_NONE,   // it is removed, or never runs
    CLAIM_STRICT, // any test, and any operand that could send it down a slow path
} Claim;

// By statement. `is_settled` marks the branches whose way is known whatever their inputs are.
Steering *ptx_steering(Arena *arena, const PtxValues *values, const Claim *claims, const bool *is_settled);
