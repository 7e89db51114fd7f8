// What `doctor` checks without a GPU: the programs that cuwhy runs, and the build cache.
#include <ctype.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/places.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/words.h"
#include "commands/doctor/doctor.h"
#include "toolchain/tools.h"
#include "tree/libclang.h"
#include "tree/tree.h"

enum { LONGEST_COMPLAINT = 1000, LONGEST_VERSION = 40 };

static const char tiny_source[] = "__device__ unsigned cell;\n"
                                  "extern \"C\" __global__ void " TINY_KERNEL "() { cell = threadIdx.x; }\n";

static const char tiny_ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                               ".global .u32 cell;\n"
                               ".visible .entry " TINY_KERNEL "()\n"
                               "{\n.reg .u32 x;\nmov.u32 x, %tid.x;\nst.global.u32 [cell], x;\nret;\n}\n";

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})

static bool is_ok(const Environment *environment, Component part)
{
    return environment->parts[part].health == HEALTH_OK;
}

static void note_failure(Environment *environment, Component part, double deadline, Error *error)
{
    if (clock_now() >= deadline)
        fail(error, "it did not finish within the time limit, and was stopped");
    environment_note(environment, part, HEALTH_FAILED, error->message);
}

// Runs the part's program, and notes how that went. `arguments` ends with NULL.
static bool try_program(Environment *environment, Component part, const char *const *arguments, Outcome *outcome)
{
    Command command = {.deadline = clock_now() + environment->seconds};
    PUSH(environment->arena, command.words, environment->parts[part].path);
    for (; *arguments; arguments++)
        PUSH(environment->arena, command.words, *arguments);
    Error error;
    bool has_run = process_run(environment->arena, &command, outcome, &error);
    if (has_run && outcome->status)
        fail(&error, "it failed with status %d%s%.*s", outcome->status, *outcome->errors ? ":\n" : "",
             LONGEST_COMPLAINT, outcome->errors);
    environment->parts[part].health = HEALTH_OK;
    if (!has_run || outcome->status)
        note_failure(environment, part, command.deadline, &error);
    return is_ok(environment, part);
}

// NVIDIA's tools say "release 13.0, V13.0.88". Others end their first line with it, or nearly.
static const char *version_in(Arena *arena, const char *said)
{
    const char *marked = strstr(said, ", V"), *version = NULL;
    const char *at = marked ? marked + strlen(", V") : said, *end = strchrnul(at, '\n');
    for (; at < end; at += strcspn(at, " \n"), at += *at == ' ') {
        size_t size = strspn(at, "0123456789.");
        if (isdigit((unsigned char)*at) && memchr(at, '.', size))
            version = arena_copy(arena, at, MIN(size, LONGEST_VERSION));
    }
    return version;
}

// `path` is NULL for a program that was not found, for the reason given.
static void ask_version(Environment *environment, Component part, const char *path, const char *why_missing)
{
    Outcome outcome;
    environment->parts[part].path = path;
    if (!path)
        environment_note(environment, part, HEALTH_MISSING, why_missing);
    else if (try_program(environment, part, WORDS("--version"), &outcome))
        environment->parts[part].version = version_in(environment->arena, (const char *)outcome.output.data);
}

static void find_tool(Environment *environment, Component part, Tool tool, const char *nvcc)
{
    Error error = {""};
    ask_version(environment, part, tool_find(environment->arena, tool, nvcc, &error), error.message);
}

// nvcc's plan for preprocessing ends with the host compiler's command. It has none if that compiler is broken.
static const char *host_compiler_of(const Environment *environment, const char *nvcc)
{
    Arena *arena = environment->arena;
    const char *arguments[] = {nvcc, "--dryrun", "-E", "-x", "cu", "/dev/null"};
    Error ignored;
    Command command = {{arguments, COUNT_OF(arguments), 0},
                       .tmpdir = scratch_new(arena, &ignored),
                       .deadline = clock_now() + environment->seconds};
    Outcome outcome;
    if (!process_run(arena, &command, &outcome, &ignored) || outcome.status)
        return NULL;
    const char *last = NULL;
    for (const char *at = outcome.errors; (at = strstr(at, "#$ ")); last = at)
        at += strlen("#$ ");
    StringList words = {0};
    return last && words_split(arena, last, &words, &ignored) && words.count ? words.items[0] : NULL;
}

static void find_host_compiler(Environment *environment)
{
    Arena *arena = environment->arena;
    const char *name =
        is_ok(environment, PART_NVCC) ? host_compiler_of(environment, environment->parts[PART_NVCC].path) : NULL;
    const char *chosen = getenv("NVCC_CCBIN");
    if (!name)
        name = !chosen || !*chosen ? "gcc" : path_is_folder(chosen) ? path_join(arena, chosen, "gcc") : chosen;
    const char *path = strchr(name, '/') ? program_in(arena, NULL, name) : program_on_path(arena, name);
    ask_version(environment, PART_HOST_COMPILER, path, arena_format(arena, "%s was not found", name));
}

