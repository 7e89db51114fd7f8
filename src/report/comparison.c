#include "report/comparison.h"

#include "base/path.h"
#include "base/words.h"
#include "render/finding.h"
#include "render/names.h"

enum { CONTEXT_ROWS = 3, MOST_WORK_LINES = 12, MOST_PRINTED_LINES = 5, MOST_CHARTED_LINES = 24 };

// As a command takes it: without the "REV:" of a revision's path.
static const char *place_argument(Arena *arena, Place place)
{
    const char *colon = strchr(place.file, ':');
    if (colon && place.file[0] != '/' && !path_exists(place.file))
        place.file = colon + 1;
    return name_place(arena, place);
}

// The first run of adjacent lines, such as "k.cu:14-15". NULL if there is none.
static const char *span_argument(Arena *arena, SourcePlaceList lines)
{
    if (!lines.count || !lines.items[0].place.file)
        return NULL;
    Place first = lines.items[0].place;
    uint32_t last = first.line;
    EACH (const SourcePlace, line, lines)
        last += line->place.line == last + 1 && line->place.file && !strcmp(line->place.file, first.file);
    const char *start = place_argument(arena, first);
    return word_quote(arena, last > first.line ? arena_format(arena, "%s-%u", start, last) : start);
}

// Where the edit only adds lines to the other build, the build with the work has no edited line to name.
static const char *cost_advice(Arena *arena, const Comparison *comparison)
{
    int side = comparison_side_with_work(comparison);
    const char *edit = span_argument(arena, comparison->work.edits[side]), *build = side ? "second" : "first";
    const char *work = span_argument(arena, comparison->work.lines);
    if (!edit && !work)
        return "build with -lineinfo to see the lines, then time each alone with `cuwhy cost`";
    return arena_format(arena,
                        "to time %s alone, run `cuwhy cost %s -- ./app` on the %s build; it keeps the work that feeds "
                        "the line alive",
                        edit ? "the edited line" : "that work", edit ? edit : work, build);
}

WorkWords words_work(Arena *arena, const Comparison *comparison)
{
    int side = comparison_side_with_work(comparison);
    return (WorkWords){
        .message = "comparing the two times does not measure the edited line",
        .why = side ? "before the edit nothing used the results of this work, so the compiler deleted it. The "
                      "difference in time includes all of it."
                    : "after the edit nothing uses the results of this work, so the compiler deleted it too. The "
                      "difference in time includes all of it.",
        .share = arena_format(arena, "%s of the %s build's work (modelled)",
                              name_rough_percent(arena, comparison->work.share), side ? "second" : "first"),
        .fix = cost_advice(arena, comparison),
        .caption = side ? "not edited, but came alive with it" : "not edited, but vanished with it",
    };
}

static void say_lines(Arena *arena, ItemList *items, SourcePlaceList lines, const char *sign, const char *caption)
{
    Table *table = say_table(arena, items, TABLE_EXCERPT, caption, NULL);
    table->most_rows = MOST_WORK_LINES;
    table->rest = ", which --format json lists";
    EACH (const SourcePlace, line, lines)
        *table_add_row(arena, table) = (Row){.place = line->place, .source = line->source, .label = sign};
}

void say_moved_work(Arena *arena, ItemList *items, const Comparison *comparison)
{
    const LostWork *work = &comparison->work;
    WorkWords words = words_work(arena, comparison);
    const char *label = arena_format(arena, "warning[%s]", verdict_name(comparison->verdict));
    ItemList *details = &say_card(arena, items, STYLE_WARNING, label, words.message, (Place){0})->card.items;
    say_lines(arena, details, work->edits[0], "-", "the edit, before");
    say_lines(arena, details, work->edits[1], "+", "the edit, after");
    say_lines(arena, details, work->lines, NULL, words.caption);
    say(arena, details, STYLE_STRONG, "code", work->evidence);
    say(arena, details, STYLE_STRONG, "share", words.share);
    say(arena, details, STYLE_STRONG, "why", words.why);
    say(arena, details, STYLE_STRONG, "fix", words.fix);
}

static void add_figure(Arena *arena, Table *table, const char *label, const char *unit, uint32_t before, uint32_t after)
{
    if (before != after)
        ADD_ROW(arena, table, cell_text(STYLE_PLAIN, label),
                cell_number(STYLE_PLAIN, before, arena_format(arena, "%u%s", before, unit)),
                cell_number(STYLE_PLAIN, after, arena_format(arena, "%u%s", after, unit)));
}

static uint32_t occupancy_percent(const Diagnosis *diagnosis)
{
    return (uint32_t)(100 * diagnosis->occupancy + 0.5);
}

static void say_figures(Arena *arena, ItemList *items, const Comparison *comparison)
{
    const Diagnosis *before = comparison->diagnoses[0], *after = comparison->diagnoses[1];
    if (!before || !after)
        return;
    Table *table = say_table(arena, items, TABLE_PLAIN, NULL, "|Before|After");
    add_figure(arena, table, "registers", "", before->registers, after->registers);
    if (!after->is_device_function)
        add_figure(arena, table, "occupancy (modelled)", "%", occupancy_percent(before), occupancy_percent(after));
    add_figure(arena, table, "spills", " B", before->spill_bytes, after->spill_bytes);
    add_figure(arena, table, "stack", " B", before->stack_bytes, after->stack_bytes);
    add_figure(arena, table, "shared memory", " B", before->shared_bytes, after->shared_bytes);
    add_figure(arena, table, "instructions", "", before->instructions, after->instructions);
    add_figure(arena, table, "code size", " B", before->code_bytes, after->code_bytes);
    EACH (const MemoryCount, count, comparison->memory)
        add_figure(arena, table, arena_format(arena, "%u-byte %s", count->bytes, count->what), "", count->counts[0],
                   count->counts[1]);
}

