// Makes sense of the paths in a cubin's line table.
#pragma once

#include "base/arena.h"
#include "binary/location.h"

// Fills in `path`, `is_toolkit` and `is_library` from a folder (or NULL) and a name, as ptxas wrote them.
FileRecord file_record_make(Arena *arena, const char *folder, const char *name);

// A path as it stands between the quotes of PTX's .file, without its escapes.
const char *file_record_unescape(Arena *arena, const char *path);
