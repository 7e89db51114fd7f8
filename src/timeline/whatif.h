// What a process's time would be after a change. Its calls are played again, with the host's own work between them
// kept, the GPU's work ordered as CUDA orders it, and without what watching added.
#pragma once

#include "model/gpu.h"
#include "timeline/timeline.h"

#define NO_CALL UINT32_MAX

// What a call waits for before it returns.
typedef enum HostWait {
    WAITS_NOT,
    WAITS_OWN_WORK, // a blocking or pageable copy, and so all that is before it in its stream
    WAITS_STREAM,
    WAITS_EVENT,
    WAITS_DEVICE, // also cudaFree
} HostWait;

// One call with the GPU work that it caused. Times are in nanoseconds, in the unchanged replay.
typedef struct TimedCall {
    const Event *event;
    const Event *work;       // the first, or NULL
    uint32_t group;          // of its HostPlace
    uint32_t previous, next; // the calls of its thread, or NO_CALL
    uint32_t stretch;
    HostWait wait;
    bool is_in_loop; // it lies among repeated launches, or is a repeated copy or wait; set before the rules run
    float weight;    // how many calls it stands for, where events were dropped
    float host_ns;   // the host's own work before it
    float call_ns;   // the call, without its wait
    float work_ns;   // from the start of its first work to the end of its last
    double start, end, work_start, work_end;
} TimedCall;

typedef struct WhatIf {
    const TimelineProcess *process;
    const Gpu *gpu;
    LIST(TimedCall) calls;   // in order of their start
    const uint32_t *call_of; // by event: the index in `calls` of a call or of a work's call, else NO_CALL
    double launch_ns;        // the usual `call_ns` of a launch
    double ns;               // the whole
    struct Playback *playback;
} WhatIf;

typedef enum CallChangeKind {
    CHANGE_DROP,    // the call and its work are gone. To merge calls, drop all but one, and give that their work
    CHANGE_NO_WAIT, // it returns at once, as an asynchronous copy of pinned memory does; give it a CHANGE_CALL too
    CHANGE_CALL,    // `call_ns` becomes `ns`
    CHANGE_WORK,    // likewise `work_ns`
    CHANGE_HOST,    // likewise `host_ns`
    CHANGE_GAP,     // its work starts at most `ns` after that before it, as in a graph
    CHANGE_PINNED,  // a copy's host memory is pinned: call and work cost what such a copy does, and wait as it does
} CallChangeKind;

typedef struct CallChange {
    uint32_t call; // in WhatIf.calls
    CallChangeKind kind;
    float ns;
} CallChange;
typedef LIST(CallChange) CallChangeList;

// With `keeps_watching`, the unchanged replay gives back the recorded times, less the log's start.
WhatIf *whatif_new(Arena *arena, const TimelineProcess *process, const Gpu *gpu, bool keeps_watching);

// The nanoseconds that the changes would save, scaled up for what was dropped. It takes one pass over the calls.
double whatif_saving(const WhatIf *whatif, CallChangeList changes);

// The GPU's time for a copy between device and pinned memory: by the log's own such copies, or else by the GPU's data.
double whatif_pinned_ns(const WhatIf *whatif, uint64_t bytes);
