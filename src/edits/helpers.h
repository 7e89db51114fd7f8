// Small functions that an edit of arithmetic adds to the user's file, where no expression can say the same.
#pragma once

#include "edits/proposer.h"

typedef struct HelperUse {
    const Node *node;
    const char *name; // that it wishes for, and after splice_helpers the one that it has
    const char *text; // of the helper, with @ for its name
} HelperUse;
typedef LIST(HelperUse) HelperUseList;

// Each text goes once into each file, above its first use.
void splice_helpers(Proposer *proposer, HelperUseList uses);

// A pair of overloads for a call or division whose type differs among a template's instances: `fast`, an expression of
// `x`, or of `x` and `y`, for floats, and the same as before for all else.
const char *helper_for_floats(Proposer *proposer, const Node *node, const char *fast);

extern const char HELPER_FOR_POWERS[]; // @<N>(x) multiplies N factors
