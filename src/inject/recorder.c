#include "inject/recorder.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/map.h"
#include "gpu/driver.h"
#include "inject/call_table.h"
#include "inject/calls.h"
#include "inject/hashes.h"
#include "inject/log.h"
#include "inject/python.h"
#include "inject/stacks.h"

enum {
    LONG_OWN_NS = 200000,    // becomes a range of its own
    LONG_LOOK_UP_NS = 50000, // it must have loaded a function
    POLL_GAP_NS = 2000000,   // a thread that asks more rarely is not waiting
    MOST_POINTERS = 256,
    KNOWN_STREAMS = 64,
    RECENT_COPIES = 1 << 18,
};

static const CUpti_ActivityKind ACTIVITIES[] = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                                CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_JIT};

// The call that this thread is in. Calls inside it are part of it.
typedef struct OpenCall {
    const CallShape *shape; // NULL outside one
    Event event;
    uint64_t own_ns; // so far
    EventKernel kernel;
    const TraceConfig *config; // NULL unless it is a launch whose kernel is known
} OpenCall;

static _Thread_local struct {
    OpenCall call;
    uint64_t loading_since, loading_ns; // in this callback
    uint64_t polls_start, polls_end;
} thread;

// While launches are being saved, some of the GPU's copies are ours. The program's are here, by their correlation.
static _Atomic uint32_t *recent_copies;

typedef struct KnownStream {
    CUcontext context;
    CUstream stream;
    uint32_t number, generation;
    uint16_t flags;
} KnownStream;

static _Thread_local KnownStream known_streams[KNOWN_STREAMS];

// The numbers are our own, and decoding gives work that of its call. That takes no question to CUPTI.
static struct {
    pthread_mutex_t lock;
    Arena arena;
    Map numbers;
    uint32_t count;
    _Atomic uint32_t generation; // moves on when a handle may come to mean another stream
} streams = {PTHREAD_MUTEX_INITIALIZER, .numbers.arena = &streams.arena, .generation = 1};

static uint64_t since(uint64_t start, uint64_t now)
{
    return now - MIN(start, now); // the clock may be set back
}

