// The search with a capture. Each round proposes edits on top of a few good drafts, builds the most promising that
// there is time for, races them, and compares the outputs of the fastest. Its times are rough: confirm.c has the last
// word.
#include "base/clock.h"
#include "commands/fix/search.h"

enum { MOST_ROUNDS = 12, MOST_SIDE_DRAFTS = 2, MOST_RUNNERS_UP = 2, FEWEST_COMPARED = 2, COMPARED_OF_A_KIND = 2 };

// The parts of the time that is left which a round may spend on each step.
static const double BUILD_PART = 0.12, RACE_PART = 0.25, COMPARE_PART = 0.15;

// A draft is not built on if it is slower than these parts of its base, or of the leader.
static const double SLOWEST_SEED = 0.25, SLOWEST_RIVAL = 0.1, SLOWEST_RUNNER_UP = 0.7;
static const double NOTABLE_GAIN = 1.15;

typedef struct Beam {
    Search *search;
    DraftList drafts;      // whose edits are being tried, the leader first
    DraftList candidates;  // all that were ever proposed
    StringList side_kinds; // of the drafts that have had a place beside the leader
    uint32_t runners_up;
} Beam;

// The one that it has beyond its base, or the last of them.
static const Proposal *last_proposal(const Search *search, const Draft *draft)
{
    uint32_t index = draft->edits.count - 1;
    while (index && indices_have(draft->base->edits, draft->edits.items[index]))
        index--;
    return &search->proposals.items[draft->edits.items[index]];
}

static const char *last_kind(const Search *search, const Draft *draft)
{
    return last_proposal(search, draft)->attempt.edit.kind;
}

static bool is_usable(const Search *search, const Draft *draft, Bar bar)
{
    return draft->speed && !draft->is_dismissed && draft_bar(search, draft) == bar && !draft_defect(search, draft);
}

Draft *search_leader(const Search *search, Bar bar, DraftFilter *filter)
{
    Draft *leader = original_of(search);
    EACH (Draft *, draft, search->drafts)
        if (draft_merit(search, *draft) > draft_merit(search, leader) && is_usable(search, *draft, bar) &&
            (!filter || filter(search, *draft)))
            leader = *draft;
    return leader;
}

static bool is_compared(const Search *search, const Draft *draft)
{
    (void)search;
    return draft->scrutiny;
}

static bool pays(const Draft *draft)
{
    return draft->base->speed && draft->speed >= LEAST_GAIN * draft->base->speed;
}

// Until the confirmation must begin.
static double seconds_left(const Search *search)
{
    const Fix *fix = search->fix;
    return fix->deadline - MIN(confirmation_seconds(search), fix->method.budget / 2) - clock_now();
}

static int by_promise(const void *left, const void *right)
{
    const Draft *a = *(Draft *const *)left, *b = *(Draft *const *)right;
    return a->promise != b->promise ? COMPARE(b->promise, a->promise) : COMPARE(a->number, b->number);
}

static int by_speed(const void *left, const void *right)
{
    const Draft *a = *(Draft *const *)left, *b = *(Draft *const *)right;
    return a->speed != b->speed ? COMPARE(b->speed, a->speed) : COMPARE(a->number, b->number);
}

// What it did on another draft says most; then what its kind expects, and whether the profile asks for it.
static double expected_gain(const Search *search, const Proposal *proposal, uint32_t earlier_of_kind)
{
    const Edit *edit = &proposal->attempt.edit;
    if (proposal->bar > BAR_NO_HOST)
        return 0.5;
    for (uint32_t i = search->proposals.count; i--;) {
        const Proposal *other = &search->proposals.items[i];
        double known = other->attempt.gain.ratio;
        if (!(known || other->flaw) || !edits_are_namesakes(&other->attempt.edit, edit))
            continue;
        if (known >= LEAST_GAIN && other->attempt.reason && !other->bar) // it was wrong
            return 0.9;
        return proposal->restructures && known > 0.8 ? MAX(known, 1.1) : known; // the limit may be another now
    }
    double gain = edit->saving > 0 ? 1 / (1 - MIN(edit->saving, 0.95)) : proposal->restructures ? 1.2 : 1.05;
    gain = proposal->is_off_limit ? 1 + (gain - 1) / 20 : edit->rule ? gain + 0.1 : gain;
    return 1 + (gain - 1) / (1 + earlier_of_kind / 2.0); // the sizes of one edit do about alike
}

