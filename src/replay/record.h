// Runs the user's program and saves one of its launches as a capture file.
#pragma once

#include "replay/program.h"

#define RECORD_DEFAULT_MAX_BYTES (UINT64_C(4) << 30)

typedef struct RecordRequest {
    StringList program;      // and its arguments
    StringList globs;        // as for --kernel; none for any kernel
    StringList stable_names; // if any, only kernels whose name_stable is among them
    bool has_index;          // without one, the costliest launch
    uint64_t index;          // among the launches of the chosen kernel, from 0
    uint64_t max_bytes;      // of memory to save; 0 for the default
    const char *path;        // of the file to write
    bool keeps_others;       // also a few unlike launches of the kernel, in the same run: see request_other_path
} RecordRequest;

// All launches of a kernel in one run.
typedef struct KernelTotal {
    uint64_t launches, ns;
} KernelTotal;

typedef struct Recording {
    uint64_t index;      // of the launch that was saved, or of the graph's node
    int status;          // the program's exit status, or 128 plus a signal
    KernelTotal total;   // in the first run
    StringList launched; // the mangled names of all the program's kernels
} Recording;

// A first run of the program finds the costliest kernel and launch, unless an index comes with one glob or one name:
// then the first kernel to match is taken. Succeeds if the file was written, even if the program then failed.
bool record_launch(Arena *arena, const RecordRequest *request, Recording *recording, Error *error);

// For a CaptureTarget that a later run must meet.
uint64_t record_telling_hash(const ProgramRun *run, const TraceKernel *kernel);

// Fails with the reason unless the launch was saved.
bool record_read_answer(Arena *arena, const char *path, const ProgramRun *run, Error *error);
