// The way out, where a path of a project could not be used as it was given.
#pragma once

#include "toolchain/build.h"

// Such as "build/compile_commands.json has the flags for it: try -p build", if a database nearby knows the path and the
// one of -p does not. Else NULL. Such a database is never used unasked, since its flags can name programs to run.
const char *advice_on_database(Arena *arena, const char *path, const BuildOptions *options);

// The same, or else for a header, how to reach the source that includes it. NULL if there is nothing to say.
const char *advice_on_source(Arena *arena, const char *path, const BuildOptions *options);

// What to name in place of a file that holds no CUDA code.
const char *advice_on_other_file(Arena *arena, const char *path);

// Adds to the message of a path that does not exist, if it looks like an option's value.
void advice_on_missing(const char *path, Error *error);

// Adds the advice to the message of a failed compilation.
void advice_on_failure(const char *path, const BuildOptions *options, Error *error);