static void add_candidates(Beam *beam, Draft *base, DraftList drafts)
{
    const Search *search = beam->search;
    const char *named = base->base ? last_proposal(search, base)->attempt.edit.then : NULL;
    for (uint32_t i = 0; i < drafts.count; i++) {
        Draft *draft = drafts.items[i];
        draft->base = draft->speed ? draft->base : base;
        uint32_t earlier = 0;
        for (uint32_t j = 0; j < i; j++)
            earlier += !strcmp(last_kind(search, drafts.items[j]), last_kind(search, draft));
        double gain = expected_gain(search, last_proposal(search, draft), earlier);
        gain = named && strstr(named, last_kind(search, draft)) ? MAX(gain, 1.5) : gain;
        draft->promise = gain * (base->speed ? base->speed : base->promise);
        draft_list_add(search->arena, &beam->candidates, draft);
    }
}

// Joined edits may overlap in what they gain, so a draft is also tried without each.
static void expand(Beam *beam, Draft *base)
{
    Search *search = beam->search;
    if (base->is_expanded || base->failure || !base->input || base->is_borrowed)
        return;
    bool is_seed = base->base && base->speed && !pays(base) && base != beam->drafts.items[0];
    add_candidates(beam, base,
                   draft_expand(search, base, is_seed ? last_proposal(search, base)->attempt.edit.then : NULL));
    for (uint32_t i = 0; base->base && base->edits.count > base->base->edits.count + 1 && i < base->edits.count; i++) {
        Draft *rest = draft_without(search, base, base->edits.items[i]);
        rest->promise = MAX(rest->promise, MAX(base->speed, base->promise));
        draft_list_add(search->arena, &beam->candidates, rest);
    }
}

// An edit that gained nothing on two drafts gets no third build, unless the draft's own edit asks for it.
static bool is_hopeless(const Search *search, const Draft *draft)
{
    if (!draft->base->base || draft->edits.count != draft->base->edits.count + 1)
        return false;
    const Edit *edit = &last_proposal(search, draft)->attempt.edit;
    const char *named = last_proposal(search, draft->base)->attempt.edit.then;
    uint32_t losses = 0;
    EACH (Draft *, other, search->drafts) {
        if (!(*other)->base || !(*other)->base->speed || !((*other)->speed || (*other)->failure) ||
            (*other)->edits.count != (*other)->base->edits.count + 1 ||
            !edits_are_namesakes(&last_proposal(search, *other)->attempt.edit, edit))
            continue;
        if (pays(*other))
            return false;
        losses++;
    }
    return losses >= 2 && !(named && strstr(named, edit->kind));
}

static bool is_wanted(const Beam *beam, const Draft *draft)
{
    bool is_near = false;
    EACH (Draft *, base, beam->drafts)
        is_near |= draft->base == *base || edit_set_holds((*base)->edits, draft->edits);
    return is_near && !draft->speed && !draft_defect(beam->search, draft) &&
           !(draft->base && is_hopeless(beam->search, draft));
}

static DraftList list_queue(const Beam *beam)
{
    DraftList queue = {0};
    EACH (Draft *, draft, beam->candidates)
        if (is_wanted(beam, *draft))
            PUSH(beam->search->arena, queue, *draft);
    SORT(queue, by_promise);
    return queue;
}

static bool is_seed(const Search *search, const Draft *draft)
{
    return last_proposal(search, draft)->attempt.edit.then && draft->speed > SLOWEST_SEED * draft->base->speed;
}

