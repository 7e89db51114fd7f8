#include "cli/commands.h"

#include "base/file.h"
#include "base/path.h"
#include "base/words.h"
#include "commands/output.h"
#include "commands/values.h"
#include "model/gpu.h"

typedef struct Given {
    const Option *option;
    const char *spelling, *value;
} Given;
typedef LIST(Given) GivenList;

static bool refuse_unknown(const char *name, Error *error)
{
    Suggestion suggestion = {.typed = name};
    const char *word = name + strspn(name, "-");
    for (const Option *option = option_table; option->group; option++) {
        if (option->kind == OPTION_FORMAT && value_read_choice(word, option->value, &(unsigned){0}, error))
            return fail(error, "unknown option '%s'; did you mean '--format %s'?", name, word);
        if (option->name)
            suggestion_consider(&suggestion, option->name);
    }
    if (suggestion.best)
        return fail(error, "unknown option '%s'; did you mean '%s'?", name, suggestion.best);
    return fail(error, "unknown option '%s'; flags for the compiler go in --nvcc-flags, and --help lists the rest",
                name);
}

// Finds the option that a word names, and the value that is attached to it, if any.
static bool recognise(Arena *arena, const char *word, Given *given, Error *error)
{
    const char *equals = strchr(word, '='), *name = arena_copy(arena, word, strcspn(word, "="));
    for (const Option *option = option_table; option->group && !given->option; option++) {
        if (option->name && !strcmp(option->name, name))
            *given = (Given){option, option->name, equals ? equals + 1 : NULL};
        else if (option->letter && starts_with(word, option->letter) && (option->value || !word[2]))
            *given = (Given){option, option->letter, word[2] ? word + 2 : NULL};
    }
    return given->option || refuse_unknown(name, error);
}

// Reads one option, and steps `*at` over its value if that is a word of its own.
static bool take_option(Arena *arena, char ***at, GivenList *options, Error *error)
{
    Given given = {0};
    if (!recognise(arena, **at, &given, error) || !given.option)
        return false;
    const char *wanted = given.option->value;
    if (!wanted && given.value)
        return fail(error, "%s takes no value", given.spelling);
    if (wanted && !given.value && (*at)[1])
        given.value = *++*at;
    if (wanted && (!given.value || (!*given.value && given.option->kind != OPTION_PARSED)))
        return fail(error, "%s needs a value: %s %s", given.spelling, given.spelling, wanted);
    PUSH(arena, *options, given);
    return true;
}

// A first operand that is no command is a file for `check`, unless it looks more like a mistyped command.
static bool choose_command(Settings *settings, const Subcommand **command, Error *error)
{
    StringList *operands = &settings->operands;
    if (!operands->count)
        return true;
    const char *first = operands->items[0];
    *command = command_named(first);
    if (*command) {
        *operands = (StringList){operands->items + 1, operands->count - 1, operands->capacity - 1};
        return true;
    }
    if (strpbrk(first, "./") || path_exists(first)) {
        *command = &check_command;
        return true;
    }
    Suggestion suggestion = {.typed = first};
    for (const Subcommand *const *known = command_table; *known; known++)
        suggestion_consider(&suggestion, (*known)->name);
    if (suggestion.best)
        return fail(error, "'%s' is neither a command nor a file; did you mean '%s'?", first, suggestion.best);
    return fail(error, "'%s' is neither a command nor a file; cuwhy --help lists the commands", first);
}

static bool choose_rows(GivenList options, const Subcommand *command, Error *error)
{
    EACH (Given, given, options) {
        given->option = option_in_groups(given->option, command ? command->groups : ~0U);
        if (command && !given->option)
            return fail(error, "%s has no option %s; see cuwhy %s --help", command->name, given->spelling,
                        command->name);
    }
    return true;
}

// Applies the common options, and those that --only gives to this input, which counts from 1.
static bool apply_options(GivenList options, uint32_t input, Settings *settings, Error *error)
{
    EACH (const Given, given, options) {
        if (given->option->group & GROUP_PER_INPUT && settings->only && settings->only != input)
            continue;
        if (!option_apply(given->option, settings, given->value, error))
            return fail_in(error, arena_format(settings->arena, "%s '%s'", given->spelling, given->value));
    }
    return true;
}

