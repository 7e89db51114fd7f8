// Puts the search's leader to the test: on all launches, in a proper timing with and without each edit, so that the
// luckiest of many candidates is not taken for the best, and in the rebuilt program. The next best follows if it fails.
#include "base/clock.h"
#include "commands/fix/search.h"

enum { MOST_TIMINGS = 4, MOST_RERUNS = 3, STRICT_RUNS = 4, OVERTIME_TIMINGS = 2 };

static bool edits_launch(const Search *search, const Draft *draft)
{
    EACH (const uint32_t, edit, draft->edits)
        if (attempt_at(search, *edit)->edit.launch)
            return true;
    return false;
}

static bool keeps_launch(const Search *search, const Draft *draft)
{
    return !edits_launch(search, draft);
}

static bool is_confirmable(const Search *search, const Draft *draft)
{
    return search->timings && draft->timing == search->timings && draft->scrutiny == SCRUTINY_ALL_LAUNCHES;
}

// A child for each launch and two for the timing, which launch the original, the leader and one more. Meanwhile the
// program is built, which takes as long as a few kernels.
double confirmation_seconds(const Search *search)
{
    const Durations *seconds = &search->seconds;
    double launches = search->fix->launches.count;
    double round = seconds->launch * (1 + 2 / search_leader(search, BAR_NONE, NULL)->speed);
    double on_gpu = 1 + (2 + launches) * (seconds->child + 3 * seconds->comparison) +
                    (FEWEST_ROUNDS + 2 + STRICT_RUNS * launches) * round;
    return seconds->examination ? seconds->examination : seconds->build + MAX(on_gpu, 2 * seconds->build);
}

static bool needs_rerun(const Search *search, const Draft *draft)
{
    const Fix *fix = search->fix;
    return fix->program.words.count && !search->host_doubt && edits_launch(search, draft);
}

// If the leader fails, the others stand in for it: one of another kind, and one that needs no rerun.
static DraftList list_finalists(Search *search, Draft *leader)
{
    Arena *arena = search->arena;
    DraftList drafts = {0};
    PUSH(arena, drafts, original_of(search));
    draft_list_add(arena, &drafts, leader);
    Draft *suggested = search_leader(search, BAR_NO_HOST, NULL);
    draft_list_add(arena, &drafts, suggested->speed >= LEAST_GAIN * leader->speed ? suggested : NULL);
    bool was_dismissed = leader->is_dismissed;
    leader->is_dismissed = true;
    draft_list_add(arena, &drafts, search_leader(search, BAR_NONE, NULL));
    draft_list_add(arena, &drafts, search_leader(search, BAR_NONE, keeps_launch));
    leader->is_dismissed = was_dismissed;
    EACH (const uint32_t, edit, leader->edits) {
        draft_list_add(arena, &drafts, draft_without(search, leader, *edit));
        draft_list_add(arena, &drafts, draft_up_to(search, leader, *edit));
    }
    return drafts;
}

// When time is short, the first few must do.
static DraftList keep_affordable(const Search *search, DraftList drafts, double seconds)
{
    DraftList kept = {0};
    double runs = FEWEST_ROUNDS + STRICT_RUNS * search->fix->launches.count;
    for (uint32_t i = 0; i < drafts.count; i++) {
        Draft *draft = drafts.items[i];
        double cost = search->seconds.comparison + runs * search->seconds.launch / (draft->speed ? draft->speed : 1);
        if (i < 2 || (cost < seconds && !draft_defect(search, draft))) {
            PUSH(search->arena, kept, draft);
            seconds -= cost;
        }
    }
    return kept;
}

// A race's shortest times are more flattering than a proper timing's medians. Those that were only raced must not pass
// the leader by that alone.
static void discount_rough_speeds(Search *search, const Draft *leader, double rough_speed)
{
    if (!leader->base || judge(search, original_of(search), leader).objection)
        return;
    EACH (Draft *, draft, search->drafts)
        if (!(*draft)->timing)
            (*draft)->speed *= MIN(leader->speed / rough_speed, 1);
}

static bool examine(Search *search, Draft *leader)
{
    const Fix *fix = search->fix;
    double start = clock_now(), deadline = MAX(fix->deadline, start + confirmation_seconds(search));
    DraftList drafts = keep_affordable(search, list_finalists(search, leader), deadline - clock_now());
    Errands *errands = errands_start(search, (DraftList){&leader, 1, 1}, ERRAND_BUILD, 0);
    drafts_build(search, (DraftList){drafts.items + 2, MAX(drafts.count, 2) - 2, 0}, start + 1, (start + deadline) / 2);
    errands_finish(errands);
    bool links = needs_rerun(search, leader) && !fix->program.build_command;
    errands = errands_start(search, (DraftList){&leader, 1, 1}, links ? ERRAND_LINK : ERRAND_WHOLE, 0);
    drafts_compare(search, drafts, SCRUTINY_ALL_LAUNCHES, (clock_now() + deadline) / 2);
    DraftList sound = {0};
    EACH (Draft *, draft, drafts)
        if (!draft_defect(search, *draft))
            PUSH(search->arena, sound, *draft);
    double rough_speed = leader->speed;
    bool ok = drafts_time(search, sound, 2, deadline);
    errands_finish(errands);
    if (ok)
        discount_rough_speeds(search, leader, rough_speed);
    search->seconds.examination = clock_now() - start;
    EACH (Draft *, draft, drafts) {
        const char *defect = draft_defect(search, *draft);
        draft_trace(search, *draft,
                    defect                                ? defect
                    : (*draft)->timing == search->timings ? "timed properly"
                                                          : "put off");
    }
    return ok;
}

