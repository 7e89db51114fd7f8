// Plays a process's calls, changed or not.
#include "timeline/playback.h"

#include <math.h>

#define NEVER_BUSY (-INFINITY)

void queues_clear(GpuQueues *queues)
{
    EACH (StreamState, stream, queues->streams)
        stream->free_at = NEVER_BUSY;
    EACH (double, mark, queues->marks)
        *mark = NEVER_BUSY;
    for (int i = 0; i < MOST_DEVICES; i++)
        queues->devices[i].all = queues->devices[i].blocking = queues->devices[i].legacy = NEVER_BUSY;
}

double queues_ready(const GpuQueues *queues, uint32_t slot)
{
    const StreamState *stream = &queues->streams.items[slot];
    if (slot == NO_SLOT || stream->is_apart)
        return stream->free_at;
    double others =
        stream->is_legacy ? queues->devices[stream->device].blocking : queues->devices[stream->device].legacy;
    return MAX(stream->free_at, others);
}

double queues_awaited(const GpuQueues *queues, const CallDelays *delays, double own)
{
    const StreamState *stream = &queues->streams.items[delays->stream];
    double latest = NEVER_BUSY;
    switch (delays->wait) {
    case WAITS_OWN_WORK: return own;
    case WAITS_STREAM: return stream->is_legacy ? queues_ready(queues, delays->stream) : stream->free_at;
    case WAITS_EVENT: return queues->marks.items[delays->mark];
    case WAITS_DEVICE:
        for (uint32_t left = delays->devices; left; left &= left - 1)
            latest = MAX(latest, queues->devices[__builtin_ctz(left)].all);
        return latest;
    default: return latest;
    }
}

static void occupy(GpuQueues *queues, uint32_t slot, double until)
{
    StreamState *stream = &queues->streams.items[slot];
    double *of_device[] = {&queues->devices[stream->device].all, &queues->devices[stream->device].blocking,
                           &queues->devices[stream->device].legacy};
    for (int i = 0; i < (stream->is_legacy ? 3 : stream->is_apart ? 1 : 2); i++)
        *of_device[i] = MAX(*of_device[i], until);
    if (slot != NO_SLOT)
        stream->free_at = MAX(stream->free_at, until);
}

void queues_advance(GpuQueues *queues, const Event *call, const CallDelays *delays, double work_end)
{
    if (delays->has_work)
        occupy(queues, delays->stream, work_end);
    else if (call->kind == CALL_RECORD && delays->mark != NO_SLOT)
        queues->marks.items[delays->mark] = queues_ready(queues, delays->stream);
    else if (call->kind == CALL_ORDER && delays->mark != NO_SLOT)
        occupy(queues, delays->stream, queues->marks.items[delays->mark]);
}

static void play_call(const WhatIf *whatif, uint32_t index, const CallDelays *delays)
{
    Playback *playback = whatif->playback;
    const TimedCall *call = &whatif->calls.items[index];
    CallTimes *times = playback->times, *own = &times[index];
    own->start = (delays->anchor == NO_CALL ? 0 : times[delays->anchor].end) + delays->host;
    if (call->previous != NO_CALL && call->previous != delays->anchor)
        own->start = MAX(own->start, times[call->previous].end);
    double queued = own->start + delays->before;
    if (delays->queue != NO_CALL)
        queued = MAX(queued, times[delays->queue].work_end + delays->queue_lag);
    own->work_start = own->work_end = NEVER_BUSY;
    if (delays->has_work) {
        own->work_start = MAX(queued + delays->latency, queues_ready(&playback->queues, delays->stream) + delays->gap);
        if (delays->engine != NO_CALL)
            own->work_start = MAX(own->work_start, times[delays->engine].work_end + delays->engine_lag);
        own->work_end = own->work_start + delays->work;
    }
    double woken = queues_awaited(&playback->queues, delays, own->work_end) + delays->wake;
    own->end = MAX(queued, woken) + delays->unexplained + delays->after;
    queues_advance(&playback->queues, call->event, delays, own->work_end);
}

// Each stretch is played by itself, from its recorded start.
double playback_play(const WhatIf *whatif, const CallDelays *delays)
{
    const CallTimes *times = whatif->playback->times;
    double whole = 0;
    for (uint32_t first = 0, i = 0; first < whatif->calls.count; first = i) {
        const TimedCall *calls = whatif->calls.items;
        queues_clear(&whatif->playback->queues);
        double end = NEVER_BUSY;
        for (; i < whatif->calls.count && calls[i].stretch == calls[first].stretch; i++) {
            play_call(whatif, i, &delays[i]);
            end = MAX(end, MAX(times[i].end, times[i].work_end));
        }
        whole += (end - whatif->playback->delays[first].host) * calls[first].weight;
    }
    return whole;
}
