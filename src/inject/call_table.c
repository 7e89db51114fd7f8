#include "inject/call_table.h"

#include <cupti.h>
#include <stddef.h>

static void place(Event *event, bool is_target, CUmemorytype type, uint64_t host, uint64_t device, uint64_t offset)
{
    uint64_t address = type == CU_MEMORYTYPE_ARRAY ? 0 : (type == CU_MEMORYTYPE_HOST ? host : device) + offset;
    *(is_target ? &event->to : &event->from) = address;
}

#define PLACE(event, is_target, copy, side, rows)                                                                      \
    place(event, is_target, (copy)->side##MemoryType, (uintptr_t)(copy)->side##Host, (copy)->side##Device,             \
          (rows) * (copy)->side##Pitch + (copy)->side##XInBytes)

static void read_2d(const void *parameters, Event *event)
{
    const CUDA_MEMCPY2D *copy = ((const cuMemcpy2D_v2_params *)parameters)->pCopy;
    PLACE(event, true, copy, dst, copy->dstY);
    PLACE(event, false, copy, src, copy->srcY);
    event->bytes = copy->WidthInBytes * copy->Height;
}

// A copy between peers is laid out alike.
static void read_3d(const void *parameters, Event *event)
{
    const CUDA_MEMCPY3D *copy = ((const cuMemcpy3D_v2_params *)parameters)->pCopy;
    PLACE(event, true, copy, dst, copy->dstZ * copy->dstHeight + copy->dstY);
    PLACE(event, false, copy, src, copy->srcZ * copy->srcHeight + copy->srcY);
    event->bytes = copy->WidthInBytes * copy->Height * copy->Depth;
}

static void read_pitched(const void *parameters, Event *event)
{
    const cuMemAllocPitch_v2_params *allocation = parameters;
    event->bytes = *allocation->pPitch * allocation->Height;
}

#if CUDA_VERSION >= 13000
static void read_batch(const void *parameters, Event *event)
{
    const cuMemcpyBatchAsync_v2_params *batch = parameters;
    for (size_t i = 0; i < batch->count; i++)
        event->bytes += batch->sizes[i];
    event->to = batch->count ? batch->dsts[0] : 0;
    event->from = batch->count ? batch->srcs[0] : 0;
}
#endif

// Calls are named without their "cu" here, since cuda.h has macros of the whole names.
#define AT(call, member) (offsetof(cu##call##_params, member) + 1)

// A call's site is named without the version.
#define ROW(name, version, ...) [CUPTI_DRIVER_TRACE_CBID_cu##name##version] = {"cu" #name, __VA_ARGS__}

// The two forms of a call that uses a stream have the same parameters.
#define BOTH(name, version, suffix, kind, more, ...)                                                                   \
    ROW(name, version, kind, TRAIT_STREAMED | (more), __VA_ARGS__),                                                    \
        ROW(name, version##suffix, kind, TRAIT_STREAMED | TRAIT_PER_THREAD | (more), __VA_ARGS__)
#define QUEUED(name, version, kind, more, ...)                                                                         \
    BOTH(name, version, _ptsz, kind, more, .stream = AT(name##version, hStream), __VA_ARGS__)

// Each of these gives the call that blocks and the one that does not.
#define PAIR(name, version, async_version, kind, flag, ...)                                                            \
    BOTH(name, version, _ptds, kind, 0, .flags = EVENT_BLOCKS | (flag), __VA_ARGS__),                                  \
        QUEUED(name##Async, async_version, kind, 0, .flags = (flag), __VA_ARGS__)
#define COPY(name, version, target, source, ...)                                                                       \
    PAIR(name, version, version, CALL_COPY, 0, .to = AT(name##version, target), .from = AT(name##version, source),     \
         .bytes = AT(name##version, ByteCount), __VA_ARGS__)
#define SET(name, size)                                                                                                \
    PAIR(name, _v2, , CALL_SET, 0, .to = AT(name##_v2, dstDevice), .bytes = AT(name##_v2, N), .unit = (size))
#define SET_2D(name, size)                                                                                             \
    PAIR(name, _v2, , CALL_SET, EVENT_STRIDED, .to = AT(name##_v2, dstDevice), .bytes = AT(name##_v2, Width),          \
         .rows = AT(name##_v2, Height), .unit = (size))

#define ARRAY_COPY(name, ...)                                                                                          \
    BOTH(name, _v2, _ptds, CALL_COPY, 0, .bytes = AT(name##_v2, ByteCount), .flags = EVENT_BLOCKS, __VA_ARGS__)
#define ALLOC(name, version, more, where, ...)                                                                         \
    ROW(name, version, CALL_ALLOC, more, EVENT_BLOCKS, where, .to = 1, __VA_ARGS__)
#define FREE(name, version, where) ROW(name, version, CALL_FREE, 0, EVENT_BLOCKS, where, .to = 1)
#define START(name, version) ROW(name, version, .kind = CALL_START)
#define LOAD(name, version) ROW(name, version, .kind = CALL_LOAD)
#define LOOK_UP(name) ROW(name, , CALL_LOAD, .traits = TRAIT_LOOKS_UP)

static const CallShape SHAPES[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
    START(Init, ),
    ROW(DeviceGet, , .traits = TRAIT_FOLLOWS_INIT),
    ROW(DeviceGetCount, , .traits = TRAIT_FOLLOWS_INIT),
    START(CtxCreate, _v2),
    START(CtxCreate, _v3),
    START(CtxDestroy, _v2),
    START(CtxEnablePeerAccess, ),
    START(CtxSetLimit, ),
    START(DevicePrimaryCtxRetain, ),
    START(DevicePrimaryCtxRelease, ),
    START(DevicePrimaryCtxRelease, _v2),
    START(DevicePrimaryCtxReset, ),
    START(DevicePrimaryCtxReset, _v2),
    START(GreenCtxCreate, ),
    START(GreenCtxDestroy, ),
    START(StreamCreate, ),
    START(StreamCreateWithPriority, ),
    ROW(StreamDestroy, , CALL_START, TRAIT_DROPS_STREAM, .stream = 1),
    ROW(StreamDestroy, _v2, CALL_START, TRAIT_DROPS_STREAM, .stream = 1),
    START(StreamEndCapture, ),
    START(StreamEndCapture, _ptsz),
    START(GraphInstantiate, ),
    START(GraphInstantiate, _v2),
    START(GraphInstantiateWithFlags, ),
    START(GraphInstantiateWithParams, ),
    START(GraphInstantiateWithParams, _ptsz),
    START(GraphExecUpdate, ),
    START(GraphExecUpdate, _v2),
    START(GraphUpload, ),
    START(GraphUpload, _ptsz),
    START(GraphExecDestroy, ),
    START(MemPoolCreate, ),
    START(MemPoolDestroy, ),

    LOAD(ModuleLoad, ),
    LOAD(ModuleLoadData, ),
    LOAD(ModuleLoadDataEx, ),
    LOAD(ModuleLoadFatBinary, ),
    LOAD(ModuleUnload, ),
    LOAD(LibraryLoadData, ),
    LOAD(LibraryLoadFromFile, ),
    LOAD(LibraryUnload, ),
    LOAD(LinkAddData, _v2),
    LOAD(LinkAddFile, _v2),
    LOAD(LinkComplete, ),
    LOAD(FuncLoad, ),
    LOOK_UP(ModuleGetFunction),
    ROW(ModuleGetGlobal, _v2, CALL_LOAD, .traits = TRAIT_LOOKS_UP),
    LOOK_UP(LibraryGetKernel),
    LOOK_UP(LibraryGetModule),
    LOOK_UP(LibraryGetGlobal),
    LOOK_UP(LibraryGetManaged),
    LOOK_UP(KernelGetFunction),
    LOOK_UP(KernelGetAttribute),
    LOOK_UP(KernelSetAttribute),
    LOOK_UP(FuncGetAttribute),
    LOOK_UP(FuncSetAttribute),

    QUEUED(LaunchKernel, , CALL_LAUNCH, 0, ),
    QUEUED(LaunchCooperativeKernel, , CALL_LAUNCH, 0, ),
    BOTH(LaunchKernelEx, , _ptsz, CALL_LAUNCH, 0, .flags = 0),
    QUEUED(GraphLaunch, , CALL_GRAPH, 0, ),

    COPY(Memcpy, , dst, src, ),
    COPY(MemcpyHtoD, _v2, dstDevice, srcHost, .to_residence = IN_DEVICE),
    COPY(MemcpyDtoH, _v2, dstHost, srcDevice, .from_residence = IN_DEVICE),
    COPY(MemcpyDtoD, _v2, dstDevice, srcDevice, .to_residence = IN_DEVICE, .from_residence = IN_DEVICE),
    COPY(MemcpyPeer, , dstDevice, srcDevice, .to_residence = IN_DEVICE, .from_residence = IN_DEVICE),
    COPY(MemcpyHtoA, _v2, dstArray, srcHost, .to_residence = IN_ARRAY),
    COPY(MemcpyAtoH, _v2, dstHost, srcArray, .from_residence = IN_ARRAY),
    ARRAY_COPY(MemcpyDtoA, IN_ARRAY, IN_DEVICE, .from = AT(MemcpyDtoA_v2, srcDevice)),
    ARRAY_COPY(MemcpyAtoD, IN_DEVICE, IN_ARRAY, .to = AT(MemcpyAtoD_v2, dstDevice)),
    ARRAY_COPY(MemcpyAtoA, IN_ARRAY, IN_ARRAY),
    PAIR(Memcpy2D, _v2, _v2, CALL_COPY, EVENT_STRIDED, .read = read_2d),
    BOTH(Memcpy2DUnaligned, _v2, _ptds, CALL_COPY, 0, EVENT_BLOCKS | EVENT_STRIDED, .read = read_2d),
    PAIR(Memcpy3D, _v2, _v2, CALL_COPY, EVENT_STRIDED, .read = read_3d),
    PAIR(Memcpy3DPeer, , , CALL_COPY, EVENT_STRIDED, .read = read_3d),
    QUEUED(MemPrefetchAsync, , CALL_COPY, 0, .to_residence = IN_MANAGED, IN_MANAGED, .to = 1, .from = 1,
           .bytes = AT(MemPrefetchAsync, count)),
    QUEUED(MemPrefetchAsync, _v2, CALL_COPY, 0, .to_residence = IN_MANAGED, IN_MANAGED, .to = 1, .from = 1,
           .bytes = AT(MemPrefetchAsync_v2, count)),

    SET(MemsetD8, 1),
    SET(MemsetD16, 2),
    SET(MemsetD32, 4),
    SET_2D(MemsetD2D8, 1),
    SET_2D(MemsetD2D16, 2),
    SET_2D(MemsetD2D32, 4),

    ALLOC(MemAlloc, _v2, TRAIT_GIVES, IN_DEVICE, .bytes = AT(MemAlloc_v2, bytesize)),
    ALLOC(MemAllocPitch, _v2, TRAIT_GIVES, IN_DEVICE, .read = read_pitched),
    ALLOC(MemAllocManaged, , TRAIT_GIVES, IN_MANAGED, .bytes = AT(MemAllocManaged, bytesize)),
    ALLOC(MemAllocHost, _v2, TRAIT_GIVES, IN_PINNED, .bytes = AT(MemAllocHost_v2, bytesize)),
    ALLOC(MemHostAlloc, , TRAIT_GIVES, IN_PINNED, .bytes = AT(MemHostAlloc, bytesize)),
    ALLOC(MemHostRegister, _v2, 0, IN_PINNED, .bytes = AT(MemHostRegister_v2, bytesize)),
    ALLOC(ArrayCreate, _v2, TRAIT_GIVES, IN_ARRAY, ),
    ALLOC(Array3DCreate, _v2, TRAIT_GIVES, IN_ARRAY, ),
    ALLOC(MipmappedArrayCreate, , TRAIT_GIVES, IN_ARRAY, ),
    ALLOC(MemMap, , 0, IN_DEVICE, .bytes = AT(MemMap, size)),
    ROW(MemCreate, , CALL_ALLOC, 0, EVENT_BLOCKS, IN_DEVICE, .bytes = AT(MemCreate, size)),
    ROW(MemAddressReserve, , CALL_ALLOC, .flags = EVENT_BLOCKS),
    ROW(MemSetAccess, , CALL_ALLOC, .flags = EVENT_BLOCKS),
    QUEUED(MemAllocAsync, , CALL_ALLOC, TRAIT_GIVES, .to_residence = IN_DEVICE, .to = 1,
           .bytes = AT(MemAllocAsync, bytesize)),
    QUEUED(MemAllocFromPoolAsync, , CALL_ALLOC, TRAIT_GIVES, .to_residence = IN_DEVICE, .to = 1,
           .bytes = AT(MemAllocFromPoolAsync, bytesize)),
    FREE(MemFree, _v2, IN_DEVICE),
    FREE(MemFreeHost, , IN_PINNED),
    FREE(MemHostUnregister, , IN_PINNED),
    FREE(ArrayDestroy, , IN_ARRAY),
    FREE(MipmappedArrayDestroy, , IN_ARRAY),
    FREE(MemUnmap, , IN_DEVICE),
    ROW(MemRelease, , CALL_FREE, .flags = EVENT_BLOCKS),
    ROW(MemAddressFree, , CALL_FREE, .flags = EVENT_BLOCKS),
    ROW(MemPoolTrimTo, , CALL_FREE, .flags = EVENT_BLOCKS),
    QUEUED(MemFreeAsync, , CALL_FREE, 0, .to_residence = IN_DEVICE, .to = 1),

    ROW(CtxSynchronize, , .kind = CALL_WAIT),
    QUEUED(StreamSynchronize, , CALL_WAIT, 0, ),
    QUEUED(StreamQuery, , CALL_WAIT, TRAIT_POLLS, ),
    ROW(EventSynchronize, , CALL_WAIT, .marks = {1}),
    ROW(EventQuery, , CALL_WAIT, TRAIT_POLLS, .marks = {1}),
    QUEUED(EventRecord, , CALL_RECORD, 0, .marks = {1}),
    QUEUED(EventRecordWithFlags, , CALL_RECORD, 0, .marks = {1}),
    QUEUED(StreamWaitEvent, , CALL_ORDER, 0, .marks = {AT(StreamWaitEvent, hEvent)}),
    ROW(EventElapsedTime, , CALL_ELAPSED, .marks = {AT(EventElapsedTime, hStart), AT(EventElapsedTime, hEnd)}),

#if CUDA_VERSION >= 13000
    START(CtxCreate, _v4),
    START(GreenCtxStreamCreate, ),
    ROW(CtxSynchronize, _v2, .kind = CALL_WAIT),
    ROW(EventElapsedTime, _v2, CALL_ELAPSED, .marks = {AT(EventElapsedTime_v2, hStart), AT(EventElapsedTime_v2, hEnd)}),
    QUEUED(MemcpyBatchAsync, , CALL_COPY, 0, .flags = EVENT_STRIDED, .read = read_batch),
    QUEUED(MemcpyBatchAsync, _v2, CALL_COPY, 0, .flags = EVENT_STRIDED, .read = read_batch),
    QUEUED(Memcpy3DBatchAsync, , CALL_COPY, 0, .flags = EVENT_STRIDED),
    QUEUED(Memcpy3DBatchAsync, _v2, CALL_COPY, 0, .flags = EVENT_STRIDED),
    QUEUED(MemPrefetchBatchAsync, , CALL_COPY, 0, .flags = EVENT_STRIDED, IN_MANAGED, IN_MANAGED),
#endif
};

const CallShape *call_shape(CUpti_CallbackId id)
{
    return id < COUNT_OF(SHAPES) && SHAPES[id].name ? &SHAPES[id] : NULL;
}

// Every parameter that a shape names is 8 bytes wide.
static uint64_t word_at(const void *parameters, uint8_t at, uint64_t otherwise)
{
    if (at)
        memcpy(&otherwise, (const char *)parameters + at - 1, sizeof otherwise);
    return otherwise;
}

CUstream call_read(const CallShape *shape, const void *parameters, Event *event)
{
    if (shape->kind == CALL_LAUNCH && !shape->stream)
        return ((const cuLaunchKernelEx_params *)parameters)->config->hStream;
    if (shape->marks[0]) {
        event->marks[0] = word_at(parameters, shape->marks[0], 0);
        event->marks[1] = word_at(parameters, shape->marks[1], 0);
    } else if (shape->kind != CALL_LAUNCH) {
        event->to = word_at(parameters, shape->to, 0);
        event->from = word_at(parameters, shape->from, 0);
        event->bytes = word_at(parameters, shape->bytes, 0) * word_at(parameters, shape->rows, 1) * MAX(shape->unit, 1);
    }
    if (shape->traits & TRAIT_GIVES && event->to)
        event->to = *(const uint64_t *)(uintptr_t)event->to; // NOLINT(*-int-to-ptr)
    if (shape->read)
        shape->read(parameters, event);
    return (CUstream)(uintptr_t)word_at(parameters, shape->stream, 0); // NOLINT(*-int-to-ptr)
}
