// Whether what a line computes can still reach an output, judged from names alone. In doubt, it can.
#pragma once

#include "source/records.h"
#include "source/source.h"

LineFate source_line_fate(const SourceFile *file, uint32_t line);

// Both lists are sorted, have no repeats, and hold every line of a statement that spans several.

// The statements, live or dead, that read what the line assigns or that its conditions control. For a line that
// returns a value, the calls of its function. The line itself is listed if it feeds itself.
IndexList source_line_users(Arena *arena, const SourceFile *file, uint32_t line);

// The statements that call a function of this name.
IndexList source_call_lines(Arena *arena, const SourceFile *file, const char *name);
