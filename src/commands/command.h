// What cli/ needs to know of a command.
#pragma once

#include "commands/settings.h"

// A command takes or refuses a group's options together.
typedef enum OptionGroup {
    GROUP_CHECK = 1 << 0,
    GROUP_SHOW = 1 << 1,
    GROUP_DIFF = 1 << 2,
    GROUP_RUN = 1 << 3,
    GROUP_CAPTURE = 1 << 4, // which launch of a program is saved
    GROUP_REPLAY = 1 << 5,  // a launch that was saved before
    GROUP_BENCH = 1 << 6,
    GROUP_LAUNCH = 1 << 7,
    GROUP_KERNEL = 1 << 8,
    GROUP_BUILD = 1 << 9,
    GROUP_REPORT = 1 << 10,       // in every format
    GROUP_PLAIN_REPORT = 1 << 11, // as text or JSON
    GROUP_GENERAL = 1 << 12,
    GROUP_TIMING = 1 << 13, // how builds are timed
    GROUP_COST = 1 << 14,
    GROUP_FIX = 1 << 15,
    GROUP_RUN_REPORT = 1 << 16,
    GROUP_TIMED_REPORT = 1 << 17, // of bench and cost
    GROUP_JOBS = 1 << 18,
    GROUP_DOCTOR = 1 << 19,
    GROUP_MODEL = 1 << 20,  // what a watched launch would tell
    GROUP_WINDOW = 1 << 21, // of time, in a long program
    GROUP_PROFILE = 1 << 22,

    GROUP_READ = GROUP_KERNEL | GROUP_JOBS,
    GROUP_INPUT = GROUP_READ | GROUP_BUILD,
    GROUP_PER_INPUT = GROUP_REPLAY | GROUP_LAUNCH | GROUP_MODEL | GROUP_BUILD, // what --only applies to
    GROUP_PROGRAM = GROUP_RUN | GROUP_CAPTURE, // a command with either takes `-- PROGRAM`
} OptionGroup;

typedef enum Status { STATUS_DONE = 0, STATUS_GATE = 1, STATUS_FAILED = 2 } Status;

typedef struct Subcommand {
    const char *name, *operands;
    const char *question;    // that it answers
    const char *description; // for its --help
    unsigned groups;         // the OptionGroups that it takes
    Status (*run)(const Settings *settings);
} Subcommand;
