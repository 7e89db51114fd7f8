// The program as a whole, a table of the kernels by GPU time, then their findings: in that order for a profile, else
// from the kernel whose finding would save most.
#include <inttypes.h>

#include "base/map.h"
#include "commands/run/run.h"
#include "render/finding.h"
#include "render/names.h"
#include "report/kernels.h"

enum { LISTED_KERNELS = 15, LISTED_FINDINGS = 10, LEADING_FINDINGS = 2 };

// A kernel with this part of the GPU time has its limit explained in print, even without findings.
static const double EXPLAINED_SHARE = 0.05;

// Kernels that cover less than this part of the sum of their times are said to overlap.
static const double OVERLAPPED_SHARE = 0.95;

// Beside a warning about the program, print leaves out what is less than that part of the program's working time.
static double least_printed_ns(const RunReport *report)
{
    return host_warnings(report) && !report->asks_for_kernels ? EXPLAINED_SHARE * report->timeline->working_ns : 0;
}

// Kernels of the very same name, such as the variants of one Triton function, are numbered.
static const char **titles_of(Arena *arena, RunKernelList kernels)
{
    const char **titles = NEW_ARRAY(arena, const char *, kernels.count);
    Map counts = {.arena = arena};
    for (uint32_t i = 0; i < kernels.count; i++) {
        const char *name = kernels.items[i].short_name;
        uint32_t number = ++*MAP_SLOT(&counts, name, strlen(name), uint32_t);
        titles[i] = number > 1 ? arena_format(arena, "%s #%u", name, number) : name;
    }
    return titles;
}

static const char *totals_of(Arena *arena, const RunReport *report)
{
    const ProgramRun *run = report->run;
    if (!run->kernels.count)
        return "no launch of a kernel was seen";
    uint64_t launches = 0;
    EACH (const TraceKernel, kernel, run->kernels)
        launches += kernel->launches;
    Text text = {.arena = arena};
    text_format(&text, "%" PRIu64 " launch%s of %u kernel%s", launches, launches == 1 ? "" : "es", run->kernels.count,
                plural(run->kernels.count));
    if (run->processes > 1)
        text_format(&text, " in %u processes", run->processes);
    if (run_total_ns(run))
        text_format(&text, " took %s on %s (measured)", duration_words(arena, (double)run_total_ns(run)),
                    *run->device_name ? run->device_name : "the GPU");
    const Timeline *timeline = report->timeline; // whose figures are rough if it has remarks
    double covered_ns = timeline && !timeline->remarks.count ? timeline->split.ns[TIME_KERNELS] : 0;
    if (covered_ns > 0 && covered_ns < OVERLAPPED_SHARE * (double)run_total_ns(run))
        text_format(&text, ", overlapping within %s", duration_words(arena, covered_ns));
    return text.data;
}

static Cell duration_cell(Arena *arena, double ns)
{
    return ns > 0 ? cell_number(STYLE_PLAIN, ns, duration_words(arena, ns)) : cell_text(STYLE_PLAIN, NULL);
}

static Cell outcome_cell(Arena *arena, const RunKernel *kernel)
{
    if (!kernel->result.diagnosis)
        return cell_text(STYLE_FAINT, "not analysed");
    uint32_t warnings = 0, findings = kernel->result.diagnosis->findings.count;
    EACH (const Finding, finding, kernel->result.diagnosis->findings)
        warnings += finding->severity == SEVERITY_WARNING;
    Text text = {.arena = arena};
    uint32_t count = warnings ? warnings : findings;
    if (count)
        text_format(&text, "%u %s%s", count, warnings ? "warning" : "note", plural(count));
    if (kernel->result.gaps.count)
        text_format(&text, "%snot fully analysed", count ? ", " : "");
    return cell_text(warnings ? STYLE_WARNING : count ? STYLE_NOTE : STYLE_FAINT, text.data);
}

