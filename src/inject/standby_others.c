// An edit that is right for one launch may be wrong for another size or alignment. So beside the target, the launches
// of its kernel that are least like it are saved: by launch configuration first, and then by their other arguments.
#include <math.h>

#include "base/map.h"
#include "inject/standby.h"

enum { FEW_GEOMETRIES = 4, MOST_GEOMETRIES = 8, MOST_OF_KNOWN_GEOMETRY = 3, ALIGNMENT = 256 };

typedef struct Traits {
    Geometry geometry;
    uint64_t scalars;
} Traits;

static Traits saved[1 + MOST_OTHER_LAUNCHES]; // the target's first
static uint32_t saved_count;
static uint64_t saved_bytes;

// This runs at every launch, so an address is told by its size. Only its alignment counts.
uint64_t others_hash_scalars(const WatchedLaunch *launch)
{
    uint64_t hash = 0;
    EACH (const Parameter, parameter, launch->binding.parameters) {
        size_t end = MIN(parameter->offset + parameter->size, launch->arguments.size);
        for (size_t at = parameter->offset; at < end; at += sizeof hash) {
            uint64_t word = 0;
            memcpy(&word, launch->arguments.data + at, MIN(sizeof word, end - at));
            word = word >> REGION_BITS && word >> REGION_BITS < REGION_COUNT ? word % ALIGNMENT : word;
            hash = hash_bytes(&word, sizeof word, hash);
        }
    }
    return hash;
}

static Traits traits_of(const Standby *standby)
{
    return (Traits){standby->launch.geometry, standby->scalars};
}

// 0 if only their memory may differ, 1 if their arguments do, and from 2 on by how far their sizes lie apart.
static double distance(Traits left, Traits right)
{
    double one = geometry_threads(&left.geometry), other = geometry_threads(&right.geometry);
    if (geometry_equal(&left.geometry, &right.geometry))
        return left.scalars != right.scalars;
    return 1 + MAX(one, other) / MAX(MIN(one, other), 1);
}

// A graph's node is left out, since its memory may be in a state that the kernel never meets.
bool others_want(StandbyList copies, const WatchedLaunch *launch)
{
    enum { FAR = 5 }; // four times the threads
    Traits own = {launch->geometry, others_hash_scalars(launch)};
    double nearest = INFINITY;
    uint32_t count = 0, geometries = 0;
    for (uint32_t i = 0; i < copies.count; i++) {
        const Standby *standby = copies.items[i];
        bool is_first = !standby->is_lost;
        for (uint32_t j = 0; j < i; j++)
            is_first &= copies.items[j]->is_lost ||
                        !geometry_equal(&copies.items[j]->launch.geometry, &standby->launch.geometry);
        geometries += is_first;
        count += !standby->is_lost;
        nearest = standby->is_lost ? nearest : MIN(nearest, distance(own, traits_of(standby)));
    }
    if (launch->index >= IN_GRAPH || !nearest)
        return false;
    if (nearest == 1)
        return count - geometries < MOST_OF_KNOWN_GEOMETRY;
    return geometries < (nearest < FAR ? FEW_GEOMETRIES : MOST_GEOMETRIES);
}

void others_note_target(const WatchedLaunch *launch)
{
    saved[0] = (Traits){launch->geometry, others_hash_scalars(launch)};
    saved_count = 1;
}

// One that is just like the target is taken only for want of any other.
static Standby *least_alike(StandbyList copies)
{
    Standby *best = NULL;
    double farthest = saved_count == 1 ? -1 : 0;
    EACH (Standby *const, each, copies) {
        Standby *standby = *each;
        double nearest = INFINITY;
        for (uint32_t i = 0; i < saved_count; i++)
            nearest = MIN(nearest, distance(saved[i], traits_of(standby)));
        if (nearest > farthest && !standby->is_lost && !standby->refusal &&
            saved_bytes + standby->room_size <= 2 * (uint64_t)MOST_OTHER_BYTES) {
            best = standby;
            farthest = nearest;
        }
    }
    return best;
}

void others_save(Arena *arena, StandbyList copies, const WatchRequest *request)
{
    for (Standby *next; saved_count < COUNT_OF(saved) && (next = least_alike(copies)); next->is_lost = true) {
        if (!copies_await(next) || driver.cuCtxPushCurrent(next->context))
            continue;
        Capture capture = next->capture;
        const char *path = request_other_path(arena, request->targets.items[0].path, saved_count - 1);
        if (reach_save(&next->view, MIN(request->max_bytes, MOST_OTHER_BYTES), &capture, path, &(Error){0}) ==
            SAVING_DONE) {
            saved[saved_count++] = traits_of(next);
            saved_bytes += next->room_size;
        }
        driver.cuCtxPopCurrent(&(CUcontext){NULL});
    }
}
