// cuwhy check: why is this kernel slow?
#include "commands/check/check.h"
#include "commands/output.h"
#include "commands/survey.h"
#include "gate/baseline.h"
#include "gate/ignore.h"
#include "report/report.h"
#include "rules/diagnose.h"

static void study(Arena *arena, const Kernel *kernel, const SurveyTools *tools, KernelReport *result)
{
    WrittenLaunch written = launch_find(arena, tools->launches, result->entry, kernel);
    result->launch = arena_copy(arena, &written, sizeof written);
    kernel_report_fill(arena, result, kernel, diagnose(arena, kernel, &result->launch->launch, tools->sources));
    if (tools->settings->wants_debug)
        kernel_report_debug(arena, result, kernel, &written.launch);
}

// The gate takes findings away, so each kernel needs a list of its own.
static void repeat(Arena *arena, const KernelReport *model, KernelReport *result)
{
    Diagnosis *diagnosis = arena_copy(arena, model->diagnosis, sizeof *diagnosis);
    diagnosis->name = result->entry->name;
    diagnosis->mangled_name = result->entry->mangled_name;
    diagnosis->findings.items =
        arena_copy(arena, diagnosis->findings.items, diagnosis->findings.count * sizeof(Finding));
    EACH (Finding, finding, diagnosis->findings)
        if (finding->function && !strcmp(finding->function, model->entry->mangled_name))
            finding->function = diagnosis->mangled_name;
    result->diagnosis = diagnosis;
    result->screening = NEW(arena, Screening);
    *result->screening = (Screening){result->entry, diagnosis, .lines = model->screening->lines};
}

// A baseline that lacked some kernels would call their findings new later.
static void write_baseline(Report *report, const Settings *settings)
{
    Arena *arena = settings->arena;
    Error error;
    const char *objection =
        report->problems.count ? "part of the input could not be read" : omissions_objection(arena, report);
    if (objection)
        fail(&error, "%s: the baseline was not written, as %s", settings->new_baseline, objection);
    else if (baseline_write(arena, settings->new_baseline, baseline_of(arena, report->gate.kernels), &error))
        return;
    PUSH(arena, report->problems, arena_string(arena, error.message));
}

static Status judge(Report *report, const Settings *settings, Sources *sources, const void *baseline)
{
    Gate *gate = &report->gate;
    EACH (const KernelReport, kernel, report->kernels)
        PUSH(settings->arena, gate->kernels, kernel->screening);
    bool is_partial = settings->input.kernel_globs.count || report->problems.count || report->skipped.count;
    gate->idle_ignores = ignores_apply(settings->arena, gate->kernels, sources, is_partial);
    if (settings->new_baseline)
        write_baseline(report, settings);
    gate->has_baseline = settings->baseline;
    if (gate->has_baseline)
        gate->baseline = baseline_apply(settings->arena, *(const Baseline *)baseline, gate->kernels);
    EACH (const KernelReport, kernel, report->kernels)
        gate->baseline.skips_launches |= kernel->launch->has_skipped;
    if (settings_is_gated(settings) && !settings->new_baseline) // which has objected already
        omissions_refuse_gate(settings->arena, report);
    return settings_gate_fails(settings, gate) ? STATUS_GATE : STATUS_DONE;
}

static void write_report(Printer *printer, const Report *report, const Settings *settings)
{
    if (settings->wants_debug)
        report_print_debug(settings->arena, report);
    switch (settings->format) {
    case FORMAT_JSON: check_write_json(&printer->text, report); break;
    case FORMAT_SARIF: check_write_sarif(&printer->text, report); break;
    case FORMAT_SHORT: check_print_short(printer, report); break;
    default:
        output_render(printer, settings, check_describe(settings->arena, report, settings->lists_all),
                      settings->lists_all);
    }
}

// What is wrong with the baseline is said before anything is compiled.
static bool open_baselines(const Settings *settings, Baseline *baseline, Error *error)
{
    if (!output_spares(settings, settings->baseline, "this baseline", error) ||
        !output_spares(settings, settings->new_baseline, "this baseline", error))
        return false;
    if (settings->new_baseline && !baseline_may_replace(settings->new_baseline, error))
        return false;
    return !settings->baseline || baseline_read(settings->arena, settings->baseline, baseline, error);
}

static Status check(const Settings *settings, const Baseline *baseline, bool skips_statements,
                    void (*write)(Printer *, const Report *, const Settings *))
{
    LaunchRequest request = {settings->launch, settings->arguments, skips_statements,
                             .ignores_local_gpu = settings_is_gated(settings) || settings->new_baseline};
    return survey_run(&(Survey){study, repeat, judge, write, baseline, READ_QUICKLY, &request}, settings);
}

// What wrote version 1 read no launch statements, so the gate must not either. A new baseline needs them.
static Status check_against_version_1(const Settings *settings, const Baseline *baseline)
{
    Settings writing = *settings, gating = *settings;
    writing.baseline = gating.new_baseline = NULL;
    Status status = check(&gating, baseline, true, write_report);
    if (status != STATUS_FAILED && settings->new_baseline && check(&writing, baseline, false, NULL) == STATUS_FAILED)
        return STATUS_FAILED;
    return status;
}

static Status run(const Settings *settings)
{
    Baseline baseline = {0};
    Error error;
    if (!open_baselines(settings, &baseline, &error))
        return output_error(error.message);
    if (baseline.count && baseline.items[0].is_version_1)
        return check_against_version_1(settings, &baseline);
    return check(settings, &baseline, false, write_report);
}

const Subcommand check_command = {
    .name = "check",
    .operands = "FILE...",
    .question = "Why is this kernel slow?",
    .description =
        "Names the source line, the cause and the fix of what slows each kernel, the costliest first. A FILE "
        "is CUDA source, PTX, a cubin, fatbin, object, library, executable or wheel, or a folder, such as Triton's "
        "cache. It needs "
        "no GPU.",
    .groups = GROUP_CHECK | GROUP_LAUNCH | GROUP_MODEL | GROUP_INPUT | GROUP_REPORT | GROUP_GENERAL,
    .run = run,
};
