#include "toolchain/torch.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/places.h"
#include "base/process.h"
#include "base/text.h"

enum { MOST_SECONDS = 30 };

// Only Python knows where its packages are, behind shims and .pth files. This imports neither torch, which takes
// seconds, nor anything from the current folder, which may be a stranger's project.
static const char FIND_HEADERS[] =
    "import sys\n"
    "sys.path = [folder for folder in sys.path if folder]\n"
    "import importlib.util, sysconfig\n"
    "torch = importlib.util.find_spec('torch').submodule_search_locations[0]\n"
    "print(torch + '/include', sysconfig.get_path('include', 'posix_prefix'), sep='\\n')";

bool torch_is_missed(const char *message)
{
    static const char *const folders[] = {"torch/", "ATen/", "c10/"};
    const char *end = strstr(message, ": No such file"), *start = end;
    while (start && start > message && start[-1] != ' ')
        start--;
    for (size_t i = 0; start && i < COUNT_OF(folders); i++)
        if (starts_with(start, folders[i]))
            return true;
    return false;
}

static void add_flags(Arena *arena, Flags *flags, const char *torch, const char *python)
{
    static const char *const defines[] = {"-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__",
                                          "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__",
                                          "-DTORCH_API_INCLUDE_EXTENSION_H"};
    flags_add_path(arena, flags, "-isystem", NULL, torch);
    flags_add_path(arena, flags, "-isystem", NULL, path_join(arena, torch, "torch/csrc/api/include"));
    flags_add_path(arena, flags, "-isystem", NULL, python);
    for (size_t i = 0; i < COUNT_OF(defines); i++)
        PUSH(arena, flags->preprocessor, defines[i]);
    bool has_standard = false;
    EACH (const char *, flag, flags->nvcc)
        has_standard |= starts_with(*flag, "-std") || starts_with(*flag, "--std");
    if (!has_standard)
        PUSH(arena, flags->nvcc, "-std=c++20"); // which newer releases need, and older ones take
    PUSH(arena, flags->nvcc, "--expt-relaxed-constexpr");
}

static bool ask_python(Arena *arena, const char *program, Flags *flags)
{
    const char *words[] = {program, "-c", FIND_HEADERS};
    Command command = {.words = {words, COUNT_OF(words), 0}, .deadline = clock_now() + MOST_SECONDS};
    Outcome outcome;
    Error ignored;
    if (!program || !process_run(arena, &command, &outcome, &ignored) || outcome.status)
        return false;
    char *rest = arena_string(arena, (const char *)outcome.output.data);
    const char *torch = strsep(&rest, "\n"), *python = strsep(&rest, "\n");
    if (!python || !path_is_folder(torch))
        return false;
    add_flags(arena, flags, torch, python);
    return true;
}

static const char *python_under(Arena *arena, const char *prefix)
{
    return prefix && *prefix ? program_in(arena, prefix, "bin/python3") : NULL;
}

bool torch_add_flags(Arena *arena, Flags *flags)
{
    return ask_python(arena, python_under(arena, getenv("VIRTUAL_ENV")), flags) ||
           ask_python(arena, program_on_path(arena, "python3"), flags) ||
           ask_python(arena, python_under(arena, place_of_prefix(arena)), flags);
}
