// For each line that was named, a sentence and its builds; or else the source, with each line's share.
#include "commands/cost/cost.h"
#include "input/frames.h"
#include "render/names.h"

enum { MOST_SHOWN_LINES = 6, LONGEST_BRIDGE = 8, LONGEST_MARK = 1000 };

typedef struct CostedKernel {
    Arena *arena;
    const Costing *costing;
    FrameList frames;
    Sources *sources;
    ItemList *items;
    CodeView *view;
} CostedKernel;

// NULL if it is not at hand.
static const char *source_at(const CostedKernel *kernel, const char *path, uint32_t line)
{
    EACH (const Location *, frame, kernel->frames)
        if (!strcmp((*frame)->file->path, path))
            return source_line(sources_open(kernel->sources, (*frame)->file, NULL), line);
    return NULL;
}

static Row *add_line(const CostedKernel *kernel, Table *table, const char *path, uint32_t line)
{
    Row *row = table_add_row(kernel->arena, table);
    *row = (Row){.place = {path, line}, .source = source_at(kernel, path, line)};
    return row;
}

static Cell time_cell(const ProbeResult *build, const char *text)
{
    return build->us > 0 ? cell_number(STYLE_PLAIN, build->us, text) : cell_text(STYLE_FAINT, "not timed");
}

static void say_builds(const CostedKernel *kernel, ItemList *items, const LineCost *line)
{
    Arena *arena = kernel->arena;
    Table *table = say_table(arena, items, TABLE_PLAIN, NULL, "Build|Instructions|Registers|Microseconds");
    table->most_columns = kernel->costing->capture ? 0 : 3;
    for (int probe = -1; probe < PROBE_COUNT; probe++) {
        const ProbeResult *build = probe < 0 ? &kernel->costing->original : &line->probes[probe];
        if (build->is_built)
            ADD_ROW(arena, table, cell_text(STYLE_PLAIN, probe < 0 ? "original" : probe_label(probe)),
                    cell_count(arena, build->instructions), cell_count(arena, build->registers),
                    time_cell(build, arena_format(arena, "%.2f", build->us)));
    }
}

static Item *say_line(const CostedKernel *kernel, const LineCost *line)
{
    Arena *arena = kernel->arena;
    LineSpan span = line->span;
    Item *item = say_card(arena, kernel->items, line->refusal ? STYLE_WARNING : STYLE_NOTE, cost_span_name(arena, span),
                          cost_sentence(arena, kernel->costing, line), (Place){span.file, span.first});
    item->card.last_line = span.last;
    item->card.view = kernel->view;
    ItemList *details = &item->card.items;
    Table *excerpt = say_table(arena, details, TABLE_EXCERPT, NULL, NULL);
    LAST(*details)->hidden = IN_PAGE; // which shows the card under these lines
    excerpt->most_rows = MOST_SHOWN_LINES;
    excerpt->rest = "";
    for (uint32_t at = span.first; at <= span.last && source_at(kernel, span.file, at); at++)
        add_line(kernel, excerpt, span.file, at);
    if (cost_method(line))
        say_builds(kernel, details, line);
    say_cost_details(arena, details, line);
    if (cost_is_timed(kernel->costing, line))
        PUSH(arena, kernel->view->measured, (MeasuredLine){item->card.place, span.last, line->share});
    return item;
}

// Shares of the time, or in a dry run, instructions.
static void add_figures(const CostedKernel *kernel, Row *row, const LineCost *line)
{
    static const char *const labels[] = {[COST_REFUSED] = "refused", [COST_DOUBLING] = "twice", [COST_BOTH] = "both"};
    Arena *arena = kernel->arena;
    const Costing *costing = kernel->costing;
    const ProbeResult *deleted = &line->probes[PROBE_DELETED];
    Cell seeming = cell_text(STYLE_PLAIN, NULL), own = seeming;
    double share = 0, saved = (double)costing->original.instructions - deleted->instructions;
    if (cost_deleted_share(costing, line, &share))
        seeming = cell_number(STYLE_PLAIN, share, cost_percent(arena, share));
    else if (!costing->capture && deleted->is_built)
        seeming = cell_number(STYLE_PLAIN, saved, arena_format(arena, "%.0f", saved));
    if (!costing->capture)
        own = cell_count(arena, line->instructions);
    else if (cost_is_timed(costing, line))
        own = cell_number(STYLE_NOTE, line->share, cost_percent(arena, MAX(line->share, 0)));
    ADD_CELLS(arena, row, seeming, own);
    row->last_line = line->span.last;
    row->label = labels[cost_method(line)];
    row->style = line->refusal ? STYLE_FAINT : STYLE_NOTE;
}

