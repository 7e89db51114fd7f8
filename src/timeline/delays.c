// What held a call or its work up in the recording keeps its recorded delay. What did not gets the log's usual delay,
// as far as there was room for that. So the unchanged replay is the recording.
#include <math.h>

#include "timeline/learner.h"

typedef LIST(double) DelayList;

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

void learn_delays(Learner *learner)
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
