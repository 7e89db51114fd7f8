// One document in, one format out.
#pragma once

#include "render/document.h"

void render_text(Printer *printer, const Document *document);

// For a pull request's comment, so it stops short of GitHub's limit. Nothing of the user's becomes markup or a link.
void render_markdown(Text *out, const Document *document);

// The Chrome trace format, which Perfetto opens.
void render_trace(Text *out, const struct Timeline *timeline);

typedef struct PageOptions {
    const char *subject; // what the command was given, for the title
    unsigned jobs;
    bool holds_all_code; // however large that makes the file
} PageOptions;

// One file that needs no network. docs/html.md describes it.
void render_page(Text *out, const Document *document, const PageOptions *options);
