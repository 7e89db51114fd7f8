#include "timeline/needs.h"

#include "base/map.h"
#include "timeline/uses.h"

// Bounds on the work: buffers that are compared with each launch's pointers, and streams' needs that are followed.
enum { MOST_BUFFERS = 256, MOST_PENDING = 256 };

// A buffer that is sent again within so many uploads was hashed both times, if it could be.
enum { SOON = 16 };

// The uploads of one place.
typedef struct UploadHabit {
    bool repeats_soon, was_same, was_different;
} UploadHabit;

// What a stream has queued, up to a call, that no wait has seen done.
typedef struct PendingNeed {
    uint32_t call;
    unsigned needs;
} PendingNeed;

typedef struct NeedSearch {
    Arena *arena;
    const WhatIf *whatif;
    Map habits, records;      // by group; by CUDA event, the call that last recorded it, plus one
    LIST(MemorySpan) buffers; // managed and pinned
    bool has_mapped;          // one that is managed, or that no copy uses, and so is there for kernels
    uint8_t *forms;           // by launch form: 1 if it points into no buffer, 2 if it does, 0 before that is known
    LIST(PendingNeed) pending;
    uint32_t last_record;
} NeedSearch;

static const Event *event_of(const NeedSearch *search, uint32_t call)
{
    return search->whatif->calls.items[call].event;
}

static UploadHabit *habit_of(NeedSearch *search, uint32_t call)
{
    return MAP_SLOT(&search->habits, &search->whatif->calls.items[call].group, sizeof(uint32_t), UploadHabit);
}

// Places that share a buffer refill it for each other.
static void find_habits(NeedSearch *search)
{
    typedef struct {
        uint32_t upload, hashed; // the latest's number, and the call of the latest with a hash; both plus one
    } Source;
    Map sources = {.arena = search->arena};
    for (uint32_t i = 0, uploads = 0; i < search->whatif->calls.count; i++) {
        const Event *copy = event_of(search, i);
        if (!copy_is_from_host(copy))
            continue;
        Source *source = MAP_SLOT(&sources, &copy->from, sizeof copy->from, Source);
        UploadHabit *habit = habit_of(search, i);
        uploads++;
        habit->repeats_soon |= source->upload && uploads - source->upload < SOON;
        source->upload = uploads;
        if (!(copy->flags & EVENT_HASHED))
            continue;
        if (source->hashed && event_of(search, source->hashed - 1)->hash == copy->hash)
            habit->was_same = true;
        else if (source->hashed)
            habit->was_different = habit_of(search, source->hashed - 1)->was_different = true;
        source->hashed = i + 1;
    }
}

static bool is_copied(const NeedSearch *search, MemorySpan buffer)
{
    EACH (const TimedCall, call, search->whatif->calls)
        if (call->event->kind == CALL_COPY && spans_overlap(buffer, copy_host_side(call->event)))
            return true;
    return false;
}

static void find_buffers(NeedSearch *search)
{
    Map seen = {.arena = search->arena};
    EACH (const TimedCall, call, search->whatif->calls) {
        const Event *event = call->event;
        MemorySpan buffer = {event->to, event->bytes};
        if (event->kind != CALL_ALLOC || (event->to_residence != IN_MANAGED && event->to_residence != IN_PINNED))
            continue;
        search->has_mapped |= event->to_residence == IN_MANAGED;
        if (search->buffers.count == MOST_BUFFERS || (*MAP_SLOT(&seen, &buffer, sizeof buffer, uint32_t))++)
            continue;
        PUSH(search->arena, search->buffers, buffer);
        search->has_mapped = search->has_mapped || !is_copied(search, buffer);
    }
}

static bool points_to_buffer(NeedSearch *search, uint32_t form)
{
    if (!search->forms[form]) {
        bool points = false;
        EACH (const PointerArgument, pointer, search->whatif->process->log.forms.items[form].pointers)
            EACH (const MemorySpan, buffer, search->buffers)
                points |= pointer->address - buffer->address < buffer->bytes;
        search->forms[form] = 1 + points;
    }
    return search->forms[form] > 1;
}

// A framework's cubins are large, and its kernels take what they use as arguments. So their code is not read.
static bool shares_memory(NeedSearch *search, const Event *call, uint32_t kernel)
{
    const TimelineProcess *process = search->whatif->process;
    const KernelUses *uses = &process->kernels[kernel];
    bool reads_code = uses->source && !process->places[call->site].is_python;
    if (uses->takes_host_memory || (reads_code && kernel_has_managed_variable(uses)))
        return true;
    if (call->kind != CALL_LAUNCH || !call->form)
        return search->has_mapped;
    return points_to_buffer(search, call->form) ||
           (search->has_mapped && reads_code && uses_of_launch(process, call)->anywhere);
}

