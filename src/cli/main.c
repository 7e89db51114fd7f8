// Reads the command line and runs the command.
#include "base/file.h"
#include "base/parallel.h"
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/output.h"

static Status run(char **words, Settings *settings)
{
    const Subcommand *command = NULL;
    Error error;
    if (!arguments_parse(words, settings, &command, &error))
        return output_error(error.message);
    if (!settings->wants_help && !settings->wants_version)
        return command ? command->run(settings)
                       : output_error("no input; try `cuwhy kernel.cu`, or `cuwhy --help` for the commands");
    settings->output = NULL; // a --help added to a long command must not overwrite its report
    Printer printer = output_printer(settings);
    if (settings->wants_help)
        help_print(&printer, command);
    else
        print(&printer, STYLE_PLAIN, "cuwhy %s\n", CUWHY_VERSION);
    return output_write(settings, &printer.text);
}

int main(int argc, char **argv)
{
    file_survive_size_limit();
    arena_keep_pages();
    Arena arena = {0};
    Settings settings = {.arena = &arena, .argv = argv, .input.jobs = parallel_cores(), .method = DEFAULT_METHOD};
    Status status = run(argv + (argc > 0), &settings);
    arena_free(&arena);
    return (int)status;
}
