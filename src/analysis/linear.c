#include "analysis/linear.h"

enum { SUMS_AT_HAND = 4, WORD_BITS = 32 };

const Sum no_terms = {.alignment = WORD_BITS};

Algebra algebra_new(Arena *arena)
{
    return (Algebra){arena, {.arena = arena}, {.arena = arena}, {.arena = arena}, 0, NULL};
}

static unsigned zero_bits(uint32_t value)
{
    return value ? (unsigned)__builtin_ctz(value) : WORD_BITS;
}

Linear linear_from_lanes(Algebra *algebra, const uint32_t values[WARP_SIZE])
{
    LanePattern pattern = {0};
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        pattern.lane[lane] = (int32_t)(values[lane] - values[0]);
        pattern.lowest = MIN(pattern.lowest, pattern.lane[lane]);
        pattern.highest = MAX(pattern.highest, pattern.lane[lane]);
    }
    Linear result = linear_constant(values[0]);
    if (pattern.lowest != pattern.highest)
        result.lanes = map_entry(&algebra->patterns, &pattern, sizeof pattern)->key;
    return result;
}

// a + b * factor
static const LanePattern *combine_lanes(Algebra *algebra, const LanePattern *a, const LanePattern *b, uint32_t factor)
{
    if (!a && factor == 1)
        return b;
    uint32_t values[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        values[lane] = (a ? (uint32_t)a->lane[lane] : 0) + (uint32_t)b->lane[lane] * factor;
    return linear_from_lanes(algebra, values).lanes;
}

static void describe_sum(Sum *sum, const Term *terms, uint32_t count)
{
    *sum = (Sum){terms, count, .alignment = WORD_BITS};
    EACH (const Term, term, *sum) {
        sum->origins |= term->symbol->origins;
        sum->spread = MAX(sum->spread, term->symbol->spread);
        sum->alignment = MIN(sum->alignment, term->symbol->alignment + zero_bits(term->scale));
    }
}

typedef struct SumRecord {
    struct SumRecord *next;
    Sum sum;
    Term terms[];
} SumRecord;

// A symbol lies beside the sum that holds just itself, which spares most values a look-up.
typedef struct LoneSymbol {
    Symbol symbol;
    Term term;
    Sum sum;
    Trail rest;
    SumRecord *sums; // the first few in which it is the newest symbol
} LoneSymbol;

Linear linear_of(const Symbol *symbol)
{
    return (Linear){0, NULL, &((const LoneSymbol *)symbol)->sum};
}

static LoneSymbol *make_symbol(Algebra *algebra, const Symbol *model)
{
    LoneSymbol *lone = NEW(algebra->arena, LoneSymbol);
    lone->symbol = *model;
    lone->symbol.id = ++algebra->made;
    lone->term = (Term){&lone->symbol, lone->symbol.id, 1};
    lone->sum = (Sum){&lone->term, 1, (uint16_t)model->origins, model->spread, MIN(model->alignment, WORD_BITS)};
    return lone;
}

// The other fields are those of named symbols.
static bool fits_model(const Symbol *symbol, const Symbol *model)
{
    return symbol->kind == model->kind && symbol->spread == model->spread && symbol->alignment == model->alignment &&
           symbol->origins == model->origins && symbol->choices == model->choices && symbol->loop == model->loop &&
           symbol->is_high_product == model->is_high_product;
}

Linear linear_new_symbol(Algebra *algebra, Symbol model)
{
    Trail *trail = algebra->trail;
    if (!trail)
        return linear_of(&make_symbol(algebra, &model)->symbol);
    if (!trail->next || !fits_model(&trail->next->symbol, &model))
        trail->next = make_symbol(algebra, &model);
    algebra->trail = &trail->next->rest;
    return linear_of(&trail->next->symbol);
}

Linear linear_named_symbol(Algebra *algebra, const void *key, size_t size, Symbol model)
{
    MapEntry *entry = map_entry(&algebra->symbols, key, size);
    if (!entry->value)
        entry->value = &make_symbol(algebra, &model)->symbol;
    return linear_of(entry->value);
}

static const Loop *deeper(const Loop *a, const Loop *b)
{
    return !a || (b && b->depth > a->depth) ? b : a;
}

static Symbol model_of_sum(const Sum *sum)
{
    Symbol model = {.spread = sum->spread == SPREAD_STRIDED ? SPREAD_UNKNOWN : sum->spread,
                    .origins = sum->origins,
                    .alignment = sum->alignment};
    EACH (const Term, term, *sum)
        model.loop = deeper(model.loop, term->symbol->loop);
    return model;
}

// Most symbols are in few sums, and those are found beside them, where they are still in the processor's cache.
static const Sum *sum_at_hand(Algebra *algebra, const Term *terms, uint32_t count)
{
    SumRecord **link = &((LoneSymbol *)terms[count - 1].symbol)->sums;
    size_t bytes = count * sizeof *terms;
    for (int tries = 0; tries < SUMS_AT_HAND; tries++, link = &(*link)->next) {
        if (!*link) {
            *link = arena_alloc(algebra->arena, 1, sizeof **link + bytes);
            describe_sum(&(*link)->sum, memcpy((*link)->terms, terms, bytes), count);
            return &(*link)->sum;
        }
        if ((*link)->sum.count == count && !memcmp((*link)->terms, terms, bytes))
            return &(*link)->sum;
    }
    return NULL;
}

// Sums that grow without bound are arithmetic on data, not addresses: one symbol does as well.
static const Sum *intern_sum(Algebra *algebra, const Term *terms, uint32_t count)
{
    if (!count || (count == 1 && terms[0].scale == 1))
        return count ? linear_of(terms[0].symbol).sum : &no_terms;
    const Sum *near = count <= MAX_TERMS ? sum_at_hand(algebra, terms, count) : NULL;
    if (near)
        return near;
    MapEntry *entry = map_entry(&algebra->sums, terms, count * sizeof *terms);
    if (!entry->value) {
        Sum *sum = NEW(algebra->arena, Sum);
        describe_sum(sum, entry->key, count);
        entry->value = sum;
        if (count > MAX_TERMS) {
            Symbol model = model_of_sum(sum);
            entry->value = &make_symbol(algebra, &model)->sum;
        }
    }
    return entry->value;
}

// a + b * factor
static uint32_t merge_terms(const Sum *a, const Sum *b, uint32_t factor, Term terms[2 * MAX_TERMS])
{
    uint32_t count = 0;
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count;) {
        int order = i == a->count ? 1 : j == b->count ? -1 : COMPARE(a->items[i].id, b->items[j].id);
        Term term = order <= 0 ? a->items[i++] : (Term){b->items[j].symbol, b->items[j].id, 0};
        if (order >= 0)
            term.scale += b->items[j++].scale * factor;
        if (term.scale)
            terms[count++] = term;
    }
    return count;
}

