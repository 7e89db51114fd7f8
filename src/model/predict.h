// The time of a whole launch, and what limits it.
#pragma once

#include "model/cost.h"

// All that the time depends on. A rule prices its fix by changing a copy.
typedef struct Workload {
    Cost warp;
    double blocks, empty_blocks; // with work and without
    double block_warps;
    double resident; // blocks that fit on an SM
    double lane_use; // as in Counts
    double longest;  // the work of the busiest block, over the average
} Workload;

// From here on, the busiest block is no longer about as busy as the others.
enum { UNEVEN_BLOCKS = 3 };

// Of the launch.
typedef struct Prediction {
    double us;
    double busy_us[RESOURCE_COUNT]; // if the work were spread over the whole GPU, and the unit ran at its peak
    Resource busiest;
    double start_us;   // of the launch and its blocks, if nothing else took time
    double latency_us; // of the waves, if no warp ever waited for a unit
    double longest_us; // of the busiest block, likewise
    double sms, waves; // that it fills
} Prediction;

Prediction predict(const Gpu *gpu, const Workload *work);

// The same work in `factor` times as many blocks, each with that part of it.
Workload workload_spread(Workload work, double factor);

typedef enum LimitKind {
    LIMIT_NONE,
    LIMIT_LAUNCH,
    LIMIT_THREADS,
    LIMIT_LATENCY,
    LIMIT_DRAM,
    LIMIT_PCIE,
    LIMIT_CACHE,
    LIMIT_COMPUTE,
    LIMIT_ATOMICS,
    LIMIT_SYNC,
} LimitKind;

const char *limit_name(LimitKind kind);

// Whether most of the time goes to a few blocks that outlast the others.
bool waits_for_longest(const Workload *work, const Prediction *prediction);

// `us` is the time that this much work takes, measured or predicted. `measured_us` is the launch's, or 0.
LimitKind limit_of(const Gpu *gpu, const Workload *work, const Prediction *prediction, double us, double measured_us);
