// The logs of a run's processes, put in order.
#include <dirent.h>

#include "base/file.h"
#include "timeline/timeline.h"

static int compare_events(const void *a, const void *b)
{
    const Event *x = a, *y = b;
    if (x->start != y->start)
        return COMPARE(x->start, y->start);
    return x->end != y->end ? COMPARE(x->end, y->end) : COMPARE(x->correlation, y->correlation);
}

static int compare_stretches(const void *a, const void *b)
{
    return COMPARE(((const EventStretch *)a)->start, ((const EventStretch *)b)->start);
}

static int compare_processes(const void *a, const void *b)
{
    const EventLog *x = &((const TimelineProcess *)a)->log, *y = &((const TimelineProcess *)b)->log;
    return x->start != y->start ? COMPARE(x->start, y->start) : COMPARE(x->process, y->process);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

// The slot of a correlation in a table of events' indices plus one, whose size is a power of two.
static uint32_t *slot_of(uint32_t *table, size_t size, const Event *events, uint32_t correlation)
{
    size_t at = (size_t)(correlation * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (size - 1);
    while (table[at] && events[table[at] - 1].correlation != correlation)
        at = (at + 1) & (size - 1);
    return &table[at];
}

static const uint32_t *find_partners(Arena *arena, EventList events)
{
    Arena scratch = {0};
    size_t size = 2;
    while (size < 2 * (size_t)events.count)
        size *= 2;
    uint32_t *calls = NEW_ARRAY(&scratch, uint32_t, size), *partners = NEW_ARRAY(arena, uint32_t, events.count);
    for (uint32_t i = 0; i < events.count; i++) {
        partners[i] = NO_EVENT;
        if (event_gives_work(&events.items[i]))
            *slot_of(calls, size, events.items, events.items[i].correlation) = i + 1;
    }
    for (uint32_t i = 0; i < events.count; i++) {
        if (!event_is_work(&events.items[i]))
            continue;
        uint32_t call = *slot_of(calls, size, events.items, events.items[i].correlation) - 1;
        // The rules count on a launch's work being a kernel.
        if (call == NO_EVENT || (events.items[call].kind == CALL_LAUNCH && events.items[i].kind != WORK_KERNEL))
            continue;
        partners[i] = call;
        partners[call] = MIN(partners[call], i);
    }
    arena_free(&scratch);
    return partners;
}

static void keep_stretches(Arena *arena, TimelineProcess *process)
{
    EventLog *log = &process->log;
    SORT(log->stretches, compare_stretches);
    uint64_t reached = log->start;
    EACH (const EventStretch, stretch, log->stretches) {
        uint64_t start = process->stretches.count ? MAX(stretch->start, reached) : reached;
        uint64_t end = MIN(stretch->end, log->end);
        if (start >= end || !log->dropped)
            continue;
        PUSH(arena, process->stretches, (KeptStretch){start, end, (double)(end - reached) / (double)(end - start)});
        reached = end;
    }
    if (!process->stretches.count) {
        PUSH(arena, process->stretches, (KeptStretch){log->start, log->end, 1});
        return;
    }
    // The start-up stands for nothing but itself.
    if (process->stretches.count == 1 && reached < log->end) {
        uint64_t middle = log->start + (reached - log->start) / 2;
        LAST(process->stretches).end = middle;
        PUSH(arena, process->stretches, (KeptStretch){middle, reached, 1});
    }
    KeptStretch *last = &LAST(process->stretches);
    last->weight += (double)(log->end - reached) / (double)(last->end - last->start);
}

uint32_t timeline_stretch_at(const TimelineProcess *process, uint64_t time)
{
    uint32_t low = 0, high = process->stretches.count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (process->stretches.items[middle].end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Timeline *timeline_new(Arena *arena)
{
    Timeline *timeline = NEW(arena, Timeline);
    timeline->gpu = *gpu_named("H100");
    return timeline;
}

void timeline_add(Arena *arena, Timeline *timeline, EventLog log)
{
    SORT(log.events, compare_events);
    // A process that was killed has events later than its last summary.
    EACH (const Event, event, log.events) {
        if (!event_is_call(event) && !event_is_work(event))
            continue;
        log.start = log.start ? MIN(log.start, event->start) : event->start;
        log.end = MAX(log.end, event->end);
    }
    log.end = MAX(log.start, log.end);
    TimelineProcess process = {.log = log, .partners = find_partners(arena, log.events)};
    keep_stretches(arena, &process);
    timeline->span.start = timeline->processes.count ? MIN(timeline->span.start, log.start) : log.start;
    timeline->span.end = MAX(timeline->span.end, log.end);
    PUSH(arena, timeline->processes, process);
}

// CUPTI's own part of a launch cannot be timed from inside. On two hosts it took 1.8 and 2.1 times as long as ours,
// which shows how fast this one is.
static uint32_t estimate_unmeasured(const EventLog *log)
{
    enum { TIMES_OURS = 2, MOST_LAUNCHES = 4096 };
    Arena scratch = {0};
    IndexList own = {0};
    EACH (const Event, event, log->events)
        if (event->kind == CALL_LAUNCH && own.count < MOST_LAUNCHES)
            PUSH(&scratch, own, event->own_ns);
    SORT(own, compare_times);
    uint64_t ns = own.count ? TIMES_OURS * (uint64_t)own.items[own.count / 2] : UINT64_MAX;
    arena_free(&scratch);
    return (uint32_t)MIN(ns, log->unmeasured_ns);
}

static void read_log(Arena *arena, Timeline *timeline, const char *path)
{
    Bytes bytes;
    EventLog log;
    Error error;
    if (!file_read(arena, path, &bytes, &error) || !events_decode(arena, bytes, &log, &error))
        PUSH(arena, timeline->remarks,
             arena_format(arena, "A process is left out of the timeline: %s.", error.message));
    else if (log.events.count) {
        log.unmeasured_ns = estimate_unmeasured(&log);
        timeline_add(arena, timeline, log);
    }
}

// Whoever reads the kernels' totals reports a trace that is damaged.
static bool read_gpu(Arena *arena, Timeline *timeline, const char *path)
{
    Arena scratch = {0};
    Bytes bytes;
    Trace trace;
    Error error;
    bool has_gpu =
        file_read(&scratch, path, &bytes, &error) && trace_decode(&scratch, bytes, &trace, &error) && trace.device.sm;
    if (has_gpu)
        timeline->gpu = gpu_of_device(arena_string(arena, trace.device_name), &trace.device);
    arena_free(&scratch);
    return has_gpu;
}

Timeline *timeline_read(Arena *arena, const char *folder)
{
    Timeline *timeline = timeline_new(arena);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    bool has_gpu = false;
    for (int i = 0; i < count; i++) {
        const char *path = path_join(arena, folder, entries[i]->d_name);
        if (ends_with(path, EVENTS_SUFFIX))
            read_log(arena, timeline, path);
        else if (!has_gpu && ends_with(path, TRACE_SUFFIX))
            has_gpu = read_gpu(arena, timeline, path);
        free(entries[i]);
    }
    free((void *)entries);
    SORT(timeline->processes, compare_processes);
    return timeline;
}
