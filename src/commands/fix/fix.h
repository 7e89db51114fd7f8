// What `cuwhy fix` is given, and what it finds.
#pragma once

#include "analysis/launch.h"
#include "edits/patch.h"
#include "input/input.h"
#include "render/document.h"
#include "replay/measure.h"
#include "replay/record.h"

typedef struct Attempt {
    Edit edit;          // of the files as the user has them
    uint32_t kernel;    // the first that asked for it, in Fix.kernels
    const char *reason; // why it is not in the patch, such as "3.1 times slower, spills"; or NULL
    Speedup gain;       // over the patch without it, or for a reject over the build that it was tried on; or zeros
} Attempt;
typedef LIST(Attempt) AttemptList;

// What the edits of the host code were seen to do in the rebuilt program.
typedef enum EndToEnd { END_TO_END_NOT_NEEDED, END_TO_END_PROVEN, END_TO_END_UNPROVEN } EndToEnd;

// A faster launch configuration that the patch cannot bring about, as the host code could not be edited.
typedef struct LaunchAdvice {
    AttemptList edits; // all that it was timed with; none if there is no suggestion
    Launch launch;
    Bytes patch;     // of those, which is right only with that launch
    Speedup speedup; // over the original
} LaunchAdvice;

// How the user's program is built and run again.
typedef struct UserProgram {
    StringList words;          // none with a saved launch
    const char *build_command; // for a shell; NULL to build the source alone
    int status;                // that it ended with
    double seconds;            // more than it took
    uint64_t max_bytes;        // of a capture; 0 for the default
    KernelTotal total;
} UserProgram;

typedef struct Fix {
    // Given.
    const char *source;
    Bytes text; // of the source, from before it was built
    const InputOptions *options;
    KernelEntryList kernels; // with a capture, only its own
    const Capture *capture;  // NULL to time nothing
    CaptureList launches;    // that one first
    Launch launch;           // with a capture, it has a `gpu`
    UserProgram program;
    const struct Observed *observed; // what the unedited build did in it; or NULL
    Method method;                   // a tolerance allows edits that change rounding
    double deadline;                 // by clock_now: the end of its budget
    bool is_safe_only, wants_debug;
    const StringList *accepted; // the kinds whose assumptions may go into the patch, or "all"; NULL for any
    Progress *progress;         // may be NULL

    AttemptList edits, rejects;
    FileChangeList changes;
    StringList flags_added, flags_removed;
    const char *root; // where the patch applies
    Bytes patch;
    Launch patched_launch;
    EndToEnd end_to_end;
    LaunchAdvice suggestion;
    StringList remarks; // sentences

    // Measured, in a timing that played no part in choosing among the edits. Without edits, only the original's time.
    double original_us, patched_us;
    Speedup speedup;
    Difference difference;
    Conditions conditions;
    bool failed_to_replay; // the error was the capture's, so that a new process may fare better
} Fix;

// Finds the edits that pay. With a capture, a timing decides that; without one, the findings that go away do.
bool fix_run(Arena *arena, Fix *fix, Error *error);

Document *fix_describe(Arena *arena, const Fix *fix, bool is_applied);
void fix_write_json(Text *out, const Fix *fix, bool is_applied, StringList problems);

bool launches_are_alike(const Launch *a, const Launch *b);        // in their grid, block and shared bytes
const char *fix_launch_words(Arena *arena, const Launch *launch); // such as "grid 132, block 32,8"
const char *fix_flag_words(Arena *arena, const Fix *fix); // such as "remove -G; add -DNDEBUG"; NULL if none changes
