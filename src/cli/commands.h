// The commands. Each is one file here, and one row of command_table.
#pragma once

#include "cli/options.h"

typedef enum Status { STATUS_DONE = 0, STATUS_GATE = 1, STATUS_FAILED = 2 } Status;

typedef struct Subcommand {
    const char *name, *operands;
    const char *question;    // that it answers
    const char *description; // for its --help
    unsigned groups;         // the OptionGroups that it takes
    unsigned ignored_groups; // those that it accepts too, but has no use for and does not list
    bool yields_to_input;    // where its name is also that of an input with GPU code, `cuwhy NAME` checks that
    Status (*run)(const Settings *settings);
} Subcommand;

extern const Subcommand check_command, show_command, diff_command, explain_command, run_command, capture_command,
    bench_command, cost_command, fix_command, doctor_command, completion_command, manual_command;

extern const Subcommand *const command_table[]; // ends with NULL

const Subcommand *command_named(const char *name); // NULL if none

// Such as "cuwhy run [OPTIONS] -- PROGRAM [ARGUMENT...]".
const char *command_usage(Arena *arena, const Subcommand *command);
