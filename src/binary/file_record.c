// ptxas takes a path from the PTX with its C escapes still in, and splits it at the last slash or backslash: "/é.cu"
// becomes the folder "/\303" and the name "251.cu". This puts such paths together again.
#include "binary/file_record.h"

#include <fnmatch.h>

#include "base/list.h"
#include "base/path.h"
#include "base/text.h"

static const char *const TOOLKIT_PATHS[] = {
    "/usr/include/*",
    "/usr/lib/gcc/*",
    "/usr/lib/cuda/*",
    "/usr/local/cuda*/include/*",
    "/opt/cuda*/include/*",
    "*/bin/../include/*", // how nvcc names its own headers, wherever it is installed
    "*/targets/*-linux/include/*",
    "*/cuda-[0-9]*.[0-9]/include/*",
    "*/cuda/[0-9]*.[0-9]/include/*",
    "*/nvidia/cu[0-9][0-9]/include/*",
    "*/nvidia/cuda_*/include/*",
    "*/include/cccl/*",
    "*/include/crt/*",
    "*/include/c++/*",
    "*/sysroot/usr/include/*",
    "*/NVIDIA GPU Computing Toolkit/*",
    "*/Microsoft Visual Studio/*/include/*",
    "*/Windows Kits/*",
    "*/triton/language/*", // the routines of Python's compilers, such as tl.sum
    "*/triton/experimental/gluon/language/*",
    "*/torch/_inductor/runtime/*",
    "*-packages/numba/*",
    "*/numba_cuda/numba/*",
    "*-packages/cuda/tile/*",
    "*/cupy/_core/include/*",
};

// Parts of the paths of libraries that are installed apart or copied into a project, by their own layout.
static const char *const LIBRARY_PARTS[] = {
    "/include/cute/",  "/cute/algorithm/",   "/cute/arch/",          "/cute/atom/",     "/include/cutlass/",
    "/cutlass/arch/",  "/cutlass/epilogue/", "/cutlass/gemm/",       "/include/cub/",   "/cub/cub/",
    "/cub/agent/",     "/cub/block/",        "/cub/warp/",           "/cub/thread/",    "/cub/device/",
    "/cub/iterator/",  "/cub/util_",         "/include/thrust/",     "/thrust/thrust/", "/thrust/detail/",
    "/thrust/system/", "/thrust/iterator/",  "/libcudacxx/include/", "/torch/include/", "/include/ATen/",
    "/include/c10/",
};

static bool matches(const char *pattern, const char *string)
{
    return !fnmatch(pattern, string, FNM_NOESCAPE);
}

static bool is_toolkit(Arena *arena, const char *path)
{
    char *slashed = arena_string(arena, path);
    for (char *at = slashed; (at = strchr(at, '\\'));)
        *at = '/';
    for (size_t i = 0; i < COUNT_OF(TOOLKIT_PATHS); i++)
        if (matches(TOOLKIT_PATHS[i], slashed))
            return true;
    return false;
}

static bool is_library(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(LIBRARY_PARTS); i++)
        if (strstr(path, LIBRARY_PARTS[i]))
            return true;
    return false;
}

static bool is_octal_escape(const char *at)
{
    return at[0] == '\\' && strspn(at + 1, "01234567") >= 3 && at[1] <= '3';
}

const char *file_record_unescape(Arena *arena, const char *path)
{
    static const char letters[] = "\\\"bftnr", meanings[] = "\\\"\b\f\t\n\r";
    if (matches("[A-Za-z]:\\[!\\]*", path)) // a Windows path that was never escaped
        return path;
    char *plain = arena_string(arena, path), *out = plain;
    for (const char *at = path; *at; at++) {
        const char *letter = at[0] == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        if (is_octal_escape(at)) {
            *out++ = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0'));
            at += 3;
        } else if (letter) {
            *out++ = meanings[letter - letters];
            at++;
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
    return plain;
}

static const char *rejoin(Arena *arena, const char *folder, const char *name)
{
    const char *at_slash = file_record_unescape(arena, path_join(arena, folder, name));
    if (!folder || path_exists(at_slash))
        return at_slash;
    const char *at_backslash = file_record_unescape(arena, arena_format(arena, "%s\\%s", folder, name));
    bool splits_character = matches("*\\[23][0-7][0-7]", folder) && matches("2[0-7][0-7]*", name);
    return splits_character || ends_with(folder, "\\") || path_exists(at_backslash) ? at_backslash : at_slash;
}

// Drops "." and "folder/..", unless a link makes that another file.
static const char *tidy(Arena *arena, const char *path)
{
    if (path[0] != '/' || !(strstr(path, "/.") || strstr(path, "//")))
        return path;
    char *tidied = arena_string(arena, path), *out = tidied;
    for (const char *at = path + strspn(path, "/"); *at; at += strspn(at, "/")) {
        size_t size = strcspn(at, "/");
        if (size == 2 && starts_with(at, "..")) {
            while (out > tidied && *--out != '/')
                continue;
        } else if (size != 1 || at[0] != '.') {
            out = mempcpy(out, at - 1, size + 1);
        }
        at += size;
    }
    *out = '\0';
    const char *real = path_real(arena, path), *tidied_real = path_real(arena, tidied);
    return !real || (tidied_real && !strcmp(real, tidied_real)) ? tidied : real;
}

FileRecord file_record_make(Arena *arena, const char *folder, const char *name)
{
    Arena scratch = {0};
    const char *path = rejoin(&scratch, folder, name);
    FileRecord record = {.path = arena_string(arena, tidy(&scratch, path)), .is_toolkit = is_toolkit(&scratch, path)};
    record.is_library = record.is_toolkit || is_library(record.path);
    arena_free(&scratch);
    return record;
}