// Those that were raced and may be of use, fastest first.
static DraftList list_contenders(const Beam *beam)
{
    const Search *search = beam->search;
    DraftList contenders = {0};
    EACH (Draft *, draft, beam->candidates)
        if ((*draft)->base && (*draft)->speed && !draft_defect(search, *draft) &&
            (pays(*draft) || is_seed(search, *draft) || !(*draft)->base->speed))
            PUSH(search->arena, contenders, *draft);
    SORT(contenders, by_speed);
    return contenders;
}

// Two edits that gain the same for one rule most likely do the same. Joined, they would both stay under all later
// edits.
static bool echoes(const Search *search, const Draft *draft, const Draft *leader)
{
    const char *own = last_proposal(search, draft)->attempt.edit.rule;
    const char *other = last_proposal(search, leader)->attempt.edit.rule;
    return own && other && !strcmp(own, other) &&
           MAX(draft->speed, leader->speed) < LEAST_GAIN * MIN(draft->speed, leader->speed);
}

static Draft *join_with(const Beam *beam, Draft *leader, DraftList contenders, DraftFilter *filter)
{
    Search *search = beam->search;
    DraftList winners = {0};
    PUSH(search->arena, winners, leader);
    EACH (Draft *, draft, contenders)
        if ((*draft)->base == leader->base && pays(*draft) && !echoes(search, *draft, leader) &&
            is_usable(search, *draft, BAR_NONE) && (!filter || filter(search, *draft)))
            draft_list_add(search->arena, &winners, *draft);
    return drafts_join(search, winners);
}

static bool has_kind(const Search *search, const Draft *draft, const char *kind)
{
    EACH (const uint32_t, edit, draft->edits)
        if (!strcmp(attempt_at(search, *edit)->edit.kind, kind))
            return true;
    return false;
}

// A join is built on before its time is known. If it then does no better than a part of it, that part is built on
// instead: later edits could not shed the rest.
static Draft *lighten(const Search *search, Draft *leader, DraftFilter *filter)
{
    for (const Draft *join = leader; join->base; join = join->base) {
        const Draft *best = join;
        Draft *part = NULL;
        EACH (Draft *, draft, search->drafts)
            if (join->edits.count > join->base->edits.count + 1 && (*draft)->base &&
                edit_set_holds(join->edits, (*draft)->edits) && is_usable(search, *draft, BAR_NONE) &&
                draft_merit(search, *draft) > draft_merit(search, best) && (!filter || filter(search, *draft)))
                best = part = *draft;
        if (part && !part->is_expanded)
            return part;
    }
    return leader;
}

// The leader, or in its stead the join with the other winners, which is then timed along with its own candidates.
// Beside it go drafts that restructure in another way, since the leader's text may rule that way out.
static DraftList choose_drafts(const Beam *beam, DraftFilter *filter)
{
    Search *search = beam->search;
    DraftList contenders = list_contenders(beam), chosen = {0};
    Draft *leader = lighten(search, search_leader(search, BAR_NONE, filter), filter);
    Draft *joined = leader->base && !leader->is_expanded ? join_with(beam, leader, contenders, filter) : leader;
    joined = joined->speed || joined->failure || joined->is_expanded ? leader : joined;
    joined->promise = joined->speed ? joined->promise : leader->speed;
    PUSH(search->arena, chosen, joined);
    StringList kinds = {0};
    APPEND(search->arena, kinds, beam->side_kinds);
    EACH (Draft *, draft, contenders) {
        const char *kind = last_kind(search, *draft);
        bool is_other_way = last_proposal(search, *draft)->restructures && pays(*draft) && chosen.count == 1;
        if (chosen.count > MOST_SIDE_DRAFTS || (*draft)->is_expanded || !is_usable(search, *draft, BAR_NONE) ||
            (filter && !filter(search, *draft)) || strings_have(kinds, kind) || has_kind(search, joined, kind) ||
            (*draft)->speed < SLOWEST_RIVAL * leader->speed || !(is_other_way || is_seed(search, *draft)))
            continue;
        PUSH(search->arena, kinds, kind);
        PUSH(search->arena, chosen, *draft);
    }
    return chosen;
}

