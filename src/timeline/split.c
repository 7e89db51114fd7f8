// Where the time went: of the whole run, within each NVTX range, and by the place of a launch.
#include <inttypes.h>
#include <math.h>

#include "base/map.h"
#include "timeline/timeline.h"

typedef LIST(TimeSpan) TimeSpanList;

// The moments that count for one part.
typedef struct PartSpans {
    TimeSpanList spans;
    LIST(uint64_t) before; // by span: the time of all the earlier ones
} PartSpans;

typedef struct Splitter {
    Arena *scratch;
    PartSpans parts[TIME_HOST];
    LIST(KeptStretch) stretches; // which, with their weights, make up the timeline's span
} Splitter;

const char *time_part_name(TimePart part)
{
    static const char *const names[TIME_PARTS] = {"kernels",   "copies",  "startup",  "allocation",
                                                  "launching", "waiting", "watching", "host"};
    return names[part];
}

TimePart time_part_of(const Event *event)
{
    if (event_is_startup(event))
        return TIME_STARTUP;
    switch (event->kind) {
    case WORK_KERNEL: return TIME_KERNELS;
    case WORK_COPY:
    case WORK_SET: return TIME_COPIES;
    case CALL_COPY:
        if (event->to_residence == IN_PAGEABLE || event->from_residence == IN_PAGEABLE)
            return TIME_COPIES;
        return event->flags & EVENT_BLOCKS && event->to_residence != event->from_residence ? TIME_WAITING
                                                                                           : TIME_LAUNCHING;
    case CALL_ALLOC:
    case CALL_FREE: return TIME_ALLOCATION;
    case CALL_WAIT:
    case CALL_ELAPSED: return TIME_WAITING;
    case RANGE_OWN: return TIME_WATCHING;
    default: return event_is_call(event) ? TIME_LAUNCHING : TIME_HOST;
    }
}

static int compare_spans(const void *a, const void *b)
{
    return COMPARE(((const TimeSpan *)a)->start, ((const TimeSpan *)b)->start);
}

// Leaves them in order, and apart.
static void unite(TimeSpanList *spans)
{
    for (uint32_t i = 1; i < spans->count; i++)
        if (spans->items[i].start < spans->items[i - 1].start)
            SORT(*spans, compare_spans);
    uint32_t kept = 0;
    EACH (const TimeSpan, span, *spans) {
        if (kept && span->start <= spans->items[kept - 1].end)
            spans->items[kept - 1].end = MAX(spans->items[kept - 1].end, span->end);
        else if (span->start < span->end)
            spans->items[kept++] = *span;
    }
    spans->count = kept;
}

static void add_event(Arena *scratch, TimeSpanList *busy, const EventLog *log, const Event *event)
{
    TimePart part = time_part_of(event);
    TimeSpan span = {event->start, event->end};
    if (event_is_call(event)) {
        PUSH(scratch, busy[TIME_WATCHING], span);
        uint64_t added = (uint64_t)event->own_ns + (event_gives_work(event) ? log->unmeasured_ns : 0);
        added = MIN(added, span.end - span.start);
        uint64_t after = MIN(added, event->own_after_ns);
        span = (TimeSpan){span.start + added - after, span.end - after};
    }
    if (part != TIME_HOST)
        PUSH(scratch, busy[part], span);
}

static void give(Arena *scratch, PartSpans *part, uint64_t start, uint64_t end)
{
    if (part->spans.count && LAST(part->spans).end == start) {
        LAST(part->spans).end = end;
        return;
    }
    uint64_t before = part->spans.count ? LAST(part->before) + LAST(part->spans).end - LAST(part->spans).start : 0;
    PUSH(scratch, part->before, before);
    PUSH(scratch, part->spans, (TimeSpan){start, end});
}

// Gives each moment to the first part that is busy in it.
static void share_out(Splitter *splitter, const TimeSpanList *busy, TimeSpan whole)
{
    uint32_t next[TIME_HOST] = {0};
    for (uint64_t now = whole.start, until; now < whole.end; now = until) {
        until = whole.end;
        for (TimePart part = 0; part < TIME_HOST; part++) {
            while (next[part] < busy[part].count && busy[part].items[next[part]].end <= now)
                next[part]++;
            if (next[part] == busy[part].count)
                continue;
            TimeSpan span = busy[part].items[next[part]];
            until = MIN(until, span.start <= now ? span.end : span.start);
            if (span.start <= now) {
                give(splitter->scratch, &splitter->parts[part], now, until);
                break;
            }
        }
    }
}

