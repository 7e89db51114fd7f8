// Hashes the host's side of a sample of each site's copies, so that data which has not changed can be told.
#pragma once

#include "gpu/events.h"

// Each is for a call of this thread's that has succeeded, with the event that it made.
void hashes_note_copy(Event *copy);
void hashes_note_wait(const Event *wait);

// The program may have touched what this thread's copies brought.
void hashes_give_up(void);

// Pinned memory may be about to go, on any thread.
void hashes_forget(void);
