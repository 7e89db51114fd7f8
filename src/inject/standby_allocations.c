// Keeps a list of the program's allocations. When a copy is searched for pointers, the driver may have forgotten them.
#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>

#include "inject/calls.h"
#include "inject/standby.h"

enum { MOST_ALLOCATIONS = 1 << 14, LARGEST_TEXEL = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // never held across a driver call
static Allocation live[MOST_ALLOCATIONS];                // by address
static uint32_t count;
static bool has_overflowed;
static AllocationList latest; // a copy, until the list changes
static atomic_uint ended_contexts;

#define ID(name) CUPTI_DRIVER_TRACE_CBID_##name

void allocations_watch(CUpti_SubscriberHandle subscriber)
{
    static const CUpti_CallbackId calls[] = {ID(cuMemAllocAsync),
                                             ID(cuMemAllocAsync_ptsz),
                                             ID(cuMemAllocFromPoolAsync),
                                             ID(cuMemAllocFromPoolAsync_ptsz),
                                             ID(cuMemFreeAsync),
                                             ID(cuMemFreeAsync_ptsz),
                                             ID(cuMemCreate),
                                             ID(cuArrayCreate_v2),
                                             ID(cuArray3DCreate_v2),
                                             ID(cuMipmappedArrayCreate),
                                             ID(cuCtxSetLimit),
                                             ID(cuIpcCloseMemHandle)}; // watch.c has the others
    calls_watch(subscriber, calls, COUNT_OF(calls));
}

// The first that ends after the address.
static uint32_t position_of(uint64_t address)
{
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (live[middle].extent.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Puts `added`, unless that is NULL, in the place of all that the range touches.
static void replace(AddressRange range, const Allocation *added)
{
    pthread_mutex_lock(&lock);
    uint32_t first = position_of(range.start), end = first, next = first + (added != NULL);
    while (end < count && live[end].extent.start < range.end)
        end++;
    has_overflowed |= next + count - end > MOST_ALLOCATIONS;
    if (!has_overflowed) {
        memmove(live + next, live + end, (count - end) * sizeof *live);
        count = next + count - end;
        if (added)
            live[first] = *added;
    }
    latest = (AllocationList){0};
    pthread_mutex_unlock(&lock);
}

void allocations_end_context(CUcontext context)
{
    pthread_mutex_lock(&lock);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (live[i].owner != context)
            live[kept++] = live[i];
    count = kept;
    latest = (AllocationList){0};
    ended_contexts++;
    pthread_mutex_unlock(&lock);
}

uint32_t allocations_ended_contexts(void)
{
    return ended_contexts;
}

bool allocations_list(Arena *arena, MemoryView *view)
{
    pthread_mutex_lock(&lock);
    if (!latest.items && !has_overflowed)
        latest = (AllocationList){arena_copy(arena, live, count * sizeof *live), count, count};
    view->known = latest;
    view->is_copy = true;
    view->ended_contexts = ended_contexts;
    pthread_mutex_unlock(&lock);
    return view->known.items;
}

// Most calls that allocate take the place for the address, and then the size.
static MemoryCall allocates(const CUpti_CallbackData *call, uint64_t size, MemoryKind kind, CUcontext owner)
{
    if (call_succeeded(call) && size) {
        CUdeviceptr start = *((const cuMemAlloc_v2_params *)call->functionParams)->dptr;
        replace((AddressRange){start, start + size}, &(Allocation){{start, start + size}, kind, .owner = owner});
    }
    return (MemoryCall){.size = kind == MEMORY_DEVICE ? size : 0};
}

static MemoryCall maps(const CUpti_CallbackData *call, MemoryKind kind)
{
    const cuMemUnmap_params *given = call->functionParams; // these start alike
    AddressRange range = {given->ptr, given->ptr + given->size};
    if (call_succeeded(call) && given->size)
        replace(range, &(Allocation){range, .kind = kind});
    return (MemoryCall){0};
}

static MemoryCall frees(const CUpti_CallbackData *call, uint64_t size, CUstream stream)
{
    CUdeviceptr start = ((const cuMemFree_v2_params *)call->functionParams)->dptr;
    if (call_is_entering(call))
        replace((AddressRange){start, start + size}, NULL);
    return (MemoryCall){true, start, size, .stream = stream};
}

static MemoryCall makes_array(size_t width, size_t height, size_t depth)
{
    return (MemoryCall){.size = LARGEST_TEXEL * width * MAX(height, 1) * MAX(depth, 1)};
}

MemoryCall allocations_note(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const void *given = call->functionParams;
    const cuMemAlloc_v2_params *plain = given;
    const cuMemAllocPitch_v2_params *pitched = given;
    const cuMemFreeAsync_params *ordered = given;
    const cuArrayCreate_v2_params *flat = given;
    const cuArray3DCreate_v2_params *solid = given; // one with mipmaps starts alike
    const cuCtxSetLimit_params *limit = given;
    switch (given ? id : 0) {
    case ID(cuMemAlloc_v2): return allocates(call, plain->bytesize, MEMORY_DEVICE, call->context);
    case ID(cuMemAllocManaged): return allocates(call, plain->bytesize, MEMORY_MANAGED, call->context);
    case ID(cuMemAllocHost_v2):
    case ID(cuMemHostAlloc): return allocates(call, plain->bytesize, MEMORY_PINNED, call->context);
    case ID(cuMemAllocPitch_v2):
        return allocates(
            call, pitched->Height * (call_succeeded(call) ? *pitched->pPitch : round_up(pitched->WidthInBytes, 512)),
            MEMORY_DEVICE, call->context);
    case ID(cuMemAllocAsync):
    case ID(cuMemAllocAsync_ptsz):
    case ID(cuMemAllocFromPoolAsync):
    case ID(cuMemAllocFromPoolAsync_ptsz): return allocates(call, plain->bytesize, MEMORY_DEVICE, NULL);
    case ID(cuMemMap): return maps(call, MEMORY_DEVICE);
    case ID(cuMemHostRegister_v2): return maps(call, MEMORY_PINNED);
    case ID(cuMemCreate): return (MemoryCall){.size = plain->bytesize};
    case ID(cuArrayCreate_v2):
        return flat->pAllocateArray ? makes_array(flat->pAllocateArray->Width, flat->pAllocateArray->Height, 1)
                                    : (MemoryCall){0};
    case ID(cuArray3DCreate_v2):
    case ID(cuMipmappedArrayCreate):
        return solid->pAllocateArray ? makes_array(solid->pAllocateArray->Width, solid->pAllocateArray->Height,
                                                   solid->pAllocateArray->Depth)
                                     : (MemoryCall){0};
    case ID(cuCtxSetLimit):
        return (MemoryCall){.size = limit->value, .is_per_thread = limit->limit == CU_LIMIT_STACK_SIZE};
    case ID(cuMemFree_v2):
    case ID(cuMemFreeHost):
    case ID(cuMemHostUnregister):
    case ID(cuIpcCloseMemHandle):
    case ID(cuArrayDestroy): return frees(call, 1, NULL);
    case ID(cuMemUnmap): return frees(call, ((const cuMemUnmap_params *)given)->size, NULL);
    case ID(cuMemFreeAsync): return frees(call, 1, ordered->hStream ? ordered->hStream : CU_STREAM_LEGACY);
    case ID(cuMemFreeAsync_ptsz): return frees(call, 1, ordered->hStream ? ordered->hStream : CU_STREAM_PER_THREAD);
    default: return (MemoryCall){0};
    }
}
