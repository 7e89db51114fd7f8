// Works out from the sampled values what each site's executions cost.
#include "profile/counting.h"

#include <math.h>

#include "model/traffic.h"
#include "ptx/opcodes.h"

enum { WINDOW_BYTES = 1 << 24 }; // of shared or local memory, among the generic addresses

static const uint32_t BLANK = PROBE_BLANK * 0x01010101U;

struct Samples {
    Arena *arena;
    const CountingBuild *build;
    const Probed *probed;
    IndexList *of_block; // where each starts, in words
    L1Cache cache;       // which l1_count needs; its misses mean nothing here
};

Samples *counting_sort_samples(Arena *arena, const CountingBuild *build, const Probed *probed)
{
    uint32_t blocks = build->ptx->flow->blocks.count;
    Samples *samples = NEW(arena, Samples);
    *samples = (Samples){arena, build, probed, NEW_ARRAY(arena, IndexList, blocks), l1_new(arena, (CacheShare){0})};
    for (uint32_t at = 0; at < probed->sample_words.count;) {
        uint32_t block = BLANK;
        EACH_LANE (lane)
            block = MIN(block, probed->sample_words.items[at + lane]);
        uint32_t words = block < blocks ? build->probes->of_block[block].units * WARP_SIZE : 0;
        if (!words || words > probed->sample_words.count - at)
            break;
        PUSH(arena, samples->of_block[block], at);
        at += words;
    }
    return samples;
}

static uint32_t block_of_site(const Samples *samples, uint32_t site)
{
    return samples->build->ptx->flow->block_of[samples->build->probes->sites.items[site].statement];
}

static IndexList samples_of_site(const Samples *samples, uint32_t site)
{
    return samples->build->probes->of_site[site].unit ? samples->of_block[block_of_site(samples, site)]
                                                      : (IndexList){0};
}

static uint32_t lanes_in(const Samples *samples, uint32_t at)
{
    uint32_t lanes = 0;
    EACH_LANE (lane)
        lanes |= (uint32_t)(samples->probed->sample_words.items[at + lane] != BLANK) << lane;
    return lanes;
}

// `known` has the lanes that took part.
static WideLanes values_in(const Samples *samples, uint32_t at, uint32_t site)
{
    ProbedSite probed = samples->build->probes->of_site[site];
    uint64_t offset = (uint64_t)samples->build->probes->sites.items[site].offset;
    at += probed.unit * WARP_SIZE;
    const uint32_t *words = samples->probed->sample_words.items + at;
    WideLanes values = {.known = lanes_in(samples, at + (probed.width == 8 ? WARP_SIZE : 0))};
    EACH_LANE (lane)
        values.lane[lane] = probed.width == 8 ? ((uint64_t)words[WARP_SIZE + lane] << 32 | words[lane]) + offset
                                              : (uint32_t)(words[lane] + offset);
    return values;
}

// ptxas's inline code takes neither zero, nor numbers near the ends of the range, nor the root of a negative one.
static bool is_unusual(const PtxSite *site, uint64_t bits)
{
    bool is_double = site->bytes == 8;
    uint64_t exponent = is_double ? bits >> 52 & 0x7ff : bits >> 23 & 0xff, highest = is_double ? 0x7ff : 0xff;
    if (ptx_opcode_is(site->in, "sqrt"))
        return bits >> (8 * site->bytes - 1) || exponent < (is_double ? 53 : 26) || exponent == highest;
    return exponent < (site->is_divisor ? 1 : is_double ? 54 : 25) || exponent > highest - 3;
}

// A division's two sites are neighbours.
static uint32_t unusual_lanes(const Samples *samples, uint32_t at, uint32_t site)
{
    PtxSiteList sites = samples->build->probes->sites;
    uint32_t lanes = 0;
    for (uint32_t own = site; own < sites.count && sites.items[own].in == sites.items[site].in; own++) {
        WideLanes values = values_in(samples, at, own);
        EACH_LANE (lane)
            lanes |= (uint32_t)(values.known >> lane & 1 && is_unusual(&sites.items[own], values.lane[lane])) << lane;
    }
    return lanes;
}

// One lane of each bank wins an iteration.
static unsigned count_retries(const WideLanes *addresses)
{
    unsigned waiting[BANKS] = {0}, most = 0;
    EACH_LANE (lane) {
        unsigned *bank = &waiting[addresses->lane[lane] / BANK_BYTES % BANKS];
        *bank += addresses->known >> lane & 1;
        most = MAX(most, *bank);
    }
    return most;
}

static void add_lanes(BlockTally *tally, uint32_t lanes)
{
    tally->executions += lanes != 0;
    tally->lanes += __builtin_popcount(lanes);
}

static BlockTally part_of(BlockTally part, BlockTally whole)
{
    return (BlockTally){part.executions / fmax(whole.executions, 1), part.lanes / fmax(whole.lanes, 1)};
}

