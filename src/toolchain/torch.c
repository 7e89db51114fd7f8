#include "toolchain/torch.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/places.h"
#include "base/text.h"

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

static const char *prefix_of(Arena *arena, const char *program)
{
    return program ? path_folder(arena, path_folder(arena, program)) : NULL;
}

// Python.h is that of the version which the package is installed for, and lies with the real interpreter.
static void add_python_headers(Arena *arena, Flags *flags, const char *prefix, const char *headers)
{
    const char *version = path_base(path_folder(arena, prefix_of(arena, headers)));
    const char *python = path_real(arena, path_join(arena, prefix, "bin/python3"));
    const char *base = python ? prefix_of(arena, python) : prefix;
    flags_add_path(arena, flags, "-isystem", NULL, arena_format(arena, "%s/include/%s", base, version));
}

static void add_flags(Arena *arena, Flags *flags, const char *prefix, const char *headers)
{
    static const char *const defines[] = {"-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__",
                                          "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__",
                                          "-DTORCH_API_INCLUDE_EXTENSION_H"};
    flags_add_path(arena, flags, "-isystem", NULL, headers);
    flags_add_path(arena, flags, "-isystem", NULL, path_join(arena, headers, "torch/csrc/api/include"));
    add_python_headers(arena, flags, prefix, headers);
    for (size_t i = 0; i < COUNT_OF(defines); i++)
        PUSH(arena, flags->preprocessor, defines[i]);
    bool has_standard = false;
    EACH (const char *, flag, flags->nvcc)
        has_standard |= starts_with(*flag, "-std") || starts_with(*flag, "--std");
    if (!has_standard)
        PUSH(arena, flags->nvcc, "-std=c++20"); // which newer releases need, and older ones take
    PUSH(arena, flags->nvcc, "--expt-relaxed-constexpr");
}

bool torch_add_flags(Arena *arena, Flags *flags)
{
    const char *prefixes[] = {getenv("VIRTUAL_ENV"), prefix_of(arena, program_on_path(arena, "python3")),
                              getenv("CONDA_PREFIX"), place_of_prefix(arena)};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        StringList found = places_under(arena, prefixes[i], "lib/python3*/*-packages/torch/include");
        if (found.count) {
            add_flags(arena, flags, prefixes[i], found.items[0]);
            return true;
        }
    }
    return false;
}
