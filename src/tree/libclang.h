// Finds libclang and the headers that come with it, and runs it in a child process.
#pragma once

#include "base/error.h"
#include "toolchain/overlay.h"

typedef struct Libclang {
    const char *library;
    const char *resources; // the folder whose `include` holds clang's own headers
    int version;           // of those; 0 if their folder does not say
} Libclang;

// $CUWHY_LIBCLANG, or else the newest in cuwhy's Python environment, $CONDA_PREFIX and the system. It loads nothing.
bool libclang_find(Arena *arena, Libclang *found, Error *error);

#define LIBCLANG_ADVICE                                                                                                \
    "install libclang 22, as with `sudo apt-get install libclang1-22 libclang-common-22-dev`, or name it in "          \
    "CUWHY_LIBCLANG"

typedef struct ParseOrder {
    const char *library, *source;
    StringList flags;
    OverlayList overlays;
    const char *scratch, *folder; // for its files; where it runs, or NULL
    double deadline;
} ParseOrder;

bool libclang_parse(Arena *arena, const ParseOrder *order, Bytes *wire, Error *error);
