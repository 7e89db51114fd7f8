// Every scratch folder lies in one root, so that a signal handler has a single tree to remove.
#include "base/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/process.h"

enum { DEEPEST_FOLDER = 64, REMOVAL_ATTEMPTS = 20 };

static char root[PATH_MAX];
static int root_errno;

// Uses bare system calls, which a signal handler may make. It follows no link.
static bool remove_tree(int parent, const char *name, int depth)
{
    if (!unlinkat(parent, name, 0) || errno == ENOENT)
        return true;
    int folder = depth < DEEPEST_FOLDER ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (folder < 0)
        return false;
    _Alignas(struct dirent64) char buffer[2048];
    for (ssize_t size; (size = getdents64(folder, buffer, sizeof buffer)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(buffer + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_tree(folder, entry->d_name, depth + 1);
            at += entry->d_reclen;
        }
    }
    close(folder);
    return !unlinkat(parent, name, AT_REMOVEDIR);
}

static void remove_root(void)
{
    process_stop_all();
    // Other threads, and children that are still dying, may add files meanwhile.
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS && !remove_tree(AT_FDCWD, root, 0); attempt++)
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
}

static void on_fatal_signal(int number)
{
    remove_root();
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_fatal_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU};
    struct sigaction action = {.sa_handler = on_fatal_signal}, before;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!sigaction(numbers[i], NULL, &before) && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
}

static void make_root(void)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' || !path_is_plain(parent) || !path_is_folder(parent))
        parent = "/tmp";
    snprintf(root, sizeof root, "%s/cuwhy-XXXXXX", parent);
    catch_fatal_signals(); // first, so that the folder never exists without them
    if (mkdtemp(root))
        atexit(remove_root);
    else
        root_errno = errno;
}

const char *scratch_new(Arena *arena, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_uint count;
    pthread_once(&once, make_root);
    const char *folder = arena_format(arena, "%s/%u", root, count++);
    if (!root_errno && !mkdir(folder, 0700))
        return folder;
    const char *cause = strerror(root_errno ? root_errno : errno);
    fail(error, "cannot make a temporary folder in %s: %s; set TMPDIR to another place", path_folder(arena, root),
         cause);
    return NULL;
}

void scratch_remove(const char *folder)
{
    remove_tree(AT_FDCWD, folder, 0);
}
