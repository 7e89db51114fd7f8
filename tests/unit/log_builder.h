// Makes up the log of a program, call by call, with a GPU that orders and times its work as a real one would:
//     LogBuilder b = log_begin(&arena);
//     for (int i = 0; i < 100; i++) { log_launch(&b, 10, 0, 5000); log_wait(&b, 11); }
//     Timeline *timeline = log_diagnose(&b);
// A call's site is its line in "main.cu". Each function gives the call's event, which holds until the next call.
#pragma once

#include "timeline/timeline.h"

enum { LOG_LINES = 100, LOG_KERNELS = 8, LOG_STREAMS = 4, LOG_MARKS = 4, LOG_QUEUE = 1024 };
enum { LOG_CALL_NS = 3000, LOG_LATENCY_NS = 2000, LOG_GAP_NS = 1000, LOG_WAKE_NS = 2000 };

typedef struct LogBuilder {
    Arena *arena;
    EventLog log;
    uint64_t now;
    uint32_t stream; // of the next calls: 0 is the legacy one, 1 is blocking, the others are not
    uint32_t thread, own_ns, form;
    uint64_t free_at[LOG_STREAMS], marks[LOG_MARKS];
    LIST(uint64_t) ends[LOG_STREAMS];
    HostPlace *places;   // by line
    KernelUses *kernels; // named k0, k1 and so on
} LogBuilder;

static inline LogBuilder log_begin(Arena *arena)
{
    LogBuilder b = {.arena = arena, .now = 1000000, .log = {.process = 1, .program = "main", .start = 1000000}};
    b.places = NEW_ARRAY(arena, HostPlace, LOG_LINES);
    b.kernels = NEW_ARRAY(arena, KernelUses, LOG_KERNELS);
    for (uint32_t i = 0; i < LOG_LINES; i++) {
        PUSH(arena, b.log.sites, (CallSite){.call = ""});
        b.places[i] = (HostPlace){.place = {i ? "main.cu" : NULL, i}, .call = "", .group = i};
    }
    for (uint32_t i = 0; i < LOG_KERNELS; i++) {
        b.kernels[i].name = arena_format(arena, "k%u", i);
        PUSH(arena, b.log.kernels, (EventKernel){b.kernels[i].name, 0});
    }
    PUSH(arena, b.log.forms, (LaunchForm){0});
    return b;
}

static inline void log_host(LogBuilder *b, uint64_t ns)
{
    b->now += ns;
}

// When the current stream can take more work.
static inline uint64_t log_stream_free(const LogBuilder *b)
{
    return b->stream < 2 ? MAX(b->free_at[b->stream], b->free_at[!b->stream]) : b->free_at[b->stream];
}

static inline uint64_t log_device_free(const LogBuilder *b)
{
    return MAX(MAX(b->free_at[0], b->free_at[1]), MAX(b->free_at[2], b->free_at[3]));
}

static inline Event log_event(const LogBuilder *b, Event event, EventKind kind)
{
    event.kind = (uint8_t)kind;
    event.stream = b->stream;
    event.flags |= b->stream == 0 ? EVENT_LEGACY : b->stream > 1 ? EVENT_APART : 0;
    return event;
}

// Takes `ns`, but does not return before `until`.
static inline Event *log_call(LogBuilder *b, uint32_t line, const char *name, Event call, uint64_t ns, uint64_t until)
{
    call.start = b->now;
    call.end = MAX(b->now + b->own_ns + ns, until);
    call.lane = b->thread;
    call.site = line;
    call.own_ns = b->own_ns;
    b->places[line].call = name;
    b->now = call.end + 200;
    PUSH(b->arena, b->log.events, call);
    return &LAST(b->log.events);
}

// Queues work, and makes its call.
static inline Event *log_work(LogBuilder *b, uint32_t line, const char *name, Event event, EventKind kind, uint64_t ns,
                              bool waits)
{
    event.correlation = b->log.events.count + 1;
    Event work = log_event(b, event, kind == CALL_COPY ? WORK_COPY : kind == CALL_SET ? WORK_SET : WORK_KERNEL);
    work.start = MAX(b->now + b->own_ns + LOG_CALL_NS + LOG_LATENCY_NS, log_stream_free(b) + LOG_GAP_NS);
    work.end = b->free_at[b->stream] = work.start + ns;
    PUSH(b->arena, b->log.events, work);
    uint32_t queued = b->ends[b->stream].count;
    uint64_t room = queued >= LOG_QUEUE ? b->ends[b->stream].items[queued - LOG_QUEUE] : 0;
    PUSH(b->arena, b->ends[b->stream], work.end);
    return log_call(b, line, name, log_event(b, event, kind), LOG_CALL_NS, waits ? work.end + LOG_WAKE_NS : room);
}

