// The text of `cuwhy run`: a table of kernels, then the findings of them all, the one with most at stake first.
#include <inttypes.h>

#include "base/map.h"
#include "report/names.h"
#include "report/run_report.h"
#include "report/text.h"

enum { LISTED_KERNELS = 15, LISTED_FINDINGS = 10 };

static const char *duration(Arena *arena, double ns)
{
    static const char *const units[] = {"us", "ms", "s"};
    double amount = ns / 1000;
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    return arena_format(arena, "%.*f %s", amount < 9.995 ? 2 : amount < 99.95, amount, units[unit]);
}

static const char *dimensions(Arena *arena, const uint32_t sizes[3])
{
    if (sizes[2] > 1)
        return arena_format(arena, "%ux%ux%u", sizes[0], sizes[1], sizes[2]);
    return sizes[1] > 1 ? arena_format(arena, "%ux%u", sizes[0], sizes[1]) : arena_format(arena, "%u", sizes[0]);
}

// Kernels that look alike, such as the variants of one Triton function, are numbered.
static const char **titles_of(Arena *arena, RunKernelList kernels)
{
    const char **titles = NEW_ARRAY(arena, const char *, kernels.count);
    Map counts = {.arena = arena};
    for (uint32_t i = 0; i < kernels.count; i++) {
        const char *name = name_shorten(arena, kernels.items[i].name);
        MapEntry *entry = map_entry(&counts, name, strlen(name));
        if (!entry->value)
            entry->value = NEW(arena, uint32_t);
        uint32_t number = ++*(uint32_t *)entry->value;
        titles[i] = number > 1 ? arena_format(arena, "%s #%u", name, number) : name;
    }
    return titles;
}

static void print_heading(Printer *printer, const ProgramRun *run)
{
    uint64_t launches = 0;
    EACH (const TraceKernel, kernel, run->kernels)
        launches += kernel->launches;
    print(printer, STYLE_STRONG, "%s", run->name);
    print(printer, STYLE_PLAIN, ": %" PRIu64 " launch%s of %u kernel%s", launches, launches == 1 ? "" : "es",
          run->kernels.count, plural(run->kernels.count));
    if (run->processes > 1)
        print(printer, STYLE_PLAIN, " in %u processes", run->processes);
    if (run->kernels.count)
        print(printer, STYLE_PLAIN, " took %s on %s (measured)",
              duration(printer->text.arena, (double)run_total_ns(run)),
              *run->device_name ? run->device_name : "the GPU");
    print(printer, STYLE_PLAIN, "\n");
}

static void print_outcome(Printer *printer, const RunKernel *kernel)
{
    if (!kernel->result.diagnosis) {
        print(printer, STYLE_FAINT, " (not analysed: %s)", kernel->unanalysed);
        return;
    }
    uint32_t warnings = 0, findings = kernel->result.diagnosis->findings.count;
    EACH (const Finding, finding, kernel->result.diagnosis->findings)
        warnings += finding->severity == SEVERITY_WARNING;
    if (warnings)
        print(printer, STYLE_WARNING, " (%u warning%s)", warnings, plural(warnings));
    else if (findings)
        print(printer, STYLE_NOTE, " (%u note%s)", findings, plural(findings));
    if (kernel->result.gaps.count)
        print(printer, STYLE_FAINT, " (not fully analysed)");
}

static void print_row(Printer *printer, const RunKernel *kernel, const char *title, uint64_t total_ns)
{
    Arena *arena = printer->text.arena;
    const TraceKernel *trace = kernel->trace;
    double ns = (double)trace->total_ns;
    if (trace->timed_launches)
        print(printer, STYLE_PLAIN, "%9s %5.1f%% %9" PRIu64 " %9s", duration(arena, ns),
              100 * ns / (double)MAX(total_ns, 1), trace->launches,
              duration(arena, ns / (double)trace->timed_launches));
    else
        print(printer, STYLE_PLAIN, "%9s %6s %9" PRIu64 " %9s", "untimed", "", trace->launches, "");
    print(printer, STYLE_STRONG, "  %s", title);
    print_outcome(printer, kernel);
    print(printer, STYLE_PLAIN, "\n");
}

