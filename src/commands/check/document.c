// The kernels, worst first; then the remarks, a summary if there are many, and a count.
#include "base/map.h"
#include "commands/check/check.h"
#include "launch/written.h"
#include "render/finding.h"
#include "render/names.h"
#include "report/kernels.h"
#include "report/report.h"

// In a report of more kernels than this, those without findings get no section.
enum { FEW_KERNELS = 5 };

// A report of more than this ends in a summary. If as many have something to say, each cause is shown only once.
enum { MANY_KERNELS = 20 };

// The instances of a template share their findings, and under -G all kernels share one.
static bool is_repeat(Map *told, const Finding *finding)
{
    Place place = strcmp(finding->rule, "debug-build") ? finding_lead(finding).place : (Place){"", 0};
    if (!told || !place.file)
        return false;
    const char *key =
        arena_format(told->arena, "%s %s:%u %s %s", finding->rule, place.file, place.line, finding->why, finding->fix);
    return !map_add(told, key, strlen(key));
}

// Of the worst finding alone: findings overlap, so their shares do not add up.
static Cell cost_cell(Arena *arena, const KernelSummary *summary)
{
    Severity severity = summary->warnings ? SEVERITY_WARNING : SEVERITY_NOTE;
    EACH (const Finding, finding, summary->kernel->diagnosis->findings) {
        if (finding->severity != severity)
            continue;
        if (finding->is_nominal)
            break;
        return cell_share(severity_style(severity), finding->share, name_percent(arena, finding->share));
    }
    return cell_text(STYLE_PLAIN, NULL);
}

// `told` remembers the findings that were explained in print. Without it, each is explained in full.
static Section *add_kernel(Document *document, const KernelSummary *summary, Map *told)
{
    Arena *arena = document->arena;
    const KernelReport *kernel = summary->kernel;
    const Diagnosis *diagnosis = kernel->diagnosis;
    Section *section = document_add_section(document, summary->title, kernel->entry->name);
    ItemList *items = &section->items;
    ADD_CELLS(arena, section->row, cell_worst_finding(kernel), cost_cell(arena, summary), cell_limit(&diagnosis->limit),
              cell_count(arena, summary->warnings), cell_count(arena, summary->notes),
              cell_count(arena, diagnosis->registers), cell_count(arena, diagnosis->instructions),
              cell_occupancy(arena, diagnosis));
    const char *provenance = launch_provenance(arena, kernel->launch);
    section->subtitle = arena_format(arena, "%s%s%s", words_resources(arena, diagnosis), provenance ? "; " : "",
                                     provenance ? provenance : "");
    say_limit(arena, items, &diagnosis->limit, 0);
    say_kernel_gaps(arena, items, kernel);
    say_each(arena, items, STYLE_WARNING, "regression", kernel->screening->regressions);
    say(arena, items, STYLE_GOOD, NULL, summary_rank(summary) ? NULL : words_no_findings(kernel->screening));
    const CodeView *view = section_add_view(arena, section, NULL, kernel->entry, &kernel->launch->launch);
    EACH (const Finding, finding, diagnosis->findings) {
        Card *card = &say_finding(arena, items, finding, view)->card;
        const char *share = finding_share(arena, finding);
        if (is_repeat(told, finding))
            card->repeat = arena_format(arena, "explained above%s%s", share ? "; " : "", share ? share : "");
    }
    say(arena, items, STYLE_FAINT, "not followed", omissions_kernel_addresses(arena, diagnosis));
    return section;
}

static bool has_new_gap(Map *gaps, const KernelReport *kernel)
{
    uint32_t before = gaps->count;
    EACH (const char *, gap, kernel->gaps)
        map_entry(gaps, *gap, strlen(*gap));
    return gaps->count > before;
}

// The kernels that say something that no other does: the worst of each cause, the first with each gap, and regressions.
static bool *find_telling(Arena *arena, KernelSummaryList summaries, SharedCauseList causes)
{
    bool *is_telling = NEW_ARRAY(arena, bool, summaries.count);
    Map gaps = {.arena = arena};
    EACH (const SharedCause, cause, causes)
        is_telling[cause->summary - summaries.items] = true;
    for (uint32_t i = 0; i < summaries.count; i++) {
        const KernelReport *kernel = summaries.items[i].kernel;
        is_telling[i] |= has_new_gap(&gaps, kernel) || kernel->screening->regressions.count;
    }
    return is_telling;
}