static bool is_default(CUstream stream)
{
    return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

static uint32_t *lock_stream(CUcontext context, CUstream stream)
{
    uintptr_t key[] = {(uintptr_t)stream, is_default(stream) ? (uintptr_t)context : 0,
                       stream == CU_STREAM_PER_THREAD ? log_lane() : 0};
    pthread_mutex_lock(&streams.lock);
    return MAP_SLOT(&streams.numbers, key, sizeof key, uint32_t);
}

// A question about a stream may break its capture into a graph.
static KnownStream ask_stream(CUcontext context, CUstream stream)
{
    unsigned flags = 0;
    bool has_flags = is_default(stream) || (!stream_is_capturing(stream) && !driver.cuStreamGetFlags(stream, &flags));
    uint32_t *number = lock_stream(context, stream);
    if (!*number)
        *number = ++streams.count;
    KnownStream known = {context, stream, *number, has_flags ? streams.generation : 0,
                         stream == CU_STREAM_LEGACY       ? EVENT_LEGACY
                         : flags & CU_STREAM_NON_BLOCKING ? EVENT_APART
                                                          : 0};
    pthread_mutex_unlock(&streams.lock);
    return known;
}

static void number_stream(CUcontext context, CUstream stream, Event *event)
{
    KnownStream *known = &known_streams[key_mix(1, (uintptr_t)stream) % KNOWN_STREAMS];
    if (known->stream != stream || known->context != context || known->generation != streams.generation)
        *known = ask_stream(context, stream);
    event->stream = known->number;
    event->flags |= known->flags;
}

static void forget_stream(CUstream stream)
{
    *lock_stream(NULL, stream) = 0;
    streams.generation++;
    pthread_mutex_unlock(&streams.lock);
}

void recorder_note_context_end(void)
{
    if (!log_is_open())
        return;
    hashes_forget();
    streams.generation++;
}

static uint32_t site_of(CUpti_CallbackId id)
{
    return stacks_site(thread.call.shape->name, id);
}

static void add_own_range(uint64_t start, uint64_t end)
{
    log_add(&(Event){start, end, .lane = log_lane(), .stream = NO_STREAM, .kind = RANGE_OWN});
}

static void open_call(const CallShape *shape, uint32_t correlation, uint64_t now)
{
    thread.call =
        (OpenCall){shape, .event = {now, .correlation = correlation, .lane = log_lane(), .stream = NO_STREAM,
                                    .flags = shape->flags, .kind = shape->kind, .to_residence = shape->to_residence,
                                    .from_residence = shape->from_residence}};
}

// `after_ns` is our time since the driver returned.
static void add_call(uint64_t now, uint64_t after_ns)
{
    Event *event = &thread.call.event;
    event->end = MAX(now, event->start);
    after_ns = MIN(after_ns, event->end - event->start);
    uint64_t before_ns = MIN(thread.call.own_ns, event->end - event->start - after_ns);
    if (before_ns > LONG_OWN_NS) {
        add_own_range(event->start, event->start + before_ns);
        event->start += before_ns;
        before_ns = 0;
    }
    if (after_ns > LONG_OWN_NS) {
        add_own_range(event->end - after_ns, event->end);
        event->end -= after_ns;
        after_ns = 0;
    }
    event->own_ns = (uint32_t)(before_ns + after_ns);
    event->own_after_ns = (uint32_t)after_ns;
    log_add(event);
}

// CUPTI need not tell of the end of a call whose start it missed, so the next call ends it at the latest.
static void end_init(uint64_t now)
{
    add_call(now, 0);
    thread.call.shape = NULL;
}

uint64_t recorder_open_callback(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    uint64_t now = log_now();
    const CallShape *shape = call_shape(id), *init = call_shape(CUPTI_DRIVER_TRACE_CBID_cuInit);
    if (!now)
        return 0;
    thread.loading_ns = 0;
    if (thread.call.shape == init)
        end_init(now);
    if (!call_is_entering(call) || !shape || shape == init || shape->traits & TRAIT_FOLLOWS_INIT)
        return now;
    if (!thread.call.shape || thread.call.shape == shape)
        open_call(shape, call->correlationId, now);
    if (shape->kind == CALL_FREE && shape->to_residence == IN_PINNED)
        hashes_forget();
    if (recent_copies && (shape->kind == CALL_COPY || shape->kind == CALL_SET))
        recent_copies[call->correlationId % RECENT_COPIES] = call->correlationId;
    return now;
}

void recorder_note_launch(EventKernel kernel, const TraceConfig *config, bool is_captured)
{
    if (!thread.call.shape || thread.call.shape->kind != CALL_LAUNCH)
        return;
    thread.call.kernel = kernel;
    thread.call.config = config;
    thread.call.event.flags |= is_captured ? EVENT_CAPTURED : 0;
}

static uint32_t form_of(const TraceConfig *config)
{
    PointerArgument pointers[MOST_POINTERS];
    LaunchForm form = {config->geometry, {pointers, 0, 0}};
    for (uint32_t word = 0; word < config->arguments.size / 8; word++) {
        if (config->memory_kinds.data[word] == MEMORY_NONE)
            continue;
        if (form.pointers.count == MOST_POINTERS)
            return 0;
        PointerArgument *pointer = &pointers[form.pointers.count++];
        *pointer = (PointerArgument){8 * word, .extent = config->extents[word]};
        memcpy(&pointer->address, config->arguments.data + pointer->offset, sizeof pointer->address);
    }
    return log_form(&form);
}

static void describe_launch(EventKernel kernel, const TraceConfig *config, Event *event)
{
    event->kernel = log_kernel(kernel);
    event->form = form_of(config);
    event->threads = (uint64_t)MIN(geometry_threads(&config->geometry), 0x1p63);
}

// The parameters of a call that failed may point anywhere, and NVIDIA's own libraries may not show theirs.
static void describe(const CUpti_CallbackData *call, Event *event)
{
    const CallShape *shape = thread.call.shape;
    if (thread.call.config)
        describe_launch(thread.call.kernel, thread.call.config, event);
    event->flags |= call_succeeded(call) ? 0 : EVENT_FAILED;
    if (!call_succeeded(call) || (!call->functionParams && (shape->traits & TRAIT_STREAMED || shape->marks[0])))
        return;
    CUstream stream = call->functionParams ? call_read(shape, call->functionParams, event) : NULL;
    if (shape->traits & TRAIT_STREAMED) {
        stream = stream ? stream : shape->traits & TRAIT_PER_THREAD ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
        if (!thread.call.config && event->kind != CALL_WAIT && stream_is_capturing(stream))
            event->flags |= EVENT_CAPTURED;
        number_stream(call->context, stream, event);
    }
    if (event->kind == CALL_WAIT)
        hashes_note_wait(event);
    else if (event->kind == CALL_COPY)
        hashes_note_copy(event);
}

// Polls are a wait only if they come one after another until the answer is yes. One alone holds nothing up.
static bool ends_polling(const CUpti_CallbackData *call, uint64_t now)
{
    Event *event = &thread.call.event;
    bool follows = thread.polls_end && since(thread.polls_end, event->start) < POLL_GAP_NS;
    thread.polls_start = follows ? thread.polls_start : event->start;
    thread.polls_end = call_result(call) == CUDA_ERROR_NOT_READY ? now : 0;
    event->start = thread.polls_start;
    event->flags |= EVENT_POLLED;
    if (call_succeeded(call) && !follows) // the program may now touch what its copies brought
        hashes_give_up();
    return follows && call_succeeded(call);
}

static bool is_event(const CUpti_CallbackData *call, uint64_t returned)
{
    const OpenCall *open = &thread.call;
    if (open->shape->traits & TRAIT_POLLS)
        return ends_polling(call, returned);
    if (open->shape->traits & TRAIT_LOOKS_UP)
        return open->event.flags & EVENT_LOADS || since(open->event.start + open->own_ns, returned) > LONG_LOOK_UP_NS;
    thread.polls_end = 0;
    return true;
}

static uint64_t own_since(uint64_t opened, uint64_t now)
{
    return since(opened + thread.loading_ns, now);
}

// The stack of a call that will wait is best found before it does, and any other's once the GPU has its work.
static void finish_entering(CUpti_CallbackId id, uint64_t opened)
{
    const CallShape *shape = thread.call.shape;
    if (shape->kind == CALL_WAIT && !(shape->traits & TRAIT_POLLS) && log_keeps(opened))
        thread.call.event.site = site_of(id);
    thread.call.own_ns += own_since(opened, log_now());
}

static void finish_leaving(CUpti_CallbackId id, const CUpti_CallbackData *call, uint64_t opened)
{
    const CallShape *shape = thread.call.shape;
    Event *event = &thread.call.event;
    if (shape->traits & TRAIT_DROPS_STREAM && call_succeeded(call) && call->functionParams)
        forget_stream(call_read(shape, call->functionParams, event));
    if (!is_event(call, opened))
        return;
    if (!log_keeps(opened)) {
        hashes_give_up();
        log_skip(event->start, opened);
        return;
    }
    event->site = event->site ? event->site : site_of(id);
    describe(call, event);
    uint64_t now = log_now();
    add_call(now, own_since(opened, now));
}

void recorder_close_callback(CUpti_CallbackId id, const CUpti_CallbackData *call, uint64_t opened)
{
    if (!opened)
        return;
    bool is_open_call = thread.call.shape && thread.call.shape == call_shape(id);
    if (is_open_call && call_is_entering(call)) {
        finish_entering(id, opened);
    } else if (is_open_call) {
        finish_leaving(id, call, opened);
        thread.call.shape = NULL;
    } else if (thread.call.shape) {
        thread.call.own_ns += own_since(opened, log_now());
    } else {
        uint64_t own_ns = own_since(opened, log_now());
        if (own_ns > LONG_OWN_NS)
            add_own_range(opened, opened + own_ns);
    }
}

void recorder_begin_loading(void)
{
    thread.loading_since = log_now();
}

void recorder_end_loading(void)
{
    uint64_t ns = since(thread.loading_since, log_now());
    thread.loading_ns += ns;
    thread.loading_since = 0;
    thread.call.event.flags |= ns > LONG_LOOK_UP_NS ? EVENT_LOADS : 0;
}

void recorder_note_module(uint64_t start)
{
    if (!start || (calls_are_own && !thread.loading_since))
        return;
    uint64_t ns = since(start, log_now());
    thread.call.own_ns += ns;
    thread.call.event.flags |= EVENT_LOADS;
    if (!thread.call.shape)
        add_own_range(start, start + ns);
}

void recorder_start(CUpti_SubscriberHandle subscriber, double began, bool makes_own_copies)
{
    if (makes_own_copies)
        recent_copies = calloc(RECENT_COPIES, sizeof *recent_copies);
    for (CUpti_CallbackId id = 0; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++)
        if (call_shape(id))
            calls_watch(subscriber, &id, 1);
    for (size_t i = 0; i < COUNT_OF(ACTIVITIES); i++)
        cupti.cuptiActivityEnable(ACTIVITIES[i]);
    const CallShape *init = call_shape(CUPTI_DRIVER_TRACE_CBID_cuInit);
    uint32_t site = stacks_site(init->name, CUPTI_DRIVER_TRACE_CBID_cuInit);
    uint64_t now = log_now();
    add_own_range(since((uint64_t)(1e9 * (clock_now() - began)), now), now);
    open_call(init, 0, now);
    thread.call.event.site = site;
}

void recorder_stop(void)
{
    for (size_t i = 0; i < COUNT_OF(ACTIVITIES); i++)
        cupti.cuptiActivityDisable(ACTIVITIES[i]);
}

static Residence residence_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE: return IN_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED: return IN_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC: return IN_DEVICE;
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY: return IN_ARRAY;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC: return IN_MANAGED;
    default: return IN_UNKNOWN;
    }
}

