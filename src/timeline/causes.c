// What each call of a log, and its work, had to come after: by CUDA's rules, and where they leave it open by the times.
#include <math.h>

#include "timeline/learner.h"

typedef enum GpuEngine { ENGINE_SMS, ENGINE_UP, ENGINE_DOWN, ENGINES } GpuEngine;

typedef struct StreamHistory {
    IndexList calls; // with work, in this stretch
    uint32_t done;   // of them, by now
} StreamHistory;

typedef struct HostThread {
    uint32_t last;               // call, plus one
    uint32_t calls, overlapping; // of them, with another thread's
    double own_ns;               // that watching took since the last
} HostThread;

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

void learn_causes(Learner *learner)
{
    learner->threads.arena = learner->streams.arena = learner->marks.arena = learner->scratch;
    list_calls(learner);
    find_anchors(learner);
    for (uint32_t first = 0; first < learner->whatif->calls.count;)
        first = follow_queues(learner, first);
}
