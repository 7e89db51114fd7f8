// The search. Without a capture, each step tries every new edit on top of the best draft so far, joins the winners, and
// then leaves each out in turn. It ends with the first step that gains nothing. With a capture, see beam.c.
#include "commands/fix/fix.h"

#include "base/clock.h"
#include "commands/fix/search.h"

enum { MOST_STEPS = 8 };

// Some findings go only when several edits are made, none of which helps alone. So all that answer one rule are also
// tried together.
static Draft *pool_for_rule(Search *search, Draft *base, IndexList fresh, const char *rule)
{
    IndexList pool = {0};
    EACH (const uint32_t, edit, fresh) {
        const Proposal *proposal = &search->proposals.items[*edit];
        const char *own = proposal->attempt.edit.rule;
        if (own && !strcmp(own, rule) && !proposal->bar && !proposal->flaw && !proposal->restructures)
            PUSH(search->arena, pool, *edit);
    }
    return pool.count > 1 ? draft_on(search, base, edit_set_join(search, base->edits, pool)) : NULL;
}

static bool is_among(Arena *arena, const char *kind, const char *kinds)
{
    return !kinds || strstr(arena_format(arena, " %s ", kinds), arena_format(arena, " %s ", kind));
}

DraftList draft_expand(Search *search, Draft *base, const char *kinds)
{
    Arena *arena = search->arena;
    IndexList fresh = draft_propose(search, base);
    base->is_expanded = true;
    DraftList drafts = {0};
    EACH (const uint32_t, edit, fresh) {
        Proposal *proposal = &search->proposals.items[*edit];
        if (!is_among(arena, proposal->attempt.edit.kind, kinds) ||
            (proposal->was_tried && (proposal->bar > BAR_NO_HOST || proposal->flaw)))
            continue;
        proposal->was_tried = true;
        if (proposal->bar == BAR_SAFE_ONLY)
            proposal->attempt.reason = "not graded safe, so it was not tried";
        else
            draft_list_add(arena, &drafts, draft_on(search, base, edit_set_with(arena, base->edits, *edit)));
    }
    EACH (const uint32_t, edit, fresh)
        if (attempt_at(search, *edit)->edit.rule && !kinds)
            draft_list_add(arena, &drafts, pool_for_rule(search, base, fresh, attempt_at(search, *edit)->edit.rule));
    return drafts;
}

static bool adds_to(const Search *search, IndexList joined, const Draft *winner)
{
    EACH (const uint32_t, edit, winner->edits)
        if (!indices_have(winner->base->edits, *edit) &&
            (indices_have(joined, *edit) || proposal_rival(search, joined, *edit)))
            return false;
    return true;
}

Draft *drafts_join(Search *search, DraftList winners)
{
    Draft *base = winners.items[0]->base;
    IndexList joined = winners.items[0]->edits;
    for (uint32_t i = 1; i < winners.count; i++) {
        const Draft *winner = winners.items[i];
        bool is_twin = false;
        for (uint32_t better = 0; better < i; better++)
            is_twin |= winners.items[better]->hash == winner->hash;
        if (!is_twin && winner->base == base && adds_to(search, joined, winner))
            joined = edit_set_join(search, joined, winner->edits);
    }
    return draft_on(search, base, joined);
}

static void build_within(Search *search, DraftList drafts, double part)
{
    double now = clock_now(), deadline = now + part * (search->fix->deadline - now);
    drafts_build(search, drafts, deadline, deadline);
}

static DraftList find_winners(Search *search, const Draft *base, DraftList drafts)
{
    DraftList winners = {0};
    EACH (Draft *, draft, drafts) {
        draft_note_judgement(search, *draft);
        if (!judge(search, base, *draft).objection)
            PUSH(search->arena, winners, *draft);
    }
    return winners;
}

