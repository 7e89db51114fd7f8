// A line stays in a cache until enough others have been used after it. The chosen lines are a known part of all, so
// each that is seen stands for as many more.
#include "profile/counting.h"

#include <math.h>

enum { SECTORS = LINE_BYTES / SECTOR_BYTES };

// Parts of L2's size: once so much else has been used, it has lost none of its lines, and all of them. The second pair
// is for writing dirty lines back, which then stay. Read off sweeps over arrays on an H200.
static const double KEEPS = 0.85, LOSES = 1.13, KEEPS_DIRTY = 0.4, CLEANS = 0.56;

typedef struct L1Line {
    uint64_t key;  // 0 if the slot is free
    uint32_t used; // by the clock of fills; or in the table of all lines, the line's index
    uint32_t sectors : 4, stored : 4, site : 20; // the last two are of its latest touch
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

// L2 is two halves. A line has its home in one, and the other keeps a copy of what its own SMs use.
typedef struct L2Line {
    uint32_t used, copy_used, written; // times in an Ages, or 0
    uint32_t writer;                   // the site
    float luck;                        // from 0 to 1: how long it is kept
    uint8_t home, valid, copied, dirty;
    float covered[SECTORS]; // by stores
} L2Line;

// Tells how many other entries were used after one: a Fenwick tree over time, with a mark at each entry's last use.
typedef struct Ages {
    uint32_t *marks, size;
    uint32_t now, entries;
    double least, most; // ages at which entries go
} Ages;

typedef struct Caches {
    Arena *arena;
    PtxSiteList sites;
    const double *fills;
    double weight; // of a sector that is seen
    SiteMisses *misses;
    LIST(ProbeTouch) requests; // that reach L2, with their lines' indices
    LIST(L2Line) lines;
    Ages uses, writes;
    bool is_warm;
    uint32_t cold_writes; // the time of the last
} Caches;

static void request_l2(Caches *it, LineSlots numbers, ProbeTouch touch)
{
    L1Line *number = slot_of(numbers, touch.line);
    if (!number->used || !it->lines.count) {
        uint64_t hash = mix(~(uint64_t)touch.line);
        PUSH(it->arena, it->lines, (L2Line){.luck = (float)(hash >> 40) / (1 << 24), .home = hash >> 39 & 1});
        number->used = it->lines.count;
    }
    touch.line = number->used - 1;
    it->misses[touch.site].l2 += it->weight * __builtin_popcount(touch.sectors);
    PUSH(it->arena, it->requests, touch);
}

// With nothing but stores from the one to the other, and little else.
static bool follows_closely(PtxSiteList sites, uint32_t earlier, uint32_t later)
{
    enum { MOST_APART = 12 };
    bool follows = earlier < later && sites.items[later].statement - sites.items[earlier].statement <= MOST_APART;
    for (uint32_t site = earlier; follows && site <= later; site++)
        follows = sites.items[site].kind == PTX_STORE;
    return follows;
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
            uint8_t pending = follows_closely(it->sites, line->site, touch.site) ? line->stored : 0;
            *line = (L1Line){line->key, fills, held | touch.sectors,
                             site->kind == PTX_STORE ? pending | touch.sectors : 0, touch.site};
            it->misses[touch.site].merged += it->weight * __builtin_popcount(pending & touch.sectors);
            touch.sectors &= site->kind == PTX_LOAD ? ~held : 0xf;
        }
        if (touch.sectors)
            request_l2(it, numbers, touch);
    }
}

static Ages ages_new(Arena *arena, uint32_t uses, double least, double most)
{
    return (Ages){NEW_ARRAY(arena, uint32_t, uses + 1), uses + 1, .least = least, .most = most};
}

static void ages_mark(Ages *ages, uint32_t time, uint32_t change)
{
    ages->entries += change;
    for (; time < ages->size; time += time & -time)
        ages->marks[time] += change;
}

