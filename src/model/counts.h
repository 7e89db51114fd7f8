// What a launch executes. Every count is for the average warp of the blocks that have work.
#pragma once

#include "analysis/analysis.h"

// Of one instruction, summed over its executions.
typedef struct Count {
    float executions, lanes; // those in which some lane takes part; and these lanes
    float followed;          // executions whose addresses were known
    float passes;            // through L1: rounds over its banks, or addresses of constant memory
    float lines, sectors, least_sectors;
    float l2_sectors, dram_sectors; // that L1, and then L2, does not have
    float misses;                   // executions that wait for more than L1
    float far_sectors;              // that the warp had before, but too long ago for L2
    float cold_sectors;             // that DRAM moves if L2 holds nothing at the start
    float thrashed_sectors;   // those of them that L2 has to fetch again one by one, times how much longer that takes
    float turns;              // of an atomic: for each line, the most lanes that share an address
    float targets;            // of an atomic that a replay counted: so many equally busy addresses would queue as long
    uint8_t array;            // in Counts.arrays; 0 if unknown
    bool is_common;           // if not followed: all blocks along some axis of the grid load these addresses
    uint64_t lowest, highest; // of the followed addresses
} Count;

// The memory behind one argument or variable.
typedef struct ArrayUse {
    uint64_t allocated;    // bytes from the argument's address on; 0 if unknown
    double span;           // between the addresses that the launch uses, as far as is known
    double loaded, stored; // bytes that the launch's threads ask for
} ArrayUse;

typedef struct BlockCount {
    float lanes; // on average
    float peak;  // executions of the warp that has most in its thread block, which the others wait for
} BlockCount;

enum { MOST_ARRAYS_SAMPLED = 256, LINES_A_PASS = 4 };

typedef struct Counts {
    Count *of_instruction;
    BlockCount *of_block; // by Block.index; its executions are Block.frequency
    ArrayUse arrays[MOST_ARRAYS_SAMPLED];
    bool is_sampled;             // by executing some of the launch's warps. Else all is worked out from the code
    bool is_observed;            // by a replay, which leaves nothing to guess of how often anything runs
    double blocks, empty_blocks; // with work and without; 0 where the grid is unknown
    double idle_blocks;          // the part of `blocks` that has no work either, as above a diagonal
    double lane_use;             // the largest part of the launched lanes that any piece of the work has
    const Access *widest;        // that piece, or the closest access; may be NULL
    double longest;              // the work of the busiest block, over the average
} Counts;

// How much of the caches a warp can count on, with the other warps that run beside it.
typedef struct CacheShare {
    double l1_bytes, l2_bytes; // of an SM; of the GPU
    double sm_warps, gpu_warps;
    double sms;
} CacheShare;

static inline bool count_is_followed(const Count *count)
{
    return count->followed > count->executions / 2;
}

// How often the launch loads each byte of the instruction's array; 0 if unknown.
static inline double count_repeats(const Counts *counts, const Count *count)
{
    const ArrayUse *array = &counts->arrays[count->array];
    return count->array && count->followed > 0 && array->span > 0 ? array->loaded / array->span : 0;
}

// The Count of a copy to shared memory is that of its load. Its destination has none.
static inline bool access_has_count(const Analysis *analysis, const Access *access)
{
    return analysis->accesses->of_instruction[access->index] == access;
}

void count_scale(Count *count, float factor);

// How many addresses of an atomic the whole grid shares; 0 if many or unknown.
double counts_targets(const Counts *counts, const Access *atomic);

// From the frequencies and the iterations.
void counts_set_chances(const Cfg *cfg);

void counts_measure_lane_use(const Analysis *analysis, Counts *counts);
