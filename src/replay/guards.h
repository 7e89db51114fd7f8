// Guard zones: the bytes before and behind a capture's allocations that a replay has mapped, and that belong to none.
// Beyond the mapped pages a write crashes, and in a neighbour it shows as another output.
#pragma once

#include "gpu/replay.h"

typedef struct GuardZone {
    uint64_t address, size;
    const CapturedRange *range;
    uint8_t salt; // sets its junk apart from other ranges', so that a copy of one guard to another shows
    bool is_off;  // the original writes there
} GuardZone;
typedef LIST(GuardZone) GuardList;

GuardList guards_lay_out(Arena *arena, const Capture *capture);
uint64_t guards_size(GuardList guards); // of those that are on

// With zeros if the byte is 0.
bool guards_fill(GuardList guards, uint8_t byte, Error *error);

typedef struct Breach {
    GuardZone *guard; // the first that was written to, or NULL
    int64_t offset;   // of the written byte that is nearest to its range, from that range's start
} Breach;

bool guards_inspect(GuardList guards, uint8_t byte, Breach *breach, Error *error);
