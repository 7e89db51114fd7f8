// The table of commands, and the text that is made from it: --help, and the blanks of the templates.
#include "cli/commands.h"

#include <string.h>

#include "cli/template.h"

const Subcommand *const command_table[] = {&check_command,   &show_command,
                                           &diff_command,    &explain_command,
                                           &run_command,     &profile_command,
                                           &capture_command, &bench_command,
                                           &cost_command,    &fix_command,
                                           &doctor_command,  &completion_command,
                                           &manual_command,  NULL};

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

enum { QUESTION_COLUMN = 14, HELP_COLUMN = 36, NARROW_HELP_COLUMN = 6 };

static void print_overview(Printer *printer)
{
    print(printer, STYLE_PLAIN, "cuwhy reads a CUDA kernel's machine code and says why it is slow.\n\n");
    print(printer, STYLE_STRONG, "Usage: cuwhy [COMMAND] FILE... [OPTIONS]\n");
    print(printer, STYLE_STRONG, "\nCommands:\n");
    for (const Subcommand *const *command = command_table; *command; command++) {
        print(printer, STYLE_PLAIN, "  %s", (*command)->name);
        print_to_column(printer, QUESTION_COLUMN);
        print_wrapped(printer, STYLE_PLAIN, (*command)->question);
    }
    print(printer, STYLE_PLAIN, "\n`cuwhy kernel.cu` is short for `cuwhy check kernel.cu`.\n");
    print(printer, STYLE_PLAIN,
          "`cuwhy COMMAND --help` lists its options, and `cuwhy --version` prints the version.\n");
}

static void print_option(Printer *printer, const Option *option)
{
    print(printer, STYLE_PLAIN, "  %s%s%s", option_names(printer->text.arena, option), option->value ? " " : "",
          option->value ? option->value : "");
    bool is_narrow = printer->terminal_width && printer->terminal_width < 2 * HELP_COLUMN;
    unsigned column = is_narrow ? NARROW_HELP_COLUMN : HELP_COLUMN;
    if (printer->column + 2 > column)
        print(printer, STYLE_PLAIN, "\n");
    print_to_column(printer, column);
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

// The mark's own line end follows, so the last one that was written goes.
static void write_blank(Text *out, const Blank *blank)
{
    Text written = {.arena = out->arena};
    blank->write(&written);
    text_add_bytes(out, text_string(&written), written.size - ends_with(text_string(&written), "\n"));
}

void template_fill(Text *out, const char *template, const Blank *blanks)
{
    while (*template) {
        const Blank *blank = blanks;
        while (blank->mark && !starts_with(template, blank->mark))
            blank++;
        if (blank->mark)
            write_blank(out, blank);
        else
            text_add_bytes(out, template, 1);
        template += blank->mark ? strlen(blank->mark) : 1;
    }
}
