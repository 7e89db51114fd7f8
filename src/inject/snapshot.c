#include "inject/snapshot.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "binary/globs.h"
#include "binary/names.h"
#include "gpu/capture_order.h"
#include "gpu/driver.h"
#include "inject/calls.h"
#include "inject/snapshot_memory.h"
#include "inject/snapshot_objects.h"

enum { GATE_SECONDS = 10 };

static struct {
    Arena arena;
    bool is_given;
    const char *path, *answer, *glob, *stable_name, *mangled_name;
    uint64_t index, max_bytes, cubin_hash;
} order;

// Only the thread that claimed the order touches this.
static struct {
    Arena arena;
    Capture capture;
    Reach *reach;
} snapshot;

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER; // held while other threads' launches would spoil the copy
static atomic_bool is_claimed;
static atomic_int open_graphs; // streams that are being recorded into graphs

static const CUpti_CallbackId GRAPH_BEGINNINGS[] = {
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz};
static const CUpti_CallbackId GRAPH_ENDS[] = {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                                              CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz};

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return arena_string(&order.arena, value ? value : "");
}

void snapshot_start(CUpti_SubscriberHandle subscriber)
{
    order.path = setting(ORDER_PATH);
    order.answer = setting(ORDER_ANSWER);
    if (!*order.path || !*order.answer)
        return;
    order.glob = setting(ORDER_GLOB);
    order.stable_name = setting(ORDER_STABLE_NAME);
    order.mangled_name = setting(ORDER_MANGLED_NAME);
    order.index = strtoull(setting(ORDER_INDEX), NULL, 10);
    order.max_bytes = strtoull(setting(ORDER_MAX_BYTES), NULL, 10);
    order.cubin_hash = strtoull(setting(ORDER_CUBIN_HASH), NULL, 10);
    objects_watch(subscriber);
    calls_watch(subscriber, GRAPH_BEGINNINGS, COUNT_OF(GRAPH_BEGINNINGS));
    calls_watch(subscriber, GRAPH_ENDS, COUNT_OF(GRAPH_ENDS));
    order.is_given = true;
}

