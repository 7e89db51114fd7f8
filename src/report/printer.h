// Builds text for a terminal. Whatever passes through is made safe, so callers may print users' names and source.
#pragma once

#include "base/text.h"

enum { PAGE_WIDTH = 100 };

typedef enum Style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_WARNING, STYLE_NOTE, STYLE_FRAME, STYLE_GOOD } Style;

typedef struct Printer {
    Text text;
    bool has_color;
    unsigned column;
} Printer;

// Only the line ends that open or close the format itself start a new line: those in the arguments are escaped.
void print(Printer *printer, Style style, const char *format, ...) __attribute__((format(printf, 3, 4)));

// Fills lines up to PAGE_WIDTH, each starting at the present column, and ends the last.
void print_wrapped(Printer *printer, Style style, const char *words);

// Pads the line with spaces.
void print_to_column(Printer *printer, unsigned column);
