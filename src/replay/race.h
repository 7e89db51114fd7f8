// Rough times of many builds, from a few launches of each, to tell which deserve a proper timing. Outputs are not read.
#pragma once

#include "replay/readings.h"

// Holds no pointer, so that it can be shared between processes.
typedef struct RaceTime {
    double us; // the shortest; 0 if it failed, or the deadline came first
    uint32_t launches;
    char failure[256];
} RaceTime;

typedef struct Race {
    RaceTime *times;      // by build
    double setup_seconds; // that a child process takes before its first launch
} Race;

// The time that the child takes to start, which is long on a busy machine, is added to the deadline.
// Builds start in their order. A build that crashes or hangs fails alone. False only if the capture cannot be replayed.
bool race_run(Arena *arena, const Experiment *experiment, Race *race, Error *error);

uint32_t race_count_sms(uint32_t sm); // of the first GPU of that architecture, which replays it; 0 if there is none
