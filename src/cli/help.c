#include "cli/help.h"

enum { QUESTION_COLUMN = 14, HELP_COLUMN = 36 };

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
    print(printer, STYLE_PLAIN, "  %s%s%s", option_names(printer->text.arena, option), option->value ? " " : "",
          option->value ? option->value : "");
    if (printer->column + 2 > HELP_COLUMN)
        print(printer, STYLE_PLAIN, "\n");
    print_to_column(printer, HELP_COLUMN);
    print_wrapped(printer, STYLE_PLAIN, option->help);
}

void help_print(Printer *printer, const Subcommand *command)
{
    if (!command) {
        print_overview(printer);
        return;
    }
    print(printer, STYLE_STRONG, "Usage: %s\n\n", command_usage(printer->text.arena, command));
    print_wrapped(printer, STYLE_PLAIN, command->description);
    const char *title = "";
    OptionList options = options_of_groups(printer->text.arena, command->groups);
    EACH (const Option *, option, options) {
        if (strcmp(title, option_group_title((*option)->group)) != 0) {
            title = option_group_title((*option)->group);
            print(printer, STYLE_STRONG, "\n%s:\n", title);
        }
        print_option(printer, *option);
    }
}
