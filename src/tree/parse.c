// Puts nvcc's flags as clang takes them, and has the source parsed.
#include "base/clock.h"
#include "base/file.h"
#include "toolchain/job.h"
#include "tree/libclang.h"
#include "tree/tree.h"
#include "tree/wire.h"

enum { LONGEST_PARSE = 60, NEWEST_SM_OF_CLANG = 90 };

// In place of clang's own, whose members are properties that libclang cannot name.
static const char BUILTINS[] =
    "#pragma once\n"
    "struct uint3; struct dim3;\n"
    "#define CUWHY_BUILTIN(name) struct __cuda_builtin_##name##_t { unsigned x, y, z; \\\n"
    "    __attribute__((device)) operator dim3() const; __attribute__((device)) operator uint3() const; }; \\\n"
    "    extern const __attribute__((device)) __cuda_builtin_##name##_t name;\n"
    "CUWHY_BUILTIN(threadIdx) CUWHY_BUILTIN(blockIdx) CUWHY_BUILTIN(blockDim) CUWHY_BUILTIN(gridDim)\n"
    "__attribute__((device)) const int warpSize = 32;\n";

// What nvcc has and clang lacks. NVIDIA's libraries settle on their compiler before __NVCC__ is defined for the user.
// clang-format off
static const char PRELUDE[] =
    "#pragma clang system_header\n"
    "#if __has_include(<cuda/__cccl_config>)\n"
    "#include <cuda/__cccl_config>\n"
    "#include <nv/target>\n"
    "#define __NVCC__ 1\n"
    "#endif\n"
    "#define __CUDACC_VER_MAJOR__ (CUDA_VERSION / 1000)\n"
    "#define __CUDACC_VER_MINOR__ (CUDA_VERSION % 1000 / 10)\n"
    "#define __CUDACC_VER_BUILD__ 0\n"
    "#undef __managed__\n"
    "#define __managed__ __attribute__((device, annotate(\"managed\")))\n"
    "#undef __grid_constant__\n"
    "#define __grid_constant__ __attribute__((annotate(\"grid_constant\")))\n"
    "#define CUWHY_BOTH(name) template <class _A, class _B> auto name(_A, _B) -> decltype(_A() * _B());\n"
    "CUWHY_BOTH(min) CUWHY_BOTH(max)\n"
    "#define CUWHY_HOST(name) template <class _T> double name(_T); template <class _T> float name##f(_T);\n"
    "CUWHY_HOST(rsqrt) CUWHY_HOST(rcbrt) CUWHY_HOST(sinpi) CUWHY_HOST(cospi) CUWHY_HOST(erfinv) CUWHY_HOST(normcdf)\n"
    "#define CUWHY_LOAD(name) template <class _T, class... _A> __device__ _T name(const volatile _T *, _A...);\n"
    "#define CUWHY_STORE(name) template <class _T, class... _A> __device__ void name(_T *, _A...);\n"
    "#define CUWHY_UPDATE(name) template <class _T, class... _A> __device__ _T name(_T *, _A...);\n"
    "CUWHY_LOAD(__ldca) CUWHY_LOAD(__ldlu) CUWHY_STORE(__stcg) CUWHY_STORE(__stcs) CUWHY_STORE(__stwb)\n"
    "#define CUWHY_VECTOR(_T) template <class = void> __device__ _T atomicAdd(_T *, _T);\n"
    "CUWHY_VECTOR(float2) CUWHY_VECTOR(float4)\n"
    "enum __cuwhy_order { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE,\n"
    "    __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST };\n"
    "enum __cuwhy_scope { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER,\n"
    "    __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM };\n"
    "CUWHY_LOAD(__nv_atomic_load_n) CUWHY_STORE(__nv_atomic_store_n) CUWHY_UPDATE(__nv_atomic_exchange_n)\n"
    "#define CUWHY_ATOMIC(name) CUWHY_UPDATE(__nv_atomic_fetch_##name) CUWHY_STORE(__nv_atomic_##name)\n"
    "CUWHY_ATOMIC(add) CUWHY_ATOMIC(sub) CUWHY_ATOMIC(and) CUWHY_ATOMIC(or) CUWHY_ATOMIC(xor) CUWHY_ATOMIC(min)\n"
    "CUWHY_ATOMIC(max) CUWHY_STORE(__nv_atomic_load) CUWHY_STORE(__nv_atomic_store)\n"
    "template <class _T, class... _A> __device__ bool __nv_atomic_compare_exchange_n(_T *, _A...);\n"
    "__device__ void __nv_atomic_thread_fence(int, int = 0);\n";
// clang-format on

static void add_words(Arena *arena, StringList *words, const char *text)
{
    for (char *rest = arena_string(arena, text), *word; (word = strsep(&rest, " "));)
        PUSH(arena, *words, word);
}

static void add_pair(Arena *arena, StringList *words, const char *option, const char *value)
{
    PUSH(arena, *words, option);
    PUSH(arena, *words, value);
}

