#include "report/short.h"

#include "render/finding.h"
#include "render/names.h"
#include "report/report.h"

About short_about(const KernelEntry *entry)
{
    return (About){entry->origin, entry->short_name};
}

void short_line(Printer *printer, About about, Place place, Severity severity, const char *rule, const char *message)
{
    print(printer, STYLE_STRONG, "%s: ", place.file ? name_place(printer->text.arena, place) : name_path(about.origin));
    print(printer, severity_style(severity), "%s: ", severity_name(severity));
    if (about.kernel)
        print(printer, STYLE_PLAIN, "in %s, ", about.kernel);
    print(printer, STYLE_PLAIN, "%s [%s]\n", message, rule);
}

void short_finding(Printer *printer, About about, const Finding *finding)
{
    short_line(printer, about, finding_lead(finding).place, finding->severity, finding->rule,
               arena_format(printer->text.arena, "%s; fix: %s", finding->message, finding->fix));
}

// Silence must mean that nothing was found, not that nothing was read.
void short_gaps(Printer *printer, About about, Place place, StringList gaps)
{
    EACH (const char *, gap, gaps)
        short_line(printer, about, place, SEVERITY_NOTE, "not-analysed", *gap);
}

void short_omissions(Printer *printer, const Report *report)
{
    short_gaps(printer, (About){"cuwhy", NULL}, (Place){0}, omissions_with_problems(printer->text.arena, report));
}

void short_regressions(Printer *printer, About about, Place place, StringList phrases)
{
    EACH (const char *, phrase, phrases)
        short_line(printer, about, place, SEVERITY_WARNING, "resource-regression", *phrase);
}
