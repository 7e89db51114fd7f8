#include "report/check_words.h"

#include "report/names.h"

enum { MOST_LISTED = 8 };

Style severity_style(Severity severity)
{
    return severity == SEVERITY_WARNING ? STYLE_WARNING : STYLE_NOTE;
}

const char *words_resources(Arena *arena, const Diagnosis *diagnosis)
{
    static const char *const origins[] = {
        [BLOCK_ASSUMED] = " (assumed)", [BLOCK_FROM_BOUNDS] = " (from its launch bounds)", [BLOCK_GIVEN] = ""};
    const uint32_t *block = diagnosis->block;
    Text text = {.arena = arena};
    text_format(&text, "%u register%s, %u instruction%s", diagnosis->registers, plural(diagnosis->registers),
                diagnosis->instructions, plural(diagnosis->instructions));
    if (!diagnosis->is_device_function)
        text_format(&text, ", %.0f%% occupancy at %s thread%s%s", 100 * diagnosis->occupancy,
                    name_dimensions(arena, block), plural(MAX(block[0], MAX(block[1], block[2]))),
                    origins[diagnosis->block_origin]);
    return text.data;
}

const char *words_kernel_count(Arena *arena, const Report *report)
{
    uint32_t functions = 0;
    EACH (const KernelReport, kernel, report->kernels)
        functions += kernel->entry->is_device_function;
    uint32_t kernels = report->kernels.count - functions + report->unread.count;
    const char *others =
        functions ? arena_format(arena, " and %u device function%s", functions, plural(functions)) : "";
    return arena_format(arena, "%u kernel%s%s", kernels, plural(kernels), others);
}

const char *words_no_findings(const Screening *screening)
{
    return screening->known ? "no new findings" : screening->suppressed ? "no unsuppressed findings" : "no findings";
}

const char *words_lines_hint(Arena *arena, uint32_t without, uint32_t total)
{
    const char *subject = without == total ? "this code has"
                          : without == 1   ? "one kernel has"
                                           : arena_format(arena, "%u kernels have", without);
    return arena_format(arena,
                        "%s no line information. To see source lines, build with nvcc -lineinfo, which does not slow "
                        "the code, or give cuwhy the .cu file.",
                        subject);
}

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

const char *words_place(Arena *arena, const Finding *finding)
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

const char *words_share(Arena *arena, const Finding *finding)
{
    if (finding->is_nominal || finding->share <= 0)
        return NULL;
    const char *part = name_rough_percent(arena, finding->share);
    if (finding->behind)
        return arena_format(arena, "%s of the time that is left once %s is mended (modelled)", part, finding->behind);
    return arena_format(arena, "%s of the kernel's time (modelled)", part);
}

DetailList words_details(Arena *arena, const Finding *finding)
{
    DetailList details = {0};
    details_add(arena, &details, STYLE_STRONG, "inlined at", list_places(arena, finding->inlined_at));
    details_add(arena, &details, STYLE_STRONG, "also at", list_places(arena, finding->other_lines));
    details_add(arena, &details, STYLE_STRONG, "why", finding->why);
    details_add(arena, &details, STYLE_STRONG, "fix", finding->fix);
    details_add(arena, &details, STYLE_STRONG, "cost", words_share(arena, finding));
    return details;
}

DetailList words_brief(Arena *arena, const Finding *finding)
{
    DetailList details = {0};
    details_add(arena, &details, STYLE_STRONG, "Machine code", finding->evidence);
    details_add(arena, &details, STYLE_STRONG, "Fix", finding->fix);
    details_add(arena, &details, STYLE_STRONG, "Cost", words_share(arena, finding));
    return details;
}
