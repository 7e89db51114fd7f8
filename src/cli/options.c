// To add an option, write its row, and a setter if no kind of row fits. A setter's error says only what a right value
// looks like: the parser adds the option and the value.
#include "cli/options.h"

#include <ctype.h>

#include "base/words.h"
#include "commands/values.h"
#include "edits/edit.h"
#include "launch/written.h"
#include "model/gpu.h"
#include "replay/statistics.h"

enum { MOST_JOBS = 1024 };
enum { MOST_ROUNDS = 100000, MOST_SECONDS = 86400 };

// In the order of their enums.
static const char all_formats[] = "text|json|sarif|markdown|html|short|patch|trace";
static const char check_gates[] = "warning|note", run_gates[] = "warning|note|program",
                  diff_gates[] = "change|regression";

static bool set_block(Settings *settings, const char *value, Error *error)
{
    return launch_read_block(value, settings->launch.block, error);
}

static bool set_grid(Settings *settings, const char *value, Error *error)
{
    return launch_read_grid(value, settings->launch.grid, error);
}

static bool set_shared(Settings *settings, const char *value, Error *error)
{
    return launch_read_shared(value, &settings->launch, error);
}

static bool set_argument(Settings *settings, const char *value, Error *error)
{
    PUSH(settings->arena, settings->arguments, value);
    return launch_check_argument(value, error);
}

StringList option_gpu_words(Arena *arena)
{
    StringList words = {0};
    for (size_t i = 0; gpu_at(i); i++) {
        Text word = {.arena = arena};
        for (const char *at = gpu_at(i)->name; *at; at++)
            if (*at != ' ')
                text_format(&word, "%c", tolower((unsigned char)*at));
        PUSH(arena, words, word.data);
    }
    return words;
}

static bool set_gpu(Settings *settings, const char *value, Error *error)
{
    const Gpu *gpu = gpu_named(value);
    StringList words = option_gpu_words(settings->arena);
    Text choices = {.arena = settings->arena};
    for (uint32_t i = 0; i < words.count; i++) {
        gpu = strcasecmp(value, words.items[i]) ? gpu : gpu_at(i);
        text_format(&choices, "%s%s", i ? "|" : "", words.items[i]);
    }
    if (!gpu)
        return fail(error, "choose one of %s, or give another card's architecture with --arch", choices.data);
    settings->launch.gpu = gpu;
    if (!settings->has_arch)
        settings->input.build.arch = (Arch){.sm = (uint16_t)gpu->sm};
    return true;
}

static bool set_build_cache(Settings *settings, const char *value, Error *error)
{
    settings->input.build.cache.folder = strcmp(value, "off") != 0 ? value : NULL;
    return *value || fail(error, "give a folder, or off");
}

static bool set_index(Settings *settings, const char *value, Error *error)
{
    settings->has_index = true;
    return value_read_number(value, 0, UINT32_MAX, &settings->index, error);
}

static bool set_budget(Settings *settings, const char *value, Error *error)
{
    settings->has_budget = true;
    return value_read_real(value, &settings->method.budget) ||
           fail(error, "give a number of seconds, such as 10 or 0.5");
}

static bool set_after(Settings *settings, const char *value, Error *error)
{
    return value_read_duration(value, &settings->window.after, error);
}

static bool set_window(Settings *settings, const char *value, Error *error)
{
    return value_read_duration(value, &settings->window.length, error) &&
           (settings->window.length > 0 || fail(error, "give a time above 0"));
}

static bool set_tolerance(Settings *settings, const char *value, Error *error)
{
    return value_read_real(value, &settings->method.tolerance) ||
           fail(error, "give a relative error, such as 1e-4 or 0");
}

static bool set_accepted(Settings *settings, const char *value, Error *error)
{
    unsigned position = 0;
    PUSH(settings->arena, settings->accepted_kinds, value);
    return value_read_choice(value, "all|" EDIT_KINDS, &position, error);
}

static bool set_only(Settings *settings, const char *value, Error *error)
{
    if (!value_read_number(value, 1, UINT32_MAX, &settings->only, error))
        return fail(error, "give the number of an input, counted from 1");
    settings->highest_only = MAX(settings->highest_only, settings->only);
    return true;
}

