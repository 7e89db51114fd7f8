// Runs the user's program, and saves a launch of each kernel that matters.
#pragma once

#include "replay/program.h"

typedef struct GatherRequest {
    StringList program; // and its arguments
    StringList globs;   // as for --kernel; none for any kernel
    bool takes_all;     // each kernel that they match matters
    TimeWindow window;
    uint64_t max_bytes; // of memory in one capture; 0 for the default
    // Gets a sentence before each run of the program, to show to the user.
    void (*tell)(const char *sentence);
} GatherRequest;

typedef struct GatheredKernel {
    const TraceKernel *kernel; // among the run's
    const char *path;          // of its capture, in a scratch folder; or NULL
    const char *failure;       // why there is none, such as "it is NVIDIA's closed code (cuBLAS)"
    uint64_t index;            // of the saved launch among its process's of the kernel; NO_LAUNCH in a graph
} GatheredKernel;

typedef struct Gathered {
    ProgramRun run;               // the first
    LIST(GatheredKernel) kernels; // costliest first
    uint32_t runs;                // of the program: 1 or 2
} Gathered;

// The kernels that matter make up 80% of the GPU time of those that the globs match, and are at most five. Closed
// kernels are listed if they are among them, but take none of the five places.
// Fails as program_run does. The list is empty if no kernel was seen or none matches.
bool gather_captures(Arena *arena, const GatherRequest *request, Gathered *gathered, Error *error);
