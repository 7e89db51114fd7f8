// The user's variants of a kernel, each compared with the first: by its code, its time and its outputs.
#pragma once

#include "analysis/launch.h"
#include "diff/comparison.h"
#include "gpu/counters.h"
#include "input/kernel.h"
#include "render/document.h"
#include "replay/measure.h"
#include "replay/strict.h"
#include "rules/finding.h"

typedef struct LineCounters {
    Place place;                     // without line information, a NULL file
    uint32_t offset;                 // of its first instruction; without line information, each instruction is a "line"
    uint64_t executed;               // instructions, by warps
    uint64_t sectors, ideal_sectors; // of global memory
    uint64_t passes, ideal_passes;   // over shared memory
    uint64_t samples;                // of the program counter. A load's wait lands on the line that uses its result
    const char *stall;               // the commonest reason, in plain words; or NULL
} LineCounters;
typedef LIST(LineCounters) LineCounterList;

// Most sampled first. The result points into neither argument.
LineCounterList line_counters(Arena *arena, const Kernel *kernel, CounterList counters);

// The user's variants of a kernel, each compared with the first: by its code, its time and its outputs.

typedef struct CountedLine {
    LineCounters counters;
    const char *source; // or NULL
} CountedLine;

typedef struct Variant {
    // Given.
    const char *path;
    const KernelEntry *entry;
    const Capture *capture;
    Launch launch; // zeros for what the capture decides; bench_run fills them in

    Comparison comparison; // with the first, unless it is the first
    bool is_twin;          // the same code and launch as the first, so that it was not timed itself
    Measurement measurement;
    StrictVerdict strict; // zeroed for the first, and for one that could not be checked
    Conditions conditions;
    Limit limit; // the model's, given its measured time; zeroed without one
    LIST(CountedLine) lines;
    const char *counters_failure;
} Variant;

typedef struct Bench {
    LIST(Variant) variants;
    CaptureList launches; // the first variant's capture, and others of its kernel
    Method method;
    bool forces_timing, wants_counters;
    Progress *progress;
    StringList remarks; // on how the inputs were built
    Revision revision;  // of the first variant; zeroed without --git

    const Layout *layouts;       // of the first variant's outputs
    Difference repeat;           // of the first variant's outputs from its own, if that was looked at
    const StrictLaunch *checked; // by launch; NULL if no variant was checked
} Bench;

// Variants that crash or hang have a `measurement.failure`. False only if a capture cannot be replayed.
bool bench_run(Arena *arena, Bench *bench, Error *error);

// In microseconds, how long copying the bytes that the variant changed takes at the measured rates; 0 if unknown.
double variant_copy_us(const Variant *variant);

// The one that the user gave, or else that of the largest output.
ElementType bench_output_type(const Bench *bench);

StringList bench_remarks(Arena *arena, const Bench *bench); // sentences on what limits the result

Document *bench_describe(Arena *arena, const Bench *bench);
void bench_write_json(Text *out, const Bench *bench, StringList problems);
