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

// A lighter way to take out a library's routine, which puts about one intrinsic in its place. Statements with more
// sources than a routine has arguments stay, and so do chains that are too short to be one.
typedef struct ShortcutLimits {
    uint32_t sources, steps;
} ShortcutLimits;

// Gives, by statement, whether its results have changed.
const bool *ptx_shortcut(Rewrite *rewrite, const Plan *plan, ShortcutLimits limits);
