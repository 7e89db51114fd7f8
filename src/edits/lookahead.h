// Finds the loads of a loop that can be made iterations early, and the part of the loop that leads to their addresses.
// That part runs ahead on copies of its variables, so it makes only loads that the loop would have made.
#pragma once

#include "edits/overlap.h"

typedef struct EarlyLoad {
    const Node *place;
    uint32_t first; // the index of the load whose value it takes: its own, unless it repeats one
} EarlyLoad;

typedef struct Lookahead {
    const Node *loop;
    Effects effects;
    NodeList stores; // that a load must not pass: the whole kernel's, if the loop waits for other threads
    LIST(EarlyLoad) loads;
    NodeList variables; // that change in the loop, and that the addresses depend on
    NodeList parts;     // that run ahead: expression statements, variables and `continue`s
    Premises premises;
} Lookahead;

// False if it has no such load. It starts from the premises that are given.
bool lookahead_find(Proposer *proposer, const Node *loop, Premises premises, Lookahead *ahead);

// The statement, the variable or the condition of an `if` that holds it. NULL inside an inner loop or a switch.
const Node *loop_part(const Node *loop, const Node *node);

// The operand that decides whether a node is evaluated, as the `a` of `a && node`. NULL if its parent has none.
const Node *guard_of(const Node *node);
