// What the edits that deal a loop's iterations out to more threads share.
#pragma once

#include "edits/launches.h"
#include "edits/overlap.h"

// iterations.c: like access_own_variable, but where other callers hide the store's arrays, by the calls in `within`.
const Node *store_own_variable(Proposer *proposer, const Node *store, const Node *within);

// carried.c

bool cursor_read(const Node *variable, const Node *loop, LoopCursor *cursor);

// searches.c

bool use_is_repeated(const Node *use, const Node *loop); // it is in the loop, but not in its init
bool flag_read(const Node *variable, const Node *loop, Reduction *flag);
NodeList loop_breaks(Arena *arena, const Node *loop);
bool variable_notes_find(const Node *variable, const Node *loop, NodeList breaks); // it changes only on the way to one
// The name that says, after the loop, how far a lane came.
const char *splice_search(Proposer *proposer, const StrideLoop *loop, StringList *taken);

// reductions.c

// Empty unless the loop does nothing else with the variable.
ReductionList variable_reductions(Proposer *proposer, const Node *variable, const Node *loop, const Node *index);
// Whether the loop only gathers a sum or an extreme at found->place, as in `y[row] += x[i]`. It fills in the rest.
bool store_reduces(Proposer *proposer, Reduction *found, const Node *loop, const Effects *effects, Premises *premises);
bool reduction_rounds(const Reduction *reduction);

typedef struct RowLanes {
    uint32_t count;
    const char *lane, *mask; // the names of a thread's place among them, and of them all
    const char *size;        // the count, or a name for it where the host has one lane
} RowLanes;

// After the loop, each lane has what they all have gathered, or the first has put it in memory.
// `lasting` has the names that are taken beyond the loop.
void splice_reductions(Proposer *proposer, ReductionList reductions, const StrideLoop *stride, const RowLanes *lanes,
                       TextSwapList *rewrites, StringList *lasting);

// spread.c

typedef struct Dealing {
    Proposer *proposer;
    StrideLoopList loops;
    NodeList parts; // those loops, and the expressions and declarations around them, in order
    Edit edit;
    uint32_t lanes;     // for each row
    bool goes_inward;   // to the innermost loops that will do
    const Node *synced; // the last part that got a barrier after it
} Dealing;

typedef bool Chooser(Dealing *spread, const StrideLoop *loop);

void dealing_find_parts(Dealing *spread, const Node *node, Chooser *choose);
bool dealing_take(Dealing *spread, const Independence *found); // its grade and assumption; always true
Edit dealing_edit(const Dealing *spread, uint32_t steps);      // with what it assumes to take so many at once

// The loop starts `index` steps later, and takes `size` steps at once. So do its cursors. It uses up the `rewrites` in
// their starts.
void splice_dealt(Proposer *proposer, const StrideLoop *loop, const char *index, const char *size,
                  TextSwapList *rewrites);
void rewrites_drop(TextSwapList *rewrites, const Node *node);                 // those within it
uint64_t stride_iterations(const Proposer *proposer, const StrideLoop *loop); // at most; 0 if unknown
