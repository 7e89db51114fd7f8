// Memory is allocated and freed in each iteration, where one buffer would serve them all.
#include "base/map.h"
#include "base/text.h"
#include "timeline/program_rule.h"

// The allocations of one loop that could have reused what it had freed.
typedef struct LoopMemory {
    const CallGroup *lead; // the costliest of their places
    IndexList calls;       // with those frees
    double count, alloc_ns, free_ns;
    uint64_t largest;
    uint32_t grown; // the largest allocation, if sizes grow; else 0
    Residence residence;
    bool overlaps; // a place allocates before it frees its last buffer
} LoopMemory;

// By call: for an allocation, the call that frees it; else 0.
static const uint32_t *find_frees(const HostRun *run)
{
    uint32_t *frees = NEW_ARRAY(run->scratch, uint32_t, run->whatif->calls.count);
    Map live = {.arena = run->scratch};
    for (uint32_t i = 0; i < run->whatif->calls.count; i++) {
        const Event *event = call_at(run, i)->event;
        if ((event->kind != CALL_ALLOC && event->kind != CALL_FREE) || event->flags & (EVENT_FAILED | EVENT_CAPTURED))
            continue;
        uint32_t *alloc = MAP_SLOT(&live, &event->to, sizeof event->to, uint32_t);
        if (event->kind == CALL_FREE && *alloc)
            frees[*alloc - 1] = i;
        *alloc = event->kind == CALL_ALLOC ? i + 1 : 0;
    }
    return frees;
}

// Pinning memory that the program already has can be done once only if it is the same memory each time.
static bool can_reuse(const HostRun *run, const Event *alloc, Map *registered)
{
    if (!starts_with(run->process->log.sites.items[alloc->site].call, "cuMemHostRegister"))
        return alloc->flags & EVENT_BLOCKS;
    return (*MAP_SLOT(registered, &alloc->to, sizeof alloc->to, uint32_t))++;
}

static void add_group(HostRun *run, const CallGroup *group, const uint32_t *frees, LoopMemory *memory)
{
    IndexList freed = {0};
    EACH (const uint32_t, index, group->calls)
        if (frees[*index])
            PUSH(run->scratch, freed, frees[*index]);
    freed = indices_sort_unique(freed);
    uint32_t reused = 0;
    Map registered = {.arena = run->scratch};
    EACH (const uint32_t, index, group->calls) {
        const TimedCall *alloc = call_at(run, *index);
        if (!can_reuse(run, alloc->event, &registered) || reused == freed.count || freed.items[reused] > *index)
            continue;
        const TimedCall *release = call_at(run, freed.items[reused]);
        PUSH(run->scratch, memory->calls, freed.items[reused++]);
        PUSH(run->scratch, memory->calls, *index);
        memory->overlaps |= frees[index[-1]] > *index;
        memory->count += alloc->weight;
        memory->alloc_ns += alloc->weight * alloc->call_ns;
        memory->free_ns += alloc->weight * release->call_ns;
        if (alloc->event->bytes > MAX(memory->largest, call_at(run, group->calls.items[0])->event->bytes))
            memory->grown = *index;
        memory->largest = MAX(memory->largest, alloc->event->bytes);
        memory->residence = memory->lead ? memory->residence : alloc->event->to_residence;
        memory->lead = memory->lead ? memory->lead : group;
    }
}

static const char *fix_for(const LoopMemory *memory)
{
    if (memory->lead->where->is_python)
        return "make the array once and reuse it. Leave the framework's memory pool on, and do not call "
               "torch.cuda.empty_cache() in the loop";
    if (memory->residence == IN_PINNED)
        return "pin the buffer once before the loop, at its largest size, and reuse it";
    return "allocate once before the loop, at the largest size, and reuse the buffer; give Thrust a caching allocator";
}

// A free that ends work whose memory the host uses leaves a wait behind. Returns whether any does. The one
// allocation that stays costs what the largest did.
static bool remove_calls(HostRun *run, const LoopMemory *memory, ProposedFix *proposal)
{
    bool keeps_waits = false;
    EACH (const uint32_t, call, proposal->calls) {
        unsigned needs = run->needs[*call].awaited;
        bool is_needed = call_at(run, *call)->event->to_residence == IN_PINNED ? needs : needs & ~NEED_SOURCE;
        if (*call != memory->grown)
            change_call(run, &proposal->changes, *call, is_needed ? CHANGE_CALL : CHANGE_DROP, 0);
        keeps_waits |= is_needed;
    }
    return keeps_waits;
}

static void propose_memory(HostRun *run, const LoopMemory *memory)
{
    Arena *arena = run->arena;
    ProposedFix proposal = {
        .calls = indices_sort_unique(memory->calls),
        .where = memory->lead->where,
        .message =
            arena_format(arena, "%s allocates %smemory %llu times in a loop that frees it again",
                         call_name(memory->lead->where, "a call"), memory->residence == IN_PINNED ? "pinned " : "",
                         (unsigned long long)whole_count(memory->lead->count)),
        .evidence =
            arena_format(arena, "an allocation of up to %s takes %s, and freeing it %s",
                         bytes_words(arena, memory->largest), duration_words(arena, memory->alloc_ns / memory->count),
                         duration_words(arena, memory->free_ns / memory->count)),
        .why =
            "The driver maps and unmaps the memory each time, and freeing it first waits for all the GPU's work. The "
            "GPU idles meanwhile.",
        .fix = fix_for(memory),
    };
    if (memory->overlaps)
        proposal.fix = arena_format(arena, "%s. Several are in use at once, so let that many take turns", proposal.fix);
    if (remove_calls(run, memory, &proposal))
        proposal.fix = arena_format(arena,
                                    "%s. The free also waits for work whose memory the host uses, so wait for "
                                    "the stream there",
                                    proposal.fix);
    propose(run, proposal);
}

// All of a loop's allocations are one finding: any that is left makes the host wait, and the driver map memory.
void rule_alloc_in_loop(HostRun *run)
{
    const uint32_t *frees = find_frees(run);
    LoopMemory *by_loop = NEW_ARRAY(run->scratch, LoopMemory, run->groups.count + 1);
    EACH (const CallGroup, group, run->groups)
        if (group->kind == CALL_ALLOC && group->loop)
            add_group(run, group, frees, &by_loop[group->loop]);
    EACH (const CallGroup, group, run->groups)
        if (by_loop[group->loop].lead == group && by_loop[group->loop].count >= FEWEST_REPEATS - 1)
            propose_memory(run, &by_loop[group->loop]);
}
