// Finds the loads of a loop that can be made iterations early, and the part of the loop that leads to their addresses.
// That part runs ahead on copies of its variables, so it makes only loads that the loop would have made.
// A kernel counts as a loop too: over blocks, with `return` for `continue`.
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

// ahead.c

// The names in one loop's new text.
typedef struct AheadText {
    const Lookahead *ahead;
    StringList taken;
    StringList targets;   // where each load is put
    TextSwapList renames; // of the variables that run ahead
} AheadText;

const char *ahead_name(Proposer *proposer, AheadText *text, const char *wish);                // a fresh one
const char *declare_batches(Proposer *proposer, AheadText *text, const char *slot, int size); // and sets the targets
const char *ahead_lines(Proposer *proposer, const AheadText *text, const Node *node); // what runs ahead of a statement
TextSwapList use_values(Proposer *proposer, const Lookahead *ahead, StringList values); // in place of memory

// It gets a variable of its own, unless it repeats another or only leads to another's address.
bool load_is_kept(const Lookahead *ahead, const EarlyLoad *load);
uint64_t batch_bytes(const Lookahead *ahead); // of registers, for each iteration

const char *declarator(Proposer *proposer, const char *type, const char *name);
const char *rewritten_operand(Proposer *proposer, const Node *node, TextSwapList rewrites, Operator loosest);
const char *lines_headed(Proposer *proposer, const char *head, const char *lines); // with braces if they need them

void splice_batches(Proposer *proposer, const Lookahead *ahead, int size); // batch.c
