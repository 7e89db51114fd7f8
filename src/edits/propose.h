// Proposes the edits that one kernel's findings call for.
#pragma once

#include "edits/edit.h"
#include "edits/facts.h"
#include "tree/node.h"

// Likeliest first, and no two alike. The result points into no argument. Without a tree, only flags change.
EditList edits_propose(Arena *arena, const Facts *facts, const Diagnosis *diagnosis, const Tree *tree);

// Whether a kind of edit is asked about the finding. What it then offers depends on the source.
bool edits_may_answer(const Finding *finding);
