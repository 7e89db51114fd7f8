#include "analysis/bits.h"

#include <math.h>

uint32_t bits_look_up(uint8_t table, const uint32_t x[3])
{
    uint32_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? x[0] : ~x[0]) & (row & 2 ? x[1] : ~x[1]) & (row & 1 ? x[2] : ~x[2]);
    return result;
}

uint32_t bits_permute(const uint32_t x[3])
{
    uint64_t bytes = (uint64_t)x[2] << 32 | x[0];
    uint32_t result = 0;
    for (unsigned i = 0; i < 4; i++) {
        unsigned selector = x[1] >> 4 * i, byte = bytes >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint32_t compute(const BitOperation *operation, const uint32_t x[3])
{
    uint64_t pair = (uint64_t)x[2] << 32 | x[0];
    unsigned amount = operation->wraps ? x[1] & 31 : MIN(x[1], 63);
    switch (operation->kind) {
    case BITS_TABLE: return bits_look_up(operation->table, x);
    case BITS_PERMUTE: return bits_permute(x);
    case BITS_MULTIPLY_HIGH:
        return (uint32_t)((operation->is_signed ? (uint64_t)((int64_t)(int32_t)x[0] * (int32_t)x[1])
                                                : (uint64_t)x[0] * x[1]) >>
                          32);
    case BITS_SHIFT_LEFT: pair <<= amount; break;
    case BITS_SHIFT_RIGHT: pair = operation->is_signed ? (uint64_t)((int64_t)pair >> amount) : pair >> amount; break;
    }
    return (uint32_t)(operation->gives_high_word ? pair >> 32 : pair);
}

// The rows of a truth table in which each input is clear.
static const uint8_t ROWS_WITHOUT[3] = {0x0f, 0x33, 0x55};

static unsigned rows_changed_by(uint8_t table, unsigned input)
{
    return (table ^ table >> (4 >> input)) & ROWS_WITHOUT[input];
}

// For a table that ignores an input, the register named there means nothing.
static void drop_unused_inputs(BitOperation *operation)
{
    for (unsigned i = 0; i < 3; i++)
        if (!rows_changed_by(operation->table, i))
            operation->inputs[i] = linear_constant(0);
}

static uint32_t high_bits(unsigned alignment)
{
    return alignment < 32 ? UINT32_MAX << alignment : 0;
}

// The bits of an input that its symbols can change. Where the lanes straddle a multiple of the symbols' alignment,
// a carry may come too.
static uint32_t unknown_bits(Linear a, bool *carries)
{
    uint32_t high = high_bits(a.sum->alignment);
    int64_t low = a.constant & ~high;
    *carries = a.lanes && (low + a.lanes->lowest < 0 || low + a.lanes->highest > ~high);
    return high;
}

// What the result's bits do when the unknown bits of one input go from all clear to all set.
static void probe(const BitOperation *operation, unsigned input, uint32_t unknown, uint32_t *clear, uint32_t *set)
{
    uint32_t x[3] = {operation->inputs[0].constant, operation->inputs[1].constant, operation->inputs[2].constant};
    x[input] &= ~unknown;
    *clear = compute(operation, x);
    x[input] |= unknown;
    *set = compute(operation, x);
}

// Setting bits that are known to be clear, or flipping all, is addition. Compilers write `2 * i + 1` so.
static bool as_addition(Algebra *algebra, const BitOperation *operation, unsigned input, Linear *result)
{
    Linear a = operation->inputs[input];
    uint32_t clear = 0, set = 0;
    probe(operation, input, UINT32_MAX, &clear, &set);
    if (clear == UINT32_MAX && !set) {
        *result = linear_subtract(algebra, linear_constant(UINT32_MAX), a);
        return true;
    }
    uint32_t used = high_bits(linear_alignment(a));
    if ((clear & used) || (set & used) != used)
        return false;
    *result = linear_add(algebra, a, linear_constant(clear));
    return true;
}

static Linear typical_lanes(Algebra *algebra, const BitOperation *operation)
{
    enum { HEADROOM = 1 << 20 }; // keeps `i - 1` from wrapping, as it would only in the first warp
    uint32_t values[WARP_SIZE], x[3];
    bool has_lanes = operation->inputs[0].lanes || operation->inputs[1].lanes || operation->inputs[2].lanes;
    for (unsigned lane = 0; lane < (has_lanes ? WARP_SIZE : 1); lane++) {
        for (unsigned i = 0; i < 3; i++) {
            Linear a = operation->inputs[i];
            x[i] = linear_lane(a, lane) +
                   (a.lanes && a.sum->origins & ~ORIGIN_WARP && (int32_t)a.constant < 0 ? HEADROOM : 0);
        }
        values[lane] = compute(operation, x);
    }
    return has_lanes ? linear_from_lanes(algebra, values) : linear_constant(values[0]);
}

typedef struct BitFacts {
    Symbol model;
    unsigned symbolic, variable; // counts of inputs
    unsigned last_variable;
    bool has_lanes, has_unknown_control;
} BitFacts;

static BitFacts survey_inputs(const BitOperation *operation, const Loop *loop)
{
    BitFacts survey = {0};
    for (unsigned i = 0; i < 3; i++) {
        Linear a = operation->inputs[i];
        if (linear_is_constant(a))
            continue;
        const Loop *changes = linear_changes_in(a, loop);
        survey.model.loop = loop_contains(survey.model.loop, changes) ? changes : survey.model.loop;
        survey.model.origins |= a.sum->origins;
        survey.model.spread = MAX(survey.model.spread, linear_is_scrambled(a) ? SPREAD_DATA : a.sum->spread);
        survey.symbolic += a.sum->count != 0;
        survey.variable++;
        survey.last_variable = i;
        survey.has_lanes |= a.lanes != NULL;
        survey.has_unknown_control |= a.sum->count && !a.lanes;
    }
    return survey;
}

static uint32_t fewer_choices(uint32_t a, uint32_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

// With one variable input, and each bit of the result copied from one bit of it, we can tell which bits are unknown.
static Linear apply_to_one(Algebra *algebra, const BitOperation *operation, BitFacts survey)
{
    Linear a = operation->inputs[survey.last_variable];
    bool carries = false, is_uniform = survey.model.spread == SPREAD_UNIFORM;
    uint32_t clear = 0, set = 0, unknown = unknown_bits(a, &carries);
    unknown = linear_is_scrambled(a) ? UINT32_MAX : unknown;
    probe(operation, survey.last_variable, unknown, &clear, &set);
    uint32_t changed = clear ^ set;
    if (!changed)
        return typical_lanes(algebra, operation);

    Symbol model = survey.model;
    unsigned alignment = (unsigned)__builtin_ctz(changed);
    model.choices = changed == UINT32_MAX ? 0 : 1U << __builtin_popcount(changed);
    if (!a.lanes || is_uniform)
        model.choices = fewer_choices(model.choices, linear_choices(a));
    if (!is_uniform) {
        model.spread = MAX(model.spread, SPREAD_UNKNOWN);
        model.alignment = (uint8_t)MIN(alignment, linear_alignment(typical_lanes(algebra, operation)));
        model.choices = a.lanes && unknown != UINT32_MAX ? 0 : model.choices;
        return linear_new_symbol(algebra, model);
    }
    model.origins |= carries ? ORIGIN_TYPICAL : 0;
    Linear rest = linear_scale(algebra, linear_new_symbol(algebra, model), 1U << alignment);
    return linear_add(algebra, typical_lanes(algebra, operation), rest);
}

static bool holds_high_product(Linear a)
{
    EACH (const Term, term, *a.sum)
        if (term->symbol->is_high_product && term->scale == 1)
            return true;
    return false;
}

// (mulhi(i, multiplier) + i) >> shift divides by a run-time number, for which the host worked the two out.
static bool ends_division(const BitOperation *operation)
{
    const Linear *inputs = operation->inputs;
    return operation->kind == BITS_SHIFT_RIGHT && inputs[1].sum->count && !inputs[1].lanes &&
           holds_high_product(inputs[operation->gives_high_word ? 2 : 0]);
}

// Whether a run-time value selects the bits of one input that are mixed into another, as in `piece ^ (row & mask)`.
// The lanes' pattern then depends on it. An XOR with the value itself only moves them all alike.
static bool mixes_under_mask(const BitOperation *operation)
{
    unsigned with_lanes = 0, control = 0;
    for (unsigned i = 0; i < 3; i++) {
        with_lanes += operation->inputs[i].lanes != NULL;
        control = operation->inputs[i].lanes ? control : i;
    }
    if (operation->kind != BITS_TABLE || with_lanes != 2 || !operation->inputs[control].sum->count)
        return false;
    return rows_changed_by(operation->table, control) != ROWS_WITHOUT[control];
}

// Whether a constant masks off the bits in which lanes differ, whatever the run-time input is: `row | (tid & 32)`.
static bool drops_lanes(const BitOperation *operation, BitFacts survey)
{
    bool is_same = operation->kind == BITS_TABLE && survey.variable == 2;
    for (unsigned lane = 1; is_same && lane < WARP_SIZE; lane++) {
        uint32_t first[3], own[3];
        for (unsigned i = 0; i < 3; i++) {
            Linear a = operation->inputs[i];
            bool is_control = a.sum->count && !a.lanes;
            first[i] = is_control ? ~a.constant : linear_lane(a, 0);
            own[i] = is_control ? ~a.constant : linear_lane(a, lane);
        }
        is_same = compute(operation, first) == compute(operation, own);
    }
    return is_same;
}

Linear bits_apply(Algebra *algebra, BitOperation operation, const Loop *loop)
{
    if (operation.kind == BITS_TABLE)
        drop_unused_inputs(&operation);
    BitFacts survey = survey_inputs(&operation, loop);
    if (!survey.symbolic)
        return typical_lanes(algebra, &operation);

    Linear result;
    bool moves_bits =
        operation.kind == BITS_TABLE || (operation.kind != BITS_MULTIPLY_HIGH && !operation.inputs[1].sum->count);
    if (survey.variable == 1 && operation.kind == BITS_TABLE &&
        as_addition(algebra, &operation, survey.last_variable, &result))
        return result;
    if (survey.variable == 1 && moves_bits)
        return apply_to_one(algebra, &operation, survey);

    Symbol model = survey.model;
    model.origins |= ORIGIN_OTHER | (survey.has_lanes ? ORIGIN_TYPICAL : 0) |
                     (operation.kind == BITS_MULTIPLY_HIGH ? ORIGIN_QUOTIENT : 0);
    if (model.spread == SPREAD_UNIFORM && ends_division(&operation)) {
        model.origins |= ORIGIN_FAST_DIVISION;
        return linear_new_symbol(algebra, model);
    }
    model.is_high_product = operation.kind == BITS_MULTIPLY_HIGH && survey.has_unknown_control;
    if (model.spread == SPREAD_UNIFORM && !mixes_under_mask(&operation) &&
        (moves_bits || !survey.has_lanes || operation.kind == BITS_MULTIPLY_HIGH)) {
        // A run-time divisor is taken to be large, so that a warp shares one quotient. No such guess holds for a mask.
        result = typical_lanes(algebra, &operation);
        if (result.lanes || !survey.has_lanes || !survey.has_unknown_control || operation.kind == BITS_MULTIPLY_HIGH ||
            drops_lanes(&operation, survey))
            return linear_add(algebra, result, linear_new_symbol(algebra, model));
    }
    model.spread = MAX(model.spread, SPREAD_UNKNOWN);
    return linear_new_symbol(algebra, model);
}

uint32_t half_bits(double real)
{
    double size = fabs(real);
    int exponent = size < 0x1p-14 ? -14 : size <= 65504 ? ilogb(size) : 16;
    uint32_t magnitude =
        exponent > 15 ? 0x7c00 : (uint32_t)(exponent + 14) * 1024 + (uint32_t)ldexp(size, 10 - exponent);
    return (signbit(real) ? 0x8000 : 0) | magnitude;
}
