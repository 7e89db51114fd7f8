// Picks instructions of every kind out of binaries. They go to FOLDER/sm_NN.bin, as the compiler made them.
#pragma once

#include "base/map.h"
#include "binary/cubin.h"
#include "sass/form.h"

enum { RECENT_WORDS = 1 << 16 };

typedef struct Sampler {
    const char *folder;
    void (*also)(const Cubin *cubin); // is shown each cubin; may be NULL
    Arena arena;
    Map patterns, taken, files;
    uint64_t recent[RECENT_WORDS]; // hashes: most words repeat, and need no second look
} Sampler;

// What tells forms of one opcode apart: the modifiers, and which registers are the zero register.
uint64_t sampler_pattern(Word word);

// False if a file could not be read or written, which it has then said.
bool sampler_run(Sampler *sampler, char **paths, int count);