static void print_table(Printer *printer, const RunReport *report, const char **titles, bool lists_all)
{
    uint32_t count = report->kernels.count, listed = lists_all ? count : MIN(count, LISTED_KERNELS);
    uint64_t total_ns = run_total_ns(report->run), rest_ns = 0;
    print_gap(printer);
    print(printer, STYLE_FRAME, "%9s %6s %9s %9s  %s\n", "GPU time", "share", "launches", "each", "kernel");
    for (uint32_t i = 0; i < count; i++) {
        if (i < listed)
            print_row(printer, &report->kernels.items[i], titles[i], total_ns);
        else
            rest_ns += report->kernels.items[i].trace->total_ns;
    }
    if (listed < count)
        print(printer, STYLE_FAINT, "%9s %5.1f%% %19s  %u more (--all lists them)\n",
              duration(printer->text.arena, (double)rest_ns), 100 * (double)rest_ns / (double)MAX(total_ns, 1), "",
              count - listed);
}

static void print_memory(Printer *printer, const TraceKernel *trace)
{
    for (uint32_t i = 0; i < trace->parameters.count; i++) {
        PointerKind kind = run_parameter_kind(trace->shapes.items, trace->parameters.items[i]);
        if (kind == POINTER_PINNED || kind == POINTER_MANAGED)
            print(printer, STYLE_PLAIN, "  argument %u is in %s memory\n", i + 1,
                  kind == POINTER_PINNED ? "pinned host" : "managed");
    }
}

static void print_kernel(Printer *printer, const RunKernel *kernel, const char *title)
{
    Arena *arena = printer->text.arena;
    const Diagnosis *diagnosis = kernel->result.diagnosis;
    const Geometry *geometry = &kernel->trace->shapes.items->geometry;
    print_gap(printer);
    print(printer, STYLE_STRONG, "%s (%s)", title, arch_name(arena, diagnosis->arch));
    print(printer, STYLE_PLAIN, ": %u register%s, %u instruction%s, %.0f%% occupancy at %s threads, grid %s\n",
          diagnosis->registers, plural(diagnosis->registers), diagnosis->instructions, plural(diagnosis->instructions),
          100 * diagnosis->occupancy, dimensions(arena, geometry->block), dimensions(arena, geometry->grid));
    print_memory(printer, kernel->trace);
    gaps_print(printer, &kernel->result);
}

static void print_stake(Printer *printer, const RankedFinding *ranked, const RunKernel *kernel)
{
    Arena *arena = printer->text.arena;
    int digits = (int)strlen(arena_format(arena, "%u", ranked->finding->place.line));
    if (ranked->stake_ns <= 0)
        return;
    print(printer, STYLE_FRAME, "%*s = ", MAX(digits, 2), "");
    print(printer, STYLE_STRONG, "at stake: ");
    print(printer, STYLE_PLAIN, "about %s (modelled) of its %s (measured)\n", duration(arena, ranked->stake_ns),
          duration(arena, (double)kernel->trace->total_ns));
}

static void print_findings(Printer *printer, const RunReport *report, const char **titles, bool lists_all)
{
    RankedFindingList ranked = run_rank_findings(printer->text.arena, report);
    uint32_t listed = lists_all ? ranked.count : MIN(ranked.count, LISTED_FINDINGS);
    for (const RankedFinding *item = ranked.items; listed && item < ranked.items + listed; item++) {
        const RunKernel *kernel = &report->kernels.items[item->kernel];
        if (item == ranked.items || item[-1].kernel != item->kernel)
            print_kernel(printer, kernel, titles[item->kernel]);
        print_gap(printer);
        finding_print(printer, item->finding);
        print_stake(printer, item, kernel);
    }
    uint32_t analysed = report->analysed.kernels.count, rest = ranked.count - listed;
    if (rest || (!ranked.count && analysed))
        print_gap(printer);
    if (rest)
        print(printer, STYLE_PLAIN, "%u more finding%s with less at stake (--all lists them)\n", rest, plural(rest));
    else if (!ranked.count && analysed)
        print(printer, STYLE_GOOD, "no findings in the %u kernel%s analysed\n", analysed, plural(analysed));
}

void run_print(Printer *printer, const RunReport *report, bool lists_all)
{
    const char **titles = titles_of(printer->text.arena, report->kernels);
    Error failure;
    print_heading(printer, report->run);
    if (report->kernels.count)
        print_table(printer, report, titles, lists_all);
    print_findings(printer, report, titles, lists_all);
    remarks_print(printer, &report->analysed);
    print_gap(printer);
    if (program_succeeded(report->run, &failure))
        print(printer, STYLE_PLAIN, "%s ended with exit status 0\n", report->run->name);
    else
        print(printer, STYLE_WARNING, "%s\n", failure.message);
}
