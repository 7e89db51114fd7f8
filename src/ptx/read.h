// Reads a PTX module: one kernel, and the functions that it can reach.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "ptx/program.h"

typedef bool PtxNameTest(const char *name, const void *context);

// Reads the first kernel whose name passes the test.
PtxProgram *ptx_read(Arena *arena, Bytes text, PtxNameTest *is_wanted, const void *context, Error *error);
