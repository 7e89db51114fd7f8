// The kernels, worst change first. Text has a few in full, or many in a summary that fits one screen.
#include "base/safe.h"
#include "commands/diff/changes.h"
#include "render/finding.h"
#include "render/names.h"
#include "report/comparison.h"
#include "report/kernels.h"

enum { FEW_KERNELS = 5, MOST_IN_SUMMARY = 10, MOST_IN_COMMENT = 10, SUMMARY_WIDTH = 42 };

static const char *words_verdict(Verdict verdict)
{
    static const char *const meanings[VERDICT_COUNT] = {
        [VERDICT_EQUIVALENT] = "the same instructions, up to register names and addresses",
        [VERDICT_ADDED] = "only the second build has it",
        [VERDICT_REMOVED] = "only the first build has it",
    };
    return meanings[verdict];
}

static const char *words_headline(Arena *arena, const Change *change)
{
    const Comparison *comparison = change->comparison;
    const Diagnosis *before = comparison->diagnoses[0], *after = comparison->diagnoses[1];
    if (comparison_moves_work(comparison))
        return arena_format(arena, "%s of its work (modelled)", name_rough_percent(arena, comparison->work.share));
    if (change->regressions.count)
        return change->regressions.items[0];
    if (change->fixed)
        return arena_format(arena, "gone: warning[%s]", change->fixed->rule);
    if (!before || !after || !comparison_differs(comparison))
        return "";
    if (before->instructions != after->instructions)
        return arena_format(arena, "%u -> %u instructions", before->instructions, after->instructions);
    return comparison->reasons.count ? comparison->reasons.items[0] : "as many instructions, but not the same";
}

static const char *words_counts(Arena *arena, const DiffReport *report)
{
    static const Verdict order[] = {VERDICT_WORK_REMOVED, VERDICT_WORK_ADDED, VERDICT_CHANGED,  VERDICT_ADDED,
                                    VERDICT_REMOVED,      VERDICT_EQUIVALENT, VERDICT_IDENTICAL};
    uint32_t unread = report->report.unread.count;
    Text text = {.arena = arena};
    text_add(&text, words_kernel_count(arena, &report->report));
    const char *separator = ": ";
    for (const Verdict *verdict = order; verdict < order + COUNT_OF(order); verdict++) {
        if (!report->counts[*verdict])
            continue;
        text_format(&text, "%s%u %s", separator, report->counts[*verdict], verdict_name(*verdict));
        separator = ", ";
    }
    if (unread)
        text_format(&text, "%s%u that could not be read", separator, unread);
    if (report->fixed)
        text_format(&text, "; %u with a warning gone", report->fixed);
    if (report->regressed)
        text_format(&text, "; %u with regressions", report->regressed);
    return text_string(&text);
}

// Sorts by the change.
static Cell change_cell(Arena *arena, uint32_t before, uint32_t after)
{
    if (before == after)
        return cell_number(STYLE_FAINT, 0, arena_format(arena, "%u", after));
    return cell_number(STYLE_PLAIN, (double)after - before, arena_format(arena, "%u -> %u", before, after));
}

static Style verdict_style(const Change *change)
{
    return comparison_moves_work(change->comparison) || change->regressions.count ? STYLE_WARNING
           : comparison_differs(change->comparison)                               ? STYLE_NOTE
                                                                                  : STYLE_GOOD;
}

static bool is_gained(const Comparison *comparison, const Finding *finding)
{
    EACH (const Finding *const, gained, comparison->gained)
        if (*gained == finding)
            return true;
    return false;
}

static void add_cells(Arena *arena, Row *row, const Change *change)
{
    const Diagnosis *before = change->comparison->diagnoses[0], *after = change->comparison->diagnoses[1];
    before = before ? before : after; // an added kernel has only its own figures
    Cell blank = cell_text(STYLE_PLAIN, NULL);
    ADD_CELLS(arena, row, cell_text(verdict_style(change), verdict_name(change->comparison->verdict)),
              cell_text(STYLE_PLAIN, words_headline(arena, change)),
              after ? change_cell(arena, before->registers, after->registers) : blank,
              after ? change_cell(arena, before->instructions, after->instructions) : blank);
}

// NULL if that build lacks the kernel.
static CodeView *add_view(Arena *arena, Section *section, const char *path, const DiffView *how,
                          const Comparison *comparison, int side)
{
    const Diagnosis *diagnosis = comparison->diagnoses[side];
    if (!comparison->entries[side])
        return NULL;
    const char *label = arena_format(arena, "%s: %s", side ? "after" : "before", name_path(path));
    CodeView *view = section_add_view(arena, section, label, comparison->entries[side], &comparison->launches[side]);
    view->revision = side ? (Revision){0} : *how->revision;
    view->lacks_findings = !diagnosis && !view->revision.name;
    comparison_mark(arena, view, comparison, side);
    for (uint32_t i = 0; diagnosis && i < diagnosis->findings.count; i++)
        if (!is_gained(comparison, &diagnosis->findings.items[i]))
            say_finding(arena, &view->items, &diagnosis->findings.items[i], view);
    return view;
}

