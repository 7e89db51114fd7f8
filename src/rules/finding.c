// A finding may merge many lines, which gates judge one by one.
#include "rules/finding.h"

#include "base/path.h"

int place_compare(const void *a, const void *b)
{
    const Place *x = a, *y = b;
    int order = strcmp(x->file, y->file);
    return order ? order : COMPARE(x->line, y->line);
}

static bool is_same_place(Place a, Place b)
{
    return a.file && b.file && !place_compare(&a, &b);
}

// In order, each once, and without the finding's own.
static void set_other_lines(Arena *arena, Finding *finding, PlaceList places)
{
    SORT(places, place_compare);
    finding->other_lines = (PlaceList){0};
    EACH (const Place, place, places)
        if (!is_same_place(*place, finding->place) && (place == places.items || !is_same_place(*place, place[-1])))
            PUSH(arena, finding->other_lines, *place);
}

LeadLine finding_lead(const Finding *finding)
{
    PlaceList calls = finding->inlined_at;
    OwnCall own = finding->lines.count ? finding->lines.items[0].own_call : (OwnCall){0};
    if (!own.depth)
        return (LeadLine){finding->place, finding->source, calls, false};
    return (LeadLine){
        calls.items[own.depth - 1], own.source, {calls.items + own.depth, .count = calls.count - own.depth}, true};
}

PlaceList finding_other_leads(Arena *arena, const Finding *finding)
{
    PlaceList places = {0}, in_library = {0};
    EACH (const FindingLine, line, finding->lines)
        if (line->own_call.depth) {
            PUSH(arena, places, line->inlined_at.items[line->own_call.depth - 1]);
            PUSH(arena, in_library, line->place);
        }
    if (!in_library.count)
        return finding->other_lines;
    SORT(in_library, place_compare);
    EACH (const Place, place, finding->other_lines)
        if (!bsearch(place, in_library.items, in_library.count, sizeof(Place), place_compare))
            PUSH(arena, places, *place);
    Finding led = {.place = finding_lead(finding).place};
    set_other_lines(arena, &led, places);
    return led.other_lines;
}

double finding_part(const Finding *finding, const bool *is_chosen)
{
    double chosen = 0, all = 0, count = 0;
    for (uint32_t i = 0; i < finding->lines.count; i++) {
        all += finding->lines.items[i].weight;
        chosen += is_chosen[i] ? finding->lines.items[i].weight : 0;
        count += is_chosen[i];
    }
    return all > 0 ? chosen / all : count / MAX(finding->lines.count, 1);
}

// The words name the arrays and figures of the line that they were written for, so they must say which that was.
static void move_to_first_line(Arena *arena, Finding *finding)
{
    const FindingLine *line = finding->lines.items;
    if (!finding->has_moved && finding->place.file && !is_same_place(finding->place, line->place)) {
        const char *origin = arena_format(arena, "%s:%u", path_base(finding->place.file), finding->place.line);
        finding->message = arena_format(arena, "the same cause as at %s, where %s", origin, finding->message);
        finding->evidence =
            finding->evidence ? arena_format(arena, "together with %s: %s", origin, finding->evidence) : NULL;
        finding->has_moved = true;
    }
    finding->place = line->place;
    finding->source = line->source;
    finding->inlined_at = line->inlined_at;
    if (line->offsets.count && !indices_have(line->offsets, finding->worst_offset))
        finding->worst_offset = line->offsets.items[0];
}

static uint32_t leading_line(const Finding *finding, const bool *is_chosen)
{
    uint32_t lead = 0;
    for (uint32_t i = 1; !is_chosen[0] && i < finding->lines.count; i++)
        if (is_chosen[i] && (!lead || finding->lines.items[i].weight > finding->lines.items[lead].weight))
            lead = i;
    return lead;
}

Finding finding_narrow(Arena *arena, const Finding *finding, const bool *is_chosen)
{
    Finding part = *finding;
    part.share *= finding_part(finding, is_chosen);
    part.cycles *= finding_part(finding, is_chosen);
    part.lines.count = part.lines.capacity = 0;
    uint32_t lead = leading_line(finding, is_chosen);
    PUSH(arena, part.lines, finding->lines.items[lead]);
    for (uint32_t i = 0; i < finding->lines.count; i++)
        if (is_chosen[i] && i != lead)
            PUSH(arena, part.lines, finding->lines.items[i]);
    move_to_first_line(arena, &part);

    PlaceList places = {0};
    IndexList offsets = {0};
    EACH (const FindingLine, line, part.lines) {
        if (line->place.file)
            PUSH(arena, places, line->place);
        EACH (const uint32_t, offset, line->offsets)
            PUSH(arena, offsets, *offset);
    }
    part.offsets = indices_sort_unique(offsets);
    set_other_lines(arena, &part, places);
    return part;
}

void finding_absorb(Arena *arena, Finding *finding, const Finding *other)
{
    EACH (const FindingLine, line, other->lines) {
        uint32_t i = 0;
        while (i < finding->lines.count && finding->lines.items[i].id != line->id)
            i++;
        if (i < finding->lines.count)
            finding->lines.items[i].weight += line->weight;
        else
            PUSH(arena, finding->lines, *line);
    }
    if (!other->other_lines.count)
        return;
    EACH (const Place, place, other->other_lines)
        PUSH(arena, finding->other_lines, *place);
    set_other_lines(arena, finding, finding->other_lines);
}
