// What is known of how a kernel is launched. Zeros stand for unknown.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/memory_kind.h"

typedef struct Launch {
    uint32_t block[3], grid[3];
    uint32_t shared_bytes; // dynamic
    bool has_shared_bytes;
    const struct Gpu *gpu; // NULL for the usual one of the kernel's architecture

    Bytes arguments;      // the parameter block
    const bool *is_given; // for each byte of it; NULL if all are
    uint32_t appended;    // the last argument, if an edit has added it to those of the capture; else 0
    const char *file;     // of the launch statement or comment that this was read from, or NULL
    uint32_t line;
    uint32_t triton_stages; // num_stages, if it was read from the metadata in Triton's cache; else 0

    // Of a launch that was watched; else empty.
    uint32_t carveout; // the preferred percentage of shared memory, plus one; 0 for none
    double measured_us;
    const uint8_t *memory_kinds; // a MemoryKind for each 8 bytes of the arguments: what they point to, if anything
    const uint64_t *extents;     // likewise: the bytes from there to the end of the allocation, or 0. May be NULL

    const struct Observed *observed; // what a replay of it was seen to do; or NULL
} Launch;
