// GPU architectures: their names, and which code runs on which.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct Arch {
    uint16_t sm; // 90 for sm_90; 0 for none
    char suffix; // 'a', 'f' or 0
} Arch;

enum { OLDEST_SM = 75, NEWEST_SM = 121, DEFAULT_SM = 90 };
enum { MAX_REGISTERS = 255, MAX_THREADS = 1024 }; // of a thread; of a block. The same on all of them

// Reads "sm_90", "sm_90a", "compute_90", "90" or "9.0", of any age.
bool arch_from_name(const char *name, Arch *arch);

// The same for a name that the user typed: says what is wrong with it, and refuses what cuwhy cannot read.
bool arch_parse(const char *name, Arch *arch, Error *error);

bool arch_is_supported(Arch arch); // true past NEWEST_SM too, where nvdisasm does the decoding
bool arch_check_supported(Arch arch, Error *error);
const char *arch_name(Arena *arena, Arch arch); // such as "sm_90a"
bool arch_equal(Arch a, Arch b);

// Whether a GPU runs machine code that was built for `code`.
bool arch_runs_on(Arch code, Arch gpu);

// Whether PTX with that target can be assembled for a GPU.
bool arch_assembles_for(Arch ptx, Arch gpu);
