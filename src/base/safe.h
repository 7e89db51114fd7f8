// Makes untrusted text, such as names, paths and source, safe to show.
#pragma once

#include "base/text.h"

// Writes control characters, bidirectional controls and invalid UTF-8 as visible escapes such as \x1b and \u202e.
// Returns how many terminal columns the addition takes.
unsigned safe_add(Text *text, const char *bytes, size_t size);

// The same for a text of several lines: line ends and tabs are kept.
const char *safe_lines(Arena *arena, const char *string);

// The same for an error, which is one line unless a colon and a line end bring in the words of another program.
const char *safe_message(Arena *arena, const char *message);

// Valid UTF-8, as JSON needs: each stray byte becomes U+FFFD.
const char *safe_utf8(Arena *arena, const char *string);

// The longest start of the string that has at most `size` bytes and splits no character.
size_t safe_prefix(const char *string, size_t size);
