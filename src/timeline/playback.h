// A process's calls as the what-if replay plays them: the delays that tie each call and its work to what came before,
// and CUDA's order.
#pragma once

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

enum { MOST_DEVICES = 32, NO_SLOT = 0 };

// A call starts `host` after its anchor ends, and `before` later it has queued its work. That starts `latency` after
// this, `gap` after its stream is free, or `engine_lag` after its engine is, whichever is latest. A call that waits
// goes on `wake` after what it waits for. It returns `after` later.
typedef struct CallDelays {
    double host, before, latency, gap, work, wake, after;
    double queue_lag, engine_lag;
    double unexplained;    // the part of a wait that is for nothing in the log, and so outlasts any change
    uint32_t anchor;       // the call that it follows, as a rule in its own thread; or NO_CALL
    uint32_t queue;        // the call whose work must end to make room for its own, or NO_CALL
    uint32_t engine;       // the call whose work had the same copy engine, or all the SMs, before; or NO_CALL
    uint32_t stream, mark; // slots
    uint32_t devices;      // bits: those that a wait for the device is for
    HostWait wait;
    bool has_work;
} CallDelays;

typedef struct StreamState {
    double free_at;
    uint8_t device;
    bool is_legacy, is_apart;
} StreamState;

// When what has been queued so far will be done.
typedef struct GpuQueues {
    LIST(StreamState) streams;
    LIST(double) marks;
    struct {
        double all, blocking, legacy;
    } devices[MOST_DEVICES];
} GpuQueues;

typedef struct CallTimes {
    double start, end, work_start, work_end;
} CallTimes;

typedef struct Playback {
    CallDelays *delays; // by call
    GpuQueues queues;
    CallTimes *times;    // by call, of the latest replay
    CallDelays *changed; // room for the delays after a change
    double pinned_bytes_a_ns, copy_latency, copy_gap, wake;
} Playback;

void queues_clear(GpuQueues *queues);
double queues_ready(const GpuQueues *queues, uint32_t slot);                          // for more work in a stream
double queues_awaited(const GpuQueues *queues, const CallDelays *delays, double own); // with the end of its own work
void queues_advance(GpuQueues *queues, const Event *call, const CallDelays *delays, double work_end);

// Fills `times`, and gives the time of the whole.
double playback_play(const WhatIf *whatif, const CallDelays *delays);
