// Runs a child program, without a shell, and captures what it prints.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"

typedef struct Command {
    StringList words;   // the program, looked for on PATH unless it holds a slash, then its arguments
    const char *folder; // where it runs; NULL for here
    const char *tmpdir; // its $TMPDIR; NULL for ours
    double deadline;    // by clock_now: it is killed then. 0 for none
} Command;

typedef struct Outcome {
    int status;         // the exit status, or 128 plus the signal that ended it
    Bytes output;       // stdout; a zero byte follows
    const char *errors; // stderr
} Outcome;

// False only if the program could not be run: look at `status` too. Many threads may call it at once.
bool process_run(Arena *arena, const Command *command, Outcome *outcome, Error *error);

// Before any fork: if our parent left SIGCHLD ignored, a child would have no status to wait for.
void process_expect_children(void);

// Ends the running children and all that they started. Safe in a signal handler.
void process_stop_all(void);