static void add_kernels(Document *document, KernelSummaryList summaries, SharedCauseList causes, bool lists_all,
                        bool lists_clean)
{
    Arena *arena = document->arena;
    bool is_crowded = !lists_all && summaries.count > MANY_KERNELS && summary_rank(&summaries.items[MANY_KERNELS]);
    const bool *is_telling = is_crowded ? find_telling(arena, summaries, causes) : NULL;
    Map told = {.arena = arena};
    uint32_t repeats = 0;
    for (uint32_t i = 0; i < summaries.count; i++) {
        const KernelSummary *summary = &summaries.items[i];
        bool is_printed = is_crowded ? is_telling[i] : lists_clean || summary_rank(summary);
        repeats += !is_printed && summary_rank(summary);
        add_kernel(document, summary, is_printed && !lists_all ? &told : NULL)->hidden = is_printed ? 0 : IN_PRINT;
    }
    if (repeats)
        say_headline(
            arena, &document->closing, STYLE_PLAIN, NULL,
            arena_format(
                arena,
                "%u more kernel%s with only the causes or gaps above; --all lists them, and --kernel picks some.",
                repeats, plural(repeats)))
            ->hidden = IN_PAGE;
}

static void say_clean_limits(Arena *arena, ItemList *items, KernelSummaryList summaries)
{
    Table *table = say_table(arena, items, TABLE_PLAIN, "Kernels without findings, and their limits (modelled)",
                             "Kernel|Limit|Busiest unit|Of its peak");
    table->is_first_column_last = true;
    LAST(*items)->hidden = IN_PAGE;
    EACH (const KernelSummary, summary, summaries) {
        const Limit *limit = &summary->kernel->diagnosis->limit;
        Resource busiest = 0;
        for (Resource unit = 0; unit < RESOURCE_COUNT; unit++)
            busiest = limit->uses[unit] > limit->uses[busiest] ? unit : busiest;
        if (limit->kind && !summary_rank(summary))
            ADD_ROW(arena, table, cell_text(STYLE_STRONG, summary->title), cell_limit(limit),
                    cell_text(STYLE_PLAIN, resource_name(busiest)),
                    cell_share(STYLE_PLAIN, limit->uses[busiest], name_percent(arena, limit->uses[busiest])));
    }
    LAST(*items)->hidden |= table->rows.count ? 0 : IN_PRINT;
}

static const char *count_limits(Arena *arena, KernelSummaryList summaries)
{
    Text text = {.arena = arena};
    for (LimitKind kind = LIMIT_LAUNCH; kind <= LIMIT_SYNC; kind++) {
        uint32_t count = 0;
        EACH (const KernelSummary, summary, summaries)
            count += summary->kernel->diagnosis->limit.kind == kind;
        if (count)
            text_format(&text, "%s%s %u", text.size ? ", " : "", limit_name(kind), count);
    }
    return text.data;
}

static StringList gate_sentences(Arena *arena, const Gate *gate)
{
    StringList sentences = {0};
    GateTotals totals = gate_totals(gate);
    BaselineTally tally = gate->baseline;
    uint32_t news = totals.warnings + totals.notes;
    if (totals.suppressed)
        PUSH(arena, sentences,
             arena_format(arena, "%u finding%s suppressed by ignore comments.", totals.suppressed,
                          plural(totals.suppressed)));
    if (gate->has_baseline)
        PUSH(arena, sentences,
             arena_format(arena, "Against the baseline: %u new finding%s, %u regression%s, %u known, %u gone.", news,
                          plural(news), totals.regressions, plural(totals.regressions), totals.known, tally.gone));
    if (totals.hidden)
        PUSH(arena, sentences,
             arena_format(arena,
                          "%u of its findings may remain: no longer found, but in code that can no longer be followed.",
                          totals.hidden));
    if (tally.leans_on_version_1)
        PUSH(arena, sentences,
             "The baseline has version 1, from older rules: new findings may be in old code, and it cannot show that a "
             "known one gained a line or got worse; write it again.");
    if (tally.skips_launches)
        PUSH(arena, sentences,
             "The baseline has version 1, which knows no launches, so those in the source are not used; write it "
             "again.");
    if (tally.new_kernels || tally.absent_kernels)
        PUSH(arena, sentences,
             arena_format(arena, "By name and architecture, the baseline lacks %u of these kernels and has %u other%s.",
                          tally.new_kernels, tally.absent_kernels, plural(tally.absent_kernels)));
    return sentences;
}

