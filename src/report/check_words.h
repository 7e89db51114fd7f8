// What every format says alike of a kernel and its findings.
#pragma once

#include "report/printer.h"
#include "report/report.h"

Style severity_style(Severity severity);

// Such as "21 registers, 58 instructions, 100% occupancy at 32x8 threads".
const char *words_resources(Arena *arena, const Diagnosis *diagnosis);

const char *words_kernel_count(Arena *arena, const Report *report); // such as "3 kernels and 1 device function"
const char *words_no_findings(const Screening *screening);

// How to get source lines, which `without` of `total` kernels lack.
const char *words_lines_hint(Arena *arena, uint32_t without, uint32_t total);

// Such as "about 40% of the kernel's time (modelled)". NULL if it has no true share.
const char *words_share(Arena *arena, const Finding *finding);

const char *words_place(Arena *arena, const Finding *finding);  // its line, or else its instructions' offsets
DetailList words_brief(Arena *arena, const Finding *finding);   // its evidence, fix and cost, for a comment
DetailList words_details(Arena *arena, const Finding *finding); // all that follows its message and evidence
