// One captured launch, kept open on the GPU by a child process that takes one job after another. A job that crashes or
// hangs fails alone: the next one gets a new process.
#pragma once

#include "base/text.h"
#include "gpu/timing.h"

typedef struct Rig Rig;

// Starts the process, which loads the driver and CUPTI meanwhile. It takes nothing on the GPU before its first job.
Rig *rig_start(bool wants_counters);
void rig_stop(Rig *rig);

// The file holds the capture. `deadline` is by clock_now: no job starts after it.
void rig_choose(Rig *rig, const Capture *capture, const char *path, double deadline);

// What a job has to work with, in the child.
typedef struct Station {
    Arena *arena;
    const Capture *capture;
    Replay *replay;
    ReplayKernel *kernel; // the build that the job was given, loaded
    bool is_cold;
} Station;

// It sees nothing that the parent has changed since rig_start, so all that it needs is in `request`.
typedef bool RigJob(const Station *station, Bytes request, Text *reply, Error *error);

// `launches` is about how many of the original's the job takes as long as, from which its time limit follows.
bool rig_call(Rig *rig, Arena *arena, RigJob *job, const ReplayBuild *build, Bytes request, double launches,
              Bytes *reply, Error *error);

// For a job: restores the memory, and leaves L2 as the program's launch found it, as far as that is known.
bool station_prepare(const Station *station, Error *error);

// Times the program's own build with L2 warm and cold. The state that comes closer to `program_us` holds from then on.
bool rig_calibrate(Rig *rig, const ReplayBuild *build, double program_us, double *us, bool *is_cold, Error *error);

// The median of a few launches.
bool rig_time(Rig *rig, const ReplayBuild *build, double *us, Error *error);

// The time on half of the SMs, over that on twice as many.
bool rig_halve(Rig *rig, const ReplayBuild *build, double *ratio, Error *error);
