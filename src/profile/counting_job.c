// Launches the counting build: once to learn how often each block runs, and again with the chances of samples and
// touches set from that.
#include "profile/counting.h"

#include <math.h>

#include "base/clock.h"
#include "gpu/driver.h"

enum { SAMPLE_BUDGET = 8 << 10, FEWEST_SAMPLES = 12, MOST_SAMPLES = 384, SAMPLE_ROOM = 128 << 10 }; // in units
enum { FEWEST_TOUCHES = 32 << 10, MOST_TOUCHES = 256 << 10, TOUCHES_A_US = 12, TOUCH_ROOM_FACTOR = 2 };
enum { MOST_WARPS_KEPT = 64 << 10, COUNTER_BYTES = 1 << 20, MOST_ROWS = 512, FEWEST_ROWS = 16, ROW_UNIT = 256 };
enum { MOST_LAUNCHES = 4, LINES_A_US = 64 << 10 }; // that a whole GPU may well ask L1 for

static const double ENOUGH_SECONDS = 0.15, HASH_RANGE = 4294967296.0;

// The request is this, and a BlockOrder for each block.
typedef struct CountingOrder {
    double us;
    uint64_t grid_blocks;
    uint32_t block_warps, blocks, rates;
} CountingOrder;

typedef struct BlockOrder {
    uint32_t units, rate;
    uint32_t cost; // of a sample, to copy and to work through
    uint32_t has_atomic;
} BlockOrder;

// The reply is this, then the blocks' tallies, the touches, the work and the samples.
typedef struct CountingReply {
    ProbeHead head; // with what the reply holds
    double touch_rate, most_work;
    uint32_t work_shift, work_count;
} CountingReply;

typedef struct CountingJob {
    const Station *station;
    Arena *arena;
    CountingOrder order;
    const BlockOrder *of_block;
    ProbeSettings *settings;
    uint64_t settings_address;
    size_t settings_bytes;
    uint32_t wanted_touches;
    CountingReply reply;
    BlockTally *tallies;
} CountingJob;

static uint32_t hash_bound(double chance)
{
    return (uint32_t)fmin(ceil(chance * HASH_RANGE), HASH_RANGE - 1);
}

static bool allocate(CountingJob *job, Error *error)
{
    ProbeSettings *it = job->settings;
    uint32_t rows = MOST_ROWS, largest = 0;
    it->row_bytes = (uint32_t)round_up((job->order.blocks + 1) * sizeof(uint64_t), ROW_UNIT);
    while (rows > FEWEST_ROWS && rows * it->row_bytes > COUNTER_BYTES)
        rows /= 2;
    it->row_mask = rows - 1;
    it->block_warps = job->order.block_warps;
    while (it->work_shift < 31 && (job->order.grid_blocks >> it->work_shift) * it->block_warps > MOST_WARPS_KEPT)
        it->work_shift++;
    job->reply.work_shift = it->work_shift;
    job->reply.work_count = (uint32_t)(((job->order.grid_blocks - 1) >> it->work_shift) + 1) * it->block_warps;
    job->wanted_touches = (uint32_t)fmin(fmax(job->order.us * TOUCHES_A_US, FEWEST_TOUCHES), MOST_TOUCHES);
    it->touch_room = TOUCH_ROOM_FACTOR * job->wanted_touches;
    it->sample_room = SAMPLE_ROOM;
    for (uint32_t i = 0; i < job->order.blocks; i++)
        largest = MAX(largest, job->of_block[i].units);
    uint64_t *const places[] = {&it->head, &it->counters, &it->work, &it->touches, &it->samples};
    const uint64_t sizes[] = {sizeof(ProbeHead), (uint64_t)rows * it->row_bytes,
                              job->reply.work_count * sizeof(uint32_t), it->touch_room * sizeof(ProbeTouch),
                              (uint64_t)(SAMPLE_ROOM + largest) * PROBE_UNIT_BYTES};
    uint64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        *places[i] = total;
        total += round_up(sizes[i], ROW_UNIT);
    }
    CUdeviceptr start = 0;
    if (!driver_check(driver.cuMemAlloc(&start, total), "make room for the counts", error))
        return false;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        *places[i] += start;
    return true;
}

static bool copy_back(void *to, uint64_t from, size_t size, Error *error)
{
    return !size || driver_check(driver.cuMemcpyDtoH(to, from, size), "read the counts", error);
}