static const Sum *combine_sums(Algebra *algebra, const Sum *a, const Sum *b, uint32_t factor)
{
    Term terms[2 * MAX_TERMS];
    return !a->count && factor == 1 ? b : intern_sum(algebra, terms, merge_terms(a, b, factor, terms));
}

static inline Linear combine(Algebra *algebra, Linear a, Linear b, uint32_t factor)
{
    if (!factor)
        return a;
    return (Linear){a.constant + b.constant * factor,
                    b.lanes ? combine_lanes(algebra, a.lanes, b.lanes, factor) : a.lanes,
                    b.sum->count ? combine_sums(algebra, a.sum, b.sum, factor) : a.sum};
}

Linear linear_add(Algebra *algebra, Linear a, Linear b)
{
    return combine(algebra, a, b, 1);
}

Linear linear_subtract(Algebra *algebra, Linear a, Linear b)
{
    return combine(algebra, a, b, UINT32_MAX);
}

Linear linear_gap(Algebra *algebra, Linear a, Linear b, GapRoom *room)
{
    uint32_t count = merge_terms(a.sum, b.sum, UINT32_MAX, room->terms);
    if (count > MAX_TERMS)
        return linear_subtract(algebra, a, b);
    describe_sum(&room->sum, room->terms, count);
    return (Linear){a.constant - b.constant,
                    a.lanes == b.lanes ? NULL
                    : b.lanes          ? combine_lanes(algebra, a.lanes, b.lanes, UINT32_MAX)
                                       : a.lanes,
                    &room->sum};
}

Linear linear_scale(Algebra *algebra, Linear a, uint32_t factor)
{
    return combine(algebra, linear_constant(0), a, factor);
}

