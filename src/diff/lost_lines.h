// Names the source lines whose work was eliminated.
#pragma once

#include "diff/losses.h"

SourcePlaceList lost_lines_list(Arena *arena, const Losses *losses); // of the rich build, in order
