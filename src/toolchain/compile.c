// nvcc hands paths to a shell, so it sees only plain ones. Include paths and macros reach the host's preprocessor in
// a response file. So does a source with an unusual path, as a forced include of an empty one: messages and the line
// table then name the real file, and its own includes are found beside it. With overlays it reads a mirror of
// the user's files, whose name is then taken out of the PTX.
#include "toolchain/compile.h"

#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "toolchain/cache_build.h"
#include "toolchain/database.h"
#include "toolchain/flags.h"
#include "toolchain/local_gpu.h"
#include "toolchain/ptx_text.h"
#include "toolchain/tools.h"

#define MIRROR_NAME "cuwhy-mirror"

enum { MOST_MIRROR_TRIES = 4 };

typedef struct Job {
    Arena arena; // for all but the cubin
    const BuildOptions *options;
    const char *program, *scratch, *folder;
    Flags flags;
    Mirror mirror;      // has a root only if there are overlays
    const char *output; // NULL for "out.cubin"
    bool needs_ptx;     // the build then leaves it in "input.ptx"
    Build *build;
    Error *error;
} Job;

static const char *scratch_path(Job *job, const char *name)
{
    return path_join(&job->arena, job->scratch, name);
}

static bool start(Job *job, Tool tool)
{
    *job->build = (Build){0};
    job->program = tool_find(&job->arena, tool, job->options->nvcc, job->error);
    job->scratch = job->program ? scratch_new(&job->arena, job->error) : NULL;
    return job->scratch;
}

static void remove_each(char *text, const char *unwanted)
{
    size_t size = strlen(unwanted);
    for (char *at = text; (at = strstr(at, unwanted));)
        memmove(at, at + size, strlen(at + size) + 1);
}

// Without an arena, the cubin is not read.
static bool finish(Job *job, bool ok, Arena *arena)
{
    ok = ok && (!arena || file_read(arena, scratch_path(job, "out.cubin"), &job->build->cubin, job->error));
    if (!ok && job->mirror.root)
        remove_each(job->error->message, MIRROR_NAME);
    if (job->scratch)
        scratch_remove(job->scratch);
    arena_free(&job->arena);
    return ok;
}

static Command command_for(Job *job, Tool tool, StringList flags, const char *input, const char *output)
{
    Arena *arena = &job->arena;
    Command command = {.folder = job->folder, .tmpdir = job->scratch, .deadline = job->options->deadline};
    PUSH(arena, command.words, job->program);
    PUSH(arena, command.words, arena_format(arena, "-arch=%s", arch_name(arena, job->build->arch)));
    bool stops_at_ptx = ends_with(output, ".ptx");
    if (stops_at_ptx) // nvcc would try ptxas on it even so
        PUSH(arena, command.words, "-Xptxas=--version");
    if (!job->flags.is_debug)
        PUSH(arena, command.words, "-lineinfo");
    if (job->build->is_unlinked)
        PUSH(arena, command.words, tool == TOOL_NVCC ? "-rdc=true" : "--compile-only");
    if (tool == TOOL_NVCC)
        PUSH(arena, command.words, stops_at_ptx ? "-ptx" : ends_with(output, ".ii") ? "-cuda" : "-cubin");
    if (tool == TOOL_NVCC && !ends_with(input, ".ptx"))
        PUSH(arena, command.words, "--x=cu");
    EACH (const char *, flag, flags)
        PUSH(arena, command.words, *flag);
    PUSH(arena, command.words, input);
    PUSH(arena, command.words, "-o");
    PUSH(arena, command.words, scratch_path(job, output));
    return command;
}

static bool run(Job *job, Tool tool, StringList flags, const char *input, const char *output)
{
    Command command = command_for(job, tool, flags, input, output);
    return tool_run(&job->arena, tool, &command, NULL, job->error);
}

// True once, if the failure says that the code uses what another file defines.
static bool retries_unlinked(Job *job)
{
    const char *said = job->error->message;
    if (job->build->is_unlinked ||
        !(strstr(said, "Unresolved extern") || strstr(said, "requires separate compilation")))
        return false;
    job->build->is_unlinked = true;
    return true;
}

static void choose(Build *build, Arch arch, const char *reason)
{
    build->arch = arch;
    build->arch_reason = reason;
}

