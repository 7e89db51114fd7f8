// Gives back the memory of a cubin that is not needed yet, or any more, and unpacks it again at the same address. What
// was read from it stays good, but its bytes and the names in them may be used only while it is acquired.
#pragma once

#include "binary/fatbin.h"

typedef struct LazyCubin LazyCubin;

// `bytes` is what image_unpack gave. The others allow NULL, for a cubin that stays.
LazyCubin *lazy_cubin_evict(Arena *arena, const Image *image, Bytes bytes);

// Call it once for each acquire to come, before the first. The last release evicts the cubin again, and
// another round may then start.
void lazy_cubin_expect(LazyCubin *lazy);

// Many threads may call these at once. An acquire that fails needs its release too.
bool lazy_cubin_acquire(LazyCubin *lazy, Error *error);
void lazy_cubin_release(LazyCubin *lazy);
