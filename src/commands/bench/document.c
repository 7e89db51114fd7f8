// Warnings on moved work, a table of the inputs, and each input's details.
#include "commands/bench/bench.h"
#include "render/names.h"
#include "replay/fit.h"
#include "report/comparison.h"
#include "report/kernels.h"

enum { MOST_PRINTED_LINES = 5, MOST_COUNTED_LINES = 12 };

static const char *launch_words(Arena *arena, const Launch *launch)
{
    const char *shared = launch->shared_bytes ? arena_format(arena, ", %u bytes shared", launch->shared_bytes) : "";
    return arena_format(arena, "grid %s, block %s%s", name_dimensions(arena, launch->grid),
                        name_dimensions(arena, launch->block), shared);
}

static bool variant_moves_work(const Variant *variant)
{
    return !variant->comparison.failure && comparison_moves_work(&variant->comparison);
}

static const char *speedup_words(Arena *arena, const Variant *variant)
{
    Speedup speedup = variant->measurement.speedup;
    int digits = speedup.ratio < 2 ? 3 : speedup.ratio < 100 ? 2 : 0;
    if (variant->is_twin)
        return "not timed apart";
    return arena_format(arena, "%.*fx (%.*f to %.*f)", digits, speedup.ratio, digits, speedup.low, digits,
                        speedup.high);
}

// A check that failed has named the place already.
static const char *difference_words(Arena *arena, const Variant *variant, const Method *method)
{
    const Difference *difference = &variant->measurement.trial.difference;
    if (variant->strict.needs_spread && !variant->strict.failed)
        return arena_format(arena, "%s differs, but no more than input 1's does from run to run.", difference->output);
    int digits = difference->type == ELEMENT_F64 ? 17 : 9;
    const char *first = variant->strict.failed
                            ? ""
                            : arena_format(arena, " The first is in %s, at byte %llu: %.*g became %.*g.",
                                           difference->output, (unsigned long long)difference->offset, digits,
                                           difference->expected, digits, difference->actual);
    if (difference->type == ELEMENT_BYTES)
        return arena_format(arena, "%llu byte%s changed.%s%s", (unsigned long long)difference->differing,
                            plural(difference->differing), first,
                            method->type == ELEMENT_UNSAID ? " If that holds floats, give their --type." : "");
    bool is_close = difference->match == OUTPUTS_CLOSE;
    uint64_t count = is_close ? difference->differing : difference->beyond;
    return arena_format(
        arena, "read as %s, %llu value%s changed by %s %.2g (relative).%s", element_name(difference->type),
        (unsigned long long)count, plural(count), is_close ? "at most" : "more than",
        is_close ? difference->worst_error : element_tolerance(difference->type, method->tolerance), first);
}

static const char *title_of(Arena *arena, const Bench *bench, const Variant *variant)
{
    return arena_format(arena, "%u  %s", (unsigned)(variant - bench->variants.items) + 1, name_path(variant->path));
}

static void add_cells(Arena *arena, Row *row, const Variant *variant)
{
    const Measurement *own = &variant->measurement;
    OutputMatch match = own->trial.difference.match;
    Pace pace = own->speedup.pace;
    Cell blank = cell_text(STYLE_PLAIN, NULL);
    ADD_CELLS(arena, row,
              own->failure ? cell_text(STYLE_WARNING, "failed")
                           : cell_number(STYLE_PLAIN, own->us, name_time(arena, own->us)));
    if (own->failure || !own->speedup.ratio)
        ADD_CELLS(arena, row, blank, blank, blank, blank);
    else
        ADD_CELLS(arena, row, cell_number(STYLE_PLAIN, own->speedup.ratio, speedup_words(arena, variant)),
                  cell_text(pace == PACE_FASTER   ? STYLE_GOOD
                            : pace == PACE_SLOWER ? STYLE_WARNING
                                                  : STYLE_PLAIN,
                            pace_name(pace)),
                  cell_text(match == OUTPUTS_DIFFERENT ? STYLE_WARNING : STYLE_PLAIN,
                            match ? output_match_name(match) : "unknown"),
                  cell_text(variant_moves_work(variant) ? STYLE_WARNING : STYLE_PLAIN,
                            variant->comparison.failure ? "unknown" : verdict_name(variant->comparison.verdict)));
}

static void say_details(Arena *arena, ItemList *items, const Bench *bench, const Variant *variant)
{
    const Variant *first = bench->variants.items;
    const Difference *difference = &variant->measurement.trial.difference;
    const char *launch = launch_words(arena, &variant->launch);
    if (strcmp(variant->entry->name, first->entry->name) != 0)
        say(arena, items, STYLE_STRONG, "kernel", variant->entry->name);
    if (strcmp(launch, launch_words(arena, &first->launch)) != 0)
        say(arena, items, STYLE_STRONG, "launch", launch);
    say(arena, items, STYLE_WARNING, "failed", variant->measurement.failure);
    if (variant->measurement.failure || variant->is_twin)
        return;
    if (variant->strict.failed)
        say(arena, items, STYLE_WARNING, "wrong",
            arena_format(arena, "%s. [%s]", strict_failure_words(arena, bench->launches, &variant->strict),
                         strict_check_name(variant->strict.failed)));
    if (difference->differing)
        say(arena, items, difference->match == OUTPUTS_CLOSE ? STYLE_STRONG : STYLE_WARNING, "outputs",
            difference_words(arena, variant, &bench->method));
    if (!variant->limit.kind)
        return;
    say(arena, items, STYLE_STRONG, "limit", words_limit(arena, &variant->limit));
    say_uses(arena, items, &variant->limit);
}

