// Places in the source, as a cubin's line table records them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

typedef struct FileRecord {
    const char *path;        // one record a path in each cubin
    uint64_t size, modified; // at build time; 0 where unknown
    bool is_toolkit;         // a header of the CUDA toolkit or of the system, not the user's to edit
    bool is_library;         // that, or a header of CUTLASS, CuTe, CUB, Thrust, libcu++ or PyTorch
} FileRecord;

typedef struct Location {
    const FileRecord *file;
    uint32_t line;
    const struct Location *caller; // where this code was inlined, or NULL
    bool is_all_toolkit; // known to be, callers included, which spares the walk through a library's deep inlining
} Location;

// The code from `offset` up to the next row's came from `location`, which is NULL where that is unknown.
typedef struct LineRow {
    uint64_t offset;
    const Location *location;
} LineRow;
typedef LIST(LineRow) LineRowList;

const Location *location_outermost(const Location *location); // NULL for NULL

// The innermost frame outside the toolkit's headers; NULL if there is none. Its caller leads to the next such frame.
const Location *location_user_frame(const Location *location);

// That frame, or else the innermost of all. NULL for NULL.
const Location *location_in_user_code(const Location *location);

// Compares file and line alone. NULL equals only NULL.
bool location_same_line(const Location *a, const Location *b);

// A number that is equal for equal lines of one cubin. 0 for NULL.
uint64_t line_key(const Location *location);
