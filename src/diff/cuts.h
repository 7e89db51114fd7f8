// Finds the edit that cut eliminated work loose from the kernel's outputs.
#pragma once

#include "diff/losses.h"

// Adds its lines, as they read in each build. The edits must be known.
void cuts_list(Arena *arena, const Losses *losses, SourcePlaceList lines[2]);
