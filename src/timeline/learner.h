// Learns a process's delays from its log, in two steps.
#pragma once

#include "base/map.h"
#include "timeline/playback.h"

// The host's and the GPU's clocks agree to within this, and a thread that sleeps in a wait wakes within it.
#define SLACK_NS 50e3

typedef enum WorkClass { WORK_OF_KERNEL, WORK_OF_COPY, WORK_WAITED_FOR, WORK_CLASSES } WorkClass;

// What the recording shows of a call, beside its times.
typedef struct CallFacts {
    double ready, awaited;            // when its stream was free, and when that which it waits for was done
    double added_before, added_after; // by watching
    bool has_backlog;                 // so many launches were queued that it may have waited for room
    bool follows_copy;                // in its stream
} CallFacts;

typedef struct Learner {
    Arena *arena, *scratch;
    WhatIf *whatif;
    const Gpu *gpu;
    bool keeps_watching;
    CallDelays *delays;
    CallTimes *recorded;
    CallFacts *facts;
    Map threads, streams, marks;
    double latency[WORK_CLASSES], gap[2], wake, idle_wait;
} Learner;

void learn_causes(Learner *learner); // lists the calls, and what each and its work come after
void learn_delays(Learner *learner); // and how long after
