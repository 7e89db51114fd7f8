// cuwhy profile: all that `run` does, then a replay of each kernel that matters.
#include "base/clock.h"
#include "commands/output.h"
#include "commands/run/run.h"
#include "replay/gather.h"

enum { DEFAULT_BUDGET = 60, MOST_EXPERIMENTS = 3 };

// A launch from a file stands for a program that made only that launch.
static void gather_saved(Arena *arena, const char *path, const Capture *capture, Gathered *gathered)
{
    Launch launch = profile_launch_of(arena, capture);
    uint64_t ns = (uint64_t)(1e3 * MIN(MAX(capture->program_us, 0), 1e12));
    TraceConfig config = {.geometry.shared_bytes = capture->shared_bytes,
                          .carveout = capture->carveout,
                          .launches = 1,
                          .total_ns = ns,
                          .shortest_ns = ns,
                          .arguments = capture->arguments,
                          .memory_kinds = {launch.memory_kinds, words_in(capture->arguments.size)},
                          .extents = launch.extents};
    memcpy(config.geometry.grid, capture->grid, sizeof capture->grid);
    memcpy(config.geometry.block, capture->block, sizeof capture->block);
    TraceKernel kernel = {.mangled_name = capture->mangled_name,
                          .cubin_hash = 1,
                          .launches = 1,
                          .timed_launches = ns > 0,
                          .total_ns = ns,
                          .parameters = {capture->parameters.items, capture->parameters.count, 0}};
    PUSH(arena, kernel.configs, config);
    *gathered = (Gathered){.run = {.name = path, .device_name = capture->device_name, .device.sm = capture->sm}};
    PUSH(arena, gathered->run.kernels, kernel);
    PUSH(arena, gathered->kernels,
         (GatheredKernel){gathered->run.kernels.items, path, .index = capture->launch_number - 1});
}

// Without a time from the program, the replay's ranks the findings. Without a replay, the job is not done.
static void conclude_saved(Arena *arena, RunReport *report)
{
    TraceKernel *trace = report->run->kernels.items;
    const RunKernel *kernel = report->kernels.count ? report->kernels.items : NULL;
    if (kernel && kernel->code && !kernel->profile)
        PUSH(arena, report->analysed.problems,
             arena_format(arena, "%s: it was not profiled: %s", report->run->name, kernel->unprofiled));
    if (!kernel || !kernel->profile || trace->total_ns)
        return;
    trace->timed_launches = 1;
    trace->total_ns = (uint64_t)(1e3 * kernel->profile->observed.us);
    trace->configs.items->total_ns = trace->configs.items->shortest_ns = trace->total_ns;
}

static bool gather(const Settings *settings, Gathered *gathered, RunReport *report, Error *error)
{
    Arena *arena = settings->arena;
    if (settings->launch_file) {
        report->saved = capture_read(arena, settings->launch_file, error);
        if (report->saved)
            gather_saved(arena, settings->launch_file, report->saved, gathered);
        return report->saved;
    }
    GatherRequest request = {.program = settings->program,
                             .globs = settings->input.kernel_globs,
                             .takes_all = settings->lists_all,
                             .window = settings->window,
                             .max_bytes = settings->max_size,
                             .tell = output_remark};
    return gather_captures(arena, &request, gathered, error);
}

static void hand_out_captures(const Gathered *gathered, RunKernelList kernels)
{
    EACH (RunKernel, kernel, kernels) {
        kernel->unprofiled = "costlier kernels take most of the time; --kernel chooses it";
        EACH (const GatheredKernel, chosen, gathered->kernels)
            if (chosen->kernel == kernel->trace) {
                kernel->is_chosen = true;
                kernel->capture_path = chosen->path;
                kernel->unprofiled = chosen->failure;
            }
    }
}

// Each rig warms up while the one before is at work. What a kernel leaves of its part of the budget goes to the rest.
static void profile_all(const Settings *settings, RunStudy *study, RunKernelList kernels, Rig *next)
{
    double end = clock_now() + (settings->has_budget ? settings->method.budget : DEFAULT_BUDGET);
    uint32_t count = 0, done = 0;
    EACH (const RunKernel, kernel, kernels)
        count += kernel->code != NULL;
    EACH (RunKernel, kernel, kernels) {
        if (!kernel->code) {
            kernel->unprofiled = kernel->capture_path ? kernel->unanalysed : kernel->unprofiled;
            continue;
        }
        double now = clock_now();
        Rig *rig = now < end ? next : NULL;
        if (rig)
            next = done + 1 < count ? rig_start(!settings->avoids_counters) : NULL;
        else
            kernel->unprofiled = "the --budget ran out";
        progress_subject(arena_format(settings->arena, "kernel %u of %u, %.30s", done + 1, count, kernel->bare_name));
        run_study_profile(study, kernel, rig,
                          (ProfileRequest){.may_use_counters = !settings->avoids_counters,
                                           .most_experiments = MOST_EXPERIMENTS,
                                           .deadline = end - (end - now) * (count - done - 1) / (count - done + 1),
                                           .progress = progress_step});
        done++;
    }
    progress_end();
    rig_stop(next);
}

static bool check_request(const Settings *settings, Error *error)
{
    TimeWindow window = settings->window;
    if (settings->launch_file && settings->program.count)
        return fail(error, "--launch takes the place of -- PROGRAM; give one of them");
    if (settings->operands.count || (!settings->program.count && !settings->launch_file))
        return fail(error, "name the program after --, as in `cuwhy profile -- ./app`, or a capture with --launch");
    if (settings->launch_file && (window.after > 0 || window.length > 0 || window.stops || settings->max_size))
        return fail(error, "--after, --for, --stop and --max-size are for -- PROGRAM; drop them with --launch");
    return true;
}

static Status run(const Settings *given)
{
    Settings settings = *given;
    Error error;
    if (!check_request(&settings, &error) || !run_prepare(&settings, &error))
        return output_error(error.message);
    Rig *rig = rig_start(!settings.avoids_counters); // it warms up while the program runs
    Gathered gathered = {0};
    RunReport report = {.run = &gathered.run, .is_profile = true};
    if (!gather(&settings, &gathered, &report, &error)) {
        rig_stop(rig);
        return output_error(error.message);
    }
    report.runs = gathered.runs;
    RunStudy *study = run_study_new(&settings, &report);
    hand_out_captures(&gathered, report.kernels);
    run_study_read(study);
    profile_all(&settings, study, report.kernels, rig);
    if (report.saved)
        conclude_saved(settings.arena, &report);
    return run_finish(&settings, study, &report);
}

const Subcommand profile_command = {
    .name = "profile",
    .operands = "[-- PROGRAM [ARGUMENT...]]",
    .question = "What did the costliest kernels execute and wait for?",
    .description =
        "Does all that `run` does, then replays the costliest launch of each kernel that matters: those that "
        "make up 80% of the GPU's time, five at most. It measures the limit, the lines where the time goes, "
        "and what the leading fixes would save. Hardware counters are used where they are allowed, but not "
        "needed. The program may run twice.",
    .groups = GROUP_PROFILE | GROUP_RUN | GROUP_WINDOW | GROUP_READ | GROUP_RUN_REPORT | GROUP_GENERAL,
    .run = run,
};
