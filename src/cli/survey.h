// The course of a command that looks at each kernel by itself: open the input, study the kernels on all cores, report.
#pragma once

#include "cli/commands.h"
#include "report/printer.h"
#include "report/report.h"

typedef struct Survey {
    // Fills in the result, in `arena`. Many threads call it at once, and the kernel is freed when it returns.
    void (*study)(Arena *arena, const Kernel *kernel, const Settings *settings, Sources *sources, KernelReport *result);
    // May be NULL. Sees all the results at once, and may change them or add problems.
    Status (*judge)(Report *report, const Settings *settings, Sources *sources, const void *context);
    void (*write)(Printer *printer, const Report *report, const Settings *settings);
    const void *context;
} Survey;

Status survey_run(const Survey *survey, const Settings *settings);
