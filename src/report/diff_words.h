// What the formats of a diff say alike.
#pragma once

#include "report/diff.h"

bool change_is_notable(const Change *change); // it differs, or has regressions

const char *words_verdict(Verdict verdict); // what it means, or NULL if that is plain

// The one thing most worth knowing about a change.
const char *words_headline(Arena *arena, const Change *change);

// Such as "12 kernels: 2 changed, 10 identical".
const char *words_counts(Arena *arena, const DiffReport *report);

typedef struct WorkWords {
    const char *message, *why, *share, *fix;
    const char *caption; // of the lines that only one build has
} WorkWords;

WorkWords words_work(Arena *arena, const Comparison *comparison);

typedef struct Figure {
    const char *label, *values[2];
} Figure;
typedef LIST(Figure) FigureList;

// The resources and memory instructions that differ.
FigureList words_figures(Arena *arena, const Comparison *comparison);

// The changed instructions with some around them, as a unified diff lays them out. A line starts with '@', ' ', '-'
// or '+'.
StringList words_hunks(Arena *arena, const Comparison *comparison);

const char *words_finding(Arena *arena, const Finding *finding); // in one line
const SourcePlace *line_change_shown(const LineChange *line);    // as in the later build, if that has the line
