// What the formats of `cuwhy check` that people read have in common: the order of kernels, and the closing counts.
#pragma once

#include "report/report.h"

typedef struct Section {
    const KernelReport *kernel;
    const char *title;
    uint32_t warnings, notes;
    double share; // of its findings of the highest severity, together
} Section;
typedef LIST(Section) SectionList;

SectionList sections_worst_first(Arena *arena, const Report *report);

// 0 for a kernel with nothing to say.
int section_gravity(const Section *section);

// Such as "2 with warnings, 5 with no findings".
const char *sections_outcomes(Arena *arena, SectionList sections, uint32_t unread, bool lists_clean);

// Sentences on what the baseline and the ignore comments held back; none without them.
StringList gate_sentences(Arena *arena, const Gate *gate);
