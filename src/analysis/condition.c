#include "analysis/condition.h"

static const uint32_t ALL_LANES = UINT32_MAX;

// Chances where the values are unknown.
static const float IN_RANGE = 0.95F, EVEN = 0.5F, ONE_CASE = 0.3F, SOME_LANE = 0.75F, NEEDLE = 0.01F;

// A constant up to this is a flag or a lower bound, not a size or a key.
enum { SMALL = 64 };

bool condition_equal(Condition a, Condition b)
{
    return a.lanes[false] == b.lanes[false] && a.lanes[true] == b.lanes[true] && a.chance[false] == b.chance[false] &&
           a.chance[true] == b.chance[true] && a.divergence == b.divergence && a.origins == b.origins;
}

static Condition with_chance(float chance, Divergence divergence, unsigned origins)
{
    return (Condition){{ALL_LANES, ALL_LANES}, {1 - chance, chance}, divergence, (uint16_t)origins};
}

Condition condition_opaque(Spread spread, unsigned origins)
{
    if (spread == SPREAD_DATA)
        return (Condition){{ALL_LANES, ALL_LANES}, {SOME_LANE, SOME_LANE}, DIVERGENCE_DATA, (uint16_t)origins};
    return with_chance(EVEN, spread == SPREAD_UNIFORM ? DIVERGENCE_NONE : DIVERGENCE_UNKNOWN, origins);
}

Condition condition_and(Condition a, Condition b)
{
    if (!a.lanes[true] || !b.lanes[true])
        return condition_constant(false);
    uint32_t both = a.lanes[true] & b.lanes[true];
    return (Condition){{a.lanes[false] | b.lanes[false], both ? both : a.lanes[true]},
                       {1 - (1 - a.chance[false]) * (1 - b.chance[false]), a.chance[true] * b.chance[true]},
                       MAX(a.divergence, b.divergence),
                       a.origins | b.origins};
}

Condition condition_or(Condition a, Condition b)
{
    return condition_not(condition_and(condition_not(a), condition_not(b)));
}

Condition condition_mix(Condition a, Condition b)
{
    Divergence divergence = MAX(a.divergence, b.divergence);
    if (divergence == DIVERGENCE_DATA)
        return condition_opaque(SPREAD_DATA, a.origins | b.origins);
    return with_chance(EVEN, divergence == DIVERGENCE_LANES ? DIVERGENCE_UNKNOWN : divergence, a.origins | b.origins);
}

static uint32_t lanes_where(Linear a, uint32_t a_shift, unsigned relation, Linear b, uint32_t b_shift, bool is_signed)
{
    uint32_t lanes = 0, bias = is_signed ? 1U << 31 : 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t x = linear_lane(a, lane) + a_shift + bias, y = linear_lane(b, lane) + b_shift + bias;
        lanes |= (uint32_t)((relation & (x < y    ? RELATION_LESS
                                         : x == y ? RELATION_EQUAL
                                                  : RELATION_GREATER)) != 0)
                 << lane;
    }
    return lanes;
}

// What the value gains from one warp of the block to the next.
static uint32_t warp_step(Linear a)
{
    uint32_t step = 0;
    EACH (const Term, term, *a.sum)
        if (!step || llabs((int32_t)term->scale) < llabs((int32_t)step))
            step = term->scale;
    return step;
}

