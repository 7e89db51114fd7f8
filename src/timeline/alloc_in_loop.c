// Memory is allocated and freed in each iteration, where one buffer would serve them all.
#include "base/map.h"
#include "timeline/program_rule.h"

// The allocations of one loop that could have reused what it had freed.
typedef struct LoopMemory {
    const CallGroup *lead; // the costliest of their places
    IndexList calls;       // with those frees
    double count, alloc_ns, free_ns;
    uint64_t largest;
    Residence residence;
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

static void add_group(HostRun *run, const CallGroup *group, const uint32_t *frees, LoopMemory *memory)
{
    IndexList freed = {0};
    EACH (const uint32_t, index, group->calls)
        if (frees[*index])
            PUSH(run->scratch, freed, frees[*index]);
    freed = indices_sort_unique(freed);
    uint32_t reused = 0;
    EACH (const uint32_t, index, group->calls) {
        const TimedCall *alloc = call_at(run, *index);
        if (reused == freed.count || freed.items[reused] > *index || !(alloc->event->flags & EVENT_BLOCKS))
            continue;
        const TimedCall *release = call_at(run, freed.items[reused]);
        PUSH(run->scratch, memory->calls, freed.items[reused++]);
        PUSH(run->scratch, memory->calls, *index);
        memory->count += alloc->weight;
        memory->alloc_ns += alloc->weight * alloc->call_ns;
        memory->free_ns += alloc->weight * release->call_ns;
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
    EACH (const uint32_t, call, proposal.calls)
        change_call(run, &proposal.changes, *call, CHANGE_DROP, 0);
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
