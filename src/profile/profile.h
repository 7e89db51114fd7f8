// Measures why one launch takes as long as it does.
#pragma once

#include "model/observed.h"
#include "profile/rig.h"
#include "replay/readings.h"
#include "rules/finding.h"
#include "source/source.h"

typedef struct ProfileRequest {
    const Capture *capture;
    const char *path;     // of its file
    const Kernel *kernel; // whose cubin is replayed: the capture's own, or another build
    Launch launch;        // with the program's own time, if that is known
    double shortest_us;   // of the program's launches of that configuration; 0 if unknown
    Sources *sources;
    bool may_use_counters;
    uint32_t most_experiments; // of the leading findings; 0 for none
    double deadline;           // by clock_now: later steps are left out, and said to be
    Progress *progress;        // may be NULL
} ProfileRequest;

// A line of source and its part of the time. A wait is charged to what was waited for.
typedef struct HotLine {
    Place place;
    const char *source; // or NULL
    double share;
    const char *cause; // the largest part of it, such as "waiting for loads"
} HotLine;

// Operations are multiplies and adds in the precision that the kernel's time depends on most.
typedef struct Roofline {
    const char *precision; // "FP32", "FP64", "tensor" or "integer"
    double operations, dram_bytes;
    double peak_operations, peak_bytes; // a second
} Roofline;

typedef struct Profile {
    const char *failure; // why it could not be replayed, which leaves the rest empty; or NULL
    Observed observed;   // for Launch.observed
    bool used_counters, used_samples, used_ptx, used_halving;
    StringList gaps;     // sentences: what could not be learnt, and why
    LIST(HotLine) lines; // costliest first
    double instructions; // that its warps executed
    Roofline roofline;
    Diagnosis *diagnosis; // with all that was observed; NULL unless experiments were asked for
} Profile;

// The launch as a capture describes it. Points into the capture and the arena.
Launch profile_launch_of(Arena *arena, const Capture *capture);

// The rig must be fresh. The result does not point into the kernel.
Profile *profile_take(Arena *arena, Rig *rig, const ProfileRequest *request);
