// Learns from a log what each call and its work waited for. What held one up in the recording keeps its recorded delay;
// what did not gets the log's usual delay, as far as there was room for that. So the unchanged replay is the recording.
#include <math.h>

#include "base/map.h"
#include "timeline/playback.h"

// The host's and the GPU's clocks agree to within this, and a thread that sleeps in a wait wakes within it.
#define SLACK_NS 50e3

typedef enum WorkClass { WORK_OF_KERNEL, WORK_OF_COPY, WORK_WAITED_FOR, WORK_CLASSES } WorkClass;
typedef enum GpuEngine { ENGINE_SMS, ENGINE_UP, ENGINE_DOWN, ENGINES } GpuEngine;
typedef LIST(double) DelayList;

// What the recording shows of a call, beside its times.
typedef struct CallFacts {
    double ready, awaited;            // when its stream was free, and when that which it waits for was done
    double added_before, added_after; // by watching
    bool has_backlog;                 // so many launches were queued that it may have waited for room
    bool follows_copy;                // in its stream
} CallFacts;

typedef struct StreamHistory {
    IndexList calls; // with work, in this stretch
    uint32_t done;   // of them, by now
} StreamHistory;

typedef struct HostThread {
    uint32_t last;               // call, plus one
    uint32_t calls, overlapping; // of them, with another thread's
    double own_ns;               // that watching took since the last
} HostThread;

typedef struct Learner {
    Arena *arena, *scratch;
    WhatIf *whatif;
    const Gpu *gpu;
    bool keeps_watching;
    CallDelays *delays;
    CallTimes *recorded;
    CallFacts *facts;
    Map threads, streams, marks;
    double latency[WORK_CLASSES], gap[2], wake, idle_wait;
} Learner;

static double since_start(const WhatIf *whatif, uint64_t time)
{
    return (double)(int64_t)(time - whatif->process->log.start);
}

static HostThread *thread_of(Learner *learner, const Event *event)
{
    return MAP_SLOT(&learner->threads, &event->lane, sizeof event->lane, HostThread);
}

static uint32_t stream_slot(Learner *learner, const Event *event)
{
    if (event->stream == NO_STREAM)
        return NO_SLOT;
    GpuQueues *queues = &learner->whatif->playback->queues;
    uint32_t *slot = MAP_SLOT(&learner->streams, &event->stream, sizeof event->stream, uint32_t);
    if (!*slot) {
        *slot = queues->streams.count;
        PUSH(learner->arena, queues->streams, (StreamState){0});
    }
    StreamState *stream = &queues->streams.items[*slot];
    stream->is_legacy |= !!(event->flags & EVENT_LEGACY);
    stream->is_apart |= !stream->is_legacy && event->flags & EVENT_APART;
    stream->device = event_is_work(event) ? event->lane % MOST_DEVICES : stream->device;
    return *slot;
}

static uint32_t mark_slot(Learner *learner, const Event *event)
{
    if (event->kind < CALL_WAIT || event->kind > CALL_ORDER || !event->marks[0])
        return NO_SLOT;
    GpuQueues *queues = &learner->whatif->playback->queues;
    uint32_t *slot = MAP_SLOT(&learner->marks, event->marks, sizeof event->marks[0], uint32_t);
    if (!*slot) {
        *slot = queues->marks.count;
        PUSH(learner->arena, queues->marks, 0);
    }
    return *slot;
}

static HostWait copy_wait(const Gpu *gpu, const Event *copy)
{
    if (copy->to_residence == IN_PAGEABLE)
        return WAITS_OWN_WORK;
    if (copy->from_residence == IN_PAGEABLE)
        return copy->bytes > gpu->staged_bytes ? WAITS_OWN_WORK : WAITS_NOT;
    bool is_inside = (copy->to_residence == IN_DEVICE || copy->to_residence == IN_ARRAY) &&
                     (copy->from_residence == IN_DEVICE || copy->from_residence == IN_ARRAY);
    return copy->flags & EVENT_BLOCKS && !is_inside ? WAITS_OWN_WORK : WAITS_NOT;
}

