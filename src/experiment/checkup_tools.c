// The part of a checkup that needs no GPU: the programs that cuwhy runs, and the build cache.
#include <ctype.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/places.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/words.h"
#include "experiment/checkup_steps.h"
#include "toolchain/tools.h"

enum { LONGEST_COMPLAINT = 1000, LONGEST_VERSION = 40 };

static const char tiny_source[] = "__device__ unsigned cell;\n"
                                  "extern \"C\" __global__ void " TINY_KERNEL "() { cell = threadIdx.x; }\n";

static const char tiny_ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                               ".global .u32 cell;\n"
                               ".visible .entry " TINY_KERNEL "()\n"
                               "{\n.reg .u32 x;\nmov.u32 x, %tid.x;\nst.global.u32 [cell], x;\nret;\n}\n";

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})

static bool is_ok(const Checkup *checkup, CheckupPart part)
{
    return checkup->parts[part].health == HEALTH_OK;
}

static void note_failure(Checkup *checkup, CheckupPart part, double deadline, Error *error)
{
    if (clock_now() >= deadline)
        fail(error, "it did not finish within the time limit, and was stopped");
    checkup_note(checkup, part, HEALTH_FAILED, error->message);
}

// Runs the part's program, and notes how that went. `arguments` ends with NULL.
static bool try_program(Checkup *checkup, CheckupPart part, const char *const *arguments, Outcome *outcome)
{
    Command command = {.deadline = clock_now() + checkup->seconds};
    PUSH(checkup->arena, command.words, checkup->parts[part].path);
    for (; *arguments; arguments++)
        PUSH(checkup->arena, command.words, *arguments);
    Error error;
    bool has_run = process_run(checkup->arena, &command, outcome, &error);
    if (has_run && outcome->status)
        fail(&error, "it failed with status %d%s%.*s", outcome->status, *outcome->errors ? ":\n" : "",
             LONGEST_COMPLAINT, outcome->errors);
    checkup->parts[part].health = HEALTH_OK;
    if (!has_run || outcome->status)
        note_failure(checkup, part, command.deadline, &error);
    return is_ok(checkup, part);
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
static void ask_version(Checkup *checkup, CheckupPart part, const char *path, const char *why_missing)
{
    Outcome outcome;
    checkup->parts[part].path = path;
    if (!path)
        checkup_note(checkup, part, HEALTH_MISSING, why_missing);
    else if (try_program(checkup, part, WORDS("--version"), &outcome))
        checkup->parts[part].version = version_in(checkup->arena, (const char *)outcome.output.data);
}

static void find_tool(Checkup *checkup, CheckupPart part, Tool tool, const char *nvcc)
{
    Error error = {""};
    ask_version(checkup, part, tool_find(checkup->arena, tool, nvcc, &error), error.message);
}

// nvcc's plan for preprocessing ends with the host compiler's command. It has none if that compiler is broken.
static const char *host_compiler_of(const Checkup *checkup, const char *nvcc)
{
    Arena *arena = checkup->arena;
    const char *arguments[] = {nvcc, "--dryrun", "-E", "-x", "cu", "/dev/null"};
    Error ignored;
    Command command = {{arguments, COUNT_OF(arguments), 0},
                       .tmpdir = scratch_new(arena, &ignored),
                       .deadline = clock_now() + checkup->seconds};
    Outcome outcome;
    if (!process_run(arena, &command, &outcome, &ignored) || outcome.status)
        return NULL;
    const char *last = NULL;
    for (const char *at = outcome.errors; (at = strstr(at, "#$ ")); last = at)
        at += strlen("#$ ");
    StringList words = {0};
    return last && words_split(arena, last, &words, &ignored) && words.count ? words.items[0] : NULL;
}

static void find_host_compiler(Checkup *checkup)
{
    Arena *arena = checkup->arena;
    const char *name = is_ok(checkup, PART_NVCC) ? host_compiler_of(checkup, checkup->parts[PART_NVCC].path) : NULL;
    const char *chosen = getenv("NVCC_CCBIN");
    if (!name)
        name = !chosen || !*chosen ? "gcc" : path_is_folder(chosen) ? path_join(arena, chosen, "gcc") : chosen;
    const char *path = strchr(name, '/') ? program_in(arena, NULL, name) : program_on_path(arena, name);
    ask_version(checkup, PART_HOST_COMPILER, path, arena_format(arena, "%s was not found", name));
}

// The architecture is given, or the compiler's wrapper would ask the driver with no time limit. The cache is not used.
static BuildOptions plain_options(const Checkup *checkup, const char *nvcc)
{
    return (BuildOptions){.nvcc = nvcc, .arch = checkup->arch, .deadline = clock_now() + checkup->seconds};
}

// NULL if it cannot be written.
static const char *write_scratch(Arena *arena, const char *name, Bytes bytes, Error *error)
{
    const char *folder = scratch_new(arena, error), *path = folder ? path_join(arena, folder, name) : NULL;
    return path && file_write(path, bytes, error) ? path : NULL;
}

static void try_assembling(Checkup *checkup, const char *nvcc)
{
    BuildOptions options = plain_options(checkup, nvcc);
    Build build;
    Error error;
    if (compile_ptx(checkup->arena, string_bytes(tiny_ptx), &options, &build, &error))
        checkup->cubin = build.cubin;
    else
        note_failure(checkup, PART_PTXAS, options.deadline, &error);
}

static void try_compiling(Checkup *checkup, const char *nvcc)
{
    BuildOptions options = plain_options(checkup, nvcc);
    Build build;
    Error error;
    const char *path = write_scratch(checkup->arena, "tiny.cu", string_bytes(tiny_source), &error);
    if (path && compile_source(checkup->arena, path, &options, &build, &error)) {
        checkup->parts[PART_COMPILING].health = HEALTH_OK;
        checkup->cubin = build.cubin;
    } else {
        note_failure(checkup, PART_COMPILING, options.deadline, &error);
    }
}

// One that is older than the compiler may refuse its output.
static void try_disassembling(Checkup *checkup)
{
    Error error;
    Outcome outcome;
    const char *path = write_scratch(checkup->arena, "tiny.cubin", checkup->cubin, &error);
    if (path)
        try_program(checkup, PART_NVDISASM, WORDS("--print-code", path), &outcome);
}

static void try_cache(Checkup *checkup, CacheOptions options)
{
    Cache cache;
    PartState *state = &checkup->parts[PART_BUILD_CACHE];
    *state = (PartState){options.folder ? HEALTH_OK : HEALTH_OFF, .path = options.folder};
    if (options.folder && (!cache_open(checkup->arena, options, &cache) || access(cache.folder, W_OK)))
        checkup_note(checkup, PART_BUILD_CACHE, HEALTH_FAILED,
                     "its folder cannot be made or written, or is open to other users, so nothing is kept");
}

void checkup_try_tools(Checkup *checkup, const BuildOptions *options)
{
    find_tool(checkup, PART_NVCC, TOOL_NVCC, options->nvcc);
    find_tool(checkup, PART_PTXAS, TOOL_PTXAS, options->nvcc);
    find_tool(checkup, PART_NVDISASM, TOOL_NVDISASM, options->nvcc);
    find_host_compiler(checkup);
    ask_version(checkup, PART_GIT, program_on_path(checkup->arena, "git"), "git was not found");
    if (is_ok(checkup, PART_PTXAS))
        try_assembling(checkup, options->nvcc);
    if (is_ok(checkup, PART_NVCC))
        try_compiling(checkup, options->nvcc);
    if (is_ok(checkup, PART_NVDISASM) && checkup->cubin.size)
        try_disassembling(checkup);
    try_cache(checkup, options->cache);
}
