// Where cuwhy and other programs are installed. cuwhy's own places follow from the path of the running code, so an
// installation can be moved, and the injected library gets the same answers as the executable.
#pragma once

#include "base/list.h"

const char *program_in(Arena *arena, const char *folder, const char *name); // its absolute path, or NULL
const char *program_on_path(Arena *arena, const char *name);

// The folder of the running executable, or of the injected library when that asks. It holds no links.
const char *place_of_self(Arena *arena);

// PREFIX, for PREFIX/bin/cuwhy and for PREFIX/lib/cuwhy/libcuwhy_inject.so.
const char *place_of_prefix(Arena *arena);

// What the shell's `pattern` matches under `folder`, whose own name is no pattern. None if that is NULL or empty.
StringList places_under(Arena *arena, const char *folder, const char *pattern);

// The folders of NVIDIA's wheels in the Python environment at `prefix`, each laid out as a toolkit.
StringList places_of_wheels(Arena *arena, const char *prefix);

// Where to look for a part of CUDA that PATH does not lead to: $CUDA_HOME, $CUDA_PATH, `tools` in a build tree, the
// wheels of the Python environment that cuwhy is installed in, and /usr/local/cuda.
StringList places_of_toolkits(Arena *arena);
