#include "replay/outputs.h"

#include <math.h>
#include <stdio.h>

#include "base/parallel.h"

enum { SECTOR = 32, PAGE = 4096, SLICE = 4 << 20, MOST_EXTENTS = 64 };

typedef struct ElementFormat {
    const char *name;
    unsigned size, fraction_bits;
    double tolerance, least_normal;
} ElementFormat;

static const ElementFormat formats[] = {
    [ELEMENT_F32] = {"f32", 4, 23, 1e-5, 0x1p-126}, [ELEMENT_F64] = {"f64", 8, 52, 1e-12, 0x1p-1022},
    [ELEMENT_F16] = {"f16", 2, 10, 2e-3, 0},        [ELEMENT_BF16] = {"bf16", 2, 7, 2e-2, 0x1p-126},
    [ELEMENT_BYTES] = {"bytes", 1, 0, 0, 0},
};

const char *output_match_name(OutputMatch match)
{
    static const char *const names[] = {NULL, "identical", "close", "different"};
    return names[match];
}

const char *element_name(ElementType type)
{
    return formats[type].name;
}

static unsigned element_size(ElementType type)
{
    return formats[type].size;
}

double element_epsilon(ElementType type)
{
    return type == ELEMENT_BYTES ? 0 : ldexp(1, -(int)formats[type].fraction_bits);
}

double element_tolerance(ElementType type, double given)
{
    return given < 0 ? formats[type].tolerance : given;
}

ElementType layout_type_at(Layout layout, uint64_t offset)
{
    ElementType type = ELEMENT_BYTES;
    EACH (const TypedSpan, span, layout)
        type = span->offset <= offset ? span->type : type;
    return type;
}

static double half_value(const uint8_t *at, int fraction_bits)
{
    int bits = at[0] | at[1] << 8, top = 0x7fff >> fraction_bits, one = 1 << fraction_bits;
    int exponent = bits >> fraction_bits & top, fraction = bits & (one - 1);
    double size = exponent == top ? (fraction ? NAN : INFINITY)
                                  : ldexp(fraction + (exponent ? one : 0), MAX(exponent, 1) - top / 2 - fraction_bits);
    return bits & 0x8000 ? -size : size;
}

static double element_value(const uint8_t *at, ElementType type)
{
    float single = 0;
    double wide = 0;
    switch (type) {
    case ELEMENT_F32: memcpy(&single, at, sizeof single); return single;
    case ELEMENT_F64: memcpy(&wide, at, sizeof wide); return wide;
    case ELEMENT_BYTES: return *at;
    default: return half_value(at, (int)formats[type].fraction_bits);
    }
}

// What an output's errors are measured against.
typedef struct Magnitude {
    double typical; // the geometric mean, which a few huge values do not sway. 0 if all are zero
    bool fades;     // some values are so small that subnormal ones are to be expected
} Magnitude;

// Of the pages that differ.
static Magnitude magnitude_of(Bytes expected, const uint8_t *actual, ElementType type)
{
    double exponents = 0, count = 0, least = formats[type].least_normal;
    bool fades = false;
    size_t step = expected.size > SLICE ? 31 : 1; // a sample will do
    for (size_t page = 0, size = element_size(type); page < expected.size; page += PAGE) {
        size_t end = MIN(page + PAGE, expected.size);
        if (!memcmp(expected.data + page, actual + page, end - page))
            continue;
        for (size_t at = page + page / PAGE % step * size; at + size <= end; at += step * size) {
            double value = fabs(element_value(expected.data + at, type));
            exponents += isnormal(value) ? ilogb(value) : 0;
            count += isnormal(value) ? 1 : 0;
            fades |= value > 0x1p36 * least && value < 0x1p72 * least; // as an integer, above 300 million
        }
    }
    return (Magnitude){count ? exp2(exponents / count) : 0, fades};
}

// A sum that nearly cancels keeps the error of its terms, so small values are measured against the typical one.
// Integers among floats read as subnormals, and must be equal.
static double relative_error(double expected, double actual, Magnitude magnitude, ElementType type)
{
    if (expected == actual || (isnan(expected) && isnan(actual)))
        return 0;
    double larger = MAX(fabs(expected), fabs(actual));
    bool are_integers = type == ELEMENT_BYTES || (larger < formats[type].least_normal && !magnitude.fades);
    if (are_integers || !isfinite(expected) || !isfinite(actual))
        return INFINITY;
    return fabs(expected - actual) / MAX(larger, magnitude.typical);
}

typedef struct Pairing {
    Stretch expected;
    const uint8_t *actual;
    Magnitude magnitude;
    double tolerance;
    Difference *difference;
} Pairing;

