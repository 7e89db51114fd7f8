// Kernels so short that the time goes into launching them.
#include "timeline/program_rule.h"

// A graph of fewer launches saves nothing, and one that is launched for fewer in all does not repay its making.
enum { SHORTEST_CHAIN = 3, FEWEST_LAUNCHES = 64 };

// So many launches in a row from one line of Python are a chain of its own.
enum { SHORTEST_LINE = 6 };

enum { LARGEST_BLOCK = 1024, MOST_LINES = 4 };

// Up to this much of the host's time before a launch from Python is the interpreter's and the framework's.
#define DISPATCH_NS 50e3

// The tiny launches of one place, or of several.
typedef struct TinyLaunches {
    const CallGroup *group;
    IndexList calls;
    CallChangeList changes;
    double count, kernel_ns, launch_ns;
    uint32_t rows;   // of them, with no other launch between
    bool fits_block; // one kernel follows itself, and its threads would make one block
} TinyLaunches;

// The host's time that goes into the launch.
static double launch_ns(const HostRun *run, uint32_t index)
{
    const TimedCall *call = call_at(run, index);
    bool is_framework = place_of_call(run, index)->is_python;
    return call->call_ns + MIN(call->host_ns, is_framework ? DISPATCH_NS : 2 * run->whatif->gpu->host_ns.runtime);
}

static bool is_tiny(const HostRun *run, uint32_t index)
{
    const TimedCall *call = call_at(run, index);
    return call->event->kind == CALL_LAUNCH && call->work && call->is_in_loop && !event_is_startup(call->event) &&
           call->work_ns < MIN(launch_ns(run, index), DISPATCH_NS) + run->whatif->launch_ns;
}

// A graph cannot hold a wait, an allocation, or a copy that the host takes part in.
static bool ends_chain(const TimedCall *call)
{
    const Event *event = call->event;
    return call->wait || event_is_startup(event) || event->kind == CALL_GRAPH || event->kind == CALL_ELAPSED ||
           (event->kind == CALL_ALLOC && event->flags & EVENT_BLOCKS) ||
           (event->kind == CALL_COPY && event->from_residence == IN_PAGEABLE);
}

// By call: for a tiny launch in a chain that is long enough, its place among the chain's, from 1; else 0.
static const uint32_t *find_chains(const HostRun *run)
{
    uint32_t count = run->whatif->calls.count, *ranks = NEW_ARRAY(run->scratch, uint32_t, count);
    IndexList chain = {0};
    for (uint32_t first = 0; first < count; first++) {
        if (call_at(run, first)->previous != NO_CALL)
            continue;
        for (uint32_t i = first; i != NO_CALL; i = call_at(run, i)->next) {
            if (is_tiny(run, i))
                PUSH(run->scratch, chain, i);
            if (!ends_chain(call_at(run, i)) && call_at(run, i)->next != NO_CALL)
                continue;
            for (uint32_t k = 0; chain.count >= SHORTEST_CHAIN && k < chain.count; k++)
                ranks[chain.items[k]] = k + 1;
            chain.count = 0;
        }
    }
    return ranks;
}

static bool follows_itself(const HostRun *run, const TimedCall *call)
{
    const TimedCall *before = call->previous == NO_CALL ? NULL : call_at(run, call->previous);
    return before && before->group == call->group && before->event->kind == CALL_LAUNCH;
}

static TinyLaunches read_launches(HostRun *run, const CallGroup *group, const uint32_t *ranks)
{
    TinyLaunches tiny = {.group = group, .fits_block = !group->where->is_python};
    EACH (const uint32_t, index, group->calls) {
        const TimedCall *call = call_at(run, *index);
        if (!ranks[*index])
            continue;
        PUSH(run->scratch, tiny.calls, *index);
        tiny.count += call->weight;
        tiny.kernel_ns += call->weight * call->work_ns;
        tiny.launch_ns += call->weight * launch_ns(run, *index);
        tiny.rows += !follows_itself(run, call);
        tiny.fits_block &= call->work->threads <= LARGEST_BLOCK &&
                           !run->process->kernels[call->work->kernel].is_closed &&
                           call->work->kernel == call_at(run, tiny.calls.items[0])->work->kernel;
    }
    tiny.fits_block &= tiny.calls.count >= SHORTEST_LINE * tiny.rows;
    return tiny;
}

