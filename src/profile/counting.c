// Counts without hardware counters: a copy of the PTX counts itself, and each instruction gets its statement's part.
#include "profile/counting.h"

#include <math.h>

typedef struct SiteShare {
    double executions; // of all its copies
    uint32_t bytes;    // that `cost` is for
    SiteCost cost;
    SiteMisses misses; // with those of the sites that ptxas joined to it; but `merged` is a part of its own
} SiteShare;

typedef struct Interpretation {
    Arena *arena;
    const CountingBuild *build;
    const Analysis *analysis;
    const Probed *probed;
    Samples *samples;
    const StatementTally *of_statement;
    ObservedInstruction *seen;
    uint32_t *site_of; // by instruction; PTX_NONE for none
    SiteShare *of_site;
} Interpretation;

static void adopt_fit(const Interpretation *it)
{
    const BlockTally *of_block = counting_fit(it->arena, it->build, it->probed->of_block, it->of_statement);
    for (uint32_t i = 0; i < it->analysis->kernel->code.count; i++) {
        const Block *block = it->analysis->cfg->block_of[i];
        ObservedInstruction *seen = &it->seen[i];
        if (!block || seen->seen & SEEN_EXECUTIONS)
            continue;
        seen->seen |= SEEN_EXECUTIONS;
        seen->executions = of_block[block->index].executions;
        seen->lanes = of_block[block->index].lanes;
    }
}

// An access that has a neighbour's line takes the closest site of its kind that has no copy yet.
static uint32_t closest_orphan(const Interpretation *it, const Access *access, uint32_t statement, const bool *has_copy)
{
    enum { FURTHEST = 64 };
    PtxSiteList sites = it->build->probes->sites;
    uint32_t best = PTX_NONE, least = FURTHEST;
    for (uint32_t site = 0; site < sites.count; site++) {
        uint32_t own = sites.items[site].statement, distance = MAX(own, statement) - MIN(own, statement);
        if (distance < least && !has_copy[site] && counting_is_copy(access, &sites.items[site])) {
            best = site;
            least = distance;
        }
    }
    return best;
}

static void match_sites(const Interpretation *it)
{
    const KernelPtx *ptx = it->build->ptx;
    PtxSiteList sites = it->build->probes->sites;
    uint32_t *first_site = NEW_ARRAY(it->arena, uint32_t, ptx->program->statements.count);
    bool *has_copy = NEW_ARRAY(it->arena, bool, sites.count);
    for (uint32_t site = sites.count; site--;)
        first_site[sites.items[site].statement] = site;
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < ptx->kernel->code.count; i++) {
            const Access *access = it->analysis->accesses->of_instruction[i];
            uint32_t statement = ptx->statement_of[i], *found = &it->site_of[i];
            *found = pass ? *found : PTX_NONE;
            if (!access || statement == PTX_NONE || *found != PTX_NONE)
                continue;
            for (uint32_t site = first_site[statement]; site < sites.count && sites.items[site].statement == statement;
                 site++)
                if (counting_is_copy(access, &sites.items[site]) && (*found == PTX_NONE || has_copy[*found]))
                    *found = site;
            if (pass && access->space != SPACE_CONSTANT && access->space != SPACE_LOCAL)
                *found = closest_orphan(it, access, statement, has_copy);
            if (*found == PTX_NONE)
                continue;
            has_copy[*found] = true;
            it->of_site[*found].executions += it->seen[i].executions;
        }
}

// A guard lets in as many as the statement had.
static void count_requests(const Interpretation *it, uint32_t index, const SiteShare *share)
{
    ObservedInstruction *seen = &it->seen[index];
    const Instruction *in = &it->analysis->kernel->code.items[index];
    uint32_t statement = it->build->probes->sites.items[it->site_of[index]].statement;
    const StatementTally *tally = &it->of_statement[statement];
    BlockTally admitted =
        tally->is_sampled ? tally->admitted : it->probed->of_block[it->build->ptx->flow->block_of[statement]];
    if (seen->seen & SEEN_REQUESTS)
        return;
    seen->seen |= SEEN_REQUESTS;
    seen->requests = seen->executions;
    seen->request_lanes = seen->lanes;
    if (!instruction_is_guarded(in) && !it->build->probes->sites.items[it->site_of[index]].size.text)
        return;
    seen->requests *= fmin(admitted.executions / fmax(share->executions, 1e-9), 1);
    seen->request_lanes = fmin(seen->requests * admitted.lanes / fmax(admitted.executions, 1e-9), seen->lanes);
}