static void add_cells(Arena *arena, Row *row, const RunKernel *kernel, uint64_t total_ns, bool has_sites)
{
    const TraceKernel *trace = kernel->trace;
    const Diagnosis *diagnosis = kernel->result.diagnosis;
    double ns = (double)trace->total_ns, share = ns / (double)MAX(total_ns, 1);
    Cell blank = cell_text(STYLE_PLAIN, NULL);
    ADD_CELLS(arena, row, trace->timed_launches ? duration_cell(arena, ns) : cell_text(STYLE_FAINT, "untimed"),
              cell_share(STYLE_PLAIN, share, arena_format(arena, "%.1f%%", 100 * share)),
              cell_count(arena, trace->launches), duration_cell(arena, ns / (double)MAX(trace->timed_launches, 1)),
              diagnosis ? cell_limit(&diagnosis->limit) : blank, outcome_cell(arena, kernel));
    if (has_sites)
        ADD_CELLS(arena, row, cell_text(STYLE_PLAIN, host_launch_words(arena, kernel)));
    if (!diagnosis) {
        ADD_CELLS(arena, row, blank, blank, blank, blank);
        return;
    }
    ADD_CELLS(arena, row, cell_worst_finding(&kernel->result),
              duration_cell(arena, diagnosis->findings.count ? run_saving_ns(kernel, diagnosis->findings.items) : 0),
              cell_count(arena, diagnosis->registers), cell_occupancy(arena, diagnosis));
}

static const char *slowest_memory(const TraceKernel *trace, const TraceConfig *config)
{
    const char *slowest = NULL;
    EACH (const Parameter, parameter, trace->parameters) {
        MemoryKind kind = run_parameter_kind(config, *parameter);
        if (kind == MEMORY_PINNED)
            return "some pinned";
        slowest = kind == MEMORY_MANAGED ? "some managed" : kind == MEMORY_DEVICE && !slowest ? "device" : slowest;
    }
    return slowest;
}

static void say_configs(Arena *arena, ItemList *items, const TraceKernel *trace)
{
    if (trace->configs.count < 2)
        return;
    Table *table = say_table(arena, items, TABLE_PLAIN, "Its launch configurations, of which the first was analysed",
                             "Grid|Block|Dynamic shared bytes|Memory|Launches|GPU time");
    LAST(*items)->hidden = IN_PRINT;
    EACH (const TraceConfig, config, trace->configs)
        ADD_ROW(arena, table, cell_text(STYLE_PLAIN, name_dimensions(arena, config->geometry.grid)),
                cell_text(STYLE_PLAIN, name_dimensions(arena, config->geometry.block)),
                cell_count(arena, config->geometry.shared_bytes), cell_text(STYLE_PLAIN, slowest_memory(trace, config)),
                cell_count(arena, config->launches), duration_cell(arena, (double)config->total_ns));
}

static void say_memory(Arena *arena, ItemList *items, const TraceKernel *trace)
{
    for (uint32_t i = 0; i < trace->parameters.count; i++) {
        MemoryKind kind = run_parameter_kind(trace->configs.items, trace->parameters.items[i]);
        if (kind == MEMORY_PINNED || kind == MEMORY_MANAGED)
            say(arena, items, STYLE_PLAIN, NULL,
                arena_format(arena, "argument %u is in %s memory", i + 1,
                             kind == MEMORY_PINNED ? "pinned host" : "managed"));
    }
}

