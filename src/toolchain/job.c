#include "toolchain/job.h"

#include "base/file.h"
#include "base/path.h"
#include "base/places.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/words.h"
#include "toolchain/entry_flags.h"
#include "toolchain/local_gpu.h"
#include "toolchain/ptx_text.h"

const char *job_path(Job *job, const char *name)
{
    return path_join(&job->arena, job->scratch, name);
}

bool job_start(Job *job, Tool tool)
{
    job->program = tool_find(&job->arena, tool, job->nvcc ? job->nvcc : job->options->nvcc, job->error);
    job->scratch = job->program ? scratch_new(&job->arena, job->error) : NULL;
    return job->scratch;
}

// One that names no function is about the whole build.
static void take_notices(Job *job, Arena *arena)
{
    Bytes text;
    Error ignored;
    if (!file_read(&job->arena, job_path(job, "notices"), &text, &ignored))
        return;
    for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, "function '"))
            PUSH(arena, job->build->notices, arena_string(arena, line));
        else if (*line)
            PUSH(&job->arena, job->build->notes, arena_format(&job->arena, "ptxas says: %s", line));
}

static void take_tile_files(Job *job, Arena *arena)
{
    const char *toolkit = NULL;
    EACH (const char *, file, job->files_read)
        toolkit = !toolkit && ends_with(*file, "/cuda_tile.h") ? path_folder(&job->arena, *file) : toolkit;
    EACH (const char *, file, job->files_read)
        if (toolkit && !path_after(*file, toolkit))
            PUSH(arena, job->build->tile_files, arena_string(arena, *file));
}

bool job_finish(Job *job, bool ok, Arena *arena)
{
    ok = ok && (!arena || file_read(arena, job_path(job, "out.cubin"), &job->build->cubin, job->error));
    if (ok && arena) {
        take_notices(job, arena);
        take_tile_files(job, arena);
    }
    StringList notes = job->build->notes;
    job->build->notes = (StringList){0};
    EACH (const char *, note, notes)
        if (arena)
            PUSH(arena, job->build->notes, arena_string(arena, *note));
    if (job->scratch)
        scratch_remove(job->scratch);
    arena_free(&job->arena);
    return ok;
}

bool job_write_ptx(Job *job, Bytes ptx)
{
    return file_write(job_path(job, "input.ptx"), ptx_make_acceptable(&job->arena, ptx), job->error);
}

StringList job_dependencies(Job *job)
{
    Bytes list = string_bytes("");
    Error ignored;
    bool is_there = file_read(&job->arena, job_path(job, "dependencies"), &list, &ignored);
    const char *colon = is_there ? strstr((const char *)list.data, ": ") : NULL; // after make's target
    StringList paths = dependencies_split(&job->arena, colon ? colon + 1 : "");
    EACH (const char *, path, paths)
        *path = path_absolute(&job->arena, path_join(&job->arena, job->folder, *path));
    return paths;
}

static const char *arch_flag(Job *job, const char *input, const char *output)
{
    const char *real = arch_name(&job->arena, job->build->arch);
    if (!job->virtual_arch.sm || ends_with(input, ".ptx"))
        return arena_format(&job->arena, "-arch=%s", real);
    const char *virtual = arch_name(&job->arena, job->virtual_arch) + strlen("sm_");
    return ends_with(output, ".ptx") ? arena_format(&job->arena, "-arch=compute_%s", virtual)
                                     : arena_format(&job->arena, "-gencode=arch=compute_%s,code=%s", virtual, real);
}

