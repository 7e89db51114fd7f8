// The page's timeline: its rows and labels as JSON, and its events as packed numbers, which script/timeline_data.js
// reads.
#include "render/page.h"
#include "render/tracks.h"

typedef enum EventColumn {
    COLUMN_IDLE,
    COLUMN_NS,
    COLUMN_LABEL,
    COLUMN_AMOUNT,
    COLUMN_CAUSE,
    EVENT_COLUMNS
} EventColumn;

// Seven bits a byte, lowest first.
static void put_number(Text *out, uint64_t number)
{
    uint8_t bytes[10], count = 0;
    for (; number >= 128; number >>= 7)
        bytes[count++] = (uint8_t)(number | 128);
    bytes[count++] = (uint8_t)number;
    text_add_bytes(out, bytes, count);
}

// Like numbers stay together, and those that grow become steps, so that a loop deflates well.
static void put_row(Text *columns, const TrackGroup *group, IndexList row, uint64_t origin)
{
    uint64_t reached = origin;
    uint32_t last_cause = 0;
    EACH (const uint32_t, index, row) {
        const Event *event = &group->process->log.events.items[*index];
        uint32_t cause = event_cause(group->process, *index) + 1; // 0 for none
        put_number(&columns[COLUMN_IDLE], event->start - reached);
        put_number(&columns[COLUMN_NS], event->end - event->start);
        put_number(&columns[COLUMN_LABEL], group->labels[*index]);
        put_number(&columns[COLUMN_AMOUNT], event_amount(event));
        put_number(&columns[COLUMN_CAUSE], cause ? (uint64_t)(uint32_t)(cause - last_cause) + 1 : 0);
        last_cause = cause ? cause : last_cause;
        reached = event->end;
    }
}

json_t *page_finding_key(const ProgramFinding *finding)
{
    Arena scratch = {0};
    json_t *key =
        page_text(arena_format(&scratch, "%s %u %u %s", finding->rule, finding->process,
                               finding->events.count ? finding->events.items[0] : NO_EVENT, finding->message));
    arena_free(&scratch);
    return key;
}

static json_t *span_json(TimeSpan span, uint64_t origin)
{
    return json_pack("[II]", (json_int_t)(span.start - origin), (json_int_t)(span.end - origin));
}

static json_t *group_json(Text *columns, const TrackGroup *group, uint64_t origin)
{
    json_t *rows = json_array(), *gaps = json_array();
    EACH (const Track, track, group->tracks)
        EACH (const IndexList, level, track->levels) {
            const ProgramFinding *finding = track->finding;
            const char *name = level != track->levels.items ? "" : track->is_overflow ? "  overlapping" : track->name;
            json_array_append_new(rows, json_pack("{ss sI sb sb so*}", "name", name, "count", (json_int_t)level->count,
                                                  "isWork", track->is_work, "isCalls", track->is_calls, "finding",
                                                  finding ? page_finding_key(finding) : NULL));
            put_row(columns, group, *level, origin);
        }
    EACH (const TimeSpan, gap, group->gaps)
        json_array_append_new(gaps, span_json(*gap, origin));
    return json_pack("{so sI so so}", "name", page_text(group->name), "id", (json_int_t)group->process->log.process,
                     "rows", rows, "gaps", gaps);
}

// The GPU's work that starts in a span.
typedef struct WorkSum {
    TimeSpan span;
    double count, ns;
} WorkSum;

static bool is_work_in(const Event *event, TimeSpan span)
{
    return event_is_work(event) && event->start >= span.start && event->start <= span.end;
}

static TimeSpan span_with(TimeSpan span, uint64_t start, uint64_t end)
{
    return span.end ? (TimeSpan){MIN(span.start, start), MAX(span.end, end)} : (TimeSpan){start, end};
}

