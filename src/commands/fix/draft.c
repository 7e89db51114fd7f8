// The proposed edits, each kept once; which cannot be made together; and the texts and flags that a set of them makes.
#include "binary/names.h"
#include "commands/fix/search.h"
#include "edits/launch_rule.h"
#include "replay/fit.h"

IndexList edit_set_with(Arena *arena, IndexList edits, uint32_t edit)
{
    IndexList all = {0};
    APPEND(arena, all, edits);
    PUSH(arena, all, edit);
    return indices_sort_unique(all);
}

bool edit_set_holds(IndexList whole, IndexList part)
{
    EACH (const uint32_t, edit, part)
        if (!indices_have(whole, *edit))
            return false;
    return true;
}

static bool edit_sets_are_equal(IndexList a, IndexList b)
{
    return a.count == b.count && edit_set_holds(a, b);
}

static bool needs(const Search *search, uint32_t edit, uint32_t other)
{
    return indices_have(search->proposals.items[edit].needs, other);
}

IndexList edit_set_join(Search *search, IndexList edits, IndexList more)
{
    EACH (const uint32_t, edit, more)
        if (!proposal_rival(search, edits, *edit) && edit_set_holds(edits, search->proposals.items[*edit].needs))
            edits = edit_set_with(search->arena, edits, *edit);
    return edits;
}

static void add_flags(Arena *arena, StringList *flags, StringList more)
{
    EACH (const char *, flag, more)
        if (!strings_have(*flags, *flag))
            PUSH(arena, *flags, *flag);
}

static bool edit_touches(const Edit *edit, const Splice *splice)
{
    EACH (const Splice, own, edit->splices)
        if (splices_touch(own, splice))
            return true;
    return false;
}

static bool is_superseded(const Search *search, IndexList edits, uint32_t edit, const Splice *splice)
{
    EACH (const uint32_t, later, edits)
        if (needs(search, *later, edit) && edit_touches(&attempt_at(search, *later)->edit, splice))
            return true;
    return false;
}

// The source is always given, so that every draft starts from the same text of it.
static void add_file(const Search *search, Draft *draft, FileChange change)
{
    EACH (const uint32_t, index, draft->edits)
        EACH (const Splice, splice, attempt_at(search, *index)->edit.splices)
            if (!strcmp(splice->path, change.path) && !is_superseded(search, draft->edits, *index, splice))
                change_add(&draft->arena, &change, splice);
    if (change.splices.count)
        PUSH(&draft->arena, draft->changes, change);
    if (change.splices.count || !draft->build.overlays.count)
        PUSH(&draft->arena, draft->build.overlays, (Overlay){change.path, change_text(&draft->arena, &change)});
}

Draft *draft_of(Search *search, IndexList edits)
{
    EACH (Draft *, known, search->drafts)
        if (edit_sets_are_equal((*known)->edits, edits))
            return *known;
    Draft *draft = NEW(search->arena, Draft);
    *draft = (Draft){.number = search->drafts.count, edits, .build = search->fix->options->build};
    EACH (const FileChange, file, search->files)
        add_file(search, draft, *file);
    EACH (const uint32_t, index, edits) {
        const Edit *edit = &attempt_at(search, *index)->edit;
        add_flags(&draft->arena, &draft->build.flags_added, edit->flags_added);
        add_flags(&draft->arena, &draft->build.flags_removed, edit->flags_removed);
    }
    PUSH(search->arena, search->drafts, draft);
    return draft;
}

Draft *draft_on(Search *search, Draft *base, IndexList edits)
{
    Draft *draft = draft_of(search, edits);
    draft->base = draft->base || draft == base ? draft->base : base;
    return draft;
}

static Draft *draft_less(Search *search, Draft *draft, uint32_t edit, bool keeps_it)
{
    IndexList rest = {0};
    EACH (const uint32_t, own, draft->edits)
        if (*own == edit ? keeps_it : !needs(search, *own, edit))
            PUSH(search->arena, rest, *own);
    Draft *base = draft;
    while (base->base && !edit_set_holds(rest, base->edits))
        base = base->base;
    return draft_on(search, base->base ? base : original_of(search), rest);
}

Draft *draft_without(Search *search, Draft *draft, uint32_t edit)
{
    return draft_less(search, draft, edit, false);
}

Draft *draft_up_to(Search *search, Draft *draft, uint32_t edit)
{
    return draft_less(search, draft, edit, true);
}