static void dismiss(Search *search, Draft *draft, const char *reason)
{
    draft->is_dismissed = true;
    draft_trace(search, draft, reason);
    EACH (const uint32_t, edit, draft->edits)
        if (!indices_have(draft->base->edits, *edit) || !attempt_at(search, *edit)->reason)
            attempt_at(search, *edit)->reason = reason;
}

// An edit is blamed if it alone can be the cause, so that its other combinations need not be run too.
static bool survives_rerun(Search *search, Draft *draft, uint32_t *reruns)
{
    Rerun rerun =
        ++*reruns <= MOST_RERUNS ? draft_rerun(search, draft) : (Rerun){.flaw = "was not run, as others failed"};
    if (rerun.doubt)
        proposals_doubt_host(search, arena_format(search->arena,
                                                  "The edited host code makes the launch that was timed, "
                                                  "and leaves the same results. That is unproven: %s.",
                                                  rerun.doubt));
    if (!rerun.flaw)
        return !draft_bar(search, draft);
    draft->failure = arena_format(search->arena, "the patched program %s", rerun.flaw);
    IndexList suspects = {0};
    EACH (const uint32_t, edit, draft->edits)
        if (attempt_at(search, *edit)->edit.launch || attempt_at(search, *edit)->edit.changes_rounding)
            PUSH(search->arena, suspects, *edit);
    if (suspects.count == 1)
        search->proposals.items[suspects.items[0]].flaw = draft->failure;
    return false;
}

static void prove_all(Search *search, Draft *draft)
{
    if (!draft->base)
        return;
    prove_all(search, draft->base);
    draft_prove(search, draft->base->input ? draft->base : original_of(search), draft);
}

static bool is_confirmed(Search *search, Draft *draft, uint32_t *reruns)
{
    const Draft *original = original_of(search);
    const char *objection = judge(search, original, draft).objection;
    const uint32_t *idle = objection ? NULL : draft_idle_edit(search, draft);
    if (idle) {
        draft_leave_out(search, draft, *idle)->is_dismissed = false; // whatever an earlier timing made of it
        draft->is_dismissed = true;
        draft_trace(search, draft, attempt_at(search, *idle)->reason);
        return false;
    }
    if (!objection && needs_rerun(search, draft) && !search->fix->program.build_command)
        errands_run(search, (DraftList){&draft, 1, 1}, ERRAND_LINK);
    if (!objection)
        errands_run(search, (DraftList){&draft, 1, 1}, ERRAND_WHOLE);
    if (!objection && !draft->failure && (!needs_rerun(search, draft) || survives_rerun(search, draft, reruns)))
        return true;
    dismiss(search, draft,
            objection ? arena_format(search->arena, "in a second timing: %s", objection)
                      : judge(search, original, draft).objection);
    return false;
}

// Another may lead after it, so this is the time to say what became of its edits.
static void note_second_timing(Search *search, Draft *draft)
{
    if (draft->base && draft_defect(search, draft))
        dismiss(search, draft, arena_format(search->arena, "in a second trial: %s", draft_defect(search, draft)));
    else if (is_confirmable(search, draft))
        EACH (const uint32_t, edit, draft->edits)
            if (judge(search, draft_without(search, draft, *edit), draft).objection)
                draft_leave_out(search, draft, *edit);
}

static bool has_all_parts(Search *search, Draft *draft)
{
    EACH (const uint32_t, edit, draft->edits) {
        const Draft *rest = draft_without(search, draft, *edit);
        if (rest->timing != search->timings && !draft_defect(search, rest))
            return false;
    }
    return true;
}

// With nothing left to offer, it is worth going over the budget once.
static bool may_examine(const Search *search)
{
    bool has_nothing = !search_leader(search, BAR_NONE, is_confirmable)->base;
    if (!search->timings || (has_nothing && search->timings < OVERTIME_TIMINGS))
        return true;
    return search->timings < MOST_TIMINGS && clock_now() + confirmation_seconds(search) < search->fix->deadline;
}

static Draft *find_suggestion(Search *search, const Draft *best)
{
    Draft *draft = search_leader(search, BAR_NO_HOST, is_confirmable);
    prove_all(search, draft);
    Speedup gain = judge(search, best, draft).speedup;
    bool pays = gain.pace == PACE_FASTER && gain.ratio >= LEAST_GAIN;
    return pays && draft_bar(search, draft) == BAR_NO_HOST ? draft : NULL;
}

bool search_confirm(Search *search, Draft **best, Draft **suggested)
{
    uint32_t reruns = 0;
    for (const Draft *examined = NULL;;) {
        bool may = may_examine(search);
        Draft *leader = *best = search_leader(search, BAR_NONE, may ? NULL : is_confirmable);
        prove_all(search, leader);
        if (draft_defect(search, leader) || draft_bar(search, leader)) {
            dismiss(search, leader, judge(search, original_of(search), leader).objection);
            continue;
        }
        bool is_ready =
            leader->base ? is_confirmable(search, leader) && has_all_parts(search, leader) : search->timings;
        if (may && !is_ready && (leader != examined || !is_confirmable(search, leader))) {
            if (!examine(search, leader))
                return false;
            note_second_timing(search, leader);
            examined = leader;
        } else if (!leader->base || is_confirmed(search, leader, &reruns)) {
            break;
        }
    }
    if (edits_launch(search, *best))
        search->fix->end_to_end = search->host_doubt ? END_TO_END_UNPROVEN : END_TO_END_PROVEN;
    *suggested = find_suggestion(search, *best);
    return true;
}
