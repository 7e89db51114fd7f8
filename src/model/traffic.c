#include "model/traffic.h"

enum { TABLE_LINES = 1 << 14, LONGEST_PROBE = 8, LOCAL_SHIFT = 26 };

L1Cache l1_new(Arena *arena, CacheShare share)
{
    return (L1Cache){share, .lines = NEW_ARRAY(arena, CacheLine, TABLE_LINES)};
}

void l1_start_block(L1Cache *cache, bool follows_others)
{
    if (cache->used && (!follows_others || (double)cache->used * LINE_BYTES > cache->share.l1_bytes)) {
        memset(cache->lines, 0, TABLE_LINES * sizeof *cache->lines);
        cache->used = 0;
    }
    cache->first_of_block = cache->warp + 1;
}

void l1_repeat(L1Cache *cache, double brought_before, double times)
{
    cache->brought += (cache->brought - brought_before) * times;
}

void l1_start_warp(L1Cache *cache)
{
    cache->warp++;
    cache->brought = 0;
}

static CacheLine *find_line(L1Cache *cache, uint64_t number)
{
    CacheLine *line = NULL;
    for (uint64_t probe = 0, hash = number * 0x9e3779b97f4a7c15 >> 40; probe < LONGEST_PROBE; probe++) {
        line = &cache->lines[(hash + probe) % TABLE_LINES];
        if (line->number == number + 1)
            return line;
        if (!line->number)
            break;
    }
    cache->used++;
    *line = (CacheLine){.number = number + 1};
    return line;
}

// The lanes of one request that fall in one line.
typedef struct LineUse {
    uint64_t number;
    uint8_t sectors, turns;
    uint8_t lanes_at[LINE_BYTES / BANK_BYTES];
} LineUse;

// In local memory, the lanes' words of one offset lie side by side.
static uint64_t address_in(const L1Cache *cache, Request request, unsigned lane)
{
    uint64_t address = request.addresses->lane[lane], unit = MAX(request.access->bytes, BANK_BYTES);
    if (request.access->space != SPACE_LOCAL)
        return address;
    uint64_t offset = (address & ((1U << LOCAL_SHIFT) / WARP_SIZE - 1)) / unit * unit;
    return UINT64_C(1) << 62 | (uint64_t)cache->warp << LOCAL_SHIFT | (offset * WARP_SIZE + lane * unit);
}

static unsigned gather_lines(const L1Cache *cache, Request request, LineUse uses[WARP_SIZE], unsigned *addresses)
{
    unsigned count = 0;
    for (uint32_t left = request.lanes; left; left &= left - 1) {
        uint64_t address = address_in(cache, request, (unsigned)__builtin_ctz(left));
        unsigned at = count;
        while (at && uses[at - 1].number != address / LINE_BYTES)
            at--;
        if (!at)
            uses[(at = ++count) - 1] = (LineUse){.number = address / LINE_BYTES};
        LineUse *use = &uses[at - 1];
        uint8_t sharing = ++use->lanes_at[address % LINE_BYTES / BANK_BYTES];
        use->sectors |= 1 << address % LINE_BYTES / SECTOR_BYTES;
        use->turns = MAX(use->turns, sharing);
        *addresses += sharing == 1;
    }
    return count;
}

// Returns whether the warp has to wait. A line that another warp of the block asked for is on its way at best.
static bool use_line(L1Cache *cache, Request request, const LineUse *use, Count *count)
{
    const Access *access = request.access;
    CacheLine *line = find_line(cache, use->number);
    double since = line->warp == cache->warp ? (cache->brought - line->brought) * LINE_BYTES : 0;
    bool is_evicted = since * cache->share.sm_warps > cache->share.l1_bytes;
    uint8_t missing = use->sectors & (is_evicted ? 0xf : ~line->sectors);
    bool is_cached = access->kind == ACCESS_LOAD && !has_modifier(access->in, MOD_STRONG);
    bool waits = missing || !is_cached || (line->warp != cache->warp && line->bringer >= cache->first_of_block);

    count->l2_sectors += (float)(request.weight * __builtin_popcount(is_cached ? missing : use->sectors));
    if (since * cache->share.gpu_warps > cache->share.l2_bytes)
        count->far_sectors += (float)(request.weight * __builtin_popcount(use->sectors));
    cache->brought += !line->sectors || is_evicted;
    *line = (CacheLine){line->number, cache->warp, missing ? cache->warp : line->bringer,
                        use->sectors | (is_evicted ? 0 : line->sectors), cache->brought};
    return waits;
}

static Footprint banks_of(Request request)
{
    int32_t offsets[WARP_SIZE];
    EACH_LANE (lane)
        offsets[lane] = (int32_t)request.addresses->lane[lane];
    return footprint_of(offsets, request.lanes, request.access->bytes);
}

static void count_lines(L1Cache *cache, Request request, Count *count)
{
    LineUse uses[WARP_SIZE];
    unsigned words = 0, lines = gather_lines(cache, request, uses, &words), sectors = 0, turns = 0;
    bool waits = false;
    for (const LineUse *use = uses; use < uses + lines; use++) {
        waits |= use_line(cache, request, use, count);
        sectors += (unsigned)__builtin_popcount(use->sectors);
        turns += use->turns;
    }
    unsigned least = (words * MAX(request.access->bytes, BANK_BYTES) + SECTOR_BYTES - 1) / SECTOR_BYTES;
    unsigned passes = lines;
    if (lines > 1 && request.access->space != SPACE_LOCAL)
        passes = MAX(banks_of(request).passes, (lines + LINES_A_PASS - 1) / LINES_A_PASS);
    count->passes += (float)(request.weight * (passes + access_copy_conflicts(request.access)));
    count->lines += (float)(request.weight * lines);
    count->sectors += (float)(request.weight * sectors);
    count->least_sectors += (float)(request.weight * least);
    count->turns += (float)(request.weight * turns);
    count->misses += waits ? (float)request.weight : 0;
}

static void count_banks(Request request, Count *count)
{
    Footprint footprint = banks_of(request);
    unsigned sharing = (unsigned)__builtin_popcount(request.lanes) / MAX(footprint.addresses, 1);
    unsigned passes =
        request.access->space == SPACE_CONSTANT || footprint.addresses == 1 ? footprint.addresses : footprint.passes;
    count->passes += (float)(request.weight * passes);
    count->turns += (float)(request.weight * sharing);
}

void l1_count(L1Cache *cache, Request request, Count *count)
{
    Space space = request.access->space;
    count->followed += (float)request.weight;
    for (uint32_t left = request.lanes; left; left &= left - 1) {
        uint64_t address = request.addresses->lane[__builtin_ctz(left)];
        count->lowest = count->highest ? MIN(count->lowest, address) : address;
        count->highest = MAX(count->highest, address + request.access->bytes);
    }
    if (space == SPACE_SHARED || space == SPACE_CONSTANT ||
        (space == SPACE_GENERIC && !(count->highest >> ARRAY_SHIFT)))
        count_banks(request, count);
    else
        count_lines(cache, request, count);
}
