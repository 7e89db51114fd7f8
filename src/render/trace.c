// A timeline in the Chrome trace format. Each track is a thread there. Events are written as text, one a line.
#include <inttypes.h>

#include "render/names.h"
#include "render/page.h"
#include "render/render.h"
#include "render/tracks.h"

// Past all process ids, since a viewer takes a thread with the id of a process to be part of that.
enum { FIRST_THREAD = 5000000 };

typedef struct TraceWriter {
    Text *out;
    Arena *scratch;
    TrackLayout layout;
    const char **labels; // each as the end of an event, with its `args` still open
    const TrackGroup *group;
    uint32_t thread;
    uint64_t first_flow; // of the group
} TraceWriter;

static const char *quoted(Arena *arena, const char *words)
{
    Text text = {.arena = arena};
    json_t *string = page_text(words);
    json_dump_callback(string, text_sink, &text, JSON_ENCODE_ANY);
    json_decref(string);
    return text_string(&text);
}

static void add_argument(Text *out, Arena *scratch, const char *name, const char *words)
{
    if (words)
        text_format(out, "%s\"%s\":%s", out->data[out->size - 1] == '{' ? "" : ",", name, quoted(scratch, words));
}

static const char *label_json(Arena *arena, const EventLabel *label)
{
    Text text = {.arena = arena};
    text_format(&text, "\"cat\":\"%s\",\"name\":%s,\"args\":{", label->tone, quoted(arena, label->name));
    add_argument(&text, arena, "at", label->place);
    add_argument(&text, arena, "detail", label->detail);
    return text.data;
}

static void begin_thread(TraceWriter *writer, const char *name)
{
    uint32_t process = writer->group->process->log.process, thread = ++writer->thread;
    text_format(writer->out,
                ",\n{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"thread_name\",\"args\":{\"name\":%s}}"
                ",\n{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":%u}}",
                process, thread, quoted(writer->scratch, name), process, thread, thread - FIRST_THREAD);
}

// The format counts in microseconds.
static void begin_slice(TraceWriter *writer, uint64_t start, uint64_t end)
{
    uint64_t since = start - writer->layout.span.start, ns = end - start;
    text_format(writer->out, ",\n{\"ph\":\"X\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u,\"dur\":%" PRIu64 ".%03u,",
                writer->group->process->log.process, writer->thread, since / 1000, (unsigned)(since % 1000), ns / 1000,
                (unsigned)(ns % 1000));
}

// A flow cannot lead back in time, as it would where the GPU's clock is a little off.
static void add_flow(TraceWriter *writer, uint32_t index)
{
    const TimelineProcess *process = writer->group->process;
    const Event *events = process->log.events.items;
    uint32_t call = event_cause(process, index);
    if (call != NO_EVENT && events[call].start < events[process->partners[call]].start)
        text_format(writer->out, "\"bind_id\":\"0x%" PRIx64 "\",\"flow_%s\":true,", writer->first_flow + call,
                    call == index ? "out" : "in");
}

static void add_event(TraceWriter *writer, uint32_t index)
{
    Text *out = writer->out;
    const Event *event = &writer->group->process->log.events.items[index];
    uint32_t label = writer->group->labels[index];
    begin_slice(writer, event->start, event->end);
    add_flow(writer, index);
    text_add(out, writer->labels[label]);
    if (event_amount(event))
        text_format(out, "%s\"%s\":%" PRIu64, out->data[out->size - 1] == '{' ? "" : ",",
                    writer->layout.labels.items[label].unit, event_amount(event));
    text_add(out, "}}");
}

// One slice says what the finding is, and those inside it mark its calls.
static void add_finding(TraceWriter *writer, const Track *track)
{
    Text *out = writer->out;
    const ProgramFinding *finding = track->finding;
    const Event *events = writer->group->process->log.events.items;
    IndexList calls = track->levels.items[0];
    begin_slice(writer, events[calls.items[0]].start, events[LAST(calls)].end);
    text_format(out, "\"cat\":\"finding\",\"name\":%s,\"args\":{", quoted(writer->scratch, finding->message));
    add_argument(out, writer->scratch, "at", host_place_name(writer->scratch, &finding->where));
    add_argument(out, writer->scratch, "seen", finding->evidence);
    add_argument(out, writer->scratch, "why", finding->why);
    add_argument(out, writer->scratch, "fix", finding->fix);
    add_argument(out, writer->scratch, "only a note", finding->doubt);
    add_argument(out, writer->scratch, "estimated saving", duration_words(writer->scratch, finding->stake_ns));
    text_add(out, "}}");
    EACH (const uint32_t, call, calls) {
        begin_slice(writer, events[*call].start, events[*call].end);
        text_format(out, "\"cat\":\"finding\",\"name\":\"%s\"}", finding->rule);
    }
}

static void add_track(TraceWriter *writer, const Track *track)
{
    begin_thread(writer,
                 track->is_overflow ? arena_format(writer->scratch, "%s, overlapping", track->name) : track->name);
    if (track->finding) {
        add_finding(writer, track);
        return;
    }
    EACH (const IndexList, level, track->levels)
        EACH (const uint32_t, index, *level)
            add_event(writer, *index);
}

static void add_group(TraceWriter *writer, const TrackGroup *group)
{
    text_format(writer->out, "%s\n{\"ph\":\"M\",\"pid\":%u,\"name\":\"process_name\",\"args\":{\"name\":%s}}",
                writer->group ? "," : "", group->process->log.process, quoted(writer->scratch, group->name));
    writer->group = group;
    if (group->gaps.count)
        begin_thread(writer, "not kept");
    EACH (const TimeSpan, gap, group->gaps) {
        begin_slice(writer, gap->start, gap->end);
        text_add(writer->out, "\"cat\":\"gap\",\"name\":\"events were not kept\"}");
    }
    EACH (const Track, track, group->tracks)
        add_track(writer, track);
    writer->first_flow += group->process->log.events.count;
}

void render_trace(Text *out, const Timeline *timeline)
{
    Arena scratch = {0};
    TraceWriter writer = {out, &scratch, tracks_lay_out(&scratch, timeline), .thread = FIRST_THREAD, .first_flow = 1};
    writer.labels = NEW_ARRAY(&scratch, const char *, writer.layout.labels.count);
    for (uint32_t i = 0; i < writer.layout.labels.count; i++)
        writer.labels[i] = label_json(&scratch, &writer.layout.labels.items[i]);
    text_add(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    EACH (const TrackGroup, group, writer.layout.groups)
        add_group(&writer, group);
    text_add(out, "\n]}\n");
    arena_free(&scratch);
}
