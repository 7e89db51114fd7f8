#include "replay/guards.h"

enum { SALTS = 16 };
enum { GUARD_BYTES = 64 << 10, MOST_GUARDS = 512 }; // each costs two copies a run

static uint64_t end_of(const CapturedRange *range)
{
    return range->address + range->before.size;
}

// Neighbours share the gap between them, so that a write is blamed on the nearer.
GuardList guards_lay_out(Arena *arena, const Capture *capture)
{
    GuardList guards = {0};
    uint64_t taken = 0;
    for (uint32_t i = 0; i < capture->ranges.count && guards.count < MOST_GUARDS; i++) {
        const CapturedRange *range = &capture->ranges.items[i];
        uint64_t start = range->address, end = end_of(range);
        uint64_t before = MIN(MIN(GUARD_BYTES, start % REPLAY_PAGE_BYTES), start - MIN(start, taken));
        uint64_t behind = MIN(GUARD_BYTES, round_up(end, REPLAY_PAGE_BYTES) - end);
        if (i + 1 < capture->ranges.count)
            behind = MIN(behind, (range[1].address - MIN(range[1].address, end) + 1) / 2);
        if (before)
            PUSH(arena, guards, (GuardZone){start - before, before, range, .salt = i % SALTS});
        if (behind)
            PUSH(arena, guards, (GuardZone){end, behind, range, .salt = i % SALTS});
        taken = end + behind;
    }
    return guards;
}

uint64_t guards_size(GuardList guards)
{
    uint64_t size = 0;
    EACH (const GuardZone, guard, guards)
        size += guard->is_off ? 0 : guard->size;
    return size;
}

static uint8_t filling_of(const GuardZone *guard, uint8_t byte)
{
    return byte ? byte ^ guard->salt : 0;
}

bool guards_fill(GuardList guards, uint8_t byte, Error *error)
{
    uint8_t bytes[GUARD_BYTES];
    EACH (const GuardZone, guard, guards) {
        memset(bytes, filling_of(guard, byte), guard->size);
        if (!replay_copy(guard->address, (uint64_t)bytes, guard->size, error))
            return false;
    }
    return true;
}

bool guards_inspect(GuardList guards, uint8_t byte, Breach *breach, Error *error)
{
    uint8_t bytes[GUARD_BYTES];
    *breach = (Breach){0};
    EACH (GuardZone, guard, guards) {
        if (guard->is_off)
            continue;
        if (!replay_copy((uint64_t)bytes, guard->address, guard->size, error))
            return false;
        uint8_t filling = filling_of(guard, byte);
        bool is_whole = bytes[0] == filling && !memcmp(bytes, bytes + 1, guard->size - 1);
        for (uint64_t step = 0; !is_whole && step < guard->size; step++) {
            uint64_t at = guard->address < guard->range->address ? guard->size - 1 - step : step;
            if (bytes[at] != filling) {
                *breach = (Breach){guard, (int64_t)(guard->address + at - guard->range->address)};
                return true;
            }
        }
    }
    return true;
}
