// The text of `cuwhy bench`: warnings on removed work, the table, each variant's details, counters, then remarks.
#include "report/bench.h"
#include "report/diff_words.h"
#include "report/names.h"

enum { MOST_COUNTED_LINES = 5, LONGEST_ALIGNED_PATH = 32 };

static unsigned number_of(const Bench *bench, const Variant *variant)
{
    return (unsigned)(variant - bench->variants.items) + 1;
}

static const char *size_words(Arena *arena, uint64_t bytes)
{
    if (bytes < 10 << 10)
        return arena_format(arena, "%u bytes", (unsigned)bytes);
    bool is_large = bytes >= 1 << 20;
    return arena_format(arena, "%.1f %s", (double)bytes / (is_large ? 1 << 20 : 1 << 10), is_large ? "MiB" : "KiB");
}

static const char *shape_words(Arena *arena, const uint32_t shape[3])
{
    if (shape[2] > 1)
        return arena_format(arena, "%ux%ux%u", shape[0], shape[1], shape[2]);
    return shape[1] > 1 ? arena_format(arena, "%ux%u", shape[0], shape[1]) : arena_format(arena, "%u", shape[0]);
}

static const char *launch_words(Arena *arena, const Launch *launch)
{
    const char *shared = launch->shared_bytes ? arena_format(arena, ", %u bytes shared", launch->shared_bytes) : "";
    return arena_format(arena, "grid %s, block %s%s", shape_words(arena, launch->grid),
                        shape_words(arena, launch->block), shared);
}

static bool moves_work(const Variant *variant)
{
    return !variant->comparison.failure && comparison_moves_work(&variant->comparison);
}

static void print_warnings(Printer *printer, const Bench *bench)
{
    EACH (const Variant, variant, bench->variants) {
        if (!moves_work(variant))
            continue;
        print_gap(printer);
        comparison_print(printer, &variant->comparison,
                         arena_format(printer->text.arena, "%s against %s", name_path(variant->path),
                                      name_path(bench->variants.items[0].path)));
    }
}

