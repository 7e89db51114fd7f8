#include "replay/program.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "gpu/driver.h"
#include "replay/child.h"
#include "toolchain/tools.h"

// Beyond what a process may take by the rules, for one that is stopped or stuck.
enum { CLOSING_SECONDS = 10, SAVING_SECONDS = 300, POLL_US = 2000 };

// Gives why there is no GPU, or nothing.
static bool start_driver(void *context, Text *out, Error *error)
{
    (void)context;
    if (!driver_start(error))
        text_add(out, error->message);
    return true;
}

bool program_finds_gpu(Error *error)
{
    Arena scratch = {0};
    Bytes why_not;
    bool found = child_run(&scratch, start_driver, NULL, 0, &why_not, error)
                     ? !why_not.size || fail(error, "%s", (const char *)why_not.data)
                     : fail(error, "cannot start the NVIDIA driver; try nvidia-smi");
    arena_free(&scratch);
    return found;
}

typedef struct Gathering {
    TraceKernelList kernels;
    uint32_t cut_short;
    uint64_t dropped;
} Gathering;

static void add_problem(Arena *arena, ProgramRun *run, const char *problem)
{
    if (!run->problems.count || strcmp(LAST(run->problems), problem) != 0)
        PUSH(arena, run->problems, problem);
}

static void gather_trace(Arena *arena, const char *name, ProgramRun *run, Gathering *gathering)
{
    Bytes bytes;
    Trace trace;
    Error error;
    run->processes++;
    if (!file_read(arena, path_join(arena, run->folder, name), &bytes, &error) ||
        !trace_decode(arena, bytes, &trace, &error)) {
        add_problem(arena, run, arena_format(arena, "%s: %s", run->name, error.message));
        return;
    }
    if (*trace.problem)
        add_problem(arena, run, arena_format(arena, "%s: it could not be fully watched: %s", run->name, trace.problem));
    if (*trace.device_name) {
        run->device_name = trace.device_name;
        run->device = trace.device;
    }
    gathering->cut_short += !trace.is_complete;
    gathering->dropped += trace.dropped;
    EACH (const TraceKernel, kernel, trace.kernels)
        PUSH(arena, gathering->kernels, *kernel);
}

static void add_remarks(Arena *arena, ProgramRun *run, const Gathering *gathering)
{
    uint64_t untimed = 0;
    EACH (const TraceKernel, kernel, run->kernels)
        untimed += kernel->launches - MIN(kernel->launches, kernel->timed_launches);
    if (gathering->cut_short)
        PUSH(arena, run->remarks,
             arena_format(arena, "%u process%s had not ended through exit(), so the last launches may be missing.",
                          gathering->cut_short, gathering->cut_short == 1 ? "" : "es"));
    if (untimed)
        PUSH(arena, run->remarks,
             arena_format(arena, "no time came for %" PRIu64 " launch%s, as when a kernel crashes or is still running.",
                          untimed, untimed == 1 ? "" : "es"));
    if (gathering->dropped)
        PUSH(arena, run->remarks,
             arena_format(arena, "CUPTI dropped %" PRIu64 " time record%s, so the totals are too low.",
                          gathering->dropped, plural(gathering->dropped)));
}

static void gather(Arena *arena, ProgramRun *run)
{
    Gathering gathering = {0};
    struct dirent **entries = NULL;
    int count = scandir(run->folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (ends_with(entries[i]->d_name, TRACE_SUFFIX))
            gather_trace(arena, entries[i]->d_name, run, &gathering);
        free(entries[i]);
    }
    free((void *)entries);
    run->kernels = trace_merge(arena, gathering.kernels);
    add_remarks(arena, run, &gathering);
}

bool program_may_find_gpu(Error *error)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    bool is_hidden = visible && (!*visible || *visible == '-');
    return (!is_hidden && !access("/dev/nvidiactl", R_OK | W_OK) && driver_load(error)) || program_finds_gpu(error);
}

// Each process writes its last trace, and its captures, when the window ends.
static void await_processes(Foreground *program, int busy, double deadline)
{
    struct flock lock = {.l_type = F_WRLCK};
    while (!fcntl(busy, F_GETLK, &lock) && lock.l_type != F_UNLCK && clock_now() < deadline &&
           !program->was_interrupted) {
        usleep(POLL_US);
        foreground_wait(program, clock_now());
        lock = (struct flock){.l_type = F_WRLCK};
    }
}

