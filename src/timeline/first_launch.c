// A kernel's code is loaded, or compiled, at its first launch, and a timer around its launches would count that.
#include "timeline/program_rule.h"

// Loading must be this much of what such a timer would show.
#define LEAST_SHARE 0.2

typedef struct KernelLaunches {
    uint32_t first, last, count; // calls
    uint32_t timings;            // waits that came between them, plus one
    uint32_t waits;              // of the process, up to the last
    bool is_warmed;              // another place launches it later
} KernelLaunches;

typedef struct FirstLaunch {
    Proposal proposal;
    double ns;
} FirstLaunch;

static const KernelLaunches *list_launches(const HostRun *run)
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
    }
    return kernels;
}

// A timer has to wait for the kernel, before the host does anything else that waits.
static bool may_be_timed(const HostRun *run, uint32_t last)
{
    for (uint32_t i = last, steps = 0; i != NO_CALL && steps < 64; i = call_at(run, i)->next, steps++)
        if (call_at(run, i)->wait)
            return call_at(run, i)->event->kind == CALL_WAIT;
    return false;
}

// The runtime loads the code in calls of their own, from the same place, or the driver does inside the launch.
static double remove_loading(HostRun *run, uint32_t launch, Proposal *proposal, bool *compiles)
{
    double ns = 0;
    for (uint32_t i = launch; i != NO_CALL; i = call_at(run, i)->previous) {
        const TimedCall *call = call_at(run, i);
        if (i != launch && (call->event->kind != CALL_LOAD || call->group != call_at(run, launch)->group))
            break;
        double left = i == launch ? MIN(call->call_ns, run->whatif->launch_ns) : 0;
        change_call(run, &proposal->changes, i, CHANGE_CALL, left);
        ns += call->call_ns - left;
        *compiles |= !!(call->event->flags & EVENT_COMPILES);
        if (event_is_startup(call->event))
            PUSH(run->scratch, proposal->calls, i);
    }
    proposal->calls = indices_sort_unique(proposal->calls);
    return ns;
}

static bool read_first_launch(HostRun *run, const KernelLaunches *kernel, FirstLaunch *found)
{
    Arena *arena = run->arena;
    const TimedCall *first = call_at(run, kernel->first), *last = call_at(run, kernel->last);
    Proposal proposal = {.where = place_of_call(run, kernel->first), .is_setup = true};
    bool compiles = false;
    double ns = remove_loading(run, kernel->first, &proposal, &compiles);
    double timed_ns = last->work_end - first->end + ns;
    if (!proposal.calls.count || ns < LEAST_SHARE * timed_ns)
        return false;
    const char *name = run->process->kernels[first->event->kernel].name;
    proposal.message = arena_format(arena, "the first launch of %s spends %s %s, which a timer around it would count",
                                    name ? name : "a kernel", duration_words(arena, ns),
                                    compiles ? "compiling PTX" : "loading its code");
    proposal.evidence = arena_format(arena, "it is launched %u time%s and the last runs for %s, with no warm-up",
                                     kernel->count, plural(kernel->count), duration_words(arena, last->work_ns));
    proposal.why = compiles ? "The program has no machine code for this GPU, so the driver compiles its PTX when a kernel "
                              "is first used. That is paid once, and says nothing of the kernel's speed."
                            : "CUDA loads a kernel when it is first used. That is paid once, and says nothing of the "
                              "kernel's speed.";
    proposal.fix = compiles && !proposal.where->is_python
                       ? "build for this GPU with -arch=native, and launch the kernel once before timing it"
                       : "run it once before the timer starts";
    *found = (FirstLaunch){proposal, ns};
    return true;
}

static int compare_costs(const void *a, const void *b)
{
    return COMPARE(((const FirstLaunch *)b)->ns, ((const FirstLaunch *)a)->ns);
}

void rule_first_launch(HostRun *run)
{
    const KernelLaunches *kernels = list_launches(run);
    LIST(FirstLaunch) found = {0};
    for (const KernelLaunches *kernel = kernels; kernel < kernels + run->process->log.kernels.count; kernel++) {
        FirstLaunch one;
        if (kernel->count && !kernel->is_warmed && kernel->timings < FEWEST_REPEATS && may_be_timed(run, kernel->last) &&
            read_first_launch(run, kernel, &one))
            PUSH(run->scratch, found, one);
    }
    SORT(found, compare_costs);
    EACH (const FirstLaunch, one, found)
        propose(run, one->proposal);
}
