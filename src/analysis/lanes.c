// Blocks are evaluated in order. At a loop's header each value is first hoped to be its start plus a drift that all
// lanes share; where the jump back shows otherwise, the hope is lowered and the loop is evaluated again. Only
// the values whose inputs have changed are then worked out anew.
#include "analysis/warp.h"

#include "analysis/step.h"

enum { MAX_ROUNDS = 6, MAX_ROUNDS_EVER = 12, LONGEST_WALK = 64, MOST_PASSES = 64 };

// What is believed of a value that goes round a loop. It only ever rises.
typedef struct Belief {
    uint8_t spread;     // of the drift, for a number
    uint8_t divergence; // for a predicate
    uint16_t origins;
    Drift *drift;
} Belief;

// Times count the blocks evaluated so far.
typedef struct Visit {
    uint32_t time;    // of the latest; 0 before the first
    uint8_t rounds;   // for a header
    uint8_t branch;   // the Divergence of its last instruction
    uint8_t join;     // and of the ways into it
    bool is_restless; // one of its results is unsettled
    IndexList inputs; // what its instructions read from before them; listed on the second visit
} Visit;

typedef struct Follower {
    Arena *arena;
    Warp *warp;
    uint32_t time;
    bool is_hurried;    // nothing is hoped of any loop
    Visit *visits;      // by block
    Belief **beliefs;   // by block, for the phis of a header
    uint32_t *changed;  // by ValueId: when it last did
    Trail *trails;      // likewise
    bool *is_unsettled; // likewise: it can change although its inputs do not
    IndexList found;    // room for list_inputs
} Follower;

static bool splits_forward(const Block *block)
{
    EACH (Edge *, edge, block->out)
        if ((*edge)->is_rare || (*edge)->is_back || (*edge)->kind == EDGE_CALL)
            return false;
    return block->out.count > 1;
}

// Whether lanes can arrive by different edges: looks at the branches since the dominator that are still open.
static Divergence join_divergence(const Visit *visits, const Block *join)
{
    Divergence widest = DIVERGENCE_NONE;
    EACH (Edge *, edge, join->in) {
        if ((*edge)->is_back || (*edge)->kind == EDGE_CALL)
            continue;
        const Block *block = (*edge)->from;
        widest = MAX(widest, visits[block->index].branch);
        for (int steps = 0; block != join->dominator && block->dominator; block = block->dominator, steps++) {
            Divergence divergence = steps < LONGEST_WALK ? visits[block->dominator->index].branch : DIVERGENCE_UNKNOWN;
            if (block->region != block->dominator->region || steps == LONGEST_WALK)
                widest = MAX(widest, divergence);
            if (steps == LONGEST_WALK)
                break;
        }
    }
    return widest;
}

static bool counts(const Value *phi, uint32_t edge)
{
    const Edge *way = phi->block->in.items[edge];
    return phi->inputs[edge] && !way->is_back && (phi->block->is_rare || !(way->is_rare || way->from->is_rare));
}

// What arrives by the forward edges. Rare paths compute the same things another way, so they are left out.
static Content join_inputs(Warp *warp, const Value *phi, Condition way, bool *is_defined)
{
    Content joined = {0};
    *is_defined = false;
    for (uint32_t i = 0; i < phi->block->in.count; i++) {
        if (!counts(phi, i))
            continue;
        if (register_is_predicate(phi->reg)) {
            Condition input = warp_condition(warp, phi->inputs[i]);
            joined.condition = *is_defined ? condition_mix(way, condition_mix(joined.condition, input)) : input;
        } else {
            Linear input =
                warp_number(warp, phi->inputs[i],
                            phi->block->in.items[i]->kind == EDGE_CALL ? phi->block->in.items[i]->from : phi->block);
            joined.number =
                *is_defined ? condition_choose(&warp->algebra, way, joined.number, input, phi->block->loop) : input;
        }
        *is_defined = true;
    }
    return joined;
}

static bool has_back_edge(const Block *block)
{
    EACH (Edge *, edge, block->in)
        if ((*edge)->is_back)
            return true;
    return false;
}

