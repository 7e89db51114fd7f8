#include "model/sample.h"

#include <math.h>

#include "model/walk.h"

// In instructions of a warp: what a launch should take, and what it may.
enum { USUAL_STEPS = 120000, MOST_STEPS = 3000000, EMPTY_STEPS = 400 };
enum { MOST_INNER_BLOCKS = 8, FEWEST_WARPS = 4 };

typedef struct Sampler {
    Arena *arena;
    Analysis *analysis;
    Counts *counts;
    Walker *walker;
    uint32_t *bank;
    bool *is_known;
    uint32_t arrays;
    uint32_t grid[3];          // the part of it that has work
    double *executions, *peak; // by block of the code
    double work, most_work;    // of a thread block
} Sampler;

// Far from both ends of the low word, so that skipping iterations needs no carry.
static uint64_t array_address(uint32_t array)
{
    return (uint64_t)array << ARRAY_SHIFT | 1U << 28;
}

// The upper half of the numbers is for variables.
static uint32_t next_array(Sampler *sampler)
{
    return sampler->arrays++ % (MOST_ARRAYS_SAMPLED / 2 - 1) + 1;
}

static void set_pointer(Sampler *sampler, uint32_t offset, uint64_t address)
{
    memcpy(&sampler->bank[offset / 4], &address, sizeof address);
    sampler->is_known[offset / 4] = sampler->is_known[offset / 4 + 1] = true;
}

// Pointers into one allocation keep their distance.
static void place_watched_arrays(Sampler *sampler)
{
    typedef struct {
        uint64_t shift;
        uint32_t array;
    } Placed;
    const Launch *launch = sampler->analysis->launch;
    const CubinFunction *info = sampler->analysis->kernel->info;
    Map placed = {.arena = sampler->arena};
    for (uint32_t word = 0; word < MIN(launch->arguments.size, info->parameter_bytes) / sizeof(uint64_t); word++) {
        uint64_t pointer = 0, extent = launch->extents ? launch->extents[word] : 0;
        memcpy(&pointer, launch->arguments.data + word * sizeof pointer, sizeof pointer);
        if (launch->memory_kinds[word] == MEMORY_NONE)
            continue;
        Placed *it = MAP_SLOT(&placed, &(uint64_t){pointer + extent}, sizeof pointer, Placed);
        if (!it->array) {
            it->array = next_array(sampler);
            it->shift = array_address(it->array) + pointer % LINE_BYTES - pointer;
        }
        ArrayUse *array = &sampler->counts->arrays[it->array];
        array->allocated = MAX(array->allocated, extent);
        set_pointer(sampler, info->parameter_base + word * (uint32_t)sizeof pointer, pointer + it->shift);
    }
}

// The offset in bank 0 of the argument that the access counts from, or 0.
static uint32_t pointer_offset(const Sampler *sampler, const Access *access)
{
    const Symbol *base = access->run ? access_base(access) : NULL;
    bool is_argument = base && base->kind == SYMBOL_CONSTANT && base->origins == ORIGIN_PARAMETER;
    return is_argument && base->offset / 4 + 1 < sampler->walker->registers->bank_words ? base->offset : 0;
}