// Those after --only take the place of the common ones.
static bool set_launch(Settings *settings, const char *value, Error *error)
{
    (void)error;
    if (settings->launch_file && settings->launch_only == settings->only) {
        PUSH(settings->arena, settings->other_launch_files, value);
        return true;
    }
    settings->launch_file = value;
    settings->other_launch_files = (StringList){0};
    settings->launch_only = settings->only;
    return true;
}

static bool set_lines(Settings *settings, const char *value, Error *error)
{
    return value_read_lines(settings->arena, value, &settings->annotation, error);
}

static bool read_gate(Settings *settings, const char *value, const char *choices, FailOn first, Error *error)
{
    unsigned position = 0;
    if (!value_read_choice(value, choices, &position, error))
        return false;
    settings->fail_on = first + position;
    return true;
}

static bool set_check_gate(Settings *settings, const char *value, Error *error)
{
    return read_gate(settings, value, check_gates, FAIL_ON_WARNING, error);
}

static bool set_run_gate(Settings *settings, const char *value, Error *error)
{
    return read_gate(settings, value, run_gates, FAIL_ON_WARNING, error);
}

static bool set_diff_gate(Settings *settings, const char *value, Error *error)
{
    return read_gate(settings, value, diff_gates, FAIL_ON_CHANGE, error);
}

// Each command offers some of the formats.
static bool set_format(Settings *settings, const char *value, const char *offered, Error *error)
{
    unsigned position = 0;
    return value_read_choice(value, offered, &position, error) &&
           value_read_choice(value, all_formats, &settings->format, error);
}

static bool set_arch(Settings *settings, const char *value, Error *error)
{
    settings->has_arch = true;
    return arch_parse(value, &settings->input.build.arch, error);
}

static bool set_nvcc_flags(Settings *settings, const char *value, Error *error)
{
    return words_split(settings->arena, value, &settings->input.build.flags, error);
}

#define FLAG(field) OPTION_FLAG, .offset = offsetof(Settings, field)
#define STRING(field) OPTION_STRING, .offset = offsetof(Settings, field)
#define STRINGS(field) OPTION_STRINGS, .offset = offsetof(Settings, field)
#define NUMBER(field, low, high) OPTION_NUMBER, .offset = offsetof(Settings, field), .least = (low), .most = (high)
#define SIZE(field) OPTION_SIZE, .offset = offsetof(Settings, field)
#define CHOICE(field) OPTION_CHOICE, .offset = offsetof(Settings, field) // the choices are in the order of its enum
#define FORMATS "the report's format (default: text)", .kind = OPTION_FORMAT
#define PARSED(setter) OPTION_PARSED, .set = (setter)

