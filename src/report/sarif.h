// Builds a SARIF 2.1.0 log, for code scanning and editors.
#pragma once

#include "report/report.h"

typedef struct Sarif Sarif;

// What is no rule's finding, such as a regression.
typedef struct SarifResult {
    const char *rule, *description; // an id such as "resource-regression", and a sentence on what it means
    Severity severity;
    const KernelEntry *kernel; // or NULL
    Place place;               // without a file, the result points to the kernel's origin
    const char *source;        // the line's text, or NULL
    const char *known_by;      // the line's text for the fingerprint, if that is not `source`
    const char *message;       // the kernel's name is put before it
    double share;              // of its kernel's time, if it is a finding
    PlaceList related;
    const char *relation; // what the related places are, such as "the edit"
} SarifResult;

Sarif *sarif_new(Arena *arena);
void sarif_add_finding(Sarif *sarif, const KernelEntry *kernel, const Finding *finding);
void sarif_add_regression(Sarif *sarif, const KernelEntry *kernel, Place place, const char *phrase);
void sarif_add_result(Sarif *sarif, const SarifResult *result);

// A problem marks the run as failed. A gap only says what was not analysed.
void sarif_add_omissions(Sarif *sarif, const Report *report); // its problems, and what else it leaves out
void sarif_add_gap(Sarif *sarif, const KernelEntry *kernel, const char *message); // the kernel may be NULL

// Writes the log, and frees it. Of more results than GitHub accepts, it keeps the most important.
void sarif_write(Text *out, Sarif *sarif);
