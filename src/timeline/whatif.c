#include "timeline/whatif.h"

#include "timeline/learner.h"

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
    learn_causes(&learner);
    learn_delays(&learner);
    arena_free(&scratch);
    play_unchanged(whatif);
    return whatif;
}

double whatif_pinned_ns(const WhatIf *whatif, uint64_t bytes)
{
    return whatif->gpu->host_ns.copy + (double)bytes / whatif->playback->pinned_bytes_a_ns;
}

static void stop_waiting(const WhatIf *whatif, CallDelays *delays)
{
    if (delays->wait == WAITS_OWN_WORK)
        delays->latency = MIN(delays->latency, whatif->playback->copy_latency);
    delays->wait = WAITS_NOT;
}

static void pin(const WhatIf *whatif, const Event *copy, CallDelays *delays)
{
    const Playback *playback = whatif->playback;
    delays->before = MIN(delays->before, whatif->launch_ns);
    delays->latency = MIN(delays->latency, playback->copy_latency);
    delays->gap = MIN(delays->gap, playback->copy_gap);
    delays->work = MIN(delays->work, whatif_pinned_ns(whatif, copy->bytes));
    delays->wait = copy->flags & EVENT_BLOCKS && delays->has_work ? WAITS_OWN_WORK : WAITS_NOT;
    delays->wake = playback->wake;
}

static void apply(const WhatIf *whatif, const CallChange *change, CallDelays *delays)
{
    switch (change->kind) {
    case CHANGE_DROP:
        // The runtime's part of the call goes too.
        *delays = (CallDelays){.host = MAX(0, delays->host - whatif->gpu->host_ns.runtime),
                               .unexplained = delays->unexplained,
                               .anchor = delays->anchor,
                               .queue = NO_CALL};
        break;
    case CHANGE_NO_WAIT: stop_waiting(whatif, delays); break;
    case CHANGE_CALL:
        delays->before = change->ns;
        delays->after = 0;
        break;
    case CHANGE_WORK: delays->work = change->ns; break;
    case CHANGE_HOST: delays->host = delays->anchor == NO_CALL ? delays->host : change->ns; break;
    case CHANGE_GAP:
        delays->gap = MIN(delays->gap, change->ns);
        delays->engine_lag = MIN(delays->engine_lag, change->ns);
        delays->queue = NO_CALL;
        break;
    case CHANGE_PINNED: pin(whatif, whatif->calls.items[change->call].event, delays); break;
    }
}

double whatif_saving(const WhatIf *whatif, CallChangeList changes)
{
    Playback *playback = whatif->playback;
    EACH (const CallChange, change, changes)
        apply(whatif, change, &playback->changed[change->call]);
    double ns = playback_play(whatif, playback->changed);
    EACH (const CallChange, change, changes)
        playback->changed[change->call] = playback->delays[change->call];
    return whatif->ns - ns;
}