// Of a process that dropped events, only one stretch fits in a useful view.
static WorkSum busiest_stretch(Arena *scratch, const TimelineProcess *process)
{
    WorkSum *sums = NEW_ARRAY(scratch, WorkSum, process->stretches.count), *busiest = sums;
    EACH (const Event, event, process->log.events) {
        if (!event_is_work(event))
            continue;
        WorkSum *sum = &sums[timeline_stretch_at(process, event->start)];
        *sum = (WorkSum){span_with(sum->span, event->start, event->end), sum->count + 1,
                         sum->ns + (double)(event->end - event->start)};
        busiest = sum->count > busiest->count ? sum : busiest;
    }
    return *busiest;
}

// Without what little work lies far from the rest, such as a copy before a long set-up.
static TimeSpan bulk_of(const TimelineProcess *process, WorkSum all)
{
    static const double LITTLE = 0.05;
    TimeSpan bulk = {0};
    double count = 0, ns = 0;
    EACH (const Event, event, process->log.events) {
        if (!is_work_in(event, all.span))
            continue;
        bool is_late = count > (1 - LITTLE) * all.count && ns > (1 - LITTLE) * all.ns;
        count++;
        ns += (double)(event->end - event->start);
        if (!is_late && (count > LITTLE * all.count || ns > LITTLE * all.ns))
            bulk = span_with(bulk, event->start, event->end);
    }
    uint64_t margin = (bulk.end - bulk.start) / 16;
    return (TimeSpan){bulk.start - MIN(margin, bulk.start - all.span.start),
                      bulk.end + MIN(margin, all.span.end - bulk.end)};
}

// The work of all processes, unless the busiest has gaps.
static TimeSpan opening_span(Arena *scratch, const Timeline *timeline)
{
    TimeSpan all = {0}, stretch = {0};
    double most = 0;
    EACH (const TimelineProcess, process, timeline->processes) {
        WorkSum work = busiest_stretch(scratch, process);
        if (!work.count)
            continue;
        TimeSpan bulk = bulk_of(process, work);
        all = span_with(all, bulk.start, bulk.end);
        if (work.count > most)
            stretch = process->log.dropped ? bulk : (TimeSpan){0};
        most = MAX(most, work.count);
    }
    return stretch.end ? stretch : all.end ? all : timeline->span;
}

static json_t *parts_json(const TimeSplit *split)
{
    json_t *parts = json_array();
    for (TimePart part = 0; part < TIME_PARTS; part++)
        json_array_append_new(parts, json_pack("{ss sf}", "tone", time_part_name(part), "ns", split->ns[part]));
    return parts;
}

json_t *page_timeline(Arena *arena, const Timeline *timeline, const char **events)
{
    Arena scratch = {0};
    TrackLayout layout = tracks_lay_out(&scratch, timeline);
    Text columns[EVENT_COLUMNS];
    for (EventColumn column = 0; column < EVENT_COLUMNS; column++)
        columns[column] = (Text){.arena = &scratch};
    json_t *processes = json_array(), *labels = json_array();
    EACH (const TrackGroup, group, layout.groups)
        json_array_append_new(processes, group_json(columns, group, layout.span.start));
    EACH (const EventLabel, label, layout.labels)
        json_array_append_new(labels, json_pack("{ss so so so ss?}", "tone", label->tone, "name",
                                                page_text(label->name), "detail", page_text(label->detail), "place",
                                                page_text(label->place), "unit", label->unit));
    for (EventColumn column = 1; column < EVENT_COLUMNS; column++)
        text_add_bytes(columns, text_string(&columns[column]), columns[column].size);
    *events = pack_bytes(arena, text_bytes(columns));
    json_t *json = json_pack("{so so so so so}", "whole", span_json(layout.span, layout.span.start), "opening",
                             span_json(opening_span(&scratch, timeline), layout.span.start), "parts",
                             parts_json(&timeline->split), "labels", labels, "processes", processes);
    arena_free(&scratch);
    return json;
}
