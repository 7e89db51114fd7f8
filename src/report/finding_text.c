// One finding, laid out like a compiler's message.
#include <stdio.h>

#include "report/check_words.h"
#include "report/text.h"

static void print_excerpt(Printer *printer, int gutter, Style style, const Finding *finding)
{
    print(printer, STYLE_FRAME, "%*s |\n", gutter, "");
    print(printer, STYLE_FRAME, "%*u | ", gutter, finding->place.line);
    unsigned start = print_source(printer, STYLE_PLAIN, finding->source);
    print(printer, STYLE_FRAME, "%*s |", gutter, "");
    print_to_column(printer, start);
    print(printer, style, "^ ");
    print_wrapped(printer, style, finding->evidence ? finding->evidence : "here");
}

int finding_gutter(const Finding *finding)
{
    int digits = snprintf(NULL, 0, "%u", finding->place.line);
    return MAX(digits, 2);
}

static void print_heading(Printer *printer, const Finding *finding)
{
    print(printer, severity_style(finding->severity), "%s[%s]", severity_name(finding->severity), finding->rule);
    print(printer, STYLE_STRONG, ": %s\n", finding->message);
    print(printer, STYLE_FRAME, "%*s--> ", finding_gutter(finding), "");
    print(printer, STYLE_PLAIN, "%s", words_place(printer->text.arena, finding));
}

void finding_print_repeat(Printer *printer, const Finding *finding)
{
    const char *share = words_share(printer->text.arena, finding);
    print_heading(printer, finding);
    print(printer, STYLE_FAINT, ", explained above%s%s\n", share ? "; " : "", share ? share : "");
}

void finding_print(Printer *printer, const Finding *finding)
{
    Arena *arena = printer->text.arena;
    Style style = severity_style(finding->severity);
    int gutter = finding_gutter(finding);
    print_heading(printer, finding);
    print(printer, STYLE_PLAIN, "\n");
    if (finding->source)
        print_excerpt(printer, gutter, style, finding);
    else
        print_detail(printer, gutter, "code", finding->evidence);
    DetailList details = words_details(arena, finding);
    EACH (const Detail, detail, details)
        print_detail(printer, gutter, detail->label, detail->words);
}
