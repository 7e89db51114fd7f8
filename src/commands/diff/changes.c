// Gathers a diff into the records that its formats are written from.
#include "commands/diff/changes.h"

#include "base/map.h"
#include "render/finding.h"
#include "render/names.h"
#include "rules/matching.h"

static StringList merged(Arena *arena, const StringList *lists, size_t count)
{
    StringList all = {0};
    Map seen = {.arena = arena};
    for (const StringList *list = lists; list < lists + count; list++) {
        EACH (const char *, string, *list)
            if (map_add(&seen, *string, strlen(*string)))
                PUSH(arena, all, *string);
    }
    return all;
}

static StringList describe_hidden(Arena *arena, const Comparison *comparison)
{
    StringList sentences = {0};
    EACH (const Finding *const, finding, comparison->hidden) {
        Place place = (*finding)->place;
        PUSH(arena, sentences,
             arena_format(arena, "The %s[%s]%s%s may remain: it is no longer found, but %s.",
                          severity_name((*finding)->severity), (*finding)->rule, place.file ? " at " : "",
                          place.file ? name_place(arena, place) : "",
                          comparison->diagnoses[1]->ran_rules ? "the code or its addresses can no longer be followed"
                                                              : "its rule did not run"));
    }
    return sentences;
}

static KernelReport kernel_report_of(Arena *arena, const Comparison *comparison)
{
    KernelReport kernel = {.entry = comparison->entries[comparison->entries[1] != NULL],
                           .failure = comparison->failure,
                           .has_lines = true};
    StringList gaps[3] = {[2] = describe_hidden(arena, comparison)}, remarks[3] = {comparison->remarks};
    for (int side = 0; side < 2; side++) {
        const Diagnosis *diagnosis = comparison->diagnoses[side];
        if (diagnosis) {
            kernel.is_undecoded |= diagnosis->is_undecoded;
            gaps[side] = diagnosis->gaps;
            remarks[side + 1] = diagnosis->remarks;
        }
        if (comparison->entries[side])
            kernel.has_lines &= diagnosis ? diagnosis->has_lines : comparison->entries[side]->cubin->lines != NULL;
    }
    kernel.gaps = merged(arena, gaps, COUNT_OF(gaps));
    kernel.remarks = merged(arena, remarks, COUNT_OF(remarks));
    return kernel;
}

static const char *arch_remark(Arena *arena, const InputPair *pair, const Diff *diff)
{
    EACH (const Comparison, comparison, diff->kernels) {
        if (!comparison->entries[0] || !comparison->entries[1])
            continue;
        Arch before = comparison->entries[0]->cubin->arch, after = comparison->entries[1]->cubin->arch;
        if (!arch_equal(before, after))
            return arena_format(arena, "The architectures differ: %s code is compared with %s code.",
                                arch_name(arena, before), arch_name(arena, after));
        if (pair->shares_arch)
            return arena_format(arena, "Comparing %s, which both builds have.", arch_name(arena, after));
    }
    return NULL;
}

// Whether the kernel may be in a part of the other input that was not read. Then nothing shows that it is gone.
static bool is_unpaired(const InputPair *pair, const Comparison *comparison, int lacking)
{
    return !comparison->entries[lacking] &&
           (pair->sides[lacking]->problems.count || pair->sides[lacking]->skipped.count);
}

// Both sides as one input, whose kernels are the pairs.
static Report gather_kernels(Arena *arena, const InputPair *pair, const Diff *diff)
{
    const Input *before = pair->sides[0], *after = pair->sides[1];
    const char *on_arch = arch_remark(arena, pair, diff);
    StringList remarks[] = {{&on_arch, on_arch != NULL, 1}, before->remarks, after->remarks};
    Input both = {.problems = merged(arena, (StringList[]){before->problems, after->problems}, 2),
                  .skipped = merged(arena, (StringList[]){before->skipped, after->skipped}, 2),
                  .remarks = merged(arena, remarks, COUNT_OF(remarks))};
    KernelReport *kernels = NEW_ARRAY(arena, KernelReport, diff->kernels.count);
    EACH (const Comparison, comparison, diff->kernels) {
        if (is_unpaired(pair, comparison, 1))
            continue;
        KernelReport *kernel = &kernels[both.kernels.count++];
        *kernel = kernel_report_of(arena, comparison);
        if (is_unpaired(pair, comparison, 0))
            PUSH(arena, kernel->gaps, "The first build may have it too, in a part that was not read.");
    }
    Report report = report_gather(arena, &both, kernels);
    EACH (const Comparison, comparison, diff->kernels)
        if (is_unpaired(pair, comparison, 1))
            report_add_unread(arena, &report, comparison->entries[0]->name, comparison->entries[0]->short_name);
    return report;
}

