// The loops of the user's code, and their unrolling pragmas.
#pragma once

#include "edits/proposer.h"

// The count of its pragma, also one that a macro writes: 0 if it has none, and -1 for a bare one.
int loop_unrolling(const Proposer *proposer, const Node *loop);

// Adds or changes the pragma. The count is as above, so 0 removes it. False if it is so already.
bool splice_unroll(Proposer *proposer, const Node *loop, int count);

bool loop_counts(const Node *loop, const Node *variable); // its step changes it
NodeList loop_subscripted(const Proposer *proposer,
                          const Node *loop); // the variables that it subscripts with such a one

// Whether its header leads to an argument of the kernel, or to the launch configuration.
bool loop_has_run_time_bounds(Proposer *proposer, const Node *loop);