// A proof costs builds, so it is made only for what would be offered. A grade that it lowers can change the winners.
static DraftList find_proven_winners(Search *search, Draft *base, DraftList drafts)
{
    EACH (Draft *, draft, drafts)
        if (judge(search, base, *draft).lacks_acceptance)
            draft_prove(search, base, *draft);
    for (;;) {
        DraftList winners = find_winners(search, base, drafts);
        const Draft *joined = winners.count ? drafts_join(search, winners) : base;
        bool has_news = false;
        EACH (Draft *, winner, winners)
            if (edit_set_holds(joined->edits, (*winner)->edits))
                has_news |= draft_prove(search, base, *winner);
        if (!has_news)
            return winners;
    }
}

// Few edits break the host code, so the winners are checked one by one only if together they do.
static DraftList drop_host_breakers(Search *search, const Draft *base, DraftList winners)
{
    Draft *joined = drafts_join(search, winners);
    errands_run(search, (DraftList){&joined, 1, 1}, ERRAND_WHOLE);
    if (joined->failure)
        errands_run(search, winners, ERRAND_WHOLE);
    return find_winners(search, base, winners);
}

// Leaves out each edit of `draft` that does not pay in it. If it is no good, `single` is taken in its place.
static Draft *settle(Search *search, Draft *base, Draft *draft, Draft *single)
{
    while (draft != base) {
        DraftList parts = {0};
        PUSH(search->arena, parts, draft);
        EACH (const uint32_t, edit, draft->edits)
            draft_list_add(search->arena, &parts, draft_without(search, draft, *edit));
        build_within(search, parts, 1);
        draft_prove(search, base, draft);
        const uint32_t *idle = draft->failure || draft->is_late ? NULL : draft_idle_edit(search, draft);
        if (idle) {
            Draft *rest = draft_leave_out(search, draft, *idle);
            single = draft == single ? rest : single;
            draft = rest;
        } else if (draft != single && judge(search, base, draft).objection) {
            draft = single;
        } else {
            errands_run(search, (DraftList){&draft, 1, 1}, ERRAND_WHOLE);
            bool pays = !judge(search, base, draft).objection && !judge(search, original_of(search), draft).objection;
            return pays ? draft : base;
        }
    }
    return base;
}

static Draft *take_step(Search *search, Draft *base)
{
    DraftList drafts = draft_expand(search, base, NULL);
    EACH (Draft *, draft, drafts)
        (*draft)->base = base;
    build_within(search, drafts, 0.6);
    DraftList winners = find_proven_winners(search, base, drafts);
    EACH (Draft *, draft, drafts) {
        const char *objection = search->fix->wants_debug ? judge(search, base, *draft).objection : NULL;
        draft_trace(search, *draft, objection ? objection : "helps");
    }
    winners = winners.count ? drop_host_breakers(search, base, winners) : winners;
    return winners.count ? settle(search, base, drafts_join(search, winners), winners.items[0]) : base;
}

static Draft *take_steps(Search *search)
{
    Draft *best = original_of(search), *before = NULL;
    for (int step = 0; step < MOST_STEPS && best != before; step++) {
        if (step && clock_now() >= search->fix->deadline) {
            search->ran_late = true;
            break;
        }
        before = best;
        best = take_step(search, best);
    }
    return best;
}

static bool run_search(Search *search)
{
    Draft *best = original_of(search), *suggested = NULL;
    search->prover.original = best->input->kernels;
    search->prover.build = best->build;
    draft_study(search, best);
    if (best->failure)
        return fail(search->error, "%s", best->failure);
    if (!search->fix->capture)
        best = take_steps(search);
    else if (!search_explore(search) || !search_confirm(search, &best, &suggested))
        return false;
    search_conclude(search, best, suggested);
    return true;
}

bool fix_run(Arena *arena, Fix *fix, Error *error)
{
    Search search = {arena, fix, .error = error};
    search.prover = (Prover){arena,
                             .source = fix->source,
                             .files = &search.files,
                             .launch = fix->launch,
                             .kernels = fix->kernels,
                             .sources = sources_new(),
                             .unedited = {.arena = arena}};
    bool ok = draft_open_original(&search) && run_search(&search);
    sources_free(search.prover.sources);
    EACH (Draft *, draft, search.drafts)
        draft_free(*draft);
    return ok;
}
