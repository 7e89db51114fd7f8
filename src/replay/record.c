#include "replay/record.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "binary/globs.h"
#include "binary/names.h"

static bool is_wanted(Arena *arena, const RecordRequest *request, const TraceKernel *kernel)
{
    bool is_globbed = !request->globs.count;
    EACH (const char *, glob, request->globs)
        is_globbed |= glob_matches_kernel(*glob, kernel->mangled_name);
    return is_globbed && (!request->stable_names.count ||
                          strings_have(request->stable_names, name_stable(arena, kernel->mangled_name)));
}

static const TraceKernel *costliest_wanted(Arena *arena, const RecordRequest *request, const ProgramRun *run,
                                           Error *error)
{
    if (!program_saw_kernels(run, error))
        return NULL;
    EACH (const TraceKernel, kernel, run->kernels)
        if (is_wanted(arena, request, kernel))
            return kernel;
    fail(error, "%s launched no kernel that %s; `cuwhy run` lists those that it launches", run->name,
         !request->stable_names.count ? "matches --kernel"
         : request->globs.count       ? "the inputs hold and --kernel matches"
                                      : "the inputs hold");
    return NULL;
}

// A launch outside graphs is saved with its results, so a graph's node serves only where there is no other.
static TraceLaunch longest_launch(const TraceKernel *kernel)
{
    TraceLaunch longest = {0};
    EACH (const TraceConfig, config, kernel->configs)
        if (config->longest_index != NO_LAUNCH && config->longest_ns > longest.ns)
            longest = (TraceLaunch){config->longest_index, config->longest_ns, config->geometry};
    return longest.ns || kernel->costly.index == NO_LAUNCH ? longest : kernel->costly;
}

static bool fail_for(Arena *arena, const char *mangled_name, Error *error)
{
    return fail_in(error, arena_format(arena, "cannot capture %s", name_demangle(arena, mangled_name)));
}

static bool can_be_saved(Arena *arena, const TraceKernel *kernel, uint64_t index, Error *error)
{
    if (kernel->closed_library)
        fail(error, REFUSAL_CLOSED, kernel->closed_library);
    else if (index < IN_GRAPH && index >= kernel->launches)
        fail(error, "it was launched %llu time%s; --index counts from 0", (unsigned long long)kernel->launches,
             plural(kernel->launches));
    else
        return true;
    return fail_for(arena, kernel->mangled_name, error);
}

// Code compiled at run time may hash differently next time, so the hash serves only to tell namesakes apart.
uint64_t record_telling_hash(const ProgramRun *run, const TraceKernel *kernel)
{
    EACH (const TraceKernel, other, run->kernels)
        if (other != kernel && !strcmp(other->mangled_name, kernel->mangled_name))
            return kernel->cubin_hash;
    return 0;
}

// For a kernel that runs only in graphs, the user's index counts its nodes.
static bool choose(Arena *arena, const RecordRequest *request, const ProgramRun *run, CaptureTarget *target,
                   Error *error)
{
    const TraceKernel *kernel = costliest_wanted(arena, request, run, error);
    if (!kernel)
        return false;
    TraceLaunch launch = longest_launch(kernel);
    if (request->has_index)
        launch = (TraceLaunch){.index = request->index | (launch.index & (IN_GRAPH | AFTER_GRAPH))};
    *target = (CaptureTarget){
        .mangled_name = kernel->mangled_name, .cubin_hash = record_telling_hash(run, kernel), .launch = launch};
    return can_be_saved(arena, kernel, request->has_index ? request->index : launch.index, error);
}

static bool explain_miss(Arena *arena, const RecordRequest *request, const ProgramRun *run, uint64_t index,
                         Error *error)
{
    const TraceKernel *kernel = costliest_wanted(arena, request, run, error);
    return kernel && can_be_saved(arena, kernel, index, error) &&
           fail(error, "no process of %s reached %s %llu of %s%s; choose an earlier one with --index", run->name,
                index < IN_GRAPH ? "launch" : "graph node", (unsigned long long)(index % AFTER_GRAPH),
                name_demangle(arena, kernel->mangled_name), index < IN_GRAPH ? " outside a CUDA graph" : "");
}

