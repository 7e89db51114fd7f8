// Hardware counters of one replayed kernel: totals of the launch, and samples and counts for each instruction.
// Where they are denied or missing, the error says why in one line.
#pragma once

#include "base/text.h"
#include "gpu/replay.h"

typedef struct CountedLaunch {
    Replay *replay;
    ReplayKernel *kernel;
    double us; // about how long it takes; 0 if unknown

    // Runs before each launch, of the kernel or a copy of it. If NULL, the memory is restored.
    bool (*prepare)(const void *context, ReplayKernel *kernel, Error *error);
    const void *context;
} CountedLaunch;

// Does the slow part of the set-up ahead of time. It needs cuInit, but takes no context and nothing else on the GPU.
void counters_warm_up(void);

typedef enum Metric {
#define METRIC(name, counter) METRIC_##name,
#include "gpu/metrics.def"
    METRIC_COUNT
} Metric;

// Of one counter. A GPU has many of each unit, such as SMs or slices of L2.
typedef struct MetricTotal {
    bool is_known;              // this chip has it
    double sum;                 // over all of them
    double busy_us, busiest_us; // that the average one and the busiest need for their part, at their peak rate
} MetricTotal;

bool counters_read_totals(Arena *arena, const CountedLaunch *launch, MetricTotal totals[METRIC_COUNT], Error *error);

// What CUPTI calls the state of a sampled warp.
typedef enum StallReason {
    REASON_LONG_SCOREBOARD,
    REASON_SHORT_SCOREBOARD,
    REASON_LG_THROTTLE,
    REASON_MIO_THROTTLE,
    REASON_TEX_THROTTLE,
    REASON_MATH_PIPE_THROTTLE,
    REASON_BARRIER,
    REASON_MEMBAR,
    REASON_DRAIN,
    REASON_NO_INSTRUCTIONS,
    REASON_IMC_MISS,
    REASON_BRANCH_RESOLVING,
    REASON_WAIT,
    REASON_NOT_SELECTED,
    REASON_SELECTED,
    REASON_SLEEPING,
    REASON_DISPATCH_STALL,
    REASON_OTHER,
    REASON_COUNT
} StallReason;

// It holds no pointer, so a child process can send it as it is.
typedef struct InstructionCounters {
    uint64_t function; // counters_function_key of the section's owner
    uint32_t offset;
    uint64_t executed, lanes;        // warps that came to it, and their active lanes
    uint64_t guarded_lanes;          // those that its guard let in
    uint64_t sectors, ideal_sectors; // of global memory
    uint64_t local_sectors;
    uint64_t passes, ideal_passes; // over shared memory
    uint64_t samples[REASON_COUNT];
    uint64_t requests; // warps that its guard let into global, shared or local memory
} InstructionCounters;
typedef LIST(InstructionCounters) CounterList;

uint64_t counters_function_key(const char *mangled_name);

// Both add rows to the list, which may then have two for an instruction. CUPTI counts only once in a process.
bool counters_sample(Arena *arena, const CountedLaunch *launch, CounterList *counters, Error *error);
bool counters_count(Arena *arena, const CountedLaunch *launch, CounterList *counters, Error *error);

// Sampling keeps its hold on the counters, which slows no launch, since letting go takes 40 ms. Call this when nobody
// waits, or end the process.
void counters_release(void);

void counters_add(InstructionCounters *sum, const InstructionCounters *row); // all but its place
uint64_t counters_samples(const InstructionCounters *row);                   // for all reasons

void counters_send(Text *out, CounterList rows);
CounterList counters_receive(Arena *arena, Bytes sent);