// Both sides follow from the thread's place in its block, so try each warp.
static Condition compare_places(Linear a, unsigned relation, Linear b, bool is_signed)
{
    uint32_t warps = MIN(MAX(MAX(linear_choices(a), linear_choices(b)), 1), WARP_SIZE);
    uint32_t a_step = warp_step(a), b_step = warp_step(b);
    Condition condition = {.origins = a.sum->origins | b.sum->origins};
    for (uint32_t warp = 0; warp < warps; warp++) {
        uint32_t holds = lanes_where(a, warp * a_step, relation, b, warp * b_step, is_signed);
        const uint32_t lanes[2] = {~holds, holds};
        for (int outcome = 0; outcome < 2; outcome++) {
            condition.chance[outcome] += lanes[outcome] ? 1.F / (float)warps : 0;
            condition.lanes[outcome] = condition.lanes[outcome] ? condition.lanes[outcome] : lanes[outcome];
        }
        if (holds && ~holds)
            condition.divergence = DIVERGENCE_LANES;
    }
    // We may not have tried the right warps, so no outcome is ruled out.
    for (int outcome = 0; outcome < 2 && condition.origins; outcome++)
        if (!condition.lanes[outcome]) {
            condition.lanes[outcome] = ALL_LANES;
            condition.chance[outcome] = 1 - IN_RANGE;
        }
    return condition;
}

static bool is_small(Linear a)
{
    return linear_is_constant(a) && llabs((int32_t)a.constant) <= SMALL;
}

static bool has_few_choices(Linear a)
{
    return a.sum->count && linear_choices(a) && linear_choices(a) <= UINT16_MAX;
}

static Condition test_equal(Linear a, Linear b, Linear difference)
{
    unsigned origins = a.sum->origins | b.sum->origins;
    Spread spread = linear_is_scrambled(difference) ? SPREAD_DATA : linear_spread(difference);
    if (spread == SPREAD_UNIFORM)
        return with_chance(origins & ORIGIN_BLOCK ? 1 - IN_RANGE : ONE_CASE, DIVERGENCE_NONE, origins);
    if (spread == SPREAD_PATTERN) {
        // Only lanes with equal values can match together: usually that elects one.
        uint32_t elected = lanes_where(difference, 0, RELATION_EQUAL, linear_constant(difference.constant), 0, false);
        float chance = origins & ORIGIN_BLOCK && !has_few_choices(difference) ? 1 - IN_RANGE : 1;
        return (Condition){{ALL_LANES, elected}, {1, chance}, DIVERGENCE_LANES, (uint16_t)origins};
    }
    Condition condition = condition_opaque(spread, origins);
    bool has_key = linear_is_constant(a) || linear_is_constant(b);
    if ((spread == SPREAD_DATA || has_key) && !is_small(a) && !is_small(b) && !has_few_choices(a) &&
        !has_few_choices(b)) {
        condition.chance[true] = NEEDLE;
        condition.chance[false] = 1;
    }
    return condition;
}

// How much a value looks like an index, as against its bound.
static int index_rank(Linear a)
{
    if (linear_spread(a) != SPREAD_UNIFORM)
        return 3;
    return a.sum->origins & (ORIGIN_WARP | ORIGIN_BLOCK | ORIGIN_LOOP) ? 2 : a.sum->count ? 1 : 0;
}

// An index is mostly within its bounds, and a size is mostly above a small constant.
static Condition test_less(Linear a, Linear b, Linear difference)
{
    unsigned origins = a.sum->origins | b.sum->origins;
    Spread spread = linear_is_scrambled(difference) ? SPREAD_DATA : linear_spread(difference);
    if (spread >= SPREAD_UNKNOWN)
        return condition_opaque(spread, origins);
    int order = COMPARE(index_rank(a), index_rank(b));
    if (is_small(a) || is_small(b))
        order = origins & ORIGIN_LOOP && (int32_t)(is_small(a) ? a : b).constant > 1 ? 0 : is_small(a) ? 1 : -1;
    float chance = !order || has_few_choices(difference) ? EVEN : order > 0 ? IN_RANGE : 1 - IN_RANGE;
    return with_chance(chance, spread == SPREAD_UNIFORM ? DIVERGENCE_NONE : DIVERGENCE_EDGE, origins);
}

