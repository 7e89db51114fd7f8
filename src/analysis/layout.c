#include "analysis/layout.h"

enum { LINE_BITS = 7, LONGEST_PITCH = 1 << 14 };

typedef struct Extent {
    int64_t begin, end;
    const Access *access;
} Extent;

// Over all warps, but only the first iteration of a loop.
static Extent extent_of(const Access *access)
{
    const LanePattern *lanes = access->address.lanes;
    int64_t first = (int32_t)access->address.constant;
    Extent extent = {first + (lanes ? lanes->lowest : 0), first + (lanes ? lanes->highest : 0) + access->bytes, access};
    EACH (const Term, term, *access->address.sum)
        if (term->symbol->choices && term->symbol->choices <= WARP_SIZE && term->scale < LONGEST_PITCH)
            extent.end += (int64_t)term->scale * (term->symbol->choices - 1);
    return extent;
}

static int by_begin(const void *a, const void *b)
{
    const Extent *x = a, *y = b;
    return x->begin != y->begin ? COMPARE(x->begin, y->begin) : COMPARE(x->access->index, y->access->index);
}

// The first lane that does not continue its neighbour's row starts the next.
static uint32_t pitch_of(const Access *access)
{
    const LanePattern *lanes = access->address.lanes;
    for (unsigned lane = 1; lanes && lane < WARP_SIZE; lane++) {
        int64_t offset = lanes->lane[lane];
        if (offset != (int64_t)lane * access->bytes)
            return offset > (int64_t)lane * access->bytes && offset <= LONGEST_PITCH ? (uint32_t)offset : 0;
    }
    return 0;
}

SharedArray shared_array_of(Arena *arena, const Accesses *accesses, const Access *access)
{
    SharedArray array = {.widest = BANK_BYTES};
    LIST(Extent) extents = {0};
    EACH (Access *, at, accesses->all) {
        if ((*at)->space == SPACE_SHARED && (*at)->spread <= SPREAD_PATTERN)
            PUSH(arena, extents, extent_of(*at));
        array.unfollowed += (*at)->space == SPACE_SHARED && (*at)->spread > SPREAD_PATTERN;
    }
    if (access->spread > SPREAD_PATTERN || !extents.count)
        return array;
    SORT(extents, by_begin);
    int64_t end = INT64_MIN;
    bool has_access = false;
    EACH (const Extent, extent, extents) {
        if (extent->begin >= end && has_access)
            break;
        if (extent->begin >= end) {
            array.accesses.count = 0;
            array.start = (uint32_t)extent->begin;
        }
        end = MAX(end, extent->end);
        has_access |= extent->access == access;
        PUSH(arena, array.accesses, (Access *)extent->access);
    }
    array.pitch = pitch_of(access);
    EACH (Access *, at, array.accesses) {
        array.widest = MAX(array.widest, (*at)->bytes);
        if ((*at)->in->operation == OP_LDSM && pitch_of(*at)) // whose lanes name one row each
            array.pitch = pitch_of(*at);
    }
    return array;
}

// With the access moved down by some rows, as it is in another warp or iteration.
static bool is_clear(const SharedArray *array, SharedLayout layout, const Access *access, uint32_t rows)
{
    int32_t offsets[WARP_SIZE];
    uint32_t lanes = access_addressing_lanes(access);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t old = linear_lane(access->address, lane) - array->start, column = old % array->pitch;
        if (lanes >> lane & 1 && column + access->bytes > MIN(layout.pitch, array->pitch))
            return false;
        uint32_t offset = (old / array->pitch + rows) * layout.pitch + column;
        offsets[lane] = (int32_t)(offset ^ (offset >> layout.from & ((1U << layout.bits) - 1)) << layout.onto);
    }
    Footprint footprint = footprint_of(offsets, lanes, access->bytes);
    return footprint.passes == footprint.least_passes;
}

static bool clears_all(const SharedArray *array, SharedLayout layout)
{
    uint32_t step = MAX((1U << layout.from) / layout.pitch, 1);
    for (uint32_t turn = 0; turn < 1U << layout.bits; turn++)
        EACH (Access *, access, array->accesses)
            if (!is_clear(array, layout, *access, turn * step))
                return false;
    return true;
}

SharedLayout layout_padded(const SharedArray *array)
{
    for (unsigned padding = array->widest; array->pitch && padding < LINE_BYTES; padding += array->widest) {
        SharedLayout layout = {.pitch = array->pitch + padding};
        if (layout.pitch % array->widest == 0 && clears_all(array, layout))
            return layout;
    }
    return (SharedLayout){0};
}

SharedLayout layout_swizzled(const SharedArray *array)
{
    enum { MOST_SKIPPED = 3 }; // low bits of the row, for lanes that take every second, fourth or eighth
    if (array->pitch < array->widest)
        return (SharedLayout){0};
    unsigned row_bit = 31 - (unsigned)__builtin_clz(array->pitch), onto = (unsigned)__builtin_ctz(array->widest);
    for (unsigned bits = 1; onto + bits <= LINE_BITS; bits++)
        for (unsigned from = MAX(row_bit, LINE_BITS); from <= MAX(row_bit + MOST_SKIPPED, LINE_BITS); from++)
            for (unsigned low = onto; low + bits <= MIN(row_bit, LINE_BITS); low++) {
                SharedLayout layout = {1U << row_bit, bits, from, low};
                if (clears_all(array, layout))
                    return layout;
            }
    return (SharedLayout){0};
}
