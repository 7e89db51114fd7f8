// The host waits for the GPU in each iteration, so the GPU then waits for the host.
#include "timeline/program_rule.h"
#include "timeline/uses.h"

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
    FOR_ORDER,
    FOR_PEERS,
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
    double ns;       // that it saves alone
    uint32_t needed; // calls that are for something harder, and stay
} LoopWait;
typedef LIST(LoopWait) LoopWaitList;

static const char *const doubts[PURPOSES] = {
    [FOR_ORDER] = "The loop uses several streams or GPUs, and the wait may be what keeps their work in order.",
    [FOR_PEERS] = "Other processes run beside this one, and the wait may be for an exchange with them, as by MPI.",
    [FOR_ROUND_TRIP] = "The host seems to need the value: it sends something back before the next launch.",
    [FOR_DATA] = "The host seems to need the data that it waits for.",
    [FOR_BUFFER] = "The host seems to refill the pinned buffer that the copy reads, and so needs a wait.",
    [FOR_SHARED_MEMORY] = "The kernels use managed or pinned memory, which the host may touch after the wait.",
};

static bool is_launch(const Event *call)
{
    return call->kind == CALL_LAUNCH || call->kind == CALL_GRAPH;
}

// What follows a wait, up to the next launch or wait.
static bool is_followed_by(const HostRun *run, uint32_t index, bool (*is_wanted)(const HostRun *, uint32_t))
{
    for (uint32_t i = call_at(run, index)->next; i != NO_CALL; i = call_at(run, i)->next) {
        if (is_wanted(run, i))
            return true;
        if (is_launch(call_at(run, i)->event) || call_at(run, i)->wait)
            break;
    }
    return false;
}

static bool is_elapsed(const HostRun *run, uint32_t call)
{
    return call_at(run, call)->event->kind == CALL_ELAPSED;
}

// Setting a flag back before each launch is no answer to the value.
static bool is_answer(const HostRun *run, uint32_t call)
{
    const Event *event = call_at(run, call)->event;
    return copy_is_from_host(event) && (event->bytes > sizeof(uint64_t) || run->needs[call].is_fresh);
}

static bool is_value_download(const Event *call)
{
    return copy_is_to_host(call) && call->bytes <= VALUE_BYTES;
}

// A framework's copy is followed by its own wait, which stands for both.
static bool is_pair(const HostRun *run, uint32_t copy, uint32_t wait)
{
    return copy != NO_CALL && wait != NO_CALL && call_at(run, copy)->group == call_at(run, wait)->group &&
           call_at(run, copy)->event->kind == CALL_COPY && call_at(run, wait)->event->kind == CALL_WAIT;
}

// What the call is there for, whatever else it waits for. PURPOSES if it is no wait, or another rule's.
static WaitPurpose own_purpose(const HostRun *run, uint32_t index)
{
    const TimedCall *call = call_at(run, index);
    if (!call->wait || call->event->flags & EVENT_POLLED)
        return PURPOSES;
    if (call->event->kind == CALL_FREE)
        return call->is_in_loop ? FOR_FREE : PURPOSES;
    if (call->event->kind != CALL_WAIT)
        return is_value_download(call->event) && !is_pair(run, index, call->next) ? FOR_VALUE : PURPOSES;
    if (place_of_call(run, index)->is_python && is_pair(run, call->previous, index) &&
        copy_is_from_host(call_at(run, call->previous)->event))
        return FOR_UPLOAD;
    return is_followed_by(run, index, is_elapsed) ? FOR_TIMING : FOR_NOTHING;
}

static WaitPurpose purpose_of(const HostRun *run, uint32_t index)
{
    WaitPurpose purpose = own_purpose(run, index);
    unsigned needs = run->needs[index].awaited;
    bool is_python = place_of_call(run, index)->is_python;
    if (purpose == PURPOSES || needs & NEED_SHARED)
        return MAX(purpose, FOR_SHARED_MEMORY);
    if (needs & NEED_DATA || (needs & NEED_VALUE && purpose == FOR_FREE))
        return FOR_DATA;
    purpose = needs & NEED_VALUE ? FOR_VALUE : purpose;
    // PyTorch does not hand out a pinned block again before its copy is done, so only a bare wait can be for that.
    if (needs & NEED_BUFFER && (!is_python || purpose <= FOR_TIMING))
        return FOR_BUFFER;
    return purpose == FOR_VALUE && !is_python && is_followed_by(run, index, is_answer) ? FOR_ROUND_TRIP : purpose;
}

