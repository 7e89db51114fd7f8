// The steps of profile_take. Each adds to what was observed, and fails alone.
#pragma once

#include "model/estimate.h"
#include "profile/origin.h"
#include "profile/profile.h"

typedef struct Profiling {
    Arena *arena; // of the result
    Arena *scratch;
    const ProfileRequest *request;
    Rig *rig;
    ReplayBuild build;        // the original
    const KernelPtx *ptx;     // NULL if there is none
    const Estimate *estimate; // with all that was observed before the step
    Observed *observed;
} Profiling;

// Hardware counters: the totals, each instruction's counts, and samples of the program counter.
bool step_read_totals(const Profiling *it, Error *error);
bool step_sample(const Profiling *it, Error *error);
bool step_read_counts(const Profiling *it, Error *error);

// Counts with a copy of the PTX that counts itself. It leaves alone what the hardware's counters have told.
typedef struct CountingBuild CountingBuild;
CountingBuild *counting_build(Arena *arena, const KernelPtx *ptx, const Estimate *estimate, Error *error); // no GPU
bool step_count(const Profiling *it, const CountingBuild *build, Error *error);

// Adds a MeasuredSaving for each of the leading findings that an experiment can remove the cause of.
void step_experiment(const Profiling *it, const Diagnosis *diagnosis);
