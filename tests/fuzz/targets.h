// One target for each reader of untrusted bytes. A target crashes, or aborts in REQUIRE, where its reader is at fault.
#pragma once

#include <stdio.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"

// True if the reader accepted the input.
typedef bool TargetRun(Arena *arena, Bytes input);

// Changes a few bytes in place, in a way that knows the format.
typedef void TargetMutate(Arena *arena, uint8_t *data, size_t size, uint64_t *random);

typedef struct Target {
    const char *name;
    TargetRun *run;
    TargetMutate *mutate; // or NULL
} Target;

TargetRun fuzz_fatbin, fuzz_cubin, fuzz_lines, fuzz_decoder, fuzz_ptx, fuzz_capture, fuzz_events, fuzz_baseline;
TargetMutate mutate_code, mutate_text;

const Target *target_named(const char *name);       // ends the program if there is none
bool target_run(const Target *target, Bytes input); // aborts if it hangs

uint32_t random_below(uint64_t *state, size_t bound);

// Reads both ends, so that ASan sees a pointer or size that is wrong.
void touch(Bytes bytes);
void touch_string(const char *string);

// An exact copy, whose end ASan guards.
Bytes isolate(Arena *arena, Bytes bytes);

#define REQUIRE(condition)                                                                                             \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))