// With powers of two taken out of the pattern, so that 4 * (tid * n) and (4 * tid) * n are one symbol.
static Linear stride_of(Algebra *algebra, const LanePattern *lanes, const Symbol *factor)
{
    unsigned shift = linear_alignment((Linear){0, lanes, &no_terms});
    uint32_t values[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        values[lane] = (uint32_t)(lanes->lane[lane] >> shift);
    lanes = linear_from_lanes(algebra, values).lanes;
    const void *key[] = {lanes, factor};
    Symbol model = {.kind = SYMBOL_STRIDE,
                    .spread = SPREAD_STRIDED,
                    .alignment = factor->alignment,
                    .origins = factor->origins,
                    .loop = factor->loop,
                    .factors = {factor},
                    .lanes = lanes};
    return linear_scale(algebra, linear_named_symbol(algebra, key, sizeof key, model), 1U << shift);
}

static Linear product_of(Algebra *algebra, const Symbol *a, const Symbol *uniform)
{
    const Symbol *other = a->kind == SYMBOL_STRIDE ? a->factors[0] : a;
    const Symbol *key[] = {other->id < uniform->id ? other : uniform, other->id < uniform->id ? uniform : other};
    Symbol model = {.kind = SYMBOL_PRODUCT,
                    .spread = other->spread,
                    .origins = other->origins | uniform->origins,
                    .alignment = MIN(WORD_BITS, other->alignment + uniform->alignment),
                    .choices = other->spread == SPREAD_DATA ? other->choices : 0,
                    .loop = deeper(other->loop, uniform->loop),
                    .factors = {key[0], key[1]}};
    Linear product = linear_named_symbol(algebra, key, sizeof key, model);
    return a == other ? product : stride_of(algebra, a->lanes, product.sum->items[0].symbol);
}

// Folds the warp-uniform symbols into one, and keeps what tells the lanes apart.
static Linear fold_uniform_terms(Algebra *algebra, Linear a)
{
    Term uniform[MAX_TERMS];
    uint32_t count = 0;
    EACH (const Term, term, *a.sum)
        if (term->symbol->spread == SPREAD_UNIFORM)
            uniform[count++] = *term;
    if (count < 2)
        return a;
    Linear part = {0, NULL, intern_sum(algebra, uniform, count)};
    const void *key[] = {part.sum, NULL, NULL};
    Linear folded = linear_named_symbol(algebra, key, sizeof key, model_of_sum(part.sum));
    return linear_add(algebra, linear_subtract(algebra, a, part), folded);
}

bool linear_multiply(Algebra *algebra, Linear a, Linear b, Linear *product)
{
    bool swap = linear_is_constant(a) || (!linear_is_constant(b) && linear_spread(b) != SPREAD_UNIFORM);
    Linear any = swap ? b : a, uniform = swap ? a : b;
    if (linear_spread(uniform) != SPREAD_UNIFORM)
        return false;
    if ((any.sum->count + 2) * uniform.sum->count > MAX_TERMS / 2 + 2) {
        any = fold_uniform_terms(algebra, any);
        uniform = fold_uniform_terms(algebra, uniform);
    }
    *product =
        combine(algebra, linear_scale(algebra, any, uniform.constant), (Linear){0, NULL, uniform.sum}, any.constant);
    EACH (const Term, factor, *uniform.sum) {
        if (any.lanes)
            *product = combine(algebra, *product, stride_of(algebra, any.lanes, factor->symbol), factor->scale);
        EACH (const Term, term, *any.sum)
            *product = combine(algebra, *product, product_of(algebra, term->symbol, factor->symbol),
                               term->scale * factor->scale);
    }
    return true;
}

unsigned linear_alignment(Linear a)
{
    uint32_t bits = a.constant;
    for (unsigned lane = 0; a.lanes && lane < WARP_SIZE; lane++)
        bits |= (uint32_t)a.lanes->lane[lane];
    return MIN(zero_bits(bits), a.sum->alignment);
}

uint32_t linear_choices(Linear a)
{
    uint64_t choices = 1;
    EACH (const Term, term, *a.sum)
        choices = choices * term->symbol->choices > UINT32_MAX ? 0 : choices * term->symbol->choices;
    return (uint32_t)choices;
}

// A product has one `loop` for two factors, which may lie in different loops.
static const Loop *symbol_loop_around(const Symbol *symbol, const Loop *here)
{
    symbol = symbol->kind == SYMBOL_STRIDE ? symbol->factors[0] : symbol;
    if (symbol->kind != SYMBOL_PRODUCT)
        return loop_common(symbol->loop, here);
    return deeper(loop_common(symbol->factors[0]->loop, here), loop_common(symbol->factors[1]->loop, here));
}

const Loop *linear_changes_in(Linear a, const Loop *here)
{
    const Loop *loop = NULL;
    for (uint32_t i = 0; here && i < a.sum->count; i++)
        loop = deeper(loop, symbol_loop_around(a.sum->items[i].symbol, here));
    return loop;
}

bool symbol_changes_in(const Symbol *symbol, const Loop *loop)
{
    return loop && symbol_loop_around(symbol, loop) == loop;
}