static void fill_bank(Sampler *sampler, Registers *registers)
{
    const Analysis *analysis = sampler->analysis;
    const CubinFunction *info = analysis->kernel->info;
    const DriverWords *driver = driver_words(analysis->kernel);
    registers->bank_words = MAX(info->parameter_base + info->parameter_bytes, driver->stack_pointer) / 4 + 2;
    registers->bank = sampler->bank = NEW_ARRAY(sampler->arena, uint32_t, registers->bank_words);
    registers->bank_is_known = sampler->is_known = NEW_ARRAY(sampler->arena, bool, registers->bank_words);
    for (uint32_t axis = 0; axis < 3; axis++) {
        sampler->bank[driver->block_size / 4 + axis] = analysis->config.block[axis];
        sampler->bank[driver->grid_size / 4 + axis] = analysis->config.grid[axis];
        sampler->is_known[driver->block_size / 4 + axis] = sampler->is_known[driver->grid_size / 4 + axis] = true;
    }
    sampler->bank[driver->stack_pointer / 4] = STACK_TOP;
    sampler->is_known[driver->stack_pointer / 4] = true;
    for (uint32_t offset = 0; offset < MIN(info->parameter_bytes, analysis->launch->arguments.size); offset += 4) {
        uint32_t word = (info->parameter_base + offset) / 4,
                 bytes = (uint32_t)MIN(analysis->launch->arguments.size - offset, 4);
        sampler->is_known[word] = config_argument(&analysis->config, offset, bytes, &sampler->bank[word]);
    }
    if (analysis->launch->memory_kinds)
        place_watched_arrays(sampler);
    EACH (Access *, access, analysis->accesses->all) {
        uint32_t offset = pointer_offset(sampler, *access);
        if (offset && !sampler->is_known[offset / 4])
            set_pointer(sampler, offset, array_address(next_array(sampler)));
    }
}

// A block without work ends soon, and touches no memory on the way.
static bool has_work(Sampler *sampler, const uint32_t index[3])
{
    Walker *walker = sampler->walker;
    walker->most_steps = EMPTY_STEPS;
    return !walker_run(walker, index, 0) || walker->has_work ||
           !walker_run(walker, index, sampler->analysis->config.warps - 1) || walker->has_work;
}

// A grid that is too large is so at the end of an axis.
static void find_working_blocks(Sampler *sampler)
{
    const uint32_t *grid = sampler->analysis->config.grid;
    memcpy(sampler->grid, grid, sizeof sampler->grid);
    if (has_work(sampler, (uint32_t[]){grid[0] - 1, grid[1] - 1, grid[2] - 1}) || !has_work(sampler, (uint32_t[3]){0}))
        return;
    for (int axis = 0; axis < 3; axis++)
        for (uint32_t working = 0, index[3] = {0}; working + 1 < sampler->grid[axis];) {
            index[axis] = working + (sampler->grid[axis] - working) / 2;
            *(has_work(sampler, index) ? &working : &sampler->grid[axis]) = index[axis];
        }
}

// The first warp often has work of its own, so it stands only for itself.
static bool sample_block(Sampler *sampler, const uint32_t index[3], uint32_t warps, double weight)
{
    const Cfg *cfg = sampler->analysis->cfg;
    Walker *walker = sampler->walker;
    uint32_t all = sampler->analysis->config.warps;
    double work = 0, *peak = NEW_ARRAY(sampler->arena, double, cfg->blocks.count);
    bool is_idle = true;
    l1_start_block(&walker->cache, sampler->counts->blocks > 2 * walker->cache.share.sms);
    for (uint32_t i = 0; i < warps; i++) {
        walker->weight = weight / all * (i ? (all - 1.0) / (warps - 1) : 1);
        if (!walker_run(walker, index, i ? i * (all - 1) / (warps - 1) : 0))
            return false;
        walker->most_steps -= walker->steps;
        is_idle &= !walker->has_work;
        for (uint32_t at = 0; at < cfg->blocks.count; at++) {
            sampler->executions[at] += walker->weight * walker->executions[at];
            peak[at] = fmax(peak[at], walker->executions[at]);
        }
    }
    for (uint32_t at = 0; at < cfg->blocks.count; at++) {
        sampler->peak[at] += weight * peak[at];
        work += peak[at] * (cfg->blocks.items[at]->end - cfg->blocks.items[at]->first);
    }
    sampler->counts->idle_blocks += is_idle ? weight : 0;
    sampler->work += weight * work;
    sampler->most_work = fmax(sampler->most_work, work);
    return true;
}

