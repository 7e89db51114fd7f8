// Blocks are evaluated in order. At a loop's header each value is first hoped to be its start plus a drift that all
// lanes share; where the jump back shows otherwise, the hope is lowered and the loop is evaluated again.
#include "analysis/lanes.h"

#include "analysis/evaluate.h"

enum { MAX_ROUNDS = 6, MAX_ROUNDS_EVER = 12, LONGEST_WALK = 64 };

// What is believed of a value that goes round a loop. It only ever rises.
typedef struct Belief {
    uint8_t spread;     // of the drift, for a number
    uint8_t divergence; // for a predicate
    uint16_t origins;
    Drift *drift;
} Belief;

typedef struct Follower {
    Arena *arena;
    Warp *warp;
    Belief *beliefs; // by ValueId
    uint8_t *rounds; // by block
} Follower;

static Divergence branch_divergence(const Warp *warp, const Block *block)
{
    EACH (Edge *, edge, block->out)
        if ((*edge)->is_rare || (*edge)->is_back || (*edge)->kind == EDGE_CALL)
            return DIVERGENCE_NONE;
    return block->out.count > 1 ? warp_branch(warp, block).divergence : DIVERGENCE_NONE;
}

// Whether lanes can arrive by different edges: looks at the branches since the dominator that are still open.
static Condition join_condition(const Warp *warp, const Block *join)
{
    Condition condition = condition_opaque(SPREAD_UNIFORM, ORIGIN_OTHER);
    EACH (Edge *, edge, join->in) {
        if ((*edge)->is_back || (*edge)->kind == EDGE_CALL)
            continue;
        const Block *block = (*edge)->from;
        condition.divergence = MAX(condition.divergence, branch_divergence(warp, block));
        for (int steps = 0; block != join->dominator && block->dominator; block = block->dominator, steps++) {
            Divergence divergence =
                steps < LONGEST_WALK ? branch_divergence(warp, block->dominator) : DIVERGENCE_UNKNOWN;
            if (block->region != block->dominator->region || steps == LONGEST_WALK)
                condition.divergence = MAX(condition.divergence, divergence);
            if (steps == LONGEST_WALK)
                break;
        }
    }
    return condition;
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

static Content go_round(Follower *follower, ValueId id, Content start)
{
    Warp *warp = follower->warp;
    const Value *phi = &warp->ssa->values.items[id];
    Belief *belief = &follower->beliefs[id];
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

static void evaluate_block(Follower *follower, const Block *block)
{
    Warp *warp = follower->warp;
    ValueRange phis = warp->ssa->phis[block->index];
    Condition way = phis.first < phis.end ? join_condition(warp, block) : condition_constant(true);
    bool is_header = has_back_edge(block);
    for (ValueId id = phis.first; id < phis.end; id++) {
        const Value *phi = &warp->ssa->values.items[id];
        if (phi->kind != VALUE_PHI)
            continue;
        warp->contents[id] = join_inputs(warp, phi, way, &warp->is_known[id]);
        if (is_header && warp->is_known[id])
            warp->contents[id] = go_round(follower, id, warp->contents[id]);
    }
    for (uint32_t i = block->first; i < block->end; i++)
        evaluate_instruction(warp, i);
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
    Belief *belief = &follower->beliefs[id], before = *belief;
    if (register_is_predicate(phi->reg)) {
        Divergence divergence = gives_up ? DIVERGENCE_UNKNOWN : warp_condition(warp, again).divergence;
        belief->divergence = MAX(belief->divergence, divergence);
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
    bool spreads_more = belief->spread != before.spread && belief->spread > now.sum->spread;
    return spreads_more || (belief->spread && !before.spread) || belief->origins & ~now.sum->origins;
}

static bool test_header(Follower *follower, const Edge *back)
{
    const Ssa *ssa = follower->warp->ssa;
    uint32_t edge = 0;
    while (back->to->in.items[edge] != back)
        edge++;
    uint8_t *rounds = &follower->rounds[back->to->index];
    bool changed = false;
    for (ValueId id = ssa->phis[back->to->index].first; id < ssa->phis[back->to->index].end; id++) {
        const Value *phi = &ssa->values.items[id];
        if (phi->kind == VALUE_PHI && follower->warp->is_known[id] && phi->inputs[edge])
            changed |= test_belief(follower, id, phi->inputs[edge], back->from, *rounds >= MAX_ROUNDS);
    }
    return changed && *rounds < MAX_ROUNDS_EVER && ++*rounds;
}

static void note_divergent_exits(const Warp *warp, const Block *block)
{
    if (!block->loop || warp_branch(warp, block).divergence < DIVERGENCE_UNKNOWN)
        return;
    EACH (Edge *, edge, block->out)
        for (Loop *loop = block->loop; !(*edge)->is_rare && !loop_contains(loop, (*edge)->to->loop);
             loop = loop->parent)
            loop->is_divergent = true;
}

Warp *lanes_follow(Arena *arena, const Ssa *ssa, const Shape *shape)
{
    const Cfg *cfg = ssa->cfg;
    Warp *warp = NEW(arena, Warp);
    *warp = (Warp){algebra_new(arena),
                   ssa,
                   cfg->kernel,
                   arch_facts(cfg->kernel->cubin->arch.sm),
                   shape,
                   NEW_ARRAY(arena, Content, ssa->values.count),
                   NEW_ARRAY(arena, bool, ssa->values.count)};
    Follower follower = {arena, warp, NEW_ARRAY(arena, Belief, ssa->values.count),
                         NEW_ARRAY(arena, uint8_t, cfg->blocks.count)};

    for (uint32_t at = 0; at < cfg->blocks.count;) {
        const Block *block = cfg->blocks.items[at++];
        evaluate_block(&follower, block);
        note_divergent_exits(warp, block);
        EACH (Edge *, edge, block->out)
            if ((*edge)->is_back && test_header(&follower, *edge))
                at = MIN(at, (*edge)->to->index);
    }
    return warp;
}
