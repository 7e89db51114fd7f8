// small-copies: copies that follow each other with nothing between them, each too small to be worth its call.
#include "timeline/program_rule.h"
#include "timeline/uses.h"

// A larger copy takes longer to move than to start.
enum { LARGEST_SMALL_COPY = 128 << 10 };

// Of the calls that joining would save: so few are not worth a word; and so many are no mere set-up, even in one row.
enum { FEWEST_JOINED = 16, MANY_JOINED = 256 };

// How the pieces lie, from the easiest to join to the hardest.
typedef enum Spacing { SPACING_ADJACENT, SPACING_EVEN, SPACING_DEVICE_ADJACENT, SPACING_SCATTERED } Spacing;

// Copies that one could replace.
typedef struct CopyRow {
    IndexList calls, waits; // the second are those that are part of a framework's copy
    double bytes;
    Spacing spacing;
} CopyRow;

// The rows that start at one place.
typedef struct Joining {
    ProposedFix proposal;
    uint32_t rows;
    double bytes, ns;
    Spacing spacing;
    CopyWay way;
} Joining;

static bool is_small_copy(const TimedCall *call)
{
    return copy_way(call->event) != COPY_OTHER && call->work && call->event->bytes <= LARGEST_SMALL_COPY;
}

// The same memory again is a poll or the next step, and a copy of what the last one wrote must wait for it.
static bool can_join(const Event *first, const Event *last, const Event *copy)
{
    MemorySpan device = copy_device_side(copy), source = {copy->from, copy->bytes};
    return copy_way(copy) == copy_way(first) && copy->stream == first->stream &&
           !spans_overlap(device, copy_device_side(first)) && !spans_overlap(device, copy_device_side(last)) &&
           !spans_overlap(source, (MemorySpan){last->to, last->bytes});
}

// Allocations may adjoin, or be evenly spaced, but one copy cannot span them.
static bool is_allocation(Map *allocations, uint64_t address)
{
    return *MAP_SLOT(allocations, &address, sizeof address, bool);
}

static Spacing spacing_of(const HostRun *run, Map *allocations, IndexList calls)
{
    const Event *first = call_at(run, calls.items[0])->event, *second = call_at(run, calls.items[1])->event;
    bool on_device = true, on_host = true, is_even = calls.count > 2;
    for (uint32_t i = 1; i < calls.count; i++) {
        const Event *a = call_at(run, calls.items[i - 1])->event, *b = call_at(run, calls.items[i])->event;
        uint64_t device = copy_device_side(b).address, host = copy_host_side(b).address;
        bool is_apart = is_allocation(allocations, device), is_host_apart = is_allocation(allocations, host);
        on_device &= !is_apart && device == copy_device_side(a).address + a->bytes;
        on_host &= !is_host_apart && host == copy_host_side(a).address + a->bytes;
        is_even &= !is_apart && !is_host_apart;
        is_even &= b->bytes == a->bytes && b->to - a->to == second->to - first->to &&
                   b->from - a->from == second->from - first->from;
    }
    // Unseen allocations of one size are evenly spaced too. And no pitch is less than the width.
    is_even &= second->site == first->site && (on_device || on_host) && second->to >= first->to + first->bytes &&
               second->from >= first->from + first->bytes;
    return on_device && on_host ? SPACING_ADJACENT
           : is_even            ? SPACING_EVEN
           : on_device          ? SPACING_DEVICE_ADJACENT
                                : SPACING_SCATTERED;
}

static bool is_part_of(const HostPlace *wait, const HostPlace *copy)
{
    return copy->is_python && wait->is_python && wait->place.line == copy->place.line;
}

// A wait that the program asks for ends the row, unless the copy has waited anyway.
static void gather(HostRun *run, Map *allocations, uint32_t first, CopyRow *row)
{
    row->calls.count = row->waits.count = 0;
    row->bytes = 0;
    uint32_t waits = 0;
    for (uint32_t at = first; at != NO_CALL; at = call_at(run, at)->next) {
        const TimedCall *call = call_at(run, at);
        uint32_t last = row->calls.count ? LAST(row->calls) : first;
        if (call->event->kind == CALL_WAIT && is_part_of(place_of_call(run, at), place_of_call(run, last))) {
            PUSH(run->scratch, row->waits, at);
        } else if (call->event->kind != CALL_WAIT || !(call_at(run, last)->event->flags & EVENT_BLOCKS)) {
            if (!is_small_copy(call) ||
                (at != first && !can_join(call_at(run, first)->event, call_at(run, last)->event, call->event)))
                break;
            PUSH(run->scratch, row->calls, at);
            row->bytes += (double)call->event->bytes;
            waits = row->waits.count;
        }
    }
    row->waits.count = waits;
    row->spacing = row->calls.count > 1 ? spacing_of(run, allocations, row->calls) : SPACING_SCATTERED;
}

