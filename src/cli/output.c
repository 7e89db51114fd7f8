#include "cli/output.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/safe.h"

static bool uses_stdout(const Settings *settings)
{
    return !settings->output || !strcmp(settings->output, "-");
}

bool output_is_terminal(const Settings *settings)
{
    return uses_stdout(settings) ? isatty(STDOUT_FILENO) : path_is_terminal(settings->output);
}

static bool terminal_wants_color(void)
{
    const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(no_color && *no_color) && !(terminal && !strcmp(terminal, "dumb"));
}

Printer output_printer(const Settings *settings)
{
    bool by_default = uses_stdout(settings) && terminal_wants_color();
    return (Printer){.text = {.arena = settings->arena},
                     .has_color = settings->color == COLOR_AUTO ? by_default : settings->color == COLOR_ALWAYS};
}

Status output_write(const Settings *settings, const Text *text)
{
    Error error;
    Bytes bytes = {(const uint8_t *)text_string(text), text->size};
    if (!uses_stdout(settings))
        return file_write(settings->output, bytes, &error) ? STATUS_DONE : output_error(error.message);
    if (fwrite(bytes.data, 1, bytes.size, stdout) == bytes.size && !fflush(stdout))
        return STATUS_DONE;
    return output_error(arena_format(settings->arena, "cannot write to stdout: %s", strerror(errno)));
}

Status output_error(const char *message)
{
    Arena scratch = {0};
    const char *safe = safe_message(&scratch, message);
    fprintf(stderr, "cuwhy: %s%s", safe, ends_with(safe, "\n") ? "" : "\n");
    arena_free(&scratch);
    return STATUS_FAILED;
}

void output_progress(const char *step)
{
    Arena scratch = {0};
    fprintf(stderr, "cuwhy: %s...\n", safe_message(&scratch, step));
    arena_free(&scratch);
}

bool output_spares_operands(const Settings *settings, Error *error)
{
    const char *output = settings->output ? path_real(settings->arena, settings->output) : NULL;
    EACH (const char *, path, settings->operands) {
        const char *input = output ? path_real(settings->arena, *path) : NULL;
        if (input && !strcmp(input, output))
            return fail(error, "%s: -o would overwrite this input; name another file", *path);
    }
    return true;
}