Condition condition_compare(Algebra *algebra, Linear a, unsigned relation, Linear b, bool is_signed)
{
    if (!((a.sum->origins | b.sum->origins) & ~ORIGIN_WARP) && MAX(a.sum->spread, b.sum->spread) == SPREAD_UNIFORM)
        return compare_places(a, relation, b, is_signed);
    GapRoom room;
    Linear difference = linear_gap(algebra, a, b, &room);
    if (relation == RELATION_EQUAL)
        return test_equal(a, b, difference);
    if (relation == (RELATION_LESS | RELATION_GREATER))
        return condition_not(test_equal(a, b, difference));
    return relation & RELATION_LESS ? test_less(a, b, difference) : condition_not(test_less(a, b, difference));
}

static Linear blend_lanes(Algebra *algebra, uint32_t takes_a, Linear a, Linear b)
{
    uint32_t values[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        values[lane] = linear_lane(takes_a >> lane & 1 ? a : b, lane);
    Linear blend = linear_from_lanes(algebra, values);
    blend.sum = a.sum;
    return blend;
}

// Which side gives the lanes of a typical warp: 1 for a, -1 for b, 0 if neither.
static int typical_side(Condition condition, Linear a, Linear b, Linear difference)
{
    Spread a_spread = linear_spread(a), b_spread = linear_spread(b);
    int likelier = condition.chance[true] >= condition.chance[false] ? 1 : -1;
    if (linear_spread(difference) == SPREAD_UNIFORM)
        return likelier;
    if (MAX(a_spread, b_spread) >= SPREAD_UNKNOWN)
        return 0;
    if (a_spread == SPREAD_UNIFORM || b_spread == SPREAD_UNIFORM) // a clamp, or a stand-in for the edge
        return a_spread == SPREAD_UNIFORM ? -1 : 1;
    return MAX(condition.chance[true], condition.chance[false]) > EVEN ? likelier : 0;
}

Linear condition_choose(Algebra *algebra, Condition condition, Linear a, Linear b, const Loop *loop)
{
    if (linear_equal(a, b) || !condition.lanes[false] || !condition.lanes[true])
        return condition.lanes[true] ? a : b;
    Symbol model = {.origins = condition.origins | a.sum->origins | b.sum->origins | ORIGIN_OTHER, .loop = loop};
    if (linear_choices(a) && linear_choices(b))
        model.choices = (uint32_t)MIN((uint64_t)linear_choices(a) + linear_choices(b), UINT32_MAX);

    bool splits_lanes = condition.divergence == DIVERGENCE_LANES && !(condition.lanes[true] & condition.lanes[false]);
    if (splits_lanes && a.sum == b.sum && !condition.origins)
        return blend_lanes(algebra, condition.lanes[true], a, b);

    GapRoom room;
    Linear difference = linear_gap(algebra, a, b, &room);
    int side = condition.divergence <= DIVERGENCE_EDGE ? typical_side(condition, a, b, difference) : 0;
    if (side) {
        bool is_exact = condition.divergence == DIVERGENCE_NONE && linear_spread(difference) == SPREAD_UNIFORM;
        model.origins |= is_exact ? 0 : ORIGIN_TYPICAL;
        model.alignment = (uint8_t)linear_alignment(difference);
        model.choices = linear_is_constant(difference) ? 2 : 0;
        return linear_add(algebra, side > 0 ? a : b, linear_new_symbol(algebra, model));
    }
    bool is_data = condition.divergence == DIVERGENCE_DATA || MAX(linear_spread(a), linear_spread(b)) == SPREAD_DATA;
    model.spread = is_data ? SPREAD_DATA : SPREAD_UNKNOWN;
    model.choices = a.lanes || b.lanes ? 0 : model.choices;
    return linear_new_symbol(algebra, model);
}

unsigned relation_of(const Instruction *in)
{
    bool differs = has_modifier(in, MOD_NE);
    return (differs || has_modifier(in, MOD_LT) || has_modifier(in, MOD_LE) ? RELATION_LESS : 0) |
           (has_modifier(in, MOD_EQ) || has_modifier(in, MOD_LE) || has_modifier(in, MOD_GE) ? RELATION_EQUAL : 0) |
           (differs || has_modifier(in, MOD_GT) || has_modifier(in, MOD_GE) ? RELATION_GREATER : 0);
}
