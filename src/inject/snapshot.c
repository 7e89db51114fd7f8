#include "inject/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "gpu/capture.h"
#include "gpu/driver.h"
#include "inject/calls.h"
#include "inject/standby.h"

// A kernel may be waiting for the very thread that we hold up, so no wait here is for ever.
enum { LAUNCH_SECONDS = 1, GATE_SECONDS = 10, EARLIER_WORK_SECONDS = 30, EXIT_SECONDS = 600, POLL_US = 2000 };

typedef struct AwaitedTarget {
    CaptureTarget target;
    atomic_bool is_claimed;
} AwaitedTarget;

static const WatchRequest *request; // NULL unless it asks for captures
static Arena memory;
static AwaitedTarget *_Atomic targets; // they are set once, and end with one that has no path
static atomic_uint unclaimed_targets, unanswered_targets;

// The one capture that has results. Only the thread that claimed it touches this.
static struct {
    Arena arena;
    Capture capture;
    LaunchResults outcome;
    const CaptureTarget *target;
    sem_t results; // is posted when they have come
    CUresult status;
    pthread_t writer; // takes over from the program's thread if the launch is long
    pid_t process;
    atomic_bool is_writing;
} snapshot;

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER; // held while other threads' launches would spoil the copy
static atomic_int gate_holders;                          // and those that are about to hold it
static atomic_int open_graphs;                           // streams that are being recorded into graphs

static const CUpti_CallbackId GRAPH_BEGINNINGS[] = {
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz};
static const CUpti_CallbackId GRAPH_ENDS[] = {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                                              CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz};

static void await_targets(CaptureTargetList list)
{
    AwaitedTarget *awaited = NEW_ARRAY(&memory, AwaitedTarget, list.count + 1);
    for (uint32_t i = 0; i < list.count; i++)
        awaited[i].target = list.items[i];
    unclaimed_targets = unanswered_targets = list.count;
    targets = awaited;
}

void snapshot_start(CUpti_SubscriberHandle subscriber, const WatchRequest *given, const char *folder)
{
    if (!given->gathers && !given->targets.count)
        return;
    objects_watch(subscriber);
    settings_watch(subscriber);
    calls_watch(subscriber, GRAPH_BEGINNINGS, COUNT_OF(GRAPH_BEGINNINGS));
    calls_watch(subscriber, GRAPH_ENDS, COUNT_OF(GRAPH_ENDS));
    await_targets(given->targets);
    if (given->gathers || given->keeps_others)
        standby_start(subscriber, given, folder);
    request = given;
}

bool snapshot_is_wanted(void)
{
    return request;
}

bool snapshot_is_counting(void)
{
    return request && (!request->opens || clock_now() >= request->opens);
}

bool snapshot_has_targets(void)
{
    return unclaimed_targets;
}

void snapshot_note_context_end(CUcontext context)
{
    allocations_end_context(context);
    objects_forget(context, NULL);
}

static bool is_meant(const CaptureTarget *target, const WatchedLaunch *launch)
{
    return (target->launch.index == NO_LAUNCH
                ? open_graphs <= 0 && geometry_equal(&target->launch.geometry, &launch->geometry)
                : target->launch.index == launch->index) &&
           target_names_kernel(target, launch->binding.mangled_name, launch->binding.cubin_hash);
}

