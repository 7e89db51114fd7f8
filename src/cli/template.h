// The fixed parts of the man page and the completion scripts, which the build embeds from the files beside this one.
#pragma once

#include "base/text.h"

extern const char template_completion_bash[], template_completion_zsh[], template_manual_roff[];

// A place in a template that is written from the tables.
typedef struct Blank {
    const char *mark; // such as "@COMMANDS@"
    void (*write)(Text *out);
} Blank;

// `blanks` ends with a zeroed row.
void template_fill(Text *out, const char *template, const Blank *blanks);
