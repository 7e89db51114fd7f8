// The copies lie in memory that is mapped by hand, since cuMemFree would wait for kernels that may be waiting for us.
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "inject/standby.h"

enum {
    ALIGNMENT = 256,
    SLAB_UNIT = 32 << 20,
    WAIT_SECONDS = 10,
    // Memory that no argument points to may be reached through other memory, so it is copied too if there is little.
    MOST_BYSTANDERS = 64,
    MOST_BYSTANDER_BYTES = 256 << 20,
    PCIE_WEIGHT = 16,
};

typedef struct Slab {
    CUcontext context;
    CUdeviceptr start;
    uint64_t size, used;
} Slab;

static Arena memory;
static LIST(Slab) slabs;
static LIST(Standby *) standbys;
static uint64_t margin;   // of free memory, for what the driver allocates unseen
static uint64_t headroom; // at least this much more is free in headroom_context
static CUcontext headroom_context;

uint64_t copies_held(CUcontext context)
{
    uint64_t held = 0;
    EACH (const Slab, slab, slabs)
        held += slab->context == context ? slab->size : 0;
    return held;
}

static uint64_t free_bytes(void)
{
    size_t free = 0, total = 0;
    return driver.cuMemGetInfo(&free, &total) ? 0 : free;
}

bool copies_leave_room_for(uint64_t bytes)
{
    CUcontext context = NULL;
    if (!slabs.count)
        return true;
    driver.cuCtxGetCurrent(&context);
    if (context != headroom_context || bytes > headroom) {
        uint64_t free = free_bytes();
        headroom_context = context;
        headroom = free - MIN(free, margin);
    }
    if (bytes > headroom)
        return !context;
    headroom -= bytes;
    return true;
}

static CUdeviceptr map_slab(uint64_t size)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemGenericAllocationHandle handle = 0;
    CUdeviceptr start = 0;
    if (driver.cuCtxGetDevice(&properties.location.id) || driver.cuMemCreate(&handle, size, &properties, 0))
        return 0;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    bool is_mapped = !driver.cuMemAddressReserve(&start, size, 0, 0, 0) && !driver.cuMemMap(start, size, 0, handle, 0);
    driver.cuMemRelease(handle); // the mapping keeps the memory
    if (is_mapped && !driver.cuMemSetAccess(start, size, &access, 1))
        return start;
    if (is_mapped)
        driver.cuMemUnmap(start, size);
    return 0;
}

static CUdeviceptr take_room(CUcontext context, uint64_t size, Thrift thrift)
{
    EACH (Slab, slab, slabs)
        if (slab->context == context && size <= slab->size - slab->used)
            return slab->start + (slab->used += size) - size;
    uint64_t held = copies_held(context), free = free_bytes(), allowed = (free + held) / thrift;
    uint64_t needed = round_up(size, SLAB_UNIT), ample = MAX(needed, round_up(held / 4, SLAB_UNIT));
    Slab slab = {context, .size = held + ample <= allowed ? ample : needed, .used = size};
    if (held + slab.size > allowed || !(slab.start = map_slab(slab.size)))
        return 0;
    PUSH(&memory, slabs, slab);
    address_hide((AddressRange){slab.start, slab.start + slab.size});
    margin = MAX(margin, (free + held) / THRIFT_NEEDED);
    headroom = 0;
    return slab.start;
}

static bool has_lost_context(const Standby *standby)
{
    return standby->view.ended_contexts != allocations_ended_contexts();
}

static CUresult ask_if_copied(Standby *standby)
{
    CUresult result = !standby->copied            ? CUDA_SUCCESS
                      : has_lost_context(standby) ? CUDA_ERROR_CONTEXT_IS_DESTROYED
                                                  : driver.cuEventQuery(standby->copied);
    if (!result && standby->copied) {
        driver.cuEventDestroy(standby->copied);
        standby->copied = NULL;
    }
    return result;
}

// The stream may be waiting for the very thread that we hold up, so this is not for ever.
static CUresult wait_until_copied(Standby *standby)
{
    double deadline = clock_now() + WAIT_SECONDS;
    CUresult result;
    while ((result = ask_if_copied(standby)) == CUDA_ERROR_NOT_READY && clock_now() < deadline)
        usleep(100);
    return result;
}

bool copies_await(Standby *standby)
{
    return !standby->is_lost && !has_lost_context(standby) && !wait_until_copied(standby);
}

