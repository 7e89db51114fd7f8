// Which source lines of one build are which of the other, and which were edited.
#pragma once

#include "diff/comparison.h"
#include "diff/side.h"
#include "source/source.h"

typedef struct LineState {
    uint32_t twin;         // its line in the other build, or the one that took its place; 0 if none
    uint32_t hunk;         // of an edited line, from 1 and the same in both builds; else 0
    uint32_t instructions; // that do work on it, or in what is inlined there
    bool has_code;         // of any kind
    bool is_optional;      // under an #if, so flags may have switched it
} LineState;

// One source file of the kernel, in both builds.
typedef struct FilePair {
    const FileRecord *records[2]; // NULL in a build that has no code from it
    const SourceFile *texts[2];   // both or neither
    LineState *lines[2];          // by line number; NULL without the texts
} FilePair;

typedef struct Edits {
    Arena *arena;
    LIST(FilePair *) files; // the kernel's own first
    Map by_record[2];
    bool is_edited_in_place; // both builds name one file, which changed between them
} Edits;

Edits *edits_find(Arena *arena, const Side sides[2], Sources *sources);

// Whether the kernel's own source is at hand for both builds. If not, only the machine code can speak.
bool edits_are_known(const Edits *edits);

SourcePlace source_place(Arena *arena, const FilePair *file, int side, uint32_t line);

FilePair *edits_file(const Edits *edits, int side, const FileRecord *record);  // NULL for the toolkit's headers
LineState *edits_line(const Edits *edits, int side, const Location *location); // NULL if its text is not at hand

// Whether an instruction computes or moves data, as against steering control or copying a register.
bool instruction_does_work(const Instruction *instruction);
