// The loops of the user's code, and their unrolling pragmas.
#pragma once

#include "edits/proposer.h"

typedef struct CodeLoop {
    Passage whole; // from its keyword to the end of its body
    const SourceLoop *outline;
    Span header;          // what its parentheses hold; empty for `do`
    const CodeLine *jump; // the line that jumps back in the machine code; NULL if it was unrolled away
} CodeLoop;
typedef LIST(CodeLoop) CodeLoopList;

// The loops that hold the line of the passage's last token, outermost first.
CodeLoopList loops_around(const Proposer *proposer, const Passage *passage);

// The count of its pragma, also one that a macro writes: 0 if it has none, and -1 for a bare one.
int loop_unrolling(const Proposer *proposer, const CodeLoop *loop);

int64_t loop_bound(const Proposer *proposer, const CodeLoop *loop);      // the constant that it counts to or from, or 0
bool loop_indexes_array(const Proposer *proposer, const CodeLoop *loop); // a thread's own, with its counter
Place loop_place(const CodeLoop *loop);

// The variables that it subscripts with its counter.
MeaningList loop_subscripted(const Proposer *proposer, const CodeLoop *loop);

// Adds or changes the pragma. The count is as above, so 0 removes it.
void token_unroll(Proposer *proposer, const CodeLoop *loop, int count);