// Only macros, folders and the standard: others of a build's flags could have clang load a plugin or write a file.
static void add_users_flags(Job *job, StringList *words)
{
    static const char *const paired[] = {"-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-D", "-U"};
    StringList given = job->flags.preprocessor;
    for (uint32_t i = 0; i < given.count; i++) {
        const char *word = given.items[i];
        if (strings_have((StringList){(const char **)paired, COUNT_OF(paired), 0}, word) && i + 1 < given.count)
            add_pair(&job->arena, words, word, given.items[++i]);
        else if ((starts_with(word, "-D") || starts_with(word, "-U") || starts_with(word, "-I")) && word[2])
            PUSH(&job->arena, *words, word);
    }
    StringList nvcc = job->flags.nvcc;
    for (uint32_t i = 0; i < nvcc.count; i++) {
        const char *word = nvcc.items[i] + strspn(nvcc.items[i], "-");
        const char *standard = starts_with(word, "std=")                    ? word + 4
                               : !strcmp(word, "std") && i + 1 < nvcc.count ? nvcc.items[i + 1]
                                                                            : "";
        if (starts_with(standard, "c++"))
            PUSH(&job->arena, *words, arena_format(&job->arena, "-std=gnu%s", standard + 1));
        if (!strcmp(word, "rdc=true") || !strcmp(word, "dc") || !strcmp(word, "relocatable-device-code=true"))
            PUSH(&job->arena, *words, "-fgpu-rdc");
    }
}

// clang is told nothing of the toolkit but its headers, since pip's wheels are not laid out as it expects. The version
// only says how <<< >>> is made, and is one that every clang knows.
static void add_cuda_flags(Job *job, const Libclang *clang, bool is_for_host, StringList *words)
{
    Arena *arena = &job->arena;
    unsigned sm = job->virtual_arch.sm ? job->virtual_arch.sm : job->build->arch.sm;
    add_words(
        arena, words,
        "-x cuda -nocudainc -nocudalib --cuda-path=/nonexistent -std=gnu++17 -w -ferror-limit=0 -fno-spell-checking "
        "-Wno-everything -Xclang -target-sdk-version=10.1 -Xclang -fcuda-allow-variadic-functions");
    PUSH(arena, *words, is_for_host ? "--cuda-host-only" : "--cuda-device-only");
    PUSH(arena, *words, arena_format(arena, "--cuda-gpu-arch=sm_%u", MIN(sm, NEWEST_SM_OF_CLANG)));
    if (!is_for_host)
        add_pair(arena, words, "-U__CUDA_ARCH__", arena_format(arena, "-D__CUDA_ARCH__=%u0", sm));
    add_pair(arena, words, "-resource-dir", clang->resources);
    add_pair(arena, words, "-isystem", path_join(arena, clang->resources, "include/cuda_wrappers"));
    add_pair(arena, words, "-include", "__clang_cuda_runtime_wrapper.h");
    add_pair(arena, words, "-include", job_path(job, "prelude.h"));
    add_users_flags(job, words);
    const char *real = path_real(arena, job->program),
               *toolkit = path_folder(arena, path_folder(arena, real ? real : job->program));
    static const char *const folders[] = {"include", "include/cccl", "targets/x86_64-linux/include"};
    for (size_t i = 0; i < COUNT_OF(folders) && strcmp(toolkit, "/usr") != 0; i++)
        add_pair(arena, words, "-isystem", path_join(arena, toolkit, folders[i]));
    add_pair(arena, words, "-idirafter", job->scratch);
}

// clang's headers ask for some that a toolkit may lack.
static bool write_headers(Job *job)
{
    return file_write(job_path(job, "prelude.h"), string_bytes(PRELUDE), job->error) &&
           file_write(job_path(job, "curand_mtgp32_kernel.h"), string_bytes(""), job->error) &&
           file_write(job_path(job, "texture_fetch_functions.h"), string_bytes(""), job->error);
}

static const Tree *run_job(Arena *arena, Job *job, const char *path, bool is_for_host)
{
    Libclang clang;
    Bytes wire;
    if (!libclang_find(&job->arena, &clang, job->error) || !file_read(&job->arena, path, &wire, job->error) ||
        !job_gather_flags(job, path) || !job_start(job, TOOL_NVCC) || !write_headers(job))
        return NULL;
    double deadline = job->options->deadline, latest = clock_now() + LONGEST_PARSE;
    ParseOrder order = {clang.library, path_absolute(&job->arena, path), .scratch = job->scratch, job->folder,
                        deadline ? MIN(deadline, latest) : latest};
    add_cuda_flags(job, &clang, is_for_host, &order.flags);
    APPEND(&job->arena, order.overlays, job->options->overlays);
    PUSH(&job->arena, order.overlays,
         (Overlay){path_join(&job->arena, clang.resources, "include/__clang_cuda_builtin_vars.h"),
                   string_bytes(BUILTINS)});
    return libclang_parse(&job->arena, &order, &wire, job->error) ? wire_import(arena, wire, job->error) : NULL;
}

static const Tree *parse(Arena *arena, const char *path, const BuildOptions *options, bool is_for_host, Error *error)
{
    Build build = {0};
    Job job = {.options = options, .build = &build, .error = error};
    const Tree *tree = run_job(arena, &job, path, is_for_host);
    job_finish(&job, tree, NULL);
    return tree;
}

const Tree *tree_parse(Arena *arena, const char *path, const BuildOptions *options, Error *error)
{
    return parse(arena, path, options, false, error);
}

const Tree *tree_parse_for_host(Arena *arena, const char *path, const BuildOptions *options, Error *error)
{
    return parse(arena, path, options, true, error);
}
