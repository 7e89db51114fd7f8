// Turns splices into finished edits.
#include "edits/proposer.h"

enum { MOST_NAMES = 4, MOST_EDITS = 96, WIDEST_ACCESS = 16 };

void name_for_proof(Proposer *proposer, const char *name)
{
    if (!strings_have(proposer->names, name))
        PUSH(proposer->arena, proposer->names, SAY("%s", name));
}

// At one offset, what closes comes innermost first, and what opens comes outermost first.
static int by_position(const void *a, const void *b)
{
    const DraftSplice *x = a, *y = b;
    const int orders[] = {strcmp(x->splice.path, y->splice.path),
                          COMPARE(x->splice.offset, y->splice.offset),
                          COMPARE(x->side, y->side),
                          COMPARE(x->splice.size, y->splice.size),
                          COMPARE(y->owner.begin, x->owner.begin),
                          COMPARE(y->owner.end, x->owner.end),
                          COMPARE(x->order, y->order)};
    size_t i = 0;
    while (i + 1 < COUNT_OF(orders) && !orders[i])
        i++;
    return orders[i];
}

static bool is_repeat(const DraftSplice *first, const DraftSplice *piece)
{
    for (const DraftSplice *other = piece; other > first && other[-1].splice.offset == piece->splice.offset;) {
        other--;
        if (splices_are_equal(&other->splice, &piece->splice) && other->side == piece->side &&
            other->owner.begin == piece->owner.begin && other->owner.end == piece->owner.end)
            return true;
    }
    return false;
}

// Splices at one offset become one, so that their order is beyond doubt.
static SpliceList take_splices(Proposer *proposer, DraftSpliceList draft)
{
    SpliceList splices = {0};
    SORT(draft, by_position);
    EACH (const DraftSplice, piece, draft) {
        const Splice *splice = &piece->splice;
        Splice *last = splices.count && !strcmp(LAST(splices).path, splice->path) ? &LAST(splices) : NULL;
        if (is_repeat(draft.items, piece))
            continue;
        if (last && splice->offset < last->offset + last->size)
            proposer->is_spoiled = true;
        else if (last && last->offset == splice->offset)
            *last = (Splice){last->path, last->offset, splice->size, SAY("%s%s", last->text, splice->text)};
        else
            PUSH(proposer->arena, splices,
                 (Splice){SAY("%s", splice->path), splice->offset, splice->size, SAY("%s", splice->text)});
    }
    return splices;
}

void discard(Proposer *proposer)
{
    proposer->draft.count = proposer->trial.count = 0;
    proposer->names = (StringList){0};
    proposer->is_spoiled = false;
}

static Place place_of(Proposer *proposer, const Finding *finding, const Edit *edit)
{
    Place place = finding ? finding->place : edit->place.file ? edit->place : proposer->diagnosis->place;
    return (Place){place.file ? SAY("%s", place.file) : NULL, place.line};
}

bool offer(Proposer *proposer, const Finding *finding, Edit edit)
{
    edit.splices = take_splices(proposer, proposer->draft);
    edit.trial = take_splices(proposer, proposer->trial);
    edit.names = proposer->names;
    bool is_spoiled = proposer->is_spoiled;
    discard(proposer);
    if (is_spoiled || !(edit.splices.count + edit.flags_added.count + edit.flags_removed.count + !!edit.launch) ||
        proposer->edits.count >= MOST_EDITS)
        return false;
    EACH (const Edit, earlier, proposer->edits)
        if (edits_are_equal(earlier, &edit))
            return false;
    edit.rule = finding ? SAY("%s", finding->rule) : NULL;
    edit.place = place_of(proposer, finding, &edit);
    edit.changes_rounding = edit.grade == GRADE_ROUNDING;
    edit.grade = edit.assumption ? GRADE_ASSUMES : edit.grade;
    PUSH(proposer->arena, proposer->edits, edit);
    return true;
}

bool finding_is(const Finding *finding, const char *rule)
{
    return finding && !strcmp(finding->rule, rule);
}

Width finding_width(const Proposer *proposer, const Finding *finding)
{
    return proposer->facts->widths[finding - proposer->diagnosis->findings.items];
}

uint32_t width_alignment(uint64_t bytes)
{
    return (uint32_t)MIN(bytes & -bytes, WIDEST_ACCESS);
}

void names_add(Proposer *proposer, StringList *names, const char *name)
{
    if (names->count <= MOST_NAMES && !strings_have(*names, name))
        PUSH(proposer->scratch, *names, name);
}

const char *names_text(Proposer *proposer, StringList names)
{
    Text text = {.arena = proposer->arena};
    for (uint32_t i = 0; i < names.count; i++) {
        text_add(&text, list_separator(i, names.count));
        text_add(&text, i < MOST_NAMES ? names.items[i] : "more");
    }
    return text_string(&text);
}
