// What the children of an experiment share: each replays the capture, and says which build it is busy with.
#pragma once

#include "base/reader.h"
#include "experiment/child.h"
#include "experiment/measure.h"

enum { NO_BUILD = -1 };

typedef struct Stage {
    const Experiment *experiment;
    Arena *arena;
    Replay *replay;
    volatile int *suspect; // shared with the parent
} Stage;

typedef bool StageTask(Stage *stage, const void *context, Text *out, Error *error);

// Runs the task in a child. On failure, `suspect` is the build to blame, or NO_BUILD.
bool stage_run(Arena *arena, const Experiment *experiment, StageTask *task, const void *context, Bytes *result,
               int *suspect, Error *error);

ReplayKernel *stage_load(Stage *stage, uint32_t build, Error *error);

// From here to stage_leave, the time limit of a launch applies, and the build is blamed for what goes wrong.
void stage_enter(Stage *stage, uint32_t build);
void stage_leave(Stage *stage);

// Copies the next bytes of a child's result.
void stage_receive(Reader *reader, void *into, size_t size);

// The two steps of experiment_measure

// Launches each build once, and fills in its `trial` or its `failure`, and `repeat`.
bool trials_run(Arena *arena, const Experiment *experiment, Readings *readings, Error *error);

// Times the builds that have not failed, and fills in their `times_us` and the conditions.
bool rounds_run(Arena *arena, const Experiment *experiment, Readings *readings, int *suspect, Error *error);