void snapshot_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (!order.is_given || call_is_entering(call))
        return;
    objects_note(id, call);
    CUresult result = call_result(call);
    for (size_t i = 0; i < COUNT_OF(GRAPH_BEGINNINGS); i++)
        open_graphs += id == GRAPH_BEGINNINGS[i] && !result;
    for (size_t i = 0; i < COUNT_OF(GRAPH_ENDS); i++)
        open_graphs -= id == GRAPH_ENDS[i] && (!result || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

static bool is_ordered(const WatchedLaunch *launch)
{
    if (!order.is_given || launch->index == NO_LAUNCH || launch->index != order.index ||
        (order.cubin_hash && order.cubin_hash != launch->binding.cubin_hash))
        return false;
    Arena scratch = {0};
    bool matches =
        (!*order.mangled_name || !strcmp(order.mangled_name, launch->binding.mangled_name)) &&
        (!*order.glob || glob_matches_kernel(order.glob, launch->binding.mangled_name)) &&
        (!*order.stable_name || !strcmp(order.stable_name, name_stable(&scratch, launch->binding.mangled_name)));
    arena_free(&scratch);
    return matches;
}

// Of all the program's threads and processes, one succeeds.
static bool claim(void)
{
    if (atomic_exchange(&is_claimed, true))
        return false;
    int descriptor = open(order.answer, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return descriptor >= 0 && !close(descriptor);
}

// Not for ever, since a running kernel may itself be waiting for this thread's launch.
static void wait_at_gate(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += GATE_SECONDS;
    if (!pthread_mutex_timedlock(&gate, &deadline))
        pthread_mutex_unlock(&gate);
}

static void answer(const WatchedLaunch *launch, const Error *refusal)
{
    const char *words =
        !refusal ? ANSWER_SAVED
                 : arena_format(&snapshot.arena, "cannot capture %s: %s",
                                name_demangle(&snapshot.arena, launch->binding.mangled_name), refusal->message);
    Error unheard; // cuwhy reports a missing answer
    file_write(order.answer, string_bytes(words), &unheard);
    arena_free(&snapshot.arena);
}

static void describe_device(Arena *arena, Capture *capture)
{
    char name[256] = "";
    driver_device_name(name, sizeof name);
    capture->device_name = arena_string(arena, name);
    capture->sm = 10 * driver_device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                  driver_device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

static void describe_attributes(const WatchedLaunch *launch, Capture *capture)
{
    int carveout = -1;
    driver.cuFuncGetAttribute(&carveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, launch->binding.function);
    capture->is_cooperative = launch->is_cooperative;
    for (uint32_t i = 0; i < launch->attribute_count; i++) {
        const CUlaunchAttributeValue *value = &launch->attributes[i].value;
        CUlaunchAttributeID id = launch->attributes[i].id;
        if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            capture->is_cooperative = value->cooperative;
        else if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(capture->cluster, &value->clusterDim, sizeof capture->cluster);
        else if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
            capture->cluster_policy = value->clusterSchedulingPolicyPreference;
        else if (id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
            carveout = (int)value->sharedMemCarveout;
    }
    capture->carveout = carveout >= 0 && carveout <= 100 ? carveout + 1 : 0;
}

static void describe_launch(Arena *arena, const WatchedLaunch *launch, Capture *capture)
{
    capture->mangled_name = arena_string(arena, launch->binding.mangled_name);
    capture->cubin =
        (Bytes){arena_copy(arena, launch->binding.cubin.data, launch->binding.cubin.size), launch->binding.cubin.size};
    capture->arguments =
        (Bytes){arena_copy(arena, launch->arguments.data, launch->arguments.size), launch->arguments.size};
    EACH (const Parameter, parameter, launch->binding.parameters)
        PUSH(arena, capture->parameters, *parameter);
    memcpy(capture->grid, launch->geometry.grid, sizeof capture->grid);
    memcpy(capture->block, launch->geometry.block, sizeof capture->block);
    capture->shared_bytes = launch->geometry.shared_bytes;
    describe_device(arena, capture);
    describe_attributes(launch, capture);
}

static bool can_be_saved(const WatchedLaunch *launch, Error *error)
{
    if (launch->binding.closed_library)
        return fail(error, REFUSAL_CLOSED, launch->binding.closed_library);
    if (!launch->binding.cubin.size)
        return fail(error, "its machine code was not seen being loaded; choose another with --kernel");
    EACH (const Parameter, parameter, launch->binding.parameters)
        if (parameter->offset + parameter->size > launch->arguments.size)
            return fail(error, "its arguments could not be read; choose another with --kernel");
    return open_graphs <= 0 || fail(error, "a CUDA graph is being recorded meanwhile, which waiting for the GPU would "
                                           "break; choose another launch with --index");
}

static bool refuse_pageable(Error *error)
{
    return fail(error,
                "argument %u points to pageable host memory, whose extent is unknown; allocate it with "
                "cudaMalloc or cudaMallocHost",
                reach_pageable_argument(snapshot.reach));
}

// Where the GPU cannot reach pageable memory, a kernel that ends well did not use such a pointer.
static bool copy_before(const WatchedLaunch *launch, Error *error)
{
    if (!can_be_saved(launch, error) || !driver_check(driver.cuCtxSynchronize(), "finish the earlier work", error))
        return false;
    describe_launch(&snapshot.arena, launch, &snapshot.capture);
    snapshot.reach = reach_copy(&snapshot.arena, launch, order.max_bytes, &snapshot.capture, error);
    if (!snapshot.reach)
        return false;
    return !reach_pageable_argument(snapshot.reach) ||
           !driver_device_attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) || refuse_pageable(error);
}

bool snapshot_before(const WatchedLaunch *launch)
{
    if (is_claimed)
        wait_at_gate();
    if (is_claimed || !is_ordered(launch) || !claim())
        return false;
    Error error;
    pthread_mutex_lock(&gate);
    if (copy_before(launch, &error))
        return true;
    pthread_mutex_unlock(&gate);
    answer(launch, &error);
    return false;
}

static bool hash_after(CUresult result, Error *error)
{
    result = result ? result : driver.cuCtxSynchronize();
    if (result == CUDA_ERROR_ILLEGAL_ADDRESS && reach_pageable_argument(snapshot.reach))
        return refuse_pageable(error);
    if (result)
        return fail(error, "it failed in the program itself (%s); mend that first", driver_error_name(result));
    return reach_hash(snapshot.reach, error);
}

void snapshot_after(const WatchedLaunch *launch, CUresult result)
{
    Error error;
    bool ok = hash_after(result, &error);
    pthread_mutex_unlock(&gate);
    answer(launch, ok && capture_write(&snapshot.capture, order.path, &error) ? NULL : &error);
}
