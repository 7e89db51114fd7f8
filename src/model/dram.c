#include "model/dram.h"

#include <math.h>

// Of the unfollowed loads that come back to an array too large for L2, this part is taken to go to DRAM again.
static const double STRAY_REFETCHES = 0.5;

// Two halves of L2 each keep a copy of what their SMs read, so it holds less than its size.
static const double L2_HOLDS = 0.55;

// DRAM takes so many times longer over a sector whose neighbours are not needed.
static const double LONE_SECTOR = 2.5;

// What the launch does to one array, in one direction.
typedef struct Flow {
    uint64_t lowest, highest;
    double bytes, room; // that reach L2; that their lines take there
    bool has_gaps;      // some addresses are unknown
} Flow;

typedef struct Flows {
    Flow of_array[MOST_ARRAYS_SAMPLED][2]; // loads, then the rest
    Flow local;
} Flows;

static Flow *flow_of(Flows *flows, const Access *access, const Count *count)
{
    return access->space == SPACE_LOCAL ? &flows->local : &flows->of_array[count->array][access->kind != ACCESS_LOAD];
}

static void add_to_flow(Flow *flow, const Count *count, double warps)
{
    flow->bytes += count->l2_sectors * warps * SECTOR_BYTES;
    flow->room += count->l2_sectors * warps * LINE_BYTES * count->lines / count->sectors;
    flow->has_gaps |= !count_is_followed(count);
    if (count_is_followed(count)) {
        flow->lowest = flow->highest ? MIN(flow->lowest, count->lowest) : count->lowest;
        flow->highest = MAX(flow->highest, count->highest);
    }
}

static double flow_span(const Flow *flow, const ArrayUse *array)
{
    return !flow->has_gaps    ? (double)(flow->highest - flow->lowest)
           : array->allocated ? (double)array->allocated
                              : INFINITY;
}

static double measure_arrays(const Analysis *analysis, Counts *counts, Flows *flows)
{
    double warps = counts->blocks * analysis->config.warps, working_set = 0;
    EACH (Access *, access, analysis->accesses->all) {
        const Count *count = &counts->of_instruction[(*access)->index];
        if (!(count->sectors > 0) || !access_has_count(analysis, *access))
            continue;
        add_to_flow(flow_of(flows, *access, count), count, warps);
        ArrayUse *array = &counts->arrays[count->array];
        *((*access)->kind == ACCESS_LOAD ? &array->loaded : &array->stored) += count->lanes * warps * (*access)->bytes;
        working_set += !count->array && (*access)->run ? count->dram_sectors * warps * SECTOR_BYTES : 0;
    }
    for (unsigned i = 1; i < MOST_ARRAYS_SAMPLED; i++) {
        ArrayUse *array = &counts->arrays[i];
        const Flow *loads = &flows->of_array[i][0], *stores = loads + 1;
        array->span = fmax(flow_span(loads, array), flow_span(stores, array));
        working_set += fmin(array->span, fmax(loads->room, stores->room));
    }
    return working_set;
}

static double part_missing(double bytes, double l2_bytes)
{
    return fmin(fmax((bytes / l2_bytes - L2_HOLDS) / (1 - L2_HOLDS), 0), 1);
}

static double scatter_factor(const Count *count)
{
    return count->lines > 2 * count->executions && count->sectors < 3 * count->lines ? LONE_SECTOR : 1;
}

// The times that DRAM has to move a sector, for each one that an access asks L2 for.
static double dram_part(const Count *count, double span, const Flow *flow, CacheShare caches)
{
    double fresh = span / fmax(flow->bytes, 1), sectors = fmax(count->l2_sectors, 1e-9);
    if (count_is_followed(count))
        return fmax(fmin(fresh, scatter_factor(count)), fmin(fresh + count->far_sectors / sectors, 1));
    return fmin(count->dram_sectors / sectors, fmax(fresh, STRAY_REFETCHES * part_missing(span, caches.l2_bytes)));
}

// L2 catches what different warps share, so DRAM sees each byte of an array once, and again where a warp comes back to
// it too late. A launch whose data fits L2 is taken to find it there, as it does when it is repeated.
void dram_count(Arena *arena, const Analysis *analysis, Counts *counts, CacheShare caches)
{
    Flows *flows = NEW(arena, Flows);
    for (unsigned i = 0; i < MOST_ARRAYS_SAMPLED; i++)
        counts->arrays[i].loaded = counts->arrays[i].stored = 0;
    double cold = part_missing(measure_arrays(analysis, counts, flows), caches.l2_bytes);
    double frame = flows->local.has_gaps ? analysis->kernel->info->stack_bytes
                                         : (double)(flows->local.highest - flows->local.lowest);
    double local_part = fmax(1 - L2_HOLDS * caches.l2_bytes / fmax(frame * WARP_SIZE * caches.gpu_warps, 1), 0);
    EACH (Access *, at, analysis->accesses->all) {
        const Access *access = *at;
        Count *count = &counts->of_instruction[access->index];
        const Flow *flow = flow_of(flows, access, count);
        double span = flow_span(flow, &counts->arrays[count->array]);
        count->cold_sectors =
            (float)(count->l2_sectors *
                    (access->space == SPACE_LOCAL ? local_part : dram_part(count, span, flow, caches)));
        count->dram_sectors =
            count->cold_sectors * (float)(access->is_pinned || access->space == SPACE_LOCAL ? 1 : cold);
        // The data may keep to a part that L2 holds, so only a measured time can bear this out. Each is read and
        // written.
        if (access->kind == ACCESS_ATOMIC && !count_is_followed(count) && isfinite(span))
            count->cold_sectors = (float)(2 * count->l2_sectors * fmin(span / fmax(flow->bytes, 1), 1) *
                                          part_missing(span, caches.l2_bytes));
        if (access->run && scatter_factor(count) > 1)
            count->thrashed_sectors = (float)(count->far_sectors * LONE_SECTOR * cold);
        if (!count_is_followed(count) && access->kind == ACCESS_LOAD && access_is_plain_global(access) &&
            span < caches.l1_bytes / 2)
            count->l2_sectors = count->misses = 0;
    }
}
