// The user's program as a shell would run it: it keeps our stdin, stdout and stderr, and gets our signals.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/list.h"

typedef struct Foreground {
    pid_t process;        // 0 once it has ended
    int status;           // then, as from waitpid
    bool was_interrupted; // a signal came that asks a program to end
} Foreground;

// `settings` adds "NAME=value" to the environment. Signals are passed on from here until foreground_detach.
bool foreground_start(Arena *arena, StringList words, StringList settings, Foreground *program, Error *error);

// Whether it has ended by the deadline, which is by clock_now; 0 for none.
bool foreground_wait(Foreground *program, double deadline);

void foreground_detach(void);                      // our signals are our own again
void foreground_attach(const Foreground *program); // and the program's again

// Ends it, its descendants, and the orphans whose environment holds `setting`: by SIGTERM, and after 5 s by SIGKILL.
void foreground_stop(Foreground *program, const char *setting);
