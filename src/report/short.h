// `--format short`: one line a finding, as a compiler writes them, for editors and build logs.
#pragma once

#include "render/printer.h"
#include "report/report.h"

// What a message is about. Without line information it points to the file that the code came from.
typedef struct About {
    const char *origin, *kernel; // the second may be NULL
} About;

About short_about(const KernelEntry *entry);

void short_line(Printer *printer, About about, Place place, Severity severity, const char *rule, const char *message);
void short_finding(Printer *printer, About about, const Finding *finding);
void short_regressions(Printer *printer, About about, Place place, StringList phrases);
void short_gaps(Printer *printer, About about, Place place, StringList gaps);
void short_omissions(Printer *printer, const Report *report);