// The first and last blocks show how far the addresses reach. The others are spread evenly, but on no common line.
static bool sample_blocks(Sampler *sampler)
{
    static const double turns[3] = {0.6180339887498949, 0.7548776662466927, 0.5698402909980532};
    const uint32_t *grid = sampler->grid, all = sampler->analysis->config.warps;
    const uint32_t first[3] = {0}, last[3] = {grid[0] - 1, grid[1] - 1, grid[2] - 1};
    double blocks = sampler->counts->blocks;
    sampler->walker->most_steps = MOST_STEPS / (2 * FEWEST_WARPS);
    if (!walker_run(sampler->walker, (uint32_t[]){grid[0] / 2, grid[1] / 2, grid[2] / 2}, 0))
        return false;
    sampler->walker->most_steps = MOST_STEPS;
    double affordable = USUAL_STEPS / (double)sampler->walker->steps;
    uint32_t inner = (uint32_t)fmin(fmin(fmax(affordable / all - 2, 1), MOST_INNER_BLOCKS), fmax(blocks - 2, 0));
    uint32_t warps = (uint32_t)fmin(fmax(affordable / MAX(inner, 1), FEWEST_WARPS), all);
    uint32_t edge_warps = inner && affordable < 3 * all ? MIN(all, 2) : warps;
    if (!sample_block(sampler, first, edge_warps, 1 / blocks) ||
        (blocks > 1 && !sample_block(sampler, last, edge_warps, 1 / blocks)))
        return false;
    for (uint32_t i = 0; i < inner; i++) {
        uint32_t index[3];
        for (int axis = 0; axis < 3; axis++)
            index[axis] = (uint32_t)(fmod(0.5 + i * turns[axis], 1) * grid[axis]);
        if (!sample_block(sampler, index, warps, (blocks - 2) / inner / blocks))
            return false;
    }
    return true;
}

// The analysis takes for data whatever it cannot follow. The sample knows better.
static bool depends_on_data(const Walker *walker, const Block *block)
{
    if (!block->depends_on_data || !(block->frequency > 0))
        return block->depends_on_data;
    if (block->region == block->dominator->region)
        return block->dominator->depends_on_data;
    EACH (Edge *, edge, block->in)
        if (!(*edge)->is_back && (*edge)->from->frequency > 0 &&
            ((*edge)->from->depends_on_data || walker->was_guessed[(*edge)->from->end - 1]))
            return true;
    return false;
}

static void keep_counts(const Sampler *sampler)
{
    const Walker *walker = sampler->walker;
    Counts *counts = sampler->counts;
    counts->of_instruction = walker->counts;
    counts->longest = sampler->most_work / sampler->work;
    EACH (Block *, at, sampler->analysis->cfg->blocks) {
        Block *block = *at;
        block->frequency = sampler->executions[block->index];
        block->depends_on_data = depends_on_data(walker, block);
        counts->of_block[block->index].lanes =
            block->frequency > 0 ? (float)(walker->lanes[block->index] / block->frequency) : 0;
        counts->of_block[block->index].peak =
            (float)(block->depends_on_data ? block->frequency : sampler->peak[block->index]);
    }
    EACH (Loop *, at, sampler->analysis->cfg->loops) {
        Loop *loop = *at;
        LoopWalk walk = walker->loops[loop->index];
        loop->iterations = walk.entries > 0 ? fmax(loop->header->frequency / walk.entries, 1) : loop->iterations;
        loop->has_known_iterations = !(walk.guessed > 0);
    }
    counts_set_chances(sampler->analysis->cfg);
    EACH (Access *, access, sampler->analysis->accesses->all) {
        Count *count = &counts->of_instruction[(*access)->index];
        uint32_t offset = pointer_offset(sampler, *access);
        uint64_t address = count->followed > 0 ? count->lowest
                           : offset            ? (uint64_t)sampler->bank[offset / 4 + 1] << 32
                                               : 0;
        count->array =
            (*access)->run && address >> ARRAY_SHIFT < MOST_ARRAYS_SAMPLED ? (uint8_t)(address >> ARRAY_SHIFT) : 0;
        (*access)->frequency = count->executions;
        (*access)->depends_on_data &= (*access)->block->depends_on_data || walker->was_guessed[(*access)->index];
    }
}

