// What each instruction costs the average warp: the cycles for which it keeps each unit busy, and those that the warp
// itself waits.
#pragma once

#include "model/counts.h"
#include "model/gpu.h"

enum { SCHEDULERS = 4 }; // of an SM
#define ISSUE_CYCLES (1.0 / SCHEDULERS)

typedef enum Resource {
    // Of one SM
    RESOURCE_ISSUE,
    RESOURCE_FLOAT, // with integer multiplies
    RESOURCE_INTEGER,
    RESOURCE_DOUBLE,
    RESOURCE_SPECIAL, // conversions and reciprocals
    RESOURCE_TENSOR,
    RESOURCE_TEXTURE,
    RESOURCE_TMA,
    RESOURCE_L1,   // with shared and constant memory
    RESOURCE_PORT, // between the SM and L2
    RESOURCE_SHARED_ATOMIC,
    RESOURCE_OTHER, // what only a rule knows of, such as printf

    // Of the whole GPU, counted at one SM's part of it
    RESOURCE_L2,
    RESOURCE_DRAM,
    RESOURCE_PCIE, // to pinned host memory
    RESOURCE_ATOMIC,
    RESOURCE_LOCK,
    RESOURCE_COUNT,

    // The time of a warp that has the GPU to itself
    WAIT_INSTRUCTIONS = RESOURCE_COUNT,
    WAIT_MEMORY,
    WAIT_BARRIERS,
    COST_PARTS
} Resource;

typedef struct Cost {
    float cycles[COST_PARTS];
} Cost;

static inline void cost_add(Cost *sum, Cost cost, double factor)
{
#pragma GCC unroll 32
    for (int part = 0; part < COST_PARTS; part++)
        sum->cycles[part] += cost.cycles[part] * (float)factor;
}

const char *resource_name(Resource resource); // such as "DRAM" or "the FP64 pipe"

// Cycles of one SM for a sector, when all SMs share so many GB/s.
double sector_cycles(const Gpu *gpu, double bandwidth);

// One figure for the work in a cost, whatever the launch: a smooth maximum of the units.
double cost_time(Cost cost);
double cost_latency(Cost cost);

// The work that falls to one part of a total. The parts add up to the total's, and a part counts for more the
// busier the units are that it uses.
double cost_part(Cost total, Cost part);

// The part of the work that goes with `saved`.
double cost_share(Cost total, Cost saved);

// Of so many ordinary integer instructions.
Cost cost_of_instructions(const Gpu *gpu, double count);

// All that goes if an instruction goes and its bytes are still needed.
Cost cost_on_chip(Cost cost, double factor);
