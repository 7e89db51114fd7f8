#include "toolchain/job_setup.h"

#include "toolchain/database.h"
#include "toolchain/local_gpu.h"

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
bool job_gather_flags(Job *job, const char *path)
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
    const char *listed = options->flags_lender ? options->flags_lender : path;
    if (options->build_dir && (!database_find(arena, options->build_dir, listed, &entry, job->error) ||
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
