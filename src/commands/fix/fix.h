// What `cuwhy fix` is given, and what it finds.
#pragma once

#include "analysis/launch.h"
#include "edits/patch.h"
#include "input/input.h"
#include "render/document.h"
#include "replay/measure.h"

typedef struct Attempt {
    Edit edit;          // of the files as the user has them
    uint32_t kernel;    // the first that asked for it, in Fix.kernels
    const char *reason; // why it is not in the patch, such as "3.1 times slower, spills"; or NULL
    Speedup gain;       // over the patch without it, or for a reject over the build that it was tried on; or zeros
} Attempt;
typedef LIST(Attempt) AttemptList;

typedef struct Fix {
    // Given.
    const char *source;
    Bytes text; // of the source, from before it was built
    const InputOptions *options;
    KernelEntryList kernels; // with a capture, only its own
    const Capture *capture;  // NULL to time nothing
    Launch launch;
    const struct Observed *observed; // what the unedited build did in it; or NULL
    Method method; // a tolerance allows edits that change rounding; the budget is for the whole search
    bool is_safe_only;
    const StringList *accepted; // the kinds whose assumptions may go into the patch, or "all"; NULL for any
    Progress *progress;         // may be NULL

    AttemptList edits, rejects;
    FileChangeList changes;
    StringList flags_added, flags_removed;
    const char *root; // where the patch applies
    Bytes patch;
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
void fix_write_json(Text *out, const Fix *fix, bool is_applied);

const char *fix_flag_words(Arena *arena, const Fix *fix); // such as "remove -G; add -DNDEBUG"; NULL if none changes
