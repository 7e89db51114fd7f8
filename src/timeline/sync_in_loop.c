// The host waits for the GPU in each iteration, so the GPU then waits for the host.
#include "timeline/program_rule.h"

// A copy up to this size is a value or a few, such as a loss or a flag.
enum { VALUE_BYTES = 1024 };

// Where the host needs a value to decide on, it can still ask for it only once in so many iterations.
enum { ITERATIONS_A_LOOK = 10 };

enum { MOST_WAITS = 12 };

// One wait stands for its loop if it saves this much of what all of them would.
#define MOST_OF_IT 0.6

// What a wait seems to be for, from the easiest to do without to the hardest.
typedef enum WaitPurpose {
    FOR_NOTHING,
    FOR_TIMING,
    FOR_UPLOAD,
    FOR_FREE,
    FOR_VALUE,
    FOR_ROUND_TRIP,
    FOR_DATA,
    FOR_BUFFER,
    FOR_SHARED_MEMORY,
    PURPOSES,
} WaitPurpose;

typedef struct LoopWait {
    const CallGroup *group;
    WaitPurpose purpose;
    IndexList calls;
    CallChangeList changes;
    double ns; // that it saves alone
} LoopWait;
typedef LIST(LoopWait) LoopWaitList;

static const char *const doubts[PURPOSES] = {
    [FOR_ROUND_TRIP] = "The host seems to need the value: it sends something back before the next launch.",
    [FOR_DATA] = "The host seems to need the data that it waits for.",
    [FOR_BUFFER] = "The host seems to refill the pinned buffer that the copy reads, and so needs a wait.",
    [FOR_SHARED_MEMORY] = "The kernels use managed or pinned memory, which the host may touch after the wait.",
};

static bool is_download(const Event *call)
{
    return call->kind == CALL_COPY && (call->to_residence == IN_PINNED || call->to_residence == IN_PAGEABLE);
}

static bool is_upload(const Event *call)
{
    return call->kind == CALL_COPY && (call->from_residence == IN_PINNED || call->from_residence == IN_PAGEABLE);
}

static bool is_launch(const Event *call)
{
    return call->kind == CALL_LAUNCH || call->kind == CALL_GRAPH;
}

// By launch form: whether it points to memory that the host can touch too.
static const bool *find_shared_forms(const HostRun *run)
{
    enum { MOST_BUFFERS = 256 };
    const EventLog *log = &run->process->log;
    bool *is_shared = NEW_ARRAY(run->scratch, bool, log->forms.count + 1);
    uint32_t buffers = 0;
    EACH (const Event, event, log->events) {
        if (event->kind != CALL_ALLOC || (event->to_residence != IN_MANAGED && event->to_residence != IN_PINNED))
            continue;
        is_shared[0] |= event->to_residence == IN_MANAGED;
        if (++buffers > MOST_BUFFERS)
            break;
        for (uint32_t i = 1; i < log->forms.count; i++)
            EACH (const PointerArgument, pointer, log->forms.items[i].pointers)
                is_shared[i] |= pointer->address - event->to < event->bytes;
    }
    return is_shared;
}

// What follows a wait, up to the next launch or wait.
static bool is_followed_by(const HostRun *run, uint32_t index, bool (*is_wanted)(const Event *))
{
    for (uint32_t i = call_at(run, index)->next; i != NO_CALL; i = call_at(run, i)->next) {
        if (is_wanted(call_at(run, i)->event))
            return true;
        if (is_launch(call_at(run, i)->event) || call_at(run, i)->wait)
            break;
    }
    return false;
}

static bool is_elapsed(const Event *call)
{
    return call->kind == CALL_ELAPSED;
}

// Setting a flag back before each launch is no answer to the value.
static bool is_answer(const Event *call)
{
    return is_upload(call) && call->bytes > sizeof(uint64_t);
}

static WaitPurpose purpose_of_download(const HostRun *run, const Event *copy, uint32_t wait)
{
    if (copy->bytes > VALUE_BYTES)
        return FOR_DATA;
    return !place_of_call(run, wait)->is_python && is_followed_by(run, wait, is_answer) ? FOR_ROUND_TRIP : FOR_VALUE;
}

