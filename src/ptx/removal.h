// Takes a plan's statements out of the PTX, and leaves the compiler no excuse to delete anything else.
#pragma once

#include "ptx/plan.h"
#include "ptx/rewrite.h"

typedef enum Removal {
    REMOVAL_KEEPING, // their inputs are kept alive, and their results get stand-ins
    REMOVAL_CONTROL, // they stay and give the same results, beside all that REMOVAL_KEEPING adds
    REMOVAL_PLAIN,   // nothing is kept alive, and their results are zero
} Removal;

void ptx_remove(Rewrite *rewrite, const Plan *plan, Removal removal);
