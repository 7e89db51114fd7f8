#include "render/tracks.h"
#include "base/map.h"
#include "render/finding.h"
#include "render/names.h"

// Of one thread or stream.
enum { MOST_TRACKS = 128, MOST_LEVELS = 64 };

// A stream's work, or a thread's ranges or calls. They are shown in the order of these fields.
typedef struct StrandKey {
    uint32_t is_work, lane, stream, is_calls;
} StrandKey;

typedef struct StrandEvent {
    TimeSpan span;
    uint32_t index;
} StrandEvent;

typedef struct Strand {
    StrandKey key;
    LIST(StrandEvent) events;
} Strand;
typedef LIST(Strand *) StrandList;

uint64_t event_amount(const Event *event)
{
    switch (event->kind) {
    case CALL_LAUNCH:
    case WORK_KERNEL: return event->threads;
    case CALL_COPY:
    case CALL_SET:
    case CALL_ALLOC:
    case WORK_COPY:
    case WORK_SET: return event->bytes;
    default: return 0;
    }
}

uint32_t event_cause(const TimelineProcess *process, uint32_t index)
{
    uint32_t partner = process->partners[index];
    return partner == NO_EVENT || event_is_work(&process->log.events.items[index]) ? partner : index;
}

const char *host_place_name(Arena *arena, const HostPlace *where)
{
    return where->place.file ? name_place(arena, where->place) : where->function;
}

static const char *copy_words(Arena *arena, const Event *copy)
{
    static const char *const names[16] = {[IN_DEVICE] = "device",
                                          [IN_PINNED] = "pinned",
                                          [IN_PAGEABLE] = "pageable",
                                          [IN_MANAGED] = "managed",
                                          [IN_ARRAY] = "array"};
    const char *from = names[copy->from_residence], *to = names[copy->to_residence];
    return from && to ? arena_format(arena, "copy, %s to %s", from, to) : "copy";
}

static const char *flag_words(unsigned flags)
{
    return flags & EVENT_FAILED     ? "failed"
           : flags & EVENT_CAPTURED ? "captured into a graph"
           : flags & EVENT_IN_GRAPH ? "in a graph"
           : flags & EVENT_COMPILES ? "compiles PTX"
           : flags & EVENT_LOADS    ? "loads code"
           : flags & EVENT_POLLED   ? "polled"
                                    : NULL;
}

static bool has_kernel(const Event *event)
{
    return event->kind == CALL_LAUNCH || event->kind == WORK_KERNEL;
}

static EventLabel make_label(Arena *arena, const TimelineProcess *process, const Event *event, uint32_t site)
{
    if (event->kind == RANGE_NVTX)
        return (EventLabel){.tone = "range", .name = process->log.names.items[site]};
    EventLabel label = {.tone = time_part_name(
                            event->kind == CALL_COPY && !event_is_startup(event) ? TIME_COPIES : time_part_of(event)),
                        .name = "cuwhy's own watching"};
    if (event->kind == RANGE_OWN)
        return label;
    const char *subject = has_kernel(event)                                      ? process->kernels[event->kernel].name
                          : event->kind == CALL_COPY || event->kind == WORK_COPY ? copy_words(arena, event)
                          : event->kind == WORK_SET                              ? "memset"
                                                                                 : NULL;
    label.name = event_is_work(event) ? subject : process->places[site].call;
    label.name = label.name && *label.name ? label.name : "unknown";
    label.detail = flag_words(event->flags);
    if (event_is_call(event) && subject && *subject)
        label.detail = label.detail ? arena_format(arena, "%s (%s)", subject, label.detail) : subject;
    label.place = host_place_name(arena, &process->places[site]);
    label.unit = has_kernel(event) ? "threads" : "bytes";
    return label;
}

static const uint32_t *label_events(Arena *arena, TrackLayout *layout, const TimelineProcess *process)
{
    EventList events = process->log.events;
    uint32_t *labels = NEW_ARRAY(arena, uint32_t, events.count);
    Map numbers = {.arena = arena};
    for (uint32_t i = 0; i < events.count; i++) {
        const Event *event = &events.items[i];
        uint32_t call = event_is_work(event) ? process->partners[i] : i;
        uint32_t site = call == NO_EVENT ? 0 : events.items[call].site;
        uint32_t key[] = {site,
                          has_kernel(event) ? event->kernel : 0,
                          event->kind,
                          event->flags,
                          event->to_residence,
                          event->from_residence};
        uint32_t *number = MAP_SLOT(&numbers, key, sizeof key, uint32_t);
        if (!*number) {
            PUSH(arena, layout->labels, make_label(arena, process, event, site));
            *number = layout->labels.count;
        }
        labels[i] = *number - 1;
    }
    return labels;
}

static int compare_strands(const void *a, const void *b)
{
    StrandKey x = (*(Strand *const *)a)->key, y = (*(Strand *const *)b)->key;
    return x.is_work != y.is_work ? COMPARE(x.is_work, y.is_work)
           : x.lane != y.lane     ? COMPARE(x.lane, y.lane)
           : x.stream != y.stream ? COMPARE(x.stream, y.stream)
                                  : COMPARE(x.is_calls, y.is_calls);
}

static int compare_outer_first(const void *a, const void *b)
{
    const StrandEvent *x = a, *y = b;
    return x->span.start != y->span.start ? COMPARE(x->span.start, y->span.start)
           : x->span.end != y->span.end   ? COMPARE(y->span.end, x->span.end)
                                          : COMPARE(x->index, y->index);
}

