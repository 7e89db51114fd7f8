// What the command line asks for.
#pragma once

#include "analysis/launch.h"
#include "gate/gate.h"
#include "input/input.h"
#include "render/annotation.h"
#include "replay/method.h"
#include "replay/program.h"

typedef enum Format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_SARIF,
    FORMAT_MARKDOWN,
    FORMAT_HTML,
    FORMAT_SHORT,
    FORMAT_PATCH,
    FORMAT_TRACE
} Format;
typedef enum Color { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER } Color;
typedef enum FailOn {
    FAIL_NEVER,
    FAIL_ON_WARNING,
    FAIL_ON_NOTE,
    FAIL_ON_PROGRAM,
    FAIL_ON_CHANGE,
    FAIL_ON_REGRESSION
} FailOn;

typedef struct Settings {
    Arena *arena;
    char **argv;
    StringList operands; // without the command's name
    StringList program;  // the words after `--`
    InputOptions input;
    Launch launch;
    StringList arguments;        // each --arg
    bool has_arch;               // from --arch itself, and not from --gpu
    uint32_t only, highest_only; // the latest --only and the highest, counted from 1; 0 if none
    uint32_t launch_only;        // the --only that the latest --launch came after
    struct Settings *per_input;  // NULL without --only: see settings_for_input

    Format format;
    Color color;
    const char *output; // NULL for stdout
    bool wants_help, wants_version;

    bool lists_all; // check and diff
    FailOn fail_on;

    const char *baseline, *new_baseline; // check: the files to read and to write, or NULL
    bool wants_debug;

    bool counts_only; // show
    AnnotationOptions annotation;

    const char *git_revision; // diff and bench: NULL without --git
    bool wants_sass;

    bool has_index;    // capture and bench: else the costliest launch is taken
    uint32_t index;    // among the launches of the kernel, counted from 0
    uint64_t max_size; // of a capture's memory; 0 for the default

    const char *launch_file;       // the first --launch, or NULL
    StringList other_launch_files; // bench and fix compare outputs on these too
    Method method;
    bool wants_counters, forces_timing;

    TimeWindow window;    // run and profile
    bool avoids_counters; // profile

    bool is_dry_run; // cost

    bool has_budget, applies_patch, is_safe_only; // fix
    StringList accepted_kinds;
    const char *build_command;

    uint32_t trial_seconds; // doctor: 0 for the default
} Settings;

// With --git, the revision is the first of two inputs and the working copy the second.
static inline uint32_t settings_input_count(const Settings *settings)
{
    return settings->git_revision ? 2 : settings->operands.count;
}

// The common settings, with the build and launch options that --only gave to one input. `index` counts from 0.
static inline const Settings *settings_for_input(const Settings *settings, uint32_t index)
{
    return settings->per_input && index < settings_input_count(settings) ? &settings->per_input[index] : settings;
}

// A baseline is a gate even without --fail-on.
static inline bool settings_is_gated(const Settings *settings)
{
    return settings->fail_on != FAIL_NEVER || settings->baseline;
}

static inline bool settings_gate_fails(const Settings *settings, const Gate *gate)
{
    GateTotals totals = gate_totals(gate);
    if (!settings_is_gated(settings))
        return false;
    return totals.warnings || totals.regressions || (settings->fail_on == FAIL_ON_NOTE && totals.notes);
}
