// Reads the command line and runs the command.
#include "base/file.h"
#include "base/parallel.h"
#include "base/user_files.h"
#include "cli/commands.h"
#include "commands/output.h"
#include "profile/station.h"

static void note_project(const Settings *settings)
{
    EACH (const char *const, folder, settings->input.build.includes)
        user_files_add_project(*folder);
    if (settings->input.build.build_dir)
        user_files_add_project(settings->input.build.build_dir);
}

static void note_user_files(const Settings *settings)
{
    user_files_add_project(".");
    note_project(settings);
    for (uint32_t i = 0; i < settings_input_count(settings); i++)
        note_project(settings_for_input(settings, i));
    EACH (const char *const, operand, settings->operands) {
        user_files_add(*operand);
        user_files_add_project(*operand);
    }
    if (settings->program.count)
        user_files_add_project(settings->program.items[0]);
}

static Status dispatch(const Subcommand *command, Settings *settings)
{
    note_user_files(settings);
    if (!settings->wants_help && !settings->wants_version)
        return command ? command->run(settings)
                       : output_error("no input; try `cuwhy kernel.cu`, `cuwhy . -p build` in a project, or `cuwhy "
                                      "--help` for the commands");
    settings->output = NULL; // a --help added to a long command must not overwrite its report
    Printer printer = output_printer(settings);
    if (settings->wants_help)
        help_print(&printer, command);
    else
        print(&printer, STYLE_PLAIN, "cuwhy %s\n", CUWHY_VERSION);
    return output_write(settings, &printer.text);
}

static Status run(char **words, Settings *settings)
{
    const Subcommand *command = NULL;
    Error error;
    bool is_understood = arguments_parse(words, settings, &command, &error);
    Status status = is_understood ? dispatch(command, settings) : output_error(error.message);
    if (status == STATUS_FAILED && arguments_ask_for_json(settings->arena, words))
        failure_write(settings, command, is_understood);
    return status;
}

int main(int argc, char **argv)
{
    file_survive_size_limit();
    arena_keep_pages();
    station_serve();
    Arena arena = {0};
    Settings settings = {.arena = &arena, .argv = argv, .input.jobs = parallel_cores(), .method = DEFAULT_METHOD};
    Status status = run(argv + (argc > 0), &settings);
    arena_free(&arena);
    return (int)status;
}