// Whether the work between these calls keeps changing to a stream or GPU that does not wait for the one before.
static bool changes_streams(const HostRun *run, IndexList calls)
{
    const Event *last = NULL;
    uint32_t changes = 0, last_lane = 0;
    for (uint32_t i = calls.items[0]; i < LAST(calls); i++) {
        const TimedCall *call = call_at(run, i);
        if (!call->work)
            continue;
        changes += last && (call->work->lane != last_lane || !streams_are_ordered(last, call->event));
        last = call->event;
        last_lane = call->work->lane;
    }
    return changes + 2 >= FEWEST_REPEATS;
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
    if (is_pair(run, call->previous, index) && is_value_download(call_at(run, call->previous)->event))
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

// The hardest that a quarter of the calls have; or what the log cannot rule out.
static WaitPurpose judge_purpose(const HostRun *run, const LoopWait *wait, const uint32_t *votes)
{
    WaitPurpose found = FOR_NOTHING;
    for (uint32_t purpose = 0, harder = wait->calls.count; purpose < PURPOSES; harder -= votes[purpose++])
        if (votes[purpose] && harder >= (wait->calls.count + 3) / 4)
            found = purpose;
    if (doubts[found] || found == FOR_FREE)
        return found;
    if (run->has_peers && !wait->group->where->is_python)
        return FOR_PEERS;
    return found <= FOR_TIMING && changes_streams(run, wait->calls) ? FOR_ORDER : found;
}

static bool read_wait(HostRun *run, const CallGroup *group, LoopWait *wait)
{
    *wait = (LoopWait){.group = group};
    uint32_t votes[PURPOSES + 1] = {0}, kept = 0;
    EACH (const uint32_t, index, group->calls) {
        WaitPurpose purpose = purpose_of(run, *index);
        votes[purpose]++;
        if (purpose != PURPOSES)
            PUSH(run->scratch, wait->calls, *index);
    }
    if (wait->calls.count < FEWEST_REPEATS)
        return false;
    wait->purpose = judge_purpose(run, wait, votes);
    EACH (const uint32_t, index, wait->calls)
        if (purpose_of(run, *index) <= MAX(wait->purpose, FOR_FREE))
            wait->calls.items[kept++] = *index;
    wait->needed = wait->calls.count - kept;
    wait->calls.count = kept;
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
        return is_python ? "remove the synchronize(), unless MPI, a file or another thread takes the GPU's results "
                           "there: a stream already runs its work in order. To time the loop, wait once after it"
                         : "remove the wait, unless MPI, a file or another thread takes the GPU's results there: a "
                           "stream already runs its work in order. Wait once after the loop, also to time it";
    case FOR_TIMING:
        return "time the whole loop with one pair of events, or keep a pair for each iteration and read them after it";
    case FOR_UPLOAD:
        return "make the tensor on the GPU, or once before the loop; or copy it from pinned memory with "
               "non_blocking=True";
    case FOR_FREE: return "free the memory after the loop, or device memory with cudaFreeAsync";
    case FOR_VALUE:
        return is_python ? "keep the value in a tensor, as in `total += loss.detach()`, and read it after the loop or "
                           "only now and then; choose with torch.where, not with `if`"
                         : "keep the value on the GPU, and let the next kernel read it there. If it only ends the "
                           "loop, and a few more iterations do no harm, copy it only every tenth iteration";
    case FOR_ORDER:
        return "order the streams with cudaEventRecord and cudaStreamWaitEvent where one needs another's work, and "
               "wait once after the loop";
    case FOR_PEERS: return "if no other process takes the GPU's results there, wait once after the loop";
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
    const char *fix = fix_for(wait->purpose, group->where->is_python);
    if (wait->needed && !doubts[wait->purpose])
        fix = arena_format(run->arena,
                           "%s. Keep the %u of these waits that end a copy or kernel whose memory the host uses", fix,
                           wait->needed);
    return (ProposedFix){
        .calls = wait->calls,
        .where = group->where,
        .changes = wait->changes,
        .message = message_for(run, wait),
        .evidence =
            arena_format(run->arena, "the host spends %s in these calls, %s in each",
                         duration_words(run->arena, group->ns), duration_words(run->arena, group->ns / group->count)),
        .why = why,
        .fix = fix,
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
            proposal.fix = arena_format(run->arena, "%s. The waits at the other lines must go too", proposal.fix);
        }
        propose(run, proposal);
    }
}

void rule_sync_in_loop(HostRun *run)
{
    LoopWaitList waits = {0};
    IndexList loops = {0};
    EACH (const CallGroup, group, run->groups) {
        bool may_wait = group->kind == CALL_WAIT || group->kind == CALL_COPY ||
                        (group->kind == CALL_FREE && group->loop && !loop_allocates(run, group->loop));
        LoopWait wait;
        if (!group->loop || !may_wait || waits.count == MOST_WAITS || !read_wait(run, group, &wait))
            continue;
        PUSH(run->scratch, waits, wait);
        if (!indices_have(loops, group->loop))
            PUSH(run->scratch, loops, group->loop);
    }
    EACH (const uint32_t, loop, loops)
        propose_loop(run, waits, *loop);
}
