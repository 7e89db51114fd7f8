#include "analysis/layout.h"

enum { PIECE_BITS = 4, LINE_BITS = 7, LONGEST_PITCH = 1 << 14, LONGEST_PITCH_BITS = 14 };

typedef struct TileSpan {
    int64_t begin, end;
    const Access *access;
} TileSpan;
typedef LIST(TileSpan) TileSpanList;

// Over all warps, but only the first iteration of a loop.
static TileSpan span_of(const Access *access)
{
    const LanePattern *lanes = access->address.lanes;
    int64_t first = (int32_t)access->address.constant;
    TileSpan span = {first + (lanes ? lanes->lowest : 0), first + (lanes ? lanes->highest : 0) + access->bytes, access};
    EACH (const Term, term, *access->address.sum)
        if (term->symbol->choices && term->symbol->choices <= WARP_SIZE && term->scale < LONGEST_PITCH)
            span.end += (int64_t)term->scale * (term->symbol->choices - 1);
    return span;
}

static int by_begin(const void *a, const void *b)
{
    const TileSpan *x = a, *y = b;
    return x->begin != y->begin ? COMPARE(x->begin, y->begin) : COMPARE(x->access->index, y->access->index);
}

static unsigned highest_bit(uint32_t number)
{
    return 31 - (unsigned)__builtin_clz(number);
}

// Doing it twice undoes it.
static uint32_t swizzle(TileLayout layout, uint32_t offset)
{
    return offset ^ (offset >> layout.from & ((1U << layout.bits) - 1)) << layout.onto;
}

static uint32_t plain_offset(TileAccess at, TileLayout layout, unsigned lane)
{
    return swizzle(layout, linear_lane(at.access->address, lane) - at.start);
}

// The distance of the rows, if without this swizzle the lanes that are served together take equal parts of even rows.
static uint32_t pitch_under(TileAccess at, TileLayout layout)
{
    unsigned bytes = at.access->bytes, together = LINE_BYTES / MAX(bytes, BANK_BYTES), width = 1;
    uint32_t first = plain_offset(at, layout, 0);
    while (width < together && plain_offset(at, layout, width) == first + width * bytes)
        width++;
    uint32_t pitch = width < together ? plain_offset(at, layout, width) - first : 0;
    for (unsigned lane = width; lane < together; lane++)
        if (plain_offset(at, layout, lane) != first + lane / width * pitch + lane % width * bytes)
            return 0;
    return pitch > width * bytes && pitch <= LONGEST_PITCH ? pitch : 0;
}

// The tile may have a swizzle already, which does not fit it.
static TileLayout layout_seen_by(TileAccess at)
{
    TileLayout layout = {.pitch = pitch_under(at, (TileLayout){0})};
    for (unsigned bits = 1; !layout.pitch && bits <= LINE_BITS - PIECE_BITS; bits++)
        for (unsigned onto = LINE_BITS - bits; onto >= highest_bit(at.access->bytes) && onto >= 2; onto--)
            for (unsigned from = onto + bits; from <= LONGEST_PITCH_BITS; from++) {
                TileLayout tried = {0, bits, from, onto};
                tried.pitch = pitch_under(at, tried);
                if (tried.pitch && !(tried.pitch & (tried.pitch - 1)))
                    return tried;
            }
    return layout;
}

// Lanes may skip rows, so the shortest distance counts. Those of a matrix move name one row each.
static TileLayout present_layout(const Tile *tile, const Access *access)
{
    TileLayout present = {0};
    const LanePattern *latest = NULL;
    EACH (const TileAccess, at, tile->accesses) {
        if (at->access != access && (!is_matrix_move(at->access) || at->access->address.lanes == latest))
            continue;
        latest = at->access->address.lanes;
        TileLayout seen = layout_seen_by(*at);
        if (seen.pitch && (!present.pitch || seen.pitch < present.pitch))
            present = seen;
    }
    return present;
}

static bool is_alike(const Access *a, const Access *b)
{
    return a->address.lanes == b->address.lanes && a->in->operation == b->in->operation && a->bytes == b->bytes;
}

