// What is known of how a kernel is launched. Zeros stand for unknown.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/list.h"
#include "base/memory_kind.h"

// What Triton's cache tells of a kernel.
typedef struct TritonBuild {
    uint32_t stages;       // num_stages
    StringList parameters; // their names; empty if unknown
    StringList unaligned;  // the pointers and integers among them that Triton does not know to be multiples of 16
} TritonBuild;

typedef struct Launch {
    uint32_t block[3], grid[3];
    uint32_t shared_bytes; // dynamic
    bool has_shared_bytes;
    const struct Gpu *gpu; // NULL for the usual one of the kernel's architecture

    Bytes arguments;      // the parameter block
    const bool *is_given; // for each byte of it; NULL if all are
    uint32_t appended;    // the last argument, if an edit has added it to those of the capture; else 0
    uint32_t line;
    const char *file;          // of the launch statement or comment that this was read from, or NULL
    const TritonBuild *triton; // or NULL
    bool is_cupys;             // the kernel comes from CuPy's cache

    // Of a launch that was watched; else empty.
    uint32_t carveout; // the preferred percentage of shared memory, plus one; 0 for none
    double measured_us;
    const uint8_t *memory_kinds; // a MemoryKind for each 8 bytes of the arguments: what they point to, if anything
    const uint64_t *extents;     // likewise: the bytes from there to the end of the allocation, or 0. May be NULL

    const struct Observed *observed; // what a replay of it was seen to do; or NULL
} Launch;
