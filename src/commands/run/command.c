// cuwhy run: where does the program's time go, and why?
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "commands/output.h"
#include "commands/run/run.h"
#include "render/render.h"
#include "report/report.h"

// NULL unless this process is one rank of several.
static const char *own_rank(void)
{
    static const struct {
        const char *rank, *size;
    } launchers[] = {{"RANK", "WORLD_SIZE"},
                     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                     {"PMI_RANK", "PMI_SIZE"},
                     {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                     {"PMIX_RANK", "PMIX_NAMESPACE"}};
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        const char *rank = getenv(launchers[i].rank), *size = getenv(launchers[i].size);
        if (rank && size && *rank && !rank[strspn(rank, "0123456789")])
            return strcmp(size, "1") != 0 ? rank : NULL;
    }
    return NULL;
}

const char *rank_output_path(Arena *arena, const char *pattern)
{
    const char *rank = own_rank();
    Text text = {.arena = arena};
    bool is_own = !rank || !strcmp(pattern, "-") || starts_with(pattern, "/dev/");
    for (const char *at = pattern; *at; at++) {
        char code = *at == '%' && at[1] && strchr("rp%", at[1]) ? *++at : 0;
        if (code == 'r')
            text_add(&text, rank ? rank : "0");
        else if (code == 'p')
            text_format(&text, "%d", (int)getpid());
        else
            text_add_bytes(&text, at, 1);
        is_own |= code == 'r' || code == 'p';
    }
    const char *path = text_string(&text), *extension = strrchr(path_base(path), '.');
    if (!extension || extension == path_base(path))
        extension = path + text.size;
    return is_own ? path : arena_format(arena, "%.*s.rank%s%s", (int)(extension - path), path, rank, extension);
}

// The program's findings rest on one run's timing, so they fail only a gate that asks for them.
static bool gate_fails(const Settings *settings, const RunReport *report)
{
    return settings_gate_fails(settings, &report->analysed.gate) ||
           (settings->fail_on == FAIL_ON_PROGRAM && host_warnings(report));
}

static Status deliver(const Settings *settings, const RunReport *report)
{
    Printer printer = output_printer(settings);
    if (settings->wants_debug)
        report_print_debug(settings->arena, &report->analysed);
    switch (settings->format) {
    case FORMAT_JSON: run_write_json(&printer.text, report); break;
    case FORMAT_SHORT: run_print_short(&printer, report); break;
    case FORMAT_TRACE:
        render_trace(&printer.text, report->timeline ? report->timeline : timeline_new(settings->arena));
        break;
    default:
        output_render(&printer, settings, run_describe(settings->arena, report, settings->lists_all),
                      settings->lists_all);
    }
    Status status = output_write(settings, &printer.text);
    if (status == STATUS_DONE && gate_fails(settings, report))
        status = STATUS_GATE;
    return output_problems(report->analysed.problems, status);
}

bool run_prepare(Settings *settings, Error *error)
{
    if (settings->window.stops && settings->window.length <= 0)
        return fail(error, "--stop ends the program when the window does; give its length with --for");
    if (settings->output)
        settings->output = rank_output_path(settings->arena, settings->output);
    return output_check(settings, error);
}

Status run_finish(const Settings *settings, RunStudy *study, RunReport *report)
{
    run_study_gather(study);
    if (settings->fail_on != FAIL_NEVER)
        omissions_refuse_gate(settings->arena, &report->analysed);
    Status status = deliver(settings, report);
    run_study_free(study);
    program_await(report->run);
    Error error;
    return program_succeeded(report->run, &error) ? status : output_error(error.message);
}

static Status run(const Settings *given)
{
    Settings settings = *given;
    if (settings.operands.count || !settings.program.count)
        return output_error("name the program after --, as in `cuwhy run -- ./app`");
    ProgramRun program;
    Error error;
    if (!run_prepare(&settings, &error) ||
        !program_watch(settings.arena, settings.program, settings.window, &program, &error))
        return output_error(error.message);
    RunReport report = {.run = &program, .runs = 1};
    RunStudy *study = run_study_new(&settings, &report);
    run_study_read(study);
    return run_finish(&settings, study, &report);
}

const Subcommand run_command = {
    .name = "run",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .question = "Where does the program's time go, and why?",
    .description = "Runs the program unchanged, and splits its time among kernels, copies, allocation, start-up and an "
                   "idle GPU. It names the lines of host code that lose time, lists the kernels by GPU time, and "
                   "checks each with its real launch configuration, arguments and kinds of memory. Findings are ranked "
                   "by their estimated saving. It needs a GPU, but no rebuild, root or hardware counters.",
    .groups = GROUP_RUN | GROUP_WINDOW | GROUP_READ | GROUP_RUN_REPORT | GROUP_GENERAL,
    .run = run,
};
