#include "replay/foreground.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"

static const int RELAYED[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};
static struct sigaction own_actions[COUNT_OF(RELAYED)];
static volatile sig_atomic_t child, is_interrupted;

enum { POLL_US = 5000, GRACE_SECONDS = 5 };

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
    is_interrupted |= number != SIGUSR1 && number != SIGUSR2 && number != SIGALRM;
    if (child > 0 && !is_typed && info->si_pid != child)
        kill(child, number);
    errno = cause;
}

// A signal that we were told to ignore, as by nohup, stays ignored for the program too.
static void start_relaying(void)
{
    struct sigaction action = {.sa_sigaction = relay, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(RELAYED); i++)
        if (!sigaction(RELAYED[i], NULL, &own_actions[i]) && own_actions[i].sa_handler != SIG_IGN)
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

void foreground_attach(const Foreground *program)
{
    child = program->process;
    start_relaying();
}

void foreground_detach(void)
{
    child = 0;
    for (size_t i = 0; i < COUNT_OF(RELAYED); i++)
        sigaction(RELAYED[i], &own_actions[i], NULL);
}

bool foreground_start(Arena *arena, StringList words, StringList settings, Foreground *program, Error *error)
{
    process_expect_children();
    fflush(NULL);
    start_relaying();
    int cause = spawn(terminated(arena, words), environment_with(arena, settings));
    *program = (Foreground){.process = child};
    if (cause)
        foreground_detach();
    return !cause || fail(error, "%s: cannot run it: %s; after -- give a program and its arguments, such as ./app",
                          words.items[0], strerror(cause));
}

bool foreground_wait(Foreground *program, double deadline)
{
    while (program->process) {
        pid_t ended = waitpid(program->process, &program->status, deadline ? WNOHANG : 0);
        if (ended > 0 || (ended < 0 && errno != EINTR))
            child = program->process = 0;
        else if (deadline && clock_now() >= deadline)
            break;
        else if (deadline)
            usleep(POLL_US);
    }
    program->was_interrupted = is_interrupted;
    return !program->process;
}

typedef struct Relative {
    pid_t process, parent;
    unsigned long long start; // which tells it from a later process of its number
} Relative;
typedef LIST(Relative) RelativeList;

static FILE *open_proc(pid_t process, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)process, name);
    return fopen(path, "re");
}

// False if it has ended.
static bool look_up(pid_t process, Relative *found)
{
    enum { STATE = 3, PARENT = 4, START = 22 }; // fields of /proc/PID/stat
    char line[1024] = "", *rest = NULL;
    FILE *file = open_proc(process, "stat");
    if (!file)
        return false;
    char *at = fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    const char *fields[START + 1] = {0};
    for (int i = STATE; at && i <= START; i++)
        fields[i] = strtok_r(i == STATE ? at + 1 : NULL, " ", &rest);
    if (!fields[START] || *fields[STATE] == 'Z')
        return false;
    *found = (Relative){process, (pid_t)strtol(fields[PARENT], NULL, 10), strtoull(fields[START], NULL, 10)};
    return true;
}

static bool has_setting(pid_t process, const char *setting)
{
    FILE *file = open_proc(process, "environ");
    if (!file)
        return false;
    char *entry = NULL;
    bool found = false;
    for (size_t size = 0; !found && getdelim(&entry, &size, 0, file) > 0;)
        found = !strcmp(entry, setting);
    free(entry);
    fclose(file);
    return found;
}

static bool is_among(RelativeList family, pid_t process)
{
    EACH (const Relative, relative, family)
        if (relative->process == process)
            return true;
    return false;
}

// Drops those that have ended, and adds the others' children.
static void update_family(Arena *arena, RelativeList *family, const char *setting)
{
    Relative now;
    uint32_t kept = 0;
    EACH (const Relative, relative, *family)
        if (look_up(relative->process, &now) && now.start == relative->start)
            family->items[kept++] = *relative;
    family->count = kept;
    DIR *all = opendir("/proc");
    for (uint32_t before = UINT32_MAX; all && before != family->count; rewinddir(all)) {
        before = family->count;
        for (const struct dirent *entry; (entry = readdir(all));) {
            pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
            if (process > 0 && !is_among(*family, process) && look_up(process, &now) &&
                (is_among(*family, now.parent) || has_setting(process, setting)))
                PUSH(arena, *family, now);
        }
    }
    if (all)
        closedir(all);
}

void foreground_stop(Foreground *program, const char *setting)
{
    Arena scratch = {0};
    RelativeList family = {0};
    Relative first;
    if (program->process && look_up(program->process, &first))
        PUSH(&scratch, family, first);
    update_family(&scratch, &family, setting);
    for (int round = 0; round < 2; round++) {
        EACH (const Relative, relative, family)
            kill(relative->process, round ? SIGKILL : SIGTERM);
        for (double deadline = clock_now() + GRACE_SECONDS; family.count && clock_now() < deadline;) {
            usleep(POLL_US);
            update_family(&scratch, &family, setting);
        }
    }
    if (!foreground_wait(program, clock_now()) && !kill(program->process, SIGKILL))
        foreground_wait(program, 0);
    arena_free(&scratch);
}