static Belief *belief_of(const Follower *follower, const Block *header, ValueId id)
{
    return &follower->beliefs[header->index][id - follower->warp->ssa->phis[header->index].first];
}

static Content go_round(Follower *follower, ValueId id, Content start)
{
    Warp *warp = follower->warp;
    const Value *phi = &warp->ssa->values.items[id];
    Belief *belief = belief_of(follower, phi->block, id);
    if (follower->is_hurried) {
        belief->spread = MAX(belief->spread, SPREAD_UNKNOWN);
        belief->divergence = MAX(belief->divergence, DIVERGENCE_UNKNOWN);
    }
    if (register_is_predicate(phi->reg))
        return (Content){.condition = condition_mix(start.condition, (Condition){.divergence = belief->divergence})};

    Symbol model = {.spread = belief->spread, .origins = belief->origins | ORIGIN_LOOP, .loop = phi->block->loop};
    if (belief->spread != SPREAD_UNIFORM) {
        model.spread = MAX(model.spread, linear_spread(start.number));
        model.origins |= start.number.sum->origins;
        return (Content){.number = linear_new_symbol(&warp->algebra, model)};
    }
    belief->drift = belief->drift ? belief->drift : NEW(follower->arena, Drift);
    *belief->drift = (Drift){.start = start.number, .step = linear_constant(0)};
    model.kind = SYMBOL_DRIFT;
    model.drift = belief->drift;
    return (Content){.number = linear_add(&warp->algebra, start.number, linear_new_symbol(&warp->algebra, model))};
}

static void begin_value(Follower *follower, ValueId id)
{
    follower->warp->algebra.trail = &follower->trails[id];
    follower->warp->has_left_loop = false;
}

static void finish_value(Follower *follower, ValueId id, const Content *content, bool is_known)
{
    Warp *warp = follower->warp;
    Content *old = &warp->contents[id];
    bool is_same = is_known == warp->is_known[id] && (register_is_predicate(warp->ssa->values.items[id].reg)
                                                          ? condition_equal(old->condition, content->condition)
                                                          : linear_equal(old->number, content->number));
    if (!is_same)
        follower->changed[id] = follower->time;
    *old = *content;
    warp->is_known[id] = is_known;
    warp->algebra.trail = NULL;
    follower->is_unsettled[id] = warp->has_left_loop;
}

static bool is_stale(const Follower *follower, ValueId id, uint32_t since)
{
    const Ssa *ssa = follower->warp->ssa;
    const Value *value = &ssa->values.items[id];
    if (!since || follower->is_unsettled[id])
        return true;
    uint32_t latest = 0;
    for (uint32_t i = 0, count = value_input_count(value); i < count; i++)
        latest = MAX(latest, follower->changed[value->inputs[i]]);
    if (value->kind != VALUE_PHI)
        EACH (const Use, use, ssa->uses[value->instruction])
            latest = MAX(latest, follower->changed[use->value]);
    return latest > since;
}

static void evaluate_phis(Follower *follower, const Block *block, Visit *visit)
{
    Warp *warp = follower->warp;
    ValueRange phis = warp->ssa->phis[block->index];
    Condition way = condition_opaque(SPREAD_UNIFORM, ORIGIN_OTHER);
    way.divergence = join_divergence(follower->visits, block);
    bool is_header = has_back_edge(block);
    if (is_header && !visit->time)
        follower->beliefs[block->index] = NEW_ARRAY(follower->arena, Belief, phis.end - phis.first);
    uint32_t since = follower->is_hurried || way.divergence != visit->join ? 0 : visit->time;
    visit->join = way.divergence;
    for (ValueId id = phis.first; id < phis.end; id++) {
        const Value *phi = &warp->ssa->values.items[id];
        if (phi->kind != VALUE_PHI || !is_stale(follower, id, since))
            continue;
        bool is_known = false;
        begin_value(follower, id);
        Content content = join_inputs(warp, phi, way, &is_known);
        if (is_header && is_known)
            content = go_round(follower, id, content);
        finish_value(follower, id, &content, is_known);
    }
}