// The records of work name these alike.
#define WORK_OF(record, work_kind, ...)                                                                                \
    (Event)                                                                                                            \
    {                                                                                                                  \
        (record)->start, (record)->end, (record)->correlationId, (record)->deviceId,                                   \
            FOREIGN_STREAM | (record)->streamId, .flags = (record)->graphNodeId ? EVENT_IN_GRAPH : 0,                  \
                                                 .kind = (work_kind), __VA_ARGS__                                      \
    }
#define COPY_OF(record)                                                                                                \
    WORK_OF(record, WORK_COPY, .to_residence = residence_of((record)->dstKind),                                        \
            .from_residence = residence_of((record)->srcKind), .bytes = (record)->bytes)

static Event kernel_work(const KernelActivity *record, const TraceKernel *kernel)
{
    Geometry geometry = {
        {record->gridX, record->gridY, record->gridZ}, {record->blockX, record->blockY, record->blockZ}, 0};
    return WORK_OF(record, WORK_KERNEL, .kernel = log_kernel((EventKernel){kernel->mangled_name, kernel->cubin_hash}),
                   .threads = (uint64_t)MIN(geometry_threads(&geometry), 0x1p63));
}

static bool is_own_work(const Event *work)
{
    return recent_copies && work->kind != WORK_KERNEL && !(work->flags & EVENT_IN_GRAPH) &&
           recent_copies[work->correlation % RECENT_COPIES] != work->correlation;
}

void recorder_take_activity(const CUpti_Activity *record, const TraceKernel *kernel)
{
    const SetActivity *set = (const void *)record;
    const JitActivity *jit = (const void *)record;
    Event work = {0};
    if (!log_is_open())
        return;
    if (kernel)
        work = kernel_work((const KernelActivity *)record, kernel);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        work = COPY_OF((const CopyActivity *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        work = COPY_OF((const PeerCopyActivity *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        work = WORK_OF(set, WORK_SET, .to_residence = residence_of(set->memoryKind), .bytes = set->bytes);
    else if (record->kind == CUPTI_ACTIVITY_KIND_JIT && jit->jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_COMPILE)
        log_add_compilation(jit->start, jit->end);
    if (work.start && work.end >= work.start && !is_own_work(&work))
        log_add(&work);
}