static void count_access(const Interpretation *it, const Access *access)
{
    uint32_t site = it->site_of[access->index];
    SiteShare *share = &it->of_site[site];
    ObservedInstruction *seen = &it->seen[access->index];
    count_requests(it, access->index, share);
    if (share->bytes != access->bytes)
        share->cost = counting_site_cost(it->samples, site, access);
    share->bytes = access->bytes;
    const Count *each = &share->cost.count;
    if (!(each->executions > 0))
        return;
    if (!(seen->seen & SEEN_SECTORS) && each->sectors > 0) {
        seen->sectors = seen->requests * each->sectors;
        seen->least_sectors = seen->requests * each->least_sectors;
        seen->seen |= SEEN_SECTORS;
    }
    seen->passes = seen->seen & SEEN_PASSES ? seen->passes : seen->requests * each->passes;
    seen->lines = each->sectors > 0 ? seen->sectors * each->lines / each->sectors : 0;
    seen->turns = seen->requests * each->turns;
    seen->lowest = each->lowest;
    seen->highest = each->highest;
    seen->targets = share->cost.targets;
    seen->seen |= SEEN_PASSES | SEEN_ADDRESSES | (seen->targets > 0 ? SEEN_TARGETS : 0);
}

static CacheSizes cache_sizes(const Profiling *profiling, const Estimate *estimate)
{
    const Gpu *gpu = estimate->gpu;
    const uint32_t *grid = profiling->build.grid;
    double blocks = (double)grid[0] * grid[1] * grid[2],
           shared = (double)estimate->occupancy.blocks * estimate->demand.shared_bytes;
    return (CacheSizes){fmax(gpu->l1_bytes - shared, gpu->l1_bytes / 8.0), gpu->l2_bytes, fmin(blocks, gpu->sms)};
}

// The site whose copies move a site's data: itself, or the closest of its kind if ptxas has joined it to another.
static uint32_t heir_of(const Interpretation *it, uint32_t site)
{
    PtxSiteList sites = it->build->probes->sites;
    for (uint32_t distance = 0; distance < sites.count; distance++)
        for (int side = -1; side <= 1; side += 2) {
            uint32_t other = site + (uint32_t)side * distance;
            if (other < sites.count && it->of_site[other].executions > 0 && ptx_site_is_cached(&sites.items[other]) &&
                (sites.items[other].space == PTX_LOCAL) == (sites.items[site].space == PTX_LOCAL) &&
                sites.items[other].kind == sites.items[site].kind)
                return other;
        }
    return site;
}

static void simulate(const Interpretation *it, CacheSizes sizes)
{
    PtxSiteList sites = it->build->probes->sites;
    double *fills = NEW_ARRAY(it->arena, double, sites.count);
    for (uint32_t site = 0; site < sites.count; site++) {
        const Count *each = &it->of_site[site].cost.count;
        fills[site] = each->sectors > 0 ? each->lanes * sites.items[site].bytes / each->sectors / SECTOR_BYTES : 1;
    }
    const SiteMisses *misses = counting_simulate(it->arena, sites, fills, it->probed, sizes);
    for (uint32_t site = 0; site < sites.count; site++) {
        it->of_site[site].misses.merged = misses[site].merged / fmax(misses[site].l2, 1);
        SiteMisses *sum = misses[site].l2 > 0 ? &it->of_site[heir_of(it, site)].misses : NULL;
        if (sum)
            *sum = (SiteMisses){sum->l2 + misses[site].l2, sum->cold + misses[site].cold, sum->warm + misses[site].warm,
                                sum->merged};
    }
}