Draft *draft_for_device(Search *search, Draft *draft)
{
    for (uint32_t i = draft->edits.count; i--;) {
        uint32_t edit = draft->edits.items[i];
        const Edit *own = &attempt_at(search, edit)->edit;
        bool spares_device = own->is_host_only || (own->launch && !own->splices.count);
        if (spares_device && draft_up_to(search, draft, edit) == draft)
            return draft_for_device(search, draft_without(search, draft, edit));
    }
    return draft;
}

const char *draft_counter(const Search *search, const Draft *draft)
{
    EACH (const uint32_t, edit, draft->edits)
        if (attempt_at(search, *edit)->edit.counter)
            return attempt_at(search, *edit)->edit.counter;
    return NULL;
}

void draft_list_add(Arena *arena, DraftList *drafts, Draft *draft)
{
    EACH (Draft *, known, *drafts)
        if (*known == draft)
            return;
    if (draft)
        PUSH(arena, *drafts, draft);
}

const char *draft_configure(const Search *search, Draft *draft, Launch *launch)
{
    EACH (const uint32_t, edit, draft->edits) {
        const char *rule = attempt_at(search, *edit)->edit.launch;
        if (!rule)
            continue;
        RuleInputs inputs = {draft->entry->function, arch_facts(draft->entry->cubin->arch.sm),
                             search->fix->launch.gpu->sms};
        const char *why_not = launch_rule_apply(&draft->arena, rule, inputs, launch);
        if (why_not)
            return why_not;
    }
    return NULL;
}

bool launches_are_alike(const Launch *a, const Launch *b)
{
    return !memcmp(a->grid, b->grid, sizeof a->grid) && !memcmp(a->block, b->block, sizeof a->block) &&
           a->shared_bytes == b->shared_bytes;
}

void draft_settle_launch(const Search *search, Draft *draft)
{
    Launch *launch = &draft->launch;
    *launch = search->fix->launch;
    draft->failure = draft->failure ? draft->failure : draft_configure(search, draft, launch);
    draft->hash = hash_bytes(launch->grid, sizeof launch->grid, draft->code_hash + launch->shared_bytes);
    draft->hash = hash_bytes(launch->block, sizeof launch->block, draft->hash);
}

// Keeps each proposed edit once, and says which cannot be made together.

int search_kernel_index(const Search *search, const char *mangled_name)
{
    Arena scratch = {0};
    const char *wanted = name_stable(&scratch, mangled_name);
    int index = (int)search->fix->kernels.count - 1;
    while (index >= 0 && strcmp(name_stable(&scratch, search->fix->kernels.items[index].mangled_name), wanted) != 0)
        index--;
    EACH (const KernelEntry, kernel, search->fix->kernels)
        if (index < 0 && fit_is_extended(&scratch, mangled_name, kernel->mangled_name) &&
            !fit_namesake(&scratch, original_of(search)->input, mangled_name))
            index = (int)(kernel - search->fix->kernels.items);
    arena_free(&scratch);
    return index;
}

Bar bar_for(const Fix *fix, const Edit *edit)
{
    if (fix->is_safe_only && edit->grade != GRADE_SAFE)
        return BAR_SAFE_ONLY;
    if (edit->changes_rounding && fix->method.tolerance < 0)
        return BAR_NO_TOLERANCE;
    bool is_accepted =
        !fix->accepted || strings_have(*fix->accepted, edit->kind) || strings_have(*fix->accepted, "all");
    return edit->assumption && !is_accepted ? BAR_UNACCEPTED : edit->lacks_host ? BAR_NO_HOST : BAR_NONE;
}

Bar draft_bar(const Search *search, const Draft *draft)
{
    Bar bar = BAR_NONE;
    EACH (const uint32_t, edit, draft->edits)
        bar = MAX(bar, search->proposals.items[*edit].bar);
    return bar;
}

const char *bar_words(Arena *arena, Bar bar, const Edit *edit)
{
    if (bar == BAR_NO_HOST)
        return "the launch would have to be edited by hand";
    if (bar == BAR_NO_TOLERANCE)
        return "may change rounding; --tolerance 0 would allow it";
    if (bar == BAR_UNACCEPTED)
        return arena_format(arena, "--accept %s would allow it. It assumes: %s", edit->kind, edit->assumption);
    return edit->assumption ? arena_format(arena, "not graded safe. It assumes: %s", edit->assumption)
                            : "not graded safe, as it may change rounding";
}