// The best that runs on the local GPU, or else the closest to sm_90.
static Arch best_named_arch(const Flags *flags)
{
    Arch best = {0}, gpu = flags->archs.count > 1 ? local_gpu_arch() : (Arch){0};
    int best_rank = INT32_MAX;
    EACH (const Arch, arch, flags->archs) {
        int rank = gpu.sm && arch_runs_on(*arch, gpu) ? -arch->sm : abs(arch->sm - DEFAULT_SM);
        if (arch_is_supported(*arch) && rank < best_rank) {
            best = *arch;
            best_rank = rank;
        }
    }
    return best;
}

static void choose_source_arch(Job *job, const char *named_by)
{
    Arch named = best_named_arch(&job->flags);
    if (job->options->arch.sm)
        choose(job->build, job->options->arch, NULL);
    else if (named.sm)
        choose(job->build, named, named_by);
    else if (local_gpu_arch().sm)
        choose(job->build, local_gpu_arch(), "this machine's GPU");
    else
        choose(job->build, (Arch){.sm = DEFAULT_SM}, "the default without a GPU");
}

// The user's include paths are searched first, and the user's macros and flags come last, so that all of them win.
static bool gather_flags(Job *job, const char *path)
{
    Arena *arena = &job->arena;
    const BuildOptions *options = job->options;
    Flags *flags = &job->flags;
    flags->unwanted = options->flags_removed;
    PUSH(arena, flags->preprocessor, "-include"); // nvcc's own comes after the response file, too late for the others
    PUSH(arena, flags->preprocessor, "cuda_runtime.h");
    EACH (const char *const, include, options->includes)
        flags_add_path(arena, flags, "-I", NULL, *include);
    DatabaseEntry entry = {0};
    if (options->build_dir && (!database_find(arena, options->build_dir, path, &entry, job->error) ||
                               !flags_add_from_build(arena, flags, entry.flags, entry.folder, job->error)))
        return false;
    job->folder = entry.folder;
    EACH (const char *const, define, options->defines) {
        const char *word = arena_format(arena, "-D%s", *define);
        if (!flags_are_unwanted(flags, word))
            PUSH(arena, flags->preprocessor, word);
    }

    Flags from_build = *flags;
    flags->archs.count = flags->archs.capacity = 0;
    if (!flags_add_from_user(arena, flags, options->flags, job->error))
        return false;
    flags->unwanted = (StringList){0};
    if (!flags_add_from_user(arena, flags, options->flags_added, job->error))
        return false;
    bool user_names_arch = flags->archs.count;
    if (!user_names_arch)
        flags->archs = from_build.archs;
    choose_source_arch(job, user_names_arch ? "named in --nvcc-flags" : "named in compile_commands.json");
    return true;
}

// __FILE__ reads as in the working copy, or every assert's text would differ between two checkouts.
static void use_checkout(Job *job)
{
    Checkout checkout = job->options->checkout;
    StringList *words = &job->flags.preprocessor;
    EACH (const char *, word, *words)
        if (**word == '/')
            *word = checkout_path(&job->arena, checkout, *word);
    if (checkout.root && strcmp(checkout.folder, checkout.root) != 0)
        PUSH(&job->arena, *words,
             arena_format(&job->arena, "-fmacro-prefix-map=%s=%s", checkout.folder, checkout.root));
}

static bool use_mirror(Job *job, const char **source)
{
    if (!job->options->overlays.count)
        return true;
    Arena *arena = &job->arena;
    StringList *words = &job->flags.preprocessor;
    job->mirror = (Mirror){arena, .root = scratch_path(job, MIRROR_NAME)};
    EACH (const Overlay, overlay, job->options->overlays)
        if (!mirror_replace(&job->mirror, overlay, job->error))
            return false;
    EACH (const char *, word, *words)
        if (**word == '/')
            *word = mirror_enter(&job->mirror, *word);
    *source = mirror_enter(&job->mirror, *source);
    PUSH(arena, *words, arena_format(arena, "-fmacro-prefix-map=%s=", job->mirror.root));
    return true;
}

static bool write_response_file(Job *job)
{
    Text text = {.arena = &job->arena};
    text_format(&text, "-MD -MF%s\n", scratch_path(job, "dependencies"));
    EACH (const char *, word, job->flags.preprocessor) {
        text_add(&text, "\"");
        for (const char *at = *word; *at; at++)
            text_format(&text, strchr("\\\"", *at) ? "\\%c" : "%c", *at);
        text_add(&text, "\"\n");
    }
    const char *path = scratch_path(job, "preprocessor.rsp");
    PUSH(&job->arena, job->flags.nvcc, arena_format(&job->arena, "-Xcompiler=@%s", path));
    return file_write(path, (Bytes){(const uint8_t *)text.data, text.size}, job->error);
}

