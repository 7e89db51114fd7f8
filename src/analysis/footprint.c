#include "analysis/footprint.h"

enum { ASSUMED_STRIDE = 33 * 32 };

const Symbol *stride_growth(const Symbol *factor)
{
    bool grows = factor->kind == SYMBOL_DRIFT && factor->drift->growth && linear_is_constant(factor->drift->start);
    return grows ? factor : NULL;
}

static uint32_t assumed_value(const Symbol *factor)
{
    if (!stride_growth(factor))
        return ASSUMED_STRIDE;
    return factor->drift->start.constant * (factor->drift->growth * factor->drift->growth - 1);
}

void footprint_offsets(Linear address, int32_t offsets[WARP_SIZE])
{
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        offsets[lane] = address.lanes ? address.lanes->lane[lane] : 0;
    EACH (const Term, term, *address.sum) {
        if (term->symbol->kind != SYMBOL_STRIDE)
            continue;
        uint32_t stride = term->scale * assumed_value(term->symbol->factors[0]);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            offsets[lane] = (int32_t)((uint32_t)offsets[lane] + stride * (uint32_t)term->symbol->lanes->lane[lane]);
    }
}

// The distinct offsets of some lanes, ascending.
static unsigned sort_distinct(const int32_t offsets[WARP_SIZE], uint32_t lanes, int64_t sorted[WARP_SIZE])
{
    unsigned count = 0;
    for (; lanes; lanes &= lanes - 1) {
        int64_t offset = offsets[__builtin_ctz(lanes)];
        unsigned at = count;
        while (at && sorted[at - 1] > offset)
            at--;
        if (at && sorted[at - 1] == offset)
            continue;
        if (at < count)
            memmove(sorted + at + 1, sorted + at, (count - at) * sizeof *sorted);
        count++;
        sorted[at] = offset;
    }
    return count;
}

// The lowest address is taken to be aligned: a slipped start costs at most one more. The unit is a power of two.
static unsigned count_units(const int64_t *sorted, unsigned count, unsigned unit)
{
    unsigned units = count != 0;
    for (unsigned i = 1; i < count; i++)
        units += (uint64_t)((sorted[i] - sorted[0]) ^ (sorted[i - 1] - sorted[0])) >= unit;
    return units;
}

// The most distinct words that some lanes want from one bank.
static unsigned count_ways(const int32_t offsets[WARP_SIZE], uint32_t lanes)
{
    int64_t sorted[WARP_SIZE];
    uint8_t wanted[BANKS] = {0};
    unsigned count = sort_distinct(offsets, lanes, sorted), ways = 0;
    for (unsigned i = 0; i < count; i++) {
        int64_t word = (sorted[i] - sorted[0]) / BANK_BYTES;
        if (!i || word != (sorted[i - 1] - sorted[0]) / BANK_BYTES)
            wanted[word % BANKS]++;
        ways = MAX(ways, wanted[word % BANKS]);
    }
    return ways;
}

static int32_t common_stride(const int32_t offsets[WARP_SIZE], uint32_t lanes)
{
    uint32_t pairs = lanes & lanes >> 1;
    if (!pairs)
        return 0;
    unsigned first = (unsigned)__builtin_ctz(pairs), agreeing = 0;
    uint32_t stride = (uint32_t)offsets[first + 1] - (uint32_t)offsets[first];
    for (unsigned lane = first; lane + 1 < WARP_SIZE; lane++)
        agreeing += pairs >> lane & 1 && (uint32_t)offsets[lane + 1] - (uint32_t)offsets[lane] == stride;
    return 4 * agreeing >= 3 * (unsigned)__builtin_popcount(pairs) ? (int32_t)stride : 0;
}

Footprint footprint_of(const int32_t offsets[WARP_SIZE], uint32_t lanes, unsigned bytes)
{
    int64_t sorted[WARP_SIZE];
    unsigned count = sort_distinct(offsets, lanes, sorted);
    Footprint footprint = {.addresses = (uint8_t)count,
                           .sectors = (uint8_t)count_units(sorted, count, SECTOR_BYTES),
                           .lines = (uint8_t)count_units(sorted, count, LINE_BYTES),
                           .least_sectors = (uint8_t)((count * bytes + SECTOR_BYTES - 1) / SECTOR_BYTES),
                           .stride = common_stride(offsets, lanes)};
    // Wide accesses are served half or a quarter of a warp at a time, and only lanes served together can conflict.
    unsigned together = WARP_SIZE * BANK_BYTES / MAX(bytes, BANK_BYTES);
    for (unsigned first = 0; first < WARP_SIZE; first += together) {
        unsigned ways = count_ways(offsets, lanes & (uint32_t)(((1ULL << together) - 1) << first));
        footprint.passes += ways;
        footprint.least_passes += ways != 0;
        footprint.ways = (uint8_t)MAX(footprint.ways, ways);
    }
    return footprint;
}
