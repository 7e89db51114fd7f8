// What `cuwhy check` writes for programs: JSON, SARIF and the short format.
#include "commands/check/check.h"
#include "launch/written.h"
#include "model/gpu.h"
#include "report/json.h"
#include "report/report.h"
#include "report/sarif.h"
#include "report/short.h"

static const char *const origins[] = {[LAUNCH_IN_METADATA] = "metadata",
                                      [LAUNCH_IN_SOURCE] = "source",
                                      [LAUNCH_IN_COMMENT] = "comment",
                                      [LAUNCH_IN_OPTIONS] = "given"};

static json_t *arguments_json(const WrittenLaunch *written)
{
    json_t *array = json_array();
    EACH (const LaunchArgument, argument, written->arguments) {
        Constant value = argument->value;
        if (argument->origin)
            json_array_append_new(
                array, json_pack("{si so so ss}", "position", (int)(argument - written->arguments.items) + 1, "name",
                                 json_text(argument->name), "value",
                                 value.type.kind == CONSTANT_REAL ? json_real(value.real) : json_integer(value.integer),
                                 "origin", origins[argument->origin]));
    }
    return array;
}

static void add_launch(json_t *object, const WrittenLaunch *written, Arch arch)
{
    const Launch *launch = &written->launch;
    if (written->block)
        json_object_set_new(object, "block_origin", json_string(origins[written->block]));
    json_object_update_new(
        object,
        json_pack("{so ss? ss? so so so ss}", "grid", written->grid ? json_numbers(launch->grid, 3) : json_null(),
                  "grid_origin", origins[written->grid], "dynamic_shared_origin", origins[written->shared], "arguments",
                  arguments_json(written), "launched_at", places_json(written->statements), "launch_comment",
                  written->comment.file ? json_with_place(json_object(), written->comment) : json_null(), "gpu",
                  (launch->gpu ? launch->gpu : gpu_for(arch))->name));
}

static json_t *screening_json(const KernelReport *kernel, bool has_baseline)
{
    const Screening *screening = kernel->screening;
    json_t *object = diagnosis_json(screening->diagnosis);
    if (!kernel->entry->is_device_function)
        add_launch(object, kernel->launch, kernel->diagnosis->arch);
    json_object_set_new(object, "suppressed", json_integer(screening->suppressed));
    if (has_baseline) {
        json_object_set_new(object, "known", json_integer(screening->known));
        json_object_set_new(object, "hidden", json_integer(screening->hidden));
        json_object_set_new(object, "regressions", json_texts(screening->regressions));
    }
    return object;
}

static json_t *idle_ignores_json(IdleIgnoreList ignores)
{
    json_t *array = json_array();
    EACH (const IdleIgnore, ignore, ignores) {
        json_t *object = json_pack("{so sb so}", "rule", json_text(ignore->rule), "stale", ignore->is_stale, "message",
                                   json_text(ignore->message));
        json_array_append_new(array, json_with_place(object, ignore->place));
    }
    return array;
}

static json_t *baseline_json(const Gate *gate)
{
    if (!gate->has_baseline)
        return json_null();
    GateTotals totals = gate_totals(gate);
    return json_pack("{si si si si si si}", "new", totals.warnings + totals.notes, "regressions", totals.regressions,
                     "known", totals.known, "gone", gate->baseline.gone, "new_kernels", gate->baseline.new_kernels,
                     "absent_kernels", gate->baseline.absent_kernels);
}

void check_write_json(Text *out, const Report *report)
{
    static const Basis basis[] = {
        DIAGNOSIS_BASIS, {"suppressed", "modelled"}, {"known", "modelled"}, {"hidden", "modelled"}, {0}};
    json_t *kernels = json_array();
    EACH (const KernelReport, kernel, report->kernels)
        json_array_append_new(kernels, screening_json(kernel, report->gate.has_baseline));
    json_t *root = json_report("check", report, kernels, basis);
    json_object_set_new(root, "idle_ignores", idle_ignores_json(report->gate.idle_ignores));
    json_object_set_new(root, "baseline", baseline_json(&report->gate));
    json_write(out, root);
}

static void add_kernel(Sarif *sarif, const KernelReport *kernel)
{
    EACH (const Finding, finding, kernel->diagnosis->findings)
        sarif_add_finding(sarif, kernel->entry, finding);
    EACH (const char *, regression, kernel->screening->regressions)
        sarif_add_regression(sarif, kernel->entry, kernel->diagnosis->place, *regression);
    EACH (const char *, gap, kernel->gaps)
        sarif_add_gap(sarif, kernel->entry, *gap);
}

void check_write_sarif(Text *out, const Report *report)
{
    Sarif *sarif = sarif_new(out->arena);
    EACH (const KernelReport, kernel, report->kernels)
        add_kernel(sarif, kernel);
    EACH (const IdleIgnore, ignore, report->gate.idle_ignores)
        sarif_add_result(sarif, &(SarifResult){.rule = "idle-ignore",
                                               .description = "An ignore comment that suppresses nothing.",
                                               .severity = SEVERITY_NOTE,
                                               .place = ignore->place,
                                               .source = ignore->source,
                                               .message = ignore->message});
    sarif_add_omissions(sarif, report);
    const char *addresses = omissions_addresses(out->arena, report);
    if (addresses)
        sarif_add_gap(sarif, NULL, arena_format(out->arena, "Not followed: %s.", addresses));
    sarif_write(out, sarif);
}

void check_print_short(Printer *printer, const Report *report)
{
    Arena *arena = printer->text.arena;
    KernelSummaryList summaries = kernels_worst_first(arena, report);
    EACH (const KernelSummary, summary, summaries) {
        const KernelReport *kernel = summary->kernel;
        About about = short_about(kernel->entry);
        EACH (const Finding, finding, kernel->diagnosis->findings)
            short_finding(printer, about, finding);
        short_regressions(printer, about, kernel->diagnosis->place, kernel->screening->regressions);
        short_gaps(printer, about, kernel->diagnosis->place, kernel->gaps);
    }
    EACH (const IdleIgnore, ignore, report->gate.idle_ignores)
        short_line(printer, (About){0}, ignore->place, SEVERITY_NOTE, "idle-ignore", ignore->message);
    short_omissions(printer, report);
}