static bool read_counters(CountingJob *job, Error *error)
{
    const ProbeSettings *it = job->settings;
    size_t size = it->work - it->head;
    uint8_t *copy = NEW_ARRAY(job->arena, uint8_t, size);
    if (!copy_back(copy, it->head, size, error))
        return false;
    memcpy(&job->reply.head, copy, sizeof job->reply.head);
    memset(job->tallies, 0, job->order.blocks * sizeof *job->tallies);
    for (size_t at = it->counters - it->head; at < size; at += it->row_bytes) {
        const uint64_t *row = (const uint64_t *)(copy + at);
        job->reply.most_work = fmax(job->reply.most_work, (double)row[0]);
        for (uint32_t i = 0; i < job->order.blocks; i++) {
            job->tallies[i].executions += (double)(row[i + 1] >> PROBE_LANE_BITS);
            job->tallies[i].lanes += (double)(row[i + 1] & ((UINT64_C(1) << PROBE_LANE_BITS) - 1));
        }
    }
    return true;
}

static bool launch(CountingJob *job, Error *error)
{
    const Station *station = job->station;
    const ProbeSettings *it = job->settings;
    const char *action = "clear the counts";
    return replay_restore(station->replay, station->kernel, error) &&
           driver_check(driver.cuMemcpyHtoD(job->settings_address, it, job->settings_bytes), action, error) &&
           driver_check(driver.cuMemsetD8Async(it->head, 0, it->touches - it->head, NULL), action, error) &&
           driver_check(driver.cuMemsetD8Async(it->samples, PROBE_BLANK, (size_t)SAMPLE_ROOM * PROBE_UNIT_BYTES, NULL),
                        action, error) &&
           replay_launch(station->replay, station->kernel, error) && replay_wait(error) && read_counters(job, error);
}

// A block that runs a hundred times as often gets ten times the samples. Atomics need many to show their collisions.
static void set_sample_chances(const CountingJob *job)
{
    double total = 0, planned = 0;
    for (uint32_t i = 0; i < job->order.blocks; i++)
        total += sqrt(job->tallies[i].executions * job->of_block[i].cost);
    for (uint32_t i = 0; i < job->order.blocks; i++) {
        const BlockOrder *block = &job->of_block[i];
        double executions = fmax(job->tallies[i].executions, 1);
        if (!block->units)
            continue;
        double share = SAMPLE_BUDGET * sqrt(executions / block->cost) / fmax(total, 1) * (block->has_atomic ? 4 : 1);
        double samples = fmin(fmin(fmax(share, FEWEST_SAMPLES), MOST_SAMPLES), executions);
        planned += samples * block->units;
        job->settings->sample_below[block->rate] = hash_bound(samples / executions);
    }
    for (uint32_t i = 0; i < job->order.rates && planned > SAMPLE_ROOM / 2.0; i++)
        job->settings->sample_below[i] = (uint32_t)(job->settings->sample_below[i] * (SAMPLE_ROOM / 2.0 / planned));
}

// One line that every warp uses may flood the touches. Another seed then leaves it out.
static bool launch_until_even(CountingJob *job, Error *error)
{
    enum { FEW = 8, SURE = 64, USABLE = 1024, SEED_STEP = 0x5e377980 };
    ProbeSettings *it = job->settings;
    double rate = fmin(job->wanted_touches / (fmax(job->order.us, 1) * LINES_A_US), 1), start = clock_now();
    double enough = (double)job->wanted_touches / FEW, ceiling = 1;
    for (int launches = 1;; launches++) {
        it->touch_below = hash_bound(rate);
        it->touch_seed += launches == 1 || !(job->reply.touch_rate > 0) ? SEED_STEP : 0;
        if (!launch(job, error))
            return false;
        uint32_t touches = job->reply.head.touches;
        bool is_whole = touches <= it->touch_room, is_late = clock_now() - start > ENOUGH_SECONDS;
        job->reply.touch_rate = is_whole ? fmin(ceil(it->touch_below / 128.0) * 128 / HASH_RANGE, 1) : 0;
        if (launches == MOST_LAUNCHES || (launches > 1 && is_whole && (rate == ceiling || touches > enough || is_late)))
            return true;
        set_sample_chances(job);
        enough = is_whole ? enough : USABLE;
        ceiling = is_whole ? ceiling : rate / 2;
        rate = fmin(rate * job->wanted_touches / MAX(touches, SURE), ceiling);
    }
}

