#include "commands/output.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/safe.h"
#include "base/user_files.h"
#include "gpu/capture.h"
#include "render/names.h"
#include "render/render.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena errors_arena;
static StringList errors;
static bool was_written;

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

static unsigned terminal_width(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

Printer output_printer(const Settings *settings)
{
    bool by_default = uses_stdout(settings) && terminal_wants_color();
    return (Printer){.text = {.arena = settings->arena},
                     .has_color = settings->color == COLOR_AUTO ? by_default : settings->color == COLOR_ALWAYS,
                     .terminal_width = uses_stdout(settings) ? terminal_width() : 0};
}

// A page gets passed around, so its title leaves out the program's arguments.
static const char *subject_of(const Settings *settings)
{
    enum { MOST_NAMED = 3 };
    Text subject = {.arena = settings->arena};
    StringList program = {settings->program.items, MIN(settings->program.count, 1), 1};
    StringList names = settings->operands.count ? settings->operands : program;
    if (!names.count && settings->launch_file)
        return name_path(settings->launch_file);
    for (uint32_t i = 0; i < MIN(names.count, MOST_NAMED); i++)
        text_format(&subject, "%s%s", i ? ", " : "", name_path(names.items[i]));
    if (names.count > MOST_NAMED)
        text_format(&subject, " and %u more", names.count - MOST_NAMED);
    return text_string(&subject);
}

void output_render(Printer *printer, const Settings *settings, const Document *document, bool holds_all_code)
{
    if (settings->format == FORMAT_MARKDOWN)
        render_markdown(&printer->text, document);
    else if (settings->format == FORMAT_HTML)
        render_page(&printer->text, document,
                    &(PageOptions){subject_of(settings), settings->input.jobs, holds_all_code});
    else
        render_text(printer, document);
}

// What a file is, if no report may take its place; else NULL. A capture may replace another.
static const char *precious_kind(const char *path, Bytes content, bool is_capture)
{
    static const char *const build_files[] = {"compile_commands.json", "CMakeLists.txt", "Makefile", "build.ninja"};
    if (!content.size)
        return NULL;
    if (user_files_have(path))
        return "a file that this command reads";
    if (path_has_extension(path, C_EXTENSIONS " " OTHER_SOURCE_EXTENSIONS " .sh .cmake .rsp"))
        return "source code";
    for (size_t i = 0; i < COUNT_OF(build_files); i++)
        if (!strcmp(path_base(path), build_files[i]))
            return "a file of the build";
    if (bytes_start_with(content, CAPTURE_MAGIC, strlen(CAPTURE_MAGIC)))
        return is_capture ? NULL : "a capture";
    Bytes start = {content.data, MIN(content.size, 64)};
    if (memmem(start.data, start.size, "\"cuwhy_baseline\"", strlen("\"cuwhy_baseline\"")))
        return "a baseline";
    return memchr(start.data, 0, start.size) || bytes_start_with(content, "!<", 2) ? "a binary file" : NULL;
}

// A slip such as `cuwhy -o *.cu` must not cost a file.
static bool spares_precious(const Settings *settings, bool is_capture, Error *error)
{
    const char *real = starts_with(settings->output, "/dev/std") ? NULL : path_real(settings->arena, settings->output);
    Bytes content;
    if (!real || !file_map(real, &content, error))
        return true;
    const char *kind = precious_kind(real, content, is_capture);
    file_unmap(content);
    return !kind || fail(error, "%s: -o would overwrite %s; name another file", settings->output, kind);
}

// The check is made again, since the compiler has told by now which files it read.
Status output_write(const Settings *settings, const Text *text)
{
    Error error;
    Bytes bytes = {(const uint8_t *)text_string(text), text->size};
    if (!uses_stdout(settings)) {
        was_written = spares_precious(settings, false, &error) && file_write(settings->output, bytes, &error);
        return was_written ? STATUS_DONE : output_error(error.message);
    }
    was_written = true;
    if (fwrite(bytes.data, 1, bytes.size, stdout) == bytes.size && !fflush(stdout))
        return STATUS_DONE;
    return output_error(arena_format(settings->arena, "cannot write to stdout: %s", strerror(errno)));
}

bool output_was_written(void)
{
    return was_written;
}

void output_remark(const char *message)
{
    Arena scratch = {0};
    const char *safe = safe_message(&scratch, message);
    fprintf(stderr, "cuwhy: %s%s", safe, ends_with(safe, "\n") ? "" : "\n");
    arena_free(&scratch);
}

Status output_error(const char *message)
{
    output_remark(message);
    pthread_mutex_lock(&lock);
    PUSH(&errors_arena, errors, arena_string(&errors_arena, message));
    pthread_mutex_unlock(&lock);
    return STATUS_FAILED;
}

Status output_problems(StringList problems, Status otherwise)
{
    EACH (const char *, problem, problems)
        output_error(*problem);
    return problems.count ? STATUS_FAILED : otherwise;
}

StringList output_errors(void)
{
    return errors;
}

void output_progress(const char *step)
{
    Arena scratch = {0};
    fprintf(stderr, "cuwhy: %s...\n", safe_message(&scratch, step));
    arena_free(&scratch);
}

// The file need not exist yet, but its folder must.
static const char *locate(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path), *folder = path_real(arena, path_folder(arena, path));
    return real ? real : path_join(arena, folder, path_base(path));
}

