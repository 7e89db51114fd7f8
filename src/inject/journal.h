// Collects GPU times from CUPTI, and keeps this process's trace file and log up to date.
#pragma once

#include "gpu/request.h"

// Names the file and writes it, by which the process reports in.
void journal_open(const char *folder);

// From here on it is written several times a second, so that a killed program leaves one, and last at exit or
// when the window closes. The request lasts.
bool journal_start(const WatchRequest *request, void (*on_window_end)(void), Error *error);

// Has CUPTI hand over its times. The last flush also takes those that share a buffer with a running kernel's, which is
// lost.
void journal_flush(bool is_last);

// The program has waited for the GPU. After a kernel's first launch that writes the file at once, since a failed check
// or a forked worker's _exit() may come next.
void journal_note_wait(void);

void journal_give_up(const char *problem);
