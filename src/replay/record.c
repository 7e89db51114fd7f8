#include "replay/record.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "binary/globs.h"
#include "binary/names.h"
#include "gpu/capture.h"
#include "replay/gather.h"

// Which launch the injected library is to save. Empty strings and a hash of 0 match any kernel.
typedef struct Choice {
    const char *glob, *stable_name, *mangled_name;
    uint64_t cubin_hash, index;
} Choice;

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

static uint64_t longest_launch(const TraceKernel *kernel)
{
    const TraceConfig *longest = NULL;
    EACH (const TraceConfig, config, kernel->configs)
        if (config->longest_index != NO_LAUNCH && (!longest || config->longest_ns > longest->longest_ns))
            longest = config;
    return longest ? longest->longest_index : NO_LAUNCH;
}

static bool can_be_saved(Arena *arena, const TraceKernel *kernel, uint64_t index, Error *error)
{
    if (kernel->closed_library)
        fail(error, REFUSAL_CLOSED, kernel->closed_library);
    else if (kernel->timed_launches && longest_launch(kernel) == NO_LAUNCH)
        fail(error, "it runs only inside a CUDA graph; launch it once outside one, or choose another with --kernel");
    else if (index >= kernel->launches)
        fail(error, "it was launched %llu time%s; --index counts from 0", (unsigned long long)kernel->launches,
             plural(kernel->launches));
    else
        return true;
    return fail_in(error, arena_format(arena, "cannot capture %s", name_demangle(arena, kernel->mangled_name)));
}

static bool choose_by_running(Arena *arena, const RecordRequest *request, Choice *choice, Error *error)
{
    ProgramRun run;
    if (!program_run(arena, request->program, (StringList){0}, &run, error))
        return false;
    const TraceKernel *kernel = costliest_wanted(arena, request, &run, error);
    if (!kernel)
        return false;
    uint64_t longest = longest_launch(kernel);
    choice->index = request->has_index ? request->index : longest == NO_LAUNCH ? 0 : longest;
    choice->mangled_name = kernel->mangled_name;
    // Code compiled at run time may hash differently next time, so the hash serves only to tell namesakes apart.
    EACH (const TraceKernel, other, run.kernels)
        if (other != kernel && !strcmp(other->mangled_name, kernel->mangled_name))
            choice->cubin_hash = kernel->cubin_hash;
    return can_be_saved(arena, kernel, choice->index, error);
}

static bool choose(Arena *arena, const RecordRequest *request, Choice *choice, Error *error)
{
    *choice = (Choice){"", "", "", .index = request->index};
    if (!request->has_index || MAX(request->globs.count, request->stable_names.count) != 1)
        return choose_by_running(arena, request, choice, error);
    choice->glob = request->globs.count ? request->globs.items[0] : "";
    choice->stable_name = request->stable_names.count ? request->stable_names.items[0] : "";
    return true;
}

static StringList environment_of(Arena *arena, const RecordRequest *request, const Choice *choice, const char *answer)
{
    unsigned long long max_bytes = request->max_bytes ? request->max_bytes : RECORD_DEFAULT_MAX_BYTES;
    StringList settings = {0};
    PUSH(arena, settings, arena_format(arena, REQUEST_PATH "=%s", path_absolute(arena, request->path)));
    PUSH(arena, settings, arena_format(arena, REQUEST_ANSWER "=%s", answer));
    PUSH(arena, settings, arena_format(arena, REQUEST_MAX_BYTES "=%llu", max_bytes));
    PUSH(arena, settings, arena_format(arena, REQUEST_INDEX "=%llu", (unsigned long long)choice->index));
    PUSH(arena, settings, arena_format(arena, REQUEST_GLOB "=%s", choice->glob));
    PUSH(arena, settings, arena_format(arena, REQUEST_STABLE_NAME "=%s", choice->stable_name));
    PUSH(arena, settings, arena_format(arena, REQUEST_MANGLED_NAME "=%s", choice->mangled_name));
    PUSH(arena, settings, arena_format(arena, REQUEST_CUBIN_HASH "=%llu", (unsigned long long)choice->cubin_hash));
    return settings;
}

static bool explain_miss(Arena *arena, const RecordRequest *request, const ProgramRun *run, uint64_t index,
                         Error *error)
{
    const TraceKernel *kernel = costliest_wanted(arena, request, run, error);
    return kernel && can_be_saved(arena, kernel, index, error) &&
           fail(error,
                "no process of %s reached launch %llu of %s outside a CUDA graph; choose an earlier one with --index",
                run->name, (unsigned long long)index, name_demangle(arena, kernel->mangled_name));
}

static bool read_answer(Arena *arena, const char *path, const ProgramRun *run, Error *error)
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

bool record_launch(Arena *arena, const RecordRequest *request, Recording *recording, Error *error)
{
    Choice choice;
    if (!can_write(arena, request->path, error) || !choose(arena, request, &choice, error))
        return false;
    const char *folder = scratch_new(arena, error);
    if (!folder)
        return false;
    const char *answer = path_join(arena, folder, "answer");
    ProgramRun run = {0};
    bool ok = program_run(arena, request->program, environment_of(arena, request, &choice, answer), &run, error) &&
              (path_exists(answer) ? read_answer(arena, answer, &run, error)
                                   : explain_miss(arena, request, &run, choice.index, error));
    *recording = (Recording){choice.index, run.status};
    scratch_remove(folder);
    return ok;
}

bool gather_captures(Arena *arena, const GatherRequest *request, Gathered *gathered, Error *error)
{
    *gathered = (Gathered){.runs = 1};
    if (!program_watch(arena, request->program, request->window, &gathered->run, error))
        return false;
    RecordRequest record = {.program = request->program, .globs = request->globs, .max_bytes = request->max_bytes};
    uint64_t total = 0, sum = 0;
    EACH (const TraceKernel, kernel, gathered->run.kernels)
        total += is_wanted(arena, &record, kernel) ? kernel->total_ns : 0;
    EACH (const TraceKernel, kernel, gathered->run.kernels) {
        if (!is_wanted(arena, &record, kernel) || 5 * sum >= 4 * total || gathered->runs > 5)
            continue;
        sum += kernel->total_ns;
        Choice choice = {"", "", kernel->mangled_name, kernel->cubin_hash, longest_launch(kernel)};
        record.path = arena_format(arena, "%s/%u.cap", gathered->run.folder, gathered->kernels.count);
        const char *answer = arena_format(arena, "%s.answer", record.path);
        ProgramRun run;
        Error why;
        bool ok = can_be_saved(arena, kernel, choice.index, &why) && ++gathered->runs &&
                  program_run(arena, record.program, environment_of(arena, &record, &choice, answer), &run, &why) &&
                  read_answer(arena, answer, &run, &why);
        PUSH(arena, gathered->kernels,
             (GatheredKernel){kernel, ok ? record.path : NULL, ok ? NULL : arena_string(arena, why.message)});
    }
    return true;
}
