#include "input/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/path.h"
#include "binary/bounds.h"

static const char *const SKIPPED[] = {
    ".", "..", ".git", ".hg", ".svn", "CompilerId*", "CMakeDetermineCompilerABI_*", "CMakeScratch", "CMakeTmp",
};

typedef struct Walk {
    Arena *arena;
    Map seen;
    StringList files, links, *problems;
} Walk;

static bool is_skipped(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(SKIPPED); i++)
        if (!fnmatch(SKIPPED[i], name, 0))
            return true;
    return false;
}

static bool is_new(Walk *walk, const struct stat *status)
{
    uint64_t identity[] = {status->st_dev, status->st_ino};
    return map_add(&walk->seen, identity, sizeof identity);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static StringList list_paths(Walk *walk, const char *folder)
{
    StringList paths = {0};
    DIR *stream = opendir(folder);
    if (!stream) {
        const char *problem =
            arena_format(walk->arena, "%s: cannot read it: %s; check its permissions", folder, strerror(errno));
        PUSH(walk->arena, *walk->problems, problem);
        return paths;
    }
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (!is_skipped(entry->d_name))
            PUSH(walk->arena, paths, path_join(walk->arena, folder, entry->d_name));
    closedir(stream);
    SORT(paths, compare_paths);
    return paths;
}

static void visit(Walk *walk, const char *folder, int depth)
{
    if (depth > MOST_FOLDER_DEPTH) {
        PUSH(walk->arena, *walk->problems,
             arena_format(walk->arena, "%s: more than %d folders deep; name it on its own", folder, MOST_FOLDER_DEPTH));
        return;
    }
    StringList paths = list_paths(walk, folder);
    EACH (const char *, path, paths) {
        struct stat status;
        if (lstat(*path, &status))
            continue;
        if (S_ISLNK(status.st_mode))
            PUSH(walk->arena, walk->links, *path);
        else if (S_ISREG(status.st_mode) && is_new(walk, &status))
            PUSH(walk->arena, walk->files, *path);
        else if (S_ISDIR(status.st_mode) && is_new(walk, &status))
            visit(walk, *path, depth + 1);
    }
}

StringList folder_files(Arena *arena, const char *folder, StringList *problems)
{
    Walk walk = {arena, {.arena = arena}, .problems = problems};
    visit(&walk, folder, 0);
    EACH (const char *, link, walk.links) {
        struct stat status;
        if (!stat(*link, &status) && S_ISREG(status.st_mode) && is_new(&walk, &status))
            PUSH(arena, walk.files, *link);
    }
    SORT(walk.files, compare_paths);
    return walk.files;
}
