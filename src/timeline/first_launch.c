// A kernel's code is loaded, or compiled, at its first launch, and a timer around its launches would count that.
#include "timeline/program_rule.h"

// Loading must be this much of what such a timer would show.
#define LEAST_SHARE 0.2

// Without proof of a timer, a kernel with less of the kernels' time than this is taken to set up the others' data.
#define LEAST_WORK 0.1

typedef struct KernelLaunches {
    uint32_t first, last, count; // calls
    uint32_t timings;            // waits that came between them, plus one
    uint32_t waits;              // of the process, up to the last
    double work_ns;
    bool is_warmed; // another place launches it later
} KernelLaunches;

typedef struct FirstLaunch {
    ProposedFix proposal;
    double load_ns, alloc_ns;
    bool compiles;
} FirstLaunch;

static const KernelLaunches *list_launches(const HostRun *run, double *work_ns)
{
    KernelLaunches *kernels = NEW_ARRAY(run->scratch, KernelLaunches, run->process->log.kernels.count);
    for (uint32_t i = 0, waits = 0; i < run->whatif->calls.count; i++) {
        const TimedCall *call = call_at(run, i);
        waits += call->event->kind == CALL_WAIT;
        if (call->event->kind != CALL_LAUNCH || !call->work)
            continue;
        KernelLaunches *kernel = &kernels[call->event->kernel];
        if (!kernel->count++)
            *kernel = (KernelLaunches){.first = i, .count = 1, .timings = 1, .waits = waits};
        kernel->timings += kernel->waits != waits;
        kernel->is_warmed |= call->group != call_at(run, kernel->first)->group;
        kernel->waits = waits;
        kernel->last = i;
        kernel->work_ns += call->work_ns;
        *work_ns += call->work_ns;
    }
    return kernels;
}

// The nearest call of the thread, within a few, that is of the kind or else waits. NULL if it is not of the kind.
static const TimedCall *nearest(const HostRun *run, uint32_t from, EventKind kind, bool goes_back)
{
    enum { FARTHEST = 64 };
    for (uint32_t i = from, steps = 0; i != NO_CALL && steps < FARTHEST; steps++) {
        const TimedCall *call = call_at(run, i);
        if (call->event->kind == kind || call->wait)
            return call->event->kind == kind ? call : NULL;
        i = goes_back ? call->previous : call->next;
    }
    return NULL;
}

// Whether it is one of many timings, of which a program can leave out the first.
static bool repeats(const HostRun *run, const TimedCall *call)
{
    EACH (const CallGroup, group, run->groups)
        if (group->kind == call->event->kind && group->where->group == call->group)
            return group->loop != 0;
    return false;
}

// What a pair of events around the launch shows, if the program reads that once; else 0.
static double timed_by_events(const HostRun *run, uint32_t launch)
{
    enum { FARTHEST = 20000 };
    const TimedCall *start = nearest(run, launch, CALL_RECORD, true);
    double reached = 0, stopped = 0;
    for (uint32_t i = launch, steps = 0; start && i != NO_CALL && steps < FARTHEST;
         i = call_at(run, i)->next, steps++) {
        const TimedCall *call = call_at(run, i);
        bool names_start = call->event->marks[0] == start->event->marks[0];
        reached = MAX(reached, call->work_end);
        if (call->event->kind == CALL_RECORD && names_start)
            break;
        if (call->event->kind == CALL_RECORD)
            stopped = reached;
        if (call->event->kind == CALL_ELAPSED && names_start)
            return stopped && !repeats(run, start) ? stopped - start->end : 0;
    }
    return 0;
}

// The runtime loads the code in calls of their own, from the same place, or the driver does inside the launch. Returns
// the call before them.
static uint32_t remove_loading(HostRun *run, uint32_t launch, FirstLaunch *found)
{
    uint32_t i = launch;
    for (; i != NO_CALL; i = call_at(run, i)->previous) {
        const TimedCall *call = call_at(run, i);
        bool is_elsewhere = call->group != call_at(run, launch)->group && place_of_call(run, i)->place.file;
        if (i != launch && (call->event->kind != CALL_LOAD || is_elsewhere))
            break;
        double left = i == launch ? MIN(call->call_ns, run->whatif->launch_ns) : 0;
        change_call(run, &found->proposal.changes, i, CHANGE_CALL, left);
        found->load_ns += call->call_ns - left;
        found->compiles |= !!(call->event->flags & EVENT_COMPILES);
        if (event_is_startup(call->event))
            PUSH(run->scratch, found->proposal.calls, i);
    }
    found->proposal.calls = indices_sort_unique(found->proposal.calls);
    return i;
}

