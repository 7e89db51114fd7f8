#include "experiment/program.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "gpu/driver.h"
#include "toolchain/injected.h"

static const int RELAYED[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};
static volatile sig_atomic_t child;

static int wait_for(pid_t process)
{
    int status = 0;
    while (waitpid(process, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

bool program_finds_gpu(Error *error)
{
    Error *answer = mmap(NULL, sizeof *answer, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answer == MAP_FAILED)
        return fail(error, "cannot look for a GPU: %s", strerror(errno));
    pid_t asker = fork();
    if (!asker)
        _exit(!driver_start(answer));
    bool found = asker > 0 && !wait_for(asker) && !*answer->message;
    if (!found)
        fail(error, "%s", *answer->message ? answer->message : "cannot start the NVIDIA driver; try nvidia-smi");
    munmap(answer, sizeof *answer);
    return found;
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

static bool run_to_end(char *const *words, char *const *environment, ProgramRun *run, Error *error)
{
    struct sigaction before[COUNT_OF(RELAYED)];
    signal(SIGCHLD, SIG_DFL); // if it were ignored, there would be no status to wait for
    fflush(NULL);
    start_relaying(before);
    int cause = spawn(words, environment), status = cause ? 0 : wait_for(child);
    child = 0;
    for (size_t i = 0; i < COUNT_OF(RELAYED); i++)
        sigaction(RELAYED[i], &before[i], NULL);
    if (cause)
        return fail(error, "%s: cannot run it: %s; after -- give a program and its arguments, such as ./app", run->name,
                    strerror(cause));
    run->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    run->status = run->signal ? 128 + run->signal : WEXITSTATUS(status);
    return true;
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
    if (*trace.device_name)
        run->device_name = trace.device_name;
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
             arena_format(arena, "no time came for %" PRIu64 " launch%s, as when a kernel faults or is still running.",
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
    if (!run_to_end(terminated(arena, words), environment_with(arena, added), run, error))
        return false;
    gather(arena, run);
    return true;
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

// NULL unless this process is one rank of several.
static const char *own_rank(void)
{
    static const struct {
        const char *rank, *size;
    } launchers[] = {{"RANK", "WORLD_SIZE"},
                     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                     {"PMI_RANK", "PMI_SIZE"},
                     {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                     {"PMIX_RANK", "PMIX_NAMESPACE"}};
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        const char *rank = getenv(launchers[i].rank), *size = getenv(launchers[i].size);
        if (rank && size && *rank && !rank[strspn(rank, "0123456789")])
            return strcmp(size, "1") != 0 ? rank : NULL;
    }
    return NULL;
}

const char *program_output_path(Arena *arena, const char *pattern)
{
    const char *rank = own_rank();
    Text text = {.arena = arena};
    bool is_own = !rank || !strcmp(pattern, "-") || starts_with(pattern, "/dev/");
    for (const char *at = pattern; *at; at++) {
        char code = *at == '%' && at[1] && strchr("rp%", at[1]) ? *++at : 0;
        if (code == 'r')
            text_add(&text, rank ? rank : "0");
        else if (code == 'p')
            text_format(&text, "%d", (int)getpid());
        else
            text_add_bytes(&text, at, 1);
        is_own |= code == 'r' || code == 'p';
    }
    const char *path = text_string(&text), *extension = strrchr(path_base(path), '.');
    if (!extension || extension == path_base(path))
        extension = path + text.size;
    return is_own ? path : arena_format(arena, "%.*s.rank%s%s", (int)(extension - path), path, rank, extension);
}
