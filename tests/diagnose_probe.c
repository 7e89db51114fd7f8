// Prints the split and the findings of a kept folder of logs, for tests/test_timelines.py. With a second word it also
// lists each call as the replay sees it.
#include <glob.h>
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "timeline/whatif.h"

static TraceKernelList read_kernels(Arena *arena, const char *folder)
{
    TraceKernelList kernels = {0};
    glob_t found = {0};
    glob(path_join(arena, folder, "*" TRACE_SUFFIX), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Bytes bytes;
        Trace trace;
        Error error;
        if (file_read(arena, found.gl_pathv[i], &bytes, &error) && trace_decode(arena, bytes, &trace, &error))
            APPEND(arena, kernels, trace.kernels);
    }
    globfree(&found);
    return trace_merge(arena, kernels);
}

// How far the unchanged replay is from the recording, at most.
static double replay_error(Arena *arena, const Timeline *timeline, const TimelineProcess *process)
{
    double error = 0;
    const WhatIf *whatif = whatif_new(arena, process, &timeline->gpu, true);
    EACH (const TimedCall, call, whatif->calls) {
        error = fmax(error, fabs(call->end - (double)(call->event->end - process->log.start)));
        if (call->work)
            error = fmax(error, fabs(call->work_start - (double)(call->work->start - process->log.start)));
    }
    return error;
}

static void print_calls(Arena *arena, const Timeline *timeline, const TimelineProcess *process)
{
    const WhatIf *whatif = whatif_new(arena, process, &timeline->gpu, false);
    EACH (const TimedCall, call, whatif->calls) {
        const HostPlace *where = &process->places[call->event->site];
        printf("call\t%.20s:%u\tthread %u flags %x\tat %.1f host %.1f call %.1f wait %.1f\tgpu at %.1f for %.1f\n",
               where->call, where->place.line, call->event->lane, call->event->flags, call->start / 1e3,
               call->host_ns / 1e3, call->call_ns / 1e3, (call->end - call->start - call->call_ns) / 1e3,
               call->work_start / 1e3, call->work_ns / 1e3);
    }
}

int main(int count, char **words)
{
    if (count < 2) {
        puts("name a folder");
        return 1;
    }
    Arena arena = {0};
    Timeline *timeline = timeline_read(&arena, words[1]);
    timeline_find_places(&arena, timeline);
    timeline_find_uses(&arena, timeline, words[1], read_kernels(&arena, words[1]));
    timeline_split(&arena, timeline);
    timeline_diagnose(&arena, timeline);
    printf("time\twhole\t%.0f\ntime\tworking\t%.0f\n", timeline->split.whole_ns, timeline->working_ns);
    for (TimePart part = 0; part < TIME_PARTS; part++)
        printf("part\t%s\t%.0f\n", time_part_name(part), timeline->split.ns[part]);
    EACH (const RangeTotal, range, timeline->ranges)
        printf("range\t%s\t%llu\n", range->name, (unsigned long long)range->count);
    EACH (const char *, remark, timeline->remarks)
        printf("remark\t%s\n", *remark);
    EACH (const ProgramFinding, finding, timeline->findings)
        printf("%s\t%s\t%.0f\t%u\t%s\t%s\t%s\n", finding->severity == SEVERITY_WARNING ? "warning" : "note",
               finding->rule, finding->stake_ns, finding->where.place.line, finding->message, finding->evidence,
               finding->doubt ? finding->doubt : "");
    EACH (const TimelineProcess, process, timeline->processes) {
        printf("time\terror\t%.0f\n", replay_error(&arena, timeline, process));
        if (count > 2)
            print_calls(&arena, timeline, process);
    }
    arena_free(&arena);
}
