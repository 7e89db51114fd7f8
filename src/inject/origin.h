// Tells the code of NVIDIA's closed libraries, which may be timed but never saved or disassembled.
#pragma once

#include "base/bytes.h"

enum { LONGEST_ORIGIN = 64 };

// Each gives "" for open code.
typedef struct Origin {
    char closed_library[LONGEST_ORIGIN];
} Origin;

// By the library that made the driver call which this thread is in.
Origin origin_of_caller(void);

// By the names of its kernels, which is all that is left to go on when a library was linked statically.
Origin origin_of_name(const char *mangled_name);
Origin origin_of_cubin(Bytes cubin);
