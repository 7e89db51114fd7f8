// One captured launch, kept open on the GPU by a child process that takes one job after another. A job that crashes or
// hangs fails alone: the next one gets a new process.
#pragma once

#include "profile/station.h"

typedef struct Rig Rig;

// Starts the process, which loads the driver and CUPTI meanwhile. It takes nothing on the GPU before its first job.
Rig *rig_start(bool wants_counters);
void rig_stop(Rig *rig);

// Names the capture's file, and the build that stands for the program's own. No job goes on past the deadline.
void rig_choose(Rig *rig, const char *path, const ReplayBuild *original, double deadline);

// `launches` is about how many of the original's the job takes as long as, from which its time limit follows.
bool rig_call(Rig *rig, Arena *arena, RigJob *job, const ReplayBuild *build, Bytes request, double launches,
              Bytes *reply, Error *error);

// Times the program's own build with L2 warm and cold. The state that comes closer to `program_us` holds from then on.
bool rig_calibrate(Rig *rig, double program_us, double *us, bool *is_cold, Error *error);

// The median of a few launches.
bool rig_time(Rig *rig, const ReplayBuild *build, double *us, Error *error);

// The time on half of the SMs, over that on twice as many.
bool rig_halve(Rig *rig, double *ratio, Error *error);
