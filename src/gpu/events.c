// A record is a byte for its type, three for its size, and that many more. Numbers are little-endian.
#include "gpu/events.h"

#include <zstd.h>

#include "base/map.h"
#include "base/reader.h"

typedef enum EventRecord {
    RECORD_SUMMARY = 1,
    RECORD_EVENT,
    RECORD_SITE,
    RECORD_FORM,
    RECORD_KERNEL,
    RECORD_NAME,
    RECORD_HASH,
    RECORD_COMPILATION,
} EventRecord;

enum {
    EVENT_BYTES = 76,
    LONGEST_STRING = 1 << 14,
    MOST_FRAMES = 256,            // of a stack; with the above, so that a record's size fits
    LARGEST_CONTENTS = 400 << 20, // twice what the injected library writes at most
    MOST_RATIO = 1000,            // of a frame's contents to its size; times alone keep a true one far below
};

#define LATEST_TIME (UINT64_C(1) << 62) // so that sums and differences of times fit

#define PUT(out, value) text_add_bytes(out, &(value), sizeof(value))

static size_t open_record(Text *out, uint32_t type)
{
    PUT(out, type);
    return out->size;
}

static void close_record(Text *out, size_t start)
{
    uint32_t size = (uint32_t)(out->size - start);
    memcpy(out->data + start - 3, &size, 3);
}

static void put_record(Text *out, EventRecord type, const void *data, uint32_t size)
{
    open_record(out, type | size << 8);
    text_add_bytes(out, data, size);
}

static void put_string(Text *out, const char *string, size_t longest)
{
    if (string)
        text_add_bytes(out, string, strnlen(string, longest));
    text_add_bytes(out, "", 1);
}

void events_put_summary(Text *out, const EventLog *log)
{
    size_t start = open_record(out, RECORD_SUMMARY);
    PUT(out, log->process);
    PUT(out, log->unmeasured_ns);
    PUT(out, log->start);
    PUT(out, log->end);
    PUT(out, log->dropped);
    put_string(out, log->program, LONGEST_STRING);
    EACH (const EventStretch, stretch, log->stretches)
        PUT(out, *stretch);
    close_record(out, start);
}

// A length compresses better than an end.
void events_put_event(Text *out, const Event *event)
{
    struct {
        uint64_t start, length, details[4];
        uint32_t numbers[6];
        uint16_t flags;
        uint8_t kind, residences;
    } packed = {event->start,
                event->end - event->start,
                {event->to, event->from, event->bytes, event->hash},
                {event->correlation, event->lane, event->stream, event->site, event->own_ns, event->own_after_ns},
                event->flags,
                event->kind,
                (uint8_t)(event->to_residence | event->from_residence << 4)};
    put_record(out, RECORD_EVENT, &packed, EVENT_BYTES);
}

static void put_frames(Text *out, const StackFrame *frames, uint32_t count)
{
    count = MIN(count, MOST_FRAMES);
    PUT(out, count);
    for (uint32_t i = 0; i < count; i++) {
        PUT(out, frames[i].address);
        PUT(out, frames[i].line);
        PUT(out, frames[i].stamp);
        put_string(out, frames[i].file, LONGEST_STRING / 2);
        put_string(out, frames[i].function, LONGEST_STRING / 2);
    }
}

void events_put_site(Text *out, const CallSite *site)
{
    size_t start = open_record(out, RECORD_SITE);
    put_string(out, site->call, LONGEST_STRING);
    put_frames(out, site->native.items, site->native.count);
    put_frames(out, site->python.items, site->python.count);
    close_record(out, start);
}

void events_put_form(Text *out, const LaunchForm *form)
{
    size_t start = open_record(out, RECORD_FORM);
    PUT(out, form->geometry);
    EACH (const PointerArgument, pointer, form->pointers) {
        PUT(out, pointer->offset);
        PUT(out, pointer->address);
        PUT(out, pointer->extent);
    }
    close_record(out, start);
}

void events_put_kernel(Text *out, EventKernel kernel)
{
    size_t start = open_record(out, RECORD_KERNEL);
    PUT(out, kernel.cubin_hash);
    put_string(out, kernel.mangled_name, 1 << 20);
    close_record(out, start);
}

void events_put_name(Text *out, const char *name)
{
    size_t start = open_record(out, RECORD_NAME);
    put_string(out, name, LONGEST_STRING);
    close_record(out, start);
}

