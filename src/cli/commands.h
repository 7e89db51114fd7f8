// The commands, their help, and the command line that chooses one. Each has its code in a folder of commands/, and a
// row of command_table.
#pragma once

#include "cli/options.h"
#include "render/printer.h"

extern const Subcommand check_command, show_command, diff_command, explain_command, run_command, profile_command,
    capture_command, bench_command, cost_command, fix_command, doctor_command, completion_command, manual_command;

extern const Subcommand *const command_table[]; // ends with NULL

const Subcommand *command_named(const char *name); // NULL if none

// Such as "cuwhy run [OPTIONS] -- PROGRAM [ARGUMENT...]".
const char *command_usage(Arena *arena, const Subcommand *command);

// The text of --help. For NULL, the list of commands.
void help_print(Printer *printer, const Subcommand *command);

// Reads the command line. Options may stand anywhere, as `--name value`, `--name=value`, `-I dir` or `-Idir`.
// `words` ends with NULL. The command stays NULL if the line names neither a command nor a file.
bool arguments_parse(char **words, Settings *settings, const Subcommand **command, Error *error);

// Whether the last --format is json, however wrong the other words are.
bool arguments_ask_for_json(Arena *arena, char **words);

// Writes the errors so far as JSON, unless a report was written. `command` may be NULL.
void failure_write(const Settings *settings, const Subcommand *command, bool is_understood);
