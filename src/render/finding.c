#include "render/finding.h"

#include "edits/propose.h"
#include "render/names.h"

enum { MOST_LISTED = 8 };

const char *severity_name(Severity severity)
{
    return severity == SEVERITY_WARNING ? "warning" : "note";
}

Style severity_style(Severity severity)
{
    return severity == SEVERITY_WARNING ? STYLE_WARNING : STYLE_NOTE;
}

const char *finding_label(Arena *arena, const Finding *finding)
{
    return arena_format(arena, "%s[%s]", severity_name(finding->severity), finding->rule);
}

static void add_rest(Text *text, uint32_t count)
{
    if (count > MOST_LISTED)
        text_format(text, " and %u more", count - MOST_LISTED);
}

const char *list_places(Arena *arena, PlaceList places)
{
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < MIN(places.count, MOST_LISTED); i++) {
        const Place *place = &places.items[i];
        text_format(&text, "%s%s:%u", i ? ", " : "", place->file ? name_path(place->file) : "?", place->line);
    }
    add_rest(&text, places.count);
    return text.data;
}

static const char *place_in_words(Arena *arena, const Finding *finding, const KernelEntry *entry)
{
    if (finding->place.file)
        return name_place(arena, finding_lead(finding).place);
    if (!finding->offsets.count)
        return "the whole kernel";
    Text text = {.arena = arena};
    text_format(&text, "offset%s", plural(finding->offsets.count));
    for (uint32_t i = 0; i < MIN(finding->offsets.count, MOST_LISTED); i++)
        text_format(&text, "%s 0x%04x", i ? "," : "", finding->offsets.items[i]);
    add_rest(&text, finding->offsets.count);
    if (finding->function && entry && !strcmp(finding->function, entry->mangled_name))
        text_format(&text, " in %s", entry->short_name);
    else if (finding->function)
        text_format(&text, " in %s", name_symbol(arena, finding->function));
    return text.data;
}

const char *finding_share(Arena *arena, const Finding *finding)
{
    if (finding->experiment)
        return arena_format(arena, "%s of the kernel's time (measured with %s)", name_percent(arena, finding->share),
                            finding->experiment);
    if (finding->is_nominal || finding->share <= 0)
        return NULL;
    const char *part = name_rough_percent(arena, finding->share);
    if (finding->behind)
        return arena_format(arena, "%s of the time that is left once %s is fixed (modelled)", part, finding->behind);
    return arena_format(arena, "%s of the kernel's time (modelled)", part);
}

Item *say_finding(Arena *arena, ItemList *items, const Finding *finding, const CodeView *view)
{
    LeadLine lead = finding_lead(finding);
    Item *item = say_card(arena, items, severity_style(finding->severity), finding_label(arena, finding),
                          finding->message, lead.place);
    item->card = (Card){.place = lead.place,
                        .where = place_in_words(arena, finding, view ? view->entry : NULL),
                        .source = lead.source,
                        .evidence = finding->evidence,
                        .finding = finding,
                        .view = view};
    ItemList *details = &item->card.items;
    say(arena, details, STYLE_STRONG, "in library", lead.is_call ? name_place(arena, finding->place) : NULL);
    say(arena, details, STYLE_STRONG, "inlined at", list_places(arena, lead.callers));
    say(arena, details, STYLE_STRONG, "also at", list_places(arena, finding_other_leads(arena, finding)));
    say(arena, details, STYLE_STRONG, "why", finding->why);
    say(arena, details, STYLE_STRONG, "fix", finding->fix);
    say(arena, details, STYLE_STRONG, "edit", edits_may_answer(finding) ? "`cuwhy fix` can try this" : NULL);
    say(arena, details, STYLE_STRONG, "cost", finding_share(arena, finding));
    say(arena, details, STYLE_STRONG, "not measured", finding->unmeasured);
    return item;
}