// The last copy stays, and moves the bytes of all.
static void join(HostRun *run, const CopyRow *row, Joining *joining)
{
    const Gpu *gpu = run->whatif->gpu;
    const TimedCall *last = call_at(run, LAST(row->calls));
    CallChangeList *changes = &joining->proposal.changes;
    EACH (const uint32_t, call, row->calls) {
        PUSH(run->scratch, joining->proposal.calls, *call);
        joining->ns += call_at(run, *call)->end - call_at(run, *call)->start;
        if (*call != LAST(row->calls))
            change_call(run, changes, *call, CHANGE_DROP, 0);
    }
    EACH (const uint32_t, wait, row->waits)
        change_call(run, changes, *wait, CHANGE_DROP, 0);
    joining->way = copy_way(last->event);
    bool is_pageable = last->event->to_residence == IN_PAGEABLE || last->event->from_residence == IN_PAGEABLE;
    double rate = joining->way == COPY_WITHIN ? gpu->bandwidth.dram / 2
                  : is_pageable               ? gpu->host_copy
                                              : gpu->bandwidth.pcie;
    change_call(run, changes, LAST(row->calls), CHANGE_WORK,
                last->work_ns + (row->bytes - (double)last->event->bytes) / rate);
    if (row->spacing > SPACING_EVEN && joining->way != COPY_WITHIN)
        change_call(run, changes, LAST(row->calls), CHANGE_HOST, last->host_ns + row->bytes / gpu->host_copy);
    joining->rows++;
    joining->bytes += row->bytes;
    joining->spacing = MAX(joining->spacing, row->spacing);
}

static const char *advise(const HostPlace *where, const Joining *joining)
{
    static const char *const fixes[] = {
        [SPACING_ADJACENT] = "copy them with one call: the pieces are adjacent on both sides",
        [SPACING_EVEN] = "copy them with one cudaMemcpy2D: they are evenly spaced, but must be in one allocation",
        [SPACING_DEVICE_ADJACENT] = "keep the pieces in one host buffer, as they lie on the device, and copy that",
        [SPACING_SCATTERED] = "keep the pieces in one buffer on each side, and copy that with one call",
    };
    if (where->is_python)
        return joining->way == COPY_UP     ? "join the tensors on the host with torch.stack or torch.cat, and copy once"
               : joining->way == COPY_DOWN ? "join the tensors on the GPU, and fetch them with one .cpu() or .tolist()"
                                           : "copy them with one torch.stack, torch.cat or assignment to a slice";
    return joining->way == COPY_WITHIN && joining->spacing > SPACING_EVEN ? "move the pieces with one kernel"
                                                                          : fixes[joining->spacing];
}

static void offer(HostRun *run, const Joining *joining)
{
    static const char *const ways[] = {"to the GPU", "from the GPU", "within the GPU"};
    ProposedFix it = joining->proposal;
    it.calls = indices_sort_unique(it.calls);
    uint32_t count = it.calls.count;
    it.message = arena_format(run->arena, "%u copies in a row %s, of %s each, could be one", count / joining->rows,
                              ways[joining->way], bytes_words(run->arena, (uint64_t)(joining->bytes / count)));
    it.evidence =
        arena_format(run->arena, "%u calls take %s to move %s, with no kernel between those of a row", count,
                     duration_words(run->arena, joining->ns), bytes_words(run->arena, (uint64_t)joining->bytes));
    it.why = "Each copy costs microseconds of the host and of the GPU, however few bytes it moves.";
    it.fix = advise(place_of_call(run, it.calls.items[0]), joining);
    it.is_setup = joining->rows < FEWEST_REPEATS && count < MANY_JOINED;
    propose(run, it);
}

static int by_cost(const void *left, const void *right)
{
    return COMPARE((*(Joining *const *)right)->ns, (*(Joining *const *)left)->ns);
}

void rule_small_copies(HostRun *run)
{
    Map by_place = {.arena = run->scratch}, allocations = {.arena = run->scratch};
    LIST(Joining *) joinings = {0};
    bool *is_taken = NEW_ARRAY(run->scratch, bool, run->whatif->calls.count);
    CopyRow row = {0};
    for (uint32_t first = 0; first < run->whatif->calls.count; first++) {
        const TimedCall *call = call_at(run, first);
        if (call->event->kind == CALL_ALLOC || call->event->kind == CALL_FREE)
            *MAP_SLOT(&allocations, &call->event->to, sizeof call->event->to, bool) = call->event->kind == CALL_ALLOC;
        if (is_taken[first] || !is_small_copy(call))
            continue;
        gather(run, &allocations, first, &row);
        EACH (const uint32_t, taken, row.calls)
            is_taken[*taken] = true;
        if (row.calls.count < (row.spacing == SPACING_ADJACENT ? 2 : FEWEST_REPEATS))
            continue;
        const uint32_t key[] = {call->group, copy_way(call->event)};
        Joining *joining = MAP_SLOT(&by_place, key, sizeof key, Joining);
        if (!joining->rows)
            PUSH(run->scratch, joinings, joining);
        join(run, &row, joining);
    }
    SORT(joinings, by_cost);
    EACH (Joining *, joining, joinings)
        if ((*joining)->proposal.calls.count - (*joining)->rows >= FEWEST_JOINED)
            offer(run, *joining);
}
