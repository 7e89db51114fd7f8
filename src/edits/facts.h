// What the edits need to know of the machine code, and of how it was built. No kind sees the analysis.
#pragma once

#include "binary/location.h"
#include "model/estimate.h"
#include "rules/finding.h"

typedef enum Mark {
    MARK_LOCAL = 1 << 0,       // reaches local memory, other than to spill
    MARK_CALLS_LOCAL = 1 << 1, // an inlined call does
    MARK_OUTLINED = 1 << 2,    // lies in a function that was not inlined
    MARK_DIVIDES = 1 << 3,     // floats, exactly
    MARK_CONVERTS = 1 << 4,    // between float and double
    MARK_SCALES = 1 << 5,      // tests for a denormal float, to scale it
} Mark;

// A line of the user's that has instructions, or a call that was inlined.
typedef struct CodeLine {
    const FileRecord *file;
    uint32_t line;
    unsigned marks;
    double share;      // of the kernel's work, with that of the calls that were inlined here
    double executions; // for the average warp, of its busiest instruction
    double iterations; // of the loop that it closes in the machine code, so after unrolling, each time it is entered
    bool knows_iterations; // they are no guess
    bool is_rolled;        // that loop holds its body only once
    double loop_share;     // of all instructions run, those directly in the loop that it closes
    uint32_t loop_length;  // in instructions
} CodeLine;

// The first access that a finding blames.
typedef struct Width {
    uint32_t piece_bytes, run_bytes; // zeros if there is none
} Width;

// What a launch passed for one parameter.
typedef struct ArgumentValue {
    bool is_known;
    Bytes bytes;
    int64_t value;     // its first 8 bytes at most, with their sign extended; so also a pointer's address
    MemoryKind memory; // that it points to, in a watched launch
    uint64_t extent;   // the bytes from there to the end of the allocation; 0 if unknown
} ArgumentValue;

typedef struct Facts {
    const Launch *launch;          // never NULL; zeros stand for unknown
    LIST(ArgumentValue) arguments; // by parameter
    const Gpu *gpu;
    Limit limit;
    Workload work;                 // its blocks with work and without, and how even that is
    bool is_observed;              // a replay counted what ran
    LIST(CodeLine *) lines, loops; // the second: those that jump back, as their loop was not unrolled away
    Width *widths;                 // by finding
    const ArchFacts *arch;
    Demand demand;
    Occupancy occupancy;
    uint32_t register_cap;  // 0 for none
    uint32_t bound_threads; // of its launch bounds, or 0
    unsigned marks;         // of all lines, and of code without one
    bool is_debug, knows_block;
    bool loads_after_store;  // in global memory
    bool has_equal_pointers; // among the arguments of a watched launch
} Facts;

Facts facts_gather(Arena *arena, const Estimate *estimate, const Diagnosis *diagnosis);