static bool can_sample(const Analysis *analysis)
{
    const LaunchConfig *config = &analysis->config;
    return config->is_exact && config->grid[0] && config->threads <= MAX_THREADS &&
           !analysis->kernel->is_device_function && !analysis->kernel->undecoded && analysis->cfg->blocks.count &&
           !analysis->cfg->is_flattened;
}

static Sampler sampler_new(Arena *arena, Analysis *analysis, CacheShare caches, Counts *counts)
{
    Registers *registers = NEW(arena, Registers);
    registers->kernel = analysis->kernel;
    Sampler sampler = {arena,
                       analysis,
                       counts,
                       walker_new(arena, analysis, registers, caches),
                       .executions = NEW_ARRAY(arena, double, analysis->cfg->blocks.count),
                       .peak = NEW_ARRAY(arena, double, analysis->cfg->blocks.count)};
    fill_bank(&sampler, registers);
    return sampler;
}

bool sample_launch(Arena *arena, Analysis *analysis, CacheShare caches, Counts *counts)
{
    if (!can_sample(analysis))
        return false;
    Counts sampled = *counts;
    Sampler sampler = sampler_new(arena, analysis, caches, &sampled);
    find_working_blocks(&sampler);
    sampled.blocks = (double)sampler.grid[0] * sampler.grid[1] * sampler.grid[2];
    sampled.empty_blocks = counts->blocks - sampled.blocks;
    if (!sample_blocks(&sampler))
        return false;
    keep_counts(&sampler);
    *counts = sampled;
    return true;
}

static void widen_reach(BlockReach *reach, const Access *access, const Count *count, uint64_t pointer)
{
    if (!(count->executions > 0)) { // other data may lead to it
        reach->bytes += access->depends_on_data ? INFINITY : 0;
        return;
    }
    int64_t start = (int64_t)(count->lowest - pointer), end = (int64_t)(count->highest - pointer);
    reach->start = reach->bytes > 0 ? MIN(reach->start, start) : start;
    reach->end = reach->bytes > 0 ? MAX(reach->end, end) : end;
    reach->bytes += count->followed < count->executions ? INFINITY : (double)count->lanes * access->bytes;
}

ArgumentReach *sample_reach(Arena *arena, Analysis *analysis, const uint32_t block_index[3])
{
    if (!can_sample(analysis))
        return NULL;
    Sampler sampler = sampler_new(arena, analysis, (CacheShare){0}, NEW(arena, Counts));
    sampler.walker->most_steps = MOST_STEPS / (2 * FEWEST_WARPS);
    if (!sample_block(&sampler, block_index, analysis->config.warps, analysis->config.warps))
        return NULL;
    ArgumentReach *reaches = NEW_ARRAY(arena, ArgumentReach, analysis->launch->arguments.size / sizeof(uint64_t));
    EACH (Access *const, each, analysis->accesses->all) {
        const Access *access = *each;
        const Count *count = &sampler.walker->counts[access->index];
        uint32_t offset = 0;
        uint64_t pointer = 0;
        if (!access_argument(analysis->warp, access, &offset) ||
            offset + sizeof pointer > analysis->kernel->info->parameter_bytes)
            continue;
        memcpy(&pointer, &sampler.bank[(analysis->kernel->info->parameter_base + offset) / 4], sizeof pointer);
        ArgumentReach *reach = &reaches[offset / sizeof pointer];
        if (access->kind != ACCESS_STORE)
            widen_reach(&reach->loads, access, count, pointer);
        if (access->kind != ACCESS_LOAD)
            widen_reach(&reach->stores, access, count, pointer);
    }
    return reaches;
}
