// Whether a kernel uses dynamic shared memory, which a cubin does not record.
#pragma once

#include "analysis/analysis.h"

// The system keeps the first `reserved` bytes of a block's shared memory, and the declared arrays come next.
bool uses_dynamic_shared_memory(const Analysis *analysis, uint32_t reserved);
