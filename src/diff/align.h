// Lines up two sequences, of source lines or of instructions.
#pragma once

#include "base/list.h"

#define UNMATCHED UINT32_MAX

typedef LIST(uint64_t) KeyList;

// For each item of `a`, the index of its match in `b`, or UNMATCHED. Matches ascend. They are as many as can be
// wherever the two differ in fewer than a few hundred places at a stretch.
uint32_t *align_keys(Arena *arena, KeyList a, KeyList b);
