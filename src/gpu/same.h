// Compares memory on the GPU, which is a hundred times faster than bringing it to the host.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// True only if the two are known to hold the same bytes. It launches a kernel in the current context, and waits.
bool memory_is_same(uint64_t left, uint64_t right, size_t size);