// By what the thread queued since its last wait. `upload` is the pinned copy before the group's previous wait.
static WaitPurpose purpose_of_wait(const HostRun *run, uint32_t index, const bool *is_shared, const Event **upload)
{
    const TimedCall *wait = call_at(run, index);
    const Event *earlier = *upload;
    WaitPurpose purpose = is_followed_by(run, index, is_elapsed) ? FOR_TIMING : FOR_NOTHING;
    for (uint32_t i = wait->previous; i != NO_CALL; i = call_at(run, i)->previous) {
        const TimedCall *call = call_at(run, i);
        const Event *event = call->event;
        bool is_own = call->group == wait->group;
        if (event->kind == CALL_WAIT || (call->wait && !is_own))
            break;
        if (is_download(event))
            purpose = MAX(purpose, purpose_of_download(run, event, index));
        else if (event->kind == CALL_LAUNCH && is_shared[event->form])
            purpose = FOR_SHARED_MEMORY;
        else if (is_upload(event) && is_own && place_of_call(run, index)->is_python)
            purpose = MAX(purpose, FOR_UPLOAD);
        else if (is_upload(event) && event->from_residence == IN_PINNED) {
            bool is_same = earlier && earlier->flags & event->flags & EVENT_HASHED && earlier->hash == event->hash;
            if (earlier && earlier->from == event->from && !is_same && event->flags & EVENT_HASHED)
                purpose = MAX(purpose, FOR_BUFFER);
            *upload = event;
        }
    }
    return purpose;
}

// PURPOSES for a call that is no wait, or another rule's.
static WaitPurpose purpose_of(const HostRun *run, uint32_t index, const bool *is_shared, const Event **upload)
{
    const TimedCall *call = call_at(run, index);
    const Event *event = call->event;
    if (!call->wait || event->flags & EVENT_POLLED)
        return PURPOSES;
    if (event->kind == CALL_WAIT)
        return purpose_of_wait(run, index, is_shared, upload);
    if (event->kind == CALL_FREE)
        return call->is_in_loop ? FOR_FREE : PURPOSES;
    // A framework's copy is followed by its own wait, which stands for both.
    bool has_wait = call->next != NO_CALL && call_at(run, call->next)->group == call->group &&
                    call_at(run, call->next)->event->kind == CALL_WAIT;
    return is_download(event) && event->bytes <= VALUE_BYTES && !has_wait ? purpose_of_download(run, event, index)
                                                                          : PURPOSES;
}

// A value that C reads back mostly ends the loop, and one that Python reads is mostly only logged.
static bool is_decision(const LoopWait *wait)
{
    return wait->purpose == FOR_VALUE && !wait->group->where->is_python;
}

static void remove_wait(HostRun *run, LoopWait *wait, uint32_t index)
{
    const TimedCall *call = call_at(run, index);
    if (wait->purpose == FOR_FREE) {
        change_call(run, &wait->changes, index, CHANGE_NO_WAIT, 0);
        return;
    }
    change_call(run, &wait->changes, index, CHANGE_DROP, 0);
    const TimedCall *copy = call->previous == NO_CALL ? NULL : call_at(run, call->previous);
    if (copy && copy->group == call->group && is_download(copy->event) && copy->event->bytes <= VALUE_BYTES)
        change_call(run, &wait->changes, call->previous, CHANGE_DROP, 0);
}

// Freeing what the loop also allocates is alloc-in-loop's.
static bool loop_allocates(const HostRun *run, uint32_t loop)
{
    EACH (const CallGroup, group, run->groups)
        if (group->kind == CALL_ALLOC && group->loop == loop)
            return true;
    return false;
}

static bool read_wait(HostRun *run, const CallGroup *group, const bool *is_shared, LoopWait *wait)
{
    *wait = (LoopWait){.group = group};
    uint32_t votes[PURPOSES + 1] = {0};
    const Event *upload = NULL;
    EACH (const uint32_t, index, group->calls) {
        WaitPurpose purpose = purpose_of(run, *index, is_shared, &upload);
        votes[purpose]++;
        if (purpose != PURPOSES)
            PUSH(run->scratch, wait->calls, *index);
    }
    if (wait->calls.count < FEWEST_REPEATS)
        return false;
    // Only the first few copies are hashed, so those speak for the rest.
    for (WaitPurpose purpose = 0; purpose < PURPOSES; purpose++)
        if (votes[purpose] >= (purpose == FOR_BUFFER ? 2 : (wait->calls.count + 3) / 4))
            wait->purpose = purpose;
    // The last wait stays, since the results are wanted in the end.
    for (uint32_t i = 0; i + 1 < wait->calls.count; i++)
        if (!is_decision(wait) || (i + 1) % ITERATIONS_A_LOOK)
            remove_wait(run, wait, wait->calls.items[i]);
    wait->ns = whatif_saving(run->whatif, wait->changes);
    return true;
}

static const char *fix_for(WaitPurpose purpose, bool is_python)
{
    switch (purpose) {
    case FOR_NOTHING:
        return is_python ? "remove the synchronize(): a stream already runs its work in order. To time the loop, wait "
                           "once after it"
                         : "remove the wait: a stream already runs its work in order. Wait once after the loop, also "
                           "to time it, and order two streams with cudaStreamWaitEvent";
    case FOR_TIMING:
        return "time the whole loop with one pair of events, or keep a pair for each iteration and read them after it";
    case FOR_UPLOAD:
        return "make the tensor on the GPU, or once before the loop; or copy it from pinned memory with "
               "non_blocking=True";
    case FOR_FREE: return "free the memory after the loop, or with cudaFreeAsync";
    case FOR_VALUE:
        return is_python ? "keep the value in a tensor, as in `total += loss.detach()`, and read it after the loop or "
                           "only now and then; choose with torch.where, not with `if`"
                         : "keep the value on the GPU, and let the next kernel read it there. If it ends the loop, "
                           "copy it only every tenth iteration";
    case FOR_ROUND_TRIP: return "do the host's step in a small kernel, so that the value stays on the GPU";
    case FOR_DATA:
    case FOR_BUFFER: return "use two buffers in turn, and wait only for the event of the one that the host needs";
    default: return "if the host does not touch that memory in the loop, wait once after it";
    }
}

