// Looks a source file up in compile_commands.json.
#pragma once

#include "base/error.h"
#include "base/list.h"

typedef struct DatabaseEntry {
    const char *folder; // where the command runs; absolute
    StringList flags;   // the command's words after the compiler
} DatabaseEntry;

// `build_dir` is the database, or its folder. The first entry for the file counts.
bool database_find(Arena *arena, const char *build_dir, const char *source, DatabaseEntry *entry, Error *error);
