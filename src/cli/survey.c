#include "cli/survey.h"

#include "base/parallel.h"
#include "cli/output.h"

typedef struct Work {
    const Survey *survey;
    const Settings *settings;
    const Input *input;
    Sources *sources;
    Arena *arenas;         // one a worker, for its results
    KernelReport *results; // one a kernel, so that their order does not depend on the threads
} Work;

static void study_kernel(void *context, uint32_t index, unsigned worker)
{
    const Work *work = context;
    KernelReport *result = &work->results[index];
    Arena code = {0};
    Error error;
    result->entry = &work->input->kernels.items[index];
    const Kernel *kernel = kernel_load(&code, result->entry, &error);
    if (kernel)
        work->survey->study(&work->arenas[worker], kernel, work->settings, work->sources, result);
    else
        result->failure = arena_string(&work->arenas[worker], error.message);
    arena_free(&code);
}

// Problems come last, where a long report does not scroll them away.
static Status deliver(const Work *work)
{
    Report report = report_gather(work->settings->arena, work->input, work->results);
    Status status = STATUS_DONE;
    if (report.kernels.count) {
        if (work->survey->judge)
            status = work->survey->judge(&report, work->settings, work->sources, work->survey->context);
        Printer printer = output_printer(work->settings);
        work->survey->write(&printer, &report, work->settings);
        if (output_write(work->settings, &printer.text) == STATUS_FAILED)
            status = STATUS_FAILED;
    }
    EACH (const char *, problem, report.problems)
        status = output_error(*problem);
    return status;
}

static bool check_paths(const Settings *settings, Error *error)
{
    if (!settings->operands.count)
        return fail(error, "no input; name a .cu or .ptx file, a CUDA binary, or a folder of them");
    return output_spares_operands(settings, error);
}

Status survey_run(const Survey *survey, const Settings *settings)
{
    Error error;
    Input *input = check_paths(settings, &error) ? input_open(settings->operands, &settings->input, &error) : NULL;
    if (!input)
        return output_error(error.message);
    unsigned jobs = settings->input.jobs;
    Work work = {.survey = survey,
                 .settings = settings,
                 .input = input,
                 .sources = sources_new(),
                 .arenas = NEW_ARRAY(settings->arena, Arena, jobs),
                 .results = NEW_ARRAY(settings->arena, KernelReport, input->kernels.count)};
    parallel_for(input->kernels.count, jobs, study_kernel, &work);
    Status status = deliver(&work);
    for (unsigned worker = 0; worker < jobs; worker++)
        arena_free(&work.arenas[worker]);
    sources_free(work.sources);
    input_close(input);
    return status;
}
