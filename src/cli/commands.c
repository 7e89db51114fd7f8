#include "cli/commands.h"

const Subcommand *const command_table[] = {
    &check_command,   &show_command,  &diff_command, &explain_command, &run_command,
    &capture_command, &bench_command, &cost_command, &fix_command,     NULL};

const Subcommand *command_named(const char *name)
{
    const Subcommand *const *command = command_table;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}
