// Describes the work that one build has and the other dropped: how much, on which lines, and by which edit.
#pragma once

#include "diff/comparison.h"
#include "diff/edits.h"

// `rich` is the build that would have the work. Fills in `work`, in `arena`, and says whether there is any.
bool lost_work_find(Arena *arena, const Side sides[2], int rich, const Edits *edits, LostWork *work);