// A chain's first launch stays, as that of the graph or of the kernel that loops.
static void join_launches(HostRun *run, TinyLaunches *tiny, const uint32_t *ranks)
{
    const Gpu *gpu = run->whatif->gpu;
    EACH (const uint32_t, index, tiny->calls) {
        const TimedCall *call = call_at(run, *index);
        if (ranks[*index] == 1)
            continue;
        bool is_iteration = tiny->fits_block && follows_itself(run, call);
        change_call(run, &tiny->changes, *index, CHANGE_HOST, call->host_ns + call->call_ns - launch_ns(run, *index));
        change_call(run, &tiny->changes, *index, CHANGE_CALL, is_iteration ? 0 : gpu->host_ns.graph_node);
        change_call(run, &tiny->changes, *index, CHANGE_GAP, is_iteration ? 0 : gpu->host_ns.graph_gap);
        if (is_iteration)
            change_call(run, &tiny->changes, *index, CHANGE_WORK, MAX(0, call->work_ns - gpu->host_ns.least_kernel));
    }
}

static const char *fix_for(const TinyLaunches *tiny, bool is_joint)
{
    if (tiny->group->where->is_python)
        return is_joint ? "replay the step as a CUDA graph, with torch.compile(mode=\"reduce-overhead\") or "
                          "torch.cuda.graph; or use larger batches"
                        : "do it in a few operations on whole tensors, or fuse the chain with torch.compile, or replay "
                          "it with torch.cuda.graph";
    if (tiny->fits_block)
        return "move the loop into the kernel: its threads fit one block, with __syncthreads() between iterations. If "
               "they are independent, give one launch all the work. A CUDA graph saves less";
    return "capture the launches in a CUDA graph and launch that, if their arguments repeat; or give each launch a "
           "batch of the work, or move the loop into the kernel";
}

static void propose_launches(HostRun *run, const TinyLaunches *tiny, const TinyLaunches *lead)
{
    Arena *arena = run->arena;
    if (tiny->count < FEWEST_LAUNCHES)
        return;
    bool is_joint = tiny->calls.count > lead->calls.count;
    const char *message = arena_format(
        arena, "%llu launches of kernels that run for %s each: launching them takes the time",
        (unsigned long long)whole_count(tiny->count), duration_words(arena, tiny->kernel_ns / tiny->count));
    const char *evidence =
        arena_format(arena, "the host needs %s for a launch", duration_words(arena, tiny->launch_ns / tiny->count));
    if (is_joint)
        evidence = arena_format(arena, "%s; %llu of them come from here", evidence,
                                (unsigned long long)whole_count(lead->count));
    propose(
        run,
        (ProposedFix){
            .calls = indices_sort_unique(tiny->calls),
            .where = lead->group->where,
            .changes = tiny->changes,
            .message = message,
            .evidence = evidence,
            .why =
                "Each launch costs the host microseconds, and the GPU a pause between two kernels. With kernels this "
                "short, the GPU idles for much of the loop.",
            .fix = fix_for(lead, is_joint),
        });
}

static void add_launches(Arena *arena, TinyLaunches *all, const TinyLaunches *more)
{
    APPEND(arena, all->calls, more->calls);
    APPEND(arena, all->changes, more->changes);
    all->count += more->count;
    all->kernel_ns += more->kernel_ns;
    all->launch_ns += more->launch_ns;
}

static int compare_costs(const void *a, const void *b)
{
    const TinyLaunches *x = a, *y = b;
    return x->launch_ns != y->launch_ns ? COMPARE(y->launch_ns, x->launch_ns)
                                        : COMPARE(x->calls.items[0], y->calls.items[0]);
}

// A loop's launches are one finding, at the line with the most. In Python, other lines with a chain are named too.
void rule_tiny_launches(HostRun *run)
{
    const uint32_t *ranks = find_chains(run);
    LIST(TinyLaunches) places = {0};
    EACH (const CallGroup, group, run->groups) {
        TinyLaunches tiny =
            group->kind == CALL_LAUNCH && group->loop ? read_launches(run, group, ranks) : (TinyLaunches){0};
        join_launches(run, &tiny, ranks);
        if (tiny.calls.count)
            PUSH(run->scratch, places, tiny);
    }
    SORT(places, compare_costs);
    TinyLaunches *by_loop = NEW_ARRAY(run->scratch, TinyLaunches, run->groups.count + 1);
    EACH (const TinyLaunches, tiny, places) {
        TinyLaunches *all = &by_loop[tiny->group->loop];
        all->group = all->group ? all->group : tiny->group;
        add_launches(run->scratch, all, tiny);
    }
    uint32_t lines = 0;
    EACH (const TinyLaunches, tiny, places) {
        const TinyLaunches *all = &by_loop[tiny->group->loop];
        if (all->group == tiny->group)
            propose_launches(run, all, tiny);
        else if (tiny->group->where->is_python && tiny->calls.count >= SHORTEST_LINE * tiny->rows &&
                 lines++ < MOST_LINES)
            propose_launches(run, tiny, tiny);
    }
}
