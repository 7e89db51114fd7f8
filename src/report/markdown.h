// Builds Markdown for a pull request comment. Whatever passes through stays text: no markup, link, mention or HTML.
#pragma once

#include "report/report.h"

void check_write_markdown(Text *out, const Report *report);

// The parts that commands share

// Stop adding sections at this size, and the comment stays under GitHub's limit of 65,536 characters.
enum { MARKDOWN_BUDGET = 48000 };

// These three give one line, cut short if it is very long.
const char *markdown_text(Arena *arena, const char *words); // prose, which may quote the user's names
const char *markdown_code(Arena *arena, const char *code);  // a code span, outside a table
const char *markdown_cell(Arena *arena, const char *code);  // a code span in a table's cell

// A fenced block of any number of lines, and an empty line. `language` may be "".
void markdown_add_block(Text *out, const char *language, const char *lines);

// A finding with its place, source, evidence and fix, and an empty line.
void markdown_add_finding(Text *out, const Finding *finding);
