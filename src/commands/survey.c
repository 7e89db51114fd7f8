#include "commands/survey.h"

#include <stdatomic.h>

#include "base/parallel.h"
#include "commands/output.h"
#include "input/lazy_cubin.h"
#include "input/schedule.h"

typedef struct Work {
    const Survey *survey;
    const Settings *settings;
    const Input *input;
    Sources *sources;
    LaunchFinder *launches;
    Arena *arenas;         // one a worker, for its results
    KernelReport *results; // one a kernel, so that their order does not depend on the threads
    Schedule schedule;
    atomic_uint done;
} Work;

static void study_kernel(void *context, uint32_t turn, unsigned worker)
{
    Work *work = context;
    uint32_t index = work->schedule.order.items[turn];
    KernelReport *result = &work->results[index];
    Arena code = {0};
    Error error;
    result->entry = &work->input->kernels.items[index];
    const Kernel *kernel = kernel_read(&code, result->entry, work->survey->reading, &error);
    if (kernel)
        work->survey->study(&work->arenas[worker], kernel,
                            &(SurveyTools){work->settings, work->sources, work->launches}, result);
    else
        result->failure = arena_string(&work->arenas[worker], error.message);
    arena_free(&code);
    lazy_cubin_release(result->entry->lazy);
    progress_show("analysed", ++work->done, work->schedule.order.count, "distinct kernels");
}

// Kernels with the same code may be launched in different ways.
static void study_twins(Work *work)
{
    work->schedule.order = (IndexList){0};
    work->done = 0;
    for (uint32_t i = 0; i < work->input->kernels.count; i++) {
        const WrittenLaunch *launch = work->results[work->schedule.models[i]].launch;
        if (work->schedule.models[i] == i || !launch || !launch->is_own)
            continue;
        work->schedule.models[i] = i;
        lazy_cubin_expect(work->input->kernels.items[i].lazy);
        PUSH(work->settings->arena, work->schedule.order, i);
    }
    parallel_for(work->schedule.order.count, work->settings->input.jobs, study_kernel, work);
}

static void study_all(Work *work)
{
    Arena *arena = work->settings->arena;
    work->schedule = schedule_make(arena, work->input);
    parallel_for(work->schedule.order.count, work->settings->input.jobs, study_kernel, work);
    study_twins(work);
    progress_end();
    for (uint32_t i = 0; i < work->input->kernels.count; i++) {
        KernelReport *result = &work->results[i], *model = &work->results[work->schedule.models[i]];
        if (model == result)
            continue;
        *result = *model;
        result->entry = &work->input->kernels.items[i];
        if (!model->failure)
            work->survey->repeat(arena, model, result);
    }
}

// Problems come last, where a long report does not scroll them away.
static Status deliver(const Work *work)
{
    Report report = report_gather(work->settings->arena, work->input, work->results);
    Status status = STATUS_DONE;
    if (work->launches)
        launch_finder_problems(work->settings->arena, work->launches, &report.problems);
    if (report.kernels.count) {
        if (work->survey->judge)
            status = work->survey->judge(&report, work->settings, work->sources, work->survey->context);
    }
    if (report.kernels.count && work->survey->write) {
        Printer printer = output_printer(work->settings);
        work->survey->write(&printer, &report, work->settings);
        if (output_write(work->settings, &printer.text) == STATUS_FAILED)
            status = STATUS_FAILED;
    }
    return output_problems(report.problems, status);
}

static bool check_paths(const Settings *settings, Error *error)
{
    if (!settings->operands.count)
        return fail(error, "no input; name a .cu or .ptx file, a CUDA binary, or a folder of them");
    return output_check(settings, error);
}

static void show_reading(uint32_t done, uint32_t total)
{
    progress_show("read", done, total, "parts");
}

static Input *open_input(const Survey *survey, const Settings *settings, Error *error)
{
    InputOptions options = settings->input;
    options.loads_lazily = options.marks_duplicates = survey->repeat;
    options.takes_every_build = true;
    options.on_part_read = show_reading;
    Input *input = check_paths(settings, error) ? input_open(settings->operands, &options, error) : NULL;
    progress_end();
    return input;
}

Status survey_run(const Survey *survey, const Settings *settings)
{
    Error error;
    Input *input = open_input(survey, settings, &error);
    if (!input)
        return output_error(error.message);
    unsigned jobs = settings->input.jobs;
    Work work = {.survey = survey,
                 .settings = settings,
                 .input = input,
                 .sources = sources_new(),
                 .launches = survey->launches ? launch_finder_new(input, survey->launches) : NULL,
                 .arenas = NEW_ARRAY(settings->arena, Arena, jobs),
                 .results = NEW_ARRAY(settings->arena, KernelReport, input->kernels.count)};
    study_all(&work);
    Status status = deliver(&work);
    for (unsigned worker = 0; worker < jobs; worker++)
        arena_free(&work.arenas[worker]);
    launch_finder_free(work.launches);
    sources_free(work.sources);
    input_close(input);
    return status;
}