static StrandList find_strands(Arena *scratch, EventList events)
{
    StrandList strands = {0};
    Map by_key = {.arena = scratch};
    for (uint32_t i = 0; i < events.count; i++) {
        const Event *event = &events.items[i];
        bool is_work = event_is_work(event);
        StrandKey key = {is_work, event->lane, is_work ? event->stream : 0, !is_work && event->kind != RANGE_NVTX};
        Strand *strand = MAP_SLOT(&by_key, &key, sizeof key, Strand);
        if (!strand->events.count)
            PUSH(scratch, strands, strand);
        strand->key = key;
        PUSH(scratch, strand->events, (StrandEvent){{event->start, event->end}, i});
    }
    SORT(strands, compare_strands);
    return strands;
}

// Events come in order of their start. False if this one overlaps another, and cannot go inside it.
static bool track_take(Arena *arena, Track *track, const Event *events, uint32_t index)
{
    const Event *event = &events[index];
    uint32_t level = 0;
    for (; level < track->levels.count; level++) {
        uint64_t end = events[LAST(track->levels.items[level])].end;
        if (end <= event->start)
            break;
        if (event->kind != RANGE_NVTX || end < event->end || level + 1 == MOST_LEVELS)
            return false;
    }
    if (level == track->levels.count)
        PUSH(arena, track->levels, (IndexList){0});
    PUSH(arena, track->levels.items[level], index);
    return true;
}

static const char *strand_name(Arena *arena, StrandKey key, const Event *first)
{
    if (!key.is_work)
        return arena_format(arena, "thread %u %s", key.lane, key.is_calls ? "calls" : "ranges");
    if (first->flags & EVENT_LEGACY)
        return arena_format(arena, "GPU %u default stream", key.lane);
    if (key.stream == NO_STREAM)
        return arena_format(arena, "GPU %u", key.lane);
    return arena_format(arena, "GPU %u stream %u", key.lane, key.stream & ~FOREIGN_STREAM);
}

// Gives the number of events for which there was no room.
static uint32_t add_strand(Arena *arena, TrackGroup *group, Strand *strand)
{
    const Event *events = group->process->log.events.items;
    Track empty = {.name = strand_name(arena, strand->key, &events[strand->events.items[0].index]),
                   .is_work = strand->key.is_work,
                   .is_calls = strand->key.is_calls};
    if (!strand->key.is_work && !strand->key.is_calls)
        SORT(strand->events, compare_outer_first);
    uint32_t first = group->tracks.count, left_out = 0;
    EACH (const StrandEvent, event, strand->events) {
        uint32_t at = first;
        for (; at < first + MOST_TRACKS; at++) {
            empty.is_overflow = at > first;
            if (at == group->tracks.count)
                PUSH(arena, group->tracks, empty);
            if (track_take(arena, &group->tracks.items[at], events, event->index))
                break;
        }
        left_out += at == first + MOST_TRACKS;
    }
    return left_out;
}

// Of calls that overlap on several threads, the first stands for the others.
static void add_finding(Arena *arena, TrackGroup *group, const ProgramFinding *finding)
{
    Track track = {.name = arena_format(arena, "%s[%s]", severity_name(finding->severity), finding->rule),
                   .finding = finding};
    IndexList calls = {0};
    APPEND(arena, calls, finding->events);
    calls = indices_sort_unique(calls);
    EACH (const uint32_t, call, calls)
        track_take(arena, &track, group->process->log.events.items, *call);
    if (track.levels.count)
        PUSH(arena, group->tracks, track);
}

static void add_gaps(Arena *arena, TrackGroup *group)
{
    const TimelineProcess *process = group->process;
    for (uint32_t i = 0; i < process->stretches.count; i++) {
        uint64_t next = i + 1 < process->stretches.count ? process->stretches.items[i + 1].start : process->log.end;
        if (process->stretches.items[i].end < next)
            PUSH(arena, group->gaps, (TimeSpan){process->stretches.items[i].end, next});
    }
}

static TrackGroup make_group(Arena *arena, TrackLayout *layout, const Timeline *timeline, uint32_t number)
{
    const TimelineProcess *process = &timeline->processes.items[number];
    TrackGroup group = {.process = process, .labels = label_events(arena, layout, process)};
    EACH (const ProgramFinding, finding, timeline->findings)
        if (finding->process == number)
            add_finding(arena, &group, finding);
    Arena scratch = {0};
    StrandList strands = find_strands(&scratch, process->log.events);
    uint32_t left_out = 0;
    EACH (Strand *, strand, strands)
        left_out += add_strand(arena, &group, *strand);
    arena_free(&scratch);
    add_gaps(arena, &group);
    group.name = process->log.program ? process->log.program : "";
    if (left_out)
        group.name = arena_format(arena, "%s, without %u event%s that overlap too many others", group.name, left_out,
                                  plural(left_out));
    return group;
}

TrackLayout tracks_lay_out(Arena *arena, const Timeline *timeline)
{
    TrackLayout layout = {.span = timeline->span};
    for (uint32_t i = 0; i < timeline->processes.count; i++) {
        PUSH(arena, layout.groups, make_group(arena, &layout, timeline, i));
        EACH (const Event, event, timeline->processes.items[i].log.events)
            layout.span = (TimeSpan){MIN(layout.span.start, event->start), MAX(layout.span.end, event->end)};
    }
    return layout;
}
