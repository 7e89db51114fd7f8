// The value of a register across one warp, modulo 2^32:
//
//     constant + lanes[lane] + scale1 * symbol1 + scale2 * symbol2 + ...
//
// A symbol stands for a number that we do not know. Lanes and sums are interned, so two values differ by a constant
// exactly when their pointers are equal. The low word is enough to tell sectors, banks and neighbours.
#pragma once

#include "analysis/cfg.h"
#include "base/map.h"

// How a value differs from lane to lane. A mix counts as the later one.
typedef enum Spread {
    SPREAD_UNIFORM, // not at all
    SPREAD_PATTERN, // by known amounts
    SPREAD_STRIDED, // by known multiples of a run-time value
    SPREAD_UNKNOWN, // perhaps
    SPREAD_DATA,    // it does, as each thread's data has it
} Spread;

// What went into a symbol.
enum {
    ORIGIN_WARP = 1 << 0, // the warp's place in its block
    ORIGIN_BLOCK = 1 << 1,
    ORIGIN_BLOCK_SIZE = 1 << 2, // only where it is assumed
    ORIGIN_GRID_SIZE = 1 << 3,
    ORIGIN_PARAMETER = 1 << 4,
    ORIGIN_GLOBAL = 1 << 5, // the address of a variable
    ORIGIN_MEMORY = 1 << 6,
    ORIGIN_LOOP = 1 << 7,
    ORIGIN_STACK = 1 << 8,
    ORIGIN_SHARED_WINDOW = 1 << 9,
    ORIGIN_OTHER = 1 << 10,
    ORIGIN_QUOTIENT = 1 << 11,
    ORIGIN_TYPICAL = 1 << 12,       // the lanes are those of a typical warp: others may differ
    ORIGIN_FAST_DIVISION = 1 << 13, // by a run-time multiplier and shift
};

typedef enum SymbolKind {
    SYMBOL_OPAQUE,
    SYMBOL_CONSTANT,    // c[bank][offset]
    SYMBOL_BLOCK_INDEX, // `offset` is the axis
    SYMBOL_WARP,        // likewise
    SYMBOL_DRIFT,       // how far a loop has moved a value since its first iteration
    SYMBOL_PRODUCT,     // factors[0] * factors[1]
    SYMBOL_STRIDE,      // factors[0] * lanes[lane]
} SymbolKind;

typedef struct LanePattern {
    int32_t lane[WARP_SIZE]; // lane 0 is 0
    int32_t lowest, highest;
} LanePattern;

typedef struct Linear {
    uint32_t constant;
    const LanePattern *lanes; // NULL for all zeros
    const struct Sum *sum;    // never NULL
} Linear;

typedef struct Drift {
    Linear start, step;
    bool is_steady;  // `step` is the same on every iteration
    uint32_t growth; // else what each iteration multiplies the value by, or 0
} Drift;

typedef struct Symbol {
    uint32_t id;
    uint8_t kind, spread;
    uint8_t alignment; // low bits known to be zero
    uint8_t bank;
    uint32_t offset, origins;
    uint32_t choices;     // how many values it can have; 0 for any
    bool is_high_product; // the high half of an index times a run-time multiplier
    const Loop *loop;     // the innermost in which it changes
    const char *name;     // of the variable whose address it is
    union {
        struct {
            const struct Symbol *factors[2];
            const LanePattern *lanes;
        };
        Drift *drift;
    };
} Symbol;

typedef struct Term {
    const Symbol *symbol;
    uint32_t id, scale;
} Term;

enum { MAX_TERMS = 12 };

typedef struct Sum {
    const Term *items; // by id
    uint32_t count;

    uint16_t origins;
    uint8_t spread, alignment;
} Sum;

// The new symbols that one computation asked for, in order. When it is repeated it gets the same ones again, as far as
// their models are the same, so that what was built on them still holds.
typedef struct Trail {
    struct LoneSymbol *next;
} Trail;

typedef struct Algebra {
    Arena *arena;
    Map patterns, sums, symbols;
    uint32_t made; // symbols so far
    Trail *trail;  // of the computation under way, or NULL
} Algebra;

Algebra algebra_new(Arena *arena);

extern const Sum no_terms;

static inline Linear linear_constant(uint32_t constant)
{
    return (Linear){constant, NULL, &no_terms};
}

Linear linear_of(const Symbol *symbol);
Linear linear_from_lanes(Algebra *algebra, const uint32_t values[WARP_SIZE]);
Linear linear_new_symbol(Algebra *algebra, Symbol model);

// The same key always gives the same symbol.
Linear linear_named_symbol(Algebra *algebra, const void *key, size_t size, Symbol model);

Linear linear_add(Algebra *algebra, Linear a, Linear b);
Linear linear_subtract(Algebra *algebra, Linear a, Linear b);
Linear linear_scale(Algebra *algebra, Linear a, uint32_t factor);

// a - b, only to be looked at: it is not interned, and lasts as long as the room.
typedef struct GapRoom {
    Sum sum;
    Term terms[2 * MAX_TERMS];
} GapRoom;
Linear linear_gap(Algebra *algebra, Linear a, Linear b, GapRoom *room);

// False if the product has no linear form.
bool linear_multiply(Algebra *algebra, Linear a, Linear b, Linear *product);

static inline bool linear_is_constant(Linear a)
{
    return !a.lanes && !a.sum->count;
}

static inline bool linear_equal(Linear a, Linear b)
{
    return a.constant == b.constant && a.lanes == b.lanes && a.sum == b.sum;
}

static inline Spread linear_spread(Linear a)
{
    return (Spread)MAX(a.sum->spread, a.lanes ? SPREAD_PATTERN : SPREAD_UNIFORM);
}

// Lanes so far apart are a hash of the thread's index, not a layout: as good as random.
static inline bool linear_is_scrambled(Linear a)
{
    return a.lanes && a.sum->count && (int64_t)a.lanes->highest - a.lanes->lowest >= 1LL << 31;
}

static inline uint32_t linear_lane(Linear a, unsigned lane)
{
    return a.constant + (a.lanes ? (uint32_t)a.lanes->lane[lane] : 0);
}

unsigned linear_alignment(Linear a);
uint32_t linear_choices(Linear a); // how many values its symbols allow; 0 for any

// The innermost loop around `here` in which the value changes, or NULL.
const Loop *linear_changes_in(Linear a, const Loop *here);
bool symbol_changes_in(const Symbol *symbol, const Loop *loop);
