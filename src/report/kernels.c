#include "report/kernels.h"

#include "base/map.h"
#include "render/finding.h"
#include "render/names.h"
#include "report/report.h"

const char *words_resources(Arena *arena, const Diagnosis *diagnosis)
{
    static const char *const origins[] = {
        [BLOCK_ASSUMED] = " (assumed)", [BLOCK_FROM_BOUNDS] = " (from its launch bounds)", [BLOCK_GIVEN] = ""};
    const uint32_t *block = diagnosis->block;
    Text text = {.arena = arena};
    text_format(&text, "%u register%s, %u instruction%s", diagnosis->registers, plural(diagnosis->registers),
                diagnosis->instructions, plural(diagnosis->instructions));
    if (!diagnosis->is_device_function)
        text_format(&text, ", %.0f%% occupancy at %s thread%s%s", 100 * diagnosis->occupancy,
                    name_dimensions(arena, block), plural(MAX(block[0], MAX(block[1], block[2]))),
                    origins[diagnosis->block_origin]);
    return text.data;
}

const char *words_kernel_count(Arena *arena, const Report *report)
{
    uint32_t functions = 0;
    EACH (const KernelReport, kernel, report->kernels)
        functions += kernel->entry->is_device_function;
    uint32_t kernels = report->kernels.count - functions + report->unread.count;
    const char *others =
        functions ? arena_format(arena, " and %u device function%s", functions, plural(functions)) : "";
    return arena_format(arena, "%u kernel%s%s", kernels, plural(kernels), others);
}

const char *words_no_findings(const Screening *screening)
{
    return screening->known ? "no new findings" : screening->suppressed ? "no unsuppressed findings" : "no findings";
}

Cell cell_worst_finding(const KernelReport *kernel)
{
    const Finding *worst = NULL;
    EACH (const Finding, finding, kernel->diagnosis->findings)
        if (!worst || finding->severity > worst->severity)
            worst = finding;
    if (worst)
        return cell_text(severity_style(worst->severity), worst->rule);
    if (kernel->screening->regressions.count)
        return cell_text(STYLE_WARNING, "regression");
    return kernel->gaps.count ? cell_text(STYLE_WARNING, "not analysed") : cell_text(STYLE_FAINT, "none");
}

Cell cell_limit(const Limit *limit)
{
    return cell_text(STYLE_PLAIN, limit_name(limit->kind));
}

Cell cell_occupancy(Arena *arena, const Diagnosis *diagnosis)
{
    if (diagnosis->is_device_function)
        return cell_text(STYLE_PLAIN, NULL);
    return cell_number(STYLE_PLAIN, diagnosis->occupancy, arena_format(arena, "%.0f%%", 100 * diagnosis->occupancy));
}

static const char *words_time(Arena *arena, const Limit *limit, double measured_us)
{
    Text text = {.arena = arena};
    if (measured_us > 0)
        text_format(&text, "%s a launch (measured)", duration_words(arena, 1000 * measured_us));
    if (limit->predicted_us > 0)
        text_format(&text, "%s%s predicted for %s%s, with a floor %s (modelled)", text.size ? "; " : "",
                    duration_words(arena, 1000 * limit->predicted_us), limit->gpu,
                    limit->floor_us > limit->predicted_us ? ", but it does more work than guessed" : "",
                    limit->floor_us < 0.01
                        ? "under 0.01 us"
                        : arena_format(arena, "of %s", duration_words(arena, 1000 * limit->floor_us)));
    return text.data;
}

const char *words_limit(Arena *arena, const Limit *limit)
{
    const char *basis = limit->is_measured        ? "measured"
                        : limit->predicted_us > 0 ? "modelled"
                                                  : arena_format(arena, "modelled for %s", limit->gpu);
    return limit->kind ? arena_format(arena, "%s (%s)", limit->message, basis) : NULL;
}

void say_limit(Arena *arena, ItemList *items, const Limit *limit, double measured_us)
{
    if (!limit->kind)
        return;
    say(arena, items, STYLE_STRONG, "limit", words_limit(arena, limit));
    say(arena, items, STYLE_STRONG, "time", words_time(arena, limit, measured_us));
    say_uses(arena, items, limit);
}

static const char *words_lines_hint(Arena *arena, uint32_t without, uint32_t total, const char *advice)
{
    const char *subject = without == total ? "this code has"
                          : without == 1   ? "one kernel has"
                                           : arena_format(arena, "%u kernels have", without);
    return arena_format(arena, "%s no line information. To see source lines, %s.", subject,
                        advice ? advice
                               : "build with nvcc -lineinfo, which does not slow the code, or give cuwhy the .cu file");
}

void say_kernel_gaps(Arena *arena, ItemList *items, const KernelReport *kernel)
{
    say_each(arena, items, STYLE_WARNING, "not analysed", kernel->gaps);
    uint32_t first = items->count;
    say_each(arena, items, STYLE_FAINT, "remark", kernel->remarks);
    if (!kernel->has_lines)
        say(arena, items, STYLE_STRONG, "hint", words_lines_hint(arena, 1, 1, kernel->lines_advice));
    items_hide(*items, first, IN_PRINT);
}

// A remark on only one kernel of several starts with its name.
static void say_kernels_remarks(Arena *arena, ItemList *items, const Report *report)
{
    Map said = {.arena = arena};
    uint32_t without_lines = 0;
    const char *advice = NULL;
    EACH (const KernelReport, kernel, report->kernels) {
        without_lines += !kernel->has_lines;
        advice = kernel->has_lines || advice ? advice : kernel->lines_advice;
        EACH (const char *, words, kernel->remarks) {
            MapEntry *entry = map_entry(&said, *words, strlen(*words));
            bool is_own = !entry->value && report->kernels.count > 1;
            if (!entry->value)
                entry->value = say(arena, items, STYLE_STRONG, "remark", *words);
            ((Item *)entry->value)->words =
                is_own ? arena_format(arena, "%s: %s", kernel->entry->short_name, *words) : *words;
        }
    }
    if (without_lines)
        say(arena, items, STYLE_STRONG, "hint", words_lines_hint(arena, without_lines, report->kernels.count, advice));
}

void say_remarks(Arena *arena, ItemList *items, const Report *report)
{
    say_gap(arena, items);
    say_each(arena, items, STYLE_STRONG, "remark", report->remarks);
    uint32_t first = items->count;
    say_kernels_remarks(arena, items, report);
    items_hide(*items, first, IN_PAGE);
}

// In a terminal, the problems themselves follow on stderr.
void say_omissions(Arena *arena, ItemList *items, const Report *report)
{
    say_each(arena, items, STYLE_WARNING, "not analysed", omissions_with_problems(arena, report));
    for (uint32_t i = report->input_problems; i < report->problems.count; i++)
        say(arena, items, STYLE_WARNING, "error", report->problems.items[i])->hidden = IN_TEXT;
    say_gap(arena, items);
}
