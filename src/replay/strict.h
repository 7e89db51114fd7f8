// A stricter comparison of builds with the first than a trial is: on several launches, with junk in the memory that the
// kernel only writes, with guard zones, and more than once. All GPU work happens in child processes.
#pragma once

#include "replay/readings.h"

typedef enum StrictCheck {
    STRICT_PASSED,
    STRICT_OUTPUTS,   // they differ on the memory as it was captured
    STRICT_JUNK,      // they differ with junk in the memory that the first build only writes, and in the guards
    STRICT_GUARD,     // it wrote outside an allocation
    STRICT_REPEAT,    // they differ in some runs
    STRICT_FEWER_SMS, // they differ on a part of the GPU
    STRICT_CRASH,     // or a hang
} StrictCheck;

// These two hold no pointer, so that they can be shared between processes.
typedef struct StrictVerdict {
    StrictCheck failed;
    uint32_t launch;        // on which it failed: an index into the request's
    uint32_t compared;      // launches. With 0, nothing is known
    uint32_t unfit;         // launches for which it has no launch configuration
    bool needs_spread;      // it passed only by how much the first build differs from itself
    bool is_unordered;      // the output that differs has no fixed order, so the place tells little
    Difference difference;  // that failed, or else the largest that passed
    int64_t guard_offset;   // from the start of the allocation that `difference.output` names
    uint64_t guarded_bytes; // its size
    char crash[256];
} StrictVerdict;

// What could be checked on one launch.
typedef struct StrictLaunch {
    char skipped[256]; // why nothing was compared on it, or ""
    uint64_t junk_bytes, guard_bytes;
    uint32_t runs;      // of a build that passed; the fewest
    uint32_t fewer_sms; // how many SMs some of those had, or 0
    char varying[160];  // an output that the first build does not repeat, or ""
    double spread;      // the largest relative error between its runs; infinite for integers
    bool is_reordered;  // that output holds the same values each time, in another order
    bool is_hurried;    // the deadline took away junk or repeats
} StrictLaunch;

// Sets the grid, block and shared bytes that a build has in a launch. They start as the capture's. False if unknown.
typedef bool StrictRule(void *context, uint32_t build, const Capture *launch, ReplayBuild *fitted);

typedef struct StrictRequest {
    CaptureList launches;     // of one kernel; the timed one first
    LIST(ReplayBuild) builds; // the original first. Each has its launch configuration for the first launch
    // For the other launches. Without it, a build that is launched as the first capture was follows each capture, and
    // any other is compared only on launches with the first's configuration and scalar arguments.
    StrictRule *rule;
    void *context;
    Method method;      // its type, tolerance and timeout
    Progress *progress; // may be NULL
    double deadline;    // by clock_now, or 0. Repeats and later launches are dropped to keep it, but never the first
} StrictRequest;

typedef struct StrictResult {
    StrictVerdict *verdicts; // by build; the first is zeroed
    StrictLaunch *launches;
} StrictResult;

// It cannot fail: a launch that the first build cannot replay is skipped, with the reason.
StrictResult strict_compare(Arena *arena, const StrictRequest *request);

const char *strict_check_name(StrictCheck check); // such as "junk"; NULL if it passed

// Such as "launch 2 (grid 8, block 256)".
const char *strict_launch_words(Arena *arena, CaptureList launches, uint32_t index);

// A clause with the check, the launch, the array and the offset, such as "on launch 2 (grid 8, block 256), it writes
// out of bounds, at byte 4000 of argument 1, which has 4000". NULL if it passed.
const char *strict_failure_words(Arena *arena, CaptureList launches, const StrictVerdict *verdict);

// Sentences on what was compared, and on what could not be.
StringList strict_remarks(Arena *arena, CaptureList launches, const StrictLaunch *checked);
