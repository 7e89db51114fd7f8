// Runs the user's program with the injected library, and gathers what its processes saw.
#pragma once

#include "gpu/request.h"
#include "replay/foreground.h"

// The part of a run that counts, in seconds from the program's start. All zeros for the whole run.
typedef struct TimeWindow {
    double after;
    double length; // 0 for until the program ends
    bool stops;    // end the program, and its children, when the window ends
} TimeWindow;

typedef struct ProgramRun {
    const char *name; // the program's, as given
    int status;       // its exit status, or 128 plus `signal`
    int signal;       // that ended it, or 0
    bool is_running;  // the window has ended and the program has not: it shares the GPU, and has no status yet
    bool was_stopped; // by us, as the window asked; its status is then 0
    bool has_window, missed_window; // the second: it ended before that began
    Foreground program;

    const char *folder; // scratch, with the cubins: see trace_cubin_path
    const char *device_name;
    DeviceAttributes device;
    uint32_t processes;      // that reported in
    TraceKernelList kernels; // of all processes, costliest first, and so are each one's launch configurations
    StringList remarks;      // sentences on what is missing from the times
    StringList problems;     // messages: a process that could not be watched, a damaged trace
} ProgramRun;

// Only launches in the window count, and it returns when the window or the program ends. Fails if there is no GPU or
// the program cannot start. A program that ran and failed is no failure here. Its processes leave their logs
// of events in the folder.
bool program_watch(Arena *arena, StringList words, TimeWindow window, ProgramRun *run, Error *error);

// Likewise, with any request. The window's times are filled in.
bool program_run(Arena *arena, StringList words, TimeWindow window, const WatchRequest *request, ProgramRun *run,
                 Error *error);

// To be called last, after the report: if the program is still running, this waits for it as a shell would, and fills
// in its status. Its folder and captures are gone then.
void program_await(ProgramRun *run);

// Fails, and says why, if no kernel was seen: the library never reported in, could not watch, or saw no launch.
bool program_saw_kernels(const ProgramRun *run, Error *error);

// Fails, with its exit status or signal, unless the program ended with status 0.
bool program_succeeded(const ProgramRun *run, Error *error);

// Fails as driver_start does, but asks in a child, so that this process may still fork and use the GPU there.
bool program_finds_gpu(Error *error);

// Starting the driver only to ask takes a tenth of a second, so this leaves that out where a GPU is plainly there.
bool program_may_find_gpu(Error *error);
