// cuwhy show: which instructions did each line become?
#include "cli/survey.h"
#include "report/json.h"
#include "report/text.h"

static void study(Arena *arena, const Kernel *kernel, const Settings *settings, Sources *sources, KernelReport *result)
{
    const Annotation *annotation = annotate(arena, kernel, &settings->annotation, sources);
    result->annotation = annotation;
    result->has_lines = annotation->has_lines;
    result->remarks = annotation->remarks;
    result->gaps = annotation->gaps;
}

static void write_report(Printer *printer, const Report *report, const Settings *settings)
{
    if (settings->format == FORMAT_JSON)
        show_write_json(&printer->text, report, settings->counts_only);
    else
        show_print(printer, report, settings->counts_only);
}

static Status run(const Settings *settings)
{
    Reading reading = settings->counts_only ? READ_QUICKLY : READ_WITH_TEXT;
    return survey_run(&(Survey){.study = study, .write = write_report, .reading = reading}, settings);
}

const Subcommand show_command = {
    .name = "show",
    .operands = "FILE...",
    .question = "Which instructions did each line become?",
    .description =
        "Prints each kernel's source, with the machine instructions of each line under it. It takes the same "
        "files as `cuwhy check`.",
    .groups = GROUP_SHOW | GROUP_INPUT | GROUP_PLAIN_REPORT | GROUP_GENERAL,
    .run = run,
};
