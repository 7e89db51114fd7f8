// Whether a capture, replayed with the program's own code, gives the results that the program got.
#pragma once

#include "replay/output_types.h"
#include "replay/stage.h"

typedef enum FidelityVerdict {
    FIDELITY_EXACT,
    FIDELITY_VARIES,    // the results differ, but no more than the kernel's own do from launch to launch
    FIDELITY_LOST,      // they differ by more, so the replay does other work than the program did
    FIDELITY_UNKNOWN,   // this GPU cannot run the program's own code
    FIDELITY_UNCHECKED, // the replay ran, but the capture has no results to compare it with
} FidelityVerdict;

#define UNVERIFIED_GRAPH                                                                                               \
    "The replay is not verified against the program: this node of a CUDA graph was saved with memory as it was "       \
    "between two launches of the graph, which may not be what the node finds."

// Holds no pointer, so that it can be sent between processes.
typedef struct Fidelity {
    FidelityVerdict verdict;
    char output[160]; // the first that has this verdict
} Fidelity;

// Both are false if the replay failed. The first is for a stage's task, and the second starts a child.
bool fidelity_check(Stage *stage, const OutputTypes *types, Fidelity *fidelity, Error *error);
bool fidelity_check_apart(Arena *arena, const Capture *capture, Fidelity *fidelity, Error *error);

// How far two launches' results lie apart, judged against how far the kernel's lie from its own.
bool fidelity_is_within(const Difference *from_program, const Difference *from_itself, bool may_round);