static const char *message_for(const HostRun *run, const LoopWait *wait)
{
    const char *name = call_name(wait->group->where, "a call");
    unsigned long long times = whole_count(wait->group->count);
    if (wait->purpose == FOR_VALUE || wait->purpose == FOR_ROUND_TRIP)
        return arena_format(run->arena, "%s waits for the GPU to read back a value, %llu times in a loop", name, times);
    if (wait->purpose == FOR_FREE || wait->purpose == FOR_UPLOAD)
        return arena_format(run->arena, "%s also waits for the GPU, %llu times in a loop", name, times);
    return arena_format(run->arena, "%s stops the host %llu times in a loop%s, and the GPU then idles", name, times,
                        wait->purpose == FOR_TIMING ? " to time it" : "");
}

static ProposedFix describe(const HostRun *run, const LoopWait *wait)
{
    const CallGroup *group = wait->group;
    const char *why = "While the host waits, it queues nothing. After each wait the GPU has no work until the host has "
                      "woken, done its own part and launched again.";
    if (wait->purpose == FOR_VALUE && !is_decision(wait))
        why = arena_format(run->arena, "%s The saving assumes that the next step does not depend on the value.", why);
    if (is_decision(wait))
        why = arena_format(run->arena,
                           "%s The host may need this value, so the saving is for reading it once in %d "
                           "iterations.",
                           why, ITERATIONS_A_LOOK);
    return (ProposedFix){
        .calls = wait->calls,
        .where = group->where,
        .changes = wait->changes,
        .message = message_for(run, wait),
        .evidence =
            arena_format(run->arena, "the host spends %s in these calls, %s in each",
                         duration_words(run->arena, group->ns), duration_words(run->arena, group->ns / group->count)),
        .why = why,
        .fix = fix_for(wait->purpose, group->where->is_python),
        .doubt = doubts[wait->purpose],
    };
}

// A wait that is left in a loop takes over from one that is removed. So they are one finding, unless one does the most.
static void propose_loop(HostRun *run, LoopWaitList waits, uint32_t loop)
{
    LoopWait all = {0};
    const LoopWait *lead = NULL;
    double best = 0;
    EACH (const LoopWait, wait, waits) {
        if (wait->group->loop != loop || doubts[wait->purpose])
            continue;
        APPEND(run->scratch, all.calls, wait->calls);
        APPEND(run->scratch, all.changes, wait->changes);
        best = MAX(best, wait->ns);
        bool is_harder = lead && (wait->purpose == FOR_VALUE) > (lead->purpose == FOR_VALUE);
        bool is_as_hard = lead && (wait->purpose == FOR_VALUE) == (lead->purpose == FOR_VALUE);
        lead = !lead || is_harder || (is_as_hard && wait->ns > lead->ns) ? wait : lead;
    }
    bool is_joint =
        lead && all.calls.count > lead->calls.count && best < MOST_OF_IT * whatif_saving(run->whatif, all.changes);
    EACH (const LoopWait, wait, waits) {
        if (wait->group->loop != loop || (is_joint && wait != lead && wait->purpose <= FOR_TIMING))
            continue;
        ProposedFix proposal = describe(run, wait);
        if (is_joint && wait == lead) {
            proposal.calls = indices_sort_unique(all.calls);
            proposal.changes = all.changes;
            proposal.fix = arena_format(run->arena, "%s. The loop's other waits must go too", proposal.fix);
        }
        propose(run, proposal);
    }
}

void rule_sync_in_loop(HostRun *run)
{
    const bool *is_shared = find_shared_forms(run);
    LoopWaitList waits = {0};
    IndexList loops = {0};
    EACH (const CallGroup, group, run->groups) {
        bool may_wait = group->kind == CALL_WAIT || group->kind == CALL_COPY ||
                        (group->kind == CALL_FREE && group->loop && !loop_allocates(run, group->loop));
        LoopWait wait;
        if (!group->loop || !may_wait || waits.count == MOST_WAITS || !read_wait(run, group, is_shared, &wait))
            continue;
        PUSH(run->scratch, waits, wait);
        if (!indices_have(loops, group->loop))
            PUSH(run->scratch, loops, group->loop);
    }
    EACH (const uint32_t, loop, loops)
        propose_loop(run, waits, *loop);
}
