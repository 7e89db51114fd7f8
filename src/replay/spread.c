#include "replay/spread.h"

#include <math.h>

// A few runs give only the order of a spread's size.
enum { SLACK = 8 };
static const double MOST_ROUNDING = 0.01; // a larger error is another result, and then it matters how many there are

static const double MOST_UNSEEN_ROUNDING = 1e-3;

static double allowed_error(OutputSpread spread)
{
    double unseen = spread.rounding / sqrt((double)MAX(spread.differing, 1)); // they share the additions
    return MAX(SLACK * spread.error, MIN(unseen, MOST_UNSEEN_ROUNDING));
}

// The same for any order of the 4-byte words.
static uint64_t hash_of_values(const uint8_t *bytes, size_t size)
{
    uint64_t sum = 0;
    for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint64_t mixed = 0;
        memcpy(&mixed, bytes + at, MIN(sizeof(uint32_t), size - at));
        mixed = (mixed + 1) * UINT64_C(0x9e3779b97f4a7c15);
        mixed = (mixed ^ mixed >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
        sum += mixed ^ mixed >> 29;
    }
    return sum;
}

// By their bits, which keeps close values near one another and gives a NaN a place.
static int compare_singles(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

// A queue's values may round otherwise too.
static bool are_close_when_sorted(Stretch expected, const uint8_t *actual, Layout layout, double tolerance)
{
    enum { MOST_SORTED_BYTES = 64 << 20 };
    ElementType type = layout.items[0].type;
    size_t size = expected.bytes.size, each = type == ELEMENT_F32 ? sizeof(float) : sizeof(double);
    if (layout.count > 1 || (type != ELEMENT_F32 && type != ELEMENT_F64) || !tolerance || size > MOST_SORTED_BYTES)
        return false;
    Arena scratch = {0};
    uint8_t *sorted[] = {arena_copy(&scratch, expected.bytes.data, size), arena_copy(&scratch, actual, size)};
    for (size_t i = 0; i < COUNT_OF(sorted); i++)
        qsort(sorted[i], size / each, each, type == ELEMENT_F32 ? compare_singles : compare_doubles);
    Difference difference = {0};
    outputs_compare((Stretch){expected.name, 0, {sorted[0], size}}, sorted[1], layout, tolerance, &difference);
    arena_free(&scratch);
    return difference.match != OUTPUTS_DIFFERENT;
}

Deviation deviation_find(Stretch expected, const uint8_t *actual, Layout layout, double tolerance, OutputSpread spread)
{
    Deviation deviation = {0};
    Difference *difference = &deviation.difference;
    outputs_compare(expected, actual, layout, tolerance, difference);
    if (!difference->differing)
        return deviation;
    Bytes bytes = expected.bytes;
    deviation.has_other_values = hash_of_values(bytes.data, bytes.size) != hash_of_values(actual, bytes.size);
    if (deviation.has_other_values && spread_is_reordering(spread))
        deviation.has_other_values = !are_close_when_sorted(expected, actual, layout, tolerance);
    // The first that is to blame, and not the first that rounds otherwise.
    double allowed = allowed_error(spread);
    if (difference->match == OUTPUTS_DIFFERENT && difference->worst_error > allowed &&
        allowed > element_tolerance(difference->type, tolerance)) {
        *difference = (Difference){0};
        outputs_compare(expected, actual, layout, allowed, difference);
    }
    return deviation;
}

// Runs that add in much the same order share most of their error, which a sum that is taken in parts does not have.
OutputSpread spread_of(const Deviation *deviation, double additions)
{
    const Difference *difference = &deviation->difference;
    return (OutputSpread){difference->differing, difference->worst_error, deviation->has_other_values,
                          element_epsilon(difference->type) * sqrt(additions)};
}

OutputSpread spread_join(OutputSpread left, OutputSpread right)
{
    return (OutputSpread){MAX(left.differing, right.differing), MAX(left.error, right.error),
                          left.has_other_values || right.has_other_values, MAX(left.rounding, right.rounding)};
}

bool spread_covers(OutputSpread spread, const Deviation *deviation)
{
    const Difference *difference = &deviation->difference;
    if (!difference->differing)
        return true;
    if (spread_is_reordering(spread))
        return !deviation->has_other_values;
    return spread.differing && difference->worst_error <= allowed_error(spread) &&
           (spread.error <= MOST_ROUNDING || difference->beyond <= SLACK * spread.differing);
}