Command job_command(Job *job, Tool tool, StringList flags, const char *input, const char *output)
{
    Arena *arena = &job->arena;
    Command command = {.folder = job->folder, .tmpdir = job->scratch, .deadline = job->options->deadline};
    PUSH(arena, command.words, job->program);
    PUSH(arena, command.words, arch_flag(job, input, output));
    bool stops_at_ptx = ends_with(output, ".ptx");
    if (stops_at_ptx) // nvcc would try ptxas on it even so
        PUSH(arena, command.words, "-Xptxas=--version");
    if (!job->flags.is_debug)
        PUSH(arena, command.words, "-lineinfo");
    if (job->build->is_unlinked)
        PUSH(arena, command.words, tool == TOOL_NVCC ? "-rdc=true" : "--compile-only");
    if (tool == TOOL_NVCC)
        PUSH(arena, command.words,
             stops_at_ptx               ? "-ptx"
             : ends_with(output, ".ii") ? "-cuda"
             : ends_with(output, ".i")  ? "-E"
                                        : "-cubin");
    if (tool == TOOL_NVCC && !ends_with(input, ".ptx"))
        PUSH(arena, command.words, "--x=cu");
    if (job->keeps_files) {
        PUSH(arena, command.words, "--keep");
        PUSH(arena, command.words, arena_format(arena, "--keep-dir=%s", job->scratch));
    }
    APPEND(arena, command.words, flags);
    PUSH(arena, command.words, input);
    PUSH(arena, command.words, "-o");
    PUSH(arena, command.words, job_path(job, output));
    return command;
}

// From lines such as "ptxas info    : (C7514) Potential Performance Loss: ...", one notice a line.
static Bytes performance_notices(Arena *arena, const char *errors)
{
    Text text = {.arena = arena};
    for (char *rest = arena_string(arena, errors), *line; (line = strsep(&rest, "\n"));) {
        const char *words = starts_with(line, "ptxas ") ? strstr(line, ": ") : NULL;
        if (words && (starts_with(words, ": (C") || strstr(words, "Performance ")))
            text_format(&text, "%s\n", words + strlen(": "));
    }
    return string_bytes(text_string(&text));
}

bool job_run(Job *job, Tool tool, StringList flags, const char *input, const char *output)
{
    Command command = job_command(job, tool, flags, input, output);
    StringList words = command.words;
    command.words = job->launcher;
    command.words.capacity = command.words.count; // so that it is copied
    APPEND(&job->arena, command.words, words);
    Outcome outcome;
    return tool_run_for_outcome(&job->arena, tool, &command, &outcome, job->error) &&
           file_write(job_path(job, "notices"), performance_notices(&job->arena, outcome.errors), job->error);
}

static bool needs_other_files(const Error *failure)
{
    return strstr(failure->message, "Unresolved extern") || strstr(failure->message, "requires separate compilation");
}

bool job_build(Job *job, CachedBuild *cached, BuildStep *attempt, const char *input)
{
    bool *is_unlinked = &job->build->is_unlinked;
    if (cached_build_restore(cached, is_unlinked, &job->files_read))
        return true;
    bool ok = attempt(job, input);
    if (!ok && needs_other_files(job->error)) {
        *is_unlinked = true;
        ok = attempt(job, input);
    }
    job->files_read = job_dependencies(job);
    if (ok)
        cached_build_save(cached, *is_unlinked);
    return ok;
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
    EACH (const NamedArch, named, flags->archs) {
        const Arch *arch = &named->real;
        int rank = gpu.sm && arch_runs_on(*arch, gpu) ? -arch->sm : abs(arch->sm - DEFAULT_SM);
        if (arch_is_supported(*arch) && rank < best_rank) {
            best = *arch;
            best_rank = rank;
        }
    }
    return best;
}

static void add_note(Job *job, const char *sentence)
{
    PUSH(&job->arena, job->build->notes, sentence);
}

// With arch=compute_80,code=sm_86, the source sees __CUDA_ARCH__ as 800.
static Arch virtual_arch_for(const Flags *flags, Arch real)
{
    Arch best = {0};
    EACH (const NamedArch, named, flags->archs) {
        Arch virtual = named->virtual.sm ? named->virtual : flags->virtual_arch.sm ? flags->virtual_arch : real;
        if (arch_equal(named->real, real) && virtual.sm > best.sm)
            best = virtual;
    }
    return best.sm < real.sm && arch_is_supported(best) ? best : (Arch){0};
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
    job->virtual_arch = virtual_arch_for(&job->flags, job->build->arch);
    if (job->flags.archs.count && !named.sm && !job->options->arch.sm)
        add_note(job, arena_format(&job->arena, "sm_%u, %s, is not supported: cuwhy reads sm_%d and later.",
                                   LAST(job->flags.archs).real.sm, named_by, OLDEST_SM));
}