static inline Event *log_launch(LogBuilder *b, uint32_t line, uint32_t kernel, uint64_t ns)
{
    Event event = {.kernel = kernel, .form = b->form, .threads = 1024};
    return log_work(b, line, "cudaLaunchKernel", event, CALL_LAUNCH, ns, false);
}

// `copy` has the addresses, bytes, residences and flags. Pinned memory moves at 50 GB/s, and pageable at 10.
static inline Event *log_copy(LogBuilder *b, uint32_t line, Event copy)
{
    bool is_pageable = copy.to_residence == IN_PAGEABLE || copy.from_residence == IN_PAGEABLE;
    bool is_inside = copy.to_residence == IN_DEVICE && copy.from_residence == IN_DEVICE;
    bool is_staged = copy.from_residence == IN_PAGEABLE && copy.bytes <= 65536;
    bool waits = !is_inside && !is_staged && (is_pageable || copy.flags & EVENT_BLOCKS);
    uint64_t ns = 1500 + copy.bytes / (is_inside ? 1000 : is_pageable ? 10 : 50);
    return log_work(b, line, copy.flags & EVENT_BLOCKS ? "cudaMemcpy" : "cudaMemcpyAsync", copy, CALL_COPY, ns, waits);
}

static inline Event *log_wait(LogBuilder *b, uint32_t line)
{
    Event call = {.kind = CALL_WAIT, .stream = NO_STREAM};
    return log_call(b, line, "cudaDeviceSynchronize", call, 1000, log_device_free(b) + LOG_WAKE_NS);
}

static inline Event *log_wait_stream(LogBuilder *b, uint32_t line)
{
    uint64_t until = (b->stream ? b->free_at[b->stream] : log_stream_free(b)) + LOG_WAKE_NS;
    return log_call(b, line, "cudaStreamSynchronize", log_event(b, (Event){0}, CALL_WAIT), 1000, until);
}

// Marks count from 1.
static inline Event *log_record(LogBuilder *b, uint32_t line, uint32_t mark)
{
    b->marks[mark] = log_stream_free(b);
    return log_call(b, line, "cudaEventRecord", log_event(b, (Event){.marks = {mark}}, CALL_RECORD), 1000, 0);
}

static inline Event *log_order(LogBuilder *b, uint32_t line, uint32_t mark)
{
    b->free_at[b->stream] = MAX(b->free_at[b->stream], b->marks[mark]);
    return log_call(b, line, "cudaStreamWaitEvent", log_event(b, (Event){.marks = {mark}}, CALL_ORDER), 1000, 0);
}

static inline Event *log_wait_event(LogBuilder *b, uint32_t line, uint32_t mark)
{
    Event call = {.kind = CALL_WAIT, .stream = NO_STREAM, .marks = {mark}};
    return log_call(b, line, "cudaEventSynchronize", call, 1000, b->marks[mark] + LOG_WAKE_NS);
}

static inline Event *log_alloc(LogBuilder *b, uint32_t line, uint64_t address, uint64_t bytes, uint64_t ns)
{
    Event call = {.kind = CALL_ALLOC, .stream = NO_STREAM, .flags = EVENT_BLOCKS, .to_residence = IN_DEVICE};
    call.to = address;
    call.bytes = bytes;
    return log_call(b, line, "cudaMalloc", call, ns, 0);
}

static inline Event *log_free(LogBuilder *b, uint32_t line, uint64_t address, uint64_t ns)
{
    Event call = {.kind = CALL_FREE, .stream = NO_STREAM, .flags = EVENT_BLOCKS, .to = address};
    return log_call(b, line, "cudaFree", call, ns, log_device_free(b) + ns);
}

// Adds the log to a timeline as a process.
static inline void log_finish(LogBuilder *b, Timeline *timeline)
{
    b->log.end = MAX(b->now, log_device_free(b));
    if (!b->log.stretches.count)
        PUSH(b->arena, b->log.stretches, (EventStretch){b->log.start, b->log.end});
    timeline_add(b->arena, timeline, b->log);
    LAST(timeline->processes).places = b->places;
    LAST(timeline->processes).kernels = b->kernels;
}

static inline Timeline *log_diagnose(LogBuilder *b)
{
    Timeline *timeline = timeline_new(b->arena);
    log_finish(b, timeline);
    timeline_split(b->arena, timeline);
    timeline_diagnose(b->arena, timeline);
    return timeline;
}

// The costliest finding of a rule, or NULL.
static inline const ProgramFinding *log_finding(const Timeline *timeline, const char *rule)
{
    EACH (const ProgramFinding, finding, timeline->findings)
        if (!strcmp(finding->rule, rule))
            return finding;
    return NULL;
}