// Local memory behind a generic address leaves no touches, and stays with the model.
static void count_misses(const Interpretation *it, const Access *access)
{
    const PtxSite *site = &it->build->probes->sites.items[it->site_of[access->index]];
    const SiteShare *share = &it->of_site[it->site_of[access->index]];
    ObservedInstruction *seen = &it->seen[access->index];
    bool is_elsewhere = site->space == PTX_GENERIC && share->cost.count.executions > 0 && share->cost.global < 0.5;
    if (!ptx_site_is_cached(site) || (is_elsewhere && !(share->misses.l2 > 0)))
        return;
    double part = seen->executions / fmax(share->executions, 1e-9);
    seen->l2_sectors = part * share->misses.l2;
    if (seen->seen & SEEN_SECTORS)
        seen->l2_sectors =
            site->kind != PTX_LOAD || site->skips_l1 ? seen->sectors : fmin(seen->l2_sectors, seen->sectors);
    seen->l2_sectors *= access->bytes == site->bytes ? 1 - share->misses.merged : 1;
    seen->cold_sectors = part * share->misses.cold;
    seen->warm_sectors = part * share->misses.warm;
    seen->seen |= SEEN_MISSES;
}

// The work of a warp that takes the shortest way to the end and stores nothing; 0 if there is no such way.
static double idle_work(Arena *arena, const CountingBuild *build)
{
    const PtxFlow *flow = build->ptx->flow;
    uint32_t end = flow->block_of[flow->program->functions.items[0].end - 1] + 1;
    double *before = NEW_ARRAY(arena, double, end), least = INFINITY;
    for (uint32_t block = 1; block < end; block++)
        before[block] = INFINITY;
    for (uint32_t block = 0; block < end; block++) {
        const PtxBlock *own = &flow->blocks.items[block];
        double work = before[block] + build->probes->of_block[block].work;
        for (uint32_t index = own->first; index < own->end; index++) {
            PtxKind kind = flow->program->statements.items[index].kind;
            work = kind >= PTX_STORE && kind <= PTX_SYNC ? INFINITY : work;
            least = kind == PTX_EXIT ? fmin(least, work) : least;
        }
        EACH (const uint32_t, to, own->out)
            before[*to] = fmin(before[*to], work);
    }
    return isfinite(least) ? least : 0;
}

static void measure_spread(const Interpretation *it, const uint32_t grid[3], Observed *observed)
{
    const Probed *probed = it->probed;
    double idle = idle_work(it->arena, it->build), ran = 0, working = 0, total = 0, largest = 0, peaks = 0;
    for (uint32_t first = 0; first < probed->work.count; first += probed->block_warps) {
        double sum = 0, peak = 0;
        for (uint32_t warp = first; warp < first + probed->block_warps; warp++) {
            sum += probed->work.items[warp];
            peak = fmax(peak, probed->work.items[warp]);
        }
        ran += sum > 0;
        if (peak <= idle)
            continue;
        working++;
        total += sum;
        peaks += peak;
        largest = fmax(largest, sum);
    }
    if (!(working > 0))
        return;
    observed->working_blocks = (double)grid[0] * grid[1] * grid[2] * working / ran;
    observed->longest_block =
        fmax(largest * working / total, probed->work_shift ? probed->most_work * working / peaks : 1);
    observed->longest_warp = peaks * probed->block_warps / total;
}

void counting_interpret(const Profiling *profiling, const CountingBuild *build, const Probed *probed)
{
    Arena arena = {0};
    const Analysis *analysis = build->estimate->analysis;
    Samples *samples = counting_sort_samples(&arena, build, probed);
    Interpretation it = {&arena,
                         build,
                         analysis,
                         probed,
                         samples,
                         counting_tally_statements(&arena, samples),
                         profiling->observed->of_instruction,
                         NEW_ARRAY(&arena, uint32_t, analysis->kernel->code.count),
                         NEW_ARRAY(&arena, SiteShare, build->probes->sites.count)};
    adopt_fit(&it);
    match_sites(&it);
    AccessList matched = {0};
    for (uint32_t i = 0; i < analysis->kernel->code.count; i++)
        if (it.site_of[i] != PTX_NONE)
            PUSH(&arena, matched, analysis->accesses->of_instruction[i]);
    EACH (Access *, access, matched)
        count_access(&it, *access);
    if (probed->touch_rate > 0) {
        simulate(&it, cache_sizes(profiling, build->estimate));
        EACH (Access *, access, matched)
            count_misses(&it, *access);
    }
    measure_spread(&it, profiling->build.grid, profiling->observed);
    arena_free(&arena);
}

bool step_count(const Profiling *it, const CountingBuild *build, Error *error)
{
    Arena arena = {0};
    Probed probed;
    bool ok = counting_run(&arena, it, build, &probed, error);
    if (ok)
        counting_interpret(it, build, &probed);
    arena_free(&arena);
    return ok;
}
