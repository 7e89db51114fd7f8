// Asks nvdisasm for a cubin's listing.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"

// Lists the sections of the functions with these symbol indices, or all sections if there are none.
bool nvdisasm_list(Arena *arena, const char *nvcc, Bytes cubin, IndexList symbols, Bytes *listing, Error *error);