static void list_inputs(Follower *follower, const Block *block, Visit *visit)
{
    const Ssa *ssa = follower->warp->ssa;
    ValueId first = ssa->defined[block->first].first, end = ssa->defined[block->end - 1].end;
    IndexList *found = &follower->found;
    found->count = 0;
    for (uint32_t i = block->first; i < block->end; i++)
        EACH (const Use, use, ssa->uses[i])
            if (use->value < first || use->value >= end)
                PUSH(follower->arena, *found, use->value);
    for (const Value *value = &ssa->values.items[first]; value < &ssa->values.items[end]; value++)
        if (value->kind == VALUE_MERGE && (value->inputs[1] < first || value->inputs[1] >= end))
            PUSH(follower->arena, *found, value->inputs[1]);
    visit->inputs.items = arena_copy(follower->arena, found->items, found->count * sizeof(ValueId));
    visit->inputs.count = found->count;
}

static bool has_news(Follower *follower, const Block *block, Visit *visit)
{
    if (!visit->time || visit->is_restless)
        return true;
    if (!visit->inputs.items)
        list_inputs(follower, block, visit);
    uint32_t latest = 0;
    EACH (const ValueId, input, visit->inputs)
        latest = MAX(latest, follower->changed[*input]);
    return latest > visit->time;
}

// False if its instructions give what they gave before.
static bool evaluate_block(Follower *follower, const Block *block)
{
    Warp *warp = follower->warp;
    const Ssa *ssa = warp->ssa;
    Visit *visit = &follower->visits[block->index];
    follower->time++;
    if (ssa->phis[block->index].first < ssa->phis[block->index].end)
        evaluate_phis(follower, block, visit);
    if (!has_news(follower, block, visit)) {
        visit->time = follower->time;
        return false;
    }
    visit->is_restless = false;
    for (ValueId id = ssa->defined[block->first].first; id < ssa->defined[block->end - 1].end; id++) {
        if (!is_stale(follower, id, visit->time))
            continue;
        begin_value(follower, id);
        Content content = evaluate_value(warp, &ssa->values.items[id]);
        finish_value(follower, id, &content, true);
        visit->is_restless |= follower->is_unsettled[id];
    }
    visit->time = follower->time;
    return true;
}

static void record_step(Warp *warp, Drift *drift, Linear now, Linear next, const Loop *loop)
{
    drift->step = linear_subtract(&warp->algebra, next, now);
    drift->is_steady = !loop || linear_changes_in(drift->step, loop) != loop;
    for (uint32_t growth = 2; growth <= 16 && !drift->is_steady; growth *= 2)
        if (linear_equal(next, linear_scale(&warp->algebra, now, growth)))
            drift->growth = growth;
}

// Says whether the belief had to rise.
static bool test_belief(Follower *follower, ValueId id, ValueId again, const Block *latch, bool gives_up)
{
    // These say where a value may lead; the others are the same for all drifts, or come with the start.
    enum { TELLING = ORIGIN_WARP | ORIGIN_BLOCK | ORIGIN_MEMORY | ORIGIN_TYPICAL };
    Warp *warp = follower->warp;
    const Value *phi = &warp->ssa->values.items[id];
    Belief *belief = belief_of(follower, phi->block, id), before = *belief;
    if (register_is_predicate(phi->reg)) {
        Divergence divergence = gives_up ? DIVERGENCE_UNKNOWN : warp_condition(warp, again).divergence;
        belief->divergence = MAX(belief->divergence, divergence);
        follower->is_unsettled[id] |= belief->divergence != before.divergence;
        return belief->divergence > MAX(before.divergence, warp->contents[id].condition.divergence);
    }
    Linear now = warp->contents[id].number, next = warp_number(warp, again, latch);
    Spread spread = linear_spread(next);
    if (belief->spread == SPREAD_UNIFORM) {
        record_step(warp, belief->drift, now, next, phi->block->loop);
        spread = linear_spread(belief->drift->step);
        spread = gives_up && !belief->drift->is_steady ? SPREAD_UNKNOWN : spread;
    }
    if (spread != SPREAD_UNIFORM)
        belief->spread =
            MAX(belief->spread, spread == SPREAD_UNKNOWN || spread == SPREAD_STRIDED ? SPREAD_UNKNOWN : SPREAD_DATA);
    belief->origins |= next.sum->origins & TELLING;
    follower->is_unsettled[id] |= belief->spread != before.spread || belief->origins != before.origins;
    bool spreads_more = belief->spread != before.spread && belief->spread > now.sum->spread;
    return spreads_more || (belief->spread && !before.spread) || belief->origins & ~now.sum->origins;
}

