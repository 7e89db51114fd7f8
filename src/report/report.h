// What a command found out about each kernel of its input. Every format is written from these records.
#pragma once

#include "analysis/launch.h"
#include "gate/gate.h"
#include "input/input.h"
#include "rules/finding.h"
#include "source/source.h"

typedef struct KernelReport {
    const KernelEntry *entry;
    const char *failure; // why its code could not be read, which leaves the rest empty; or NULL
    bool has_lines;
    const char *lines_advice; // as in Diagnosis
    bool is_undecoded;        // so no rule ran on its code
    StringList remarks, gaps;
    union {
        const Diagnosis *diagnosis;          // check
        const struct Annotation *annotation; // show
    };
    Screening *screening;               // check
    const struct WrittenLaunch *launch; // check
    const char *analyses;               // --debug: what they found
} KernelReport;

typedef struct Report {
    LIST(KernelReport) kernels; // and device functions, in the input's order
    StringList unread;          // the names of those left out because their code could not be read
    StringList short_unread;    // their short names
    StringList problems;        // each message once
    StringList skipped;         // sentences on sound parts of the input that were not read
    uint32_t input_problems;    // the first so many problems are parts and kernels that could not be read
    StringList remarks;         // on the input as a whole
    Gate gate;                  // check
} Report;

// Fills in all but `entry`, which must be set.
void kernel_report_fill(Arena *arena, KernelReport *report, const Kernel *kernel, Diagnosis *diagnosis);

// For `--debug`: keeps what the analyses and the model found, and prints that of every kernel to stderr.
void kernel_report_debug(Arena *arena, KernelReport *report, const Kernel *kernel, const Launch *launch);
void report_print_debug(Arena *arena, const Report *report);

// Sorts the kernels that failed from the rest. `results` has one item for each of the input's kernels.
Report report_gather(Arena *arena, const Input *input, const KernelReport *results);
void report_add_unread(Arena *arena, Report *report, const char *name, const char *short_name);

const char **report_titles(Arena *arena, const Report *report); // one for each kernel

// What a report leaves out, in the words that every format uses.

// Sentences on the skipped parts and the unread kernels and, in a report that may not show each kernel, the undecoded.
StringList omissions_of(Arena *arena, const Report *report);

// The same after a line on each part that could not be read, for a format that does not list the problems.
StringList omissions_with_problems(Arena *arena, const Report *report);

// Why a gate cannot pass on this report, or a baseline be written from it, apart from its problems. NULL if it can.
const char *omissions_objection(Arena *arena, const Report *report);
void omissions_refuse_gate(Arena *arena, Report *report); // makes that a problem

// What follows "not followed:", for one kernel and for all. NULL if there are none.
const char *omissions_kernel_addresses(Arena *arena, const Diagnosis *diagnosis);
const char *omissions_addresses(Arena *arena, const Report *report);
