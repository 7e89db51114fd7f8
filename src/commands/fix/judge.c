// Judges drafts. On the GPU, that is by their outputs against the original's, and by their times against one another's.
#include <math.h>

#include "base/clock.h"
#include "binary/names.h"
#include "commands/fix/search.h"
#include "replay/fit.h"

double tolerance_for(double error)
{
    return pow(10, ceil(log10(MAX(2 * error, 1e-15))));
}

// The trial of a proper timing decides only where the strict comparison could not be made.
static const char *object_to_outputs(const Search *search, const Draft *draft)
{
    const StrictVerdict *verdict = &draft->verdict;
    bool is_strict = verdict->compared || verdict->failed;
    const Difference *difference = is_strict ? &verdict->difference : &draft->measurement.trial.difference;
    OutputMatch allowed = search->fix->method.tolerance >= 0 ? OUTPUTS_CLOSE : OUTPUTS_IDENTICAL;
    if (is_strict ? !verdict->failed : difference->match <= allowed)
        return NULL;
    if (verdict->failed <= STRICT_OUTPUTS && difference->worst_error <= MOST_ROUNDING_ERROR)
        return arena_format(search->arena, "the output differs by up to %.1g; --tolerance %.0e would allow it",
                            difference->worst_error, tolerance_for(difference->worst_error));
    if (verdict->failed <= STRICT_OUTPUTS && !verdict->launch)
        return arena_format(search->arena, "changes the output: in %s, %.6g became %.6g", difference->output,
                            difference->expected, difference->actual);
    return strict_failure_words(search->arena, search->fix->launches, verdict);
}

static const char *gain_words(Arena *arena, Speedup speedup)
{
    double factor = MAX(speedup.ratio, 1 / speedup.ratio);
    if (speedup.pace != PACE_SLOWER && speedup.pace != PACE_FASTER)
        return speedup.pace == PACE_SAME ? "no faster" : "no gain beyond noise";
    if (factor < LEAST_GAIN)
        return speedup.pace == PACE_SLOWER ? "no faster" : "gains under 2%";
    return arena_format(arena, "%.*f times %s", factor < 2 ? 2 : 1, factor, pace_name(speedup.pace));
}

static bool spills_more(const Draft *from, const Draft *to)
{
    const CubinFunction *before = from->entry->function, *after = to->entry->function;
    return to->entry->cubin->marks_spills ? after->spills.count > before->spills.count
                                          : after->register_cap && after->stack_bytes > before->stack_bytes;
}

static Speedup speedup_between(const Search *search, const Draft *from, const Draft *to)
{
    if (search->timings && from->timing == search->timings && to->timing == search->timings)
        return speedup_estimate(from->measurement.times_us, to->measurement.times_us, search->conditions.rounds,
                                conditions_allowance(&search->conditions));
    double ratio = to->speed / from->speed;
    return (Speedup){ratio, .pace = fabs(ratio - 1) < conditions_allowance(&search->conditions).bias ? PACE_SAME
                                    : ratio > 1                                                      ? PACE_FASTER
                                                                                                     : PACE_SLOWER};
}

static Judgement judge_by_time(Search *search, const Draft *from, const Draft *to)
{
    Arena *arena = search->arena;
    Speedup speedup = speedup_between(search, from, to);
    const char *flaw = object_to_outputs(search, to), *gain = gain_words(arena, speedup);
    Judgement judgement = {.is_sound = !flaw, .speedup = speedup};
    if (speedup.pace != PACE_FASTER || speedup.ratio < LEAST_GAIN)
        judgement.objection = spills_more(from, to) ? arena_format(arena, "%s, spills", gain) : gain;
    else if (flaw)
        judgement.objection = arena_format(arena, "%s, but %s", gain, flaw);
    return judgement;
}

// Judges drafts without a GPU: an edit pays if a finding of the rule that it answers goes, and no warning comes.

// What one rule finds in one kernel. Edits move lines, so findings are counted and not paired.
typedef struct FindingCounts {
    uint32_t findings, warnings, instructions;
} FindingCounts;