static void print_heading(Printer *printer, const Bench *bench)
{
    Arena *arena = printer->text.arena;
    const Variant *first = bench->variants.items;
    print_gap(printer);
    print(printer, STYLE_STRONG, "%s (%s)", name_shorten(arena, first->entry->name),
          arch_name(arena, first->entry->cubin->arch));
    print(printer, STYLE_PLAIN, ": %s\n", launch_words(arena, &first->launch));
    if (first->conditions.rounds)
        print(printer, STYLE_PLAIN, "measured on %s: median of %u rounds, %s L2\n", first->conditions.device_name,
              first->conditions.rounds, bench->method.cache == CACHE_WARM ? "warm" : "cold");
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

static void print_result(Printer *printer, const Variant *variant)
{
    Arena *arena = printer->text.arena;
    const Measurement *own = &variant->measurement;
    Pace pace = own->speedup.pace;
    Likeness likeness = own->trial.difference.likeness;
    if (own->failure) {
        print(printer, STYLE_WARNING, "%10s", "failed");
        return;
    }
    print(printer, STYLE_PLAIN, "%10s", name_time(arena, own->us));
    if (!own->speedup.ratio)
        return;
    print(printer, STYLE_PLAIN, "  %-25s", speedup_words(arena, variant));
    print(printer,
          pace == PACE_FASTER   ? STYLE_GOOD
          : pace == PACE_SLOWER ? STYLE_WARNING
                                : STYLE_PLAIN,
          "%-9s", pace_name(pace));
    print(printer, likeness == OUTPUTS_DIFFERENT ? STYLE_WARNING : STYLE_PLAIN, "%-11s",
          likeness ? likeness_name(likeness) : "unknown");
    print(printer, moves_work(variant) ? STYLE_WARNING : STYLE_PLAIN, "%s",
          variant->comparison.failure ? "unknown" : verdict_name(variant->comparison.verdict));
}

static void print_table(Printer *printer, const Bench *bench)
{
    size_t width = strlen("input");
    EACH (const Variant, variant, bench->variants)
        width = MAX(width, MIN(strlen(name_path(variant->path)), LONGEST_ALIGNED_PATH));
    print_gap(printer);
    print(printer, STYLE_STRONG, "    %-*s %10s  %-25s%-9s%-11s%s\n", (int)width, "input", "time",
          "speed-up (99% interval)", "verdict", "outputs", "code");
    EACH (const Variant, variant, bench->variants) {
        print(printer, STYLE_PLAIN, "%2u  %-*s ", number_of(bench, variant), (int)width, name_path(variant->path));
        print_result(printer, variant);
        print(printer, STYLE_PLAIN, "\n");
    }
}

static const char *difference_words(Arena *arena, const Difference *difference, const Method *method)
{
    int digits = method->type == ELEMENT_F64 ? 17 : 9;
    const char *first =
        arena_format(arena, "%s, at byte %llu: %.*g became %.*g", difference->output,
                     (unsigned long long)difference->offset, digits, difference->expected, digits, difference->actual);
    if (method->type == ELEMENT_BYTES)
        return arena_format(arena, "%llu byte%s changed. The first is in %s.",
                            (unsigned long long)difference->differing, plural(difference->differing), first);
    bool is_close = difference->likeness == OUTPUTS_CLOSE;
    uint64_t count = is_close ? difference->differing : difference->beyond;
    return arena_format(arena, "read as %s, %llu value%s changed by %s %.2g (relative). The first is in %s.",
                        element_name(method->type), (unsigned long long)count, plural(count),
                        is_close ? "at most" : "more than",
                        is_close ? difference->worst_error : method_tolerance(method), first);
}

static const char *rate_words(Arena *arena, const Variant *variant)
{
    const Trial *trial = &variant->measurement.trial;
    double copy_us = variant_copy_us(variant);
    if (copy_us < variant->measurement.us / 1000)
        return NULL;
    bool is_bus =
        trial->changed_pinned_bytes && (double)trial->changed_pinned_bytes / variant->conditions.bus_rate >= copy_us;
    return arena_format(
        arena, "%.2fx the time of copying the %s that it changes%s, at the measured %.0f GB/s",
        variant->measurement.us / copy_us,
        size_words(arena, is_bus ? trial->changed_pinned_bytes : trial->changed_bytes - trial->changed_pinned_bytes),
        is_bus ? " over the bus" : "", (is_bus ? variant->conditions.bus_rate : variant->conditions.copy_rate) / 1000);
}

static const char *little_change_words(Arena *arena, const Variant *variant)
{
    double rate = variant->conditions.copy_rate;
    if (!rate)
        return NULL;
    return arena_format(arena, "it changes only %s; in its time this GPU copies %s, at the measured %.0f GB/s",
                        size_words(arena, variant->measurement.trial.changed_bytes),
                        size_words(arena, (uint64_t)(rate * variant->measurement.us)), rate / 1000);
}

static void print_detail(Printer *printer, Style style, unsigned number, const char *label, const char *words)
{
    if (!words)
        return;
    print(printer, style, "%2u  %s: ", number, label);
    print_wrapped(printer, STYLE_PLAIN, words);
}

static void print_details(Printer *printer, const Bench *bench, const Variant *variant)
{
    Arena *arena = printer->text.arena;
    unsigned number = number_of(bench, variant);
    const Variant *first = bench->variants.items;
    const Difference *difference = &variant->measurement.trial.difference;
    const char *launch = launch_words(arena, &variant->launch);
    if (strcmp(variant->entry->name, first->entry->name) != 0)
        print_detail(printer, STYLE_STRONG, number, "kernel", variant->entry->name);
    if (strcmp(launch, launch_words(arena, &first->launch)) != 0)
        print_detail(printer, STYLE_STRONG, number, "launch", launch);
    print_detail(printer, STYLE_WARNING, number, "failed", variant->measurement.failure);
    if (variant->measurement.failure || variant->is_twin)
        return;
    if (difference->likeness > OUTPUTS_IDENTICAL)
        print_detail(printer, difference->likeness == OUTPUTS_CLOSE ? STYLE_STRONG : STYLE_WARNING, number, "outputs",
                     difference_words(arena, difference, &bench->method));
    const char *rate = rate_words(arena, variant);
    print_detail(printer, STYLE_STRONG, number, "memory", rate ? rate : little_change_words(arena, variant));
}

static const char *excess_words(Arena *arena, uint64_t count, uint64_t ideal)
{
    if (!count)
        return "-";
    return arena_format(arena, "%llu (%.1fx)", (unsigned long long)count, (double)count / (double)MAX(ideal, 1));
}

static void print_counted_line(Printer *printer, const CountedLine *line, uint64_t all_samples)
{
    Arena *arena = printer->text.arena;
    const LineCounters *counters = &line->counters;
    print(printer, STYLE_PLAIN, "  %6.0f%% %12llu %20s %20s  %s\n",
          100.0 * (double)counters->samples / (double)MAX(all_samples, 1), (unsigned long long)counters->executed,
          excess_words(arena, counters->sectors, counters->ideal_sectors),
          excess_words(arena, counters->passes, counters->ideal_passes),
          counters->place.file ? name_place(arena, counters->place)
                               : arena_format(arena, "/*%04x*/", counters->offset));
    if (line->source) {
        print(printer, STYLE_FRAME, "%10s| ", "");
        print_source(printer, STYLE_PLAIN, line->source + strspn(line->source, " \t"));
    }
    if (counters->stall)
        print(printer, STYLE_FAINT, "%10s= mostly: %s\n", "", counters->stall);
}

static void print_counters(Printer *printer, const Bench *bench, const Variant *variant)
{
    uint64_t all_samples = 0;
    EACH (const CountedLine, line, variant->lines)
        all_samples += line->counters.samples;
    print_gap(printer);
    print(printer, STYLE_STRONG, "counters of input %u (measured; in brackets, times the ideal):\n",
          number_of(bench, variant));
    print(printer, STYLE_STRONG, "  %7s %12s %20s %20s  %s\n", "samples", "executed", "global sectors", "shared passes",
          "line");
    for (uint32_t i = 0; i < MIN(variant->lines.count, MOST_COUNTED_LINES); i++)
        print_counted_line(printer, &variant->lines.items[i], all_samples);
}

void bench_print(Printer *printer, const Bench *bench)
{
    print_warnings(printer, bench);
    print_heading(printer, bench);
    print_table(printer, bench);
    print_gap(printer);
    EACH (const Variant, variant, bench->variants)
        print_details(printer, bench, variant);
    EACH (const Variant, variant, bench->variants)
        if (variant->lines.count)
            print_counters(printer, bench, variant);
    StringList remarks = bench_remarks(printer->text.arena, bench);
    if (remarks.count)
        print_gap(printer);
    EACH (const char *, remark, remarks) {
        print(printer, STYLE_STRONG, "remark: ");
        print_wrapped(printer, STYLE_PLAIN, *remark);
    }
}
