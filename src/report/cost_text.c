// The text of `cuwhy cost`: for each named line a sentence and its builds, or else the source with each line's share.
#include "input/frames.h"
#include "report/cost.h"
#include "report/names.h"

enum { GUTTER = 5, MOST_SHOWN_LINES = 6, LONGEST_BRIDGE = 8, LABEL_WIDTH = 30, FIGURES_WIDTH = 26 };
enum { LONGEST_LEADING_NAME = 30 };

typedef struct Page {
    Printer *printer;
    Arena *arena;
    const Costing *costing;
    FrameList frames;
    Sources *sources;
} Page;

// NULL if it is not at hand.
static const SourceFile *open_source(const Page *page, const char *path)
{
    EACH (const Location *, frame, page->frames)
        if (!strcmp((*frame)->file->path, path))
            return sources_open(page->sources, (*frame)->file, NULL);
    return NULL;
}

static void print_numbered(const Page *page, const SourceFile *file, uint32_t number, Style style)
{
    const char *source = file ? source_line(file, number) : NULL;
    print(page->printer, STYLE_FRAME, "%*u |%s", GUTTER, number, source && !*source ? "" : " ");
    print_source(page->printer, source ? style : STYLE_FAINT, source ? source : "(no source)");
}

// A long name gets a line of its own, so that the words after it keep their room.
static void print_about(const Page *page, const LineCost *line, Style style, const char *words)
{
    print(page->printer, STYLE_NOTE, "%s:", cost_span_name(page->arena, line->span));
    if (page->printer->column > LONGEST_LEADING_NAME)
        print(page->printer, STYLE_PLAIN, "\n");
    print_to_column(page->printer, MAX(page->printer->column + 1, 2));
    print_wrapped(page->printer, style, words);
}

// Lines that the user named

static void print_span(const Page *page, LineSpan span)
{
    const SourceFile *file = open_source(page, span.file);
    uint32_t last = file ? MIN(span.last, source_line_count(file)) : 0, number = span.first;
    for (; number <= last && number - span.first < MOST_SHOWN_LINES; number++)
        print_numbered(page, file, number, STYLE_PLAIN);
    if (number <= last)
        print(page->printer, STYLE_FRAME, "%*s |\n", GUTTER, "...");
}

static void print_build(const Page *page, const char *label, const ProbeResult *build)
{
    Printer *printer = page->printer;
    if (!build->is_built)
        return;
    print(printer, STYLE_PLAIN, "%*s   %-*s %12u %10u", GUTTER, "", LABEL_WIDTH, label, build->instructions,
          build->registers);
    if (build->us > 0)
        print(printer, STYLE_PLAIN, " %13.2f", build->us);
    else if (page->costing->capture)
        print(printer, STYLE_FAINT, " %13s", "not timed");
    print(printer, STYLE_PLAIN, "\n");
}

static void print_builds(const Page *page, const LineCost *line)
{
    print(page->printer, STYLE_STRONG, "\n%*s   %-*s %12s %10s%s\n", GUTTER, "", LABEL_WIDTH, "build", "instructions",
          "registers", page->costing->capture ? "  microseconds" : "");
    print_build(page, "original", &page->costing->original);
    for (Probe probe = 0; probe < PROBE_COUNT; probe++)
        print_build(page, probe_label(probe), &line->probes[probe]);
    print_gap(page->printer);
}

static void print_named_line(const Page *page, const LineCost *line)
{
    CostMethod method = cost_method(line);
    print_gap(page->printer);
    print_about(page, line, method ? STYLE_STRONG : STYLE_WARNING, cost_sentence(page->arena, page->costing, line));
    print_span(page, line->span);
    if (method)
        print_builds(page, line);
    DetailList details = cost_details(page->arena, line);
    EACH (const Detail, detail, details)
        print_detail(page->printer, GUTTER, detail->label, detail->words);
}

// The annotated source

static void print_survey_heading(const Page *page, const char *file)
{
    print_gap(page->printer);
    print(page->printer, STYLE_FRAME, "%10s %14s %*s   ", page->costing->capture ? "cost" : "its own", "commented out",
          GUTTER, "line");
    print(page->printer, STYLE_STRONG, "%s\n", name_path(file));
}