static HostWait wait_of(const Gpu *gpu, const TimedCall *call)
{
    const Event *event = call->event;
    if (event->flags & (EVENT_FAILED | EVENT_CAPTURED))
        return WAITS_NOT;
    if (event->kind == CALL_WAIT)
        return event->marks[0] ? WAITS_EVENT : event->stream == NO_STREAM ? WAITS_DEVICE : WAITS_STREAM;
    if (event->kind == CALL_FREE)
        return event->flags & EVENT_BLOCKS && event->to ? WAITS_DEVICE : WAITS_NOT;
    return event->kind == CALL_COPY && call->work ? copy_wait(gpu, event) : WAITS_NOT;
}

static void add_call(Learner *learner, const Event *event, uint32_t partner)
{
    WhatIf *whatif = learner->whatif;
    const TimelineProcess *process = whatif->process;
    uint32_t index = whatif->calls.count++, stretch = timeline_stretch_at(process, event->start);
    HostThread *thread = thread_of(learner, event);
    TimedCall *calls = whatif->calls.items, *call = &calls[index];
    *call = (TimedCall){.event = event,
                        .work = partner == NO_EVENT ? NULL : &process->log.events.items[partner],
                        .group = process->places[event->site].group,
                        .previous = NO_CALL,
                        .next = NO_CALL,
                        .stretch = stretch,
                        .weight = (float)process->stretches.items[stretch].weight};
    CallTimes *times = &learner->recorded[index];
    *times = (CallTimes){since_start(whatif, event->start), since_start(whatif, event->end), -INFINITY, -INFINITY};
    if (thread->last && calls[thread->last - 1].stretch == stretch) {
        call->previous = thread->last - 1;
        calls[call->previous].next = index;
    }
    uint32_t stream = stream_slot(learner, event);
    learner->delays[index] = (CallDelays){.host = -thread->own_ns,
                                          .queue = NO_CALL,
                                          .engine = NO_CALL,
                                          .stream = call->work ? stream_slot(learner, call->work) : stream,
                                          .mark = mark_slot(learner, event),
                                          .wait = wait_of(learner->gpu, call),
                                          .has_work = call->work != NULL};
    *thread = (HostThread){index + 1, thread->calls + 1, thread->overlapping, 0};

    double added = MIN(event->own_ns, times->end - times->start), after = MIN(event->own_after_ns, added);
    added = MIN(added + (event_gives_work(event) ? process->log.unmeasured_ns : 0), times->end - times->start);
    learner->facts[index] = (CallFacts){.added_before = added - after, .added_after = after};
}

static void list_calls(Learner *learner)
{
    WhatIf *whatif = learner->whatif;
    EventList events = whatif->process->log.events;
    const uint32_t *partners = whatif->process->partners;
    uint32_t *call_of = NEW_ARRAY(learner->arena, uint32_t, events.count);
    for (uint32_t i = 0; i < events.count; i++) {
        const Event *event = &events.items[i];
        call_of[i] = event_is_call(event) ? whatif->calls.count : NO_CALL;
        if (event_is_call(event))
            add_call(learner, event, partners[i]);
        else if (event->kind == RANGE_OWN && !learner->keeps_watching)
            thread_of(learner, event)->own_ns += (double)(event->end - event->start);
    }
    // All the work of a call, as of a graph, moves as one.
    for (uint32_t i = 0; i < events.count; i++) {
        if (!event_is_work(&events.items[i]) || partners[i] == NO_EVENT)
            continue;
        call_of[i] = call_of[partners[i]];
        CallTimes *times = &learner->recorded[call_of[i]];
        times->work_start = since_start(whatif, whatif->calls.items[call_of[i]].work->start);
        times->work_end = MAX(times->work_end, since_start(whatif, events.items[i].end));
    }
    whatif->call_of = call_of;
}

static void count_overlaps(Learner *learner)
{
    const TimedCall *calls = learner->whatif->calls.items;
    for (uint32_t i = 1, latest = 0; i < learner->whatif->calls.count; i++) {
        if (calls[i].event->start < calls[latest].event->end && calls[i].event->lane != calls[latest].event->lane) {
            thread_of(learner, calls[i].event)->overlapping++;
            thread_of(learner, calls[latest].event)->overlapping++;
        }
        latest = calls[i].event->end > calls[latest].event->end ? i : latest;
    }
}

