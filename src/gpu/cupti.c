#include "gpu/cupti.h"

#include <dlfcn.h>

#include "base/file.h"
#include "base/places.h"
#include "gpu/driver.h"

Cupti cupti;

static const char *const SONAMES[] = {"libcupti.so.13", "libcupti.so.12"};

// Where it lies under a toolkit, a wheel, or a Linux distribution's /usr.
static const char *const FOLDERS[] = {"lib64", "lib", "extras/CUPTI/lib64", "targets/*/lib", "lib/*-linux-gnu"};

// CUPTI refuses a driver of an older major version. This gives the index of the first name that will do.
static size_t first_soname(void)
{
    int version = 0;
    Error ignored;
    return driver_load(&ignored) && !driver.cuDriverGetVersion(&version) && version < 13000;
}

static void *open_under(Arena *arena, const char *root)
{
    void *library = NULL;
    for (size_t name = first_soname(); name < COUNT_OF(SONAMES); name++) {
        for (size_t i = 0; i < COUNT_OF(FOLDERS) && !library; i++) {
            StringList found = places_under(arena, root, path_join(arena, FOLDERS[i], SONAMES[name]));
            for (uint32_t at = 0; at < found.count && !library; at++)
                library = dlopen(found.items[at], RTLD_LAZY | RTLD_LOCAL);
        }
    }
    return library;
}

static void *open_under_any(Arena *arena, StringList roots)
{
    void *library = NULL;
    for (uint32_t i = 0; i < roots.count && !library; i++)
        library = open_under(arena, roots.items[i]);
    return library;
}

static void *open_by_soname(int flags)
{
    void *library = NULL;
    for (size_t i = first_soname(); i < COUNT_OF(SONAMES) && !library; i++)
        library = dlopen(SONAMES[i], RTLD_LAZY | RTLD_LOCAL | flags);
    return library;
}

// ROOT, for ROOT/bin/program.
static const char *root_of(Arena *arena, const char *program)
{
    return program ? path_folder(arena, path_folder(arena, program)) : NULL;
}

static void *open_installed(void)
{
    Arena arena = {0};
    const char *nvcc = program_on_path(&arena, "nvcc"), *python = root_of(&arena, program_on_path(&arena, "python3"));
    void *library = open_under(&arena, root_of(&arena, nvcc ? path_real(&arena, nvcc) : NULL));
    if (!library)
        library = open_under_any(&arena, places_of_toolkits(&arena));
    if (!library)
        library = open_under(&arena, python);
    if (!library)
        library = open_under_any(&arena, places_of_wheels(&arena, python));
    arena_free(&arena);
    return library ? library : open_by_soname(0);
}

static CUptiResult unsupported(void)
{
    return CUPTI_ERROR_NOT_SUPPORTED;
}

bool cupti_lacks(const void *function)
{
    return function == (void *)unsupported;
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
        return fail(error,
                    "CUPTI (%s) was not found; install the CUDA toolkit or run `pip install nvidia-cuda-cupti%s`, or "
                    "name it with CUWHY_CUPTI",
                    first_soname() ? "libcupti.so.12, for this driver" : "libcupti.so", first_soname() ? "-cu12" : "");
#define FUNCTION(name) cupti.name = library_function(library, #name, (void *)unsupported);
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