void events_put_hash(Text *out, uint32_t correlation, uint64_t hash)
{
    put_record(out, RECORD_HASH, (uint64_t[]){correlation, hash}, 2 * sizeof hash);
}

void events_put_compilation(Text *out, EventStretch span)
{
    put_record(out, RECORD_COMPILATION, &span, sizeof span);
}

Bytes events_compress(Arena *arena, Bytes records)
{
    size_t room = ZSTD_compressBound(records.size);
    uint8_t *frame = NEW_ARRAY(arena, uint8_t, room);
    size_t size = ZSTD_compress(frame, room, records.data, records.size, 1);
    if (ZSTD_isError(size))
        arena_out_of_memory();
    return (Bytes){frame, size};
}

// It is not compressed.
Bytes events_encode(Arena *arena, const EventLog *log)
{
    Text out = {.arena = arena};
    text_add(&out, EVENTS_MAGIC);
    events_put_summary(&out, log);
    for (uint32_t i = 1; i < log->sites.count; i++)
        events_put_site(&out, &log->sites.items[i]);
    for (uint32_t i = 1; i < log->forms.count; i++)
        events_put_form(&out, &log->forms.items[i]);
    EACH (const EventKernel, kernel, log->kernels)
        events_put_kernel(&out, *kernel);
    EACH (const char *const, name, log->names)
        events_put_name(&out, *name);
    EACH (const Event, event, log->events)
        events_put_event(&out, event);
    return text_bytes(&out);
}

// Up to the first frame that is cut short or damaged. Without `to`, this only adds up their sizes.
static size_t expand_frames(Bytes frames, uint8_t *to)
{
    size_t total = 0;
    while (frames.size) {
        size_t packed = ZSTD_findFrameCompressedSize(frames.data, frames.size);
        uint64_t size = ZSTD_getFrameContentSize(frames.data, frames.size);
        if (ZSTD_isError(packed) || size > LARGEST_CONTENTS - total || size / MOST_RATIO > packed ||
            (to && ZSTD_decompress(to + total, size, frames.data, packed) != size))
            break;
        total += size;
        frames = (Bytes){frames.data + packed, frames.size - packed};
    }
    return total;
}

// Gives its type, or 0 at the end.
static unsigned next_record(Reader *file, Reader *record)
{
    uint32_t head = read_u32(file);
    *record = (Reader){.bytes = read_bytes(file, head >> 8)};
    return file->failed ? 0 : head & 0xff;
}

typedef struct EventDecoder {
    Arena *arena, *scratch;
    EventLog *log;
    Map hashes; // by correlation
    LIST(EventStretch) compilations;
} EventDecoder;

static const char *take_string(Arena *arena, Reader *record)
{
    return arena_string(arena, read_string(record));
}

static EventStretch read_span(Reader *record)
{
    uint64_t start = read_u64(record), end = read_u64(record);
    start = MIN(start, LATEST_TIME);
    return (EventStretch){start, MIN(MAX(start, end), LATEST_TIME)};
}

static void read_summary(Arena *arena, Reader *record, EventLog *log)
{
    log->process = read_u32(record);
    log->unmeasured_ns = read_u32(record);
    EventStretch whole = read_span(record);
    log->start = whole.start;
    log->end = whole.end;
    log->dropped = read_u64(record);
    log->program = take_string(arena, record);
    while (reader_left(record)) {
        EventStretch stretch = read_span(record);
        if (!log->stretches.count || stretch.start >= LAST(log->stretches).end)
            PUSH(arena, log->stretches, stretch);
    }
}

static Event read_event(Reader *record)
{
    Event event = {0};
    uint64_t start = read_u64(record), length = read_u64(record);
    event.start = MIN(start, LATEST_TIME);
    event.end = event.start + (length <= LATEST_TIME - event.start ? length : 0);
    event.to = read_u64(record);
    event.from = read_u64(record);
    event.bytes = read_u64(record);
    event.hash = read_u64(record);
    event.correlation = read_u32(record);
    event.lane = read_u32(record);
    event.stream = read_u32(record);
    event.site = read_u32(record);
    event.own_ns = read_u32(record);
    event.own_after_ns = read_u32(record);
    event.flags = read_u16(record);
    event.kind = read_u8(record);
    uint8_t residences = read_u8(record);
    event.to_residence = (residences & 15) <= IN_ARRAY ? residences & 15 : IN_UNKNOWN;
    event.from_residence = residences >> 4 <= IN_ARRAY ? residences >> 4 : IN_UNKNOWN;
    event.own_ns = (uint32_t)MIN(event.own_ns, event.end - event.start);
    event.own_after_ns = MIN(event.own_after_ns, event.own_ns);
    return event;
}