// Shares of the time, or in a dry run, instructions.
static void print_figures(const Page *page, const LineCost *line)
{
    static const char *const marks[] = {[COST_REMOVAL] = "", [COST_DOUBLING] = "twice ", [COST_BOTH] = "both "};
    const Costing *costing = page->costing;
    const ProbeResult *deleted = &line->probes[PROBE_DELETED];
    const char *own = "refused", *seeming = "";
    double share = 0;
    if (cost_method(line))
        own = arena_format(page->arena, "%s%s", marks[cost_method(line)],
                           costing->capture ? cost_percent(page->arena, MAX(line->share, 0))
                                            : arena_format(page->arena, "%u", line->instructions));
    if (cost_deleted_share(costing, line, &share))
        seeming = cost_percent(page->arena, share);
    else if (!costing->capture && deleted->is_built)
        seeming = arena_format(page->arena, "%ld", (long)costing->original.instructions - deleted->instructions);
    print(page->printer, line->refusal ? STYLE_WARNING : STYLE_NOTE, "%10s", own);
    print(page->printer, STYLE_PLAIN, " %14s ", seeming);
}

static void print_bridge(const Page *page, const SourceFile *file, uint32_t first, uint32_t end)
{
    if (first < end && (!file || end - first > LONGEST_BRIDGE)) {
        print(page->printer, STYLE_FRAME, "%*s |\n", FIGURES_WIDTH + GUTTER, "...");
        return;
    }
    for (uint32_t number = first; number < end; number++) {
        print_to_column(page->printer, FIGURES_WIDTH);
        print_numbered(page, file, number, STYLE_FAINT);
    }
}

static void print_survey_notes(const Page *page)
{
    print_gap(page->printer);
    print_wrapped(page->printer, STYLE_FAINT,
                  page->costing->capture
                      ? "Figures are shares of the kernel's time. A line marked \"twice\" must stay, so it shows what "
                        "doing it twice adds; \"both\" marks a line of which only a part must stay."
                      : "Figures are instructions: the line's own, and all that go if it is commented out. A line "
                        "marked \"twice\" must stay, and would be doubled; of one marked \"both\", only a part.");
    EACH (const LineCost, line, page->costing->lines) {
        if (line->refusal)
            print_about(page, line, STYLE_PLAIN, line->refusal);
        if (cost_is_timed(page->costing, line) && cost_is_vague(line))
            print_about(page, line, STYLE_PLAIN, cost_sentence(page->arena, page->costing, line));
        EACH (const char *, remark, line->remarks)
            print_about(page, line, STYLE_PLAIN, *remark);
    }
}

static void print_survey(const Page *page)
{
    const SourceFile *file = NULL;
    EACH (const LineCost, line, page->costing->lines) {
        if (line == page->costing->lines.items || strcmp(line->span.file, line[-1].span.file) != 0) {
            print_survey_heading(page, line->span.file);
            file = open_source(page, line->span.file);
        } else {
            print_bridge(page, file, line[-1].span.first + 1, line->span.first);
        }
        print_figures(page, line);
        print_numbered(page, file, line->span.first, STYLE_PLAIN);
    }
    print_survey_notes(page);
}

// The whole

static void print_conditions(const Page *page, const char *title)
{
    print_gap(page->printer);
    print(page->printer, STYLE_STRONG, "%s", title);
    print(page->printer, STYLE_PLAIN, ": %s\n", cost_conditions(page->arena, page->costing));
}

// The answer leads, unless there are several kernels to tell apart.
static void print_kernel(const Page *page, const CostReport *report, const char *title)
{
    bool is_titled = report->is_survey || report->kernels.count > 1;
    if (is_titled)
        print_conditions(page, title);
    if (report->is_survey)
        print_survey(page);
    else
        EACH (const LineCost, line, page->costing->lines)
            print_named_line(page, line);
    if (!is_titled)
        print_conditions(page, title);
}

void cost_print(Printer *printer, const CostReport *report)
{
    Arena *arena = printer->text.arena;
    const char **titles = cost_titles(arena, report);
    EACH (const Costing, costing, report->kernels) {
        Page page = {printer, arena, costing, frames_of(arena, costing->entry), report->sources};
        print_kernel(&page, report, titles[costing - report->kernels.items]);
    }
    print_remarks(printer, cost_remarks(arena, report));
}
