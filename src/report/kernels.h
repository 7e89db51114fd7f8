// What several commands' documents say of their kernels, and of what they left out.
#pragma once

#include "render/document.h"
#include "report/report.h"

// Such as "21 registers, 58 instructions, 100% occupancy at 32x8 threads".
const char *words_resources(Arena *arena, const Diagnosis *diagnosis);

const char *words_kernel_count(Arena *arena, const Report *report); // such as "3 kernels and 1 device function"
const char *words_limit(Arena *arena, const Limit *limit);          // with its basis; NULL if there is none
const char *words_no_findings(const Screening *screening);

Cell cell_worst_finding(const KernelReport *kernel);
Cell cell_limit(const Limit *limit);
Cell cell_occupancy(Arena *arena, const Diagnosis *diagnosis);

// What bounds its time, that time where it is known, and on the page a picture.
void say_limit(Arena *arena, ItemList *items, const Limit *limit, double measured_us);

// Its gaps and, on the page, its remarks.
void say_kernel_gaps(Arena *arena, ItemList *items, const KernelReport *kernel);

// The remarks on the input and, in print, those on its kernels, each once.
void say_remarks(Arena *arena, ItemList *items, const Report *report);

// What was not analysed, and any other problem.
void say_omissions(Arena *arena, ItemList *items, const Report *report);