// clang-format off
const Option option_table[] = {
    {GROUP_CHECK, NULL, "--all", NULL, "list every kernel, even with no findings or repeated ones", FLAG(lists_all)},
    {GROUP_CHECK, NULL, "--fail-on", check_gates, "exit with 1 on a finding of this level or above",
     PARSED(set_check_gate)},
    {GROUP_CHECK, NULL, "--baseline", "FILE", "report, and fail on, only what is new or worse than there",
     STRING(baseline)},
    {GROUP_CHECK, NULL, "--write-baseline", "FILE", "record the findings and resources of every kernel",
     STRING(new_baseline)},
    {GROUP_CHECK, NULL, "--debug", NULL, "print what each analysis found, to stderr", FLAG(wants_debug)},

    {GROUP_DIFF, NULL, "--git", "REV", "compare FILE at this revision with the working copy", STRING(git_revision)},
    {GROUP_DIFF, NULL, "--only", "N", "the build and launch options after it are for input N alone",
     PARSED(set_only)},
    {GROUP_DIFF, NULL, "--sass", NULL, "show the instructions that changed", FLAG(wants_sass)},
    {GROUP_DIFF, NULL, "--all", NULL, "list every kernel, however many", FLAG(lists_all)},
    {GROUP_DIFF, NULL, "--fail-on", diff_gates, "exit with 1 on any change, or on one for the worse",
     PARSED(set_diff_gate)},

    {GROUP_SHOW, NULL, "--counts", NULL, "only how many instructions each line became", FLAG(counts_only)},
    {GROUP_SHOW, NULL, "--lines", "[FILE:]A[-B]", "only these lines, and what is inlined there", PARSED(set_lines)},
    {GROUP_SHOW, NULL, "--order", "source|code", "by source line (the default), or as the code lies",
     CHOICE(annotation.order)},

    {GROUP_PROFILE, NULL, "--launch", "FILE", "a launch that `cuwhy capture` saved, in place of -- PROGRAM",
     STRING(launch_file)},
    {GROUP_PROFILE, NULL, "--all", NULL, "profile and list every kernel, line and finding", FLAG(lists_all)},
    {GROUP_PROFILE, NULL, "--no-counters", NULL, "do without hardware counters, even where they are allowed",
     FLAG(avoids_counters)},
    {GROUP_PROFILE, NULL, "--budget", "SECONDS", "for all the replays (default: 60)", PARSED(set_budget)},
    {GROUP_PROFILE, NULL, "--max-size", "BYTES", "leave out a launch that reaches more than this (default: 4G)",
     SIZE(max_size)},

    {GROUP_RUN, NULL, "--all", NULL, "list every kernel, however many", FLAG(lists_all)},
    {GROUP_RUN, NULL, "--fail-on", run_gates,
     "exit with 1 on a kernel's finding of this level or above; program: on any warning, the host's too",
     PARSED(set_run_gate)},
    {GROUP_RUN, NULL, "--debug", NULL, "print what each analysis found, to stderr", FLAG(wants_debug)},

    {GROUP_WINDOW, NULL, "--after", "TIME", "start watching then, such as 30s or 5m", PARSED(set_after)},
    {GROUP_WINDOW, NULL, "--for", "TIME", "watch this long, then report while the program goes on", PARSED(set_window)},
    {GROUP_WINDOW, NULL, "--stop", NULL, "end the program when that time is up", FLAG(window.stops)},

    {GROUP_FIX, NULL, "--apply", NULL, "write the patch to your files", FLAG(applies_patch)},
    {GROUP_FIX, NULL, "--accept", "KIND", "let --apply write what this kind of edit assumes, or all; may be repeated",
     PARSED(set_accepted)},
    {GROUP_FIX, NULL, "--safe", NULL, "only edits that assume nothing and keep the rounding", FLAG(is_safe_only)},
    {GROUP_FIX, NULL, "--tolerance", "ERROR", "allow edits that change results by up to this, relatively",
     PARSED(set_tolerance)},
    {GROUP_FIX, NULL, "--type", ELEMENT_TYPE_NAMES, "what the floating-point outputs hold (default: from the kernel)",
     CHOICE(method.type)},
    {GROUP_FIX, NULL, "--budget", "SECONDS", "for the whole search (default: 300)", PARSED(set_budget)},
    {GROUP_FIX, NULL, "--build", "COMMAND", "rebuilds the program in a copy of this folder (default: nvcc on FILE.cu)",
     STRING(build_command)},
    {GROUP_FIX, NULL, "--debug", NULL, "print each variant's time and verdict, to stderr", FLAG(wants_debug)},
    {GROUP_FIX, NULL, "--format", "text|json|markdown|html|patch", "the report's format, or the patch alone (default: text)",
     .kind = OPTION_FORMAT},

    {GROUP_DOCTOR, NULL, "--nvcc", "PATH", "the compiler to examine", STRING(input.build.nvcc)},
    {GROUP_DOCTOR, NULL, "--timeout", "SECONDS", "the limit for each thing tried (default: 30)",
     NUMBER(trial_seconds, 1, MOST_SECONDS)},

    {GROUP_COST, NULL, "--dry-run", NULL, "build the variants and count their instructions, with no GPU",
     FLAG(is_dry_run)},
    {GROUP_REPLAY, NULL, "--launch", "FILE", "a launch that `cuwhy capture` saved, in place of -- PROGRAM",
     PARSED(set_launch)},
    {GROUP_CAPTURE, NULL, "--index", "N", "the kernel's Nth launch, from 0 (default: the costliest)",
     PARSED(set_index)},
    {GROUP_CAPTURE, NULL, "--max-size", "BYTES", "refuse a launch that reaches more than this (default: 4G)",
     SIZE(max_size)},

    {GROUP_BENCH, NULL, "--git", "REV", "time FILE at this revision against the working copy", STRING(git_revision)},
    {GROUP_BENCH, NULL, "--only", "N", "the build and launch options after it are for input N alone",
     PARSED(set_only)},
    {GROUP_TIMING, NULL, "--cache", "warm|cold", "the L2 cache before each launch (default: warm)",
     CHOICE(method.cache)},
    {GROUP_TIMING, NULL, "--budget", "SECONDS", "stop timing then, clear or not (default: 3)", PARSED(set_budget)},
    {GROUP_TIMING, NULL, "--rounds", "N", "time each build exactly this often, 8 or more",
     NUMBER(method.rounds, FEWEST_ROUNDS, MOST_ROUNDS)},
    {GROUP_TIMING, NULL, "--timeout", "SECONDS", "the limit for one launch (default: 10)",
     NUMBER(method.timeout, 1, MOST_SECONDS)},
    {GROUP_TIMING, NULL, "--seed", "N", "for the random order of launches (default: 1)",
     NUMBER(method.seed, 0, UINT32_MAX)},
    {GROUP_BENCH, NULL, "--force", NULL, "time identical builds too", FLAG(forces_timing)},
    {GROUP_BENCH, NULL, "--type", ELEMENT_TYPE_NAMES, "what the floating-point outputs hold (default: from the kernel)",
     CHOICE(method.type)},
    {GROUP_BENCH, NULL, "--tolerance", "ERROR", "the relative error that is still close (f32: 1e-5)",
     PARSED(set_tolerance)},
    {GROUP_BENCH, NULL, "--counters", NULL, "add hardware counters for each source line", FLAG(wants_counters)},

    {GROUP_LAUNCH, NULL, "--block", "X[,Y[,Z]]", "threads in a block (default: from the launch, else assumed)",
     PARSED(set_block)},
    {GROUP_LAUNCH, NULL, "--grid", "X[,Y[,Z]]", "blocks in the grid", PARSED(set_grid)},
    {GROUP_LAUNCH, NULL, "--shared", "BYTES", "dynamic shared memory for each block", PARSED(set_shared)},
    {GROUP_MODEL, NULL, "--arg", "NAME=VALUE", "an argument's value, by name or position from 1; may be repeated",
     PARSED(set_argument)},
    {GROUP_MODEL, NULL, "--gpu", "GPU", "the GPU to model, and without --arch, to compile for", PARSED(set_gpu)},

    {GROUP_KERNEL, NULL, "--kernel", "GLOB", "only the kernels whose name matches; may be repeated",
     STRINGS(input.kernel_globs)},
    {GROUP_BUILD, NULL, "--arch", "sm_NN", "the architecture (default: this machine's GPU, else sm_90)",
     PARSED(set_arch)},
    {GROUP_BUILD, "-I", NULL, "DIR", "look for headers here too", STRINGS(input.build.includes)},
    {GROUP_BUILD, "-D", NULL, "NAME[=VALUE]", "define a macro", STRINGS(input.build.defines)},
    {GROUP_BUILD, NULL, "--nvcc-flags", "'FLAGS'", "more flags for nvcc", PARSED(set_nvcc_flags)},
    {GROUP_BUILD, "-p", NULL, "BUILD_DIR", "take each file's flags from compile_commands.json there",
     STRING(input.build.build_dir)},
    {GROUP_BUILD, NULL, "--nvcc", "PATH", "the compiler to use", STRING(input.build.nvcc)},
    {GROUP_BUILD, NULL, "--build-cache", "DIR|off", "where compilations are kept (default: ~/.cache/cuwhy)",
     PARSED(set_build_cache)},
    {GROUP_BUILD, NULL, "--build-cache-size", "N", "the most bytes to keep there (default: 512M)",
     SIZE(input.build.cache.most_bytes)},
    {GROUP_JOBS, "-j", "--jobs", "N", "threads to work on (default: all cores)", NUMBER(input.jobs, 1, MOST_JOBS)},

    {GROUP_REPORT, NULL, "--format", "text|json|sarif|markdown|html|short", FORMATS},
    {GROUP_RUN_REPORT, NULL, "--format", "text|json|markdown|html|short|trace",
     "the report's format, or the timeline for Perfetto (default: text)", .kind = OPTION_FORMAT},
    {GROUP_TIMED_REPORT, NULL, "--format", "text|json|markdown|html", FORMATS},
    {GROUP_PLAIN_REPORT, NULL, "--format", "text|json", FORMATS},

    {GROUP_GENERAL, "-o", "--output", "FILE", "write to this file in place of stdout", STRING(output)},
    {GROUP_GENERAL, NULL, "--color", "auto|always|never", "default: on a terminal, unless NO_COLOR is set",
     CHOICE(color)},
    {GROUP_GENERAL, "-h", "--help", NULL, "print this help", FLAG(wants_help)},
    {GROUP_GENERAL, NULL, "--version", NULL, "print the version", FLAG(wants_version)},
    {0},
};
// clang-format on