static StatementTally tally_site(const Samples *samples, uint32_t number)
{
    const PtxSite *site = &samples->build->probes->sites.items[number];
    BlockTally all = {0}, admitted = {0}, slow = {0}, block = samples->probed->of_block[block_of_site(samples, number)];
    double retries = 0;
    IndexList starts = samples_of_site(samples, number);
    EACH (const uint32_t, at, starts) {
        WideLanes values = values_in(samples, *at, number);
        add_lanes(&all, lanes_in(samples, *at));
        add_lanes(&admitted, values.known);
        add_lanes(&slow, site->kind == PTX_ARITHMETIC ? unusual_lanes(samples, *at, number) : 0);
        retries += site->kind == PTX_ATOMIC ? count_retries(&values) : 0;
    }
    BlockTally part = part_of(admitted, all);
    return (StatementTally){starts.count > 0,
                            {block.executions * part.executions, block.lanes * part.lanes},
                            part_of(slow, admitted),
                            retries / fmax(admitted.executions, 1)};
}

StatementTally *counting_tally_statements(Arena *arena, const Samples *samples)
{
    PtxSiteList sites = samples->build->probes->sites;
    StatementTally *tallies = NEW_ARRAY(arena, StatementTally, samples->build->ptx->program->statements.count);
    for (uint32_t site = 0; site < sites.count; site++)
        if (!tallies[sites.items[site].statement].is_sampled)
            tallies[sites.items[site].statement] = tally_site(samples, site);
    return tallies;
}

// Turns generic addresses into those of the space that they lie in.
static Space resolve_space(const Probed *probed, PtxSpace written, WideLanes *addresses)
{
    uint64_t first = addresses->lane[__builtin_ctz(addresses->known)];
    if (written != PTX_GENERIC)
        return written == PTX_GLOBAL   ? SPACE_GLOBAL
               : written == PTX_SHARED ? SPACE_SHARED
               : written == PTX_LOCAL  ? SPACE_LOCAL
                                       : SPACE_CONSTANT;
    bool is_shared = first - probed->shared_window < WINDOW_BYTES,
         is_local = first - probed->local_window < WINDOW_BYTES;
    EACH_LANE (lane)
        addresses->lane[lane] -= is_shared ? probed->shared_window : is_local ? probed->local_window : 0;
    return is_shared ? SPACE_SHARED : is_local ? SPACE_LOCAL : SPACE_GLOBAL;
}

typedef struct AtomicUse {
    uint64_t address;
    uint32_t request;
} AtomicUse;
typedef LIST(AtomicUse) AtomicUseList;

static int compare_uses(const void *left, const void *right)
{
    const AtomicUse *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->request, b->request);
}

// One over the chance that two lanes of the launch have the same address. Pairs within a request are far more common
// in the samples than in the launch, so they are weighed apart.
static double count_targets(AtomicUseList uses, double sampled, double requests)
{
    SORT(uses, compare_uses);
    double within = 0, across = 0, lanes = uses.count / sampled;
    for (uint32_t i = 0, address_start = 0, request_start = 0; i < uses.count; i++) {
        address_start = uses.items[i].address == uses.items[address_start].address ? address_start : i;
        request_start = compare_uses(&uses.items[i], &uses.items[request_start]) ? i : request_start;
        within += 2 * (i - request_start) + 1;
        across += 2 * (request_start - address_start);
    }
    requests = fmax(requests, sampled);
    double pairs = within / sampled / requests + (1 - 1 / requests) * across / fmax(sampled * (sampled - 1), 1);
    return fmax(lanes * lanes / pairs, 1);
}

SiteCost counting_site_cost(Samples *samples, uint32_t number, const Access *instruction)
{
    const PtxSite *site = &samples->build->probes->sites.items[number];
    IndexList starts = samples_of_site(samples, number);
    SiteCost cost = {0};
    AtomicUseList uses = {0};
    Access access = *instruction;
    access.lanes = UINT32_MAX;
    uint32_t addressing = access_addressing_lanes(&access), requests = 0;
    EACH (const uint32_t, at, starts) {
        WideLanes addresses = values_in(samples, *at, number);
        if (!(addresses.known & addressing))
            continue;
        access.space = resolve_space(samples->probed, site->space, &addresses);
        EACH_LANE (lane) {
            addresses.lane[lane] &= ~(uint64_t)(access.bytes - 1); // where ptxas has joined several
            if (site->kind == PTX_ATOMIC && addresses.known >> lane & 1)
                PUSH(samples->arena, uses, (AtomicUse){addresses.lane[lane], requests});
        }
        l1_count(&samples->cache, (Request){&access, &addresses, addresses.known & addressing, 1}, &cost.count);
        cost.count.lanes += (float)__builtin_popcount(addresses.known);
        cost.global += access.space == SPACE_GLOBAL;
        requests++;
    }
    if (!requests)
        return cost;
    count_scale(&cost.count, 1.F / (float)requests);
    cost.count.executions = 1;
    cost.global /= requests;
    double executions = samples->probed->of_block[block_of_site(samples, number)].executions;
    cost.targets = uses.count ? count_targets(uses, requests, executions * requests / starts.count) : 0;
    return cost;
}
