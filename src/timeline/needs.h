// What the host may be waiting for: the work that shares memory with it, and that a wait is the first to see done.
#pragma once

#include "timeline/whatif.h"

// A copy up to this size is a value or a few, such as a loss or a flag.
enum { VALUE_BYTES = 1024 };

typedef enum HostNeed {
    NEED_VALUE = 1,   // a small download
    NEED_DATA = 2,    // a larger one
    NEED_SOURCE = 4,  // an upload from pinned memory,
    NEED_BUFFER = 8,  // which the host may refill
    NEED_SHARED = 16, // a kernel that may use managed or pinned memory
} HostNeed;

typedef struct CallNeeds {
    uint8_t awaited; // HostNeed bits, of a call that waits
    bool is_fresh;   // an upload whose place was seen to send other data from the same address
} CallNeeds;

// By call.
const CallNeeds *needs_find(Arena *arena, const WhatIf *whatif);

// Whether the streams of two events on one GPU keep their work in order, with no wait or event.
static inline bool streams_are_ordered(const Event *a, const Event *b)
{
    unsigned flags = a->flags | b->flags;
    return a->stream == b->stream || (flags & EVENT_LEGACY && !(flags & EVENT_APART));
}
