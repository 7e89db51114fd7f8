// To add an option, write its row, and a setter if its value needs parsing. A setter's error says only what a right
// value looks like: the parser adds the option and the value.
#include "cli/options.h"

#include <ctype.h>
#include <math.h>

#include "base/words.h"
#include "experiment/statistics.h"

enum { MOST_THREADS = 1024, MOST_THREADS_IN_Z = 64, MOST_JOBS = 1024 };
enum { MOST_ROUNDS = 100000, MOST_SECONDS = 86400 };

static bool take_number(const char **at, uint32_t *number)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end = NULL;
    unsigned long long value = strtoull(*at, &end, 10);
    *at = end;
    *number = (uint32_t)value;
    return value <= UINT32_MAX;
}

static bool take_one_of(const char **at, const char *characters)
{
    bool found = **at && strchr(characters, **at);
    *at += found;
    return found;
}

static bool read_shape(const char *value, uint32_t shape[3], Error *error)
{
    shape[1] = shape[2] = 1;
    for (int i = 0; i < 3 && take_number(&value, &shape[i]) && shape[i]; i++) {
        if (!*value)
            return true;
        if (!take_one_of(&value, ",x"))
            break;
    }
    return fail(error, "give one to three positive numbers, such as 256 or 32,8");
}

static bool set_block(Settings *settings, const char *value, Error *error)
{
    uint32_t *block = settings->launch.block;
    if (!read_shape(value, block, error))
        return false;
    if ((double)block[0] * block[1] * block[2] > MOST_THREADS || block[2] > MOST_THREADS_IN_Z)
        return fail(error, "a block holds at most %d threads, and at most %d along z", MOST_THREADS, MOST_THREADS_IN_Z);
    return true;
}

static bool set_grid(Settings *settings, const char *value, Error *error)
{
    return read_shape(value, settings->launch.grid, error);
}

static bool set_shared(Settings *settings, const char *value, Error *error)
{
    uint32_t count = 0;
    bool is_number = take_number(&value, &count);
    uint64_t bytes = take_one_of(&value, "kK") ? 1024ULL * count : count;
    if (!is_number || *value || bytes > INT32_MAX)
        return fail(error, "give a number of bytes, such as 49152 or 48K");
    settings->launch.shared_bytes = (uint32_t)bytes;
    settings->launch.has_shared_bytes = true;
    return true;
}

static bool read_size(const char *value, uint64_t *size, Error *error)
{
    char *unit = NULL;
    uint64_t count = isdigit((unsigned char)*value) ? strtoull(value, &unit, 10) : 0;
    const char *units = "KMG", *found = count && *unit ? strchr(units, toupper((unsigned char)*unit)) : NULL;
    unsigned shift = found ? 10 * (unsigned)(found - units + 1) : 0;
    if (!count || unit[found != NULL] || count > (uint64_t)INT64_MAX >> shift)
        return fail(error, "give a number of bytes, such as 500M or 8G");
    *size = count << shift;
    return true;
}

static bool set_max_size(Settings *settings, const char *value, Error *error)
{
    return read_size(value, &settings->max_size, error);
}

static bool set_build_cache(Settings *settings, const char *value, Error *error)
{
    settings->input.build.cache.folder = strcmp(value, "off") != 0 ? value : NULL;
    return *value || fail(error, "give a folder, or off");
}

static bool set_build_cache_size(Settings *settings, const char *value, Error *error)
{
    return read_size(value, &settings->input.build.cache.most_bytes, error);
}

bool options_read_environment(Settings *settings, Error *error)
{
    const char *folder = getenv("CUWHY_BUILD_CACHE"), *size = getenv("CUWHY_BUILD_CACHE_SIZE");
    settings->input.build.cache = (CacheOptions){cache_default_folder(settings->arena), DEFAULT_CACHE_BYTES};
    if (folder && *folder)
        set_build_cache(settings, folder, error);
    return !size || !*size || set_build_cache_size(settings, size, error) || fail_in(error, "CUWHY_BUILD_CACHE_SIZE");
}

