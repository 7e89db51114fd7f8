// What the user told us of how a kernel is launched. Zeros stand for unknown.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Launch {
    uint32_t block[3], grid[3];
    uint32_t shared_bytes; // dynamic
    bool has_shared_bytes;
} Launch;