static Section *add_change(Document *document, const DiffReport *report, const DiffView *how, const Change *change)
{
    Arena *arena = document->arena;
    const Comparison *comparison = change->comparison;
    const char *meaning = words_verdict(comparison->verdict);
    Section *section = document_add_section(document, change->title, change->kernel->entry->name);
    add_cells(arena, section->row, change);
    section->subtitle =
        arena_format(arena, "%s%s%s", verdict_name(comparison->verdict), meaning ? ", " : "", meaning ? meaning : "");
    section->style = verdict_style(change);
    section->opens_first_view = comparison->verdict == VERDICT_WORK_REMOVED;
    if (comparison->verdict != VERDICT_IDENTICAL)
        add_view(arena, section, report->paths[0], how, comparison, 0);
    if (comparison_moves_work(comparison))
        say_moved_work(arena, &section->items, comparison);
    // Those of the resources, which come first. Text is content with their figures.
    for (uint32_t i = 0; i + comparison->worsened.count < change->worsened.count; i++)
        say(arena, &section->items, STYLE_WARNING, "regression", change->worsened.items[i])->hidden = IN_TEXT;
    say_comparison(arena, &section->items, comparison, add_view(arena, section, report->paths[1], how, comparison, 1));
    say_kernel_gaps(arena, &section->items, change->kernel);
    return section;
}

static const char *cut(Arena *arena, const char *text, size_t width)
{
    return strlen(text) <= width ? text : arena_format(arena, "%.*s...", (int)safe_prefix(text, width - 3), text);
}

static void say_in_brief(Arena *arena, ItemList *items, const DiffReport *report, uint32_t notable)
{
    Table *table = say_table(arena, items, TABLE_PLAIN, NULL, "||");
    uint32_t partial = 0;
    EACH (const Change, change, report->worst_first) {
        partial += change->kernel->gaps.count || change->comparison->remarks.count;
        if (table->rows.count < MIN(notable, MOST_IN_SUMMARY))
            ADD_ROW(arena, table, cell_text(STYLE_WARNING, verdict_name(change->comparison->verdict)),
                    cell_text(STYLE_STRONG, change->title),
                    cell_text(STYLE_PLAIN, cut(arena, words_headline(arena, change), SUMMARY_WIDTH)));
    }
    const char *rest = notable > MOST_IN_SUMMARY ? arena_format(arena, "and %u more; ", notable - MOST_IN_SUMMARY) : "";
    say(arena, items, STYLE_PLAIN, NULL,
        arena_format(arena, "%s--kernel NAME shows one in full, and --all every one", rest));
    if (report->counts[VERDICT_WORK_REMOVED] || report->counts[VERDICT_WORK_ADDED])
        say(arena, items, STYLE_WARNING, NULL,
            "Where work was removed or added, comparing the two times does not measure the edited line.");
    if (partial)
        say(arena, items, STYLE_PLAIN, NULL,
            arena_format(arena, "For %u of them not everything could be told; --all says why.", partial));
    items_hide(*items, 0, IN_MARKDOWN | IN_PAGE);
}

static void say_outcome(Arena *arena, ItemList *items, const DiffReport *report)
{
    bool is_incomplete = report->report.problems.count || report->report.skipped.count;
    say_omissions(arena, items, &report->report);
    say_headline(arena, items, STYLE_STRONG, NULL, words_counts(arena, report))->hidden =
        report->changes.count == 1 && !report->regressed && !is_incomplete ? IN_TEXT : 0;
    if (is_incomplete)
        say(arena, items, STYLE_WARNING, NULL, "This comparison is incomplete: some code could not be read.");
}

Document *diff_describe(Arena *arena, const DiffReport *report, const DiffView *how)
{
    Document *document = document_new(arena, "diff", "Kernel|Verdict|Mainly|Registers|Instructions");
    document->headline = arena_format(arena, "%s to %s", name_path(report->paths[0]), name_path(report->paths[1]));
    uint32_t notable = 0;
    EACH (const Change, change, report->changes)
        notable += change_is_notable(change);
    bool is_brief = !how->lists_all && !how->with_sass && notable > FEW_KERNELS;
    Report explained = {.remarks = report->report.remarks};
    EACH (const Change, change, report->worst_first) {
        Section *section = add_change(document, report, how, change);
        if (!how->lists_all && !change_is_notable(change))
            section->hidden = report->changes.count > FEW_KERNELS ? IN_PRINT : IN_MARKDOWN;
        if (!how->lists_all && document->sections.count > MOST_IN_COMMENT)
            section->hidden |= IN_MARKDOWN;
        if (is_brief)
            section->hidden |= IN_TEXT;
        else if (change_is_notable(change))
            PUSH(arena, explained.kernels, *change->kernel);
    }
    if (is_brief)
        say_in_brief(arena, &document->opening, report, notable);
    if (!how->lists_all && notable > MOST_IN_COMMENT)
        say(arena, &document->closing, STYLE_PLAIN, NULL,
            arena_format(arena, "And %u more, which --all lists.", notable - MOST_IN_COMMENT))
            ->hidden = IN_TEXT | IN_PAGE;
    say_remarks(arena, &document->closing, &explained);
    say_outcome(arena, &document->summary, report);
    return document;
}
