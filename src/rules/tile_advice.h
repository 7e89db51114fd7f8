// bank-conflict's advice for tiles that move in aligned pieces: by ldmatrix, stmatrix, cp.async, TMA or wgmma.
#pragma once

#include "rules/rule.h"

// The side of an instruction that is in shared memory: of an asynchronous copy, its destination.
const Access *shared_side(const Check *check, uint32_t index);

// How many of a copy's first lanes read side by side, which shows how long the rows of its source are.
unsigned lanes_in_row(const Check *check, const Access *destination);

// A layout for each tile of the group, the worst first. NULL if that is no such tile.
const char *advise_on_tiles(const Check *check, Finding *finding, const Group *group);