// What is allocated between a timer's start and the first launch is a workspace, which a warm-up would leave ready too.
static void remove_workspace(HostRun *run, uint32_t last, FirstLaunch *found)
{
    uint32_t before = last;
    while (before != NO_CALL && call_at(run, before)->event->kind == CALL_ALLOC)
        before = call_at(run, before)->previous;
    if (before == NO_CALL ||
        (call_at(run, before)->event->kind != CALL_WAIT && call_at(run, before)->event->kind != CALL_RECORD))
        return;
    for (uint32_t i = last; i != before; i = call_at(run, i)->previous) {
        change_call(run, &found->proposal.changes, i, CHANGE_DROP, 0);
        found->alloc_ns += call_at(run, i)->call_ns;
    }
}

static bool read_first_launch(HostRun *run, const KernelLaunches *kernel, double work_ns, FirstLaunch *found)
{
    *found =
        (FirstLaunch){.proposal = {.where = place_of_call(run, kernel->first), .is_setup = true, .is_listed = true}};
    remove_workspace(run, remove_loading(run, kernel->first, found), found);
    if (!found->proposal.calls.count)
        return false;
    double timed_ns = timed_by_events(run, kernel->first);
    if (!timed_ns && !kernel->is_warmed && kernel->timings < FEWEST_REPEATS &&
        kernel->work_ns >= LEAST_WORK * work_ns && nearest(run, kernel->last, CALL_WAIT, false))
        timed_ns = call_at(run, kernel->last)->work_end - call_at(run, kernel->first)->end + found->load_ns;
    return timed_ns > 0 && found->load_ns >= LEAST_SHARE * timed_ns;
}

static void describe(const HostRun *run, const KernelLaunches *kernel, FirstLaunch *found)
{
    Arena *arena = run->arena;
    const TimedCall *first = call_at(run, kernel->first);
    const char *name = run->process->kernels[first->event->kernel].name;
    ProposedFix *proposal = &found->proposal;
    proposal->message = arena_format(
        arena, "the first launch of `%s` spends %s %s, which a timer around it would count", name ? name : "a kernel",
        duration_words(arena, found->load_ns), found->compiles ? "compiling PTX" : "loading its code");
    proposal->evidence = arena_format(arena, "the kernel itself runs for %s", duration_words(arena, first->work_ns));
    if (found->alloc_ns > 0)
        proposal->evidence = arena_format(arena, "%s, and allocating just before it takes %s", proposal->evidence,
                                          duration_words(arena, found->alloc_ns));
    proposal->why = found->compiles
                        ? "The program has no machine code for this GPU, so the driver compiles its PTX when a kernel "
                          "is first used. That is paid once, and says nothing of the kernel's speed."
                        : "CUDA loads a kernel when it is first used. That is paid once, and says nothing of the "
                          "kernel's speed.";
    proposal->fix = found->compiles && !proposal->where->is_python
                        ? "build for this GPU with -arch=native, and launch the kernel once before timing it"
                        : "run it once before the timer starts";
}

static int compare_costs(const void *a, const void *b)
{
    return COMPARE(((const FirstLaunch *)b)->load_ns, ((const FirstLaunch *)a)->load_ns);
}

void rule_first_launch(HostRun *run)
{
    double work_ns = 0;
    const KernelLaunches *kernels = list_launches(run, &work_ns);
    LIST(FirstLaunch) found = {0};
    for (const KernelLaunches *kernel = kernels; kernel < kernels + run->process->log.kernels.count; kernel++) {
        FirstLaunch one;
        if (!kernel->count || !read_first_launch(run, kernel, work_ns, &one))
            continue;
        describe(run, kernel, &one);
        PUSH(run->scratch, found, one);
    }
    SORT(found, compare_costs);
    EACH (const FirstLaunch, one, found)
        propose(run, one->proposal);
}
