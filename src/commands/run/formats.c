// What `cuwhy run` and `cuwhy profile` write for programs: JSON and the short format.
#include "commands/run/run.h"
#include "render/finding.h"
#include "render/names.h"
#include "report/json.h"
#include "report/short.h"

static json_t *microseconds_json(double ns)
{
    return json_real(ns / 1000);
}

static json_t *memory_json(const TraceKernel *kernel, const TraceConfig *config)
{
    static const char *const names[] = {
        [MEMORY_DEVICE] = "device", [MEMORY_PINNED] = "pinned", [MEMORY_MANAGED] = "managed"};
    if (kernel->parameters.count && !config->arguments.size)
        return json_null();
    json_t *array = json_array();
    EACH (const Parameter, parameter, kernel->parameters)
        json_array_append_new(array, json_text(names[run_parameter_kind(config, *parameter)]));
    return array;
}

static json_t *configs_json(const TraceKernel *kernel)
{
    json_t *array = json_array();
    EACH (const TraceConfig, config, kernel->configs)
        json_array_append_new(
            array,
            json_pack("{so so sI sI so so so so}", "grid", json_numbers(config->geometry.grid, 3), "block",
                      json_numbers(config->geometry.block, 3), "dynamic_shared_bytes",
                      (json_int_t)config->geometry.shared_bytes, "launches", (json_int_t)config->launches, "total_us",
                      microseconds_json((double)config->total_ns), "first_us",
                      config->first_ns ? microseconds_json((double)config->first_ns) : json_null(), "shortest_us",
                      config->launches ? microseconds_json((double)config->shortest_ns) : json_null(), "memory",
                      memory_json(kernel, config)));
    return array;
}

static json_t *analysis_json(Arena *arena, const RunKernel *kernel)
{
    const Diagnosis *diagnosis = kernel->result.diagnosis;
    if (!diagnosis)
        return json_pack("{sn sn sn sn sn sn}", "arch", "registers", "stack_bytes", "shared_bytes", "instructions",
                         "findings");
    json_t *object = diagnosis_json(diagnosis);
    for (uint32_t i = 0; i < diagnosis->findings.count; i++) {
        const Finding *finding = &diagnosis->findings.items[i];
        json_t *item = json_array_get(json_object_get(object, "findings"), i);
        json_object_set_new(item, "pinned", json_text(finding->pinned));
        json_object_set_new(item, "stake_us", microseconds_json(run_saving_ns(kernel, finding)));
    }
    json_object_set_new(object, "arch", json_text(arch_name(arena, diagnosis->arch)));
    json_object_set_new(object, "block_origin", json_string("launch"));
    json_object_set_new(object, "has_lines", json_boolean(kernel->result.has_lines));
    json_object_set_new(object, "suppressed", json_integer(kernel->result.screening->suppressed));
    json_object_set_new(object, "gaps", json_texts(kernel->result.gaps));
    json_object_set_new(object, "remarks", json_texts(kernel->result.remarks));
    return object;
}

static json_t *ways_json(const Profile *profile)
{
    bool has_experiments = false;
    EACH (const MeasuredSaving, saving, profile->observed.savings)
        has_experiments |= !saving->failure;
    const char *names[] = {profile->used_counters ? "counters" : NULL, profile->used_samples ? "samples" : NULL,
                           profile->used_ptx ? "ptx" : NULL, profile->used_halving ? "halving" : NULL,
                           has_experiments ? "experiments" : NULL};
    json_t *ways = json_array();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i])
            json_array_append_new(ways, json_string(names[i]));
    return ways;
}

static json_t *hot_lines_json(const Profile *profile)
{
    json_t *lines = json_array();
    EACH (const HotLine, line, profile->lines)
        json_array_append_new(lines, json_with_place(json_pack("{so so so}", "source", json_text(line->source), "share",
                                                               json_real(line->share), "cause", json_text(line->cause)),
                                                     line->place));
    return lines;
}

