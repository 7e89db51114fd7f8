// The driver's calls that are events, and where their parameters are.
#pragma once

#include "gpu/cupti.h"
#include "gpu/events.h"

typedef enum CallTrait {
    TRAIT_STREAMED = 1,      // it works in a stream: the default one, unless it names another
    TRAIT_PER_THREAD = 2,    // and the default one is the thread's own
    TRAIT_GIVES = 4,         // `to` is the place for an address
    TRAIT_POLLS = 8,         // it asks, and does not wait
    TRAIT_LOOKS_UP = 16,     // it is an event only if it turns out to load code
    TRAIT_DROPS_STREAM = 32, // whose handle may come again
    TRAIT_FOLLOWS_INIT = 64, // no event: it only shows that cuInit has returned
} CallTrait;

typedef struct CallShape {
    const char *name; // NULL if the call is no event
    uint8_t kind, traits;
    uint16_t flags;
    uint8_t to_residence, from_residence;               // as far as the call tells; the host's memory is IN_UNKNOWN
    uint8_t stream, to, from, bytes, rows, marks[2];    // offsets among its parameters, plus one
    uint8_t unit;                                       // of `bytes`, if that is not one
    void (*read)(const void *parameters, Event *event); // what offsets cannot tell
} CallShape;

const CallShape *call_shape(CUpti_CallbackId id); // NULL if it has none

// Fills in the addresses, sizes and marks of a call that has succeeded, and gives the stream that it names.
CUstream call_read(const CallShape *shape, const void *parameters, Event *event);
