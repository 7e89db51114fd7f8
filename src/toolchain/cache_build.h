// Keeps what a compilation left in its scratch folder, and puts it back when all that went into it is the same.
#pragma once

#include <time.h>

#include "base/process.h"
#include "toolchain/cache.h"
#include "toolchain/overlay.h"

typedef struct Recipe {
    Command command;         // its `tmpdir` is the scratch folder
    Bytes ptx;               // the input, unless that is source
    StringList preprocessor; // the flags that are not in the command
    OverlayList overlays;
    const char *overlay_root; // NULL without overlays
    bool keeps_ptx;
} Recipe;

typedef struct CachedBuild CachedBuild;

// NULL if there is no cache, or if this build cannot be kept in it. The other two allow NULL.
CachedBuild *cached_build_open(Arena *arena, CacheOptions options, const Recipe *recipe);

// The files are "out.cubin", "notices" and perhaps "input.ptx". To save a build of source, "dependencies" must be there
// too.
bool cached_build_restore(CachedBuild *build, bool *is_unlinked, StringList *files_read);
void cached_build_save(CachedBuild *build, bool is_unlinked);

// One digest of all that a compilation saw of the file system, taken without running the preprocessor.

typedef struct Inputs {
    const char *here;   // where the compiler runs
    StringList folders; // searched for headers
    StringList files;   // that it read
    OverlayList texts;  // that it read in place of files, and flags that may name headers
} Inputs;

// False if the result must not be kept: it holds the time of day, or a file has changed since `start`.
// `asks_by_macro` says that a __has_include takes its name from a macro, so that the digest lacks its answer.
bool inputs_digest(const Inputs *inputs, struct timespec start, Digest *digest, bool *asks_by_macro);
