// Splices put to work: the text that they make, the unified diff for it, and the files on disk.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "edits/edit.h"

typedef struct FileChange {
    const char *path; // without links
    Bytes before;
    SpliceList splices; // by offset; none clash
} FileChange;
typedef LIST(FileChange) FileChangeList;

// The splice must lie inside `before`, and clash with none that is there.
void change_add(Arena *arena, FileChange *change, const Splice *splice);

Bytes change_text(Arena *arena, const FileChange *change);

// Turns a splice of the changed text into one of the text before. False if it reaches into what was changed.
bool change_undo_splice(const FileChange *change, Splice *splice);

// Likewise for those of `splices` that are in its file, which must not overlap. One that touches what was changed takes
// that in, and must then stand in its place. False if one lies beyond the end.
bool change_absorb(Arena *arena, const FileChange *change, SpliceList splices, SpliceList *restated);

// The same for a line number. A new line counts as the one that it was put into.
uint32_t change_undo_line(const FileChange *change, uint32_t line);

// The folder that a patch's paths count from: the working folder if it holds every file, else the deepest that does.
const char *patch_choose_root(Arena *arena, FileChangeList changes, const char *source);

// As `patch -p1` and `git apply` take it in `root`.
void patch_write(Text *out, FileChangeList changes, const char *root);

// Changes every file or none, and keeps their modes. Fails if one is no longer as it was before.
bool patch_apply_to_files(FileChangeList changes, Error *error);
