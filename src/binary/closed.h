// NVIDIA's closed libraries, whose licence forbids disassembling them.
#pragma once

#include "base/error.h"

// Fails, with the reason, if the file name or SONAME is one of theirs. NULL passes.
bool closed_library_check(const char *name, Error *error);
