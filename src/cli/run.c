// cuwhy run: which kernels take the time, and why, given their real launches?
#include <stdio.h>
#include <unistd.h>

#include "base/parallel.h"
#include "binary/names.h"
#include "cli/output.h"
#include "experiment/rank.h"
#include "gate/ignore.h"
#include "html/html.h"
#include "input/entries.h"
#include "report/short.h"
#include "rules/diagnose.h"

enum { MOST_ANALYSED = 30 };

_Static_assert((int)POINTER_DEVICE == MEMORY_DEVICE && (int)POINTER_PINNED == MEMORY_PINNED &&
                   (int)POINTER_MANAGED == MEMORY_MANAGED,
               "the analysis reads a trace's kinds as they are");

// The kernels to analyse in one cubin, which is disassembled once for them all.
typedef struct Batch {
    uint64_t cubin_hash;
    LIST(RunKernel *) kernels;
    Arena arena;
    Input *input;
} Batch;

typedef struct Work {
    const Settings *settings;
    const ProgramRun *run;
    Sources *sources;
    LIST(Batch) batches;
} Work;

static RunKernelList select_kernels(const Settings *settings, const ProgramRun *run)
{
    RunKernelList selected = {0};
    EACH (const TraceKernel, trace, run->kernels) {
        KernelEntry names = {.name = name_demangle(settings->arena, trace->mangled_name),
                             .mangled_name = trace->mangled_name};
        names.bare_name = name_bare(settings->arena, names.name);
        if (entry_matches(&names, settings->input.kernel_globs))
            PUSH(settings->arena, selected, (RunKernel){trace, names.name, .bare_name = names.bare_name});
    }
    return selected;
}

static const char *reason_to_skip(Arena *arena, const TraceKernel *trace, bool has_room)
{
    if (trace->closed_library)
        return arena_format(arena, "closed code of %s", trace->closed_library);
    if (!trace->cubin_hash || !trace->shapes.count)
        return "its code or launch was not seen";
    return has_room ? NULL : "it takes little time; --all analyses it";
}

static Batch *batch_of(Work *work, uint64_t cubin_hash)
{
    EACH (Batch, batch, work->batches)
        if (batch->cubin_hash == cubin_hash)
            return batch;
    PUSH(work->settings->arena, work->batches, (Batch){.cubin_hash = cubin_hash});
    return &LAST(work->batches);
}

// A gate must see every kernel.
static void plan(Work *work, RunKernelList kernels)
{
    const Settings *settings = work->settings;
    uint32_t room = settings->lists_all || settings->fail_on != FAIL_NEVER ? kernels.count : MOST_ANALYSED;
    EACH (RunKernel, kernel, kernels) {
        kernel->unanalysed = reason_to_skip(settings->arena, kernel->trace, room > 0);
        if (kernel->unanalysed)
            continue;
        Batch *batch = batch_of(work, kernel->trace->cubin_hash);
        PUSH(settings->arena, batch->kernels, kernel);
        room--;
    }
}

static Launch launch_of(const TraceShape *shape)
{
    Launch launch = {.shared_bytes = shape->geometry.shared_bytes,
                     .has_shared_bytes = true,
                     .arguments = shape->arguments,
                     .memory_kinds = shape->pointer_kinds.data};
    memcpy(launch.grid, shape->geometry.grid, sizeof launch.grid);
    memcpy(launch.block, shape->geometry.block, sizeof launch.block);
    return launch;
}

static Kernel *load_kernel(Arena *code, const Input *input, RunKernel *kernel, Error *error)
{
    EACH (const KernelEntry, entry, input->kernels)
        if (!strcmp(entry->mangled_name, kernel->trace->mangled_name))
            return kernel_load(code, kernel->result.entry = entry, error);
    fail(error, "%s: its cubin lacks it; check the file that it was built into with `cuwhy check`", kernel->name);
    return NULL;
}

static bool study(Batch *batch, RunKernel *kernel, Sources *sources, Error *error)
{
    Arena scratch = {0};
    const Kernel *code = load_kernel(&scratch, batch->input, kernel, error);
    if (code) {
        kernel->launch = launch_of(kernel->trace->shapes.items);
        Diagnosis *diagnosis = diagnose(&batch->arena, code, &kernel->launch, sources);
        KernelReport *result = &kernel->result;
        result->diagnosis = diagnosis;
        result->screening = screening_new(&batch->arena, result->entry, code, diagnosis);
        result->has_lines = diagnosis->has_lines;
        result->remarks = diagnosis->remarks;
        result->gaps = diagnosis->gaps;
    }
    arena_free(&scratch);
    return code;
}