bool output_spares(const Settings *settings, const char *path, const char *what, Error *error)
{
    if (!path || uses_stdout(settings))
        return true;
    const char *output = locate(settings->arena, settings->output);
    return starts_with(output, "/dev/") || strcmp(output, locate(settings->arena, path)) != 0 ||
           fail(error, "%s: -o would overwrite %s; name another file", path, what);
}

static bool is_writable(Arena *arena, const char *path, Error *error)
{
    if (path_is_folder(path))
        return fail(error, "%s: -o names a folder; name a file", path);
    if (access(path, W_OK) && access(path_folder(arena, path), W_OK))
        return fail(error, "%s: cannot write it: %s; give -o a file in a folder that you may write to", path,
                    strerror(errno));
    return file_may_replace(path, error);
}

static bool check_output(const Settings *settings, bool is_capture, Error *error)
{
    EACH (const char *const, operand, settings->operands)
        if (!output_spares(settings, *operand, "this input", error))
            return false;
    for (uint32_t i = 0; i < settings_input_count(settings); i++) {
        const Settings *own = settings_for_input(settings, i);
        if (!output_spares(settings, own->launch_file, "this input", error))
            return false;
        EACH (const char *const, path, own->other_launch_files)
            if (!output_spares(settings, *path, "this input", error))
                return false;
    }
    EACH (const char *const, word, settings->program)
        if (path_exists(*word) && !output_spares(settings, *word, "a file that the program's command names", error))
            return false;
    return uses_stdout(settings) ||
           (is_writable(settings->arena, settings->output, error) && spares_precious(settings, is_capture, error));
}

bool output_check(const Settings *settings, Error *error)
{
    return check_output(settings, false, error);
}

bool output_check_capture(const Settings *settings, Error *error)
{
    return check_output(settings, true, error);
}

enum { FEW_THINGS = 20, REDRAWS_A_SECOND = 10, SECONDS_BETWEEN_LINES = 30, LONGEST_PROGRESS = 72 };

static double next_time; // 0 before the first call
static bool redraws, is_drawn;
static const char *current_subject;

static void start(double now)
{
    const char *terminal = getenv("TERM");
    redraws = isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
    next_time = redraws ? now : now + SECONDS_BETWEEN_LINES;
}

static void draw(const char *words, bool is_urgent)
{
    pthread_mutex_lock(&lock);
    double now = clock_now();
    if (!next_time)
        start(now);
    if (now >= next_time || (is_urgent && redraws)) {
        fprintf(stderr, "%scuwhy: %s%s", redraws ? "\r" : "", words, redraws ? "\033[K" : "\n");
        next_time = now + (redraws ? 1.0 / REDRAWS_A_SECOND : SECONDS_BETWEEN_LINES);
        is_drawn = redraws;
    }
    pthread_mutex_unlock(&lock);
}

void progress_show(const char *verb, uint32_t done, uint32_t total, const char *things)
{
    char words[LONGEST_PROGRESS + 1];
    snprintf(words, sizeof words, "%s %u of %u %s", verb, done, total, things);
    if (total > FEW_THINGS)
        draw(words, false);
}

void progress_subject(const char *subject)
{
    current_subject = subject;
    progress_step("loading the launch");
}

// A line that wraps could not be redrawn.
void progress_step(const char *step)
{
    Arena scratch = {0};
    const char *words = safe_message(&scratch, arena_format(&scratch, "%s: %s", current_subject, step));
    draw(arena_copy(&scratch, words, safe_prefix(words, LONGEST_PROGRESS)), true);
    arena_free(&scratch);
}

void progress_end(void)
{
    if (is_drawn)
        fputs("\r\033[K", stderr);
    is_drawn = false;
}
