// Under --format json, a command that fails before it has a report says so in JSON too.
#include "cli/commands.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "commands/output.h"
#include "commands/run/run.h"
#include "report/json.h"

static bool is_stdout(const char *path)
{
    struct stat named, own;
    return !path || !strcmp(path, "-") ||
           (!stat(path, &named) && !fstat(STDOUT_FILENO, &own) && named.st_dev == own.st_dev &&
            named.st_ino == own.st_ino);
}

// Nothing is lost by writing there: it is new, empty, a pipe or a device, or holds an earlier failure.
static bool is_vacant(const char *path)
{
    struct stat file;
    Bytes content;
    if (stat(path, &file) || !S_ISREG(file.st_mode) || !file.st_size)
        return true;
    if (!file_map(path, &content, &(Error){0}))
        return false;
    bool is_failure = json_is_failure(content);
    file_unmap(content);
    return is_failure;
}

static bool write_to_file(const Settings *given, const Subcommand *command, Bytes document)
{
    Settings settings = *given;
    if (settings.output && (command == &run_command || command == &profile_command))
        settings.output = rank_output_path(settings.arena, settings.output);
    Error error;
    return !is_stdout(settings.output) && is_vacant(settings.output) && output_check(&settings, &error) &&
           output_spares(&settings, settings.baseline, "", &error) &&
           output_spares(&settings, settings.new_baseline, "", &error) && file_write(settings.output, document, &error);
}

void failure_write(const Settings *settings, const Subcommand *command, bool is_understood)
{
    if (output_was_written())
        return;
    Text text = {.arena = settings->arena};
    json_write(&text, json_failure(command ? command->name : NULL, output_errors()));
    Bytes document = {(const uint8_t *)text.data, text.size};
    // A command line that was not understood names no file for sure, and has started no program.
    if (!is_understood || (!write_to_file(settings, command, document) && !settings->program.count))
        file_write_all(STDOUT_FILENO, document);
}
