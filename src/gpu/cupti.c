#include "gpu/cupti.h"

#include <dlfcn.h>
#include <glob.h>
#include <unistd.h>

#include "base/file.h"

Cupti cupti;

static const char *const SONAMES[] = {"libcupti.so.13", "libcupti.so.12"};

// Where it lies under a toolkit, a Linux distribution's /usr, or a Python environment.
static const char *const FOLDERS[] = {
    "lib64",
    "lib",
    "extras/CUPTI/lib64",
    "targets/*/lib",
    "lib/*-linux-gnu",
    "lib/python3*/*-packages/nvidia/*/lib",
    "local/lib/python3*/*-packages/nvidia/*/lib",
};

static void *open_matching(const char *pattern)
{
    glob_t found = {0};
    void *library = NULL;
    if (!glob(pattern, 0, NULL, &found))
        for (size_t i = 0; i < found.gl_pathc && !library; i++)
            library = dlopen(found.gl_pathv[i], RTLD_LAZY | RTLD_LOCAL);
    globfree(&found);
    return library;
}

static void *open_under(Arena *arena, const char *root)
{
    void *library = NULL;
    for (size_t name = 0; root && *root && name < COUNT_OF(SONAMES); name++)
        for (size_t i = 0; i < COUNT_OF(FOLDERS) && !library; i++)
            library = open_matching(arena_format(arena, "%s/%s/%s", root, FOLDERS[i], SONAMES[name]));
    return library;
}

static void *open_by_soname(int flags)
{
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(SONAMES) && !library; i++)
        library = dlopen(SONAMES[i], RTLD_LAZY | RTLD_LOCAL | flags);
    return library;
}

static const char *program_on_path(Arena *arena, const char *name)
{
    for (const char *at = getenv("PATH"); at && *at; at += strspn(at, ":")) {
        size_t size = strcspn(at, ":");
        const char *path = path_join(arena, arena_copy(arena, at, size), name);
        if (size && !access(path, X_OK))
            return path;
        at += size;
    }
    return NULL;
}

// ROOT, for ROOT/bin/program.
static const char *root_of(Arena *arena, const char *program)
{
    return program ? path_folder(arena, path_folder(arena, program)) : NULL;
}

// This code is part of both cuwhy and the injected library, which lie in one folder.
static const char *own_tools(Arena *arena)
{
    Dl_info info;
    bool is_library = dladdr(&cupti, &info) && strstr(path_base(info.dli_fname), ".so");
    const char *own = path_real(arena, is_library ? info.dli_fname : "/proc/self/exe");
    return own ? path_join(arena, path_folder(arena, own), "tools") : NULL;
}

static void *open_installed(void)
{
    Arena arena = {0};
    const char *nvcc = program_on_path(&arena, "nvcc");
    const char *roots[] = {root_of(&arena, nvcc ? path_real(&arena, nvcc) : NULL),
                           getenv("CUDA_HOME"),
                           getenv("CUDA_PATH"),
                           "/usr/local/cuda",
                           own_tools(&arena),
                           root_of(&arena, program_on_path(&arena, "python3"))};
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(roots) && !library; i++)
        library = open_under(&arena, roots[i]);
    arena_free(&arena);
    return library ? library : open_by_soname(0);
}

static CUptiResult unsupported(void)
{
    return CUPTI_ERROR_NOT_SUPPORTED;
}

static void *function_named(void *library, const char *name)
{
    void *function = dlsym(library, name);
    return function ? function : (void *)unsupported;
}

bool cupti_load(Error *error)
{
    if (cupti.cuptiSubscribe)
        return true;
    const char *named = getenv("CUWHY_CUPTI");
    void *library = open_by_soname(RTLD_NOLOAD);
    if (!library && named && *named && !(library = dlopen(named, RTLD_LAZY | RTLD_LOCAL)))
        return fail(error, "CUWHY_CUPTI names a library that cannot be loaded (%s); point it at libcupti.so",
                    dlerror());
    if (!library && !(library = open_installed()))
        return fail(error, "CUPTI (libcupti.so) was not found; install the CUDA toolkit or run `pip install "
                           "nvidia-cuda-cupti`, or name it with CUWHY_CUPTI");
#define FUNCTION(name) cupti.name = function_named(library, #name);
#include "gpu/cupti.def"
#undef FUNCTION
    return true;
}

bool cupti_check(CUptiResult result, const char *action, Error *error)
{
    if (!result)
        return true;
    const char *name = NULL;
    if (cupti.cuptiGetResultString(result, &name) || !name)
        name = "an unknown CUPTI error";
    return fail(error, "cannot %s: %s", action, name);
}