// The architecture is given, or the compiler's wrapper would ask the driver with no time limit. The cache is not used.
static BuildOptions plain_options(const Environment *environment, const char *nvcc)
{
    return (BuildOptions){.nvcc = nvcc, .arch = environment->arch, .deadline = clock_now() + environment->seconds};
}

// NULL if it cannot be written.
static const char *write_scratch(Arena *arena, const char *name, Bytes bytes, Error *error)
{
    const char *folder = scratch_new(arena, error), *path = folder ? path_join(arena, folder, name) : NULL;
    return path && file_write(path, bytes, error) ? path : NULL;
}

static void try_assembling(Environment *environment, const char *nvcc)
{
    BuildOptions options = plain_options(environment, nvcc);
    Build build;
    Error error;
    if (compile_ptx(environment->arena, string_bytes(tiny_ptx), &options, &build, &error))
        environment->cubin = build.cubin;
    else
        note_failure(environment, PART_PTXAS, options.deadline, &error);
}

static void try_compiling(Environment *environment, const char *nvcc)
{
    BuildOptions options = plain_options(environment, nvcc);
    Build build;
    Error error;
    const char *path = write_scratch(environment->arena, "tiny.cu", string_bytes(tiny_source), &error);
    if (path && compile_source(environment->arena, path, &options, &build, &error)) {
        environment->parts[PART_COMPILING].health = HEALTH_OK;
        environment->cubin = build.cubin;
    } else {
        note_failure(environment, PART_COMPILING, options.deadline, &error);
    }
}

// One that is older than the compiler may refuse its output.
static void try_disassembling(Environment *environment)
{
    Error error;
    Outcome outcome;
    const char *path = write_scratch(environment->arena, "tiny.cubin", environment->cubin, &error);
    if (path)
        try_program(environment, PART_NVDISASM, WORDS("--print-code", path), &outcome);
}

// It needs the toolkit's headers.
static void try_parsing(Environment *environment, const char *nvcc)
{
    Arena *arena = environment->arena;
    Libclang clang;
    Error error;
    if (!libclang_find(arena, &clang, &error)) {
        environment_note(environment, PART_LIBCLANG, HEALTH_MISSING, error.message);
        return;
    }
    PartState *state = &environment->parts[PART_LIBCLANG];
    *state = (PartState){.path = clang.library, clang.version ? arena_format(arena, "%d", clang.version) : NULL};
    if (!is_ok(environment, PART_COMPILING))
        return;
    BuildOptions options = plain_options(environment, nvcc);
    const char *source = arena_format(arena, "%svoid start() { " TINY_KERNEL "<<<1, 1>>>(); }\n", tiny_source);
    const char *path = write_scratch(arena, "tiny.cu", string_bytes(source), &error);
    const Tree *tree = path ? tree_parse(arena, path, &options, &error) : NULL;
    const Node *kernel = tree && tree->launches.count ? tree->launches.items[0]->declaration : NULL;
    if (tree)
        fail(&error, "it does not understand a tiny kernel and its launch%s%s", tree->errors.count ? ":\n" : "",
             tree->errors.count ? tree->errors.items[0] : "");
    if (kernel && kernel->is_global && !kernel->has_error)
        state->health = HEALTH_OK;
    else
        note_failure(environment, PART_LIBCLANG, options.deadline, &error);
}

static void try_cache(Environment *environment, CacheOptions options)
{
    Cache cache;
    PartState *state = &environment->parts[PART_BUILD_CACHE];
    *state = (PartState){options.folder ? HEALTH_OK : HEALTH_OFF, .path = options.folder};
    if (options.folder && (!cache_open(environment->arena, options, &cache) || access(cache.folder, W_OK)))
        environment_note(environment, PART_BUILD_CACHE, HEALTH_FAILED,
                         "its folder cannot be made or written, or is open to other users, so nothing is kept");
}

void environment_try_tools(Environment *environment, const BuildOptions *options)
{
    find_tool(environment, PART_NVCC, TOOL_NVCC, options->nvcc);
    find_tool(environment, PART_PTXAS, TOOL_PTXAS, options->nvcc);
    find_tool(environment, PART_NVDISASM, TOOL_NVDISASM, options->nvcc);
    find_host_compiler(environment);
    ask_version(environment, PART_GIT, program_on_path(environment->arena, "git"), "git was not found");
    if (is_ok(environment, PART_PTXAS))
        try_assembling(environment, options->nvcc);
    if (is_ok(environment, PART_NVCC))
        try_compiling(environment, options->nvcc);
    if (is_ok(environment, PART_NVDISASM) && environment->cubin.size)
        try_disassembling(environment);
    try_parsing(environment, options->nvcc);
    try_cache(environment, options->cache);
}