static json_t *roofline_json(const Roofline *roofline)
{
    if (!roofline->precision)
        return json_null();
    return json_pack("{ss sf sf sf sf}", "precision", roofline->precision, "operations", roofline->operations,
                     "dram_bytes", roofline->dram_bytes, "peak_operations", roofline->peak_operations, "peak_bytes",
                     roofline->peak_bytes);
}

static json_t *profile_json(const RunKernel *kernel)
{
    const Profile *profile = kernel->profile;
    if (!profile)
        return json_null();
    const Observed *observed = &profile->observed;
    const Launch *launch = &kernel->launch;
    json_t *object =
        json_pack("{so so so so sI so so ss}", "ways", ways_json(profile), "gaps", json_texts(profile->gaps), "grid",
                  json_numbers(launch->grid, 3), "block", json_numbers(launch->block, 3), "dynamic_shared_bytes",
                  (json_int_t)launch->shared_bytes, "program_us", json_positive(launch->measured_us), "replay_us",
                  json_positive(observed->us), "cache", observed->is_cold ? "cold" : "warm");
    json_object_set_new(object, "launch_index",
                        kernel->launch_number ? json_integer((json_int_t)(kernel->launch_number - 1)) : json_null());
    json_object_set_new(object, "instructions", json_real(profile->instructions));
    json_object_set_new(object, "dram_bytes", json_real(profile->roofline.dram_bytes));
    json_object_set_new(object, "uses", limit_uses_json(&kernel->result.diagnosis->limit));
    json_object_set_new(object, "half_ratio", json_positive(observed->half_ratio));
    json_object_set_new(object, "spread",
                        json_pack("{so so so}", "working_blocks", json_positive(observed->working_blocks),
                                  "longest_block", json_positive(observed->longest_block), "longest_warp",
                                  json_positive(observed->longest_warp)));
    json_object_set_new(object, "lines", hot_lines_json(profile));
    json_object_set_new(object, "lines_basis", json_string(profile_lines_basis(profile)));
    json_object_set_new(object, "roofline", roofline_json(&profile->roofline));
    return object;
}

static void add_profile(json_t *object, const RunKernel *kernel)
{
    const Diagnosis *diagnosis = kernel->result.diagnosis;
    for (uint32_t i = 0; diagnosis && i < diagnosis->findings.count; i++) {
        const Finding *finding = &diagnosis->findings.items[i];
        json_object_update_new(json_array_get(json_object_get(object, "findings"), i),
                               json_pack("{ss so so sf}", "share_basis", finding->experiment ? "measured" : "modelled",
                                         "experiment", json_text(finding->experiment), "unmeasured",
                                         json_text(finding->unmeasured), "modelled_share",
                                         finding->experiment ? finding->modelled_share : finding->share));
    }
    json_object_set_new(object, "not_profiled", json_text(kernel->unprofiled));
    json_object_set_new(object, "profile", profile_json(kernel));
}

static json_t *host_place_json(const RunReport *report, const HostPlace *where)
{
    return json_with_place(json_pack("{so so so so so}", "source", json_text(host_source(report, where)), "function",
                                     json_text(where->function), "call", json_text(*where->call ? where->call : NULL),
                                     "callers", places_json(where->callers), "no_line",
                                     json_text(where->place.file ? NULL : where->lacks)),
                           where->place);
}

static json_t *launch_sites_json(const RunReport *report, const RunKernel *kernel)
{
    json_t *array = json_array();
    EACH (const LaunchSite *const, each, kernel->sites) {
        json_t *site = host_place_json(report, &(*each)->where);
        json_object_set_new(site, "launches", json_integer((json_int_t)whole_count((*each)->launches)));
        json_object_set_new(site, "total_us", microseconds_json((*each)->ns));
        json_array_append_new(array, site);
    }
    return array;
}

