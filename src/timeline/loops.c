#include "timeline/loops.h"

#include <math.h>

#include "base/map.h"

// Of the host's time before a repeated call, this much is taken to be the loop's own.
#define LOOP_OVERHEAD_NS 50e3

typedef struct WeightedSpan {
    double start, end, weight;
} WeightedSpan;
typedef LIST(WeightedSpan) WeightedSpanList;

static bool does_nothing(const TimedCall *call)
{
    return call->event->flags & (EVENT_FAILED | EVENT_CAPTURED);
}

static int compare_costs(const void *a, const void *b)
{
    const CallGroup *x = a, *y = b;
    return x->ns != y->ns ? COMPARE(y->ns, x->ns) : COMPARE(x->calls.items[0], y->calls.items[0]);
}

// They come in the order of their first calls.
static CallGroupList group_calls(Arena *arena, const WhatIf *whatif)
{
    CallGroupList groups = {0};
    Map numbers = {.arena = arena};
    for (uint32_t i = 0; i < whatif->calls.count; i++) {
        const TimedCall *call = &whatif->calls.items[i];
        if (does_nothing(call))
            continue;
        uint32_t key[2] = {call->group, call->event->kind}, *number = MAP_SLOT(&numbers, key, sizeof key, uint32_t);
        if (!groups.count || !*number) {
            PUSH(arena, groups, (CallGroup){call->event->kind, &whatif->process->places[call->event->site], .ns = 0});
            *number = groups.count;
        }
        CallGroup *group = &groups.items[*number - 1];
        PUSH(arena, group->calls, i);
        group->count += call->weight;
        group->ns += call->weight * (call->end - call->start);
    }
    return groups;
}

// By call: for a launch that repeats, the next launch of its kernel from its place; else 0.
static const uint32_t *find_repeats(Arena *arena, const WhatIf *whatif)
{
    uint32_t *again = NEW_ARRAY(arena, uint32_t, whatif->calls.count);
    Map launches = {.arena = arena};
    for (uint32_t i = 0; i < whatif->calls.count; i++) {
        const TimedCall *call = &whatif->calls.items[i];
        if ((call->event->kind != CALL_LAUNCH && call->event->kind != CALL_GRAPH) || does_nothing(call))
            continue;
        uint32_t key[2] = {call->group, call->event->kind == CALL_LAUNCH ? call->event->kernel : 0};
        IndexList *same = MAP_SLOT(&launches, key, sizeof key, IndexList);
        PUSH(arena, *same, i);
        if (same->count >= FEWEST_REPEATS)
            for (uint32_t k = same->count - FEWEST_REPEATS; k + 1 < same->count; k++)
                again[same->items[k]] = same->items[k + 1];
    }
    return again;
}

CallGroupList loops_find(Arena *arena, WhatIf *whatif)
{
    const uint32_t *again = find_repeats(arena, whatif);
    for (uint32_t i = 0, until = 0; i < whatif->calls.count; i++) {
        until = MAX(until, again[i]);
        whatif->calls.items[i].is_in_loop = until && i <= until;
    }
    CallGroupList groups = group_calls(arena, whatif);
    uint32_t loop = 0, until = 0;
    EACH (CallGroup, group, groups) {
        if (group->calls.count < FEWEST_REPEATS || group->kind <= CALL_LOAD)
            continue;
        loop += group->calls.items[0] >= until;
        group->loop = loop;
        until = MAX(until, LAST(group->calls));
        if (group->kind == CALL_COPY || group->kind == CALL_WAIT)
            EACH (const uint32_t, call, group->calls)
                whatif->calls.items[*call].is_in_loop = true;
    }
    SORT(groups, compare_costs);
    return groups;
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const WeightedSpan *)a)->start, ((const WeightedSpan *)b)->start);
}

static void add_span(Arena *arena, WeightedSpanList *spans, WeightedSpan span)
{
    if (spans->count && span.start >= LAST(*spans).start && span.start <= LAST(*spans).end)
        LAST(*spans).end = MAX(LAST(*spans).end, span.end);
    else
        PUSH(arena, *spans, span);
}

static double covered_ns(WeightedSpanList spans)
{
    SORT(spans, compare_starts);
    double ns = 0, reached = -INFINITY;
    EACH (const WeightedSpan, span, spans) {
        ns += span->weight * MAX(0, span->end - MAX(span->start, reached));
        reached = MAX(reached, span->end);
    }
    return ns;
}

static void add_iterations(Arena *arena, const WhatIf *whatif, WeightedSpanList *spans)
{
    const uint32_t *again = find_repeats(arena, whatif);
    const TimedCall *calls = whatif->calls.items;
    for (uint32_t i = 0, load = 0; i < whatif->calls.count; i++) {
        while (load < whatif->calls.count &&
               (load < i || !event_is_startup(calls[load].event) || calls[load].event->kind == CALL_START))
            load++;
        if (again[i] && again[i] <= load && calls[again[i]].stretch == calls[i].stretch)
            add_span(arena, spans, (WeightedSpan){calls[i].start, calls[again[i]].start, calls[i].weight});
    }
}

// Memory that is only allocated, or only freed, is set-up.
static void add_repeated_calls(Arena *arena, const WhatIf *whatif, CallGroupList groups, WeightedSpanList *spans)
{
    uint32_t first_free = UINT32_MAX, last_alloc = 0;
    bool *repeats = NEW_ARRAY(arena, bool, whatif->calls.count);
    EACH (const CallGroup, group, groups) {
        if (!group->loop)
            continue;
        first_free = group->kind == CALL_FREE ? MIN(first_free, group->calls.items[0]) : first_free;
        last_alloc = group->kind == CALL_ALLOC ? MAX(last_alloc, LAST(group->calls)) : last_alloc;
        EACH (const uint32_t, call, group->calls)
            repeats[*call] = true;
    }
    for (uint32_t i = 0; i < whatif->calls.count; i++) {
        const TimedCall *call = &whatif->calls.items[i];
        bool is_memory = call->event->kind == CALL_ALLOC || call->event->kind == CALL_FREE;
        if (repeats[i] && !event_is_startup(call->event) && (!is_memory || (i >= first_free && i <= last_alloc)))
            add_span(arena, spans,
                     (WeightedSpan){call->start - MIN(call->host_ns, LOOP_OVERHEAD_NS), call->end, call->weight});
    }
}

static void add_work(Arena *arena, const WhatIf *whatif, bool is_once, WeightedSpanList *spans)
{
    EACH (const TimedCall, call, whatif->calls) {
        if (!call->work || is_once != (call->event->kind == CALL_COPY && !call->is_in_loop))
            continue;
        add_span(arena, spans, (WeightedSpan){call->work_start, call->work_end, call->weight});
        if (is_once)
            add_span(arena, spans, (WeightedSpan){call->start, call->end, call->weight});
    }
}

WorkingTime loops_working_time(const WhatIf *whatif, CallGroupList groups)
{
    Arena scratch = {0};
    WeightedSpanList spans = {0};
    add_iterations(&scratch, whatif, &spans);
    add_repeated_calls(&scratch, whatif, groups, &spans);
    add_work(&scratch, whatif, false, &spans);
    double repeated = covered_ns(spans);
    add_work(&scratch, whatif, true, &spans);
    double all = covered_ns(spans);
    arena_free(&scratch);
    return (WorkingTime){MIN(all, 2 * repeated), repeated};
}