static bool reads(const Standby *standby, uint64_t address, uint64_t size)
{
    AddressRange freed = {address, address + size};
    EACH (const Allocation, allocation, standby->view.copied)
        if (!address_range_compare(&allocation->extent, &freed))
            return true;
    EACH (const LiveObject, object, standby->view.objects)
        if (object->copy && (uint64_t)object->array == address)
            return true;
    return false;
}

void copies_finish_reading(uint64_t address, uint64_t size, CUstream stream)
{
    EACH (Standby *, each, standbys) {
        Standby *standby = *each;
        if (!standby->copied || !reads(standby, address, size) || ask_if_copied(standby) != CUDA_ERROR_NOT_READY)
            continue;
        if (!stream || driver.cuStreamWaitEvent(stream, standby->copied, 0))
            wait_until_copied(standby);
    }
}

// Memory that a copy may still write to must stay.
void copies_free_all(void)
{
    bool is_idle = true;
    EACH (Standby *, standby, standbys) {
        (*standby)->is_lost = true;
        is_idle = is_idle && wait_until_copied(*standby) != CUDA_ERROR_NOT_READY;
    }
    for (uint32_t i = 0; is_idle && i < slabs.count; i++)
        if (!driver.cuMemUnmap(slabs.items[i].start, slabs.items[i].size))
            driver.cuMemAddressFree(slabs.items[i].start, slabs.items[i].size);
    if (!is_idle)
        return;
    slabs.count = standbys.count = 0;
    address_hide_none();
}

static uint64_t size_of(const Allocation *allocation)
{
    return allocation->extent.end - allocation->extent.start;
}

static bool is_listed(AllocationList list, uint64_t address)
{
    EACH (const Allocation, allocation, list)
        if (address - allocation->extent.start < size_of(allocation))
            return true;
    return false;
}

static void want_pointer(Arena *arena, MemoryView *view, uint64_t word)
{
    Allocation found;
    EACH (const PlacedGlobal, global, view->globals)
        if (word - global->place.extent.start < size_of(&global->place))
            return;
    if (!is_listed(view->copied, word) && address_allocation(word, &found))
        PUSH(arena, view->copied, found);
}

static void want_object(Arena *arena, MemoryView *view, LiveObject *object)
{
    Error ignored;
    if (!object->array)
        want_pointer(arena, view, object->texture.address);
    else if (!object->obstacle)
        object->copy = array_describe(object->array, &object->record, &ignored); // placed later
}

static bool is_pageable(uint64_t word)
{
    Allocation found;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return word >> REGION_BITS && !address_allocation(word, &found) && !address_allocation(word - 1, &found) &&
           !msync((void *)(word / page * page), 1, MS_ASYNC); // NOLINT(performance-no-int-to-ptr)
}

static void want_arguments(Arena *arena, const WatchedLaunch *launch, MemoryView *view)
{
    for (uint32_t i = 0; i < launch->binding.parameters.count; i++) {
        Parameter parameter = launch->binding.parameters.items[i];
        for (uint64_t at = round_up(parameter.offset, 8), word; at + 8 <= parameter.offset + parameter.size; at += 8) {
            memcpy(&word, launch->arguments.data + at, sizeof word);
            if (word >> REGION_BITS)
                want_pointer(arena, view, word);
            EACH (LiveObject, object, view->objects)
                if (object->texture.handle == word)
                    want_object(arena, view, object);
            if (parameter.size == sizeof word && !view->pageable_argument && is_pageable(word))
                view->pageable_argument = i + 1;
        }
    }
}

static bool has_managed_memory(const MemoryView *view)
{
    Allocation found;
    EACH (const Allocation, allocation, view->copied)
        if (allocation->kind == MEMORY_MANAGED)
            return true;
    EACH (const PlacedGlobal, global, view->globals)
        if (address_allocation(global->place.extent.start, &found) && found.kind == MEMORY_MANAGED)
            return true;
    return false;
}

