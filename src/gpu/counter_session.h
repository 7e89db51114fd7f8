// What the three kinds of reading share.
#pragma once

#include "base/map.h"
#include "gpu/counters.h"
#include "gpu/cupti.h"

typedef struct CounterSession {
    Arena *arena;
    const CountedLaunch *launch;
    Error *error;
    CUcontext context;
    CUdevice device;
    const char *chip;
    CounterList *counters;
    Map positions; // from function and offset to one more than an index into `counters`
} CounterSession;

// Loads CUPTI's profiler, and finds the chip: that of the current context, or without a launch the first.
bool session_open(CounterSession *session);

bool session_check(const CounterSession *session, const char *call, CUptiResult result);
#define CALL(function, ...) session_check(session, #function, cupti.function(__VA_ARGS__))

// Both wait for the GPU.
bool session_prepare(const CounterSession *session);
bool session_launch(const CounterSession *session);

// Finds the instruction's row, or adds it.
InstructionCounters *session_row(CounterSession *session, const char *function, uint64_t offset);

bool totals_warm_up(const CounterSession *session);
bool counts_warm_up(const CounterSession *session);
