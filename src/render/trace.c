// A timeline in the Chrome trace format.
#include "render/page.h"
#include "render/render.h"
#include "timeline/timeline.h"

// A GPU's streams are drawn as threads of the process, numbered past its own.
enum { FIRST_STREAM = 1000000 };

static const char *name_of(const TimelineProcess *process, const Event *event)
{
    switch (event->kind) {
    case WORK_KERNEL: return process->kernels[event->kernel].name;
    case WORK_COPY: return "copy";
    case WORK_SET: return "memset";
    case RANGE_NVTX: return process->log.names.items[event->site];
    case RANGE_OWN: return "cuwhy";
    default: return process->places[event->site].call;
    }
}

static void add_event(Text *out, const TimelineProcess *process, const Event *event, uint64_t origin)
{
    json_int_t thread = event_is_work(event) ? FIRST_STREAM + (json_int_t)event->stream : event->lane;
    json_t *object =
        json_pack("{ss so sI sI sf sf}", "ph", "X", "name", page_text(name_of(process, event)), "pid",
                  (json_int_t)process->log.process, "tid", thread, "ts", ((double)event->start - (double)origin) / 1e3,
                  "dur", (double)(event->end - event->start) / 1e3);
    json_dump_callback(object, text_sink, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(object);
}

void render_trace(Text *out, const Timeline *timeline)
{
    const char *separator = "\n";
    text_add(out, "{\"traceEvents\":[");
    EACH (const TimelineProcess, process, timeline->processes)
        EACH (const Event, event, process->log.events) {
            text_add(out, separator);
            add_event(out, process, event, timeline->span.start);
            separator = ",\n";
        }
    text_add(out, "\n]}\n");
}