// Each input's settings are built from the start, so that they share no list.
static bool fill_settings(GivenList options, Settings *settings, Error *error)
{
    Settings blank = *settings;
    if (!apply_options(options, 0, settings, error))
        return false;
    if (!settings->only || settings->wants_help)
        return true;
    uint32_t count = settings_input_count(settings);
    if (settings->highest_only > count)
        return fail(error, "--only %u names no input: the command has %u", settings->highest_only, count);
    settings->per_input = NEW_ARRAY(settings->arena, Settings, count);
    for (uint32_t i = 0; i < count; i++) {
        settings->per_input[i] = blank;
        if (!apply_options(options, i + 1, &settings->per_input[i], error))
            return false;
    }
    return true;
}

// `cuwhy help [COMMAND]` means `cuwhy [COMMAND] --help`.
static char **skip_help_word(char **words, Settings *settings)
{
    settings->wants_help = *words && !strcmp(*words, "help");
    return words + settings->wants_help;
}

// `words` starts at the `--`, if there is one.
static bool take_program(char **words, const Subcommand *command, Settings *settings, Error *error)
{
    if (!*words)
        return true;
    if (!command || !(command->groups & GROUP_PROGRAM))
        return fail(error, "'--' starts a program to run, and this command runs none; to measure one, use "
                           "`cuwhy run -- PROGRAM`. Name a file without it, as ./NAME if it starts with a dash");
    while (*++words)
        PUSH(settings->arena, settings->program, *words);
    return settings->program.count || fail(error, "no program follows '--'; name it there, as in -- ./app");
}

static bool check_destination(const Settings *settings, Error *error)
{
    bool has_file = settings->output && strcmp(settings->output, "-") != 0;
    if (settings->program.count && settings->format != FORMAT_TEXT && !has_file && !settings->wants_help)
        return fail(error, "the program keeps its stdout, so every format but text needs -o FILE");
    return true;
}

// The file's name does not choose the format, since scripts rely on text there.
static void suggest_format(GivenList options, const Subcommand *command, const Settings *settings)
{
    static const char *const formats[][2] = {
        {".html .htm", "html"}, {".json", "json"}, {".sarif", "sarif"}, {".md", "markdown"}, {".patch", "patch"}};
    EACH (const Given, given, options)
        if (given->option->kind == OPTION_FORMAT)
            return;
    if (!command || !settings->output || settings->wants_help || settings->wants_version)
        return;
    const Option *option = option_in_groups(&(Option){.name = "--format"}, command->groups);
    Error ignored;
    for (size_t i = 0; option && i < COUNT_OF(formats); i++)
        if (path_has_extension(settings->output, formats[i][0]) &&
            value_read_choice(formats[i][1], option->value, &(unsigned){0}, &ignored))
            output_remark(arena_format(settings->arena, "%s will hold text; did you mean to add --format %s?",
                                       settings->output, formats[i][1]));
}

// A GPU runs the code of its own generation, up to its own version.
static void remark_on_gpu(const Settings *settings)
{
    const Gpu *gpu = settings->launch.gpu;
    Arch arch = settings->input.build.arch;
    if (gpu && (arch.sm > gpu->sm || arch.sm / 10U != gpu->sm / 10))
        output_remark(arena_format(
            settings->arena,
            "the %s is sm_%u, and cannot run the %s code that is modelled on it; did you mean to drop --arch?",
            gpu->name, gpu->sm, arch_name(settings->arena, arch)));
}

bool arguments_parse(char **words, Settings *settings, const Subcommand **command, Error *error)
{
    if (!options_read_environment(settings, error))
        return false;
    GivenList options = {0};
    char **at = skip_help_word(words, settings);
    for (; *at && strcmp(*at, "--") != 0; at++) {
        if (**at != '-' || !(*at)[1])
            PUSH(settings->arena, settings->operands, *at);
        else if (!take_option(settings->arena, &at, &options, error))
            return false;
    }
    EACH (const Given, given, options) // early, since it bears on which command is meant
        settings->wants_help |= !strcmp(option_spelling(given->option), "--help");
    if (!choose_command(settings, command, error))
        return false;
    if (!take_program(at, *command, settings, error) || !choose_rows(options, *command, error) ||
        !fill_settings(options, settings, error) || !check_destination(settings, error))
        return false;
    suggest_format(options, *command, settings);
    remark_on_gpu(settings);
    return true;
}

bool arguments_ask_for_json(Arena *arena, char **words)
{
    GivenList options = {0};
    Error ignored;
    for (char **at = words; *at && strcmp(*at, "--") != 0; at++)
        if (**at == '-' && (*at)[1])
            take_option(arena, &at, &options, &ignored);
    bool is_json = false;
    EACH (const Given, given, options)
        if (given->option->kind == OPTION_FORMAT)
            is_json = !strcmp(given->value, "json");
    return is_json;
}
