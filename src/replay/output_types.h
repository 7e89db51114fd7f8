// What each output of a captured launch holds, by the kernel's signature and its stores. Whatever is not known to be
// floating-point is bytes, which must be equal.
#pragma once

#include "gpu/capture.h"
#include "replay/outputs.h"

typedef enum PartUse {
    PART_UNWRITTEN,
    PART_MAY_BE_STORED, // it is not seen to be read, and some store could not be followed
    PART_STORED,
    PART_UPDATED, // by atomics
} PartUse;

// A global, or an allocation from an argument that points into it up to the next.
typedef struct OutputPart {
    uint32_t output;
    Extent extent;
    PartUse use;
} OutputPart;

typedef struct OutputTypes {
    Layout *layouts;             // by output, as replay_output counts
    bool adds_floats_atomically; // so that rounding depends on the order in which threads run
    LIST(OutputPart) parts;
} OutputTypes;

// `given` is the user's word on all that the kernel does not fill with integers, or ELEMENT_UNSAID.
OutputTypes output_types_find(Arena *arena, const Capture *capture, ElementType given);
