// A line stays in a cache until enough others have been used after it. The chosen lines are a known part of all, so
// each that is seen stands for as many more.
#include "profile/counting.h"

#include <math.h>

enum { SECTORS = LINE_BYTES / SECTOR_BYTES };

// After so much of its size has been used, L2 has lost none of its lines, and all of them. It is two halves, which each
// keep a copy of what their SMs read.
static const double L2_KEEPS = 0.4, L2_LOSES = 0.8;

typedef struct L1Line {
    uint64_t key;  // 0 if the slot is free
    uint32_t used; // by the clock of fills; or in the table of all lines, the line's index
    uint8_t sectors;
} L1Line;

typedef struct LineSlots {
    L1Line *items;
    uint32_t shift;
} LineSlots;

static LineSlots slots_for(Arena *arena, uint32_t keys)
{
    uint32_t bits = 4;
    while (UINT64_C(1) << bits < keys + keys / UINT64_C(2))
        bits++;
    return (LineSlots){NEW_ARRAY(arena, L1Line, (size_t)1 << bits), 64 - bits};
}

static uint64_t mix(uint64_t key)
{
    key *= 0xd6e8feb86659fd93;
    return (key ^ key >> 32) * 0xd6e8feb86659fd93;
}

static L1Line *slot_of(LineSlots slots, uint64_t key)
{
    uint64_t at = mix(++key) >> slots.shift;
    while (slots.items[at].key && slots.items[at].key != key)
        at = (at + 1) & UINT64_MAX >> slots.shift;
    slots.items[at].key = key;
    return &slots.items[at];
}

typedef struct L2Line {
    uint32_t used;   // the time of its last request, or 0
    uint32_t reach;  // how many other lines may be used before it is lost
    uint32_t writer; // the site
    uint8_t valid, dirty;
    float covered[SECTORS]; // by stores
} L2Line;

typedef struct Caches {
    Arena *arena;
    PtxSiteList sites;
    const double *fills;
    double weight; // of a sector that is seen
    SiteMisses *misses;
    LIST(ProbeTouch) requests; // that reach L2, with their lines' indices
    LIST(L2Line) lines;
    uint32_t *latest, latest_count; // a Fenwick tree over time, of the requests that are their line's last
    uint32_t present;               // their number
    bool is_warm;
} Caches;

static void request_l2(Caches *it, LineSlots numbers, ProbeTouch touch, double l2_lines)
{
    L1Line *number = slot_of(numbers, touch.line);
    if (!number->used || !it->lines.count) {
        double luck = (double)(mix(~(uint64_t)touch.line) >> 40) / (1 << 24);
        PUSH(it->arena, it->lines, (L2Line){.reach = (uint32_t)(l2_lines * (L2_KEEPS + luck * (L2_LOSES - L2_KEEPS)))});
        number->used = it->lines.count;
    }
    touch.line = number->used - 1;
    it->misses[touch.site].l2 += it->weight * __builtin_popcount(touch.sectors);
    PUSH(it->arena, it->requests, touch);
}

// One SM sees too few of the chosen lines, so all of them together tell the time.
static void pass_through_l1(Caches *it, const Probed *probed, CacheSizes sizes)
{
    LineSlots l1 = slots_for(it->arena, probed->touches.count), numbers = slots_for(it->arena, probed->touches.count);
    double room = fmax(sizes.l1_bytes * sizes.sms / LINE_BYTES / it->weight, 1);
    uint32_t fills = 0;
    EACH (const ProbeTouch, at, probed->touches) {
        ProbeTouch touch = *at;
        if (touch.site >= it->sites.count)
            continue;
        const PtxSite *site = &it->sites.items[touch.site];
        if (!site->skips_l1) {
            L1Line *line = slot_of(l1, (uint64_t)touch.line << 8 | touch.sm);
            uint8_t held = fills - line->used > room ? 0 : line->sectors;
            fills += !held;
            *line = (L1Line){line->key, fills, held | touch.sectors};
            touch.sectors &= site->kind == PTX_LOAD ? ~held : 0xf;
        }
        if (touch.sectors)
            request_l2(it, numbers, touch, sizes.l2_bytes / LINE_BYTES / it->weight);
    }
}

static void mark_latest(Caches *it, uint32_t time, uint32_t change)
{
    it->present += change;
    for (; time < it->latest_count; time += time & -time)
        it->latest[time] += change;
}

static bool is_lost(const Caches *it, const L2Line *line)
{
    uint32_t later = it->present;
    for (uint32_t time = line->used; time; time &= time - 1)
        later -= it->latest[time];
    return later > line->reach;
}

// DRAM moves two sectors at a time.
static uint8_t with_neighbours(uint8_t sectors)
{
    return sectors | (sectors & 5) << 1 | (sectors & 10) >> 1;
}

static void charge(const Caches *it, uint32_t site, uint8_t sectors)
{
    SiteMisses *misses = &it->misses[site];
    *(it->is_warm ? &misses->warm : &misses->cold) += it->weight * __builtin_popcount(sectors);
}

// What stores have left open of a sector has to be read first.
static void evict(const Caches *it, L2Line *line)
{
    charge(it, line->writer, line->dirty);
    charge(it, line->writer, with_neighbours(line->dirty & ~line->valid));
    *line = (L2Line){line->used, .reach = line->reach};
}

static void use_l2(Caches *it, ProbeTouch request, uint32_t time)
{
    const float whole = 0.9F;
    L2Line *line = &it->lines.items[request.line];
    PtxKind kind = it->sites.items[request.site].kind;
    if (line->used && time - line->used > line->reach && is_lost(it, line))
        evict(it, line);
    if (line->used)
        mark_latest(it, line->used, -1U);
    mark_latest(it, line->used = time, 1);
    uint8_t fetched = kind == PTX_STORE ? 0 : with_neighbours(request.sectors & ~line->valid) & ~line->valid;
    charge(it, request.site, fetched);
    line->valid |= fetched;
    if (kind == PTX_LOAD)
        return;
    line->dirty |= request.sectors;
    line->writer = request.site;
    for (unsigned sector = 0; sector < SECTORS; sector++)
        if (request.sectors >> sector & 1 && (line->covered[sector] += (float)it->fills[request.site]) > whole)
            line->valid |= 1 << sector;
}

// The launch is played twice: into an empty cache, and into the one that it has left.
SiteMisses *counting_simulate(Arena *arena, PtxSiteList sites, const double *fills, const Probed *probed,
                              CacheSizes sizes)
{
    Arena scratch = {0};
    Caches it = {&scratch, sites, fills, 1 / probed->touch_rate, .misses = NEW_ARRAY(arena, SiteMisses, sites.count)};
    pass_through_l1(&it, probed, sizes);
    it.latest_count = 2 * it.requests.count + 1;
    it.latest = NEW_ARRAY(&scratch, uint32_t, it.latest_count);
    uint32_t time = 0;
    for (int round = 0; round < 2; round++) {
        it.is_warm = round;
        EACH (const ProbeTouch, request, it.requests)
            use_l2(&it, *request, ++time);
        EACH (L2Line, line, it.lines)
            if (line->dirty && is_lost(&it, line))
                evict(&it, line);
    }
    arena_free(&scratch);
    return it.misses;
}
