// Limits on what a binary may claim, each well above anything real. docs/limits.md says what happens past each.
#pragma once

#include <stdbool.h>

#include "base/bytes.h"

enum {
    MOST_SECTIONS = 1 << 22,     // in one ELF file
    MOST_REPEATS = 8,            // sections, names or paths that share bytes may add up to this many times the file
    MOST_IMAGE_BYTES = 1 << 30,  // of one cubin or PTX text, decompressed
    MOST_ZSTD_RATIO = 1 << 15,   // a block of 4 bytes gives at most 128 KiB
    MOST_CODE_BYTES = 1 << 27,   // in one function's section
    MOST_CALL_STEPS = 1 << 27,   // functions and relocations that the functions of an unlinked cubin reach, summed
    MOST_NAME_BYTES = 1 << 20,   // of a symbol's name
    MOST_DEMANGLED_BYTES = 8192, // a longer name is shown as it is, since the demangler works on the stack
    MOST_NAME_PARTS = 1 << 18,   // likewise, with its back references written out
    MOST_PATH_BYTES = 1 << 14,   // of a path in a line table, where an escape takes four
    MOST_INLINE_DEPTH = 1024,    // deeper frames lose their callers
    MOST_FOLDER_DEPTH = 64,
};

// Parts that share their bytes could make us read a file over and over, so each takes its size from a common room.
static inline uint64_t room_for(Bytes whole)
{
    return (uint64_t)MOST_REPEATS * whole.size;
}

static inline bool room_take(uint64_t *room, uint64_t size)
{
    bool fits = size <= *room;
    *room = fits ? *room - size : 0;
    return fits;
}

// How the message about a broken binary ends.
#define DAMAGED "; the file is cut short or damaged, so build or copy it again"