static bool test_header(Follower *follower, const Edge *back)
{
    const Ssa *ssa = follower->warp->ssa;
    uint32_t edge = back->place;
    uint8_t *rounds = &follower->visits[back->to->index].rounds;
    bool changed = false;
    for (ValueId id = ssa->phis[back->to->index].first; id < ssa->phis[back->to->index].end; id++) {
        const Value *phi = &ssa->values.items[id];
        if (phi->kind == VALUE_PHI && follower->warp->is_known[id] && phi->inputs[edge])
            changed |= test_belief(follower, id, phi->inputs[edge], back->from, *rounds >= MAX_ROUNDS);
    }
    return changed && *rounds < MAX_ROUNDS_EVER && ++*rounds;
}

static void note_branch(Follower *follower, const Block *block)
{
    if (block->out.count == 1 && block->out.items[0]->to->loop == block->loop)
        return;
    Divergence divergence = warp_branch(follower->warp, block).divergence;
    follower->visits[block->index].branch = splits_forward(block) ? divergence : DIVERGENCE_NONE;
    if (!block->loop || divergence < DIVERGENCE_UNKNOWN)
        return;
    EACH (Edge *, edge, block->out)
        for (Loop *loop = block->loop; !(*edge)->is_rare && !loop_contains(loop, (*edge)->to->loop);
             loop = loop->parent)
            loop->is_divergent = true;
}

// False if it would take more than MOST_PASSES times the work of one pass.
static bool follow_blocks(Follower *follower)
{
    const Cfg *cfg = follower->warp->ssa->cfg;
    uint64_t work = 0, most_work = MOST_PASSES * (uint64_t)cfg->kernel->code.count;
    for (uint32_t at = 0; at < cfg->blocks.count;) {
        const Block *block = cfg->blocks.items[at++];
        work += block->end - block->first;
        if (work > most_work)
            return false;
        if (evaluate_block(follower, block))
            note_branch(follower, block);
        EACH (Edge *, edge, block->out)
            if ((*edge)->is_back && !follower->is_hurried && test_header(follower, *edge))
                at = MIN(at, (*edge)->to->index);
    }
    return true;
}

Warp *lanes_follow(Arena *arena, const Ssa *ssa, const LaunchConfig *config)
{
    const Cfg *cfg = ssa->cfg;
    Warp *warp = NEW(arena, Warp);
    *warp = (Warp){.algebra = algebra_new(arena),
                   .ssa = ssa,
                   .kernel = cfg->kernel,
                   .config = config,
                   .contents = NEW_ARRAY(arena, Content, ssa->values.count),
                   .is_known = NEW_ARRAY(arena, bool, ssa->values.count)};
    Follower follower = {.arena = arena,
                         .warp = warp,
                         .visits = NEW_ARRAY(arena, Visit, cfg->blocks.count),
                         .beliefs = NEW_ARRAY(arena, Belief *, cfg->blocks.count),
                         .changed = NEW_ARRAY(arena, uint32_t, ssa->values.count),
                         .trails = NEW_ARRAY(arena, Trail, ssa->values.count),
                         .is_unsettled = NEW_ARRAY(arena, bool, ssa->values.count)};
    if (cfg->is_flattened || !follow_blocks(&follower)) {
        warp->is_cut_short = follower.is_hurried = true;
        follow_blocks(&follower);
    }
    return warp;
}