static StackFrame read_frame(Arena *arena, Reader *record, bool is_python)
{
    StackFrame frame = {.address = read_u64(record)};
    frame.line = read_u32(record);
    frame.stamp = read_u64(record);
    frame.file = take_string(arena, record);
    const char *function = read_string(record);
    frame.function = *function || is_python ? arena_string(arena, function) : NULL;
    return frame;
}

static CallSite read_site(Arena *arena, Reader *record)
{
    CallSite site = {.call = take_string(arena, record)};
    for (uint32_t left = read_u32(record); left && !record->failed; left--)
        PUSH(arena, site.native, read_frame(arena, record, false));
    for (uint32_t left = read_u32(record); left && !record->failed; left--)
        PUSH(arena, site.python, read_frame(arena, record, true));
    return site;
}

static LaunchForm read_form(Arena *arena, Reader *record)
{
    LaunchForm form = {0};
    Bytes geometry = read_bytes(record, sizeof form.geometry);
    if (geometry.size)
        memcpy(&form.geometry, geometry.data, geometry.size);
    while (reader_left(record)) {
        PointerArgument pointer = {.offset = read_u32(record)};
        pointer.address = read_u64(record);
        pointer.extent = read_u64(record);
        PUSH(arena, form.pointers, pointer);
    }
    return form;
}

static void read_record(EventDecoder *decoder, unsigned type, Reader *record)
{
    Arena *arena = decoder->arena;
    EventLog *log = decoder->log;
    uint64_t number = type == RECORD_KERNEL || type == RECORD_HASH ? read_u64(record) : 0;
    switch (type) {
    case RECORD_EVENT: PUSH(arena, log->events, read_event(record)); break;
    case RECORD_SITE: PUSH(arena, log->sites, read_site(arena, record)); break;
    case RECORD_FORM: PUSH(arena, log->forms, read_form(arena, record)); break;
    case RECORD_KERNEL: PUSH(arena, log->kernels, (EventKernel){take_string(arena, record), number}); break;
    case RECORD_NAME: PUSH(arena, log->names, take_string(arena, record)); break;
    case RECORD_HASH: *MAP_SLOT(&decoder->hashes, &(uint32_t){number}, 4, uint64_t) = read_u64(record); break;
    case RECORD_COMPILATION: PUSH(decoder->scratch, decoder->compilations, read_span(record)); break;
    default: break;
    }
}

static bool read_records(EventDecoder *decoder, Reader file)
{
    EventLog *log = decoder->log;
    Reader ahead = file, record, summary = {.failed = true};
    for (unsigned type; (type = next_record(&ahead, &record));) {
        log->events.capacity += type == RECORD_EVENT && record.bytes.size == EVENT_BYTES;
        summary = type == RECORD_SUMMARY ? record : summary;
    }
    log->events.items = NEW_ARRAY(decoder->arena, Event, log->events.capacity);
    read_summary(decoder->arena, &summary, log);
    bool is_sound = !summary.failed;
    for (unsigned type; is_sound && (type = next_record(&file, &record));) {
        read_record(decoder, type, &record);
        is_sound = !record.failed;
    }
    return is_sound;
}

static bool is_in_range(const EventLog *log, const Event *event)
{
    if (event->kind == RANGE_NVTX)
        return event->site < log->names.count;
    if (event->kind == CALL_LAUNCH || event->kind == WORK_KERNEL)
        return event->kernel < log->kernels.count && event->form < log->forms.count && event->site < log->sites.count;
    return event->kind < EVENT_KINDS && event->site < log->sites.count;
}

static int by_end(const void *a, const void *b)
{
    return COMPARE(((const EventStretch *)a)->end, ((const EventStretch *)b)->end);
}