bool record_read_answer(Arena *arena, const char *path, const ProgramRun *run, Error *error)
{
    Bytes answer;
    if (!file_read(arena, path, &answer, error))
        return false;
    if (!answer.size)
        return fail(error,
                    "%s ended with status %d while the launch was being saved; check that it waits for the kernel, "
                    "and that the host has memory for a copy",
                    run->name, run->status);
    return !strcmp((const char *)answer.data, ANSWER_SAVED) || fail(error, "%s", (const char *)answer.data);
}

// Asked first, so that a long program does not run in vain.
static bool can_write(Arena *arena, const char *path, Error *error)
{
    if (path_is_folder(path))
        return fail(error, "%s: a folder; name a file for the capture", path);
    return !access(path_folder(arena, path), W_OK) ||
           fail(error, "%s: cannot write it: %s; check the folder", path, strerror(errno));
}

static bool run_for(Arena *arena, const RecordRequest *request, const char *answer, CaptureTarget target,
                    ProgramRun *run, Error *error)
{
    target.path = path_absolute(arena, request->path);
    target.answer = answer;
    WatchRequest asked = {.targets = {&target, 1, 1},
                          .wants_results = true,
                          .keeps_others = request->keeps_others,
                          .max_bytes = request->max_bytes ? request->max_bytes : RECORD_DEFAULT_MAX_BYTES};
    return program_run(arena, request->program, (TimeWindow){0}, &asked, run, error);
}

// Without a first run to choose by, the first kernel to match is taken. If that misses, it serves as the first run.
static bool record(Arena *arena, const RecordRequest *request, const char *answer, CaptureTarget *target,
                   ProgramRun *run, KernelTotal *total, Error *error)
{
    bool is_direct = request->has_index && MAX(request->globs.count, request->stable_names.count) == 1;
    *target = (CaptureTarget){.glob = request->globs.count ? request->globs.items[0] : NULL,
                              .stable_name = request->stable_names.count ? request->stable_names.items[0] : NULL,
                              .launch.index = request->index};
    if (!(is_direct ? run_for(arena, request, answer, *target, run, error)
                    : program_run(arena, request->program, (TimeWindow){0}, &(WatchRequest){0}, run, error)))
        return false;
    const TraceKernel *kernel = costliest_wanted(arena, request, run, &(Error){0});
    *total = kernel ? (KernelTotal){kernel->timed_launches, kernel->total_ns} : (KernelTotal){0};
    if (path_exists(answer))
        return true;
    return choose(arena, request, run, target, error) &&
           ((is_direct && target->launch.index < IN_GRAPH) || run_for(arena, request, answer, *target, run, error));
}

bool record_launch(Arena *arena, const RecordRequest *request, Recording *recording, Error *error)
{
    if (request->index >= AFTER_GRAPH)
        return fail(error, "no program makes that many launches; --index counts from 0");
    const char *folder = can_write(arena, request->path, error) ? scratch_new(arena, error) : NULL;
    if (!folder)
        return false;
    const char *answer = path_join(arena, folder, "answer");
    ProgramRun run = {0};
    CaptureTarget target;
    KernelTotal total = {0};
    bool ok = record(arena, request, answer, &target, &run, &total, error);
    if (ok && !path_exists(answer)) {
        ok = explain_miss(arena, request, &run, target.launch.index, error);
    } else if (ok && !(ok = record_read_answer(arena, answer, &run, error))) {
        const TraceKernel *kernel = costliest_wanted(arena, request, &run, &(Error){0});
        fail_for(arena,
                 target.mangled_name ? target.mangled_name
                 : kernel            ? kernel->mangled_name
                                     : "the kernel",
                 error);
    }
    *recording = (Recording){target.launch.index % AFTER_GRAPH, run.status, .total = total};
    EACH (const TraceKernel, kernel, run.kernels)
        PUSH(arena, recording->launched, kernel->mangled_name);
    scratch_remove(folder);
    return ok;
}
