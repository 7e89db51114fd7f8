// Gives back the memory of a cubin that is not needed yet, or any more, and unpacks it again at the same address. What
// was read from it stays good, but its bytes and the names in them may be used only between a take and its return.
#pragma once

#include "binary/fatbin.h"

typedef struct Shelf Shelf;

// `bytes` is what image_unpack gave. The others allow NULL, for a cubin that stays.
Shelf *shelf_put_away(Arena *arena, const Image *image, Bytes bytes);

// Call it once for each take to come, before the first. The last return puts the cubin away again, and
// another round may then start.
void shelf_expect(Shelf *shelf);

// Many threads may call these at once. A take that fails needs its return too.
bool shelf_take(Shelf *shelf, Error *error);
void shelf_return(Shelf *shelf);

// A mapped file's pages are read again when touched. Other memory then holds zeros.
void pages_release(Bytes bytes);
