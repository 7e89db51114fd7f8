// One finding, laid out like a compiler's message.
#include <stdio.h>

#include "report/names.h"
#include "report/text.h"

enum { MOST_LISTED = 8 };

static void add_rest(Text *text, uint32_t count)
{
    if (count > MOST_LISTED)
        text_format(text, " and %u more", count - MOST_LISTED);
}

static const char *list_places(Arena *arena, PlaceList places)
{
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < MIN(places.count, MOST_LISTED); i++) {
        const Place *place = &places.items[i];
        text_format(&text, "%s%s:%u", i ? ", " : "", place->file ? name_path(place->file) : "?", place->line);
    }
    add_rest(&text, places.count);
    return text.data;
}

static const char *describe_place(Arena *arena, const Finding *finding)
{
    if (finding->place.file)
        return name_place(arena, finding->place);
    if (!finding->offsets.count)
        return "the whole kernel";
    Text text = {.arena = arena};
    text_format(&text, "offset%s", plural(finding->offsets.count));
    for (uint32_t i = 0; i < MIN(finding->offsets.count, MOST_LISTED); i++)
        text_format(&text, "%s 0x%04x", i ? "," : "", finding->offsets.items[i]);
    add_rest(&text, finding->offsets.count);
    if (finding->function)
        text_format(&text, " in %s", name_symbol(arena, finding->function));
    return text.data;
}

static void print_detail(Printer *printer, int gutter, const char *label, const char *words)
{
    if (!words || !*words)
        return;
    print(printer, STYLE_FRAME, "%*s = ", gutter, "");
    print(printer, STYLE_STRONG, "%s: ", label);
    print_wrapped(printer, STYLE_PLAIN, words);
}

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

void finding_print(Printer *printer, const Finding *finding)
{
    Arena *arena = printer->text.arena;
    Style style = finding->severity == SEVERITY_WARNING ? STYLE_WARNING : STYLE_NOTE;
    int digits = snprintf(NULL, 0, "%u", finding->place.line), gutter = MAX(digits, 2);
    print(printer, style, "%s[%s]", severity_name(finding->severity), finding->rule);
    print(printer, STYLE_STRONG, ": %s\n", finding->message);
    print(printer, STYLE_FRAME, "%*s--> ", gutter, "");
    print(printer, STYLE_PLAIN, "%s\n", describe_place(arena, finding));
    if (finding->source)
        print_excerpt(printer, gutter, style, finding);
    else
        print_detail(printer, gutter, "code", finding->evidence);
    print_detail(printer, gutter, "inlined at", list_places(arena, finding->inlined_at));
    print_detail(printer, gutter, "also at", list_places(arena, finding->other_lines));
    print_detail(printer, gutter, "why", finding->why);
    print_detail(printer, gutter, "fix", finding->fix);
    print_detail(printer, gutter, "cost", name_share(arena, finding->is_nominal ? 0 : finding->share));
}
