// To add an option, write its row, and a setter if its value needs parsing. A setter's error says only what a right
// value looks like: the parser adds the option and the value.
#include "cli/options.h"

#include <ctype.h>

#include "base/words.h"

enum { MOST_THREADS = 1024, MOST_THREADS_IN_Z = 64, MOST_JOBS = 1024 };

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

static bool set_jobs(Settings *settings, const char *value, Error *error)
{
    uint32_t jobs = 0;
    if (!take_number(&value, &jobs) || *value || !jobs || jobs > MOST_JOBS)
        return fail(error, "give a number from 1 to %d", MOST_JOBS);
    settings->input.jobs = jobs;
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
static const char formats[] = "text|json", colors[] = "auto|always|never", orders[] = "source|code";

static bool set_format(Settings *settings, const char *value, Error *error)
{
    return read_choice(value, formats, &settings->format, error);
}

static bool set_color(Settings *settings, const char *value, Error *error)
{
    return read_choice(value, colors, &settings->color, error);
}

static bool set_order(Settings *settings, const char *value, Error *error)
{
    return read_choice(value, orders, &settings->annotation.order, error);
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
#define PARSED(setter) OPTION_PARSED, .set = (setter)

// clang-format off
const Option option_table[] = {
    {GROUP_CHECK, NULL, "--all", NULL, "list the kernels without findings too, however many", FLAG(lists_all)},

    {GROUP_SHOW, NULL, "--counts", NULL, "only how many instructions each line became", FLAG(counts_only)},
    {GROUP_SHOW, NULL, "--lines", "[FILE:]A[-B]", "only these lines, and what is inlined there", PARSED(set_lines)},
    {GROUP_SHOW, NULL, "--order", orders, "by source line (the default), or as the code lies", PARSED(set_order)},

    {GROUP_LAUNCH, NULL, "--block", "X[,Y[,Z]]", "threads in a block (default: launch bounds, else assumed)",
     PARSED(set_block)},
    {GROUP_LAUNCH, NULL, "--grid", "X[,Y[,Z]]", "blocks in the grid", PARSED(set_grid)},
    {GROUP_LAUNCH, NULL, "--shared", "BYTES", "dynamic shared memory for each block", PARSED(set_shared)},

    {GROUP_INPUT, NULL, "--kernel", "GLOB", "only the kernels whose name matches; may be repeated",
     STRINGS(input.kernel_globs)},
    {GROUP_INPUT, NULL, "--arch", "sm_NN", "the architecture (default: this machine's GPU, else sm_90)",
     PARSED(set_arch)},
    {GROUP_INPUT, "-I", NULL, "DIR", "look for headers here too", STRINGS(input.build.includes)},
    {GROUP_INPUT, "-D", NULL, "NAME[=VALUE]", "define a macro", STRINGS(input.build.defines)},
    {GROUP_INPUT, NULL, "--nvcc-flags", "'FLAGS'", "more flags for nvcc", PARSED(set_nvcc_flags)},
    {GROUP_INPUT, "-p", NULL, "BUILD_DIR", "take each file's flags from compile_commands.json there",
     STRING(input.build.build_dir)},
    {GROUP_INPUT, NULL, "--nvcc", "PATH", "the compiler to use", STRING(input.build.nvcc)},
    {GROUP_INPUT, "-j", "--jobs", "N", "threads to work on (default: all cores)", PARSED(set_jobs)},

    {GROUP_REPORT, NULL, "--format", formats, "the report's format (default: text)", PARSED(set_format)},

    {GROUP_GENERAL, "-o", "--output", "FILE", "write to this file in place of stdout", STRING(output)},
    {GROUP_GENERAL, NULL, "--color", colors, "default: on a terminal, unless NO_COLOR is set", PARSED(set_color)},
    {GROUP_GENERAL, "-h", "--help", NULL, "print this help", FLAG(wants_help)},
    {GROUP_GENERAL, NULL, "--version", NULL, "print the version", FLAG(wants_version)},
    {0},
};
// clang-format on

bool option_apply(const Option *option, Settings *settings, const char *value, Error *error)
{
    void *field = (char *)settings + option->offset;
    switch (option->kind) {
    case OPTION_FLAG: *(bool *)field = true; break;
    case OPTION_STRING: *(const char **)field = value; break;
    case OPTION_STRINGS: PUSH(settings->arena, *(StringList *)field, value); break;
    case OPTION_PARSED: return option->set(settings, value, error);
    }
    return true;
}

const char *option_group_title(OptionGroup group)
{
    switch (group) {
    case GROUP_LAUNCH: return "How the kernel is launched";
    case GROUP_INPUT: return "What to read, and how to compile it";
    case GROUP_REPORT:
    case GROUP_GENERAL: return "Output";
    default: return "What to list";
    }
}