// Such as "4096 (8.0x)".
static Cell excess_cell(Arena *arena, uint64_t count, uint64_t ideal)
{
    return cell_number(
        STYLE_PLAIN, (double)count,
        count ? arena_format(arena, "%llu (%.1fx)", (unsigned long long)count, (double)count / (double)MAX(ideal, 1))
              : "-");
}

static void say_counters(Arena *arena, ItemList *items, CodeView *view, const Variant *variant)
{
    Table *table = say_table(arena, items, TABLE_PLAIN, "Counters (measured; in brackets, times the ideal)",
                             "Samples|Executed|Global sectors|Shared passes");
    table->most_rows = MOST_PRINTED_LINES;
    view->measured_title = "samples";
    uint64_t samples = 0;
    EACH (const CountedLine, line, variant->lines)
        samples += line->counters.samples;
    EACH (const CountedLine, line, variant->lines) {
        const LineCounters *counters = &line->counters;
        double share = (double)counters->samples / (double)MAX(samples, 1);
        PUSH(arena, view->measured, (MeasuredLine){counters->place, .share = share});
        if (table->rows.count == MOST_COUNTED_LINES)
            continue;
        Row *row = table_add_row(arena, table);
        *row = (Row){.place = counters->place,
                     .source = line->source,
                     .remark = counters->stall ? arena_format(arena, "mostly: %s", counters->stall) : NULL,
                     .label = counters->place.file ? NULL : arena_format(arena, "/*%04x*/", counters->offset)};
        ADD_CELLS(arena, row, cell_share(STYLE_PLAIN, share, name_percent(arena, share)),
                  cell_count(arena, counters->executed), excess_cell(arena, counters->sectors, counters->ideal_sectors),
                  excess_cell(arena, counters->passes, counters->ideal_passes));
    }
    say(arena, items, STYLE_FAINT, "remark",
        "Samples show where warps wait, which for a load is the line that uses its result.")
        ->hidden = IN_PRINT;
}

// With the captured arguments, which bench leaves out of its own comparison.
static CodeView *add_view(Arena *arena, Section *section, const Bench *bench, const Variant *variant)
{
    CodeView *view =
        section_add_view(arena, section, title_of(arena, bench, variant), variant->entry, &variant->launch);
    fit_launch(arena, &view->launch, variant->capture);
    view->lacks_findings = true;
    if (variant == bench->variants.items)
        view->revision = bench->revision;
    return view;
}

static void add_variant(Document *document, const Bench *bench, const Variant *variant)
{
    Arena *arena = document->arena;
    const Variant *first = bench->variants.items;
    const Comparison *comparison = &variant->comparison;
    bool is_compared = variant != first && !comparison->failure && comparison_differs(comparison);
    Section *section = document_add_section(document, title_of(arena, bench, variant), variant->entry->name);
    add_cells(arena, section->row, variant);
    say_details(arena, &section->items, bench, variant);
    section->hidden = section->items.count ? 0 : IN_PRINT;
    if (is_compared)
        comparison_mark(arena, add_view(arena, section, bench, first), comparison, 0);
    CodeView *view = add_view(arena, section, bench, variant);
    if (is_compared) {
        uint32_t details = section->items.count;
        say_comparison(arena, &section->items, comparison, NULL);
        items_hide(section->items, details, variant_moves_work(variant) ? 0 : IN_PRINT);
        comparison_mark(arena, view, comparison, 1);
        section->opens_first_view = comparison->verdict == VERDICT_WORK_REMOVED;
    }
    if (variant->lines.count)
        say_counters(arena, &section->items, view, variant);
}

static void say_opening(Arena *arena, ItemList *items, const Bench *bench)
{
    const Variant *first = bench->variants.items;
    EACH (const Variant, variant, bench->variants) {
        if (!variant_moves_work(variant))
            continue;
        say_headline(arena, items, STYLE_STRONG,
                     arena_format(arena, "%s against %s", name_path(variant->path), name_path(first->path)),
                     verdict_name(variant->comparison.verdict));
        say_moved_work(arena, items, &variant->comparison);
    }
    say_headline(arena, items, STYLE_STRONG,
                 arena_format(arena, "%s (%s)", first->entry->short_name, arch_name(arena, first->entry->cubin->arch)),
                 launch_words(arena, &first->launch));
    if (first->conditions.rounds)
        say_headline(arena, items, STYLE_PLAIN, NULL, conditions_words(arena, &first->conditions, &bench->method));
    Item *chart = say_timings(arena, items, "The time of each round (measured)");
    EACH (const Variant, variant, bench->variants)
        if (!variant->measurement.failure && !variant->is_twin)
            PUSH(arena, chart->timings,
                 (Timing){title_of(arena, bench, variant), variant->measurement.us, variant->measurement.times_us,
                          variant->conditions.rounds});
}

Document *bench_describe(Arena *arena, const Bench *bench)
{
    Document *document = document_new(arena, "bench", "Input|Time|Speed-up (99% interval)|Verdict|Outputs|Code");
    document->index.most_columns = 6;
    document->first_section = 1; // the first that has a comparison
    say_opening(arena, &document->opening, bench);
    EACH (const Variant, variant, bench->variants)
        add_variant(document, bench, variant);
    say_each(arena, &document->summary, STYLE_STRONG, "remark", bench_remarks(arena, bench));
    return document;
}