static void add_count(Text *text, uint32_t count, const char *words)
{
    if (count)
        text_format(text, "%s%u %s", text->size ? ", " : "", count, words);
}

static const char *kernels_outcomes(Arena *arena, KernelSummaryList summaries, uint32_t unread, bool lists_clean)
{
    uint32_t held_back = 0, regressed = 0, warned = 0, noted = 0, clean = 0, partial = 0;
    EACH (const KernelSummary, summary, summaries) {
        warned += summary->warnings > 0;
        noted += summary->notes && !summary->warnings;
        const Screening *screening = summary->kernel->screening;
        regressed += screening->regressions.count > 0;
        held_back += screening->known + screening->suppressed;
        clean += !summary_rank(summary);
        partial += summary->kernel->gaps.count > 0;
    }
    Text text = {.arena = arena};
    add_count(&text, warned, "with warnings");
    add_count(&text, noted, "with notes only");
    add_count(&text, regressed, "with regressions");
    add_count(&text, clean,
              arena_format(arena, "with %s%s", held_back ? "nothing to report" : "no findings",
                           lists_clean ? "" : " (--all lists them)"));
    add_count(&text, partial, "not fully analysed");
    add_count(&text, unread, "that could not be read");
    return text_string(&text);
}

static void say_outcome(Document *document, const Report *report, KernelSummaryList summaries, bool lists_clean)
{
    Arena *arena = document->arena;
    ItemList *items = &document->summary;
    GateTotals totals = gate_totals(&report->gate);
    const char *new = report->gate.has_baseline ? "new " : "";
    document->headline = arena_format(arena, "%u %swarning%s and %u %snote%s in %u kernel%s", totals.warnings, new,
                                      plural(totals.warnings), totals.notes, new, plural(totals.notes),
                                      report->kernels.count, plural(report->kernels.count));
    say_omissions(arena, items, report);
    if (summaries.count > 1 || !lists_clean)
        say(arena, items, STYLE_STRONG, "not followed", omissions_addresses(arena, report));
    say_gap(arena, items);
    uint32_t unread = report->unread.count;
    const char *count = words_kernel_count(arena, report);
    say_headline(arena, items, STYLE_STRONG, count, kernels_outcomes(arena, summaries, unread, lists_clean))->hidden =
        summaries.count + unread > 1 ? IN_PAGE : IN_PAGE | IN_PRINT;
    say(arena, items, STYLE_STRONG, count, kernels_outcomes(arena, summaries, unread, true))->hidden = IN_PRINT;
    say_gap(arena, items);
    say_each(arena, items, STYLE_STRONG, NULL, gate_sentences(arena, &report->gate));
}

Document *check_describe(Arena *arena, const Report *report, bool lists_all)
{
    Document *document = document_new(
        arena, "check",
        "Kernel|Worst finding|Its cost (modelled)|Limit (modelled)|Warnings|Notes|Registers|Instructions|Occupancy");
    KernelSummaryList summaries = kernels_worst_first(arena, report);
    bool lists_clean = lists_all || (summaries.count <= FEW_KERNELS && !report->gate.has_baseline);
    SharedCauseList causes =
        summaries.count > MANY_KERNELS ? causes_worst_first(arena, summaries) : (SharedCauseList){0};
    add_kernels(document, summaries, causes, lists_all, lists_clean);
    if (!lists_clean && !report->gate.has_baseline && summaries.count <= MANY_KERNELS)
        say_clean_limits(arena, &document->closing, summaries);
    EACH (const IdleIgnore, ignore, report->gate.idle_ignores)
        say_card(arena, &document->closing, STYLE_NOTE, ignore->is_stale ? "stale ignore" : "bad ignore",
                 ignore->message, ignore->place)
            ->card.where = name_place(arena, ignore->place);
    say_remarks(arena, &document->closing, report);
    if (causes.count)
        say_causes(arena, &document->closing, causes, summaries);
    if (!report->gate.has_baseline && summaries.count > MANY_KERNELS)
        say(arena, &document->closing, STYLE_PLAIN, "Limits (modelled)", count_limits(arena, summaries));
    say_outcome(document, report, summaries, lists_clean);
    return document;
}
