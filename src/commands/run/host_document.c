// What the document says of the program as a whole: where its time went, its ranges, its findings and its launches.
#include "base/path.h"
#include "commands/run/run.h"
#include "render/finding.h"
#include "render/names.h"

enum { LISTED_RANGES = 8, LISTED_WARNINGS = 6, LISTED_NOTES = 2, LISTED_SITES = 3 };

// Kernels with less of the time are a small part of it. Parts with less than the second share a row.
static const double SMALL_SHARE = 0.5, LEAST_PART = 0.01;

static const struct {
    const char *name, *row;
} parts[TIME_PARTS] = {
    [TIME_KERNELS] = {"kernels", "kernels"},
    [TIME_COPIES] = {"copies", "copies and memsets"},
    [TIME_STARTUP] = {"start-up", "start-up, and loading or compiling code"},
    [TIME_ALLOCATION] = {"allocation", "allocating and freeing memory"},
    [TIME_LAUNCHING] = {"launching", "an idle GPU, while the host launches"},
    [TIME_WAITING] = {"waiting", "an idle GPU, while the host waits for it"},
    [TIME_WATCHING] = {"watching", "cuwhy's own watching"},
    [TIME_HOST] = {"host code", "an idle GPU, while the host runs other code"},
};

static double share_of(double ns, double whole_ns)
{
    return whole_ns > 0 ? MIN(ns / whole_ns, 1) : 0;
}

// TIME_PARTS if all those that are not in the set are empty.
static TimePart largest_part(const TimeSplit *split, unsigned left_out)
{
    TimePart largest = TIME_PARTS;
    for (TimePart part = 0; part < TIME_PARTS; part++)
        if (!(left_out >> part & 1) && split->ns[part] > (largest == TIME_PARTS ? 0 : split->ns[largest]))
            largest = part;
    return largest;
}

static double working_share(const Timeline *timeline)
{
    return share_of(timeline->split.ns[TIME_KERNELS], timeline->working_ns);
}

static const char *percent_words(Arena *arena, double share)
{
    return share < 0.001 ? "under 0.1%" : name_percent(arena, share);
}

// Start-up outweighs the kernels of any short program, so they are judged by the working time first.
static const char *verdict_words(Arena *arena, const Timeline *timeline)
{
    const TimeSplit *split = &timeline->split;
    double share = share_of(split->ns[TIME_KERNELS], split->whole_ns);
    const char *whole = duration_words(arena, split->whole_ns), *of_whole = percent_words(arena, share),
               *of_working = percent_words(arena, working_share(timeline));
    if (!share)
        return arena_format(arena, "none of its %s goes to kernels", whole);
    if (share >= SMALL_SHARE)
        return arena_format(arena, "kernels take %s of its %s", of_whole, whole);
    if (working_share(timeline) < SMALL_SHARE)
        return arena_format(arena, "the kernels are a small part: %s of its working time, and %s of all its %s",
                            of_working, of_whole, whole);
    return arena_format(arena, "kernels take %s of its working time, but only %s of all its %s", of_working, of_whole,
                        whole);
}

static void add_part(Arena *arena, Table *table, Style style, double ns, double whole_ns, const char *words)
{
    double share = share_of(ns, whole_ns);
    ADD_ROW(arena, table, cell_number(style, ns, duration_words(arena, ns)),
            cell_share(style, share, arena_format(arena, "%.1f%%", 100 * share)), cell_text(style, words));
}

static void say_parts(Arena *arena, ItemList *items, const Timeline *timeline)
{
    const TimeSplit *split = &timeline->split;
    Table *table = say_table(arena, items, TABLE_PLAIN, NULL, "Time|Share|Goes to (measured)");
    StringList minor = {0};
    double minor_ns = 0;
    unsigned listed = 0;
    for (TimePart part; (part = largest_part(split, listed)) != TIME_PARTS; listed |= 1U << part) {
        if (part == TIME_KERNELS || split->ns[part] >= LEAST_PART * split->whole_ns) {
            add_part(arena, table, STYLE_PLAIN, split->ns[part], split->whole_ns, parts[part].row);
            continue;
        }
        PUSH(arena, minor, parts[part].name);
        minor_ns += split->ns[part];
    }
    Text rest = {.arena = arena};
    for (uint32_t i = 0; i < minor.count; i++)
        text_format(&rest, "%s%s", list_separator(i, minor.count), minor.items[i]);
    if (minor.count)
        add_part(arena, table, STYLE_PLAIN, minor_ns, split->whole_ns, rest.data);
    add_part(arena, table, STYLE_STRONG, split->whole_ns, split->whole_ns,
             "in all, from the first use of the GPU to the last");
    if (timeline->working_ns > 0)
        say(arena, items, STYLE_STRONG, "working time",
            arena_format(arena, "%s of that, in kernels and the loops that use the GPU",
                         duration_words(arena, timeline->working_ns)));
}