static FindingCounts tally_of(const Diagnosis *diagnosis, const char *rule)
{
    FindingCounts tally = {0};
    for (uint32_t i = 0; i < diagnosis->findings.count; i++) {
        const Finding *finding = &diagnosis->findings.items[i];
        if (strcmp(finding->rule, rule) != 0)
            continue;
        tally.findings++;
        tally.warnings += finding->severity == SEVERITY_WARNING;
        tally.instructions += finding->offsets.count;
    }
    return tally;
}

static const Diagnosis *namesake_in(const Draft *draft, const Diagnosis *other)
{
    Arena scratch = {0};
    const char *wanted = name_stable(&scratch, other->mangled_name);
    const Diagnosis *found = NULL;
    EACH (const Diagnosis *const, own, draft->diagnoses)
        if (!found && !strcmp(name_stable(&scratch, (*own)->mangled_name), wanted))
            found = *own;
    EACH (const Diagnosis *const, own, draft->diagnoses)
        if (!found && (fit_is_extended(&scratch, (*own)->mangled_name, other->mangled_name) ||
                       fit_is_extended(&scratch, other->mangled_name, (*own)->mangled_name)))
            found = *own;
    arena_free(&scratch);
    static const Diagnosis without_findings;
    return found ? found : &without_findings;
}

// A note that turns into a warning only because the rest of the kernel got cheaper is not new. Nor is what a debug
// build hid.
static const char *find_new_warning(Arena *arena, const Draft *from, const Draft *to)
{
    EACH (const Diagnosis *const, after, to->diagnoses) {
        const Diagnosis *before = namesake_in(from, *after);
        if (tally_of(before, "debug-build").findings > tally_of(*after, "debug-build").findings)
            continue;
        EACH (const Finding, finding, (*after)->findings) {
            FindingCounts was = tally_of(before, finding->rule), is = tally_of(*after, finding->rule);
            if (is.warnings > was.warnings && (is.findings > was.findings || is.instructions > was.instructions))
                return arena_format(arena, "brings a %s warning to %s", finding->rule,
                                    name_bare(arena, (*after)->name));
        }
    }
    return NULL;
}

static bool loses_finding(const Search *search, const Draft *from, const Draft *to, const char *rule)
{
    EACH (const Diagnosis *const, before, from->diagnoses)
        if (search_kernel_index(search, (*before)->mangled_name) >= 0 &&
            tally_of(namesake_in(to, *before), rule).findings < tally_of(*before, rule).findings)
            return true;
    return false;
}

static Judgement judge_by_findings(Search *search, const Draft *from, const Draft *to)
{
    bool helps = false;
    EACH (const uint32_t, edit, to->edits)
        helps |=
            !indices_have(from->edits, *edit) && loses_finding(search, from, to, attempt_at(search, *edit)->edit.rule);
    const char *flaw = find_new_warning(search->arena, from, to);
    return (Judgement){.objection = helps ? flaw : "its finding stays", .is_sound = !flaw};
}

// Judges drafts by time or, without a capture, by their findings.

static void mind_bars(const Search *search, const Draft *draft, Judgement *judgement)
{
    EACH (const uint32_t, edit, draft->edits) {
        const Proposal *proposal = &search->proposals.items[*edit];
        if (!proposal->bar)
            continue;
        judgement->is_sound = false;
        if (judgement->objection)
            continue;
        const char *words = bar_words(search->arena, proposal->bar, &proposal->attempt.edit);
        double gain = judgement->speedup.ratio;
        judgement->objection = gain ? arena_format(search->arena, "%.2f times faster, but %s", gain, words) : words;
        judgement->lacks_acceptance = proposal->bar == BAR_UNACCEPTED;
    }
}

static const char *failure_of(const Search *search, const Draft *draft)
{
    EACH (const uint32_t, edit, draft->edits)
        if (search->proposals.items[*edit].flaw)
            return search->proposals.items[*edit].flaw;
    return draft->failure;
}

const char *draft_defect(const Search *search, const Draft *draft)
{
    const char *failure = failure_of(search, draft);
    return failure ? failure : object_to_outputs(search, draft);
}

static bool is_examined(const Search *search, const Draft *draft)
{
    return draft->input && (!search->fix->capture || draft->speed);
}

