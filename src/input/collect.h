// Finds the GPU code under one path, by content, without compiling or decompressing any of it.
#pragma once

#include "input/unit.h"

typedef struct Collection {
    const char *path;
    CodeUnitList units;
    StringList problems;
    const char *remark;   // on what was read in place of what; or NULL
    bool is_of_includers; // its units are the sources that include the path
    bool is_shared;       // some of those were left to other paths
    LIST(Bytes) mappings; // the files that the units point into
} Collection;

// Never fails: what is wrong is in `problems`. Inside a folder or archive, files without GPU code are passed over.
Collection collect(Arena *arena, const char *path, const BuildOptions *options);
void collection_free(Collection *collection);