// No rule looks at the host's own work, and silence must not send the user to the kernels.
static void say_host_code(Arena *arena, ItemList *items, const RunReport *report)
{
    const TimeSplit *split = &report->timeline->split;
    if (!host_warnings(report) && share_of(split->ns[TIME_HOST], split->whole_ns) >= SMALL_SHARE)
        say(arena, items, STYLE_STRONG, "hint",
            "most of the time goes to the host's own code, outside CUDA; a CPU profiler such as perf or py-spy shows "
            "where");
}

static Cell range_findings_cell(Arena *arena, const Timeline *timeline, const char *name)
{
    Text rules = {.arena = arena};
    Severity worst = SEVERITY_NOTE;
    EACH (const ProgramFinding, finding, timeline->findings) {
        if (!finding->range || strcmp(finding->range, name) != 0)
            continue;
        worst = MAX(worst, finding->severity);
        if (!strstr(text_string(&rules), finding->rule))
            text_format(&rules, "%s%s", rules.size ? ", " : "", finding->rule);
    }
    return cell_text(severity_style(worst), text_string(&rules));
}

static void say_ranges(Arena *arena, ItemList *items, const Timeline *timeline, bool lists_all)
{
    Table *table = say_table(arena, items, TABLE_PLAIN, NULL, "NVTX range|Time|Count|GPU work|Largest part|Findings");
    table->most_rows = lists_all ? 0 : LISTED_RANGES;
    table->rest = " (--all lists them)";
    table->is_first_column_last = true;
    EACH (const RangeTotal, range, timeline->ranges) {
        const TimeSplit *split = &range->split;
        TimePart part = largest_part(split, 0);
        const char *largest = part == TIME_PARTS
                                  ? NULL
                                  : arena_format(arena, "%s, %s", parts[part].name,
                                                 name_percent(arena, share_of(split->ns[part], split->whole_ns)));
        ADD_ROW(arena, table, cell_text(STYLE_PLAIN, range->name),
                cell_number(STYLE_PLAIN, split->whole_ns, duration_words(arena, split->whole_ns)),
                cell_count(arena, range->count),
                cell_number(STYLE_PLAIN, range->gpu_ns, range->gpu_ns > 0 ? duration_words(arena, range->gpu_ns) : ""),
                cell_text(STYLE_PLAIN, largest), range_findings_cell(arena, timeline, range->name));
    }
}

static const char *place_words(Arena *arena, const HostPlace *where)
{
    if (where->place.file)
        return name_place(arena, where->place);
    return where->function ? arena_format(arena, "function %s", where->function) : "an unknown place";
}

static const char *saving_words(Arena *arena, const Timeline *timeline, const ProgramFinding *finding)
{
    if (finding->stake_ns <= 0)
        return NULL;
    const char *saving = duration_words(arena, finding->stake_ns);
    if (finding->stake_ns > timeline->working_ns) // so it lies in the start-up
        return arena_format(arena, "about %s (modelled)", saving);
    return arena_format(arena, "about %s (modelled), %s of the working time", saving,
                        name_percent(arena, share_of(finding->stake_ns, timeline->working_ns)));
}

static Item *say_program_finding(Arena *arena, ItemList *items, const RunReport *report, const ProgramFinding *finding)
{
    const HostPlace *where = &finding->where;
    Item *item = say_card(arena, items, severity_style(finding->severity),
                          arena_format(arena, "%s[%s]", severity_name(finding->severity), finding->rule),
                          finding->message, where->place);
    item->card = (Card){.place = where->place,
                        .where = place_words(arena, where),
                        .source = host_source(report, where),
                        .evidence = finding->evidence,
                        .program_finding = finding};
    ItemList *details = &item->card.items;
    say(arena, details, STYLE_STRONG, "source", item->card.source)->hidden = IN_PRINT;
    say(arena, details, STYLE_STRONG, "no line", where->place.file ? NULL : where->lacks);
    say(arena, details, STYLE_STRONG, "called from", list_places(arena, where->callers));
    say(arena, details, STYLE_STRONG, "also at", list_places(arena, finding->other_lines));
    say(arena, details, STYLE_STRONG, "in range", finding->range);
    say(arena, details, STYLE_STRONG, "why", finding->why);
    say(arena, details, STYLE_STRONG, "fix", finding->fix);
    say(arena, details, STYLE_STRONG, "only a note", finding->doubt);
    say(arena, details, STYLE_STRONG, "estimated saving", saving_words(arena, report->timeline, finding));
    return item;
}

