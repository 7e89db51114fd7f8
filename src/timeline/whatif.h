// What a process's time would be after a change. Its calls are played again, with the host's own work between them
// kept, the GPU's work ordered as CUDA orders it, and without what watching added.
#pragma once

#include "timeline/playback.h"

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