// Of a call, or of one piece of a graph's work.
static unsigned needs_of(NeedSearch *search, uint32_t call, const Event *event)
{
    if (event->flags & (EVENT_FAILED | EVENT_CAPTURED))
        return 0;
    if (event->kind == CALL_LAUNCH || event->kind == WORK_KERNEL)
        return shares_memory(search, event_of(search, call), event->kernel) ? NEED_SHARED : 0;
    if (event->kind != CALL_COPY && event->kind != WORK_COPY && event->kind != CALL_SET)
        return 0;
    if (event->flags & EVENT_BLOCKS && search->whatif->calls.items[call].wait)
        return 0;
    if (event->to_residence == IN_MANAGED || event->from_residence == IN_MANAGED)
        return NEED_SHARED;
    if (event->to_residence == IN_PINNED || event->to_residence == IN_PAGEABLE)
        return event->bytes > VALUE_BYTES ? NEED_DATA : NEED_VALUE;
    if (event->kind == CALL_SET || event->from_residence != IN_PINNED)
        return 0;
    const UploadHabit *habit = habit_of(search, call);
    bool may_refill = event->kind == WORK_COPY || habit->was_different || (habit->repeats_soon && !habit->was_same);
    return NEED_SOURCE | (may_refill ? NEED_BUFFER : 0);
}

static void add_pending(NeedSearch *search, uint32_t call, unsigned needs)
{
    if (!needs)
        return;
    EACH (PendingNeed, earlier, search->pending)
        if (earlier->call >= search->last_record &&
            event_of(search, earlier->call)->stream == event_of(search, call)->stream) {
            earlier->needs |= needs;
            return;
        }
    if (search->pending.count == MOST_PENDING)
        memmove(search->pending.items, search->pending.items + 1, --search->pending.count * sizeof(PendingNeed));
    PUSH(search->arena, search->pending, (PendingNeed){call, needs});
}

// The needs that a call waits for, or makes its stream wait for.
static unsigned take_pending(NeedSearch *search, uint32_t call, bool removes)
{
    const Event *event = event_of(search, call);
    HostWait wait = search->whatif->calls.items[call].wait;
    if (wait == WAITS_EVENT || event->kind == CALL_ORDER) {
        call = *MAP_SLOT(&search->records, event->marks, sizeof event->marks[0], uint32_t);
        if (!call--)
            return 0;
    }
    unsigned needs = 0;
    uint32_t kept = 0;
    EACH (const PendingNeed, need, search->pending) {
        bool is_done = wait == WAITS_DEVICE ||
                       (need->call < call && streams_are_ordered(event_of(search, need->call), event_of(search, call)));
        needs |= is_done ? need->needs : 0;
        if (!is_done || !removes)
            search->pending.items[kept++] = *need;
    }
    search->pending.count = kept;
    return needs;
}

static const uint8_t *find_queued(NeedSearch *search)
{
    const WhatIf *whatif = search->whatif;
    uint8_t *queued = NEW_ARRAY(search->arena, uint8_t, whatif->calls.count);
    for (uint32_t i = 0; i < whatif->process->log.events.count; i++) {
        const Event *event = &whatif->process->log.events.items[i];
        uint32_t call = whatif->call_of[i];
        if (call != NO_CALL && (event_is_call(event) || event_of(search, call)->kind == CALL_GRAPH))
            queued[call] |= needs_of(search, call, event);
    }
    return queued;
}

// A free or a pageable copy waits only by the way, and another fix may end that. So it relieves no later wait.
const CallNeeds *needs_find(Arena *arena, const WhatIf *whatif)
{
    Arena scratch = {0};
    NeedSearch search = {&scratch, whatif, .habits = {.arena = &scratch}, .records = {.arena = &scratch},
                         .forms = NEW_ARRAY(&scratch, uint8_t, whatif->process->log.forms.count)};
    find_habits(&search);
    find_buffers(&search);
    const uint8_t *queued = find_queued(&search);
    CallNeeds *needs = NEW_ARRAY(arena, CallNeeds, whatif->calls.count);
    for (uint32_t i = 0; i < whatif->calls.count; i++) {
        const Event *event = event_of(&search, i);
        bool is_meant = event->kind == CALL_WAIT || (event->kind == CALL_COPY && event->flags & EVENT_BLOCKS);
        if (whatif->calls.items[i].wait)
            needs[i].awaited = (uint8_t)take_pending(&search, i, is_meant);
        needs[i].is_fresh = copy_is_from_host(event) && habit_of(&search, i)->was_different;
        add_pending(&search, i, event->kind == CALL_ORDER ? take_pending(&search, i, false) : queued[i]);
        if (event->kind == CALL_RECORD)
            search.last_record = *MAP_SLOT(&search.records, event->marks, sizeof event->marks[0], uint32_t) = i + 1;
    }
    arena_free(&scratch);
    return needs;
}
