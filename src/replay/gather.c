// The first run saves what it can: see inject/standby.h. A second one saves all that is still missing.
#include "replay/gather.h"

#include <glob.h>

#include "base/file.h"
#include "base/text.h"
#include "gpu/capture.h"
#include "replay/record.h"

// Each process may have left a capture. Takes the costliest, and gives its time.
static uint64_t find_capture(Arena *arena, const ProgramRun *run, GatheredKernel *gathered)
{
    glob_t found = {0};
    double best_us = 0;
    glob(arena_format(arena, "%s*" CAPTURE_SUFFIX, request_stem(arena, run->folder, gathered->kernel)), 0, NULL,
         &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Arena scratch = {0};
        Error error;
        const Capture *capture = capture_read(&scratch, found.gl_pathv[i], &error);
        if (capture && capture->program_us >= best_us) {
            best_us = capture->program_us;
            gathered->path = arena_string(arena, found.gl_pathv[i]);
            gathered->index = capture->launch_number ? capture->launch_number - 1 : NO_LAUNCH;
        }
        arena_free(&scratch);
    }
    globfree(&found);
    return (uint64_t)(1e3 * best_us);
}

// A launch outside a graph is saved more truly than a node.
static TraceLaunch launch_to_save(const TraceKernel *kernel)
{
    EACH (const TraceConfig, config, kernel->configs)
        if (kernel->costly.index >= IN_GRAPH && geometry_equal(&config->geometry, &kernel->costly.geometry) &&
            launch_stands_for(config->longest_ns, kernel->costly.ns))
            return (TraceLaunch){config->longest_index, kernel->costly.ns, config->geometry};
    return kernel->costly;
}

static const char *obstacle(Arena *arena, const TraceKernel *kernel)
{
    if (kernel->closed_library)
        return arena_format(arena, "it is NVIDIA's closed code (%s)", kernel->closed_library);
    if (!kernel->cubin_hash)
        return "its machine code was not seen being loaded";
    if (!kernel->costly.ns)
        return "no launch of it was seen to end";
    return kernel->costly.index == NO_LAUNCH ? "no call was seen to launch it, as when another kernel does" : NULL;
}

static CaptureTarget target_of(Arena *arena, const ProgramRun *run, const TraceKernel *kernel)
{
    CaptureTarget target = request_target(arena, run->folder, kernel, launch_to_save(kernel));
    target.cubin_hash = record_telling_hash(run, kernel);
    return target;
}

static const char *why_missing(Arena *arena, const Gathered *gathered, const ProgramRun *last,
                               const TraceKernel *kernel)
{
    const char *answer = target_of(arena, &gathered->run, kernel).answer;
    Error error;
    if (obstacle(arena, kernel))
        return obstacle(arena, kernel);
    if (path_exists(answer) && !record_read_answer(arena, answer, last, &error))
        return arena_string(arena, error.message);
    if (gathered->runs > 1)
        return "the program did not reach the same launch when it ran again";
    if (last->has_window)
        return "no launch of it could be saved in the window, and none like it came soon after; move the window, or "
               "lengthen it";
    return "the program was interrupted before a launch was saved; give --for to profile one that does not end";
}

static void tell(const GatherRequest *request, const char *sentence)
{
    if (request->tell)
        request->tell(sentence);
}

static void run_again(Arena *arena, const GatherRequest *request, const WatchRequest *again, Gathered *gathered,
                      ProgramRun *last)
{
    uint32_t count = again->targets.count;
    tell(request, arena_format(arena, "running %s once more, to save the costliest launch of %u kernel%s",
                               gathered->run.name, count, plural(count)));
    Error error;
    if (program_run(arena, request->program, (TimeWindow){0}, again, last, &error))
        gathered->runs++;
}

bool gather_captures(Arena *arena, const GatherRequest *request, Gathered *gathered, Error *error)
{
    WatchRequest asked = {.logs_events = true,
                          .gathers = true,
                          .takes_all = request->takes_all,
                          .globs = request->globs,
                          .max_bytes = request->max_bytes ? request->max_bytes : RECORD_DEFAULT_MAX_BYTES};
    WatchRequest again = {.max_bytes = asked.max_bytes};
    const ProgramRun *run = &gathered->run;
    *gathered = (Gathered){.runs = 1};
    if (!program_may_find_gpu(error))
        return false;
    if (request->program.count && !request->window.after && !request->window.length)
        tell(request,
             arena_format(arena, "running %s; it will run a second time if a costly launch cannot be saved in this run",
                          request->program.items[0]));
    if (!program_run(arena, request->program, request->window, &asked, &gathered->run, error))
        return false;
    ChosenKernels chosen = request_choose(arena, &asked, run->kernels);
    EACH (const TraceKernel *const, each, chosen) {
        PUSH(arena, gathered->kernels, (GatheredKernel){*each, .index = NO_LAUNCH});
        CaptureTarget target = target_of(arena, run, *each);
        if (!launch_stands_for(find_capture(arena, run, &LAST(gathered->kernels)), (*each)->costly.ns) &&
            !obstacle(arena, *each) && !path_exists(target.answer))
            PUSH(arena, again.targets, target);
    }
    ProgramRun last = *run;
    if (again.targets.count && !run->has_window && !run->program.was_interrupted)
        run_again(arena, request, &again, gathered, &last);
    EACH (GatheredKernel, kernel, gathered->kernels) {
        if (gathered->runs > 1)
            find_capture(arena, run, kernel);
        kernel->failure = kernel->path ? NULL : why_missing(arena, gathered, &last, kernel->kernel);
    }
    return true;
}
