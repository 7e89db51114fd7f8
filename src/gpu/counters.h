// Hardware counters for each instruction of one replayed kernel.
#pragma once

#include "gpu/replay.h"

typedef struct InstructionCounters {
    const char *function; // mangled name of the section's owner
    uint32_t offset;
    uint64_t executed;               // by warps
    uint64_t sectors, ideal_sectors; // of global memory
    uint64_t passes, ideal_passes;   // over shared memory
    uint64_t samples;                // of the program counter
    const char *stall;               // the commonest reason among them, such as "long_scoreboard"; or NULL
    uint64_t stall_samples;          // with that reason
} InstructionCounters;
typedef LIST(InstructionCounters) CounterList;

// Once a process, before any other launch or use of CUPTI in it. If counters are denied, the error says so in one line.
bool counters_collect(Arena *arena, Replay *replay, ReplayKernel *kernel, CounterList *counters, Error *error);
