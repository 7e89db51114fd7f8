// What cuwhy asks of the injected library, through a file in the trace folder, and where it finds the answers.
#pragma once

#include "gpu/trace.h"

#define ANSWER_SAVED "saved"
#define REFUSAL_CLOSED "it is NVIDIA's closed code (%s); choose another with --kernel"
#define CAPTURE_SUFFIX ".capture"

// One launch to save.
typedef struct CaptureTarget {
    const char *glob, *stable_name, *mangled_name; // the kernel must meet each of these that is not NULL or empty
    uint64_t cubin_hash;                           // and this, unless it is 0
    TraceLaunch launch; // by its index; without one, the next that has its geometry. Its time is the capture's
    const char *path;   // of the file to write
    const char *answer; // the process that creates this file takes the capture, and writes ANSWER_SAVED or why not
} CaptureTarget;
typedef LIST(CaptureTarget) CaptureTargetList;

typedef struct WatchRequest {
    double opens, closes; // the window, by clock_now; 0 for no bound
    bool logs_events;     // write an EventLog
    bool gathers;         // save a launch of each kernel that turns out to matter
    bool takes_all;       // all that the globs match matter
    StringList globs;
    CaptureTargetList targets;
    bool wants_results; // of the one target, in a file that is fit to keep
    bool keeps_others;  // launches of the one target's kernel, unlike it: see request_other_path
    uint64_t max_bytes; // of memory in one capture
} WatchRequest;

bool request_store(Arena *arena, const WatchRequest *request, const char *folder, Error *error);
WatchRequest request_load(Arena *arena, const char *folder); // zeros if there is none

bool request_matches(const WatchRequest *request, const char *mangled_name); // its globs

bool target_names_kernel(const CaptureTarget *target, const char *mangled_name, uint64_t cubin_hash);

enum { MOST_OTHER_LAUNCHES = 3 };
const char *request_other_path(Arena *arena, const char *target_path, uint32_t index); // those that exist count from 0

// The kernels that matter, of a merged list: see gather_captures.
typedef LIST(const TraceKernel *) ChosenKernels;
ChosenKernels request_choose(Arena *arena, const WatchRequest *request, TraceKernelList kernels);

// How long, after the window, a process waits for the next launches of kernels that it has not saved.
double request_patience(const WatchRequest *request);

// The paths of a gathered kernel's captures start so, and that of its answer is this and ".answer".
const char *request_stem(Arena *arena, const char *folder, const TraceKernel *kernel);
CaptureTarget request_target(Arena *arena, const char *folder, const TraceKernel *kernel, TraceLaunch launch);

// Each watched process holds a read lock on this file until it has written all that it will.
#define BUSY_FILE "busy"