static uint64_t time_before(const PartSpans *part, uint64_t time)
{
    uint32_t low = 0, high = part->spans.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (part->spans.items[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    TimeSpan last = part->spans.items[low - 1];
    return part->before.items[low - 1] + MIN(time, last.end) - last.start;
}

// Whole nanoseconds, so that the parts add up exactly.
static void add_span(const Splitter *splitter, TimeSplit *split, TimeSpan span)
{
    EACH (const KeptStretch, stretch, splitter->stretches) {
        uint64_t start = MAX(span.start, stretch->start), end = MIN(span.end, stretch->end);
        if (start >= end)
            continue;
        double left = rint((double)(end - start) * stretch->weight);
        split->whole_ns += left;
        for (TimePart part = 0; part < TIME_HOST; part++) {
            uint64_t kept = time_before(&splitter->parts[part], end) - time_before(&splitter->parts[part], start);
            double ns = fmin(left, rint((double)kept * stretch->weight));
            split->ns[part] += ns;
            left -= ns;
        }
        split->ns[TIME_HOST] += left;
    }
}

// The process that dropped the most decides which moments are known.
static void choose_stretches(Arena *arena, Timeline *timeline, Splitter *splitter)
{
    const TimelineProcess *longest = timeline->processes.items;
    uint64_t dropped = 0;
    EACH (const TimelineProcess, process, timeline->processes) {
        longest = process->log.dropped > longest->log.dropped ? process : longest;
        dropped += process->log.dropped;
    }
    PUSH(splitter->scratch, splitter->stretches, (KeptStretch){timeline->span.start, longest->log.start, 1});
    APPEND(splitter->scratch, splitter->stretches, longest->stretches);
    PUSH(splitter->scratch, splitter->stretches, (KeptStretch){longest->log.end, timeline->span.end, 1});
    if (!dropped)
        return;
    double kept = 0;
    EACH (const KeptStretch, stretch, splitter->stretches)
        kept += (double)(stretch->end - stretch->start);
    PUSH(arena, timeline->remarks,
         arena_format(arena,
                      "%" PRIu64 " events were dropped to keep the timeline small. It has %s of the run's %s, from "
                      "which the parts, counts and savings are scaled up.",
                      dropped, duration_words(arena, kept),
                      duration_words(arena, (double)(timeline->span.end - timeline->span.start))));
}

static double weight_at(const TimelineProcess *process, uint64_t time)
{
    return process->stretches.items[timeline_stretch_at(process, time)].weight;
}

typedef struct RangeSpans {
    const char *name;
    TimeSpanList spans;
    double count, gpu_ns;
} RangeSpans;

// By event: the GPU's time for the calls before it. One more follows the last.
static const double *sum_launched(Arena *scratch, const TimelineProcess *process)
{
    EventList events = process->log.events;
    double *sums = NEW_ARRAY(scratch, double, events.count + 1);
    for (uint32_t i = 0; i < events.count; i++)
        if (event_is_work(&events.items[i]) && process->partners[i] != NO_EVENT)
            sums[process->partners[i] + 1] +=
                (double)(events.items[i].end - events.items[i].start) * weight_at(process, events.items[i].start);
    for (uint32_t i = 0; i < events.count; i++)
        sums[i + 1] += sums[i];
    return sums;
}

static uint32_t events_before(EventList events, uint64_t time)
{
    uint32_t low = 0, high = events.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (events.items[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void gather_ranges(Arena *scratch, const TimelineProcess *process, Map *by_name)
{
    const EventLog *log = &process->log;
    const double *launched = NULL;
    uint64_t *reached = NEW_ARRAY(scratch, uint64_t, log->names.count); // a range may lie inside one of its name
    EACH (const Event, event, log->events) {
        if (event->kind != RANGE_NVTX)
            continue;
        launched = launched ? launched : sum_launched(scratch, process);
        const char *name = log->names.items[event->site];
        RangeSpans *range = MAP_SLOT(by_name, name, strlen(name), RangeSpans);
        range->name = name;
        PUSH(scratch, range->spans, (TimeSpan){event->start, event->end});
        bool is_long = timeline_stretch_at(process, event->start) != timeline_stretch_at(process, event->end);
        range->count += is_long ? 1 : weight_at(process, event->start);
        uint64_t start = MAX(event->start, reached[event->site]);
        reached[event->site] = MAX(start, event->end);
        range->gpu_ns +=
            launched[events_before(log->events, reached[event->site])] - launched[events_before(log->events, start)];
    }
}

static int compare_ranges(const void *a, const void *b)
{
    const RangeTotal *x = a, *y = b;
    return x->split.whole_ns != y->split.whole_ns ? COMPARE(y->split.whole_ns, x->split.whole_ns)
                                                  : strcmp(x->name, y->name);
}

static void total_ranges(Arena *arena, Timeline *timeline, const Splitter *splitter)
{
    Map by_name = {.arena = splitter->scratch};
    EACH (const TimelineProcess, process, timeline->processes)
        gather_ranges(splitter->scratch, process, &by_name);
    for (uint32_t i = 0; i < by_name.capacity; i++) {
        RangeSpans *range = by_name.entries[i].value;
        if (!range)
            continue;
        RangeTotal total = {.name = range->name, .count = whole_count(range->count), .gpu_ns = range->gpu_ns};
        unite(&range->spans);
        EACH (const TimeSpan, span, range->spans)
            add_span(splitter, &total.split, *span);
        PUSH(arena, timeline->ranges, total);
    }
    SORT(timeline->ranges, compare_ranges);
}

// Lines are told apart, but not the ways in which they were reached.
static uint32_t launch_site_of(Arena *arena, Timeline *timeline, Map *by_words, EventKernel kernel,
                               const HostPlace *where)
{
    const char *words = arena_format(by_words->arena, "%s\n%" PRIx64 "\n%s", kernel.mangled_name, kernel.cubin_hash,
                                     host_place_key(by_words->arena, where));
    uint32_t *number = MAP_SLOT(by_words, words, strlen(words), uint32_t);
    if (!*number) {
        PUSH(arena, timeline->launch_sites, (LaunchSite){.kernel = kernel, .where = *where});
        *number = timeline->launch_sites.count;
    }
    return *number;
}

static void total_launches(Arena *arena, Timeline *timeline, const TimelineProcess *process, Map *by_words)
{
    Map by_numbers = {.arena = by_words->arena};
    const EventLog *log = &process->log;
    for (uint32_t i = 0; i < log->events.count; i++) {
        const Event *work = &log->events.items[i];
        if (work->kind != WORK_KERNEL || process->partners[i] == NO_EVENT)
            continue;
        uint32_t key[2] = {work->kernel, log->events.items[process->partners[i]].site};
        uint32_t *number = MAP_SLOT(&by_numbers, key, sizeof key, uint32_t);
        if (!*number)
            *number = launch_site_of(arena, timeline, by_words, log->kernels.items[key[0]], &process->places[key[1]]);
        LaunchSite *site = &timeline->launch_sites.items[*number - 1];
        double weight = weight_at(process, work->start);
        site->launches += weight;
        site->ns += weight * (double)(work->end - work->start);
    }
}

static int compare_launch_sites(const void *a, const void *b)
{
    const LaunchSite *x = a, *y = b;
    return x->ns != y->ns ? COMPARE(y->ns, x->ns) : COMPARE(x->where.place.line, y->where.place.line);
}

void timeline_split(Arena *arena, Timeline *timeline)
{
    if (!timeline->processes.count)
        return;
    Arena scratch = {0};
    Splitter splitter = {.scratch = &scratch};
    TimeSpanList busy[TIME_HOST] = {0};
    Map sites = {.arena = &scratch};
    EACH (const TimelineProcess, process, timeline->processes) {
        EACH (const Event, event, process->log.events)
            add_event(&scratch, busy, &process->log, event);
        total_launches(arena, timeline, process, &sites);
    }
    SORT(timeline->launch_sites, compare_launch_sites);
    for (TimePart part = 0; part < TIME_HOST; part++)
        unite(&busy[part]);
    share_out(&splitter, busy, timeline->span);
    choose_stretches(arena, timeline, &splitter);
    add_span(&splitter, &timeline->split, timeline->span);
    total_ranges(arena, timeline, &splitter);
    arena_free(&scratch);
}