static void say_listing(const CostedKernel *kernel)
{
    bool is_timed = kernel->costing->capture;
    Table *table = say_table(kernel->arena, kernel->items, TABLE_LISTING,
                             is_timed ? "Shares of the kernel's time (measured)" : "Instructions",
                             is_timed ? "commented out|true cost" : "commented out|its own");
    table->is_first_column_last = true;
    EACH (const LineCost, line, kernel->costing->lines) {
        const Row *above = table->rows.count ? LAST(table->rows) : NULL;
        LineSpan span = line->span;
        bool is_near = above && above->source && !strcmp(above->place.file, span.file) &&
                       span.first - above->place.line - 1 <= LONGEST_BRIDGE;
        for (uint32_t at = is_near ? above->place.line + 1 : span.first; at < span.first; at++)
            add_line(kernel, table, span.file, at);
        add_figures(kernel, add_line(kernel, table, span.file, span.first), line);
    }
}

// In print, a listing stands for the cards.
static void say_survey(const CostedKernel *kernel)
{
    Arena *arena = kernel->arena;
    say_listing(kernel);
    bool has_doubled = false;
    EACH (const LineCost, line, kernel->costing->lines)
        has_doubled |= line->probes[PROBE_TWICE].is_built;
    say(arena, kernel->items, STYLE_FAINT, NULL, "\"Commented out\" is what that would seem to save.");
    if (has_doubled)
        say(arena, kernel->items, STYLE_FAINT, NULL,
            "A line marked \"twice\" must stay, so its figure is what doing it twice adds; of one marked \"both\", "
            "only a "
            "part must stay.");
    EACH (const LineCost, line, kernel->costing->lines) {
        Item *card = say_line(kernel, line);
        card->hidden = IN_PRINT;
        card->card.is_folded = true;
        uint32_t first = kernel->items->count;
        say(arena, kernel->items, STYLE_NOTE, card->label, line->refusal);
        if (cost_is_timed(kernel->costing, line) && cost_is_vague(line))
            say(arena, kernel->items, STYLE_NOTE, card->label, card->words);
        say_each(arena, kernel->items, STYLE_NOTE, card->label, line->remarks);
        items_hide(*kernel->items, first, IN_PAGE);
    }
}

static void mark_span(const CostedKernel *kernel, LineSpan span, const char *kind, const char *meaning)
{
    for (uint32_t i = 0; i <= MIN(span.last - span.first, LONGEST_MARK); i++) // the user may give any range
        PUSH(kernel->arena, kernel->view->marks, (ShadedLine){{span.file, span.first + i}, kind, meaning});
}

static void say_named_lines(const CostedKernel *kernel)
{
    say_listing(kernel);
    LAST(*kernel->items)->hidden = IN_PRINT;
    EACH (const LineCost, line, kernel->costing->lines) {
        say_line(kernel, line);
        mark_span(kernel, line->span, "edited", "asked about");
        EACH (const LineSpan, span, line->vanishing)
            mark_span(kernel, *span, "eliminated", "vanishes if the line is commented out");
    }
}

Document *cost_describe(Arena *arena, const CostReport *report)
{
    Document *document = document_new(arena, "cost", "Kernel|Time|Lines|Registers|Instructions");
    const char **titles = cost_titles(arena, report);
    EACH (const Costing, costing, report->kernels) {
        Section *section = document_add_section(document, *titles++, costing->entry->name);
        section->subtitle = cost_conditions(arena, costing);
        section->is_untitled = !report->is_survey && report->kernels.count == 1; // so that the answer leads
        if (section->is_untitled)
            say_headline(arena, &document->closing, STYLE_STRONG, section->title, section->subtitle)->hidden = IN_PAGE;
        ADD_CELLS(arena, section->row, time_cell(&costing->original, name_time(arena, costing->original.us)),
                  cell_count(arena, costing->lines.count), cell_count(arena, costing->original.registers),
                  cell_count(arena, costing->original.instructions));
        CodeView *view = section_add_view(arena, section, NULL, costing->entry, &costing->launch);
        view->launch.observed = costing->guide ? &costing->guide->observed : NULL;
        view->lacks_findings = true;
        view->measured_title = costing->capture ? "measured" : NULL;
        CostedKernel kernel = {arena,           costing,         frames_of(arena, costing->entry),
                               report->sources, &section->items, view};
        (report->is_survey ? say_survey : say_named_lines)(&kernel);
    }
    say_each(arena, &document->summary, STYLE_STRONG, "remark", cost_remarks(arena, report));
    return document;
}
