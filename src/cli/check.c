// cuwhy check: why is this kernel slow?
#include "cli/survey.h"
#include "report/json.h"
#include "report/text.h"
#include "rules/diagnose.h"

static void study(Arena *arena, const Kernel *kernel, const Settings *settings, Sources *sources, KernelReport *result)
{
    const Diagnosis *diagnosis = diagnose(arena, kernel, &settings->launch, sources);
    result->diagnosis = diagnosis;
    result->has_lines = diagnosis->has_lines;
    result->remarks = diagnosis->remarks;
    result->gaps = diagnosis->gaps;
}

static void write_report(Printer *printer, const Report *report, const Settings *settings)
{
    switch (settings->format) {
    default: check_print(printer, report, settings->lists_all); break;
    case FORMAT_JSON: check_write_json(&printer->text, report); break;
    }
}

static Status run(const Settings *settings)
{
    return survey_run(&(Survey){study, write_report}, settings);
}

const Subcommand check_command = {
    .name = "check",
    .operands = "FILE...",
    .question = "Why is this kernel slow?",
    .description =
        "Names the source line, the cause and the fix of what slows each kernel, the costliest first. A FILE "
        "is CUDA source, PTX, a cubin, fatbin, object, library or executable, or a folder of them. It needs "
        "no GPU.",
    .groups = GROUP_CHECK | GROUP_LAUNCH | GROUP_INPUT | GROUP_REPORT | GROUP_GENERAL,
    .run = run,
};