// A database may come from another machine.
static void take_compiler(Job *job, const DatabaseEntry *entry)
{
    Arena *arena = &job->arena;
    if (entry->kind != COMPILER_NVCC) {
        job->other_compiler = path_base(entry->compiler);
        add_note(job, arena_format(arena, "the build uses %s, but this is nvcc's code, which may differ.",
                                   job->other_compiler));
    }
    if (!entry->nvcc || tool_is_chosen(job->options->nvcc))
        return;
    job->nvcc = program_in(arena, NULL, entry->nvcc);
    if (!job->nvcc && entry->kind == COMPILER_NVCC)
        add_note(job,
                 arena_format(arena, "the build's %s is not on this machine, so another nvcc was used.", entry->nvcc));
}

// Under --git their paths must lead into the checkout, as those of other flags do.
static bool take_over_variable(Job *job, const char *name)
{
    Arena *arena = &job->arena;
    StringList words = {0};
    if (!job->options->checkout.root || !getenv(name))
        return true;
    if (!job->launcher.count)
        PUSH(arena, job->launcher, "env");
    PUSH(arena, job->launcher, arena_format(arena, "--unset=%s", name));
    return (words_split(arena, getenv(name), &words, job->error) &&
            flags_add_from_build(arena, &job->flags, words, job->folder ? job->folder : ".", job->error)) ||
           fail_in(job->error, name);
}

static bool add_entry(Job *job, const char *path)
{
    DatabaseEntryList builds;
    if (!entry_flags_find_builds(&job->arena, path, job->options, &builds, job->error))
        return false;
    DatabaseEntry *entry = &builds.items[MIN(job->options->build_index, builds.count - 1)];
    job->folder = entry->folder;
    if (!take_over_variable(job, "NVCC_PREPEND_FLAGS") || !entry_flags_add(&job->arena, &job->flags, entry, job->error))
        return false;
    take_compiler(job, entry);
    return true;
}

static void note_left_out(Job *job)
{
    Text text = {.arena = &job->arena};
    EACH (const char *, word, job->flags.left_out)
        text_format(&text, "%s%s", list_separator(word - job->flags.left_out.items, job->flags.left_out.count), *word);
    if (text.size)
        add_note(job, arena_format(&job->arena, "compiled without %s, which cuwhy cannot hand to nvcc.", text.data));
}

// The user's include paths are searched first, and the user's macros and flags come last, so that all of them win.
bool job_gather_flags(Job *job, const char *path)
{
    Arena *arena = &job->arena;
    const BuildOptions *options = job->options;
    Flags *flags = &job->flags;
    *job->build = (Build){0};
    flags->unwanted = options->flags_removed;
    flags->checkout = options->checkout;
    PUSH(arena, flags->preprocessor, "-include"); // nvcc's own comes after the response file, too late for the others
    PUSH(arena, flags->preprocessor, "cuda_runtime.h");
    EACH (const char *const, include, options->includes)
        flags_add_path(arena, flags, "-I", NULL, *include);
    if (options->build_dir ? !add_entry(job, path) : !take_over_variable(job, "NVCC_PREPEND_FLAGS"))
        return false;
    EACH (const char *const, define, options->defines) {
        const char *word = arena_format(arena, "-D%s", *define);
        if (!flags_are_unwanted(flags, word))
            PUSH(arena, flags->preprocessor, word);
    }

    Flags from_build = *flags;
    flags->archs.count = flags->archs.capacity = 0;
    flags->virtual_arch = (Arch){0};
    if (!flags_add_from_user(arena, flags, options->flags, job->error))
        return false;
    flags->unwanted = (StringList){0};
    if (!flags_add_from_user(arena, flags, options->flags_added, job->error) ||
        !take_over_variable(job, "NVCC_APPEND_FLAGS"))
        return false;
    flags_settle(arena, flags, job->folder);
    note_left_out(job);
    bool user_names_arch = flags->archs.count;
    if (!user_names_arch) {
        flags->archs = from_build.archs;
        flags->virtual_arch = from_build.virtual_arch;
    }
    choose_source_arch(job, user_names_arch ? "named in --nvcc-flags" : "named in compile_commands.json");
    return true;
}

bool job_choose_ptx_arch(Job *job, Arch target)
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
