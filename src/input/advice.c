#include "input/advice.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "input/project.h"
#include "toolchain/database.h"

enum { MOST_FOLDERS_UP = 8, MOST_DATABASES = 16 };

static const char *const BUILD_FOLDERS[] = {"", "*/", "build*/*/", "out/*/", "out/build/*/"};

static const char *without_wildcards(Arena *arena, const char *path)
{
    Text text = {.arena = arena};
    for (; *path; path++)
        text_format(&text, strchr("*?[\\", *path) ? "\\%c" : "%c", *path);
    return text_string(&text);
}

static void add_builds_in(Arena *arena, const char *folder, uid_t owner, StringList *builds)
{
    for (size_t i = 0; i < COUNT_OF(BUILD_FOLDERS); i++) {
        glob_t found = {0};
        glob(arena_format(arena, "%s/%scompile_commands.json", without_wildcards(arena, folder), BUILD_FOLDERS[i]), 0,
             NULL, &found);
        for (size_t j = 0; j < found.gl_pathc && builds->count < MOST_DATABASES; j++) {
            struct stat status;
            const char *build = path_folder(arena, found.gl_pathv[j]);
            if (!stat(found.gl_pathv[j], &status) && (status.st_uid == owner || status.st_uid == geteuid()) &&
                !strings_have(*builds, build))
                PUSH(arena, *builds, build);
        }
        globfree(&found);
    }
}

// Nearest first, up to the repository's root, or to a folder that all may write to, such as /tmp.
static StringList builds_near(Arena *arena, const char *path)
{
    StringList builds = {0};
    struct stat own, status;
    const char *folder = path_real(arena, path);
    if (!folder || stat(folder, &own))
        return builds;
    folder = S_ISDIR(own.st_mode) ? folder : path_folder(arena, folder);
    for (int up = 0; up < MOST_FOLDERS_UP && folder[1] && !stat(folder, &status) && !(status.st_mode & S_ISVTX); up++) {
        add_builds_in(arena, folder, own.st_uid, &builds);
        if (path_exists(path_join(arena, folder, ".git")))
            break;
        folder = path_folder(arena, folder);
    }
    return builds;
}

static bool is_known(const char *path, const BuildOptions *options)
{
    Arena scratch = {0};
    bool is_listed = options->build_dir && project_sources(&scratch, path, options).standing != STANDS_FOR_UNLISTED &&
                     !project_builds_into(&scratch, path, options);
    arena_free(&scratch);
    return is_listed;
}

const char *advice_on_database(Arena *arena, const char *path, const BuildOptions *options)
{
    if (is_known(path, options))
        return NULL;
    StringList builds = builds_near(arena, checkout_working_path(arena, options->checkout, path));
    EACH (const char *, build, builds) {
        BuildOptions tried = *options;
        tried.build_dir = path_from_here(arena, *build);
        if (is_known(path, &tried))
            return arena_format(arena, "%s has the flags for it: try -p %s", database_path(arena, tried.build_dir),
                                word_quote(arena, tried.build_dir));
    }
    return NULL;
}

const char *advice_on_source(Arena *arena, const char *path, const BuildOptions *options)
{
    const char *advice = advice_on_database(arena, path, options);
    if (advice || options->build_dir || !project_is_header(path))
        return advice;
    return "name the .cu file that includes this header, or give -p BUILD_DIR to have it found";
}

const char *advice_on_other_file(Arena *arena, const char *path)
{
    const char *name = path_base(path);
    if (path_has_extension(path, ".py .ipynb"))
        return "for Python's kernels, use `cuwhy run -- python SCRIPT` on a GPU, or name their cache, such as "
               "~/.triton/cache or ~/.cupy/kernel_cache";
    if (!strcmp(name, "compile_commands.json"))
        return arena_format(arena, "to check the sources that it lists, add -p %s",
                            word_quote(arena, path_folder(arena, path)));
    if (!strcmp(name, "CMakeLists.txt"))
        return "for a project, configure it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and name its folder with -p "
               "BUILD_DIR";
    return "give cuwhy a .cu or .ptx file, a cubin, a fatbin, an object, a library, a program or a wheel";
}

void advice_on_missing(const char *path, Error *error)
{
    Arena scratch = {0};
    const char *cause = arena_string(&scratch, error->message), *colon = strrchr(path, ':');
    if (colon && path_exists(arena_copy(&scratch, path, (size_t)(colon - path))))
        fail(error, "%s. Only `cuwhy show` and `cuwhy cost` take FILE:LINE", cause);
    else if (!path[strspn(path, "0123456789")])
        fail(error, "%s. An option's numbers are joined by commas, as in --block 32,8", cause);
    else if (!strpbrk(path, "./"))
        fail(error, "%s. If it is a kernel's name, it goes after --kernel", cause);
    arena_free(&scratch);
}

void advice_on_failure(const char *path, const BuildOptions *options, Error *error)
{
    Arena scratch = {0};
    const char *cause = arena_string(&scratch, error->message);
    const char *database = options->build_dir ? database_path(&scratch, options->build_dir) : NULL;
    bool lacks_flags = starts_with(cause, "nvcc failed") || (database && starts_with(cause, database));
    const char *advice = lacks_flags ? advice_on_source(&scratch, path, options) : NULL;
    if (advice && database && !path_exists(database))
        fail(error, "%s does not exist; %s", database, advice);
    else if (advice)
        fail(error, "%s%s%s", cause, strstr(cause, ":\n") ? "\nhint: " : "; ", advice);
    arena_free(&scratch);
}
