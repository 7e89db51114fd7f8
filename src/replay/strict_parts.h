// What the parts of a strict comparison share. One child works on each launch, and another takes over after a crash.
#pragma once

#include "replay/guards.h"
#include "replay/output_types.h"
#include "replay/spread.h"
#include "replay/stage.h"
#include "replay/strict.h"

// What is to blame if the child dies now.
typedef enum Culprit { CULPRIT_LAUNCH, CULPRIT_GUARDS, CULPRIT_JUNK, CULPRIT_FEWER_SMS, CULPRIT_BUILD } Culprit;

enum { MOST_JUNK_PARTS = 16, MOST_NAMED_SPREADS = 16 };

// Large as any type of number, and of opposite signs. Neither is a NaN, which would outlast a product with zero.
enum { JUNK = 0x5a, OTHER_JUNK = 0xe5 };

typedef struct NamedSpread {
    char output[160];
    OutputSpread spread;
} NamedSpread;

// Of the launch that is being worked on.
typedef struct Headway {
    Culprit culprit;
    uint32_t part, build;  // that are being tried
    uint32_t barred_parts; // a bit for each in which junk makes the original crash
    bool bars_guard_junk, bars_fewer_sms;
    uint32_t fewer_sms; // how many that is
    StrictLaunch checked;
} Headway;

// Lies in shared memory.
typedef struct Ledger {
    Headway headway;
    // A small launch may repeat its outputs by luck, so what earlier launches showed holds for it too.
    NamedSpread spreads[MOST_NAMED_SPREADS];
    StrictVerdict verdicts[];
} Ledger;

typedef struct StrictTask {
    const StrictRequest *request;
    uint32_t launch;
    ReplayBuild *builds; // fitted to the launch; without a name, one is left out
    OutputTypes types;
    Ledger *ledger;
} StrictTask;

// Bytes that are written over the captured ones before a run.
typedef struct Overwrite {
    uint32_t output;
    uint64_t offset;
    Bytes bytes;
} Overwrite;
typedef LIST(Overwrite) OverwriteList;

typedef struct RunSetup {
    OverwriteList overwrites;
    uint8_t guard_byte;
    bool has_fewer_sms;
    Culprit culprit;
} RunSetup;

// What the original does in one launch.
typedef struct Reference {
    Stage *stage;
    const StrictTask *task;
    Headway *headway;
    ReplayKernel *kernel;
    Bytes *starts, *results; // by output. They are the same bytes where the original changes nothing
    OutputSpread *spreads;
    GuardList guards;
    RunSetup setup;                     // the harshest under which it gives the same results
    double kernel_seconds, run_seconds; // the second with restoring and comparing
    bool is_widened;                    // its spreads come from many runs
} Reference;

typedef struct RunResult {
    Deviation *deviations; // by output
    Breach breach;
    const Deviation *wrong; // the worst that neither the tolerance nor the spread allows, or NULL
    bool is_unordered;      // that output
} RunResult;

// All of these are false if the child cannot go on.

bool reference_open(Reference *reference, Error *error); // given its first three fields

// Restores the memory, launches a kernel and waits for it. It is left out if it needs fewer SMs, and cannot have them.
bool reference_launch(Reference *reference, ReplayKernel *kernel, RunSetup setup, bool *has_run, Error *error);

// The same, and judges what it left. `result` may be used again.
bool reference_try(Reference *reference, ReplayKernel *kernel, RunSetup setup, double tolerance, RunResult *result,
                   Error *error);

// Adds to the setup the junk that makes no difference to the original.
bool junk_find(Reference *reference, Error *error);

bool reference_has_time(const Reference *reference, uint32_t runs); // before the deadline; quick runs always have