static void note_end(ProgramRun *run)
{
    int status = run->was_stopped ? 0 : run->program.status;
    run->is_running = run->program.process;
    run->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    run->status = run->signal ? 128 + run->signal : WEXITSTATUS(status);
}

static bool follow(Arena *arena, StringList words, StringList settings, TimeWindow window, WatchRequest request,
                   ProgramRun *run, Error *error)
{
    const char *busy_path = path_join(arena, run->folder, BUSY_FILE);
    double start = clock_now();
    request.opens = window.after ? start + window.after : 0;
    request.closes = window.length ? start + window.after + window.length : 0;
    if (!request_store(arena, &request, run->folder, error) || !file_write(busy_path, (Bytes){0}, error) ||
        !foreground_start(arena, words, settings, &run->program, error))
        return false;
    if (!foreground_wait(&run->program, request.closes)) {
        int busy = open(busy_path, O_RDWR | O_CLOEXEC);
        await_processes(&run->program, busy, clock_now() + (request.gathers ? SAVING_SECONDS : CLOSING_SECONDS));
        close(busy);
        run->was_stopped = window.stops && run->program.process;
    }
    run->missed_window = clock_now() < request.opens;
    if (window.stops)
        foreground_stop(&run->program, LAST(settings));
    foreground_detach();
    note_end(run);
    return true;
}

bool program_run(Arena *arena, StringList words, TimeWindow window, const WatchRequest *request, ProgramRun *run,
                 Error *error)
{
    if (!words.count)
        return fail(error, "no program; name it after --, as in `cuwhy run -- ./app`");
    *run = (ProgramRun){.name = words.items[0], .device_name = "", .has_window = window.after || window.length};
    const char *library = program_may_find_gpu(error) ? injected_library_find(arena, error) : NULL;
    if (!library || !(run->folder = scratch_new(arena, error)))
        return false;
    StringList settings = {0};
    PUSH(arena, settings, arena_format(arena, "CUDA_INJECTION64_PATH=%s", library));
    if (request->logs_events && !getenv("NVTX_INJECTION64_PATH"))
        PUSH(arena, settings, arena_format(arena, "NVTX_INJECTION64_PATH=%s", library));
    PUSH(arena, settings, arena_format(arena, TRACE_FOLDER_VARIABLE "=%s", run->folder));
    if (!follow(arena, words, settings, window, *request, run, error))
        return false;
    gather(arena, run);
    return run->kernels.count || run->is_running || program_finds_gpu(error);
}

bool program_watch(Arena *arena, StringList words, TimeWindow window, ProgramRun *run, Error *error)
{
    return program_run(arena, words, window, &(WatchRequest){.logs_events = true}, run, error);
}

// The program may run for days, and a file that is still mapped would keep its room.
static void drop_files(const char *folder)
{
    Arena scratch = {0};
    glob_t found = {0};
    glob(path_join(&scratch, folder, "*" CAPTURE_SUFFIX), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !truncate(found.gl_pathv[i], 0);)
        i++;
    globfree(&found);
    arena_free(&scratch);
    scratch_remove(folder);
}

void program_await(ProgramRun *run)
{
    if (!run->is_running)
        return;
    foreground_attach(&run->program);
    drop_files(run->folder);
    foreground_wait(&run->program, 0);
    foreground_detach();
    note_end(run);
}

bool program_saw_kernels(const ProgramRun *run, Error *error)
{
    if (run->kernels.count)
        return true;
    if (run->problems.count)
        return fail(error, "%s", run->problems.items[0]);
    if (run->missed_window)
        return fail(error, "%s: it ended before the window began; give a shorter --after", run->name);
    if (run->has_window)
        return fail(error,
                    "%s: no launch of a kernel was seen to start and end within the window; move it with --after, or "
                    "lengthen it with --for",
                    run->name);
    if (run->processes)
        return fail(error, "%s: it started CUDA, but no launch of a kernel was seen", run->name);
    return fail(error,
                "%s: the injected library never reported in. Either the program did not start CUDA, or it ran where "
                "CUDA_INJECTION64_PATH or " INJECTED_LIBRARY
                " does not reach, as under sudo, in a container or on another "
                "machine; put cuwhy directly before the program that uses the GPU",
                run->name);
}

bool program_succeeded(const ProgramRun *run, Error *error)
{
    if (run->signal)
        return fail(error, "%s was ended by signal %d (%s)", run->name, run->signal, strsignal(run->signal));
    return !run->status || fail(error, "%s failed with exit status %d", run->name, run->status);
}
