// Puts the kernels in order, and sums up what many of them share.
#include <math.h>

#include "base/map.h"
#include "base/safe.h"
#include "commands/check/check.h"
#include "render/finding.h"
#include "render/names.h"

enum { SUMMARY_LINES = 14, PLACE_WIDTH = 64, TEMPLATE_WIDTH = 48 };

static KernelSummary summary_of(const KernelReport *kernel, const char *title)
{
    uint32_t counts[SEVERITY_WARNING + 1] = {0};
    double shares[SEVERITY_WARNING + 1] = {0};
    EACH (const Finding, finding, kernel->diagnosis->findings) {
        counts[finding->severity]++;
        shares[finding->severity] += finding->share;
    }
    Severity highest = counts[SEVERITY_WARNING] ? SEVERITY_WARNING : SEVERITY_NOTE;
    return (KernelSummary){kernel, title, counts[SEVERITY_WARNING], counts[SEVERITY_NOTE], shares[highest]};
}

int summary_rank(const KernelSummary *summary)
{
    if (summary->warnings || summary->kernel->screening->regressions.count)
        return 3;
    return summary->notes ? 2 : summary->kernel->gaps.count ? 1 : 0;
}

static int compare_worst_first(const void *left, const void *right)
{
    const KernelSummary *a = left, *b = right;
    if (summary_rank(a) != summary_rank(b))
        return summary_rank(b) - summary_rank(a);
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->kernel, b->kernel);
}

KernelSummaryList kernels_worst_first(Arena *arena, const Report *report)
{
    const char **titles = report_titles(arena, report);
    KernelSummaryList summaries = {0};
    for (uint32_t i = 0; i < report->kernels.count; i++)
        PUSH(arena, summaries, summary_of(&report->kernels.items[i], titles[i]));
    SORT(summaries, compare_worst_first);
    return summaries;
}

static int compare_findings(const Finding *a, const Finding *b)
{
    if (a->severity != b->severity)
        return COMPARE(b->severity, a->severity);
    return COMPARE(lround(100 * b->share), lround(100 * a->share));
}

static int compare_causes(const void *left, const void *right)
{
    const SharedCause *a = left, *b = right;
    int order = compare_findings(a->worst, b->worst);
    if (order || a->kernels != b->kernels)
        return order ? order : COMPARE(b->kernels, a->kernels);
    return a->summary != b->summary ? COMPARE(a->summary, b->summary) : COMPARE(a->worst, b->worst);
}

typedef struct CauseGroup {
    SharedCause cause;
    const char *template;
    const KernelSummary *latest;
} CauseGroup;
typedef LIST(CauseGroup *) CauseGroupList;

static CauseGroup *group_of(Map *by_key, CauseGroupList *groups, const Finding *finding, const char *template)
{
    Place place = finding_lead(finding).place;
    const char *key =
        arena_format(by_key->arena, "%s %u %s", finding->rule, place.line, place.file ? place.file : template);
    MapEntry *entry = map_entry(by_key, key, strlen(key));
    if (!entry->value) {
        entry->value =
            arena_copy(by_key->arena, &(CauseGroup){{.is_one_template = true}, template, NULL}, sizeof(CauseGroup));
        PUSH(by_key->arena, *groups, entry->value);
    }
    return entry->value;
}

static void group_add(CauseGroup *group, const KernelSummary *summary, const Finding *finding, const char *template)
{
    SharedCause *cause = &group->cause;
    cause->kernels += group->latest != summary;
    cause->is_one_template &= !strcmp(group->template, template);
    group->latest = summary;
    if (!cause->worst || compare_findings(finding, cause->worst) < 0) {
        cause->worst = finding;
        cause->summary = summary;
    }
}

SharedCauseList causes_worst_first(Arena *arena, KernelSummaryList summaries)
{
    Arena scratch = {0};
    Map by_key = {.arena = &scratch};
    CauseGroupList groups = {0};
    EACH (const KernelSummary, summary, summaries) {
        const char *template = summary_rank(summary) ? name_template(&scratch, summary->kernel->entry->name) : "";
        EACH (const Finding, finding, summary->kernel->diagnosis->findings)
            group_add(group_of(&by_key, &groups, finding, template), summary, finding, template);
    }
    SharedCauseList causes = {0};
    EACH (CauseGroup *, group, groups)
        PUSH(arena, causes, (*group)->cause);
    SORT(causes, compare_causes);
    arena_free(&scratch);
    return causes;
}