// An edit that needs nothing of its base in particular serves for any draft that has what it did need.
static uint32_t enter_proposal(Search *search, const Draft *base, Proposal proposal, bool is_loose)
{
    const Edit *edit = &proposal.attempt.edit;
    for (uint32_t i = 0; i < search->proposals.count; i++) {
        Edit *known = &attempt_at(search, i)->edit;
        IndexList needed = search->proposals.items[i].needs;
        if (!edits_are_equal(known, edit) ||
            !(is_loose ? edit_set_holds(base->edits, needed) : edit_sets_are_equal(needed, proposal.needs)))
            continue;
        known->rule = known->rule ? known->rule : edit->rule;
        return i;
    }
    PUSH(search->arena, search->proposals, proposal);
    proposals_doubt_host(search, search->host_doubt);
    return search->proposals.count - 1;
}

static bool undoes_flag(const Edit *edit, const Edit *other)
{
    EACH (const char *const, removed, edit->flags_removed)
        if (strings_have(other->flags_added, *removed))
            return true;
    return false;
}

static bool proposals_clash(const Proposal *first, const Proposal *second)
{
    const Attempt *a = &first->attempt, *b = &second->attempt;
    if (first->base == second->base && a->kernel == b->kernel && a->edit.choice && b->edit.choice &&
        !strcmp(a->edit.choice, b->edit.choice))
        return true;
    if (first->restructures && second->restructures)
        return true;
    EACH (const Splice, left, a->edit.splices)
        EACH (const Splice, right, b->edit.splices)
            if (splices_clash(left, right))
                return true;
    return false;
}

const Edit *proposal_rival(const Search *search, IndexList edits, uint32_t edit)
{
    const Proposal *proposals = search->proposals.items;
    const Edit *own = &proposals[edit].attempt.edit;
    EACH (const uint32_t, index, edits) {
        const Edit *other = &proposals[*index].attempt.edit;
        bool is_kin = needs(search, edit, *index) || needs(search, *index, edit);
        if (*index != edit && (undoes_flag(own, other) || undoes_flag(other, own) ||
                               (!is_kin && proposals_clash(&proposals[*index], &proposals[edit]))))
            return other;
    }
    return NULL;
}

static const FileChange *change_in(const Draft *draft, const FileChange *file)
{
    EACH (const FileChange, change, draft->changes)
        if (!strcmp(change->path, file->path))
            return change;
    return file;
}

// Turns an edit of the draft into one of the user's text. A proof's trial is built without the draft's edits, so it
// cannot reach into them.
static bool restate(Search *search, const Draft *base, Edit *edit)
{
    SpliceList splices = {0};
    EACH (const FileChange, file, search->files) {
        const FileChange *change = change_in(base, file);
        if (!change_absorb(search->arena, change, edit->splices, &splices))
            return false;
        EACH (Splice, splice, edit->trial)
            if (!strcmp(splice->path, file->path) && !change_undo_splice(change, splice))
                return false;
    }
    edit->splices = splices;
    return true;
}

static bool builds_on(const Edit *edit, const Edit *earlier)
{
    EACH (const Splice, splice, earlier->splices)
        if (edit_touches(edit, splice))
            return true;
    return false;
}

void proposal_add(Search *search, const Draft *base, Edit edit, uint32_t kernel, IndexList *fresh)
{
    Proposal proposal = {.bar = bar_for(search->fix, &edit), .restructures = edit_restructures(&edit)};
    if (!restate(search, base, &edit))
        return;
    proposal.attempt = (Attempt){edit, .kernel = kernel};
    bool is_loose = !proposal.restructures;
    EACH (const uint32_t, index, base->edits) {
        const Proposal *earlier = &search->proposals.items[*index];
        bool is_built_on = builds_on(&edit, &earlier->attempt.edit);
        if (is_built_on && !strcmp(earlier->attempt.edit.kind, edit.kind)) // it would only amend that
            return;
        is_loose &= !is_built_on;
        if (!is_built_on && !proposal.restructures && !earlier->restructures)
            continue;
        APPEND(search->arena, proposal.needs, earlier->needs);
        PUSH(search->arena, proposal.needs, *index);
    }
    proposal.needs = indices_sort_unique(proposal.needs);
    uint32_t index = enter_proposal(search, base, proposal, is_loose);
    if (indices_have(*fresh, index) || indices_have(base->edits, index))
        return;
    search->proposals.items[index].base = base;
    if (!proposal_rival(search, base->edits, index))
        PUSH(search->arena, *fresh, index);
}
