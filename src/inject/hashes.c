#include "inject/hashes.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "gpu/driver.h"
#include "inject/log.h"

// After its first copies, a site has a few in a row hashed at each power of two.
enum { FIRST_COPIES = 16, COPIES_IN_A_ROW = 4, LEAST_COPIES = 4 };

// Hashing may take this long, and a share of the time since it began: at one site, and at all.
enum { SITE_NS = 20000000, SITE_SHARE = 100, ALL_NS = 500000000, ALL_SHARE = 20 };

// Large copies have a budget of their own, so that loading the inputs leaves time for a loop's small ones. A huge one
// is hashed only once its site repeats.
enum { LARGE_BYTES = 4 << 20, HUGE_BYTES = 64 << 20 };

enum { SITES = 1 << 16, MOST_AWAITED = 8 };

static struct {
    _Atomic uint32_t copies;
    _Atomic uint64_t ns;
} sites[SITES];
static _Atomic uint64_t began, all_ns[2]; // for small copies, and for large ones

// Is held for reading while the memory of an earlier call is read.
static pthread_rwlock_t reading = PTHREAD_RWLOCK_INITIALIZER;
static atomic_uint generation;

// Copies to pinned memory that may still be under way.
static _Thread_local struct {
    Event copies[MOST_AWAITED];
    uint32_t count, generation;
} awaited;

static bool is_sampled(const Event *copy)
{
    uint32_t earlier = sites[copy->site % SITES].copies++;
    if (earlier >= FIRST_COPIES && earlier - (UINT32_C(1) << (31 - __builtin_clz(earlier))) >= COPIES_IN_A_ROW)
        return false;
    if (!earlier && copy->bytes > HUGE_BYTES)
        return false;
    if (!began)
        began = copy->start;
    uint64_t elapsed = copy->start - MIN(began, copy->start);
    return all_ns[copy->bytes > LARGE_BYTES] < ALL_NS + elapsed / ALL_SHARE &&
           (earlier < LEAST_COPIES || sites[copy->site % SITES].ns < SITE_NS + elapsed / SITE_SHARE);
}

// The name of a call proves nothing, since the driver takes any kind of pointer for either side.
static Residence residence_of(uint64_t address)
{
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0, is_managed = 0;
    if (driver.cuPointerGetAttributes(COUNT_OF(questions), questions, (void *[]){&type, &is_managed}, address))
        return IN_UNKNOWN;
    return is_managed ? IN_MANAGED : !type ? IN_PAGEABLE : type == CU_MEMORYTYPE_HOST ? IN_PINNED : IN_DEVICE;
}

static bool is_on_host(Residence residence)
{
    return residence == IN_PAGEABLE || residence == IN_PINNED;
}

static uint64_t hash_side(const Event *copy, uint64_t address)
{
    const void *data = (const void *)(uintptr_t)address; // NOLINT(*-int-to-ptr)
    uint64_t start = log_now(), hash = hash_bytes(data, copy->bytes, 0);
    uint64_t end = log_now(), ns = end - MIN(start, end);
    sites[copy->site % SITES].ns += ns;
    all_ns[copy->bytes > LARGE_BYTES] += ns;
    return hash;
}

static bool overlaps(const Event *earlier, uint64_t address, uint64_t bytes)
{
    return earlier->to < address + bytes && address < earlier->to + earlier->bytes;
}

// What an awaited copy brings is lost once another lands on it, and is not yet there for one that sends it on.
static bool settle_overlaps(const Event *copy)
{
    bool is_source_awaited = false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < awaited.count; i++) {
        is_source_awaited |= overlaps(&awaited.copies[i], copy->from, copy->bytes);
        if (!overlaps(&awaited.copies[i], copy->to, copy->bytes))
            awaited.copies[kept++] = awaited.copies[i];
    }
    awaited.count = kept;
    return !is_source_awaited;
}

static void await_copy(const Event *copy)
{
    if (awaited.generation != generation)
        awaited.count = 0;
    awaited.generation = generation;
    if (awaited.count < MOST_AWAITED)
        awaited.copies[awaited.count++] = *copy;
}

void hashes_note_copy(Event *copy)
{
    if (!settle_overlaps(copy) || copy->flags & (EVENT_STRIDED | EVENT_CAPTURED) || !copy->bytes || !copy->site ||
        (copy->to_residence && copy->from_residence) || !is_sampled(copy))
        return;
    Residence to = copy->to_residence ? copy->to_residence : residence_of(copy->to);
    Residence from = copy->from_residence ? copy->from_residence : residence_of(copy->from);
    if (!to || !from || is_on_host(to) == is_on_host(from))
        return;
    if (to == IN_PINNED && !(copy->flags & EVENT_BLOCKS)) {
        await_copy(copy);
        return;
    }
    copy->hash = hash_side(copy, is_on_host(to) ? copy->to : copy->from);
    copy->flags |= EVENT_HASHED;
}

// After a wait for an event the program may know more than we do, and change the data before the next wait.
void hashes_note_wait(const Event *wait)
{
    if (!awaited.count)
        return;
    uint32_t kept = 0;
    pthread_rwlock_rdlock(&reading);
    for (uint32_t i = 0; i < awaited.count && awaited.generation == generation && !wait->marks[0]; i++) {
        const Event *copy = &awaited.copies[i];
        if (wait->stream == NO_STREAM || wait->stream == copy->stream)
            log_add_hash(copy->correlation, hash_side(copy, copy->to));
        else
            awaited.copies[kept++] = *copy;
    }
    pthread_rwlock_unlock(&reading);
    awaited.count = kept;
}

void hashes_give_up(void)
{
    awaited.count = 0;
}

void hashes_forget(void)
{
    pthread_rwlock_wrlock(&reading);
    generation++;
    pthread_rwlock_unlock(&reading);
}