// The end of a path says the most, so folders go first.
static const char *fit_place(Arena *arena, Place place)
{
    const char *words = name_place(arena, place);
    size_t size = strlen(words);
    if (size <= PLACE_WIDTH)
        return words;
    const char *end = words + safe_prefix(words, size - PLACE_WIDTH + strlen("..."));
    return arena_format(arena, "...%s", strchr(end, '/') ? strchr(end, '/') : end);
}

static const char *describe_kernels(Arena *arena, const SharedCause *cause)
{
    const KernelEntry *entry = cause->summary->kernel->entry;
    if (cause->kernels == 1)
        return entry->short_name;
    const char *template = name_template(arena, entry->name);
    if (strlen(template) > TEMPLATE_WIDTH)
        template = arena_format(arena, "%s%s", entry->bare_name, ends_with(template, ">") ? "<...>" : "");
    if (cause->is_one_template)
        return arena_format(arena, "%s, %u instances", template, cause->kernels);
    return arena_format(arena, "%s and %u more kernel%s", template, cause->kernels - 1, plural(cause->kernels - 1));
}

typedef struct RuleCount {
    const char *rule;
    uint32_t kernels;
    const KernelSummary *latest;
} RuleCount;
typedef LIST(RuleCount) RuleCountList;

static int compare_counts(const void *left, const void *right)
{
    const RuleCount *a = left, *b = right;
    return a->kernels != b->kernels ? COMPARE(b->kernels, a->kernels) : strcmp(a->rule, b->rule);
}

static RuleCount *count_of(Arena *arena, RuleCountList *counts, const char *rule)
{
    EACH (RuleCount, count, *counts)
        if (!strcmp(count->rule, rule))
            return count;
    PUSH(arena, *counts, (RuleCount){.rule = rule});
    return &LAST(*counts);
}

static const char *count_warnings(Arena *arena, KernelSummaryList summaries)
{
    RuleCountList counts = {0};
    EACH (const KernelSummary, summary, summaries)
        EACH (const Finding, finding, summary->kernel->diagnosis->findings) {
            if (finding->severity != SEVERITY_WARNING)
                continue;
            RuleCount *count = count_of(arena, &counts, finding->rule);
            count->kernels += count->latest != summary;
            count->latest = summary;
        }
    SORT(counts, compare_counts);
    Text text = {.arena = arena};
    EACH (const RuleCount, count, counts)
        text_format(&text, "%s%s %u", text.size ? ", " : "", count->rule, count->kernels);
    return text.data;
}

// In text, a cause with a place takes two lines.
static uint32_t causes_that_fit(SharedCauseList causes)
{
    uint32_t count = 0, lines = 0;
    EACH (const SharedCause, cause, causes) {
        lines += cause->worst->place.file ? 2 : 1;
        count += lines <= SUMMARY_LINES;
    }
    return count;
}

void say_causes(Arena *arena, ItemList *items, SharedCauseList causes, KernelSummaryList summaries)
{
    uint32_t shown = causes_that_fit(causes);
    const char *part = shown < causes.count ? arena_format(arena, "the worst %u of ", shown) : "";
    const char *caption =
        arena_format(arena, "Summary: %s%u cause%s, by the share of the worst kernel's time (modelled)", part,
                     causes.count, plural(causes.count));
    Table *table = say_table(arena, items, TABLE_PLAIN, caption, "Share|Finding|Line|Kernels");
    table->stacks_last_column = true;
    for (uint32_t i = 0; i < shown; i++) {
        const Finding *worst = causes.items[i].worst;
        double share = worst->is_nominal ? 0 : MIN(worst->share, 0.99);
        ADD_ROW(arena, table,
                cell_share(STYLE_PLAIN, share, worst->is_nominal ? "" : arena_format(arena, "%.0f%%", 100 * share)),
                cell_text(severity_style(worst->severity), finding_label(arena, worst)),
                cell_text(STYLE_STRONG, worst->place.file ? fit_place(arena, finding_lead(worst).place) : NULL),
                cell_text(STYLE_PLAIN, describe_kernels(arena, &causes.items[i])));
    }
    say(arena, items, STYLE_PLAIN, "Kernels with each warning", count_warnings(arena, summaries));
}