// A title names its origin only if there are several, and the two inputs themselves do not count as several.
static const char **name_changes(Arena *arena, const DiffReport *report)
{
    Report named = report->report;
    named.kernels.items = NEW_ARRAY(arena, KernelReport, named.kernels.count);
    for (uint32_t i = 0; i < named.kernels.count; i++) {
        KernelEntry *entry = arena_copy(arena, report->report.kernels.items[i].entry, sizeof *entry);
        if (!strcmp(entry->origin, report->paths[0]))
            entry->origin = report->paths[1];
        named.kernels.items[i].entry = entry;
    }
    return report_titles(arena, &named);
}

static Resources resources_in(const Diagnosis *diagnosis)
{
    return (Resources){diagnosis->registers, diagnosis->spill_bytes, diagnosis->occupancy};
}

static Change change_of(Arena *arena, const Comparison *comparison, const KernelReport *kernel, const char *title)
{
    const Diagnosis *before = comparison->diagnoses[0], *after = comparison->diagnoses[1];
    Change change = {comparison, kernel, .title = title};
    if (before && after)
        change.worsened = resources_regressions(arena, resources_in(before), resources_in(after));
    EACH (const char *const, phrase, comparison->worsened)
        PUSH(arena, change.worsened, *phrase);
    EACH (const char *, phrase, change.worsened)
        PUSH(arena, change.regressions, *phrase);
    EACH (const Finding *const, finding, comparison->gained)
        if ((*finding)->severity == SEVERITY_WARNING)
            PUSH(arena, change.regressions, arena_format(arena, "new warning[%s]", (*finding)->rule));
    EACH (const Finding *const, finding, comparison->lost)
        if ((*finding)->severity == SEVERITY_WARNING && !comparison_moves_work(comparison) &&
            (!change.fixed || (*finding)->share > change.fixed->share))
            change.fixed = *finding;
    return change;
}

static int rank_of(const Change *change)
{
    static const int by_verdict[VERDICT_COUNT] = {
        [VERDICT_EQUIVALENT] = 1, [VERDICT_REMOVED] = 2,    [VERDICT_ADDED] = 3,
        [VERDICT_CHANGED] = 4,    [VERDICT_WORK_ADDED] = 6, [VERDICT_WORK_REMOVED] = 6,
    };
    return MAX(by_verdict[change->comparison->verdict], change->regressions.count ? 5 : 0);
}

// Among changes of one rank.
static double extent(const Change *change)
{
    const Comparison *comparison = change->comparison;
    const Diagnosis *before = comparison->diagnoses[0], *after = comparison->diagnoses[1];
    if (comparison_moves_work(comparison))
        return comparison->work.share;
    double a = before ? before->instructions : 0, b = after ? after->instructions : 0;
    return change->regressions.count + (MAX(a, b) - MIN(a, b)) / (MAX(a, b) + 1);
}

static int compare_worst_first(const void *left, const void *right)
{
    const Change *a = left, *b = right;
    if (rank_of(a) != rank_of(b))
        return rank_of(b) - rank_of(a);
    return extent(a) != extent(b) ? COMPARE(extent(b), extent(a)) : COMPARE(a->kernel, b->kernel);
}

DiffReport diff_report_gather(Arena *arena, const char *const paths[2], const InputPair *pair, const Diff *diff)
{
    DiffReport report = {{paths[0], paths[1]}, .report = gather_kernels(arena, pair, diff)};
    const char **titles = name_changes(arena, &report);
    EACH (const Comparison, comparison, diff->kernels) {
        if (comparison->failure || is_unpaired(pair, comparison, 1))
            continue;
        uint32_t index = report.changes.count;
        Change change = change_of(arena, comparison, &report.report.kernels.items[index], titles[index]);
        PUSH(arena, report.changes, change);
        PUSH(arena, report.worst_first, change);
        report.counts[comparison->verdict]++;
        report.differing += comparison_differs(comparison);
        report.fixed += change.fixed != NULL;
        report.regressed += change.regressions.count > 0;
    }
    SORT(report.worst_first, compare_worst_first);
    return report;
}

bool change_is_notable(const Change *change)
{
    return comparison_differs(change->comparison) || change->regressions.count;
}