static void say_findings_of(Arena *arena, ItemList *items, const RunReport *report, Severity severity, bool lists_all)
{
    uint32_t count = 0, room = severity == SEVERITY_WARNING ? LISTED_WARNINGS : LISTED_NOTES;
    EACH (const ProgramFinding, finding, report->timeline->findings)
        if (finding->severity == severity)
            say_program_finding(arena, items, report, finding)->hidden = ++count > room && !lists_all ? IN_PRINT : 0;
    if (count > room && !lists_all)
        say(arena, items, STYLE_PLAIN, NULL,
            arena_format(arena, "%u more %s%s on the program that would save less (--all lists them)", count - room,
                         severity_name(severity), plural(count - room)))
            ->hidden = IN_PAGE;
}

// Notes on the program come before the kernels only where those matter little.
static bool notes_lead(const Timeline *timeline)
{
    return working_share(timeline) < SMALL_SHARE;
}

void host_say_opening(Document *document, const RunReport *report, bool lists_all)
{
    if (!host_used_gpu(report))
        return;
    Arena *arena = document->arena;
    ItemList *items = &document->opening;
    say_headline(arena, items, STYLE_STRONG, report->run->name, verdict_words(arena, report->timeline));
    say_parts(arena, items, report->timeline);
    say_host_code(arena, items, report);
    say_timeline(arena, items, report->timeline);
    say_ranges(arena, items, report->timeline, lists_all);
    say_findings_of(arena, items, report, SEVERITY_WARNING, lists_all);
    if (notes_lead(report->timeline))
        say_findings_of(arena, items, report, SEVERITY_NOTE, lists_all);
    say_gap(arena, items);
}

// In a terminal the opening has scrolled away by the end.
static void say_reminder(Document *document, const RunReport *report)
{
    Arena *arena = document->arena;
    EACH (const ProgramFinding, finding, report->timeline->findings) {
        if (finding->severity != SEVERITY_WARNING)
            continue;
        say(arena, &document->summary, STYLE_WARNING, "outside the kernels",
            arena_format(arena, "fixing %s %s %s would save about %s", finding->rule,
                         finding->where.place.file ? "at" : "in", place_words(arena, &finding->where),
                         duration_words(arena, finding->stake_ns)))
            ->hidden = IN_MARKDOWN | IN_PAGE;
        return;
    }
}

void host_say_closing(Document *document, const RunReport *report, bool lists_all)
{
    if (!host_used_gpu(report))
        return;
    Arena *arena = document->arena;
    if (!notes_lead(report->timeline))
        say_findings_of(arena, &document->closing, report, SEVERITY_NOTE, lists_all);
    if (report->suppressed)
        say(arena, &document->closing, STYLE_FAINT, NULL,
            arena_format(arena, "%u finding%s on the program suppressed by comments", report->suppressed,
                         plural(report->suppressed)));
    if (report->kernels.count)
        say_reminder(document, report);
}

const char *host_launch_words(Arena *arena, const RunKernel *kernel)
{
    const HostPlace *where = kernel->sites.count ? &kernel->sites.items[0]->where : NULL;
    if (!where || !where->place.file)
        return NULL;
    Text text = {.arena = arena};
    text_format(&text, "%s:%u", path_base(where->place.file), where->place.line);
    if (where->is_python && strchr(where->call, '.')) // a framework's, not the driver's
        text_format(&text, " %s", where->call);
    if (kernel->sites.count > 1)
        text_format(&text, " +%u", kernel->sites.count - 1);
    return text.data;
}

// Outside Python a kernel's name tells where it is launched, so print has no need of this.
void host_say_launches(Arena *arena, ItemList *items, const RunReport *report, const RunKernel *kernel)
{
    for (uint32_t i = 0; i < kernel->sites.count; i++) {
        const LaunchSite *site = kernel->sites.items[i];
        const char *source = host_source(report, &site->where);
        Text text = {.arena = arena};
        text_add(&text, place_words(arena, &site->where));
        if (kernel->sites.count > 1)
            text_format(&text, " (%s)", duration_words(arena, site->ns));
        if (source)
            text_format(&text, ": %s", source + strspn(source, " \t"));
        say(arena, items, STYLE_STRONG, site->where.place.file ? "launched at" : "launched in", text.data)->hidden =
            site->where.is_python && i < LISTED_SITES ? 0 : IN_PRINT;
    }
}