static void add_stages(Arena *arena, Tile *tile, TileSpanList spans, const Access *access)
{
    for (uint32_t first = 0, next = 0; first < spans.count; first = next) {
        bool belongs = false;
        for (int64_t end = spans.items[first].end; next < spans.count && spans.items[next].begin < end; next++) {
            end = MAX(end, spans.items[next].end);
            belongs |= is_alike(spans.items[next].access, access);
        }
        next = MAX(next, first + 1);
        for (uint32_t i = first; belongs && i < next; i++) {
            PUSH(arena, tile->accesses, (TileAccess){spans.items[i].access, (uint32_t)spans.items[first].begin});
            tile->widest = MAX(tile->widest, spans.items[i].access->bytes);
        }
    }
}

Tile tile_of(Arena *arena, const Accesses *accesses, const Access *access, const Loop *loop)
{
    Tile tile = {.widest = BANK_BYTES};
    TileSpanList spans = {0};
    EACH (Access *, at, accesses->all) {
        if ((*at)->space != SPACE_SHARED || !loop_contains(loop, (*at)->block->loop))
            continue;
        if ((*at)->spread <= SPREAD_PATTERN)
            PUSH(arena, spans, span_of(*at));
        else
            tile.unfollowed++;
    }
    if (access->spread > SPREAD_PATTERN || !spans.count)
        return tile;
    SORT(spans, by_begin);
    add_stages(arena, &tile, spans, access);
    tile.present = present_layout(&tile, access);
    return tile;
}

// With the access moved down by some rows, as it is in another warp or iteration.
static bool is_clear(const Tile *tile, TileLayout layout, bool has_strips, TileAccess at, uint32_t rows)
{
    enum { STRIP_BYTES = 1 << 20 };
    int32_t offsets[WARP_SIZE];
    uint32_t lanes = access_addressing_lanes(at.access), pitch = tile->present.pitch;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t old = plain_offset(at, tile->present, lane), column = old % pitch;
        if (lanes >> lane & 1 && column + at.access->bytes > (has_strips ? pitch : MIN(layout.pitch, pitch)))
            return false;
        offsets[lane] = (int32_t)swizzle(layout, column / layout.pitch * STRIP_BYTES +
                                                     (old / pitch + rows) * layout.pitch + column % layout.pitch);
    }
    Footprint footprint = footprint_of(offsets, lanes, at.access->bytes);
    return footprint.passes == footprint.least_passes;
}

static bool clears_all(const Tile *tile, TileLayout layout, bool has_strips)
{
    uint32_t step = MAX((1U << layout.from) / layout.pitch, 1);
    for (uint32_t turn = 0; turn < 1U << layout.bits; turn++)
        EACH (const TileAccess, at, tile->accesses)
            if (!is_clear(tile, layout, has_strips, *at, turn * step))
                return false;
    return true;
}

TileLayout layout_padded(const Tile *tile)
{
    for (unsigned padding = tile->widest; tile->present.pitch && padding < LINE_BYTES; padding += tile->widest) {
        TileLayout layout = {.pitch = tile->present.pitch + padding};
        if (layout.pitch % tile->widest == 0 && clears_all(tile, layout, false))
            return layout;
    }
    return (TileLayout){0};
}

TileLayout layout_swizzled(const Tile *tile)
{
    enum { MOST_SKIPPED = 3 }; // low bits of the row, for lanes that take every second, fourth or eighth
    if (tile->present.pitch < tile->widest)
        return (TileLayout){0};
    unsigned row_bit = highest_bit(tile->present.pitch), onto = highest_bit(tile->widest);
    for (unsigned bits = 1; onto + bits <= LINE_BITS; bits++)
        for (unsigned from = MAX(row_bit, LINE_BITS); from <= MAX(row_bit + MOST_SKIPPED, LINE_BITS); from++)
            for (unsigned low = onto; low + bits <= MIN(row_bit, LINE_BITS); low++) {
                TileLayout layout = {1U << row_bit, bits, from, low};
                if (clears_all(tile, layout, false))
                    return layout;
            }
    return (TileLayout){0};
}

TileLayout layout_of_descriptor(uint32_t row_bytes)
{
    unsigned row_bit = row_bytes ? MIN(highest_bit(row_bytes), LINE_BITS) : 0;
    return row_bit > PIECE_BITS ? (TileLayout){1U << row_bit, row_bit - PIECE_BITS, LINE_BITS, PIECE_BITS}
                                : (TileLayout){0};
}

bool layout_suits_strips(const Tile *tile, TileLayout layout)
{
    return tile->present.pitch && layout.pitch && clears_all(tile, layout, true);
}