static json_t *kernel_json(Arena *arena, const RunReport *report, const RunKernel *kernel)
{
    const TraceKernel *trace = kernel->trace;
    json_t *object =
        json_pack("{so so so sI sI so so so so}", "name", json_text(kernel->name), "bare_name",
                  json_text(kernel->bare_name), "mangled_name", json_text(trace->mangled_name), "launches",
                  (json_int_t)trace->launches, "timed_launches", (json_int_t)trace->timed_launches, "total_us",
                  microseconds_json((double)trace->total_ns), "shapes", configs_json(trace), "closed_library",
                  json_text(trace->closed_library), "not_analysed", json_text(kernel->unanalysed));
    json_object_set_new(object, "short_name", json_text(kernel->short_name));
    json_object_update_new(object, analysis_json(arena, kernel));
    json_object_set_new(object, "launch_sites", launch_sites_json(report, kernel));
    if (report->is_profile)
        add_profile(object, kernel);
    return object;
}

static json_t *ranking_json(Arena *arena, const RunReport *report)
{
    json_t *array = json_array();
    RankedFindingList ranked = run_rank_findings(arena, report);
    EACH (const RankedFinding, item, ranked)
        json_array_append_new(array, json_pack("{si si so}", "kernel", (int)item->kernel, "finding",
                                               (int)item->position, "stake_us", microseconds_json(item->saving_ns)));
    return array;
}

static json_t *split_json(const TimeSplit *split)
{
    json_t *parts = json_object();
    for (TimePart part = 0; part < TIME_PARTS; part++)
        json_object_set_new(parts, time_part_name(part), microseconds_json(split->ns[part]));
    return json_pack("{so so}", "whole_us", microseconds_json(split->whole_ns), "parts", parts);
}

static json_t *range_json(const RangeTotal *range)
{
    json_t *object = json_pack("{so sI so}", "name", json_text(range->name), "count", (json_int_t)range->count,
                               "gpu_us", microseconds_json(range->gpu_ns));
    json_object_update_new(object, split_json(&range->split));
    return object;
}

static json_t *program_finding_json(const RunReport *report, const ProgramFinding *finding)
{
    json_t *object = json_pack("{ss ss so so so so so so sI so so}", "rule", finding->rule, "severity",
                               severity_name(finding->severity), "message", json_text(finding->message), "evidence",
                               json_text(finding->evidence), "why", json_text(finding->why), "fix",
                               json_text(finding->fix), "doubt", json_text(finding->doubt), "stake_us",
                               microseconds_json(finding->stake_ns), "count", (json_int_t)finding->count, "range",
                               json_text(finding->range), "other_lines", places_json(finding->other_lines));
    json_object_update_new(object, host_place_json(report, &finding->where));
    return object;
}

static void add_timeline(json_t *program, const RunReport *report)
{
    const Timeline *timeline = report->timeline;
    json_t *time = timeline ? split_json(&timeline->split) : json_null(), *ranges = json_array(),
           *findings = json_array();
    json_object_update_new(program, json_pack("{so so so si}", "time", time, "ranges", ranges, "findings", findings,
                                              "suppressed", (int)report->suppressed));
    if (!timeline)
        return;
    json_object_set_new(time, "working_us", microseconds_json(timeline->working_ns));
    EACH (const RangeTotal, range, timeline->ranges)
        json_array_append_new(ranges, range_json(range));
    EACH (const ProgramFinding, finding, timeline->findings)
        json_array_append_new(findings, program_finding_json(report, finding));
}

static json_t *program_json(const RunReport *report)
{
    const ProgramRun *run = report->run;
    json_t *program =
        json_pack("{so si so si si sb sb}", "name", json_text(run->name), "status", run->status, "signal",
                  run->signal ? json_integer(run->signal) : json_null(), "processes", (int)run->processes, "runs",
                  (int)report->runs, "is_running", run->is_running, "was_stopped", run->was_stopped);
    add_timeline(program, report);
    return program;
}

// Where it differs from kernel to kernel, each says its own.
static void add_profile_basis(json_t *basis)
{
    json_object_del(basis, "share");
    json_object_del(basis, "stake_us");
    json_object_del(basis, "uses");
    json_object_update_new(basis,
                           json_pack("{ss ss ss ss ss}", "program_us", "measured", "replay_us", "measured",
                                     "half_ratio", "measured", "spread", "measured", "modelled_share", "modelled"));
}

