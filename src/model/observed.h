// What a replay of one launch was seen to do. The model prefers it to its own counts, and the rules to its prices.
#pragma once

#include "base/map.h"
#include "model/cost.h"

// Why a warp did not issue, when its program counter was sampled.
typedef enum Stall {
    STALL_NONE,    // it issued, or was ready to
    STALL_MEMORY,  // for a global, local or texture access (long scoreboard)
    STALL_RESULT,  // for shared memory or a slow instruction (short scoreboard)
    STALL_DELAY,   // the fixed time of the instruction before, or a branch
    STALL_QUEUE,   // its memory unit was full
    STALL_PIPE,    // its arithmetic pipe was
    STALL_BARRIER, // or a fence, or sleep
    STALL_OTHER,
    STALL_KINDS
} Stall;

// What is known of an instruction; a set of these.
enum {
    SEEN_EXECUTIONS = 1, // with `lanes`
    SEEN_REQUESTS = 2,   // with `request_lanes`
    SEEN_SECTORS = 4,    // with `least_sectors`
    SEEN_PASSES = 8,
    SEEN_ADDRESSES = 16, // `lines`, `turns`, `lowest` and `highest`
    SEEN_MISSES = 32,    // `l2_sectors`, `cold_sectors` and `warm_sectors`
    SEEN_TARGETS = 64,
};

// Totals of the whole launch. The words mean what they do in Count.
typedef struct ObservedInstruction {
    unsigned seen;
    double executions, lanes;       // warps that came to it, whatever its guard said; and their active lanes
    double requests, request_lanes; // of an access: those that its guard let in
    double sectors, least_sectors, passes, lines, turns;
    double l2_sectors;                 // that missed L1, or were written
    double cold_sectors, warm_sectors; // that DRAM moved: with L2 empty at the start, or as the same launch left it
    uint64_t lowest, highest;          // of its addresses
    double targets;                    // of an atomic: so many equally busy addresses would queue as long
    double samples[STALL_KINDS];       // where the warp stood, which is not always what it waited for
} ObservedInstruction;

// A finding's saving, from timing the launch without its cause.
typedef struct MeasuredSaving {
    const char *rule;
    uint32_t worst_offset; // which of the rule's findings
    const char *change;    // follows "with": "its atomics made plain stores"
    const char *failure;   // why there is no figure, or NULL
    double share;
    bool is_bound; // the experiment takes away more than a fix can
} MeasuredSaving;

typedef struct Observed {
    uint64_t code_hash;                  // see observed_hash: other code ignores all this
    ObservedInstruction *of_instruction; // by Kernel.code
    double us;                           // of the replay
    bool is_cold;                        // L2 was flushed before it, which came closer to the program's own time

    // The spread of work, by instructions executed. 0 where unknown.
    double working_blocks; // that did more than test their bounds
    double longest_block;  // the busiest thread block over the average working one
    double longest_warp;   // within a block: its busiest warp over its average one, averaged over the blocks

    double half_ratio; // the time on half of the SMs over that on all; 0 if not tried

    // From hardware counters, if `has_counters`. A use is a part of the unit's peak over the whole launch.
    bool has_counters;
    double instructions, dram_bytes, l2_bytes; // the first by warps; the last between the SMs and L2
    float uses[RESOURCE_COUNT];                // negative where there is no counter

    LIST(MeasuredSaving) savings;
} Observed;

static inline uint64_t observed_hash(const Kernel *kernel)
{
    return hash_bytes(kernel->info->code->bytes.data, kernel->info->code->bytes.size, kernel->code.count);
}

static inline bool observed_is_of(const Observed *observed, const Kernel *kernel)
{
    return observed->us > 0 && observed->code_hash == observed_hash(kernel);
}
