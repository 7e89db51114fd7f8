// Whether what a line computes can still reach an output, judged from names alone. In doubt, it can.
#pragma once

#include "source/source.h"

typedef enum LineFate {
    LINE_NO_CODE, // blank, comment, directive, braces, or a declaration without a value
    LINE_DEAD,    // nothing uses its results; also a pure function that only dead statements call
    LINE_UNKNOWN, // no file, outside any function, or not seen to be live in a function with goto or opaque macros
    LINE_LIVE,    // at least one statement or declarator on it is
} LineFate;

LineFate source_line_fate(const SourceFile *file, uint32_t line);

// Both lists are sorted, have no repeats, and hold every line of a statement that spans several.

// The statements, live or dead, that read what the line assigns or that its conditions control. For a line that
// returns a value, the calls of its function. The line itself is listed if it feeds itself.
IndexList source_line_users(Arena *arena, const SourceFile *file, uint32_t line);

// The statements that call a function of this name.
IndexList source_call_lines(Arena *arena, const SourceFile *file, const char *name);