const Option *option_in_groups(const Option *option, unsigned groups)
{
    for (const Option *row = option_table; row->group; row++)
        if (row->group & groups && (row == option || (row->name && option->name && !strcmp(row->name, option->name))))
            return row;
    return NULL;
}

OptionList options_of_groups(Arena *arena, unsigned groups)
{
    OptionList options = {0};
    for (const Option *option = option_table; option->group; option++)
        if (option_in_groups(option, groups) == option)
            PUSH(arena, options, option);
    return options;
}

const char *option_spelling(const Option *option)
{
    return option->name ? option->name : option->letter;
}

const char *option_names(Arena *arena, const Option *option)
{
    return option->letter && option->name ? arena_format(arena, "%s, %s", option->letter, option->name)
                                          : option_spelling(option);
}

bool options_read_environment(Settings *settings, Error *error)
{
    const char *folder = getenv("CUWHY_BUILD_CACHE"), *size = getenv("CUWHY_BUILD_CACHE_SIZE");
    CacheOptions *cache = &settings->input.build.cache;
    *cache = (CacheOptions){cache_default_folder(settings->arena), DEFAULT_CACHE_BYTES};
    if (folder && *folder)
        set_build_cache(settings, folder, error);
    return !size || !*size || value_read_size(size, &cache->most_bytes, error) ||
           fail_in(error, "CUWHY_BUILD_CACHE_SIZE");
}

