// Whether a run of narrow accesses could be fewer, wider ones. Shared by split-load, split-store and uncoalesced.
#pragma once

#include "rules/rule.h"

enum { WIDEST_ACCESS = 16 };

typedef struct Pieces {
    unsigned count;  // of distinct addresses
    unsigned needed; // if the pointer were aligned
    unsigned widest; // of those needed, in bytes
    bool are_alike;  // those needed, in their width
} Pieces;

Pieces run_pieces(const Run *run);

// A run is one value (a struct, a vector) if it is short or no loop of the source walks along it. Else it is a
// thread's own chunk of an array, and the problem is in how threads share the array out.
bool run_is_one_value(const Check *check, const Run *run);

// Whether neighbouring lanes handle separate values, so that each piece is a scattered access.
bool run_is_per_lane(const Run *run);

// Blames all of a run's instructions for `part` of their cost.
void blame_run(Check *check, Group *group, const Run *run, double part);

// Such as "16 x STG.E.U8, where 4 x STG.E would do".
const char *describe_wider(const Check *check, const Group *group, Pieces pieces);

// Whether it is some members of a larger record, which no one type would hold.
bool run_is_members(const Run *run);

// Such as "one 4-byte value is written as 4 separate 1-byte stores".
const char *describe_run(const Check *check, const Run *run);
void state_run(const Check *check, Finding *finding, const Run *run); // the same as facts

// What keeps the compiler from joining the pieces, and the edit to the struct that lets it: NULL if there is no struct.
typedef struct Remedy {
    const char *obstacle, *edit;
} Remedy;
Remedy run_remedy(const Check *check, const Run *run);

// Such as "uchar4" or "float2".
const char *vector_type(unsigned piece_bytes, unsigned bytes);