// Of all the program's threads and processes, one gets each target.
static const CaptureTarget *claim(const WatchedLaunch *launch)
{
    for (AwaitedTarget *awaited = targets; unclaimed_targets && awaited->target.path; awaited++) {
        if (awaited->is_claimed || !is_meant(&awaited->target, launch) || atomic_exchange(&awaited->is_claimed, true))
            continue;
        unclaimed_targets--;
        int descriptor = open(awaited->target.answer, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (descriptor >= 0 && !close(descriptor))
            return &awaited->target;
        unanswered_targets--;
    }
    return NULL;
}

static struct timespec after_seconds(int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    return deadline;
}

static void wait_at_gate(void)
{
    struct timespec deadline = after_seconds(GATE_SECONDS);
    if (gate_holders && !pthread_mutex_timedlock(&gate, &deadline))
        pthread_mutex_unlock(&gate);
}

static void close_gate(void)
{
    gate_holders++;
    pthread_mutex_lock(&gate);
}

static void open_gate(void)
{
    pthread_mutex_unlock(&gate);
    gate_holders--;
}

// Waiting for the GPU would break the recording of a graph, so none begins meanwhile.
static void note_recording(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    for (size_t i = 0; i < COUNT_OF(GRAPH_BEGINNINGS); i++) {
        if (id != GRAPH_BEGINNINGS[i])
            continue;
        open_graphs += call_is_entering(call) ? 1 : -(call_result(call) != CUDA_SUCCESS);
        if (call_is_entering(call))
            wait_at_gate();
    }
    for (size_t i = 0; i < COUNT_OF(GRAPH_ENDS) && !call_is_entering(call); i++)
        open_graphs -=
            id == GRAPH_ENDS[i] && (!call_result(call) || call_result(call) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

void snapshot_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (!request)
        return;
    objects_note(id, call);
    settings_note(id, call);
    standby_call(id, call);
    note_recording(id, call);
}

static bool comes_within(sem_t *event, int seconds)
{
    struct timespec deadline = after_seconds(seconds);
    while (sem_timedwait(event, &deadline))
        if (errno != EINTR)
            return false;
    return true;
}

static void answer(const CaptureTarget *target, const Error *refusal)
{
    Error unheard; // cuwhy reports a missing answer
    file_write(target->answer, string_bytes(refusal ? refusal->message : ANSWER_SAVED), &unheard);
    unanswered_targets--;
}

// Only the holder of the gate uses this. Once a wait has been given up, its thread may still write here.
static struct {
    sem_t has_ended;
    CUresult status;
    bool is_endless;
} earlier_work;

static void *await_earlier_work(void *context)
{
    calls_are_own = true;
    CUresult result = driver.cuCtxSetCurrent(context);
    earlier_work.status = result ? result : driver.cuCtxSynchronize();
    sem_post(&earlier_work.has_ended);
    return NULL;
}

static bool finish_earlier_work(CUcontext context, Error *error)
{
    if (open_graphs > 0)
        return fail(error, "a CUDA graph is being recorded meanwhile, which waiting for the GPU would break; choose "
                           "another launch with --index");
    if (!earlier_work.is_endless) {
        pthread_t thread;
        sem_init(&earlier_work.has_ended, 0, 0);
        if (!thread_start_deaf(&thread, await_earlier_work, context, error))
            return false;
        pthread_detach(thread);
        earlier_work.is_endless = !comes_within(&earlier_work.has_ended, EARLIER_WORK_SECONDS);
    }
    if (!earlier_work.is_endless)
        return driver_check(earlier_work.status, "finish the earlier work", error);
    return fail(error,
                "earlier work was still running after %d s, as a kernel that waits for the host does; choose a launch "
                "that does not run beside one",
                EARLIER_WORK_SECONDS);
}

static bool prepare(Arena *arena, const CaptureTarget *target, const WatchedLaunch *launch, MemoryView *view,
                    Capture *capture, Error *error)
{
    if (!launch_can_be_saved(launch, error) || !finish_earlier_work(launch->context, error))
        return false;
    launch_describe(arena, launch, capture);
    capture->program_us = (double)target->launch.ns / 1e3;
    capture->lacks_results = capture->is_from_graph;
    return view_open(arena, launch, view, error);
}

static bool save_without_results(const CaptureTarget *target, const WatchedLaunch *launch, Error *error)
{
    Arena arena = {0};
    MemoryView view;
    Capture capture;
    bool ok =
        prepare(&arena, target, launch, &view, &capture, error) &&
        (request->wants_results ? reach_copy(&arena, &view, request->max_bytes, &capture, &(LaunchResults){0}, error) &&
                                      capture_write(&capture, target->path, error)
                                : reach_save(&view, request->max_bytes, &capture, target->path, error) == SAVING_DONE);
    arena_free(&arena);
    return ok;
}

static bool copy_before(const CaptureTarget *target, const WatchedLaunch *launch, Error *error)
{
    MemoryView *view = NEW(&snapshot.arena, MemoryView);
    snapshot.target = target;
    sem_init(&snapshot.results, 0, 0);
    return prepare(&snapshot.arena, target, launch, view, &snapshot.capture, error) &&
           reach_copy(&snapshot.arena, view, request->max_bytes, &snapshot.capture, &snapshot.outcome, error) &&
           results_pin(&snapshot.outcome, error);
}

bool snapshot_before(const WatchedLaunch *launch)
{
    if (!request)
        return false;
    wait_at_gate();
    if (launch->index == NO_LAUNCH)
        return false;
    const CaptureTarget *target = claim(launch);
    if (target && request->keeps_others)
        standby_note_target(launch);
    else
        standby_offer(launch);
    if (!target)
        return false;
    Error error;
    close_gate();
    bool has_results = request->wants_results && launch->index < IN_GRAPH;
    bool ok = has_results ? copy_before(target, launch, &error) : save_without_results(target, launch, &error);
    if (ok && has_results)
        return true;
    open_gate();
    answer(target, ok ? NULL : &error);
    if (has_results)
        arena_free(&snapshot.arena);
    return false;
}

void snapshot_close_window(void)
{
    if (!request || !request->gathers)
        return;
    await_targets(standby_close(&memory));
    double deadline = clock_now() + request_patience(request);
    while (unclaimed_targets && clock_now() < deadline)
        usleep(POLL_US);
    for (AwaitedTarget *awaited = targets; awaited->target.path; awaited++) {
        bool is_left = !atomic_exchange(&awaited->is_claimed, true);
        unclaimed_targets -= is_left;
        unanswered_targets -= is_left;
    }
    while (unanswered_targets)
        usleep(POLL_US);
}

static void CUDA_CB on_results(CUstream stream, CUresult status, void *unused)
{
    (void)stream, (void)unused;
    if (!status)
        results_copy_pinned(&snapshot.outcome);
    snapshot.status = status;
    sem_post(&snapshot.results);
}

static bool save(CUresult status, Error *error)
{
    if (status == CUDA_ERROR_ILLEGAL_ADDRESS && snapshot.outcome.pageable_argument)
        return refuse_pageable(snapshot.outcome.pageable_argument, error);
    if (status)
        return fail(error, "it failed in the program itself (%s); fix that first", driver_error_name(status));
    results_take(&snapshot.outcome);
    return capture_write(&snapshot.capture, snapshot.target->path, error);
}

// The program runs on meanwhile and may reset the device, so this leaves the driver alone.
static void *save_later(void *unused)
{
    while (sem_wait(&snapshot.results))
        continue;
    snapshot.is_writing = true;
    Error error;
    answer(snapshot.target, save(snapshot.status, &error) ? NULL : &error);
    return unused;
}

static void await_writer(void)
{
    if (getpid() != snapshot.process)
        return;
    struct timespec soon = after_seconds(GATE_SECONDS), late = after_seconds(EXIT_SECONDS);
    if (pthread_timedjoin_np(snapshot.writer, NULL, &soon) && snapshot.is_writing)
        pthread_timedjoin_np(snapshot.writer, NULL, &late);
}

// A failure here is most likely the kernel's own, which waiting for it then names.
static CUresult enqueue_results(CUstream stream)
{
    Error ignored;
    if (results_enqueue(&snapshot.outcome, stream, &ignored) &&
        !driver.cuStreamAddCallback(stream, on_results, NULL, 0))
        return CUDA_SUCCESS;
    CUresult status = driver.cuStreamSynchronize(stream);
    return status ? status : CUDA_ERROR_UNKNOWN;
}

void snapshot_after(const WatchedLaunch *launch, CUresult result)
{
    result = result ? result : enqueue_results(launch->stream ? launch->stream : CU_STREAM_LEGACY);
    bool is_over = result || comes_within(&snapshot.results, LAUNCH_SECONDS);
    open_gate();
    Error error;
    snapshot.process = getpid();
    if (is_over) {
        answer(snapshot.target, save(result ? result : snapshot.status, &error) ? NULL : &error);
        results_free(&snapshot.outcome);
        arena_free(&snapshot.arena);
    } else if (thread_start_deaf(&snapshot.writer, save_later, NULL, &error)) {
        atexit(await_writer);
    } else {
        answer(snapshot.target, &error);
    }
}
