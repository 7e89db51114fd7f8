// Proposes the edits that one kernel's findings call for.
#pragma once

#include "mend/edit.h"
#include "mend/facts.h"
#include "source/source.h"

// Likeliest first, and no two alike. The result points into no argument.
EditList mend_propose(Arena *arena, const Facts *facts, const Diagnosis *diagnosis, Sources *sources);