void run_write_json(Text *out, const RunReport *report)
{
    static const Basis basis[] = {
        {"launches", "measured"},
        {"timed_launches", "measured"},
        {"total_us", "measured"},
        {"grid", "measured"},
        {"block", "measured"},
        {"dynamic_shared_bytes", "measured"},
        {"memory", "measured"},
        {"registers", "read"},
        {"stack_bytes", "read"},
        {"shared_bytes", "read"},
        {"spill_bytes", "read"},
        {"instructions", "read"},
        {"code_bytes", "read"},
        {"offsets", "read"},
        {"line", "read"},
        {"share", "modelled"},
        {"stake_us", "modelled"},
        {"occupancy", "modelled"},
        {"suppressed", "modelled"},
        {"first_us", "measured"},
        {"shortest_us", "measured"},
        {"whole_us", "measured"},
        {"working_us", "measured"},
        {"parts", "measured"},
        {"gpu_us", "measured"},
        {"count", "measured"},
        LIMIT_BASIS,
        {0},
    };
    Report frame = report->analysed;
    frame.kernels.count = 0; // every kernel is added below, analysed or not
    Error error;
    if (!program_succeeded(report->run, &error))
        PUSH(out->arena, frame.problems, error.message);
    json_t *root = json_report(report->is_profile ? "profile" : "run", &frame, json_array(), basis);
    if (report->is_profile)
        add_profile_basis(json_object_get(root, "basis"));
    EACH (const RunKernel, kernel, report->kernels)
        json_array_append_new(json_object_get(root, "kernels"), kernel_json(out->arena, report, kernel));
    json_object_set_new(root, "ranking", ranking_json(out->arena, report));
    json_object_set_new(root, "program", program_json(report));
    json_object_set_new(root, "device", json_text(*report->run->device_name ? report->run->device_name : NULL));
    json_object_set_new(root, "total_us", microseconds_json((double)run_total_ns(report->run)));
    json_write(out, root);
}

// At the hottest line, where an editor should go.
static void print_outcome(Printer *printer, About about, const RunKernel *kernel)
{
    const Diagnosis *diagnosis = kernel->result.diagnosis;
    const Profile *profile = kernel->profile;
    if (!profile) {
        short_line(printer, about, diagnosis->place, SEVERITY_NOTE, "not-profiled", kernel->unprofiled);
        return;
    }
    if (diagnosis->limit.kind)
        short_line(printer, about, profile->lines.count ? profile->lines.items->place : diagnosis->place, SEVERITY_NOTE,
                   "limit", diagnosis->limit.message);
}

static void print_program_findings(Printer *printer, const RunReport *report, Severity severity)
{
    if (!report->timeline)
        return;
    EACH (const ProgramFinding, finding, report->timeline->findings)
        if (finding->severity == severity)
            short_line(printer, (About){report->run->name, finding->where.place.file ? NULL : finding->where.function},
                       finding->where.place, finding->severity, finding->rule,
                       arena_format(printer->text.arena, "%s; fix: %s", finding->message, finding->fix));
}

void run_print_short(Printer *printer, const RunReport *report)
{
    Arena *arena = printer->text.arena;
    print_program_findings(printer, report, SEVERITY_WARNING);
    RankedFindingList ranked = run_rank_findings(arena, report);
    EACH (const RankedFinding, item, ranked)
        short_finding(printer, (About){report->run->name, report->kernels.items[item->kernel].short_name},
                      item->finding);
    print_program_findings(printer, report, SEVERITY_NOTE);
    EACH (const RunKernel, kernel, report->kernels)
        if (kernel->is_chosen && kernel->result.diagnosis)
            print_outcome(printer, (About){report->run->name, kernel->short_name}, kernel);
    EACH (const KernelReport, kernel, report->analysed.kernels)
        short_gaps(printer, (About){report->run->name, kernel->entry->short_name}, kernel->diagnosis->place,
                   kernel->gaps);
    short_omissions(printer, &report->analysed);
}
