// Matches kernels and findings with a baseline's. Messages, offsets and line numbers play no part: they do not last.
#include "gate/baseline.h"

#include "base/file.h"
#include "base/map.h"
#include "base/safe.h"
#include "binary/names.h"
#include "gate/fingerprint.h"

// Its findings are in the diagnosis's order.
static KnownKernel describe(Arena *arena, const Diagnosis *diagnosis)
{
    KnownKernel kernel = {.key = safe_utf8(arena, name_stable(arena, diagnosis->mangled_name)),
                          .arch = arch_name(arena, diagnosis->arch),
                          .file = diagnosis->place.file ? safe_utf8(arena, path_base(diagnosis->place.file)) : "",
                          .resources = {diagnosis->registers, diagnosis->spill_bytes, diagnosis->occupancy}};
    EACH (const Finding, finding, diagnosis->findings)
        PUSH(arena, kernel.findings,
             (KnownFinding){finding->rule,
                            finding->severity,
                            fingerprint_line(arena, finding->source),
                            {finding->cycles, diagnosis->cycles}});
    return kernel;
}

static int compare_findings(const void *left, const void *right)
{
    const KnownFinding *a = left, *b = right;
    int order = strcmp(a->rule, b->rule);
    order = order ? order : strcmp(a->fingerprint, b->fingerprint);
    order = order ? order : COMPARE(a->severity, b->severity);
    order = order ? order : COMPARE(a->weight.own, b->weight.own);
    return order ? order : COMPARE(a->weight.kernel, b->weight.kernel);
}

static int compare_kernels(const void *left, const void *right)
{
    const KnownKernel *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    order = order ? order : strcmp(a->arch, b->arch);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : COMPARE(a->resources.registers, b->resources.registers);
    order = order ? order : COMPARE(a->resources.spill_bytes, b->resources.spill_bytes);
    order = order ? order : COMPARE(a->resources.occupancy, b->resources.occupancy);
    order = order ? order : COMPARE(a->findings.count, b->findings.count);
    for (uint32_t i = 0; !order && i < a->findings.count; i++)
        order = compare_findings(&a->findings.items[i], &b->findings.items[i]);
    return order;
}

Baseline baseline_of(Arena *arena, ScreeningList kernels)
{
    Baseline baseline = {0};
    EACH (Screening *, kernel, kernels) {
        KnownKernel known = describe(arena, (*kernel)->diagnosis);
        SORT(known.findings, compare_findings);
        PUSH(arena, baseline, known);
    }
    SORT(baseline, compare_kernels);
    return baseline;
}

typedef struct Match {
    const KnownKernel *before, *now;
    bool *is_taken;             // for each finding before
    bool *is_paired, *is_known; // for each finding now
    uint32_t paired, known;
    StringList regressions;
} Match;

static void pair_findings(Match *match, bool by_line, Severity before, Severity now)
{
    for (uint32_t i = 0; i < match->now->findings.count; i++) {
        const KnownFinding *finding = &match->now->findings.items[i];
        for (uint32_t j = 0; j < match->before->findings.count && !match->is_paired[i]; j++) {
            const KnownFinding *old = &match->before->findings.items[j];
            bool is_same_line = *old->fingerprint && !strcmp(old->fingerprint, finding->fingerprint);
            if (match->is_taken[j] || old->severity != before || finding->severity != now ||
                strcmp(old->rule, finding->rule) != 0 || (by_line && !is_same_line))
                continue;
            match->is_taken[j] = match->is_paired[i] = true;
            match->is_known[i] = now <= before || weight_is_uncovered(old->weight, finding->weight);
            match->paired++;
            match->known += match->is_known[i];
        }
    }
}

// First by line, and then what is left of each rule by count. A note that grew into a warning is paired, not known.
static Match match_kernels(Arena *arena, const KnownKernel *before, const KnownKernel *now)
{
    Match match = {.before = before,
                   .now = now,
                   .is_taken = NEW_ARRAY(arena, bool, before->findings.count),
                   .is_paired = NEW_ARRAY(arena, bool, now->findings.count),
                   .is_known = NEW_ARRAY(arena, bool, now->findings.count),
                   .regressions = resources_regressions(arena, before->resources, now->resources)};
    for (int by_line = 1; by_line >= 0; by_line--) {
        pair_findings(&match, by_line, SEVERITY_WARNING, SEVERITY_WARNING);
        pair_findings(&match, by_line, SEVERITY_NOTE, SEVERITY_NOTE);
        pair_findings(&match, by_line, SEVERITY_WARNING, SEVERITY_NOTE);
        pair_findings(&match, by_line, SEVERITY_NOTE, SEVERITY_WARNING);
    }
    return match;
}

typedef struct Candidate {
    const KnownKernel *kernel;
    bool is_matched;
} Candidate;
typedef LIST(Candidate) CandidateList;

static CandidateList *candidates_for(Map *index, const KnownKernel *kernel)
{
    const char *key = arena_format(index->arena, "%s %s", kernel->arch, kernel->key);
    return MAP_SLOT(index, key, strlen(key), CandidateList);
}

// Several files may hold a kernel of one name: a template's instance, or unrelated static kernels. Lower is better.
static uint64_t distance(const Candidate *candidate, const Match *match)
{
    uint64_t is_elsewhere = strcmp(match->before->file, match->now->file) != 0;
    uint64_t news = match->now->findings.count - match->known + match->regressions.count;
    return is_elsewhere << 63 | news << 32 | (uint64_t)candidate->is_matched << 31 |
           (match->before->findings.count - match->paired);
}

static void take_known(Screening *kernel, const Match *match)
{
    Diagnosis *diagnosis = kernel->diagnosis;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < diagnosis->findings.count; i++)
        if (!match->is_known[i])
            diagnosis->findings.items[kept++] = diagnosis->findings.items[i];
    diagnosis->findings.count = kept;
    kernel->known = match->known;
    kernel->regressions = match->regressions;
}

static void screen(Map *index, Screening *kernel, BaselineTally *tally)
{
    KnownKernel now = describe(index->arena, kernel->diagnosis);
    const CandidateList *candidates = candidates_for(index, &now);
    Candidate *best = NULL;
    Match best_match = {0};
    EACH (Candidate, candidate, *candidates) {
        Match match = match_kernels(index->arena, candidate->kernel, &now);
        if (!best || distance(candidate, &match) < distance(best, &best_match)) {
            best = candidate;
            best_match = match;
        }
    }
    tally->new_kernels += !best;
    if (!best)
        return;
    take_known(kernel, &best_match);
    if (!best->is_matched) {
        tally->gone += best->kernel->findings.count - best_match.paired;
        tally->absent_kernels--;
    }
    best->is_matched = true;
}

BaselineTally baseline_apply(Arena *arena, Baseline baseline, ScreeningList kernels)
{
    Map index = {.arena = arena};
    EACH (const KnownKernel, kernel, baseline) {
        CandidateList *candidates = candidates_for(&index, kernel);
        PUSH(arena, *candidates, (Candidate){.kernel = kernel});
    }
    BaselineTally tally = {.absent_kernels = baseline.count};
    EACH (Screening *, kernel, kernels)
        screen(&index, *kernel, &tally);
    return tally;
}
