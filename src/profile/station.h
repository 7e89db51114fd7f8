// The child's side of a rig: what a job has to work with, and how jobs reach it.
#pragma once

#include "base/text.h"
#include "gpu/timing.h"

typedef struct Station {
    Arena *arena;
    const Capture *capture;
    Replay *replay;
    ReplayKernel *kernel; // the build that the job was given, loaded
    bool is_cold;
} Station;

// It runs in another process, so all that it needs is in `request`.
typedef bool RigJob(const Station *station, Bytes request, Text *reply, Error *error);

// Restores the memory, and leaves L2 as the program's launch found it, as far as that is known. To warm it, this
// launches the program's own build.
bool station_prepare(const Station *station, Error *error);

// For the rig alone

// Each replies with a double. The first is given a double too: the program's own time, or 0. It replies with a negative
// time for a cold cache.
RigJob station_calibrate, station_time, station_halve;

// Names the socket, in a process that is to serve a rig.
#define STATION_VARIABLE "CUWHY_STATION"
enum { STATION_SOCKET = 3 };

// The parts follow it. The first build that a process is given is the program's own, and may come without a job.
enum { PART_PATH, PART_NAME, PART_CUBIN, PART_REQUEST, ORDER_PARTS };
typedef struct JobOrder {
    intptr_t job; // counted from station_prepare, since the two processes lie at different addresses; 0 for none
    uint32_t grid[3], block[3], shared_bytes;
    bool is_cold;
    size_t sizes[ORDER_PARTS];
} JobOrder;

// The reply or the error's words follow it.
typedef struct JobReport {
    bool is_done, is_fit; // the second: for more jobs
    size_t size;
} JobReport;

bool station_send(int socket, Bytes bytes);

// For main: returns unless this process was started by a rig.
void station_serve(void);
