// Finds the GPU code under one path, by content, without compiling or decompressing any of it.
#pragma once

#include "input/unit.h"

typedef struct Collection {
    const char *path;
    CodeUnitList units;
    StringList problems;
    LIST(Bytes) mappings; // the files that the units point into
} Collection;

// Never fails: what is wrong is in `problems`. Inside a folder or archive, files without GPU code are passed over.
Collection collect(Arena *arena, const char *path);
void collection_free(Collection *collection);