Judgement judge(Search *search, const Draft *from, const Draft *to)
{
    if (failure_of(search, to) || from->failure)
        return (Judgement){.objection = failure_of(search, to) ? failure_of(search, to) : from->failure};
    if (!is_examined(search, from) || !is_examined(search, to))
        return (Judgement){.objection = "the budget ran out before it was tried"};
    Judgement judgement = search->fix->capture ? judge_by_time(search, from, to) : judge_by_findings(search, from, to);
    if (to->hash == from->hash && judgement.objection)
        judgement.objection = "leaves the machine code as it is";
    mind_bars(search, to, &judgement);
    return judgement;
}

double draft_merit(const Search *search, const Draft *draft)
{
    enum { BYTES_A_PERCENT = 400 };
    double bytes = 0;
    EACH (const FileChange, change, draft->changes)
        EACH (const Splice, splice, change->splices)
            bytes += MAX((double)strlen(splice->text) - splice->size, 0);
    double merit = draft->speed / (1 + 0.01 * bytes / BYTES_A_PERCENT);
    EACH (const uint32_t, edit, draft->edits)
        merit /= attempt_at(search, *edit)->edit.grade == GRADE_SAFE ? LEAST_GAIN : LEAST_GAIN * LEAST_GAIN;
    return merit;
}

// The less safe goes first, and then the less likely.
const uint32_t *draft_idle_edit(Search *search, Draft *draft)
{
    const uint32_t *idle = NULL;
    double least = 0;
    EACH (const uint32_t, edit, draft->edits) {
        Draft *rest = draft_without(search, draft, *edit);
        Judgement gain = judge(search, rest, draft);
        Judgement left = judge(search, original_of(search), rest);
        // If the others show no gain without it, it is noise that hides its own.
        if (!gain.objection || rest->timing != draft->timing || !left.is_sound || (rest->edits.count && left.objection))
            continue;
        double worth =
            MAX(gain.speedup.ratio, 1e-9) / (attempt_at(search, *edit)->edit.grade == GRADE_SAFE ? 1 : LEAST_GAIN);
        if (!idle || worth <= least) {
            idle = edit;
            least = worth;
        }
    }
    return idle;
}

Draft *draft_leave_out(Search *search, Draft *draft, uint32_t edit)
{
    Draft *rest = draft_without(search, draft, edit);
    Judgement judgement = judge(search, rest, draft);
    attempt_at(search, edit)->gain = judgement.speedup;
    attempt_at(search, edit)->reason =
        arena_format(search->arena, "%s: %s", rest->edits.count ? "with the other edits" : "in a second timing",
                     judgement.objection);
    return rest;
}

void draft_note_judgement(Search *search, const Draft *draft)
{
    const Draft *base = draft->base;
    if (!base || draft->edits.count != base->edits.count + 1)
        return;
    EACH (const uint32_t, edit, draft->edits) {
        Attempt *attempt = attempt_at(search, *edit);
        bool has_news = draft->failure || is_examined(search, draft) || !(attempt->reason || attempt->gain.ratio);
        if (indices_have(base->edits, *edit) || !has_news)
            continue;
        Judgement judgement = judge(search, base, draft);
        attempt->reason = judgement.objection;
        attempt->gain = judgement.speedup;
    }
}

void draft_trace(const Search *search, const Draft *draft, const char *verdict)
{
    const Fix *fix = search->fix;
    if (!fix->wants_debug)
        return;
    Text line = {.arena = search->arena};
    text_format(&line, "[%.1f s] draft %u", clock_now() - fix->deadline + fix->method.budget, draft->number);
    if (draft->base)
        text_format(&line, " = %u", draft->base->number);
    EACH (const uint32_t, index, draft->edits) {
        const Edit *edit = &attempt_at(search, *index)->edit;
        if (!draft->base || !indices_have(draft->base->edits, *index))
            text_format(&line, " + %s \"%s\"", edit->kind, edit->title);
    }
    if (draft->speed && draft->entry)
        text_format(&line, ": %.1f us, %.3fx, %u registers, %s", 1e6 * search->seconds.launch / draft->speed,
                    draft->speed, draft->entry->function->registers, fix_launch_words(search->arena, &draft->launch));
    progress_tell(fix->progress, "%s: %s", line.data, verdict);
}
