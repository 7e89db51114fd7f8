// Where a command's words go: its report to stdout or the file of -o, and its errors to stderr.
#pragma once

#include <stdint.h>

#include "commands/command.h"
#include "render/document.h"

// An empty printer, coloured if the settings and the destination call for it.
Printer output_printer(const Settings *settings);

bool output_is_terminal(const Settings *settings);

// Fails if -o names an input or cannot be written, so that no long run is lost to a mistyped name.
bool output_check(const Settings *settings, Error *error);
bool output_check_capture(const Settings *settings, Error *error); // where -o names a capture to write

// Fails if -o names this file too. `path` may be NULL, and `what` is a phrase such as "this input".
bool output_spares(const Settings *settings, const char *path, const char *what, Error *error);

// In the format of the settings, which must be text, Markdown or HTML. A page may leave out machine code that makes it
// large, unless it `holds_all_code`.
void output_render(Printer *printer, const Settings *settings, const Document *document, bool holds_all_code);

Status output_write(const Settings *settings, const Text *text);

bool output_was_written(void); // a report, or some of one

// Always returns STATUS_FAILED.
Status output_error(const char *message);
Status output_problems(StringList problems, Status otherwise); // an error for each
StringList output_errors(void);                                // all so far

// Like an error, but the command goes on and may succeed.
void output_remark(const char *message);

void output_progress(const char *step);

// How far a large run is, on stderr: one line that a terminal redraws, and elsewhere a line now and then.

// A run of few things shows nothing. Many threads may call it at once.
void progress_show(const char *verb, uint32_t done, uint32_t total, const char *things);

// The same line, for long work on one subject. Away from a terminal, only work that has lasted a while is told of.
void progress_subject(const char *subject);
void progress_step(const char *step);

// Takes the line off the terminal.
void progress_end(void);
