// usage: events_probe FILE [MOST]
// Prints a log of events as lines of JSON: the whole, and then its first events, with their times from its start.
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "gpu/events.h"

static const char *const KINDS[] = {"start",  "load",  "launch",  "graph",  "copy", "set", "alloc", "free", "wait",
                                    "record", "order", "elapsed", "KERNEL", "COPY", "SET", "range", "own"};
static const char *const FLAGS[] = {"blocks", "failed", "captured", "in_graph", "loads", "compiles",
                                    "hashed", "legacy", "apart",    "strided",  "polled"};
static const char *const RESIDENCES[] = {"unknown", "device", "pinned", "pageable", "managed", "array"};

static void print_launch(const EventLog *log, const Event *event)
{
    printf(", \"kernel\": \"%.60s\", \"threads\": %" PRIu64 ", \"pointers\": [",
           log->kernels.items[event->kernel].mangled_name, event->threads);
    const LaunchForm *form = &log->forms.items[event->form];
    EACH (const PointerArgument, pointer, form->pointers)
        printf("%s[%u, %" PRIu64 ", %" PRIu64 "]", pointer == form->pointers.items ? "" : ", ", pointer->offset,
               pointer->address, pointer->extent);
    printf("]");
}

static void print_event(const EventLog *log, const Event *event)
{
    printf("{\"kind\": \"%s\", \"name\": \"%s\", \"start\": %" PRId64 ", \"ns\": %" PRIu64 ", \"own\": %u, ",
           KINDS[event->kind],
           event->kind == RANGE_NVTX ? log->names.items[event->site] : log->sites.items[event->site].call,
           (int64_t)(event->start - log->start), event->end - event->start, event->own_ns);
    printf("\"correlation\": %u, \"lane\": %u, \"stream\": %d, \"site\": %u, \"flags\": \"", event->correlation,
           event->lane, (int)event->stream, event->site);
    for (unsigned bit = 0; bit < COUNT_OF(FLAGS); bit++)
        if (event->flags >> bit & 1)
            printf("%s%s", event->flags & ((1U << bit) - 1) ? " " : "", FLAGS[bit]);
    printf("\"");
    if (event->kind == CALL_LAUNCH || event->kind == WORK_KERNEL)
        print_launch(log, event);
    else
        printf(", \"to\": %" PRIu64 ", \"from\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"hash\": %" PRIu64
               ", \"way\": \"%s>%s\"",
               event->to, event->from, event->bytes, event->hash, RESIDENCES[event->from_residence],
               RESIDENCES[event->to_residence]);
    puts("}");
}

int main(int count, char **words)
{
    static Arena arena;
    Bytes bytes;
    EventLog log;
    Error error = {"name a file"};
    if (count < 2 || !file_read(&arena, words[1], &bytes, &error) || !events_decode(&arena, bytes, &log, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("{\"program\": \"%s\", \"ns\": %" PRIu64 ", \"kept\": %u, \"dropped\": %" PRIu64 ", \"stretches\": [",
           log.program, log.end - log.start, log.events.count, log.dropped);
    EACH (const EventStretch, stretch, log.stretches)
        printf("%s[%" PRIu64 ", %" PRIu64 "]", stretch == log.stretches.items ? "" : ", ", stretch->start - log.start,
               stretch->end - log.start);
    puts("]}");
    for (uint32_t i = 0; i < log.events.count && (count < 3 || i < strtoul(words[2], NULL, 10)); i++)
        print_event(&log, &log.events.items[i]);
}