static bool is_near_change(const Comparison *comparison, uint32_t row)
{
    for (uint32_t i = row - MIN(row, CONTEXT_ROWS); i <= row + CONTEXT_ROWS && i < comparison->sass.count; i++)
        if (comparison->sass.items[i].sign != ' ')
            return true;
    return false;
}

// The changed instructions with some around them, as a unified diff lays them out.
static void say_hunks(Arena *arena, ItemList *items, const Comparison *comparison)
{
    Text lines = {.arena = arena};
    uint32_t passed[2] = {0};
    bool is_in_hunk = false;
    for (uint32_t i = 0; i < comparison->sass.count; i++) {
        const SassRow *row = &comparison->sass.items[i];
        bool is_shown = is_near_change(comparison, i);
        if (is_shown && !is_in_hunk)
            text_format(&lines, "@@ instruction -%u +%u @@\n", passed[0] + 1, passed[1] + 1);
        if (is_shown)
            text_format(&lines, "%c %04x  %-*s%s\n", row->sign, row->offset, row->line ? 60 : 0, row->text,
                        row->line ? arena_format(arena, " // line %u", row->line) : "");
        is_in_hunk = is_shown;
        passed[0] += row->sign != '+';
        passed[1] += row->sign != '-';
    }
    say_patch(arena, items, "The instructions that changed", text_string(&lines));
}

const SourcePlace *line_change_shown(const LineChange *line)
{
    bool has_vanished = line->is_edited && !line->instructions[1] && line->lines[0].place.file;
    return &line->lines[line->lines[1].place.file && !has_vanished];
}

static bool is_among(SourcePlaceList lines, Place place)
{
    EACH (const SourcePlace, line, lines)
        if (place.file && line->place.file && line->place.line == place.line && !strcmp(line->place.file, place.file))
            return true;
    return false;
}

// Lines are numbered as in the build that has the work, or else the later one, wherever they have code there.
static void say_changed_lines(Arena *arena, ItemList *items, const Comparison *comparison)
{
    Table *table = say_table(arena, items, TABLE_CHART, "Instructions of the lines that changed most", "before|after");
    table->most_rows = MOST_PRINTED_LINES;
    int side = comparison->verdict != VERDICT_WORK_REMOVED;
    EACH (const LineChange, change, comparison->lines) {
        if (table->rows.count >= MOST_CHARTED_LINES && !change->is_edited)
            continue;
        int own = change->instructions[side] ? side : !side;
        const SourcePlace *line = &change->lines[own];
        bool is_lost = is_among(comparison->work.lines, change->lines[comparison_side_with_work(comparison)].place);
        bool is_edited = change->is_edited || is_among(comparison->work.edits[own], line->place);
        Row *row = table_add_row(arena, table);
        *row = (Row){.place = line->place,
                     .source = line->source,
                     .style = is_lost ? STYLE_WARNING : STYLE_NOTE,
                     .build = own,
                     .label = !line->place.file ? "no line"
                              : is_edited       ? "edited"
                              : !is_lost        ? NULL
                              : side            ? "came alive"
                                                : "eliminated"};
        ADD_CELLS(arena, row, cell_count(arena, change->instructions[0]), cell_count(arena, change->instructions[1]));
    }
}

void say_comparison(Arena *arena, ItemList *items, const Comparison *comparison, const CodeView *after)
{
    say_figures(arena, items, comparison);
    say_each(arena, items, STYLE_STRONG, "reason", comparison->reasons);
    say_each(arena, items, STYLE_WARNING, "worse", comparison->worsened);
    EACH (const Finding *const, each, comparison->lost) {
        const Finding *finding = *each;
        say(arena, items, STYLE_GOOD, "gone",
            arena_format(arena, "%s%s%s: %s", finding_label(arena, finding), finding->place.file ? " at " : "",
                         finding->place.file ? name_place(arena, finding_lead(finding).place) : "", finding->message));
    }
    EACH (const Finding *const, finding, comparison->gained) {
        Item *item = say_finding(arena, items, *finding, after);
        item->label = arena_format(arena, "new %s", item->label);
    }
    say_changed_lines(arena, items, comparison);
    say_hunks(arena, items, comparison);
}

void comparison_mark(Arena *arena, CodeView *view, const Comparison *comparison, int side)
{
    EACH (const LineChange, change, comparison->lines)
        if (change->is_edited)
            PUSH(arena, view->marks, (ShadedLine){change->lines[side].place, "edited", "edited"});
    if (!comparison_moves_work(comparison))
        return;
    EACH (const SourcePlace, line, comparison->work.edits[side])
        PUSH(arena, view->marks, (ShadedLine){line->place, "edited", "edited"});
    const char *caption = words_work(arena, comparison).caption;
    EACH (const SourcePlace, line, comparison->work.lines)
        if (side == comparison_side_with_work(comparison))
            PUSH(arena, view->marks, (ShadedLine){line->place, "eliminated", caption});
}
