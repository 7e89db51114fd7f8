// Hardware counters, by source line.
#include "commands/bench/bench.h"

#include "base/map.h"
#include "profile/hardware.h"

static const char *const STALL_WORDS[REASON_COUNT] = {
    [REASON_LONG_SCOREBOARD] = "waiting for global or local memory",
    [REASON_SHORT_SCOREBOARD] = "waiting for shared memory or a special function",
    [REASON_LG_THROTTLE] = "too many global or local accesses in flight",
    [REASON_MIO_THROTTLE] = "too many shared accesses or special functions in flight",
    [REASON_TEX_THROTTLE] = "too many texture fetches in flight",
    [REASON_MATH_PIPE_THROTTLE] = "the arithmetic unit is busy",
    [REASON_BARRIER] = "waiting at a barrier",
    [REASON_MEMBAR] = "waiting at a fence",
    [REASON_DRAIN] = "waiting for stores to finish",
    [REASON_NO_INSTRUCTIONS] = "waiting for instructions",
    [REASON_IMC_MISS] = "waiting for constant memory",
    [REASON_BRANCH_RESOLVING] = "waiting for a branch",
    [REASON_WAIT] = "waiting for the previous result",
    [REASON_NOT_SELECTED] = "ready, but another warp went first",
    [REASON_SELECTED] = "running",
};

typedef struct LineSum {
    const Location *location;
    InstructionCounters sum; // at the line's lowest offset
} LineSum;

static LineCounters describe_line(Arena *arena, const Location *location, const InstructionCounters *sum)
{
    LineCounters line = {.offset = sum->offset,
                         .executed = sum->executed,
                         .sectors = sum->sectors,
                         .ideal_sectors = sum->ideal_sectors,
                         .passes = sum->passes,
                         .ideal_passes = sum->ideal_passes,
                         .samples = counters_samples(sum)};
    if (location)
        line.place = (Place){arena_string(arena, location->file->path), location->line};
    uint64_t most = 0;
    for (int reason = 0; reason < REASON_COUNT; reason++)
        if (STALL_WORDS[reason] && sum->samples[reason] > most) {
            most = sum->samples[reason];
            line.stall = STALL_WORDS[reason];
        }
    return line;
}

static int by_samples(const void *a, const void *b)
{
    const LineCounters *x = a, *y = b;
    return x->samples != y->samples     ? COMPARE(y->samples, x->samples)
           : x->executed != y->executed ? COMPARE(y->executed, x->executed)
                                        : COMPARE(x->offset, y->offset);
}

LineCounterList line_counters(Arena *arena, const Kernel *kernel, CounterList counters)
{
    Arena scratch = {0};
    const InstructionCounters *placed = hardware_place(&scratch, kernel, counters);
    Map by_line = {.arena = &scratch};
    LIST(LineSum *) sums = {0};
    for (uint32_t i = 0; i < kernel->code.count; i++) {
        const Instruction *in = &kernel->code.items[i];
        if (!placed[i].executed && !counters_samples(&placed[i]))
            continue;
        const Location *location = location_in_user_code(in->location);
        uint64_t key = location ? line_key(location) : (uintptr_t)in;
        MapEntry *entry = map_entry(&by_line, &key, sizeof key);
        if (!entry->value) {
            entry->value = arena_copy(&scratch, &(LineSum){location, .sum.offset = in->offset}, sizeof(LineSum));
            PUSH(&scratch, sums, entry->value);
        }
        LineSum *line = entry->value;
        line->sum.offset = MIN(line->sum.offset, in->offset);
        counters_add(&line->sum, &placed[i]);
    }
    LineCounterList lines = {0};
    EACH (LineSum *, line, sums)
        PUSH(arena, lines, describe_line(arena, (*line)->location, &(*line)->sum));
    SORT(lines, by_samples);
    arena_free(&scratch);
    return lines;
}