static bool add_copy(const CountingJob *job, Text *reply, uint64_t from, size_t size, Error *error)
{
    void *copy = NEW_ARRAY(job->arena, uint8_t, size);
    if (!copy_back(copy, from, size, error))
        return false;
    text_add_bytes(reply, copy, size);
    return true;
}

static bool write_reply(CountingJob *job, Text *reply, Error *error)
{
    const ProbeSettings *it = job->settings;
    ProbeHead *head = &job->reply.head;
    head->touches = job->reply.touch_rate > 0 ? head->touches : 0;
    head->sample_units = MIN(head->sample_units, SAMPLE_ROOM);
    text_add_bytes(reply, &job->reply, sizeof job->reply);
    text_add_bytes(reply, job->tallies, job->order.blocks * sizeof *job->tallies);
    return add_copy(job, reply, it->touches, head->touches * sizeof(ProbeTouch), error) &&
           add_copy(job, reply, it->work, job->reply.work_count * sizeof(uint32_t), error) &&
           add_copy(job, reply, it->samples, (size_t)head->sample_units * PROBE_UNIT_BYTES, error);
}

static bool count_on_station(const Station *station, Bytes request, Text *reply, Error *error)
{
    Arena arena = {0};
    CountingJob job = {station, .arena = &arena};
    memcpy(&job.order, request.data, sizeof job.order);
    job.of_block = arena_copy(&arena, request.data + sizeof job.order, request.size - sizeof job.order);
    job.settings = arena_alloc(&arena, 1, sizeof(ProbeSettings) + job.order.rates * sizeof(uint32_t));
    job.tallies = NEW_ARRAY(&arena, BlockTally, job.order.blocks);
    bool ok = replay_find_global(station->kernel, PROBE_SETTINGS, &job.settings_address, &job.settings_bytes, error) &&
              allocate(&job, error);
    if (ok) {
        ok = launch_until_even(&job, error) && write_reply(&job, reply, error);
        driver.cuMemFree(job.settings->head);
    }
    arena_free(&arena);
    return ok;
}

static Bytes write_order(Arena *arena, const Profiling *it, const CountingBuild *build, CountingOrder *order)
{
    const Probes *probes = build->probes;
    const uint32_t *grid = it->build.grid, *block = it->build.block;
    *order = (CountingOrder){it->observed->us, (uint64_t)grid[0] * grid[1] * grid[2],
                             (block[0] * block[1] * block[2] + WARP_SIZE - 1) / WARP_SIZE,
                             build->ptx->flow->blocks.count, probes->rates};
    Text request = {.arena = arena};
    text_add_bytes(&request, order, sizeof *order);
    for (const ProbedBlock *at = probes->of_block; at < probes->of_block + order->blocks; at++) {
        BlockOrder own = {at->units, at->rate, at->units ? MAX(at->units, at->end_site - at->first_site) : 0, false};
        for (uint32_t site = at->first_site; site < at->end_site; site++)
            own.has_atomic |= probes->sites.items[site].kind == PTX_ATOMIC;
        text_add_bytes(&request, &own, sizeof own);
    }
    return text_bytes(&request);
}

bool counting_run(Arena *arena, const Profiling *it, const CountingBuild *build, Probed *probed, Error *error)
{
    enum { SLOWDOWN = 12 };
    CountingOrder order;
    Bytes request = write_order(arena, it, build, &order), reply;
    ReplayBuild counting = it->build;
    counting.cubin = build->cubin;
    if (!rig_call(it->rig, arena, count_on_station, &counting, request, MOST_LAUNCHES * SLOWDOWN, &reply, error))
        return false;
    const CountingReply *said = (const CountingReply *)reply.data;
    const BlockTally *tallies = (const BlockTally *)(said + 1);
    const ProbeTouch *touches = (const ProbeTouch *)(tallies + order.blocks);
    const uint32_t *work = (const uint32_t *)(touches + said->head.touches);
    *probed = (Probed){tallies,
                       said->touch_rate,
                       said->most_work,
                       said->head.shared_window,
                       said->head.local_window,
                       said->work_shift,
                       order.block_warps,
                       {touches, said->head.touches},
                       {work, said->work_count},
                       {work + said->work_count, said->head.sample_units * WARP_SIZE}};
    return tallies[0].executions > 0 || fail(error, "the copy of its PTX that counts itself ran, but counted nothing");
}
