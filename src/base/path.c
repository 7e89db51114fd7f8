#include "base/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

bool path_is_terminal(const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISCHR(status.st_mode))
        return false;
    int descriptor = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    bool is_terminal = descriptor >= 0 && isatty(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return is_terminal;
}

bool path_exists(const char *path)
{
    return !access(path, F_OK);
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? arena_copy(arena, path, slash == path ? 1 : (size_t)(slash - path)) : ".";
}

const char *path_join(Arena *arena, const char *folder, const char *path)
{
    if (!folder || path[0] == '/')
        return path;
    return arena_format(arena, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/", path);
}

const char *path_absolute(Arena *arena, const char *path)
{
    char here[PATH_MAX];
    return path_join(arena, getcwd(here, sizeof here), path);
}

const char *path_real(Arena *arena, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) ? arena_string(arena, real) : NULL;
}

const char *path_after(const char *path, const char *folder)
{
    size_t size = strcmp(folder, "/") ? strlen(folder) : 0;
    return !strncmp(path, folder, size) && (!path[size] || path[size] == '/') ? path + size : NULL;
}

const char *path_from_here(Arena *arena, const char *real)
{
    const char *here = path_real(arena, "."), *rest = here ? path_after(real, here) : NULL;
    return !rest ? real : rest[0] && rest[1] ? rest + 1 : ".";
}

bool path_has_name(Arena *arena, const char *path, const char *name)
{
    const char *own = path_real(arena, path), *named = path_real(arena, name);
    if (own && named)
        return !strcmp(own, named);
    return !strcmp(path, name) || ends_with(path, arena_format(arena, "/%s", name));
}

bool path_is_plain(const char *path)
{
    return !path[strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-")];
}

bool path_has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(path, '.');
    for (const char *at = extensions; dot && *at; at += strspn(at, " ")) {
        size_t size = strcspn(at, " ");
        if (strlen(dot) == size && !strncasecmp(dot, at, size))
            return true;
        at += size;
    }
    return false;
}
