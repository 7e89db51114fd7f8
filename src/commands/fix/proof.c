// Puts the edits that would be offered to the proof, and lowers their grades by what comes of it.
#include "commands/fix/search.h"
#include "replay/fit.h"

static bool is_covered(const Search *search, const Draft *draft, const char *assumption)
{
    EACH (const uint32_t, edit, draft->edits) {
        const char *own = attempt_at(search, *edit)->edit.assumption;
        if (own && strstr(own, assumption))
            return true;
    }
    return false;
}

static void lower_grade(Arena *arena, Edit *edit, Proof proof)
{
    edit->changes_rounding |= proof.changes_rounding;
    EACH (const char *, sentence, proof.assumptions)
        if (!edit->assumption || !strstr(edit->assumption, *sentence))
            edit->assumption = edit->assumption ? arena_format(arena, "%s %s", edit->assumption, *sentence) : *sentence;
    edit->grade = edit->assumption ? GRADE_ASSUMES : edit->changes_rounding ? GRADE_ROUNDING : GRADE_SAFE;
}

static void regrade(Search *search, uint32_t index, Proof proof)
{
    Proposal *proposal = &search->proposals.items[index];
    lower_grade(search->arena, &proposal->attempt.edit, proof);
    proposal->bar = bar_for(search->fix, &proposal->attempt.edit);
}

void proposals_doubt_host(Search *search, const char *assumption)
{
    search->host_doubt = assumption;
    for (uint32_t i = 0; assumption && i < search->proposals.count; i++)
        if (attempt_at(search, i)->edit.launch && !attempt_at(search, i)->edit.lacks_host)
            regrade(search, i, (Proof){.assumptions = {&assumption, 1, 1}});
}

// Every kernel of the file counts, also those that no edit is meant for.
static Proof compare_kernels(Search *search, const Draft *base, const Draft *draft)
{
    static const Launch unknown;
    Proof proof = {0};
    search->prover.launch = draft->launch;
    EACH (const KernelEntry, before, base->input->kernels) {
        const KernelEntry *after = fit_edited(search->arena, draft->input, before->mangled_name);
        bool is_fixed = search_kernel_index(search, before->mangled_name) >= 0;
        if (after)
            prove_launches(&search->prover, before, after, &proof);
        if (after && kernel_code_hash(before) != kernel_code_hash(after))
            prove_machine_code(&search->prover,
                               (BuiltKernel){before, is_fixed ? &base->launch : &unknown, base->changes},
                               (BuiltKernel){after, is_fixed ? &draft->launch : &unknown, draft->changes}, &proof);
    }
    search->prover.launch = search->fix->launch;
    Proof news = {proof.flaw, .changes_rounding = proof.changes_rounding};
    EACH (const char *, sentence, proof.assumptions)
        if (!is_covered(search, draft, *sentence))
            PUSH(search->arena, news.assumptions, *sentence);
    return news;
}

static void prove_proposal(Search *search, const Draft *base, uint32_t index)
{
    Proposal *proposal = &search->proposals.items[index];
    if (proposal->is_proven)
        return;
    progress_tell(search->fix->progress, "proving: %s", proposal->attempt.edit.title);
    search->prover.build = base->build;
    Proof proof = prove_edit(&search->prover, &proposal->attempt.edit);
    proposal->is_proven = true;
    proposal->flaw = proof.flaw;
    regrade(search, index, proof);
}

// What only comes of several edits together must not keep each of them out of the patch.
static void blame_together(Search *search, Draft *draft, IndexList added, Proof proof)
{
    Bar bar = BAR_NONE;
    Edit lowered = {0};
    EACH (const uint32_t, edit, added)
        proof.changes_rounding &= !attempt_at(search, *edit)->edit.changes_rounding;
    EACH (const uint32_t, edit, added)
        if (!bar) {
            lowered = attempt_at(search, *edit)->edit;
            lower_grade(search->arena, &lowered, proof);
            bar = bar_for(search->fix, &lowered);
        }
    if (bar)
        draft->failure = bar_words(search->arena, bar, &lowered);
    else
        EACH (const uint32_t, edit, added)
            regrade(search, *edit, proof);
}

bool draft_prove(Search *search, Draft *base, Draft *draft)
{
    if (draft->is_proven || draft->failure || !draft->input || !base->input)
        return false;
    draft->is_proven = true;
    IndexList added = {0};
    EACH (const uint32_t, edit, draft->edits)
        if (!indices_have(base->edits, *edit))
            PUSH(search->arena, added, *edit);
    EACH (const uint32_t, edit, added) {
        prove_proposal(search, base, *edit);
        if (added.count > 1 && edit_set_holds(base->edits, search->proposals.items[*edit].needs))
            draft_prove(search, base, draft_on(search, base, edit_set_with(search->arena, base->edits, *edit)));
    }
    search->prover.allows_moves = false;
    EACH (const uint32_t, edit, added)
        search->prover.allows_moves |= attempt_at(search, *edit)->edit.moves_accesses;
    Proof proof = compare_kernels(search, base, draft);
    draft->failure = proof.flaw;
    if (added.count == 1)
        regrade(search, added.items[0], proof);
    else if (!proof.flaw)
        blame_together(search, draft, added.count ? added : draft->edits, proof);
    return true;
}
