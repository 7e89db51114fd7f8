// What every page needs besides its command's results.
#pragma once

#include <stdbool.h>

typedef struct HtmlOptions {
    const char *subject; // what the command was given, for the title
    unsigned jobs;
    bool holds_all_code; // however large that makes the file
} HtmlOptions;
