// What `fix` and `cost` work on: one source file, and the launch of one of its kernels, if there is one.
#pragma once

#include "commands/command.h"
#include "commands/settings.h"
#include "profile/profile.h"
#include "replay/record.h"

typedef struct Subject {
    const char *path;
    InputOptions options; // build it again with these: they name its architecture, and no kernel
    Input *input;
    const Capture *capture; // NULL with neither --launch nor -- PROGRAM
    const char *capture_path;
    CaptureList launches;    // the capture, and after subject_open_all, other launches of its kernel
    StringList launch_paths; // beside them
    KernelEntryList kernels; // the captured one; without a capture, all that match --kernel
    Launch launch;           // from the options, and the rest from the capture
    StringList remarks;      // sentences
    int program_status;
    KernelTotal total; // zeros for a saved launch
} Subject;

// Only -- PROGRAM needs a GPU. Call subject_close even if it fails.
bool subject_open(Subject *subject, const Settings *settings, const char *path, Error *error);
bool subject_open_all(Subject *subject, const Settings *settings, const char *path, Error *error);
void subject_close(Subject *subject);

// Counts what this build executes in the captured launch, to guide a search. NULL if that fails or takes longer.
const Profile *subject_profile(const Subject *subject, Arena *arena, double seconds);

// The problem of a program that failed after its launch was captured, or none.
StringList subject_program_problems(const Settings *settings, int program_status);

// Runs the program and saves a launch of a kernel that matches --kernel, or without it, of one in `kernels`. Fills in
// the subject's captures and status alone. The files last as long as this process.
bool subject_record(Subject *subject, const Settings *settings, KernelEntryList kernels, bool keeps_others,
                    Error *error);

// Likewise from each --launch, which must all be of one kernel.
bool subject_read(Subject *subject, const Settings *settings, Error *error);

// A capture's addresses are now and then taken in this process, and only a new process is laid out differently.

// Runs the whole command again in place of this process. Returns if that was tried before, or cannot be done.
void restart_once(const Settings *settings);

// The same, with a note for the new process, which need then not do everything again.
void restart_with_note(const Settings *settings, const char *note);
const char *restart_note(void); // NULL in the first process
