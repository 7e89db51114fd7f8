#include "cli/commands.h"

const Subcommand *const command_table[] = {
    &check_command,      &show_command,   &diff_command, &explain_command, &run_command,
    &capture_command,    &bench_command,  &cost_command, &fix_command,     &doctor_command,
    &completion_command, &manual_command, NULL};

const Subcommand *command_named(const char *name)
{
    const Subcommand *const *command = command_table;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

// What follows `--` is the program's, so the options go before it.
const char *command_usage(Arena *arena, const Subcommand *command)
{
    const char *operands = command->operands, *program = strstr(operands, "-- ");
    program = !program ? strchr(operands, '\0') : program - (program > operands && program[-1] == '[');
    int size = (int)(program - operands) - (*program && program > operands);
    return arena_format(arena, "cuwhy %s%s%.*s [OPTIONS]%s%s", command->name, size ? " " : "", size, operands,
                        *program ? " " : "", program);
}