static void study_batch(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    const Work *work = context;
    Batch *batch = &work->batches.items[index];
    InputOptions options = {0};
    EACH (RunKernel *, kernel, batch->kernels)
        PUSH(&batch->arena, options.kernel_globs, (*kernel)->name);
    const char *path = trace_cubin_path(&batch->arena, work->run->folder, batch->cubin_hash);
    Error error;
    batch->input = input_open_side((StringList){&path, 1, 1}, &options, &error);
    EACH (RunKernel *, kernel, batch->kernels) {
        if (batch->input && study(batch, *kernel, work->sources, &error))
            continue;
        (*kernel)->result.failure = arena_string(&batch->arena, error.message);
        (*kernel)->unanalysed = "its code could not be read";
    }
}

static void add_problem(Arena *arena, Report *report, const char *problem)
{
    EACH (const char *, known, report->problems)
        if (!strcmp(*known, problem))
            return;
    PUSH(arena, report->problems, arena_string(arena, problem));
}

static void gather(const Work *work, RunReport *report)
{
    Arena *arena = work->settings->arena;
    Report *analysed = &report->analysed;
    Error error;
    analysed->remarks = work->run->remarks;
    EACH (const char *, problem, work->run->problems)
        add_problem(arena, analysed, *problem);
    if (!program_saw_kernels(work->run, &error))
        add_problem(arena, analysed, error.message);
    else if (!report->kernels.count)
        add_problem(arena, analysed, "no kernel that was launched matches --kernel; run without it to see their names");
    EACH (const RunKernel, kernel, report->kernels) {
        if (kernel->result.failure) {
            add_problem(arena, analysed, kernel->result.failure);
            PUSH(arena, analysed->unread, kernel->name);
        } else if (kernel->result.diagnosis) {
            PUSH(arena, analysed->kernels, kernel->result);
            PUSH(arena, analysed->gate.kernels, kernel->result.screening);
        }
    }
    ignores_apply(arena, analysed->gate.kernels, work->sources, true);
}

static bool trips(const Gate *gate, FailOn level)
{
    GateTotals totals = gate_totals(gate);
    return level != FAIL_NEVER && (totals.warnings || (level == FAIL_ON_NOTE && totals.notes));
}

static Status deliver(const Settings *settings, const RunReport *report)
{
    Printer printer = output_printer(settings);
    switch (settings->format) {
    default: run_print(&printer, report, settings->lists_all); break;
    case FORMAT_JSON: run_write_json(&printer.text, report); break;
    case FORMAT_HTML: run_write_html(&printer.text, report, output_html(settings, settings->lists_all)); break;
    case FORMAT_SHORT: run_print_short(&printer, report); break;
    }
    Status status = output_write(settings, &printer.text);
    if (status == STATUS_DONE && trips(&report->analysed.gate, settings->fail_on))
        status = STATUS_GATE;
    EACH (const char *, problem, report->analysed.problems)
        status = output_error(*problem);
    Error error;
    return program_succeeded(report->run, &error) ? status : output_error(error.message);
}

static Status report_on(const Settings *settings, const ProgramRun *run)
{
    RunReport report = {.run = run, .kernels = select_kernels(settings, run)};
    Work work = {.settings = settings, .run = run, .sources = sources_new()};
    plan(&work, report.kernels);
    if (work.batches.count && isatty(STDERR_FILENO))
        fprintf(stderr, "cuwhy: reading the code of %u module%s\n", work.batches.count, plural(work.batches.count));
    parallel_for(work.batches.count, settings->input.jobs, study_batch, &work);
    gather(&work, &report);
    Status status = deliver(settings, &report);
    EACH (Batch, batch, work.batches) {
        input_close(batch->input);
        arena_free(&batch->arena);
    }
    sources_free(work.sources);
    return status;
}

static Status run(const Settings *given)
{
    Settings settings = *given;
    if (settings.operands.count || !settings.program.count)
        return output_error("name the program after --, as in `cuwhy run -- ./app`");
    if (settings.output)
        settings.output = rank_output_path(settings.arena, settings.output);
    ProgramRun program;
    Error error;
    if (!output_check(&settings, &error) ||
        !program_run(settings.arena, settings.program, (StringList){0}, &program, &error))
        return output_error(error.message);
    return report_on(&settings, &program);
}

const Subcommand run_command = {
    .name = "run",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .question = "Which kernels take the time, and why, given their real launches?",
    .description = "Runs the program unchanged, lists its kernels by GPU time, and checks each with its real block "
                   "shape, arguments and kinds of memory. Findings are ranked by the time at stake. It needs a GPU, "
                   "but no rebuild, root or hardware counters.",
    .groups = GROUP_RUN | GROUP_READ | GROUP_RUN_REPORT | GROUP_GENERAL,
    .run = run,
};
