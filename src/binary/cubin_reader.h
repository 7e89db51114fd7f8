// Reads a cubin from its bytes.
#pragma once

#include "base/error.h"
#include "binary/cubin.h"

bool cubin_is(Bytes bytes);

// The bytes must outlive the result, which is safe to read from many threads. Of an unlinked cubin, the registers,
// stack and shared memory of a function include those of the callees at hand, as they will after linking.
Cubin *cubin_read(Arena *arena, Bytes bytes, Error *error);