static void compare_element(const Pairing *pairing, size_t at, ElementType type)
{
    const uint8_t *left = pairing->expected.bytes.data + at, *right = pairing->actual + at;
    if (!memcmp(left, right, element_size(type)))
        return;
    double expected = element_value(left, type), actual = element_value(right, type);
    double error = relative_error(expected, actual, pairing->magnitude, type);
    OutputMatch match = error > pairing->tolerance ? OUTPUTS_DIFFERENT : OUTPUTS_CLOSE;
    Difference *difference = pairing->difference;
    difference->differing++;
    difference->beyond += match == OUTPUTS_DIFFERENT;
    difference->worst_error = MAX(difference->worst_error, error);
    if (match <= difference->match)
        return;
    difference->match = match;
    snprintf(difference->output, sizeof difference->output, "%s", pairing->expected.name);
    difference->offset = pairing->expected.offset + at;
    difference->type = type;
    difference->expected = expected;
    difference->actual = actual;
}

typedef struct Slices {
    Pairing whole;
    ElementType type;
    Difference *differences; // by slice
} Slices;

static void compare_slice(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    const Slices *slices = context;
    Pairing pairing = slices->whole;
    Difference difference = {0}; // on the stack, so that no two cores write to one cache line
    pairing.difference = &difference;
    Bytes expected = pairing.expected.bytes;
    size_t size = element_size(slices->type), first = (size_t)index * SLICE;
    for (size_t page = first; page < MIN(first + SLICE, expected.size); page += PAGE) {
        size_t at = page, end = MIN(page + PAGE, expected.size);
        if (!memcmp(expected.data + page, pairing.actual + page, end - page))
            continue;
        for (; at + size <= end; at += size)
            compare_element(&pairing, at, slices->type);
        for (; at < end; at++)
            compare_element(&pairing, at, ELEMENT_BYTES);
    }
    slices->differences[index] = difference;
}

static void add_difference(Difference *sum, Difference later)
{
    Difference joined = later.match > sum->match ? later : *sum;
    joined.differing = sum->differing + later.differing;
    joined.beyond = sum->beyond + later.beyond;
    joined.worst_error = MAX(sum->worst_error, later.worst_error);
    *sum = joined;
}

static void compare_as(ElementType type, Stretch expected, const uint8_t *actual, double tolerance,
                       Difference *difference)
{
    Arena scratch = {0};
    uint32_t count = (uint32_t)(round_up(expected.bytes.size, SLICE) / SLICE);
    Magnitude magnitude = type == ELEMENT_BYTES ? (Magnitude){0} : magnitude_of(expected.bytes, actual, type);
    Slices slices = {{expected, actual, magnitude, element_tolerance(type, tolerance), NULL},
                     type,
                     NEW_ARRAY(&scratch, Difference, count)};
    parallel_for(count, parallel_cores(), compare_slice, &slices);
    for (uint32_t i = 0; i < count; i++)
        add_difference(difference, slices.differences[i]);
    arena_free(&scratch);
}

void outputs_compare(Stretch expected, const uint8_t *actual, Layout layout, double tolerance, Difference *difference)
{
    difference->match = MAX(difference->match, OUTPUTS_IDENTICAL);
    for (uint32_t i = 0; i < layout.count; i++) {
        uint64_t start = MAX(layout.items[i].offset, expected.offset), end = expected.offset + expected.bytes.size;
        end = i + 1 < layout.count ? MIN(end, layout.items[i + 1].offset) : end;
        uint64_t skipped = start - expected.offset;
        if (start < end && memcmp(expected.bytes.data + skipped, actual + skipped, end - start) != 0)
            compare_as(layout.items[i].type,
                       (Stretch){expected.name, start, {expected.bytes.data + skipped, end - start}}, actual + skipped,
                       tolerance, difference);
    }
}

bool difference_is_count(const Difference *difference, const char *counter)
{
    return counter && !strcmp(difference->output, counter) &&
           difference->differing * element_size(difference->type) <= sizeof(uint32_t);
}

static void join_neighbours(ExtentList *extents, uint64_t widest_gap)
{
    uint32_t kept = 0;
    for (uint32_t i = 1; i < extents->count; i++) {
        Extent *last = &extents->items[kept], next = extents->items[i];
        if (next.offset - last->offset - last->size <= widest_gap)
            last->size = next.offset + next.size - last->offset;
        else
            extents->items[++kept] = next;
    }
    extents->count = kept + 1;
}

ExtentList outputs_find_changes(Arena *arena, Bytes before, const uint8_t *after, uint64_t *changed)
{
    ExtentList extents = {0};
    for (size_t page = 0; page < before.size; page += PAGE) {
        size_t end = MIN(page + PAGE, before.size);
        if (!memcmp(before.data + page, after + page, end - page))
            continue;
        for (size_t at = page; at < end; at += SECTOR)
            *changed += memcmp(before.data + at, after + at, MIN(SECTOR, end - at)) != 0 ? MIN(SECTOR, end - at) : 0;
        if (extents.count && LAST(extents).offset + LAST(extents).size == page)
            LAST(extents).size += end - page;
        else
            PUSH(arena, extents, (Extent){page, end - page});
    }
    for (uint64_t gap = PAGE; extents.count > MOST_EXTENTS; gap *= 2)
        join_neighbours(&extents, gap);
    return extents;
}
