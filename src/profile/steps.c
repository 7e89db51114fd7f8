// The steps: time the launch; read the counters, if allowed; count with the PTX, if there is any; try the leading
// findings. The builds are made while the GPU is busy.
#include "profile/profile.h"

#include "base/parallel.h"
#include "profile/steps.h"
#include "profile/summary.h"
#include "replay/fit.h"
#include "rules/diagnose.h"

// What is made ready on a thread of its own.
typedef struct Groundwork {
    Arena arena;
    const ProfileRequest *request;
    const Estimate *estimate; // of the model alone
    const KernelPtx *ptx;
    const CountingBuild *counting;
    Error error;
} Groundwork;

typedef struct ProfileWork {
    Profiling it;
    Profile *profile;
    Groundwork ground;
} ProfileWork;

Launch profile_launch_of(Arena *arena, const Capture *capture)
{
    Launch launch = {.measured_us = capture->program_us, .gpu = gpu_named(capture->device_name)};
    fit_launch(arena, &launch, capture);
    return launch;
}

static void prepare(Groundwork *ground)
{
    const ProfileRequest *request = ground->request;
    ground->estimate = estimate_kernel(&ground->arena, request->kernel, &request->launch);
    ground->ptx = kernel_ptx_find(&ground->arena, request->kernel, request->capture->ptx, &ground->error);
    if (ground->ptx)
        ground->counting = counting_build(&ground->arena, ground->ptx, ground->estimate, &ground->error);
}

static void add_gap(ProfileWork *work, const char *lack, const Error *error)
{
    PUSH(work->it.arena, work->profile->gaps, arena_format(work->it.arena, "%s: %s.", lack, error->message));
}

static bool succeeds(ProfileWork *work, bool is_done, const char *lack, const Error *error)
{
    if (!is_done)
        add_gap(work, lack, error);
    return is_done;
}

// A replay that does other work than the program's launch did would give another's causes.
static bool is_faithful(ProfileWork *work, Error *error)
{
    const double noticeable = 1.3, unlike = 2.5, noise_us = 3;
    double own = work->it.request->launch.measured_us, us = work->it.observed->us;
    double longer = MAX(own, us), shorter = MIN(own, us);
    if (!(own > 0) || longer < noticeable * shorter + noise_us)
        return true;
    fail(error, "its replay takes %.3g us, and the program's launch took %.3g us. %s", us, own,
         us < own ? "Page faults of managed memory, other kernels or the host may have held that up"
                  : "The replay may share the GPU, or lack something that was not saved");
    // The costliest of many launches may be one that was interrupted.
    double usual = work->it.request->shortest_us;
    bool is_usual = us < own && usual > 0 && usual < noticeable * us + noise_us;
    bool is_alike = is_usual || longer < unlike * shorter + noise_us;
    if (is_alike)
        add_gap(work, "Not all of its time is explained", error);
    return is_alike;
}

static void read_counters(ProfileWork *work)
{
    Error error;
    progress_tell(work->it.request->progress, "reading the hardware counters");
    work->profile->used_counters = succeeds(work, step_read_totals(&work->it, &error), "No hardware counters", &error);
    if (!work->profile->used_counters)
        return;
    succeeds(work, step_sample(&work->it, &error), "No samples of its waits", &error);
}

static void time_launch(ProfileWork *work)
{
    const Profiling *it = &work->it;
    Error error;
    progress_tell(it->request->progress, "timing the launch");
    if (!rig_calibrate(it->rig, it->request->launch.measured_us, &it->observed->us, &it->observed->is_cold, &error) ||
        !is_faithful(work, &error))
        work->profile->failure = arena_string(it->arena, error.message);
    else if (it->request->may_use_counters)
        read_counters(work);
}

// The rig's child dies with the thread that started it, so only the caller's thread may use the rig.
static void *prepare_apart(void *ground)
{
    prepare(ground);
    return NULL;
}

static void time_and_prepare(ProfileWork *work)
{
    pthread_t thread;
    bool is_apart = thread_start_deaf(&thread, prepare_apart, &work->ground, &(Error){0});
    time_launch(work);
    if (is_apart)
        pthread_join(thread, NULL);
    else
        prepare(&work->ground);
    work->it.ptx = work->ground.ptx;
    work->it.estimate = work->ground.estimate;
}

static void count(ProfileWork *work)
{
    const Profiling *it = &work->it;
    Profile *profile = work->profile;
    Error *error = &work->ground.error, other;
    progress_tell(it->request->progress, "counting what it executes");
    bool has_counts = profile->used_counters && step_read_counts(it, &other);
    profile->used_ptx = work->ground.counting && step_count(it, work->ground.counting, error);
    if (profile->used_counters && !has_counts && !profile->used_ptx && it->ptx) {
        Profiling without_ptx = *it; // so that slow counts are worth their time
        without_ptx.ptx = NULL;
        has_counts = step_read_counts(&without_ptx, &other);
    }
    succeeds(work, profile->used_ptx,
             has_counts ? "Collisions of atomics and the spread of work are modelled"
                        : "What it executes is modelled, and guessed where data decides",
             error);
    if (profile->used_ptx || profile->used_counters || it->request->capture->is_cooperative)
        return;
    progress_tell(it->request->progress, "timing it on half of the SMs");
    profile->used_halving =
        succeeds(work, rig_halve(it->rig, &it->observed->half_ratio, &other), "No time on half of the SMs", &other);
}

static void conclude(ProfileWork *work)
{
    Profiling *it = &work->it;
    Launch launch = it->request->launch;
    launch.observed = it->observed;
    it->estimate = estimate_kernel(it->scratch, it->request->kernel, &launch);
    profile_find_heat(it->arena, it->scratch, it->estimate, it->request->sources, work->profile);
    profile_find_roofline(it->estimate, work->profile);
    if (!it->request->most_experiments)
        return;
    progress_tell(it->request->progress, "trying it without each cause");
    work->profile->diagnosis = diagnose_estimate(it->arena, it->scratch, it->estimate, it->request->sources);
    step_experiment(it, work->profile->diagnosis);
    if (it->observed->savings.count)
        work->profile->diagnosis = diagnose_estimate(it->arena, it->scratch, it->estimate, it->request->sources);
}

Profile *profile_take(Arena *arena, Rig *rig, const ProfileRequest *request)
{
    const Kernel *kernel = request->kernel;
    Arena scratch = {0};
    Profile *profile = NEW(arena, Profile);
    profile->observed =
        (Observed){observed_hash(kernel), .of_instruction = NEW_ARRAY(arena, ObservedInstruction, kernel->code.count)};
    ProfileWork work = {{arena, &scratch, request, rig,
                         fit_build(kernel->cubin->bytes, kernel->mangled_name, &request->launch),
                         .observed = &profile->observed},
                        profile,
                        .ground.request = request};
    rig_choose(rig, request->path, &work.it.build, request->deadline);
    if (kernel->undecoded)
        profile->failure = "some of its machine code could not be read";
    else
        time_and_prepare(&work);
    if (!profile->failure) {
        count(&work);
        conclude(&work);
    }
    arena_free(&work.ground.arena);
    arena_free(&scratch);
    return profile;
}
