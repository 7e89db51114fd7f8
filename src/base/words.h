// Splits a command line as a shell would, but expands nothing.
#pragma once

#include "base/error.h"
#include "base/list.h"

// Honours quotes and backslashes, and appends to `words`. Fails on a quote that is not closed.
bool words_split(Arena *arena, const char *line, StringList *words, Error *error);