static void want_bystanders(Arena *arena, CUcontext context, MemoryView *view)
{
    bool has_kind[MEMORY_MANAGED + 1] = {[MEMORY_DEVICE] = true};
    EACH (const Allocation, allocation, view->copied)
        has_kind[allocation->kind] = allocation->kind != MEMORY_MANAGED;
    AllocationList others = {0};
    uint64_t weight = 0;
    for (uint32_t i = 0; i < view->known.count && others.count <= MOST_BYSTANDERS; i++) {
        const Allocation *other = &view->known.items[i];
        if (other->owner != context || !has_kind[other->kind] || is_listed(view->copied, other->extent.start))
            continue;
        PUSH(arena, others, *other);
        weight += size_of(other) * (other->kind == MEMORY_DEVICE ? 1 : PCIE_WEIGHT);
    }
    if (others.count + view->objects.count > MOST_BYSTANDERS || weight > MOST_BYSTANDER_BYTES)
        return;
    APPEND(arena, others, view->copied); // last, so that they are what stays in L2
    view->copied = others;
    EACH (LiveObject, object, view->objects)
        if (object->array)
            want_object(arena, view, object);
}

// Lays the copies out from `room` on, and gives their end.
static CUdeviceptr place(MemoryView *view, CUdeviceptr room)
{
    EACH (LiveObject, object, view->objects)
        if (object->copy)
            room = round_up((object->copy = room) + capture_array_size(&object->record), ALIGNMENT);
    EACH (PlacedGlobal, global, view->globals)
        room = round_up((global->place.copy = room) + size_of(&global->place), ALIGNMENT);
    EACH (Allocation, allocation, view->copied)
        room = round_up((allocation->copy = room) + size_of(allocation), ALIGNMENT);
    return room;
}

static uint64_t room_needed(MemoryView *view)
{
    return place(view, ALIGNMENT);
}

static bool copy_allocation(const Allocation *allocation, CUstream stream)
{
    return !driver.cuMemcpyAsync(allocation->copy, allocation->extent.start, size_of(allocation), stream);
}

static bool enqueue_copies(const MemoryView *view, CUstream stream)
{
    bool ok = true;
    EACH (const LiveObject, object, view->objects)
        ok = ok && (!object->copy || !array_copy_out(&object->record, object->array, object->copy, stream));
    EACH (const PlacedGlobal, global, view->globals)
        ok = ok && copy_allocation(&global->place, stream);
    EACH (const Allocation, allocation, view->copied)
        ok = ok && copy_allocation(allocation, stream);
    return ok;
}

static bool take_over(Standby *standby, Standby *replaced)
{
    if (!replaced || replaced->is_lost || replaced->context != standby->context ||
        replaced->room_size < standby->room_size)
        return false;
    bool is_in_order = replaced->stream == standby->stream && standby->stream != CU_STREAM_PER_THREAD;
    if (!is_in_order && ask_if_copied(replaced))
        return false;
    replaced->is_lost = true;
    standby->room = replaced->room;
    standby->room_size = replaced->room_size;
    return true;
}

static bool find_room(Arena *arena, Standby *standby, Thrift thrift, Standby *replaced)
{
    MemoryView *view = &standby->view;
    if (copies_held(standby->context) <= margin / 4)
        want_bystanders(arena, standby->context, view);
    standby->room_size = room_needed(view);
    return take_over(standby, replaced) || (standby->room = take_room(standby->context, standby->room_size, thrift));
}

Standby *copies_take(Arena *arena, const WatchedLaunch *launch, const CopyOrder *order)
{
    Standby *standby = NEW(arena, Standby);
    *standby = (Standby){.launch = {launch->index, 0, launch->geometry},
                         .context = launch->context,
                         .stream = launch->stream ? launch->stream : CU_STREAM_LEGACY};
    MemoryView *view = &standby->view;
    Error error;
    if (!view_open(arena, launch, view, &error) || !allocations_list(arena, view))
        return NULL;
    want_arguments(arena, launch, view);
    standby->moves_pages = has_managed_memory(view);
    if (standby->moves_pages && !order->may_move_pages)
        return NULL;
    if (room_needed(view) - ALIGNMENT > round_up(order->max_bytes, ALIGNMENT)) {
        refuse_size("its arguments", room_needed(view) - ALIGNMENT, order->max_bytes, &error);
        standby->refusal = arena_string(arena, error.message);
        return standby;
    }
    if (!find_room(arena, standby, order->thrift, order->replaced) ||
        driver.cuEventCreate(&standby->copied, CU_EVENT_DISABLE_TIMING))
        return NULL;
    launch_describe(arena, launch, &standby->capture);
    place(view, standby->room);
    standby->is_lost = !enqueue_copies(view, standby->stream);
    standby->is_lost |= driver.cuEventRecord(standby->copied, standby->stream) != CUDA_SUCCESS;
    PUSH(&memory, standbys, standby);
    return standby;
}