static bool read_number(const char *value, uint32_t least, uint32_t most, uint32_t *number, Error *error)
{
    if (!take_number(&value, number) || *value || *number < least || *number > most)
        return fail(error, "give a number from %u to %u", least, most);
    return true;
}

static bool set_jobs(Settings *settings, const char *value, Error *error)
{
    return read_number(value, 1, MOST_JOBS, &settings->input.jobs, error);
}

static bool set_index(Settings *settings, const char *value, Error *error)
{
    settings->has_index = true;
    return read_number(value, 0, UINT32_MAX, &settings->index, error);
}

static bool set_rounds(Settings *settings, const char *value, Error *error)
{
    return read_number(value, FEWEST_ROUNDS, MOST_ROUNDS, &settings->method.rounds, error);
}

static bool set_timeout(Settings *settings, const char *value, Error *error)
{
    return read_number(value, 1, MOST_SECONDS, &settings->method.timeout, error);
}

static bool set_seed(Settings *settings, const char *value, Error *error)
{
    return read_number(value, 0, UINT32_MAX, &settings->method.seed, error);
}

static bool read_real(const char *value, double *number)
{
    char *end = NULL;
    *number = strtod(value, &end);
    return end != value && !*end && isfinite(*number) && *number >= 0;
}

static bool set_budget(Settings *settings, const char *value, Error *error)
{
    settings->has_budget = true;
    return read_real(value, &settings->method.budget) || fail(error, "give a number of seconds, such as 10 or 0.5");
}

static bool set_tolerance(Settings *settings, const char *value, Error *error)
{
    return read_real(value, &settings->method.tolerance) || fail(error, "give a relative error, such as 1e-4 or 0");
}

static bool set_only(Settings *settings, const char *value, Error *error)
{
    if (!take_number(&value, &settings->only) || *value || !settings->only)
        return fail(error, "give the number of an input, counted from 1");
    settings->highest_only = MAX(settings->highest_only, settings->only);
    return true;
}

static bool set_lines(Settings *settings, const char *value, Error *error)
{
    const char *colon = strrchr(value, ':'), *at = colon ? colon + 1 : value;
    while (starts_with(value, "./"))
        value += 2;
    LineRange range = {.file = colon ? arena_copy(settings->arena, value, (size_t)(colon - value)) : NULL};
    while (take_number(&at, &range.first) && range.first) {
        range.last = range.first;
        if (take_one_of(&at, "-") && (!take_number(&at, &range.last) || range.last < range.first))
            break;
        PUSH(settings->arena, settings->annotation.ranges, range);
        if (!*at)
            return true;
        if (!take_one_of(&at, ","))
            break;
    }
    return fail(error, "give lines such as 17, 10-20,31 or tile.cuh:10-20");
}

// The value's position among the choices, which are written as in --help: "auto|always|never".
static bool read_choice(const char *value, const char *choices, unsigned *position, Error *error)
{
    *position = 0;
    for (const char *at = choices; *at; ++*position) {
        size_t size = strcspn(at, "|");
        if (size == strlen(value) && starts_with(at, value))
            return true;
        at += size + (at[size] == '|');
    }
    return fail(error, "choose one of %s", choices);
}

// In the order of their enums.
static const char all_formats[] = "text|json|sarif|markdown|html|short|patch";
static const char colors[] = "auto|always|never", orders[] = "source|code";
static const char check_gates[] = "warning|note", diff_gates[] = "change|regression";
static const char caches[] = "warm|cold", types[] = ELEMENT_TYPE_NAMES;

static bool read_gate(Settings *settings, const char *value, const char *choices, FailOn first, Error *error)
{
    unsigned position = 0;
    if (!read_choice(value, choices, &position, error))
        return false;
    settings->fail_on = first + position;
    return true;
}

static bool set_check_gate(Settings *settings, const char *value, Error *error)
{
    return read_gate(settings, value, check_gates, FAIL_ON_WARNING, error);
}

static bool set_diff_gate(Settings *settings, const char *value, Error *error)
{
    return read_gate(settings, value, diff_gates, FAIL_ON_CHANGE, error);
}

