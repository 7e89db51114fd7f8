// A whole program's time: what its processes did, where the time went, and what would save some of it.
#pragma once

#include "gpu/events.h"
#include "model/gpu.h"
#include "rules/finding.h"

// A call site in the user's terms.
typedef struct HostPlace {
    Place place;          // the user's own line, past the runtime and frameworks; without a file if it is unknown
    const char *function; // that holds it, or NULL
    const char *call;     // as the user knows it, such as "cudaMemcpy" or, where that shows, "Tensor.item"
    PlaceList callers;    // the user's own, innermost first
    const char *lacks;    // how to get a line, if it has none
    bool is_python;
    uint32_t group; // equal for the sites of a process that the user would call one: one line, reached one way
} HostPlace;

// Equal for the places of one line, or without lines of one function, in any process.
static inline const char *host_place_key(Arena *arena, const HostPlace *where)
{
    const char *name = where->place.file ? where->place.file : where->function;
    return arena_format(arena, "%s:%u", name ? name : "", where->place.line);
}

// What is known of a kernel from its code.
typedef struct KernelUses {
    const char *name;            // short, for messages
    bool is_closed;              // NVIDIA's own, which the user cannot change
    bool takes_host_memory;      // some launch had a pointer to managed or pinned memory
    struct KernelSource *source; // for uses.h; NULL if its code is not at hand
} KernelUses;

// A stretch that also stands for the dropped time next to it.
typedef struct KeptStretch {
    uint64_t start, end;
    double weight; // 1, or more where events were dropped
} KeptStretch;

// A sum of such weights, rounded.
static inline uint64_t whole_count(double count)
{
    return (uint64_t)MIN(count + 0.5, 1e18);
}

typedef struct TimelineProcess {
    EventLog log;                // with its events in order of their start
    const HostPlace *places;     // by site
    const KernelUses *kernels;   // by kernel
    const uint32_t *partners;    // by event: a work's call, and a call's first work; or NO_EVENT
    LIST(KeptStretch) stretches; // in order; never empty. With their weights they add up to the log's time
} TimelineProcess;

#define NO_EVENT UINT32_MAX

static inline bool event_is_call(const Event *event)
{
    return event->kind < WORK_KERNEL;
}

static inline bool event_is_work(const Event *event)
{
    return event->kind >= WORK_KERNEL && event->kind <= WORK_SET;
}

// Whether it is a call of a kind that gives the GPU work.
static inline bool event_gives_work(const Event *event)
{
    return event->kind >= CALL_LAUNCH && event->kind <= CALL_SET;
}

// Starting the driver, or loading code, also inside another call.
static inline bool event_is_startup(const Event *event)
{
    return event->kind <= CALL_LOAD || (event_is_call(event) && event->flags & (EVENT_LOADS | EVENT_COMPILES));
}

// Each moment counts for the first of these that holds in it.
typedef enum TimePart {
    TIME_KERNELS,
    TIME_COPIES,  // and memsets; with the host's staging of pageable memory
    TIME_STARTUP, // and compilation
    TIME_ALLOCATION,
    TIME_LAUNCHING, // the GPU idles while the host launches,
    TIME_WAITING,   // waits,
    TIME_WATCHING,  // is held up by cuwhy,
    TIME_HOST,      // or computes
    TIME_PARTS,
} TimePart;

typedef struct TimeSplit {
    double whole_ns, ns[TIME_PARTS]; // the parts add up to the whole
} TimeSplit;

// The NVTX ranges of one name.
typedef struct RangeTotal {
    const char *name;
    uint64_t count;
    TimeSplit split; // of the time in which one is open
    double gpu_ns;   // of the work that was launched meanwhile, whenever it ran
} RangeTotal;

typedef struct TimeSpan {
    uint64_t start, end;
} TimeSpan;

typedef struct ProgramFinding {
    const char *rule;
    Severity severity;
    HostPlace where;
    PlaceList other_lines;
    const char *message, *evidence, *why, *fix; // as a kernel's finding has them
    const char *doubt;                          // what keeps it from being a warning, or NULL
    const char *range;                          // the innermost NVTX range that holds most of it, or NULL
    double stake_ns;                            // what the fix would save, by a replay of the timeline
    uint64_t count;                             // of the calls to blame
    uint32_t process;                           // the first that has it
    IndexList events;                           // to blame there
} ProgramFinding;
typedef LIST(ProgramFinding) ProgramFindingList;

// Where a kernel is launched.
typedef struct LaunchSite {
    EventKernel kernel;
    HostPlace where;
    double launches, ns;
} LaunchSite;

typedef struct Timeline {
    LIST(TimelineProcess) processes; // in order of their start
    Gpu gpu;
    TimeSpan span;                 // from the first use of a GPU to the last
    TimeSplit split;               // of that
    double working_ns;             // the time in which the program uses the GPU, of which a warning saves a tenth
    LIST(RangeTotal) ranges;       // costliest first
    LIST(LaunchSite) launch_sites; // likewise
    ProgramFindingList findings;   // likewise
    StringList remarks;            // on what was dropped, or is unknown
} Timeline;

const char *time_part_name(TimePart part); // as in JSON
TimePart time_part_of(const Event *event);

// For logs that are not in files. The GPU is an H100, and the log's events are sorted in place.
Timeline *timeline_new(Arena *arena);
void timeline_add(Arena *arena, Timeline *timeline, EventLog log);

// The stretch that holds a moment, or else the next or the last.
uint32_t timeline_stretch_at(const TimelineProcess *process, uint64_t time);

// Without it, host code in C++ gets its functions named, but not its lines.
bool timeline_load_libdw(void);

// The steps, in order. The first reads the logs in a run's folder, and skips one that is damaged with a remark.
Timeline *timeline_read(Arena *arena, const char *folder);
void timeline_find_places(Arena *arena, Timeline *timeline);
void timeline_find_uses(Arena *arena, Timeline *timeline, const char *folder, TraceKernelList kernels);
void timeline_split(Arena *arena, Timeline *timeline);    // with `ranges` and `launch_sites`
void timeline_diagnose(Arena *arena, Timeline *timeline); // with `working_ns`
