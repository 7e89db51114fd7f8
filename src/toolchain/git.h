// A revision of a git repository, exported so that the compiler can read it beside the working copy.
#pragma once

#include "base/error.h"
#include "base/list.h"

// Where the files of a repository are to be read. A zeroed one stands for no repository.
typedef struct Checkout {
    const char *root;   // of the working copy
    const char *folder; // the same, or where a revision of it lies
} Checkout;

// The checkout's own copy of a path in the working copy. A path outside the repository comes back as it is.
const char *checkout_path(Arena *arena, Checkout checkout, const char *path);

// The other way round.
const char *checkout_working_path(Arena *arena, Checkout checkout, const char *path);

bool checkout_is_revision(Checkout checkout); // and not the working copy

typedef struct Revision {
    const char *name; // as the user typed it
    Checkout checkout;
    const char *file;    // the exported copy of the file or folder that was asked for
    StringList borrowed; // untracked files and folders, and submodules: links to the working copy's
} Revision;

// Exports the repository that holds `file`, and only reads it. The scratch folder goes when the program ends.
bool revision_export(Arena *arena, const char *name, const char *file, Revision *revision, Error *error);

// The text with "REV:path" for each exported path in it. NULL for NULL.
const char *revision_label(Arena *arena, const Revision *revision, const char *text);