static void say_analysis(Arena *arena, Section *section, const RunKernel *kernel, bool lists_all)
{
    const KernelReport *result = &kernel->result;
    section->title = arena_format(arena, "%s (%s)", section->title, arch_name(arena, result->diagnosis->arch));
    section->subtitle = arena_format(arena, "%s, grid %s", words_resources(arena, result->diagnosis),
                                     name_dimensions(arena, kernel->launch.grid));
    section_add_view(arena, section, NULL, result->entry, &kernel->launch);
    if (kernel->profile)
        profile_say_limit(arena, &section->items, kernel);
    else
        say_limit(arena, &section->items, &result->diagnosis->limit, kernel->launch.measured_us);
    say_memory(arena, &section->items, kernel->trace);
    if (kernel->profile)
        profile_say_details(arena, section, kernel, lists_all);
    else if (kernel->is_chosen)
        say(arena, &section->items, STYLE_WARNING, "not profiled", kernel->unprofiled);
    if (!result->diagnosis->findings.count && !result->gaps.count)
        say(arena, &section->items, STYLE_GOOD, NULL, words_no_findings(result->screening));
    say_kernel_gaps(arena, &section->items, result);
}

static void say_saving(Arena *arena, Item *item, const RankedFinding *found, const RunKernel *kernel)
{
    if (found->saving_ns > 0)
        say(arena, &item->card.items, STYLE_STRONG, "estimated saving",
            arena_format(arena, "about %s%s of its %s (measured)", duration_words(arena, found->saving_ns),
                         found->finding->experiment ? "" : " (modelled)",
                         duration_words(arena, (double)kernel->trace->total_ns)));
}

// A profiled kernel is to fit a screen: only its first finding says why, and a note does not follow a warning.
static bool fits_screen(Item *item, const Diagnosis *diagnosis, uint32_t place)
{
    EACH (Item *, detail, item->card.items)
        if (place && (*detail)->words == item->card.finding->why)
            (*detail)->hidden = IN_PRINT;
    return !place || (place < LEADING_FINDINGS && item->card.finding->severity >= diagnosis->findings.items->severity);
}

// In print, a kernel also has a section if one of its findings is listed; but minor ones must not bury a profile.
static void say_findings(Document *document, const RunReport *report, bool lists_all)
{
    Arena *arena = document->arena;
    RankedFindingList ranked = run_rank_findings(arena, report);
    uint32_t rest = 0;
    double least_ns = least_printed_ns(report);
    for (uint32_t i = 0; i < ranked.count; i++) {
        const RankedFinding *found = &ranked.items[i];
        const RunKernel *kernel = &report->kernels.items[found->kernel];
        Section *section = document->sections.items[found->kernel];
        Item *item = say_finding(arena, &section->items, found->finding, section->views.items[0]);
        say_saving(arena, item, found, kernel);
        bool is_listed =
            i < LISTED_FINDINGS && found->saving_ns >= least_ns && !(report->is_profile && section->hidden);
        if (lists_all || kernel->profile)
            is_listed = lists_all || fits_screen(item, kernel->result.diagnosis, found->position);
        rest += !is_listed;
        item->hidden = is_listed ? 0 : IN_PRINT;
        section->hidden &= item->hidden;
        section->weight = report->is_profile ? 0 : MAX(section->weight, found->saving_ns);
    }
    uint32_t analysed = report->analysed.kernels.count;
    if (rest)
        say(arena, &document->closing, STYLE_PLAIN, NULL,
            arena_format(arena, "%u %sfinding%s %sthat would save less (--all lists them)", rest,
                         rest < ranked.count ? "more " : "", plural(rest), host_warnings(report) ? "in kernels " : ""))
            ->hidden = IN_PAGE;
    else if (!ranked.count && analysed > report->is_profile) // a profiled kernel has said so itself
        say(arena, &document->closing, STYLE_GOOD, NULL,
            arena_format(arena, "no findings in the %u kernel%s analysed", analysed, plural(analysed)));
}

// Each reason once, with the first kernel that it holds for.
static void say_unanalysed(Document *document, const RunReport *report)
{
    Arena *arena = document->arena;
    Map said = {.arena = arena};
    for (uint32_t i = 0; i < table_printed_rows(&document->index); i++) {
        const char *reason = report->kernels.items[i].unanalysed;
        if (reason && map_add(&said, reason, strlen(reason)))
            say(arena, &document->closing, STYLE_FAINT, "not analysed",
                arena_format(arena, "%s, such as %s", reason, report->kernels.items[i].short_name))
                ->hidden = IN_PAGE;
    }
}

