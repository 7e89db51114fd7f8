// Saves the launches that cuwhy asked for, from inside the user's program, and lets the program run on. These run on
// the program's own threads, many at once. Driver calls that they make are not watched.
#pragma once

#include "gpu/request.h"
#include "inject/arguments.h"

// Called once. Unless the request is for captures, the others do nothing. Both arguments last.
void snapshot_start(CUpti_SubscriberHandle subscriber, const WatchRequest *given, const char *folder);
bool snapshot_is_wanted(void);
bool snapshot_is_counting(void); // the window has opened
bool snapshot_has_targets(void); // that it still waits for

// On entering and on leaving one launch call, on one thread. snapshot_after is called only if snapshot_before
// returned true, which it never does for a graph's node.
bool snapshot_before(const WatchedLaunch *launch);
void snapshot_after(const WatchedLaunch *launch, CUresult result);

// On entering and on leaving each other driver call whose callback is enabled.
void snapshot_call(CUpti_CallbackId id, const CUpti_CallbackData *call);
void snapshot_note_context_end(CUcontext context); // it makes no driver call

// Once the window's times have come: saves the kernels that matter, and waits a while for the next launch of each
// that it has no copy of.
void snapshot_close_window(void);