static bool write_ptx(Job *job, Bytes ptx)
{
    return file_write(scratch_path(job, "input.ptx"), ptx_make_acceptable(&job->arena, ptx), job->error);
}

// A header may be reached by a way that leaves the mirror, and then the compiler has read the user's own text.
static bool run_in_mirror(Job *job, const char *source, const char *output)
{
    for (int tries = 1;; tries++) {
        bool ok = run(job, TOOL_NVCC, job->flags.nvcc, source, output);
        Bytes list;
        Error ignored;
        if (!job->mirror.root || !file_read(&job->arena, scratch_path(job, "dependencies"), &list, &ignored))
            return ok;
        StringList leaks = mirror_find_leaks(&job->mirror, (const char *)list.data, job->folder);
        if (!leaks.count)
            return ok;
        if (tries == MOST_MIRROR_TRIES || !starts_with(leaks.items[0], job->mirror.root))
            return fail(job->error, "an edited copy cannot take the place of %s; include it through -I",
                        leaks.items[0]);
    }
}

// With a quote in a path, nvcc writes PTX that ptxas refuses, so we mend it on its way.
static bool run_nvcc(Job *job, const char *source)
{
    bool has_quote = false;
    EACH (const char *, word, job->flags.preprocessor)
        has_quote |= strchr(*word, '"') && (*word)[0] == '/';
    if (job->output || !(has_quote || job->needs_ptx || job->mirror.root))
        return run_in_mirror(job, source, job->output ? job->output : "out.cubin");
    Bytes ptx;
    if (!run_in_mirror(job, source, "out.ptx") ||
        !file_read(&job->arena, scratch_path(job, "out.ptx"), &ptx, job->error))
        return false;
    if (job->mirror.root)
        remove_each((char *)ptx.data, job->mirror.root);
    return write_ptx(job, (Bytes){ptx.data, strlen((const char *)ptx.data)}) &&
           run(job, TOOL_NVCC, job->flags.nvcc, scratch_path(job, "input.ptx"), "out.cubin");
}

// A revision's temporary folder is in its line table, so no later run could use that build.
static bool run_nvcc_cached(Job *job, const char *source)
{
    const BuildOptions *options = job->options;
    bool is_revision = options->checkout.root && strcmp(options->checkout.folder, options->checkout.root) != 0;
    Recipe recipe = {command_for(job, TOOL_NVCC, job->flags.nvcc, source, "out.cubin"),
                     .preprocessor = job->flags.preprocessor, options->overlays, job->mirror.root, job->needs_ptx};
    CachedBuild *cached = job->output || is_revision ? NULL : cached_build_open(&job->arena, options->cache, &recipe);
    if (cached_build_restore(cached, &job->build->is_unlinked))
        return true;
    bool ok = run_nvcc(job, source) || (retries_unlinked(job) && run_nvcc(job, source));
    cached_build_save(ok ? cached : NULL, job->build->is_unlinked);
    return ok;
}

static bool build_source(Job *job, const char *path)
{
    use_checkout(job);
    path = checkout_path(&job->arena, job->options->checkout, path);
    const char *source = path_absolute(&job->arena, path), *real = path_real(&job->arena, path);
    if (strchr(source, '\n'))
        return fail(job->error, "no compiler takes a path with a line break in it; rename the file");
    if (!use_mirror(job, &source))
        return false;
    if (!real || !path_is_plain(source) || !path_is_plain(real)) {
        flags_add_path(&job->arena, &job->flags, "-include", NULL, source);
        source = scratch_path(job, "source.cu");
        if (!file_write(source, (Bytes){0}, job->error))
            return false;
    }
    return write_response_file(job) && run_nvcc_cached(job, source);
}

bool compile_source(Arena *arena, const char *path, const BuildOptions *options, Build *build, Error *error)
{
    Job job = {.options = options, .build = build, .error = error};
    path = checkout_working_path(&job.arena, options->checkout, path); // as compile_commands.json knows it
    return finish(&job, start(&job, TOOL_NVCC) && gather_flags(&job, path) && build_source(&job, path), arena);
}

StringList compile_list_flags(Arena *arena, const char *path, const BuildOptions *options)
{
    Build build;
    Error ignored;
    Job job = {.options = options, .build = &build, .error = &ignored};
    StringList flags = {0};
    if (gather_flags(&job, path)) {
        EACH (const char *, flag, job.flags.preprocessor)
            PUSH(arena, flags, arena_string(arena, *flag));
        EACH (const char *, flag, job.flags.nvcc)
            PUSH(arena, flags, arena_string(arena, *flag));
    }
    arena_free(&job.arena);
    return flags;
}