static bool has_compilation(const EventDecoder *decoder, const Event *call)
{
    uint32_t low = 0, high = decoder->compilations.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (decoder->compilations.items[middle].end < call->start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < decoder->compilations.count && decoder->compilations.items[low].start <= call->end;
}

static void amend_call(const EventDecoder *decoder, Event *call)
{
    const uint64_t *hash = call->kind == CALL_COPY ? map_get(&decoder->hashes, &call->correlation, 4) : NULL;
    if (hash) {
        call->hash = *hash;
        call->flags |= EVENT_HASHED;
    }
    if ((call->kind == CALL_LOAD || call->flags & EVENT_LOADS) && has_compilation(decoder, call))
        call->flags |= EVENT_LOADS | EVENT_COMPILES;
}

static bool is_foreign_work(const Event *event)
{
    return event->kind >= WORK_KERNEL && event->kind <= WORK_SET && event->stream != NO_STREAM &&
           event->stream & FOREIGN_STREAM;
}

static void share(Event *call, Event *work)
{
    if (call->stream != NO_STREAM)
        work->stream = call->stream;
    work->flags |= call->flags & (EVENT_LEGACY | EVENT_APART);
    if (!(call->kind == CALL_COPY && work->kind == WORK_COPY) && !(call->kind == CALL_SET && work->kind == WORK_SET))
        return;
    work->to = call->to;
    work->from = call->from;
    work->hash = call->hash;
    work->flags |= call->flags & (EVENT_BLOCKS | EVENT_STRIDED | EVENT_HASHED);
    call->to_residence = work->to_residence ? work->to_residence : call->to_residence;
    call->from_residence = work->from_residence ? work->from_residence : call->from_residence;
}

typedef struct CallEntry {
    uint32_t correlation, event;
} CallEntry;

static int by_correlation(const void *a, const void *b)
{
    return COMPARE(((const CallEntry *)a)->correlation, ((const CallEntry *)b)->correlation);
}

// Work whose call was not kept gets the stream that other work of the same CUPTI number got.
static void join_work(Arena *scratch, EventList events)
{
    LIST(CallEntry) calls = {0};
    Map streams = {.arena = scratch};
    for (uint32_t i = 0; i < events.count; i++)
        if (events.items[i].kind >= CALL_LAUNCH && events.items[i].kind <= CALL_SET)
            PUSH(scratch, calls, (CallEntry){events.items[i].correlation, i});
    SORT(calls, by_correlation);
    EACH (Event, work, events) {
        const CallEntry *found =
            is_foreign_work(work) && work->correlation && calls.count
                ? bsearch(&(CallEntry){work->correlation, 0}, calls.items, calls.count, sizeof *found, by_correlation)
                : NULL;
        if (found && !(work->flags & EVENT_IN_GRAPH))
            map_entry(&streams, &work->stream, sizeof work->stream)->value = work;
        if (found)
            share(&events.items[found->event], work);
    }
    EACH (Event, work, events) {
        const Event *like = is_foreign_work(work) ? map_get(&streams, &work->stream, sizeof work->stream) : NULL;
        if (like) {
            work->stream = like->stream;
            work->flags |= like->flags & (EVENT_LEGACY | EVENT_APART);
        }
    }
}

static bool decode(EventDecoder *decoder, Bytes bytes)
{
    if (!bytes_start_with(bytes, EVENTS_MAGIC, strlen(EVENTS_MAGIC))) {
        uint8_t *contents = NEW_ARRAY(decoder->scratch, uint8_t, expand_frames(bytes, NULL));
        bytes = (Bytes){contents, expand_frames(bytes, contents)};
    }
    if (!bytes_start_with(bytes, EVENTS_MAGIC, strlen(EVENTS_MAGIC)) ||
        !read_records(decoder, reader_at(bytes, strlen(EVENTS_MAGIC))))
        return false;
    SORT(decoder->compilations, by_end);
    EACH (Event, event, decoder->log->events) {
        if (!is_in_range(decoder->log, event))
            return false;
        amend_call(decoder, event);
    }
    join_work(decoder->scratch, decoder->log->events);
    return true;
}

bool events_decode(Arena *arena, Bytes bytes, EventLog *log, Error *error)
{
    Arena scratch = {0};
    *log = (EventLog){0};
    PUSH(arena, log->sites, (CallSite){.call = ""});
    PUSH(arena, log->forms, (LaunchForm){0});
    bool is_sound = decode(&(EventDecoder){arena, &scratch, log, .hashes.arena = &scratch}, bytes);
    arena_free(&scratch);
    return is_sound || fail(error, "a log of events is damaged");
}