static const char *unlisted_words(Arena *arena, const RunReport *report)
{
    double ns = 0;
    for (uint32_t i = LISTED_KERNELS; i < report->kernels.count; i++)
        ns += (double)report->kernels.items[i].trace->total_ns;
    return arena_format(arena, ", with %s or %.1f%% together (--all lists them)", duration_words(arena, ns),
                        100 * ns / (double)MAX(run_total_ns(report->run), 1));
}

static void say_ending(Document *document, const RunReport *report)
{
    Arena *arena = document->arena;
    const ProgramRun *run = report->run;
    Error failure;
    if (!program_succeeded(run, &failure)) {
        say_headline(arena, &document->summary, STYLE_WARNING, NULL, arena_string(arena, failure.message));
        return;
    }
    const char *ending = run->was_stopped     ? "was stopped when the window ended"
                         : !run->is_running   ? "ended with exit status 0"
                         : report->is_profile ? "is still running, so it shared the GPU with the replays"
                                              : "is still running";
    say_headline(arena, &document->summary, STYLE_PLAIN, NULL,
                 arena_format(arena, "%s %s%s", run->name, report->runs > 1 ? "ran twice, and " : "", ending));
}

// There, a kernel's name seldom tells which line it stands for.
static bool launches_from_python(const RunReport *report)
{
    EACH (const RunKernel, kernel, report->kernels)
        if (kernel->sites.count && kernel->sites.items[0]->where.is_python)
            return true;
    return false;
}

Document *run_describe(Arena *arena, const RunReport *report, bool lists_all)
{
    bool has_sites = launches_from_python(report);
    Document *document = document_new(
        arena, report->is_profile ? "profile" : "run",
        arena_format(arena,
                     "Kernel|GPU time|Share|Launches|Each|Limit|Findings%s|Worst finding|Estimated saving%s|"
                     "Registers|Occupancy",
                     has_sites ? "|Launched at" : "", report->is_profile ? "" : " (modelled)"));
    document->index.most_columns = report->saved ? 0 : 7 + has_sites;
    document->index.most_rows = lists_all ? 0 : LISTED_KERNELS;
    document->index.rest = unlisted_words(arena, report);
    document->index.is_first_column_last = true; // as names have any length
    host_say_opening(document, report, lists_all);
    say_headline(arena, &document->opening, STYLE_STRONG, report->run->name, totals_of(arena, report));
    const char **titles = titles_of(arena, report->kernels);
    uint64_t total_ns = run_total_ns(report->run), asked_ns = 1;
    EACH (const RunKernel, kernel, report->kernels)
        asked_ns += kernel->trace->total_ns;
    double least_ns = MAX(EXPLAINED_SHARE * (double)asked_ns, least_printed_ns(report));
    EACH (const RunKernel, kernel, report->kernels) {
        Section *section = document_add_section(document, *titles++, kernel->name);
        bool is_explained = lists_all || kernel->is_chosen || (double)kernel->trace->total_ns >= least_ns;
        section->hidden = kernel->result.diagnosis && is_explained ? 0 : IN_PRINT;
        add_cells(arena, section->row, kernel, total_ns, has_sites);
        host_say_launches(arena, &section->items, report, kernel);
        if (kernel->result.diagnosis)
            say_analysis(arena, section, kernel, lists_all);
        say(arena, &section->items, STYLE_STRONG, "not analysed", kernel->unanalysed);
        say_configs(arena, &section->items, kernel->trace);
    }
    host_say_closing(document, report, lists_all);
    say_findings(document, report, lists_all);
    say_unanalysed(document, report);
    say_remarks(arena, &document->closing, &report->analysed);
    say_omissions(arena, &document->summary, &report->analysed);
    if (!report->saved)
        say_ending(document, report);
    return document;
}
