#include "html/comparison.h"

#include "report/diff_words.h"
#include "report/names.h"

enum { MOST_CHARTED_LINES = 24 };

static bool is_among(SourcePlaceList lines, Place place)
{
    EACH (const SourcePlace, line, lines)
        if (place.file && line->place.file && line->place.line == place.line && !strcmp(line->place.file, place.file))
            return true;
    return false;
}

static bool is_eliminated(const Comparison *comparison, const LineChange *change)
{
    return is_among(comparison->work.lines, change->lines[comparison_side_with_work(comparison)].place);
}

typedef struct Charted {
    const LineChange *change;
    int side; // whose line stands for it
    const SourcePlace *line;
} Charted;

static int compare_places(const void *left, const void *right)
{
    Place a = ((const Charted *)left)->line->place, b = ((const Charted *)right)->line->place;
    int order = a.file && b.file ? strcmp(a.file, b.file) : COMPARE(!a.file, !b.file);
    return order ? order : COMPARE(a.line, b.line);
}

// Lines are numbered as in the build that has the work, or else the later one, wherever they have code there.
static void add_chart(Arena *arena, json_t *blocks, const Comparison *comparison)
{
    LIST(Charted) charted = {0};
    int side = comparison->verdict != VERDICT_WORK_REMOVED;
    EACH (const LineChange, change, comparison->lines) {
        int own = change->instructions[side] ? side : !side;
        const SourcePlace *line = &change->lines[own];
        if (line->place.file && (charted.count < MOST_CHARTED_LINES || change->is_edited))
            PUSH(arena, charted, (Charted){change, own, line});
    }
    if (!charted.count)
        return;
    SORT(charted, compare_places);
    bool is_cut = comparison->lines.count > MOST_CHARTED_LINES;
    json_t *bars = blocks_add_bars(
        blocks, is_cut ? "Instructions of the lines that changed most" : "Instructions of the lines that changed",
        "before", "after");
    EACH (const Charted, item, charted) {
        const LineChange *change = item->change;
        bool is_lost = is_eliminated(comparison, change);
        bool is_edited = change->is_edited || is_among(comparison->work.edits[item->side], item->line->place);
        const char *fate = is_edited ? "edited" : !is_lost ? NULL : side ? "came alive" : "eliminated";
        json_t *row =
            bars_add(bars, is_lost ? STYLE_WARNING : STYLE_NOTE, item->line->place, fate, item->line->source,
                     cells_of(cell_count(change->instructions[0]), cell_count(change->instructions[1]), NULL));
        json_object_set_new(row, "build", json_integer(item->side));
    }
}

static void add_figures(Arena *arena, json_t *blocks, const Comparison *comparison)
{
    FigureList figures = words_figures(arena, comparison);
    json_t *rows = figures.count ? blocks_add_table(blocks, "What differs", "|before|after") : NULL;
    EACH (const Figure, figure, figures)
        json_array_append_new(rows, cells_of(cell_text(STYLE_PLAIN, figure->label),
                                             cell_value(STYLE_PLAIN, 0, figure->values[0]),
                                             cell_value(STYLE_PLAIN, 0, figure->values[1]), NULL));
}

static void add_hunks(Arena *arena, json_t *blocks, const Comparison *comparison)
{
    StringList lines = words_hunks(arena, comparison);
    Text text = {.arena = arena};
    EACH (const char *, line, lines)
        text_format(&text, "%s\n", *line);
    if (text.size)
        blocks_add_patch(blocks, "The instructions that changed", text.data, (Bytes){0});
}

void comparison_add_blocks(Arena *arena, json_t *blocks, const Comparison *comparison)
{
    if (comparison_moves_work(comparison)) {
        WorkWords words = words_work(arena, comparison);
        blocks_say(blocks, STYLE_WARNING, arena_format(arena, "warning[%s]", verdict_name(comparison->verdict)),
                   words.message);
        blocks_say(blocks, STYLE_STRONG, "code", comparison->work.evidence);
        blocks_say(blocks, STYLE_STRONG, "share", words.share);
        blocks_say(blocks, STYLE_STRONG, "why", words.why);
        blocks_say(blocks, STYLE_STRONG, "fix", words.fix);
    }
    blocks_say_each(blocks, STYLE_STRONG, "reason", comparison->reasons);
    EACH (const Finding *const, finding, comparison->lost)
        blocks_say(blocks, STYLE_GOOD, "gone", words_finding(arena, *finding));
    add_chart(arena, blocks, comparison);
    add_figures(arena, blocks, comparison);
    add_hunks(arena, blocks, comparison);
}

void comparison_mark(Arena *arena, ShownBuild *build, const Comparison *comparison, int side)
{
    EACH (const LineChange, change, comparison->lines)
        if (change->is_edited)
            build_mark(build, change->lines[side].place, "edited", "edited");
    if (!comparison_moves_work(comparison))
        return;
    EACH (const SourcePlace, line, comparison->work.edits[side])
        build_mark(build, line->place, "edited", "edited");
    if (side != comparison_side_with_work(comparison))
        return;
    const char *caption = words_work(arena, comparison).caption;
    EACH (const SourcePlace, line, comparison->work.lines)
        build_mark(build, line->place, "eliminated", caption);
}
