// pageable-copy: the driver stages pageable memory through a pinned buffer of its own, on the calling thread.
#include "timeline/program_rule.h"
#include "timeline/uses.h"

// Less than this takes as long to pin.
enum { PINNED_PAGE = 2 << 20 };

// PyTorch keeps pinned blocks for reuse, so a line needs only those that are in flight.
enum { CACHED_BLOCKS = 3 };

typedef struct PageableCopy {
    MemorySpan host;
    uint32_t call;
    double gain_ns;
} PageableCopy;
typedef LIST(PageableCopy) PageableCopyList;

typedef struct Pinning {
    ProposedFix proposal;
    double rate;         // GB/s
    double bytes, moved; // to pin; by the copies
    double ns, pinned_ns, best_gain_ns;
    uint32_t costliest, counts[COPY_OTHER];
    bool has_async;
} Pinning;

// The staging is partly in the call and partly in the work, which overlap.
static double copy_ns(const TimedCall *call)
{
    return MAX(call->work_ns, MIN(call->call_ns + call->work_ns, call->end - call->start));
}

static void add_copies(HostRun *run, const CallGroup *group, PageableCopyList *copies)
{
    EACH (const uint32_t, index, group->calls) {
        const TimedCall *call = call_at(run, *index);
        const Event *event = call->event;
        bool is_pageable = event->to_residence == IN_PAGEABLE || event->from_residence == IN_PAGEABLE;
        if (is_pageable && copy_way(event) != COPY_OTHER && call->work && event->bytes > run->whatif->gpu->staged_bytes)
            PUSH(run->scratch, *copies,
                 (PageableCopy){copy_host_side(event), *index,
                                copy_ns(call) - whatif_pinned_ns(run->whatif, event->bytes)});
    }
}

// Pins a buffer if its copies repay that.
static void consider(HostRun *run, Pinning *pinning, PageableCopyList copies, uint64_t bytes)
{
    double gain_ns = 0, size = (double)round_up(bytes, PINNED_PAGE);
    EACH (const PageableCopy, copy, copies)
        gain_ns += copy->gain_ns;
    if (copies.count < 2 || gain_ns <= size / pinning->rate)
        return;
    pinning->bytes += size;
    if (gain_ns > pinning->best_gain_ns) {
        pinning->best_gain_ns = gain_ns;
        pinning->costliest = copies.items[0].call;
    }
    EACH (const PageableCopy, copy, copies) {
        const TimedCall *call = call_at(run, copy->call);
        pinning->moved += (double)copy->host.bytes;
        pinning->ns += copy_ns(call);
        pinning->pinned_ns += copy_ns(call) - copy->gain_ns;
        pinning->has_async |= !(call->event->flags & EVENT_BLOCKS);
        pinning->counts[copy_way(call->event)]++;
        PUSH(run->scratch, pinning->proposal.calls, copy->call);
        change_call(run, &pinning->proposal.changes, copy->call, CHANGE_PINNED, 0);
    }
}

static int by_address(const void *left, const void *right)
{
    const PageableCopy *a = left, *b = right;
    return a->host.address != b->host.address ? COMPARE(a->host.address, b->host.address) : COMPARE(a->call, b->call);
}

// Copies that overlap or adjoin are of one buffer.
static void consider_buffers(HostRun *run, Pinning *pinning, PageableCopyList copies)
{
    SORT(copies, by_address);
    for (uint32_t first = 0, next = 0; first < copies.count; first = next) {
        uint64_t start = copies.items[first].host.address, end = start;
        for (; next < copies.count && copies.items[next].host.address <= end; next++)
            end = MAX(end, copies.items[next].host.address + copies.items[next].host.bytes);
        consider(run, pinning, (PageableCopyList){copies.items + first, next - first, 0}, end - start);
    }
}

static void consider_tensors(HostRun *run, Pinning *pinning, const CallGroup *group)
{
    PageableCopyList copies = {0};
    uint64_t largest = 0, start = UINT64_MAX, end = 0;
    add_copies(run, group, &copies);
    EACH (const PageableCopy, copy, copies) {
        largest = MAX(largest, copy->host.bytes);
        start = MIN(start, copy->host.address);
        end = MAX(end, copy->host.address + copy->host.bytes);
    }
    consider(run, pinning, copies, MIN(CACHED_BLOCKS * largest, end - start));
}

static const char *advise(const HostRun *run, const Pinning *pinning)
{
    if (!place_of_call(run, pinning->costliest)->is_python)
        return arena_format(
            run->arena, "allocate the host buffer once with cudaMallocHost, or pin it once with cudaHostRegister%s",
            pinning->has_async
                ? ". An Async copy then returns at once, so wait for it before the host reads or refills the buffer"
                : "");
    if (copy_way(call_at(run, pinning->costliest)->event) == COPY_DOWN)
        return "copy into a tensor that is made once with pin_memory=True: out.copy_(x)";
    return "give the DataLoader pin_memory=True, or call .pin_memory() once on the data, and copy with "
           ".to(device, non_blocking=True)";
}

static void describe(HostRun *run, Pinning *pinning)
{
    ProposedFix *it = &pinning->proposal;
    const char *way = !pinning->counts[COPY_DOWN] ? "from" : !pinning->counts[COPY_UP] ? "to" : "to and from";
    it->where = place_of_call(run, pinning->costliest);
    it->message = arena_format(run->arena, "copies %s pageable memory run at %.1f GB/s; pinned memory would reach %.0f",
                               way, pinning->moved / pinning->ns, pinning->moved / pinning->pinned_ns);
    it->evidence =
        arena_format(run->arena, "%u copies move %s in %s", it->calls.count,
                     bytes_words(run->arena, whole_count(pinning->moved)), duration_words(run->arena, pinning->ns));
    it->why = arena_format(run->arena,
                           "The driver copies pageable memory through a pinned buffer of its own, and the host waits "
                           "for that even in an Async call. The saving allows %s for pinning %s once.",
                           duration_words(run->arena, pinning->bytes / pinning->rate),
                           bytes_words(run->arena, whole_count(pinning->bytes)));
    it->fix = advise(run, pinning);
}

void rule_pageable_copy(HostRun *run)
{
    Pinning pinning = {.rate = run->whatif->gpu->host_pin};
    PageableCopyList copies = {0};
    EACH (const CallGroup, group, run->groups) {
        if (group->kind != CALL_COPY || group->count < FEWEST_REPEATS)
            continue;
        if (group->where->is_python)
            consider_tensors(run, &pinning, group);
        else
            add_copies(run, group, &copies);
    }
    consider_buffers(run, &pinning, copies);
    if (!pinning.proposal.calls.count)
        return;
    pinning.proposal.calls = indices_sort_unique(pinning.proposal.calls);
    // The host pins before a copy, but the replay has no time before a thread's first call.
    uint32_t first = pinning.proposal.calls.items[call_at(run, pinning.proposal.calls.items[0])->previous == NO_CALL];
    change_call(run, &pinning.proposal.changes, first, CHANGE_HOST,
                call_at(run, first)->host_ns + pinning.bytes / pinning.rate);
    describe(run, &pinning);
    propose(run, pinning.proposal);
}