bool compile_whole(const char *path, const BuildOptions *options, Error *error)
{
    Build build;
    Job job = {.options = options, .output = "out.ii", .build = &build, .error = error};
    return finish(&job, start(&job, TOOL_NVCC) && gather_flags(&job, path) && build_source(&job, path), NULL);
}

static BuildOptions options_for_ptx(Arena *arena, const Job *job)
{
    BuildOptions options = {.nvcc = job->options->nvcc,
                            .arch = job->build->arch,
                            .cache = job->options->cache,
                            .assembles_with_nvcc = true};
    EACH (const char *, flag, job->flags.nvcc)
        if (!strstr(*flag, job->scratch))
            PUSH(arena, options.flags, arena_string(arena, *flag));
    if (job->build->is_unlinked)
        PUSH(arena, options.flags, "-rdc=true");
    return options;
}

// The PTX is assembled too, since only that shows whether the code needs other files.
bool compile_to_ptx(Arena *arena, const char *path, const BuildOptions *options, Bytes *ptx, BuildOptions *for_ptx,
                    Error *error)
{
    PtxTarget target;
    *for_ptx = *options;
    if (file_read(arena, path, ptx, error) && ptx_read_target(*ptx, &target))
        return true;
    Build build;
    Job job = {.options = options, .needs_ptx = true, .build = &build, .error = error};
    bool ok = start(&job, TOOL_NVCC) && gather_flags(&job, path) && build_source(&job, path) &&
              file_read(arena, scratch_path(&job, "input.ptx"), ptx, error);
    if (ok)
        *for_ptx = options_for_ptx(arena, &job);
    return finish(&job, ok, NULL);
}

static bool choose_ptx_arch(Job *job, Arch target)
{
    Arch asked = job->options->arch;
    if (asked.sm && !arch_assembles_for(target, asked)) {
        const char *name = arch_name(&job->arena, target);
        return fail(job->error, "PTX for %s cannot be assembled for sm_%u; use --arch %s", name, asked.sm, name);
    }
    if (asked.sm)
        choose(job->build, asked, NULL);
    else if (local_gpu_arch().sm && arch_assembles_for(target, local_gpu_arch()))
        choose(job->build, local_gpu_arch(), "this machine's GPU");
    else if (target.sm >= OLDEST_SM)
        choose(job->build, target, "the PTX's own target");
    else
        choose(job->build, (Arch){.sm = DEFAULT_SM}, "the default without a GPU");
    if (target.suffix && !job->build->arch.suffix)
        job->build->arch.suffix = target.suffix;
    return arch_check_supported(job->build->arch, job->error);
}

static Tool assembler(const BuildOptions *options)
{
    return options->assembles_with_nvcc ? TOOL_NVCC : TOOL_PTXAS;
}

static bool run_assembler_cached(Job *job, Bytes ptx)
{
    const char *input = scratch_path(job, "input.ptx");
    Tool tool = assembler(job->options);
    StringList flags = tool == TOOL_NVCC ? job->flags.nvcc : job->flags.ptxas;
    Recipe recipe = {command_for(job, tool, flags, input, "out.cubin"), .ptx = ptx};
    CachedBuild *cached = cached_build_open(&job->arena, job->options->cache, &recipe);
    if (cached_build_restore(cached, &job->build->is_unlinked))
        return true;
    bool ok = run(job, tool, flags, input, "out.cubin") ||
              (retries_unlinked(job) && run(job, tool, flags, input, "out.cubin"));
    cached_build_save(ok ? cached : NULL, job->build->is_unlinked);
    return ok;
}

static bool build_ptx(Job *job, Bytes ptx)
{
    PtxTarget target;
    if (!ptx_read_target(ptx, &target))
        return fail(job->error, "it does not open with .version and .target, as PTX does; generate it again");
    if (!choose_ptx_arch(job, target.arch) ||
        !flags_add_from_user(&job->arena, &job->flags, job->options->flags, job->error) || !write_ptx(job, ptx))
        return false;
    if (target.is_debug && !job->flags.is_debug)
        PUSH(&job->arena, job->flags.ptxas, "-g");
    job->flags.is_debug |= target.is_debug;
    return run_assembler_cached(job, ptx);
}

bool compile_ptx(Arena *arena, Bytes ptx, const BuildOptions *options, Build *build, Error *error)
{
    Job job = {.options = options, .build = build, .error = error};
    return finish(&job, start(&job, assembler(options)) && build_ptx(&job, ptx), arena);
}
