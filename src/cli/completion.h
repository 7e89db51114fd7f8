// What the completion scripts of all shells share: what to offer for each value and operand.
#pragma once

#include "cli/commands.h"

// Each shell's script has a function or a case by the name of each kind.
typedef struct Offer {
    const char *kind; // words, files, folders, sources, inputs, programs, revisions or rules
    StringList words; // fixed choices, offered as well
} Offer;

Offer offer_for_value(Arena *arena, const Option *option);
Offer offer_for_operand(Arena *arena, const Subcommand *command);

// Patterns in lower case for the names of sources, and of the other inputs. Each list ends with NULL.
extern const char *const source_globs[], *const binary_globs[];

// "-I | --block | ...": a shell's pattern for the options that take a value.
void completion_write_valued_options(Text *out);

void completion_write_bash(Text *out);
void completion_write_zsh(Text *out);
