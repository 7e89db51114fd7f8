// What a page is made of, as the JSON that its script draws; page/model.js has the types. Every string passes through
// `html_text`, and the script sets it as text, never as markup.
#pragma once

#include <jansson.h>

#include "report/printer.h"
#include "rules/finding.h"

// With controls and invalid UTF-8 as visible escapes. Null for NULL.
json_t *html_text(const char *string);

json_t *html_tone(Style style);

// Adds "file" and "line" to the object, and returns it.
json_t *html_with_place(json_t *object, Place place);

// Cells of tables and bar charts. A value sorts the column, and a share of 1 fills the cell's bar.

json_t *cell_text(Style style, const char *text);
json_t *cell_value(Style style, double value, const char *text);
json_t *cell_count(uint64_t count);
json_t *cell_share(Style style, double share, const char *text);
json_t *cell_blank(void);

// Takes over the cells, which end with NULL.
json_t *cells_of(json_t *first, ...) __attribute__((sentinel));

// Each of these appends a block to an array of them.

void blocks_say(json_t *blocks, Style style, const char *label, const char *words); // NULL words add nothing
void blocks_say_each(json_t *blocks, Style style, const char *label, StringList sentences);
void blocks_say_details(json_t *blocks, DetailList details);

// The titles are parted by '|'. Returns the array of rows, each an array of cells.
json_t *blocks_add_table(json_t *blocks, const char *caption, const char *titles);

// Pairs of bars, one pair a source line. Returns the array for bars_add, which returns its row.
json_t *blocks_add_bars(json_t *blocks, const char *caption, const char *first_series, const char *second_series);
json_t *bars_add(json_t *bars, Style style, Place place, const char *label, const char *source, json_t *cells);

// Histograms of times. Returns the array for timings_add.
json_t *blocks_add_timings(json_t *blocks, const char *caption);
void timings_add(json_t *timings, const char *label, double median_us, const double *times_us, uint32_t count);

// Lines that start with '+', '-', '@' or a space. Unless `file` is empty, the page offers to save it.
void blocks_add_patch(json_t *blocks, const char *caption, const char *text, Bytes file);