bool option_apply(const Option *option, Settings *settings, const char *value, Error *error)
{
    void *field = (char *)settings + option->offset;
    switch (option->kind) {
    case OPTION_FLAG: *(bool *)field = true; break;
    case OPTION_STRING: *(const char **)field = value; break;
    case OPTION_STRINGS: PUSH(settings->arena, *(StringList *)field, value); break;
    case OPTION_NUMBER: return value_read_number(value, option->least, option->most, field, error);
    case OPTION_SIZE: return value_read_size(value, field, error);
    case OPTION_CHOICE: return value_read_choice(value, option->value, field, error);
    case OPTION_FORMAT: return set_format(settings, value, option->value, error);
    case OPTION_PARSED: return option->set(settings, value, error);
    }
    return true;
}

const char *option_group_title(OptionGroup group)
{
    switch (group) {
    case GROUP_RUN:
    case GROUP_CHECK: return "What to list, and when to fail";
    case GROUP_PROFILE: return "What to measure";
    case GROUP_WINDOW: return "Which part of a long run";
    case GROUP_DIFF: return "What to compare, and when to fail";
    case GROUP_FIX: return "What to try, and what to do with it";
    case GROUP_DOCTOR: return "What to examine";
    case GROUP_COST:
    case GROUP_REPLAY:
    case GROUP_CAPTURE: return "Which launch";
    case GROUP_TIMING:
    case GROUP_BENCH: return "How to time and compare";
    case GROUP_MODEL:
    case GROUP_LAUNCH: return "How the kernel is launched";
    case GROUP_KERNEL: return "Which kernels";
    case GROUP_BUILD: return "How to compile";
    case GROUP_JOBS:
    case GROUP_REPORT:
    case GROUP_RUN_REPORT:
    case GROUP_TIMED_REPORT:
    case GROUP_PLAIN_REPORT:
    case GROUP_GENERAL: return "General";
    default: return "What to list";
    }
}