// Threads that take turns, as PyTorch's do for the backward pass, wait for each other. Others go their own ways.
static uint32_t anchor_of(Learner *learner, uint32_t index)
{
    const TimedCall *call = &learner->whatif->calls.items[index];
    if (!index || call[-1].stretch != call->stretch)
        return NO_CALL;
    if (call->previous == NO_CALL || call->previous == index - 1)
        return index - 1;
    const HostThread *thread = thread_of(learner, call->event);
    bool takes_turns = index - call->previous > 2 && thread->overlapping < thread->calls / 20.0;
    return takes_turns && call[-1].event->end <= call->event->start ? index - 1 : call->previous;
}

static void find_anchors(Learner *learner)
{
    count_overlaps(learner);
    for (uint32_t i = 0; i < learner->whatif->calls.count; i++) {
        CallDelays *delays = &learner->delays[i];
        delays->anchor = anchor_of(learner, i);
        double host =
            learner->recorded[i].start - (delays->anchor == NO_CALL ? 0 : learner->recorded[delays->anchor].end);
        delays->host = delays->anchor == NO_CALL ? host : MAX(host + delays->host, MIN(host, 0));
    }
}

// A launch that returned as earlier work ended waited for that. Any other would wait, were the queue full.
static void find_queue(Learner *learner, uint32_t index, StreamHistory *history)
{
    const CallTimes *recorded = learner->recorded;
    uint32_t depth = learner->gpu->queue_depth, count = history->calls.count, *queued = history->calls.items;
    while (history->done < count && recorded[queued[history->done]].work_end <= recorded[index].end)
        history->done++;
    CallFacts *facts = &learner->facts[index];
    facts->follows_copy = count && learner->whatif->calls.items[queued[count - 1]].work->kind != WORK_KERNEL;
    facts->has_backlog = history->done && count - history->done >= depth / 4 &&
                         recorded[queued[history->done - 1]].work_end > recorded[index].start;
    if (facts->has_backlog)
        learner->delays[index].queue = queued[history->done - 1];
    else if (count >= depth)
        learner->delays[index].queue = queued[count - depth];
    PUSH(learner->scratch, history->calls, index);
}

// What the work has to itself, or ENGINES.
static GpuEngine engine_of(const Gpu *gpu, const Event *work)
{
    enum { THREADS_TO_FILL_AN_SM = 1024 };
    if (work->kind == WORK_KERNEL)
        return work->threads >= (uint64_t)gpu->sms * THREADS_TO_FILL_AN_SM ? ENGINE_SMS : ENGINES;
    if (work->kind == WORK_COPY && (work->to_residence == IN_PINNED || work->to_residence == IN_PAGEABLE))
        return ENGINE_DOWN;
    return work->kind == WORK_COPY && (work->from_residence == IN_PINNED || work->from_residence == IN_PAGEABLE)
               ? ENGINE_UP
               : ENGINES;
}

static void find_engine(Learner *learner, uint32_t index, uint32_t users[][ENGINES])
{
    const Event *work = learner->whatif->calls.items[index].work;
    GpuEngine engine = engine_of(learner->gpu, work);
    if (engine == ENGINES)
        return;
    uint32_t *user = &users[work->lane % MOST_DEVICES][engine];
    if (*user && learner->recorded[*user - 1].work_start > learner->recorded[index].work_start)
        return;
    if (*user && learner->delays[*user - 1].stream != learner->delays[index].stream)
        learner->delays[index].engine = *user - 1;
    *user = index + 1;
}

// The log does not say which device a wait is for, and a copy or cudaFree does not always wait: the times tell.
static void find_awaited(Learner *learner, uint32_t index, uint32_t devices)
{
    const GpuQueues *queues = &learner->whatif->playback->queues;
    const CallTimes *times = &learner->recorded[index];
    CallDelays *delays = &learner->delays[index];
    for (uint32_t left = delays->wait == WAITS_DEVICE ? devices : 0; left; left &= left - 1)
        if (queues->devices[__builtin_ctz(left)].all <= times->end + SLACK_NS)
            delays->devices |= left & -left;
    if (delays->wait == WAITS_OWN_WORK && learner->facts[index].ready > times->end + SLACK_NS)
        delays->wait = WAITS_NOT;
    learner->facts[index].awaited = queues_awaited(queues, delays, times->work_end);
}