// Once the leader gains no more, one that is nearly as fast by other means may still pass it.
static Draft *find_runner_up(const Beam *beam, DraftFilter *filter)
{
    const Search *search = beam->search;
    const Draft *leader = beam->drafts.items[0];
    if (!leader->is_expanded || beam->drafts.count > 1 || beam->runners_up >= MOST_RUNNERS_UP)
        return NULL;
    DraftList contenders = list_contenders(beam);
    EACH (Draft *, draft, contenders) {
        bool is_other = false;
        EACH (const uint32_t, edit, (*draft)->edits)
            is_other |= !has_kind(search, leader, attempt_at(search, *edit)->edit.kind) &&
                        search->proposals.items[*edit].restructures;
        if (is_other && !(*draft)->is_expanded && pays(*draft) && is_usable(search, *draft, BAR_NONE) &&
            filter(search, *draft) && (*draft)->speed > MAX(SLOWEST_RUNNER_UP * leader->speed, NOTABLE_GAIN))
            return *draft;
    }
    return NULL;
}

// A proof costs builds, so it is made only for what is built on. A grade that it lowers can change the choice.
static void choose_proven_drafts(Beam *beam)
{
    Search *search = beam->search;
    Draft *runner_up = NULL;
    for (bool has_news = true; has_news;) {
        beam->drafts = choose_drafts(beam, is_compared);
        runner_up = find_runner_up(beam, is_compared);
        draft_list_add(search->arena, &beam->drafts, runner_up);
        errands_finish(errands_start(search, beam->drafts, ERRAND_BUILD | ERRAND_PARSE, search->fix->deadline));
        has_news = false;
        EACH (Draft *, draft, beam->drafts)
            has_news |= (*draft)->base && draft_prove(search, (*draft)->base, *draft);
    }
    beam->runners_up += runner_up != NULL;
    for (uint32_t i = 1; i < beam->drafts.count; i++)
        PUSH(search->arena, beam->side_kinds, last_kind(search, beam->drafts.items[i]));
    draft_list_add(search->arena, &beam->candidates, beam->drafts.items[0]);
}

static double comparison_seconds(const Search *search)
{
    double bytes = 0;
    EACH (const CapturedRange, range, search->fix->capture->ranges)
        bytes += (double)range->before.size;
    return search->seconds.comparison ? search->seconds.comparison : 0.02 + 4 * search->seconds.launch + bytes / 2e9;
}

// Those that the next round would build on come first. Of one kind on one base, only the fastest can be of use.
static DraftList list_to_compare(const Beam *beam, DraftList likely, double seconds)
{
    const Search *search = beam->search;
    DraftList contenders = list_contenders(beam), chosen = {0};
    draft_list_add(search->arena, &chosen, search_leader(search, BAR_NONE, NULL));
    EACH (Draft *, draft, likely)
        draft_list_add(search->arena, &chosen, *draft);
    for (uint32_t i = 0; i < contenders.count; i++) {
        const Draft *draft = contenders.items[i];
        uint32_t better = 0;
        for (uint32_t j = 0; j < i; j++)
            better += contenders.items[j]->base == draft->base &&
                      !strcmp(last_kind(search, contenders.items[j]), last_kind(search, draft));
        if (better < COMPARED_OF_A_KIND)
            draft_list_add(search->arena, &chosen, contenders.items[i]);
    }
    DraftList due = {0};
    EACH (Draft *, draft, chosen)
        if ((*draft)->base && (*draft)->speed && !(*draft)->scrutiny &&
            (due.count < FEWEST_COMPARED || due.count * comparison_seconds(search) < seconds))
            PUSH(search->arena, due, *draft);
    return due;
}

