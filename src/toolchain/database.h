// Reads compile_commands.json.
#pragma once

#include "base/error.h"
#include "base/list.h"

typedef struct DatabaseEntry {
    const char *file;   // a real path
    const char *folder; // where the command runs; absolute
    StringList flags;   // the command's words after the compiler
} DatabaseEntry;
typedef LIST(DatabaseEntry) DatabaseEntryList;

// `build_dir` is the database, or its folder.
const char *database_path(Arena *arena, const char *build_dir);

// The first entry for the file counts.
bool database_find(Arena *arena, const char *build_dir, const char *source, DatabaseEntry *entry, Error *error);

// The files that exist and are compiled as CUDA, each once, in order of path. Empty if the database cannot be read.
DatabaseEntryList database_list_cuda(Arena *arena, const char *build_dir);
