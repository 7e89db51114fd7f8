// The cards that stand under source lines: findings, and what a command says of a line.
#pragma once

#include "html/blocks.h"
#include "input/input.h"

// Appends a note, and returns it.
json_t *notes_add(json_t *notes, Style style, const char *label, const char *message, Place place);

// `prefix` goes before its label, and `entry` is the kernel that has it.
json_t *notes_add_finding(json_t *notes, const char *prefix, const Finding *finding, const KernelEntry *entry);

json_t *note_blocks(json_t *note);