// Returns whether the entry had grown too old, or is new.
static bool ages_renew(Ages *ages, uint32_t *time, double luck)
{
    double reach = ages->least + luck * (ages->most - ages->least);
    uint32_t later = ages->now - *time > reach ? ages->entries : 0;
    for (uint32_t at = later ? *time : 0; at; at &= at - 1)
        later -= ages->marks[at];
    bool is_gone = !*time || later > reach;
    if (*time)
        ages_mark(ages, *time, -1U);
    ages_mark(ages, *time = ++ages->now, 1);
    return is_gone;
}

// DRAM reads two sectors at a time for a load.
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
static void write_back(const Caches *it, L2Line *line)
{
    charge(it, line->writer, line->dirty);
    charge(it, line->writer, line->dirty & ~line->valid);
    line->valid |= line->dirty;
    line->dirty = 0;
    memset(line->covered, 0, sizeof line->covered);
}

static void write_line(Caches *it, L2Line *line, ProbeTouch request)
{
    const float whole = 0.9F;
    if (line->written <= it->cold_writes) // only the first launch had to read the rest of a line that stays
        line->valid |= line->dirty;
    if (ages_renew(&it->writes, &line->written, line->luck))
        write_back(it, line);
    line->dirty |= request.sectors;
    line->writer = request.site;
    for (unsigned sector = 0; sector < SECTORS; sector++)
        if (request.sectors >> sector & 1 && (line->covered[sector] += (float)it->fills[request.site]) > whole)
            line->valid |= 1 << sector;
}

// Atomics and stores of parts of sectors leave no copy.
static void use_l2(Caches *it, ProbeTouch request)
{
    L2Line *line = &it->lines.items[request.line];
    PtxKind kind = it->sites.items[request.site].kind;
    bool is_far = mix(request.sm + 1U) >> 63 != line->home;
    if (is_far && (kind == PTX_LOAD || (kind == PTX_STORE && it->fills[request.site] > 0.5))) {
        uint8_t held = ages_renew(&it->uses, &line->copy_used, line->luck) ? 0 : line->copied;
        line->copied = held | request.sectors;
        if (kind == PTX_LOAD && line->copied == held)
            return;
    }
    if (ages_renew(&it->uses, &line->used, line->luck)) {
        write_back(it, line);
        line->valid = 0;
    }
    uint8_t missing = kind == PTX_STORE ? 0 : request.sectors & ~line->valid;
    missing = kind == PTX_LOAD ? with_neighbours(missing) & ~line->valid : missing;
    charge(it, request.site, missing);
    line->valid |= missing;
    if (kind != PTX_LOAD)
        write_line(it, line, request);
}

// The launch is played twice: into a cache that has nothing of it, and into the one that it has left. What is dirty at
// the end of the first has pushed out as much of another's.
SiteMisses *counting_simulate(Arena *arena, PtxSiteList sites, const double *fills, const Probed *probed,
                              CacheSizes sizes)
{
    Arena scratch = {0};
    Caches it = {&scratch, sites, fills, 1 / probed->touch_rate, .misses = NEW_ARRAY(arena, SiteMisses, sites.count)};
    pass_through_l1(&it, probed, sizes);
    double lines = sizes.l2_bytes / LINE_BYTES / it.weight;
    it.uses = ages_new(&scratch, 4 * it.requests.count, KEEPS * lines, LOSES * lines);
    it.writes = ages_new(&scratch, 2 * it.requests.count, KEEPS_DIRTY * lines, CLEANS * lines);
    EACH (const ProbeTouch, request, it.requests)
        use_l2(&it, *request);
    EACH (const L2Line, line, it.lines)
        write_back(&it, (L2Line[]){*line});
    it.cold_writes = it.writes.now;
    it.is_warm = true;
    EACH (const ProbeTouch, request, it.requests)
        use_l2(&it, *request);
    arena_free(&scratch);
    return it.misses;
}
