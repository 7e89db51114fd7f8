// Turns the driver's calls and CUPTI's records of work into the events of the log, and measures what watching adds to
// each call. While no log is open these do nothing.
#pragma once

#include "gpu/cupti.h"
#include "gpu/events.h"

// Once the log is open, and still inside cuInit. Watching began at `began`, by clock_now.
void recorder_start(CUpti_SubscriberHandle subscriber, double began, bool makes_own_copies);
void recorder_stop(void); // CUPTI is to keep no more records for it

// Around all else that a callback does, on entering and on leaving. The first gives the time for the second.
uint64_t recorder_open_callback(CUpti_CallbackId id, const CUpti_CallbackData *call);
void recorder_close_callback(CUpti_CallbackId id, const CUpti_CallbackData *call, uint64_t opened);

// On entering a launch. The configuration must last until it is left.
void recorder_note_launch(EventKernel kernel, const TraceConfig *config, bool is_captured);

// Around questions of ours that make the driver load code, which the program's own call would do otherwise.
void recorder_begin_loading(void);
void recorder_end_loading(void);

void recorder_note_module(uint64_t start); // one was loaded, and we have been busy with it since then
void recorder_note_context_end(void);

// `kernel` is what the tally made of a kernel's record, or NULL.
void recorder_take_activity(const CUpti_Activity *record, const TraceKernel *kernel);
