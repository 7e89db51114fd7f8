// What the edits that move loads, stores and atomics share.
#pragma once

#include "edits/proposer.h"

// overlap.c: which accesses may reach the same memory. An access is one of Effects.loads or Effects.stores, or a call
// whose first argument is the address.

// What an edit takes for granted.
typedef struct Premises {
    NodeList written, others; // arrays: none of the first overlaps one of the second
    NodeList stepped;         // arrays of which each iteration reaches another element
} Premises;

// The kernel's parameters, their members and the variables that it may lie in. Empty if that cannot be told.
NodeList access_arrays(Proposer *proposer, const Node *access);
const char *access_name(Proposer *proposer, const Node *access); // of the pointer or array, as it is written there
bool access_is_global(Proposer *proposer, const Node *access);
const Node *access_own_variable(Proposer *proposer, const Node *access); // a thread's own that it may reach, or NULL
bool accesses_share_array(Proposer *proposer, const Node *a, const Node *b); // also under different names

// Whether they are in different arrays, if need be by a premise that neither the file nor the launch contradicts.
bool accesses_are_apart(Proposer *proposer, const Node *access, const Node *store, Premises *premises);
bool access_is_undisturbed(Proposer *proposer, const Node *access, NodeList stores, Premises *premises); // by them all
bool fields_differ(const Node *a, const Node *b); // of one kind of struct, or of records in a flat array

// Whether it may reach one of the thread's own variables, which Effects lists apart from memory.
bool access_meets_variables(Proposer *proposer, const Node *access, NodeList variables);

Effects loop_effects(Proposer *proposer,
                     const Node *loop); // an atomic whose result is used may be a lock, so it synchronises

// It is at one address throughout the loop, whose `effects` these are. `root` is a place, or a pointer's value.
bool address_is_steady(Proposer *proposer, const Node *root, bool is_place, const Node *loop, const Effects *effects,
                       Premises *premises);

const char *premises_text(Proposer *proposer, const Premises *premises); // NULL if there are none

// rewrite.c: copies of the user's text, with changes.

typedef struct TextSwap {
    TextRange range;
    const char *text;
} TextSwap;
typedef LIST(TextSwap) TextSwapList;

void rewrite_node(Proposer *proposer, TextSwapList *rewrites, const Node *node, const char *text);
void splice_rewrites(Proposer *proposer, const TreeFile *file, TextSwapList rewrites);

// Of nested rewrites, the outer one counts. These give lines as splice.c takes them.
const char *rewritten(Proposer *proposer, const Node *node, TextSwapList rewrites);
const char *rewritten_body(Proposer *proposer, const Node *body, TextSwapList rewrites); // without braces
const char *lines_indented(Proposer *proposer, const char *lines);                       // each with a line end

const char *copy_type(const Node *expression);              // to declare a copy with; NULL unless it is small and plain
bool node_runs(const Proposer *proposer, const Node *node); // its lines have machine code in this kernel
NodeList hot_loops(Proposer *proposer,
                   const Finding *finding); // that the finding blames, or that have much of the work

// returns.c

bool statement_returns(const Node *statement);  // or jumps out by goto
bool statement_is_guard(const Node *statement); // `if (test) return;`
const char *opposite_test(Proposer *proposer, const Node *test);
const char *without_returns(Proposer *proposer, const Node *scope, uint32_t from, TextSwapList rewrites); // an offset
void rewrite_statement(Proposer *proposer, TextSwapList *rewrites, const Node *statement, const char *lines);

// atomics.c: atomic updates whose results are not used.

typedef struct AtomicKind {
    const char *name, *word; // "atomicAdd" and "sum"
    const char *join;        // a function, or an assignment's operator
} AtomicKind;

typedef struct AtomicSite {
    const Node *call, *address, *value; // the call may be of a function that does no more than pass them on
    const AtomicKind *kind;
    const NodeType *type;
} AtomicSite;
typedef LIST(AtomicSite) AtomicSiteList;

AtomicSiteList atomic_sites(Proposer *proposer, const Node *root); // those that run
bool atomic_can_wait(Proposer *proposer, const AtomicSite *site, const Node *scope,
                     Premises *premises);                             // until its end
const char *atomic_identity(const AtomicSite *site);                  // NULL if it is not known
const char *atomic_value(Proposer *proposer, const AtomicSite *site); // as its type
const char *atomic_joined(Proposer *proposer, const AtomicSite *site, const char *total, const char *value); // no `;`
Edit atomic_edit(Proposer *proposer, const AtomicSite *site, Edit edit); // with the place, grade and saving

enum { FIRST_SM_WITH_MATCH = 70 };
bool has_match(const Node *function); // it calls __match_any_sync, as the helpers of earlier edits do

// together.c: what the threads of a block do alike.

// It reads no memory, is the same for all threads of a block, and can be named up to the kernel's end.
bool is_uniform_throughout(const Node *node);
bool is_one_a_block(const Proposer *proposer, const Node *call); // under `if (threadIdx.x == 0)`, in a block of one row

// Adds a function that joins a block's updates, and gives its name. Sites of one kind and identity share one:
// `helpers` has keys and names in turn.
const char *splice_block_helper(Proposer *proposer, const AtomicSite *site, StringList *helpers, StringList *taken);

// privatise.c. The assumption, which may be NULL, and with dynamic shared memory, that there is room for more.
const char *room_assumed(Proposer *proposer, const char *assumption, uint64_t bytes);
