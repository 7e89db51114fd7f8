// Builds text for a terminal. Whatever passes through is made safe, so callers may print users' names and source.
#pragma once

#include "base/list.h"
#include "base/text.h"

typedef enum Style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_WARNING, STYLE_NOTE, STYLE_FRAME, STYLE_GOOD } Style;

typedef struct Printer {
    Text text;
    bool has_color, owes_gap;
    unsigned column;
    unsigned terminal_width; // 0 if there is no terminal, or it does not tell
} Printer;

// Line ends count only at the start and the end of the format. All others are escaped.
void print(Printer *printer, Style style, const char *format, ...) __attribute__((format(printf, 3, 4)));

// Fills lines up to 100 columns or a narrower terminal's, each starting at the present column, and ends the last.
void print_wrapped(Printer *printer, Style style, const char *words);

void print_to_column(Printer *printer, unsigned column);

// One empty line between what came before and what comes next, if there are both.
void print_gap(Printer *printer);

// A line of source with its tabs expanded, cut short if it is very long, and its line end. Returns the column where
// its code starts.
unsigned print_source(Printer *printer, Style style, const char *line);

// With escapes in place of what a terminal would act on. Tabs and line ends of both kinds stay, so that it still
// applies.
void print_patch(Printer *printer, Bytes patch);