// Goes through one stretch with the recorded times. Returns the first call of the next.
static uint32_t follow_queues(Learner *learner, uint32_t first)
{
    const TimedCall *calls = learner->whatif->calls.items;
    GpuQueues *queues = &learner->whatif->playback->queues;
    StreamHistory *histories = NEW_ARRAY(learner->scratch, StreamHistory, queues->streams.count);
    uint32_t users[MOST_DEVICES][ENGINES] = {0}, devices = 0, i = first;
    queues_clear(queues);
    for (; i < learner->whatif->calls.count && calls[i].stretch == calls[first].stretch; i++) {
        const CallDelays *delays = &learner->delays[i];
        learner->facts[i].ready = queues_ready(queues, delays->stream);
        find_awaited(learner, i, devices);
        if (delays->has_work) {
            find_queue(learner, i, &histories[delays->stream]);
            find_engine(learner, i, users);
            devices |= UINT32_C(1) << queues->streams.items[delays->stream].device;
        }
        queues_advance(queues, calls[i].event, delays, learner->recorded[i].work_end);
    }
    return i;
}

static int compare_delays(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

// Their median, if there are enough.
static double usual(DelayList delays, double otherwise)
{
    enum { FEWEST = 5, MOST = 4096 };
    uint32_t step = delays.count / MOST + 1;
    delays.count /= step;
    for (uint32_t i = 0; i < delays.count; i++)
        delays.items[i] = delays.items[(size_t)i * step];
    SORT(delays, compare_delays);
    return delays.count < FEWEST ? otherwise : delays.items[delays.count / 2];
}

static WorkClass class_of(const Learner *learner, uint32_t index)
{
    if (learner->delays[index].wait == WAITS_OWN_WORK)
        return WORK_WAITED_FOR;
    return learner->whatif->calls.items[index].work->kind == WORK_KERNEL ? WORK_OF_KERNEL : WORK_OF_COPY;
}

static bool is_by_copy(const Learner *learner, uint32_t index)
{
    return class_of(learner, index) != WORK_OF_KERNEL || learner->facts[index].follows_copy;
}

// Without watching, however well that was measured, it is no quicker than half of what the driver needs.
static double unwatched(const Learner *learner, uint32_t index, double ns)
{
    double least = event_gives_work(learner->whatif->calls.items[index].event) ? learner->gpu->host_ns.call / 2 : 0;
    return MAX(ns - learner->facts[index].added_before, MIN(ns, least));
}

static void learn_usual_calls(Learner *learner)
{
    WhatIf *whatif = learner->whatif;
    DelayList launches = {0}, idle_waits = {0}, wakes = {0}, rates = {0};
    for (uint32_t i = 0; i < whatif->calls.count; i++) {
        const Event *event = whatif->calls.items[i].event;
        const CallTimes *times = &learner->recorded[i];
        const CallFacts *facts = &learner->facts[i];
        double returned = times->end - facts->added_after, ns = unwatched(learner, i, returned - times->start);
        double work_ns = times->work_end - times->work_start - learner->gpu->host_ns.copy;
        if (event->kind == CALL_LAUNCH && !facts->has_backlog && !event_is_startup(event) &&
            learner->delays[i].host < SLACK_NS)
            PUSH(learner->scratch, launches, ns);
        else if (event->kind == CALL_WAIT && facts->awaited < times->start - SLACK_NS)
            PUSH(learner->scratch, idle_waits, ns);
        else if (event->kind == CALL_WAIT && facts->awaited > times->start + facts->added_before)
            PUSH(learner->scratch, wakes, returned - facts->awaited);
        else if (event->kind == CALL_COPY && work_ns > SLACK_NS && !(event->flags & EVENT_STRIDED) &&
                 (event->to_residence == IN_PINNED) != (event->from_residence == IN_PINNED))
            PUSH(learner->scratch, rates, (double)MAX(event->bytes, 1) / work_ns);
    }
    // A launch after long work on the host finds the caches cold, and is no measure.
    whatif->launch_ns = usual(launches, learner->gpu->host_ns.call);
    learner->idle_wait = usual(idle_waits, learner->gpu->host_ns.idle_wait);
    learner->wake = usual(wakes, learner->gpu->host_ns.wake);
    whatif->playback->pinned_bytes_a_ns = usual(rates, learner->gpu->bandwidth.pcie);
}

// Splits the call's time into its own and its wait. Returns when it had queued its work.
static double learn_call(Learner *learner, uint32_t index)
{
    const CallTimes *times = &learner->recorded[index];
    const CallFacts *facts = &learner->facts[index];
    CallDelays *delays = &learner->delays[index];
    EventKind kind = learner->whatif->calls.items[index].event->kind;
    double returned = times->end - facts->added_after, ns = returned - times->start;
    delays->before = ns;
    delays->after = facts->added_after;
    if (kind == CALL_FREE && delays->wait) {
        delays->before = facts->added_before;
        double freeing = MIN(returned, MAX(times->start + delays->before, facts->awaited));
        delays->wake = MIN(0, freeing - facts->awaited);
        delays->after += returned - freeing;
    } else if (kind == CALL_WAIT && delays->wait) {
        double idle = facts->added_before + learner->idle_wait;
        bool has_waited = facts->awaited + learner->wake > times->start + idle;
        delays->unexplained = MAX(0, returned - MAX(facts->awaited, times->start + idle) - SLACK_NS);
        delays->before = has_waited ? MIN(ns, idle) : ns - delays->unexplained;
        double slack = returned - delays->unexplained - facts->awaited;
        delays->wake = has_waited ? slack : MIN(slack, learner->wake);
    } else if (delays->wait) {
        delays->before = MIN(ns, facts->added_before + learner->whatif->launch_ns);
        delays->wake = returned - facts->awaited;
    }
    double queued = times->start + delays->before;
    if (delays->queue != NO_CALL) {
        double slack = queued - learner->recorded[delays->queue].work_end;
        delays->queue_lag = facts->has_backlog ? slack : MIN(slack, 0);
        if (facts->has_backlog)
            delays->before = MIN(delays->before, facts->added_before + learner->whatif->launch_ns);
    }
    return queued;
}

static void learn_usual_work(Learner *learner, const double *queued)
{
    DelayList latencies[WORK_CLASSES] = {0}, gaps[2] = {0};
    for (uint32_t i = 0; i < learner->whatif->calls.count; i++) {
        const TimedCall *call = &learner->whatif->calls.items[i];
        double start = learner->recorded[i].work_start, ready = learner->facts[i].ready;
        if (!call->work || call->event->kind == CALL_GRAPH)
            continue;
        if (ready < queued[i])
            PUSH(learner->scratch, latencies[class_of(learner, i)], start - queued[i]);
        else if (ready > queued[i] + 4 * learner->gpu->host_ns.start && !learner->delays[i].wait)
            PUSH(learner->scratch, gaps[is_by_copy(learner, i)], start - ready);
    }
    // Work that waited for something else, such as another stream's, is no measure.
    for (WorkClass i = 0; i < WORK_CLASSES; i++)
        learner->latency[i] = fmin(usual(latencies[i], learner->gpu->host_ns.start), SLACK_NS);
    learner->gap[false] = fmin(usual(gaps[false], learner->gpu->host_ns.gap), SLACK_NS);
    learner->gap[true] = fmin(usual(gaps[true], learner->gpu->host_ns.copy_gap), SLACK_NS);
}

static void learn_work(Learner *learner, uint32_t index, double queued)
{
    const CallTimes *times = &learner->recorded[index];
    CallDelays *delays = &learner->delays[index];
    double engine_free = delays->engine == NO_CALL ? -INFINITY : learner->recorded[delays->engine].work_end;
    double *lags[] = {&delays->latency, &delays->gap, &delays->engine_lag};
    double since[] = {queued, learner->facts[index].ready, engine_free};
    double usuals[] = {learner->latency[class_of(learner, index)], learner->gap[is_by_copy(learner, index)], 0};
    int latest = 0;
    for (int i = 0; i < 3; i++) {
        *lags[i] = MIN(usuals[i], times->work_start - since[i]);
        latest = since[i] + usuals[i] > since[latest] + usuals[latest] ? i : latest;
    }
    *lags[latest] = times->work_start - since[latest];
    delays->work = times->work_end - times->work_start;
}

// Watching also makes some launches of a row far slower than the others, which is not measured.
static void leave_out_watching(Learner *learner, uint32_t index)
{
    const TimedCall *calls = learner->whatif->calls.items, *call = &calls[index];
    CallDelays *delays = &learner->delays[index];
    delays->before = unwatched(learner, index, delays->before);
    delays->after -= learner->facts[index].added_after;
    if (call->event->kind == CALL_LAUNCH && call->work && !event_is_startup(call->event) && delays->host < SLACK_NS &&
        call->previous != NO_CALL && calls[call->previous].event->kind == CALL_LAUNCH)
        delays->before = MIN(delays->before, learner->whatif->launch_ns);
}

static void learn_delays(Learner *learner)
{
    uint32_t count = learner->whatif->calls.count;
    double *queued = NEW_ARRAY(learner->scratch, double, count);
    learn_usual_calls(learner);
    for (uint32_t i = 0; i < count; i++)
        queued[i] = learn_call(learner, i);
    learn_usual_work(learner, queued);
    for (uint32_t i = 0; i < count; i++) {
        if (learner->delays[i].has_work)
            learn_work(learner, i, queued[i]);
        if (!learner->keeps_watching)
            leave_out_watching(learner, i);
    }
    Playback *playback = learner->whatif->playback;
    playback->copy_latency = learner->latency[WORK_OF_COPY];
    playback->copy_gap = learner->gap[true];
    playback->wake = learner->wake;
}

static void play_unchanged(WhatIf *whatif)
{
    Playback *playback = whatif->playback;
    whatif->ns = playback_play(whatif, playback->delays);
    for (uint32_t i = 0; i < whatif->calls.count; i++) {
        TimedCall *call = &whatif->calls.items[i];
        const CallDelays *delays = &playback->delays[i];
        CallTimes times = playback->times[i];
        playback->changed[i] = *delays;
        call->wait = delays->wait;
        call->host_ns = delays->anchor == NO_CALL ? 0 : (float)MAX(delays->host, 0);
        call->call_ns = (float)(delays->before + delays->after);
        call->work_ns = (float)delays->work;
        call->start = times.start;
        call->end = times.end;
        call->work_start = call->work ? times.work_start : times.end;
        call->work_end = call->work ? times.work_end : times.end;
    }
}

WhatIf *whatif_new(Arena *arena, const TimelineProcess *process, const Gpu *gpu, bool keeps_watching)
{
    uint32_t count = 0;
    EACH (const Event, event, process->log.events)
        count += event_is_call(event);
    Playback *playback = NEW(arena, Playback);
    playback->delays = NEW_ARRAY(arena, CallDelays, count);
    playback->changed = NEW_ARRAY(arena, CallDelays, count);
    playback->times = NEW_ARRAY(arena, CallTimes, count);
    PUSH(arena, playback->queues.streams, (StreamState){.is_apart = true});
    PUSH(arena, playback->queues.marks, 0);
    WhatIf *whatif = NEW(arena, WhatIf);
    *whatif = (WhatIf){process, gpu, {NEW_ARRAY(arena, TimedCall, count), 0, count}, .playback = playback};

    Arena scratch = {0};
    Learner learner = {
        arena,          &scratch,         whatif,          gpu,
        keeps_watching, playback->delays, playback->times, .facts = NEW_ARRAY(&scratch, CallFacts, count)};
    learner.threads.arena = learner.streams.arena = learner.marks.arena = &scratch;
    list_calls(&learner);
    find_anchors(&learner);
    for (uint32_t first = 0; first < count;)
        first = follow_queues(&learner, first);
    learn_delays(&learner);
    arena_free(&scratch);
    play_unchanged(whatif);
    return whatif;
}
