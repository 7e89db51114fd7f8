#include "report/bench.h"

static void remark_on_method(Arena *arena, const Bench *bench, StringList *remarks)
{
    const Variant *first = bench->variants.items;
    bool uses_events = false, is_partly_warm = false, changes_memory = false;
    EACH (const Variant, variant, bench->variants) {
        uses_events |= variant->conditions.uses_events;
        is_partly_warm |= variant->conditions.is_partly_warm;
        changes_memory |= variant->measurement.trial.changed_bytes > 0;
    }
    if (uses_events)
        PUSH(arena, *remarks,
             "CUPTI could not be used, so the times come from events. They include some microseconds of overhead, "
             "and hide small differences. Name libcupti.so with CUWHY_CUPTI.");
    if (is_partly_warm)
        PUSH(arena, *remarks,
             "The kernel writes a global variable or a surface, so all memory was restored after the warm-up launch. "
             "That may have evicted some of its data from L2.");
    if (!changes_memory && !first->measurement.failure)
        PUSH(arena, *remarks,
             "No launch changed any memory, so equal outputs prove little. If an earlier launch had already written "
             "the results, capture that one with --index 0.");
    if (bench->repeat.likeness > OUTPUTS_IDENTICAL)
        PUSH(arena, *remarks,
             arena_format(arena,
                          "Input 1 does not repeat its own outputs (relative error up to %.2g), as happens with "
                          "atomics and races, so the edit may not be to blame.",
                          bench->repeat.worst_error));
}

static const char *remark_on_variant(Arena *arena, const Variant *first, const Variant *variant)
{
    unsigned number = (unsigned)(variant - first) + 1;
    const Measurement *own = &variant->measurement;
    if (variant->comparison.failure)
        return arena_format(arena, "The code of input %u could not be compared, so work may have been removed: %s",
                            number, variant->comparison.failure);
    if (variant->is_twin)
        return arena_format(arena,
                            "Input %u has the same machine code and launch as input 1, so it was not timed apart. "
                            "--force times it.",
                            number);
    if (own->failure || first->measurement.failure)
        return NULL;
    if (variant->capture != first->capture)
        return arena_format(arena, "Input %u ran on a capture of its own, not interleaved, so its interval is wider.%s",
                            number, own->trial.difference.likeness ? "" : " Its outputs could not be paired up.");
    if (own->speedup.pace == PACE_UNCLEAR)
        return arena_format(arena, "Input %u may need more rounds: raise --budget or --rounds.", number);
    return NULL;
}

static void add_once(Arena *arena, StringList *remarks, const char *remark)
{
    EACH (const char *, known, *remarks)
        if (remark && !strcmp(*known, remark))
            return;
    if (remark)
        PUSH(arena, *remarks, remark);
}

StringList bench_remarks(Arena *arena, const Bench *bench)
{
    StringList remarks = {0};
    remark_on_method(arena, bench, &remarks);
    const Variant *first = bench->variants.items;
    EACH (const Variant, variant, bench->variants) {
        if (variant != first)
            add_once(arena, &remarks, remark_on_variant(arena, first, variant));
        EACH (const char *, remark, variant->comparison.remarks)
            add_once(arena, &remarks, *remark);
        if (variant->counters_failure)
            add_once(arena, &remarks, arena_format(arena, "No counters: %s", variant->counters_failure));
    }
    return remarks;
}