// Each command offers some of the formats.
static bool set_format(Settings *settings, const char *value, const char *offered, Error *error)
{
    unsigned position = 0;
    return read_choice(value, offered, &position, error) && read_choice(value, all_formats, &settings->format, error);
}

static bool set_color(Settings *settings, const char *value, Error *error)
{
    return read_choice(value, colors, &settings->color, error);
}

static bool set_order(Settings *settings, const char *value, Error *error)
{
    return read_choice(value, orders, &settings->annotation.order, error);
}

static bool set_cache(Settings *settings, const char *value, Error *error)
{
    return read_choice(value, caches, &settings->method.cache, error);
}

static bool set_type(Settings *settings, const char *value, Error *error)
{
    return read_choice(value, types, &settings->method.type, error);
}

static bool set_arch(Settings *settings, const char *value, Error *error)
{
    return arch_parse(value, &settings->input.build.arch, error);
}

static bool set_nvcc_flags(Settings *settings, const char *value, Error *error)
{
    return words_split(settings->arena, value, &settings->input.build.flags, error);
}

#define FLAG(field) OPTION_FLAG, .offset = offsetof(Settings, field)
#define STRING(field) OPTION_STRING, .offset = offsetof(Settings, field)
#define STRINGS(field) OPTION_STRINGS, .offset = offsetof(Settings, field)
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

    {GROUP_DIFF, NULL, "--git", "REV", "compare FILE at this revision with the working copy", STRING(git_revision)},
    {GROUP_DIFF, NULL, "--only", "N", "the build and launch options after it are for input N alone",
     PARSED(set_only)},
    {GROUP_DIFF, NULL, "--sass", NULL, "show the instructions that changed", FLAG(wants_sass)},
    {GROUP_DIFF, NULL, "--all", NULL, "list every kernel, however many", FLAG(lists_all)},
    {GROUP_DIFF, NULL, "--fail-on", diff_gates, "exit with 1 on any change, or on one for the worse",
     PARSED(set_diff_gate)},

    {GROUP_SHOW, NULL, "--counts", NULL, "only how many instructions each line became", FLAG(counts_only)},
    {GROUP_SHOW, NULL, "--lines", "[FILE:]A[-B]", "only these lines, and what is inlined there", PARSED(set_lines)},
    {GROUP_SHOW, NULL, "--order", orders, "by source line (the default), or as the code lies", PARSED(set_order)},

    {GROUP_RUN, NULL, "--all", NULL, "list every kernel, however many", FLAG(lists_all)},
    {GROUP_RUN, NULL, "--fail-on", check_gates, "exit with 1 on a finding of this level or above",
     PARSED(set_check_gate)},

    {GROUP_FIX, NULL, "--apply", NULL, "write the patch to your files", FLAG(applies_patch)},
    {GROUP_FIX, NULL, "--safe", NULL, "only edits that assume nothing and keep the rounding", FLAG(is_safe_only)},
    {GROUP_FIX, NULL, "--tolerance", "ERROR", "allow edits that change results by up to this, relatively",
     PARSED(set_tolerance)},
    {GROUP_FIX, NULL, "--type", types, "what the outputs hold (default: f32)", PARSED(set_type)},
    {GROUP_FIX, NULL, "--budget", "SECONDS", "for the whole search (default: 300)", PARSED(set_budget)},
    {GROUP_FIX, NULL, "--format", "text|json|patch|html", "the report's format, or the patch alone (default: text)",
     .kind = OPTION_FORMAT},

    {GROUP_COST, NULL, "--dry-run", NULL, "build the variants and count their instructions, with no GPU",
     FLAG(is_dry_run)},
    {GROUP_REPLAY, NULL, "--launch", "FILE", "a launch that `cuwhy capture` saved, in place of -- PROGRAM",
     STRING(launch_file)},
    {GROUP_CAPTURE, NULL, "--index", "N", "the kernel's Nth launch, from 0 (default: the costliest)",
     PARSED(set_index)},
    {GROUP_CAPTURE, NULL, "--max-size", "BYTES", "refuse a launch that reaches more memory than this",
     PARSED(set_max_size)},

    {GROUP_BENCH, NULL, "--only", "N", "the build and launch options after it are for input N alone",
     PARSED(set_only)},
    {GROUP_TIMING, NULL, "--cache", caches, "the L2 cache before each launch (default: warm)", PARSED(set_cache)},
    {GROUP_TIMING, NULL, "--budget", "SECONDS", "stop timing then, clear or not (default: 3)", PARSED(set_budget)},
    {GROUP_TIMING, NULL, "--rounds", "N", "time each build exactly this often", PARSED(set_rounds)},
    {GROUP_TIMING, NULL, "--timeout", "SECONDS", "the limit for one launch (default: 10)", PARSED(set_timeout)},
    {GROUP_TIMING, NULL, "--seed", "N", "for the random order of launches (default: 1)", PARSED(set_seed)},
    {GROUP_BENCH, NULL, "--force", NULL, "time identical builds too", FLAG(forces_timing)},
    {GROUP_BENCH, NULL, "--type", types, "what the outputs hold (default: f32)", PARSED(set_type)},
    {GROUP_BENCH, NULL, "--tolerance", "ERROR", "the relative error that is still close (f32: 1e-5)",
     PARSED(set_tolerance)},
    {GROUP_BENCH, NULL, "--counters", NULL, "add hardware counters for each source line", FLAG(wants_counters)},

    {GROUP_LAUNCH, NULL, "--block", "X[,Y[,Z]]", "threads in a block (default: launch bounds, else assumed)",
     PARSED(set_block)},
    {GROUP_LAUNCH, NULL, "--grid", "X[,Y[,Z]]", "blocks in the grid", PARSED(set_grid)},
    {GROUP_LAUNCH, NULL, "--shared", "BYTES", "dynamic shared memory for each block", PARSED(set_shared)},

    {GROUP_READ, NULL, "--kernel", "GLOB", "only the kernels whose name matches; may be repeated",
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
     PARSED(set_build_cache_size)},
    {GROUP_READ, "-j", "--jobs", "N", "threads to work on (default: all cores)", PARSED(set_jobs)},

    {GROUP_REPORT, NULL, "--format", "text|json|sarif|markdown|html|short", FORMATS},
    {GROUP_RUN_REPORT, NULL, "--format", "text|json|html|short", FORMATS},
    {GROUP_TIMED_REPORT, NULL, "--format", "text|json|html", FORMATS},
    {GROUP_PLAIN_REPORT, NULL, "--format", "text|json", FORMATS},

    {GROUP_GENERAL, "-o", "--output", "FILE", "write to this file in place of stdout", STRING(output)},
    {GROUP_GENERAL, NULL, "--color", colors, "default: on a terminal, unless NO_COLOR is set", PARSED(set_color)},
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

bool option_apply(const Option *option, Settings *settings, const char *value, Error *error)
{
    void *field = (char *)settings + option->offset;
    switch (option->kind) {
    case OPTION_FLAG: *(bool *)field = true; break;
    case OPTION_STRING: *(const char **)field = value; break;
    case OPTION_STRINGS: PUSH(settings->arena, *(StringList *)field, value); break;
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
    case GROUP_DIFF: return "What to compare, and when to fail";
    case GROUP_FIX: return "What to try, and what to do with it";
    case GROUP_COST:
    case GROUP_REPLAY:
    case GROUP_CAPTURE: return "Which launch";
    case GROUP_TIMING:
    case GROUP_BENCH: return "How to time and compare";
    case GROUP_LAUNCH: return "How the kernel is launched";
    case GROUP_READ:
    case GROUP_BUILD: return "What to read, and how to compile it";
    case GROUP_REPORT:
    case GROUP_RUN_REPORT:
    case GROUP_TIMED_REPORT:
    case GROUP_PLAIN_REPORT:
    case GROUP_GENERAL: return "Output";
    default: return "What to list";
    }
}
