// Times launches, sets the state of the L2 cache before them, and measures how fast memory is copied. All of it needs
// an open Replay, and keeps what it allocates until the process ends.
#pragma once

#include "gpu/replay.h"

typedef struct Timer Timer;

// Reads the GPU's own timestamps through CUPTI, or else uses events. One Timer in a process.
Timer *timer_open(Arena *arena, Error *error);
bool timer_uses_events(const Timer *timer);
const char *timer_device_name(const Timer *timer);

// Launches, and waits. The time is 0 if CUPTI gave none.
bool timer_launch(Timer *timer, Replay *replay, ReplayKernel *kernel, double *us, Error *error);

bool timer_flush_cache(Timer *timer, Error *error);

// Bytes that are written back from the host, which unlike a copy within the GPU evicts nothing else from L2.
typedef struct Rollback {
    uint64_t address;
    Bytes bytes;
} Rollback;

bool rollback_pin(Rollback *rollback, Error *error); // moves its bytes to pinned memory
bool rollback_apply(const Rollback *rollback, Error *error);

// In bytes copied a microsecond, within the GPU's memory or from there to pinned host memory. 0 if memory is short.
double timer_copy_rate(Timer *timer);
double timer_pcie_rate(Timer *timer);

// Makes a green context current that has about half of the SMs, or exactly `part` of them; and the whole GPU's again.
bool sms_confine(double *part, Error *error);
bool sms_release(Error *error);

// Likewise with about `wanted` SMs, or half for 0. The context is kept for the next call.
bool sms_confine_to(uint32_t wanted, uint32_t *given, Error *error);
