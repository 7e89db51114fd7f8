#include "report/report.h"

#include "base/map.h"

// A missing tool fails every kernel with the same words.
static void add_problem(Report *report, Map *seen, const char *problem)
{
    MapEntry *entry = map_entry(seen, problem, strlen(problem));
    if (!entry->value)
        PUSH(seen->arena, report->problems, problem);
    entry->value = seen;
}

Report report_gather(Arena *arena, const Input *input, const KernelReport *results)
{
    Report report = {.remarks = input->remarks};
    Map seen = {.arena = arena};
    EACH (const char *, problem, input->problems)
        add_problem(&report, &seen, *problem);
    for (const KernelReport *result = results; result < results + input->kernels.count; result++) {
        if (result->failure) {
            add_problem(&report, &seen, result->failure);
            PUSH(arena, report.unread, result->entry->name);
        } else {
            PUSH(arena, report.kernels, *result);
        }
    }
    return report;
}

const char *severity_name(Severity severity)
{
    return severity == SEVERITY_WARNING ? "warning" : "note";
}
