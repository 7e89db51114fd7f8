// Decides which launches to copy, and which copies to save.
#include "inject/standby.h"

#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "inject/calls.h"
#include "inject/histogram.h"
#include "inject/journal.h"

enum {
    MOST_TRIES = 1024, // in all
    MOST_KERNELS_TRIES = 48,
    FEW_COPIES = 4,       // of one kernel. Later ones replace earlier ones
    LAST_BLIND_COPY = 64, // of a kernel's launches
    MOST_RESIDENT_THREADS = 2048,
};

typedef struct StandbyKernel {
    Binding binding; // of its first launch
    bool is_wanted;
    bool awaits_costly; // no copy stands for that launch, so the next like it is copied
    TraceLaunch costly;
    uint64_t launches, next_review;
    uint32_t tries;
    StandbyList copies;
} StandbyKernel;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena memory;
static const WatchRequest *request;
static const char *folder;
static Map by_tally = {.arena = &memory}, by_stem = {.arena = &memory};
static StandbyKernel *target_kernel; // if the request keeps others
static uint32_t tries;
static pid_t process;   // that has taken copies
static bool is_exiting; // so the driver may be shutting down
static atomic_bool is_taking;
static atomic_int frees_under_way, retained_contexts;

// Another thread may be recording a graph, which most of our calls would spoil in the usual mode.
static CUstreamCaptureMode enter(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    pthread_mutex_lock(&lock);
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

static void leave(CUstreamCaptureMode mode)
{
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    pthread_mutex_unlock(&lock);
}

static void make_room(uint64_t bytes)
{
    if (!copies_leave_room_for(bytes)) {
        is_taking = false;
        copies_free_all();
    }
}

static uint64_t all_threads(uint64_t bytes_each)
{
    return bytes_each * MOST_RESIDENT_THREADS *
           (uint64_t)driver_device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

static uint64_t time_of(const StandbyKernel *kernel, const Standby *standby)
{
    return standby->is_lost ? 0 : tally_time_of(kernel->binding.kernel, standby->launch);
}

// Of those that stand for the costly launch, the truest and then the nearest in time. Failing that, the longest.
static Standby *best_copy(const StandbyKernel *kernel, uint64_t costly_ns, uint64_t *best_ns)
{
    Standby *best = NULL;
    double least = 0;
    *best_ns = 0;
    for (uint32_t i = 0; kernel && i < kernel->copies.count; i++) {
        Standby *standby = kernel->copies.items[i];
        uint64_t ns = time_of(kernel, standby);
        double distance = 1 - (double)MIN(ns, costly_ns) / (double)MAX(MAX(ns, costly_ns), 1);
        distance +=
            launch_stands_for(ns, costly_ns) ? launch_remoteness(standby->launch.index) : launch_remoteness(NO_LAUNCH);
        if (ns && (!best || distance < least)) {
            best = standby;
            least = distance;
            *best_ns = ns;
        }
    }
    return best;
}

static CaptureTargetList save_chosen(Arena *arena);

static void save_at_exit(void)
{
    if (getpid() != process) // a forked child inherits this handler, but not the GPU
        return;
    Arena scratch = {0};
    bool was_own = calls_are_own;
    calls_are_own = true;
    is_taking = false;
    journal_flush(true);
    CUstreamCaptureMode mode = enter();
    save_chosen(&scratch);
    is_exiting = true;
    leave(mode);
    calls_are_own = was_own;
    arena_free(&scratch);
}

// Two nodes of a graph may do very different work, and each does much the same every time.
static bool is_alike(const TraceLaunch *known, const WatchedLaunch *launch)
{
    return geometry_equal(&known->geometry, &launch->geometry) &&
           (known->index < IN_GRAPH || launch->index < IN_GRAPH ||
            known->index % AFTER_GRAPH == launch->index % AFTER_GRAPH);
}

// How a launch compares with a kernel's copies.
typedef struct Novelty {
    bool is_new;
    bool has_new_geometry;
    Standby *outdone; // is like it, but less true
} Novelty;

static Novelty novelty_of(const StandbyKernel *kernel, const WatchedLaunch *launch)
{
    Novelty novelty = {.has_new_geometry = true};
    bool is_largest = true;
    uint32_t count = 0;
    EACH (Standby *const, each, kernel->copies) {
        const TraceLaunch *copied = &(*each)->launch;
        if ((*each)->is_lost)
            continue;
        if (is_alike(copied, launch) && launch_remoteness(copied->index) <= launch_remoteness(launch->index))
            return (Novelty){0};
        count++;
        novelty.outdone = is_alike(copied, launch) ? *each : novelty.outdone;
        novelty.has_new_geometry &= !geometry_equal(&copied->geometry, &launch->geometry);
        is_largest &= geometry_threads(&launch->geometry) > 1.1 * geometry_threads(&copied->geometry);
    }
    novelty.is_new = count < FEW_COPIES || is_largest || novelty.outdone;
    return novelty;
}

// Times come late, and often only after the last launch. Until then the 4th, 16th and 64th launch are copied blindly.
static bool review(StandbyKernel *kernel)
{
    uint64_t timed = 0, best_ns = 0, count = kernel->launches;
    kernel->next_review = 2 * count;
    TraceLaunch costly = tally_costly(kernel->binding.kernel, &timed);
    best_copy(kernel, costly.ns, &best_ns);
    kernel->awaits_costly = costly.ns && !launch_stands_for(best_ns, costly.ns);
    kernel->costly = costly;
    return 2 * timed < count && count <= LAST_BLIND_COPY && __builtin_ctzll(count) % 2 == 0;
}

// The cheapest, by time if that is known of all.
static Standby *least_needed(const StandbyKernel *kernel)
{
    Standby *smallest = NULL, *quickest = NULL;
    uint32_t count = 0;
    EACH (Standby *const, each, kernel->copies) {
        if ((*each)->is_lost || count++ == 0) // the first launch is often unlike all others
            continue;
        if (!smallest || geometry_threads(&(*each)->launch.geometry) < geometry_threads(&smallest->launch.geometry))
            smallest = *each;
        if (!quickest || time_of(kernel, *each) < time_of(kernel, quickest))
            quickest = *each;
    }
    return count < FEW_COPIES ? NULL : time_of(kernel, quickest) ? quickest : smallest;
}

static void take(StandbyKernel *kernel, const WatchedLaunch *launch, CopyOrder order)
{
    kernel->tries++;
    tries++;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    Standby *standby = copies_take(&memory, launch, &order);
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    if (!standby) {
        kernel->tries += order.may_move_pages ? MOST_KERNELS_TRIES / 4 : 0; // room is unlikely to come
        return;
    }
    standby->scalars = others_hash_scalars(launch);
    PUSH(&memory, kernel->copies, standby);
    if (launch->index < IN_GRAPH)
        tally_note_disturbed(launch->binding.kernel, launch->index, standby->moves_pages);
    if (!process) { // only now, so that it runs before the handlers that shut CUDA down
        process = getpid();
        atexit(save_at_exit);
    }
}

static void meet(StandbyKernel *kernel, const WatchedLaunch *launch)
{
    const Binding *binding = &launch->binding;
    *kernel = (StandbyKernel){*binding, .next_review = FEW_COPIES};
    kernel->is_wanted =
        binding->cubin.size &&
        (request->keeps_others ? target_names_kernel(request->targets.items, binding->mangled_name, binding->cubin_hash)
                               : request_matches(request, binding->mangled_name));
    TraceKernel identity = {.mangled_name = binding->mangled_name, .cubin_hash = binding->cubin_hash};
    const char *stem = request_stem(&memory, folder, &identity);
    map_entry(&by_stem, stem, strlen(stem))->value = kernel;
}

// The driver allocates every thread's local memory at a kernel's first launch.
static void make_room_for_locals(const WatchedLaunch *launch)
{
    int bytes = 0;
    if (!driver.cuFuncGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, launch->binding.function) && bytes)
        make_room(all_threads((uint64_t)bytes));
}

static void consider(StandbyKernel *kernel, const WatchedLaunch *launch)
{
    bool is_blind = ++kernel->launches >= kernel->next_review && review(kernel);
    bool is_awaited = kernel->awaits_costly && is_alike(&kernel->costly, launch);
    Novelty novelty = novelty_of(kernel, launch);
    if (!is_blind && !is_awaited && !novelty.is_new)
        return;
    take(kernel, launch,
         (CopyOrder){request->max_bytes, is_awaited || novelty.has_new_geometry ? THRIFT_NEEDED : THRIFT_SPARE,
                     novelty.outdone ? novelty.outdone : least_needed(kernel),
                     .may_move_pages = kernel->launches >= FEW_COPIES || launch->index & AFTER_GRAPH});
    kernel->awaits_costly &= !is_awaited;
}

// No time is taken from this run, so a copy may disturb its launch.
static void consider_as_other(StandbyKernel *kernel, const WatchedLaunch *launch)
{
    if (others_want(kernel->copies, launch))
        take(kernel, launch,
             (CopyOrder){MIN(request->max_bytes, MOST_OTHER_BYTES), THRIFT_NEEDED, .may_move_pages = true});
}

static StandbyKernel *kernel_of(const WatchedLaunch *launch)
{
    StandbyKernel *kernel = MAP_SLOT(&by_tally, (const void *)&launch->binding.kernel, sizeof(void *), StandbyKernel);
    if (!kernel->next_review)
        meet(kernel, launch);
    return kernel;
}

void standby_note_target(const WatchedLaunch *launch)
{
    CUstreamCaptureMode mode = enter();
    if (!launch->index)
        make_room_for_locals(launch);
    target_kernel = kernel_of(launch);
    others_note_target(launch);
    leave(mode);
}

void standby_offer(const WatchedLaunch *launch)
{
    if (is_taking && !launch->index) {
        CUstreamCaptureMode mode = enter();
        make_room_for_locals(launch);
        leave(mode);
    }
    if (!is_taking || (request->opens && clock_now() < request->opens))
        return;
    pthread_mutex_lock(&lock);
    StandbyKernel *kernel = kernel_of(launch);
    if (is_taking && kernel->is_wanted && !launch->has_graph_memory && kernel->tries < MOST_KERNELS_TRIES &&
        tries < MOST_TRIES && !frees_under_way)
        (request->keeps_others ? consider_as_other : consider)(kernel, launch);
    pthread_mutex_unlock(&lock);
}

// The name tells the time roughly, so that of many processes with like launches only one writes.
static bool save(Arena *arena, const TraceKernel *chosen, Standby *standby, uint64_t ns)
{
    const char *stem = request_stem(arena, folder, chosen);
    const char *path = arena_format(arena, "%s-%u" CAPTURE_SUFFIX, stem, histogram_step(ns));
    Error error;
    Saving saving = standby->refusal ? SAVING_REFUSED : SAVING_FAILED;
    if (path_exists(path))
        return true;
    if (!standby->refusal && copies_await(standby) && !driver.cuCtxPushCurrent(standby->context)) {
        Capture capture = standby->capture;
        capture.program_us = (double)ns / 1e3;
        saving = reach_save(&standby->view, request->max_bytes, &capture, path, &error);
        driver.cuCtxPopCurrent(&(CUcontext){NULL});
    }
    if (saving == SAVING_REFUSED && launch_stands_for(ns, chosen->costly.ns))
        file_write(request_target(arena, folder, chosen, chosen->costly).answer,
                   string_bytes(standby->refusal ? standby->refusal : error.message), &(Error){0});
    return saving != SAVING_FAILED;
}

static bool is_repeated_node(TraceLaunch launch)
{
    return launch_remoteness(launch.index) == launch_remoteness(IN_GRAPH);
}

// But for a graph's node, that may be any launch of its configuration.
static TraceLaunch next_like_costly(const TraceKernel *kernel)
{
    if (is_repeated_node(kernel->costly))
        return kernel->costly;
    TraceLaunch next = {NO_LAUNCH, kernel->costly.ns, kernel->costly.geometry};
    EACH (const TraceConfig, config, kernel->configs)
        if (config->launches && geometry_equal(&config->geometry, &next.geometry))
            next.ns = config->total_ns / config->launches;
    return next;
}

// A copy that does not stand for the costly launch is saved all the same, in case nothing better comes.
static CaptureTargetList save_chosen(Arena *arena)
{
    CaptureTargetList missing = {0};
    Trace trace;
    if (target_kernel)
        others_save(arena, target_kernel->copies, request);
    if (request->keeps_others || !trace_decode(arena, tally_encode(arena, false), &trace, &(Error){0}))
        return missing;
    ChosenKernels chosen = request_choose(arena, request, trace_merge(arena, trace.kernels));
    EACH (const TraceKernel *const, each, chosen) {
        const TraceKernel *kernel = *each;
        const char *stem = request_stem(arena, folder, kernel);
        uint64_t ns = 0;
        Standby *best = best_copy(map_get(&by_stem, stem, strlen(stem)), kernel->costly.ns, &ns);
        bool is_done =
            best && save(arena, kernel, best, ns) &&
            (launch_stands_for(ns, kernel->costly.ns) ||
             (!is_repeated_node(kernel->costly) && geometry_equal(&best->launch.geometry, &kernel->costly.geometry)));
        if (!is_done && kernel->cubin_hash)
            PUSH(arena, missing, request_target(arena, folder, kernel, next_like_costly(kernel)));
    }
    return missing;
}

CaptureTargetList standby_close(Arena *arena)
{
    is_taking = false;
    CUstreamCaptureMode mode = enter();
    CaptureTargetList missing = {0};
    if (!is_exiting) {
        missing = save_chosen(arena);
        copies_free_all();
    }
    leave(mode);
    return missing;
}

static void before_context_ends(void)
{
    Arena scratch = {0};
    journal_flush(false);
    CUstreamCaptureMode mode = enter();
    save_chosen(&scratch);
    copies_free_all();
    leave(mode);
    arena_free(&scratch);
}

static void before_free(const MemoryCall *call)
{
    frees_under_way++;
    CUstreamCaptureMode mode = enter();
    copies_finish_reading(call->address, call->size, call->stream);
    leave(mode);
}

static bool ends_context(CUpti_CallbackId id)
{
    return id == CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2 || id == CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2 ||
           id == CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset ||
           ((id == CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease_v2 ||
             id == CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease) &&
            --retained_contexts <= 0);
}

void standby_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (!request)
        return;
    MemoryCall asked = allocations_note(id, call);
    if (!call_is_entering(call)) {
        frees_under_way -= asked.frees;
        retained_contexts += id == CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain;
    } else if (asked.frees) {
        before_free(&asked);
    } else if (asked.size) {
        CUstreamCaptureMode mode = enter();
        make_room(asked.is_per_thread ? all_threads(asked.size) : asked.size);
        leave(mode);
    } else if (ends_context(id) && is_taking) {
        before_context_ends();
    }
    // A program that sizes its work by the free memory must not see ours missing.
    const cuMemGetInfo_v2_params *info = call->functionParams;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuMemGetInfo_v2 && call_succeeded(call) && info && info->free) {
        pthread_mutex_lock(&lock);
        *info->free += copies_held(call->context);
        pthread_mutex_unlock(&lock);
    }
}

void standby_start(CUpti_SubscriberHandle subscriber, const WatchRequest *given, const char *trace_folder)
{
    static const CUpti_CallbackId calls[] = {CUPTI_DRIVER_TRACE_CBID_cuMemGetInfo_v2,
                                             CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain,
                                             CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease,
                                             CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease_v2,
                                             CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset,
                                             CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2,
                                             CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2};
    calls_watch(subscriber, calls, COUNT_OF(calls));
    allocations_watch(subscriber);
    request = given;
    folder = trace_folder;
    is_taking = true;
}
