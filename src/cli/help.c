#include "cli/help.h"

enum { QUESTION_COLUMN = 12, HELP_COLUMN = 36 };

static void print_overview(Printer *printer)
{
    print(printer, STYLE_PLAIN, "cuwhy reads a CUDA kernel's machine code and says why it is slow.\n\n");
    print(printer, STYLE_STRONG, "Usage: cuwhy [COMMAND] FILE... [OPTIONS]\n");
    print(printer, STYLE_STRONG, "\nCommands:\n");
    for (const Subcommand *const *command = command_table; *command; command++) {
        print(printer, STYLE_PLAIN, "  %s", (*command)->name);
        print_to_column(printer, QUESTION_COLUMN);
        print(printer, STYLE_PLAIN, "%s\n", (*command)->question);
    }
    print(printer, STYLE_PLAIN, "\n`cuwhy kernel.cu` is short for `cuwhy check kernel.cu`.\n");
    print(printer, STYLE_PLAIN,
          "`cuwhy COMMAND --help` lists its options, and `cuwhy --version` prints the version.\n");
}

static void print_option(Printer *printer, const Option *option)
{
    print(printer, STYLE_PLAIN, "  %s%s%s %s ", option->letter ? option->letter : "",
          option->letter && option->name ? ", " : "", option->name ? option->name : "",
          option->value ? option->value : "");
    print_to_column(printer, HELP_COLUMN);
    print_wrapped(printer, STYLE_PLAIN, option->help);
}

void help_print(Printer *printer, const Subcommand *command)
{
    if (!command) {
        print_overview(printer);
        return;
    }
    print(printer, STYLE_STRONG, "Usage: cuwhy %s %s [OPTIONS]\n\n", command->name, command->operands);
    print_wrapped(printer, STYLE_PLAIN, command->description);
    const char *title = "";
    for (const Option *option = option_table; option->group; option++) {
        if (option_in_groups(option, command->groups) != option) // a command's own row hides a shared one
            continue;
        if (strcmp(title, option_group_title(option->group)) != 0) {
            title = option_group_title(option->group);
            print(printer, STYLE_STRONG, "\n%s:\n", title);
        }
        print_option(printer, option);
    }
}
