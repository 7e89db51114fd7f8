#include "replay/program.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/scratch.h"
#include "base/text.h"
#include "gpu/driver.h"
#include "replay/child.h"
#include "toolchain/tools.h"

static const int RELAYED[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};
static volatile sig_atomic_t child;

static int wait_for(pid_t process)
{
    int status = 0;
    while (waitpid(process, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static bool is_overridden(const char *setting, StringList added)
{
    size_t name = strcspn(setting, "=") + 1;
    EACH (const char *, other, added)
        if (!strncmp(setting, *other, name))
            return true;
    return false;
}

static char *const *terminated(Arena *arena, StringList strings)
{
    char **array = NEW_ARRAY(arena, char *, strings.count + 1);
    for (uint32_t i = 0; i < strings.count; i++)
        array[i] = (char *)strings.items[i];
    return array;
}

static char *const *environment_with(Arena *arena, StringList added)
{
    StringList all = {0};
    for (char **setting = environ; *setting; setting++)
        if (!is_overridden(*setting, added))
            PUSH(arena, all, *setting);
    EACH (const char *, setting, added)
        PUSH(arena, all, *setting);
    return terminated(arena, all);
}

// What the terminal sends, such as Ctrl-C, has reached the program already.
static void relay(int number, siginfo_t *info, void *context)
{
    (void)context;
    int cause = errno;
    bool is_typed = info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (child > 0 && !is_typed && info->si_pid != child)
        kill(child, number);
    errno = cause;
}

// A signal that we were told to ignore, as by nohup, stays ignored for the program too.
static void start_relaying(struct sigaction *before)
{
    struct sigaction action = {.sa_sigaction = relay, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(RELAYED); i++)
        if (!sigaction(RELAYED[i], NULL, &before[i]) && before[i].sa_handler != SIG_IGN)
            sigaction(RELAYED[i], &action, NULL);
}

// Signals wait until there is a child to pass them to. Returns 0 or an errno.
static int spawn(char *const *words, char *const *environment)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &before);
    pid_t process = 0;
    int cause = posix_spawnp(&process, words[0], NULL, &attributes, words, environment);
    child = cause ? 0 : process;
    posix_spawnattr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}

// As a shell would: the program keeps our stdin, stdout and stderr, and gets our signals. `status` is as from waitpid.
static bool run_in_foreground(Arena *arena, StringList words, StringList settings, int *status, Error *error)
{
    struct sigaction before[COUNT_OF(RELAYED)];
    process_expect_children();
    fflush(NULL);
    start_relaying(before);
    int cause = spawn(terminated(arena, words), environment_with(arena, settings));
    *status = cause ? 0 : wait_for(child);
    child = 0;
    for (size_t i = 0; i < COUNT_OF(RELAYED); i++)
        sigaction(RELAYED[i], &before[i], NULL);
    return !cause || fail(error, "%s: cannot run it: %s; after -- give a program and its arguments, such as ./app",
                          words.items[0], strerror(cause));
}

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

bool program_run(Arena *arena, StringList words, StringList environment, ProgramRun *run, Error *error)
{
    if (!words.count)
        return fail(error, "no program; name it after --, as in `cuwhy run -- ./app`");
    *run = (ProgramRun){.name = words.items[0], .device_name = ""};
    const char *library = program_finds_gpu(error) ? injected_library_find(arena, error) : NULL;
    if (!library || !(run->folder = scratch_new(arena, error)))
        return false;
    StringList added = {0};
    EACH (const char *, setting, environment)
        PUSH(arena, added, *setting);
    PUSH(arena, added, arena_format(arena, "CUDA_INJECTION64_PATH=%s", library));
    PUSH(arena, added, arena_format(arena, TRACE_FOLDER_VARIABLE "=%s", run->folder));
    int status = 0;
    if (!run_in_foreground(arena, words, added, &status, error))
        return false;
    run->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    run->status = run->signal ? 128 + run->signal : WEXITSTATUS(status);
    gather(arena, run);
    return true;
}

bool program_watch(Arena *arena, StringList words, TimeWindow window, ProgramRun *run, Error *error)
{
    (void)window;
    return program_run(arena, words, (StringList){0}, run, error);
}

void program_await(ProgramRun *run)
{
    (void)run;
}

bool program_saw_kernels(const ProgramRun *run, Error *error)
{
    if (run->kernels.count)
        return true;
    if (run->problems.count)
        return fail(error, "%s", run->problems.items[0]);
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
