// What the document says of a kernel that was replayed.
#include "commands/run/run.h"
#include "render/names.h"
#include "report/kernels.h"

enum { LISTED_UNITS = 3, LISTED_LINES = 5 };

// A line with less of the time is left out of print.
static const double LEAST_LISTED = 0.02;

static const char *words_uses(Arena *arena, const Limit *limit)
{
    Text text = {.arena = arena};
    unsigned listed = 0;
    for (int place = 0; place < LISTED_UNITS; place++) {
        Resource busiest = RESOURCE_COUNT;
        for (Resource unit = 0; unit < RESOURCE_COUNT; unit++)
            if (!(listed >> unit & 1) && (busiest == RESOURCE_COUNT || limit->uses[unit] > limit->uses[busiest]))
                busiest = unit;
        listed |= 1U << busiest;
        if (limit->uses[busiest] >= 0.001)
            text_format(&text, "%s%s %s%s", place ? ", " : "", resource_name(busiest),
                        name_percent(arena, limit->uses[busiest]), place ? "" : " of its peak");
    }
    return text.data;
}

static const char *words_time(Arena *arena, const RunKernel *kernel)
{
    const Limit *limit = &kernel->result.diagnosis->limit;
    const Observed *observed = &kernel->profile->observed;
    Text text = {.arena = arena};
    if (kernel->launch.measured_us > 0)
        text_format(&text, "%s in the program, ", duration_words(arena, 1000 * kernel->launch.measured_us));
    text_format(&text, "%s replayed with L2 %s", duration_words(arena, 1000 * observed->us),
                observed->is_cold ? "cold" : "warm");
    if (limit->floor_us > 0)
        text_format(&text, "; the floor is %s",
                    limit->floor_us < 0.01 ? "under 0.01 us" : duration_words(arena, 1000 * limit->floor_us));
    return text.data;
}

// Only where it is uneven enough to matter.
static const char *words_spread(Arena *arena, const RunKernel *kernel)
{
    const Observed *observed = &kernel->profile->observed;
    const uint32_t *grid = kernel->launch.grid;
    double blocks = (double)grid[0] * grid[1] * grid[2];
    Text text = {.arena = arena};
    if (observed->working_blocks > 0 && observed->working_blocks < 0.9 * blocks)
        text_format(&text, "; %.0f of %.0f blocks have work", observed->working_blocks, blocks);
    if (observed->longest_block >= 1.5)
        text_format(&text, "; the busiest block does %.1fx the average", observed->longest_block);
    if (observed->longest_warp >= 1.5)
        text_format(&text, "; a block's busiest warp does %.1fx its average", observed->longest_warp);
    return text.size ? text.data + strlen("; ") : NULL;
}

void profile_say_limit(Arena *arena, ItemList *items, const RunKernel *kernel)
{
    const Limit *limit = &kernel->result.diagnosis->limit;
    say(arena, items, STYLE_STRONG, "limit", words_limit(arena, limit));
    say(arena, items, STYLE_STRONG, "time", words_time(arena, kernel));
    say(arena, items, STYLE_STRONG, "busiest", words_uses(arena, limit))->hidden = IN_PAGE;
    say(arena, items, STYLE_STRONG, "spread", words_spread(arena, kernel));
}

static const char *words_method(Arena *arena, const Profile *profile)
{
    StringList ways = {0};
    if (profile->used_counters)
        PUSH(arena, ways, "hardware counters");
    if (profile->used_samples)
        PUSH(arena, ways, "PC sampling");
    if (profile->used_ptx)
        PUSH(arena, ways, "instrumented PTX");
    if (profile->used_halving)
        PUSH(arena, ways, "a replay on half the SMs");
    if (!ways.count)
        PUSH(arena, ways, "a timed replay alone");
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < ways.count; i++)
        text_format(&text, "%s%s", list_separator(i, ways.count), ways.items[i]);
    return text.data;
}

static const char *words_gaps(Arena *arena, const Profile *profile)
{
    Text text = {.arena = arena};
    EACH (const char *, gap, profile->gaps)
        text_format(&text, "%s%s", text.size ? " " : "", *gap);
    return text.data;
}

const char *profile_lines_basis(const Profile *profile)
{
    return profile->used_samples ? "measured" : profile->used_counters || profile->used_ptx ? "counted" : "modelled";
}

// The page shades the source too, beside the model's own heat.
static void say_lines(Arena *arena, Section *section, const Profile *profile, bool lists_all)
{
    const char *basis = profile_lines_basis(profile);
    Table *table =
        say_table(arena, &section->items, TABLE_PLAIN, NULL, arena_format(arena, "Time|Goes to (%s)", basis));
    CodeView *view = section->views.items[0];
    view->measured_title = profile->lines.count && strcmp(basis, "modelled") != 0 ? basis : NULL;
    EACH (const HotLine, line, profile->lines) {
        if (view->measured_title)
            PUSH(arena, view->measured, (MeasuredLine){line->place, line->place.line, line->share});
        if (!lists_all && (line->share < LEAST_LISTED || table->rows.count == LISTED_LINES))
            continue;
        Row *row = ADD_ROW(arena, table, cell_share(STYLE_STRONG, line->share, name_percent(arena, line->share)),
                           cell_text(STYLE_PLAIN, line->cause));
        row->place = line->place;
        row->source = line->source;
    }
}

void profile_say_details(Arena *arena, Section *section, const RunKernel *kernel, bool lists_all)
{
    say(arena, &section->items, STYLE_STRONG, "measured with", words_method(arena, kernel->profile));
    say(arena, &section->items, STYLE_NOTE, "not learnt", words_gaps(arena, kernel->profile));
    say_uses(arena, &section->items, &kernel->result.diagnosis->limit)->profile = kernel->profile;
    say_lines(arena, section, kernel->profile, lists_all);
}