// Meanwhile the other cores prepare the drafts that will be built on if all are right. True if any was compared.
static bool compare_contenders(Beam *beam)
{
    Search *search = beam->search;
    double seconds = MAX(COMPARE_PART * seconds_left(search), search->seconds.child);
    DraftList likely = choose_drafts(beam, NULL), due = list_to_compare(beam, likely, seconds);
    Errands *errands = errands_start(search, likely, ERRAND_BUILD | ERRAND_PARSE, search->fix->deadline);
    drafts_compare(search, due, SCRUTINY_ONE_LAUNCH, clock_now() + search->seconds.child + seconds);
    errands_finish(errands);
    EACH (Draft *, draft, due) {
        const char *defect = draft_defect(search, *draft);
        draft_note_judgement(search, *draft);
        draft_trace(search, *draft, defect ? defect : (*draft)->verdict.compared ? "outputs agree" : "not compared");
    }
    return due.count;
}

static bool race_queue(Beam *beam, DraftList queue)
{
    Search *search = beam->search;
    double now = clock_now(), left = seconds_left(search);
    drafts_build(search, queue, now + MIN(left, MAX(BUILD_PART * left, 0.5)), now + left);
    DraftList raced = {0};
    PUSH(search->arena, raced, original_of(search));
    EACH (Draft *, draft, beam->drafts)
        draft_list_add(search->arena, &raced, *draft);
    uint32_t needed = raced.count;
    EACH (Draft *, draft, queue)
        draft_list_add(search->arena, &raced, *draft);
    double seconds = MAX(RACE_PART * seconds_left(search), 2 + search->seconds.child); // even if the builds ran late
    if (!drafts_race(search, raced, needed, clock_now() + (left > 0 ? seconds : 0)))
        return false;
    EACH (Draft *, draft, queue) {
        const char *objection = (*draft)->base ? judge(search, (*draft)->base, *draft).objection : NULL;
        draft_note_judgement(search, *draft);
        draft_trace(search, *draft, (*draft)->is_late ? "put off" : objection ? objection : "faster");
    }
    return true;
}

// What would pay if it were accepted is proven too, so that the user is not asked to accept it in vain.
static void prove_unaccepted(Search *search)
{
    Draft *draft = search_leader(search, BAR_UNACCEPTED, NULL);
    if (draft->base && draft_prove(search, draft->base, draft))
        draft_note_judgement(search, draft);
}

// With no time for another round, the join of the last winners leads on trust: the confirmation times it.
static void trust_join(const Beam *beam)
{
    Search *search = beam->search;
    Draft *leader = search_leader(search, BAR_NONE, NULL);
    Draft *joined = leader->base ? join_with(beam, leader, list_contenders(beam), NULL) : leader;
    if (joined->speed)
        return;
    joined->speed = 1;
    joined->speed = LEAST_GAIN * draft_merit(search, leader) / draft_merit(search, joined);
}

// Its time bounds that of a draft that hangs. Meanwhile it is parsed.
static bool race_original(Search *search, DraftList original)
{
    Errands *errands = errands_start(search, original, ERRAND_PARSE, 0);
    bool ok = drafts_race(search, original, 1, clock_now());
    errands_finish(errands);
    return ok;
}

bool search_explore(Search *search)
{
    Beam beam = {.search = search};
    if (!search->fix->program.words.count)
        proposals_doubt_host(search,
                             "The edited host code makes the launch that was timed; with -- PROGRAM in place of "
                             "--launch, that would be checked.");
    PUSH(search->arena, beam.drafts, original_of(search));
    if (!race_original(search, beam.drafts))
        return false;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        EACH (Draft *, base, beam.drafts)
            expand(&beam, *base);
        DraftList queue = list_queue(&beam);
        if (queue.count && !race_queue(&beam, queue))
            return false;
        const Durations *seconds = &search->seconds;
        search->ran_late = seconds_left(search) < seconds->build + 2 * seconds->child + 4 * seconds->launch;
        if (search->ran_late)
            break;
        bool has_news = compare_contenders(&beam) || queue.count;
        choose_proven_drafts(&beam);
        EACH (Draft *, base, beam.drafts)
            has_news |= !(*base)->is_expanded;
        if (!has_news)
            break;
    }
    EACH (Draft *, draft, beam.candidates)
        draft_note_judgement(search, *draft);
    if (search->ran_late)
        trust_join(&beam);
    else
        prove_unaccepted(search);
    return true;
}
