// Reads the statements of one PTX function.
#pragma once

#include "base/error.h"
#include "ptx/program.h"

// Appends them to the program, and sets the function's `first` and `end`. Calls are left to the caller to resolve.
bool ptx_read_body(Arena *arena, PtxProgram *program, uint32_t function, Error *error);
