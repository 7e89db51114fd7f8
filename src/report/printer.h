// Builds text for a terminal. Whatever passes through is made safe, so callers may print users' names and source.
#pragma once

#include "base/list.h"
#include "base/text.h"

enum { PAGE_WIDTH = 100 };

typedef enum Style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_WARNING, STYLE_NOTE, STYLE_FRAME, STYLE_GOOD } Style;

// A sentence with its label, such as "why", for any format to lay out.
typedef struct Detail {
    Style style;
    const char *label, *words;
} Detail;
typedef LIST(Detail) DetailList;

void details_add(Arena *arena, DetailList *details, Style style, const char *label,
                 const char *words); // unless NULL or empty

typedef struct Printer {
    Text text;
    bool has_color;
    unsigned column;
} Printer;

// Line ends count only at the start and the end of the format. All others are escaped.
void print(Printer *printer, Style style, const char *format, ...) __attribute__((format(printf, 3, 4)));

// Fills lines up to PAGE_WIDTH, each starting at the present column, and ends the last.
void print_wrapped(Printer *printer, Style style, const char *words);

// "label: words", wrapped. The second puts it under an excerpt with line numbers this wide. NULL words print nothing.
void print_labelled(Printer *printer, Style style, const char *label, const char *words);
void print_detail(Printer *printer, int gutter, const char *label, const char *words);

void print_remarks(Printer *printer, StringList remarks); // after a gap, if there are any

void print_to_column(Printer *printer, unsigned column);

// An empty line, unless nothing has been printed yet.
void print_gap(Printer *printer);

// A line of source with its tabs expanded, cut short if it is very long, and its line end. Returns the column where
// its code starts.
unsigned print_source(Printer *printer, Style style, const char *line);
