// What changed between two builds of a kernel, for the pages of `diff` and `bench`.
#pragma once

#include "diff/comparison.h"
#include "html/document.h"

// The warning on removed work, reasons, figures, and a chart of the lines that changed.
void comparison_add_blocks(Arena *arena, json_t *blocks, const Comparison *comparison);

// Shades the lines that were edited or eliminated in one of its builds.
void comparison_mark(Arena *arena, ShownBuild *build, const Comparison *comparison, int side);
