#include "commands/run/run.h"

#include <stdio.h>
#include <unistd.h>

#include "analysis/paths.h"
#include "base/parallel.h"
#include "binary/names.h"
#include "binary/short_names.h"
#include "gate/ignore.h"
#include "input/entries.h"
#include "launch/written.h"
#include "model/gpu.h"
#include "rules/diagnose.h"

enum { MOST_ANALYSED = 30 };

// The kernels to analyse in one cubin, which is disassembled once for them all.
typedef struct CubinBatch {
    uint64_t cubin_hash;
    LIST(RunKernel *) kernels;
    Arena arena;
    Input *input;
} CubinBatch;

struct RunStudy {
    const Settings *settings;
    RunReport *report;
    Gpu gpu;
    Sources *sources;
    LaunchFinder *launches;
    LIST(CubinBatch) batches;
};

static RunKernelList select_kernels(const Settings *settings, const ProgramRun *run)
{
    Arena *arena = settings->arena;
    RunKernelList selected = {NEW_ARRAY(arena, RunKernel, run->kernels.count), 0, run->kernels.count};
    NamingList namings = {0};
    EACH (const TraceKernel, trace, run->kernels) {
        const char *name = name_demangle(arena, trace->mangled_name);
        Naming naming = {trace->mangled_name, name, name_bare(arena, name), NULL};
        if (entry_matches(&(KernelEntry){.mangled_name = trace->mangled_name}, settings->input.kernel_globs)) {
            PUSH(arena, selected, (RunKernel){trace, name, .bare_name = naming.bare_name});
            naming.short_name = &LAST(selected).short_name;
        }
        PUSH(arena, namings, naming);
    }
    short_names(arena, namings);
    return selected;
}

static bool is_seen(const TraceKernel *trace)
{
    return trace->cubin_hash && trace->configs.count;
}

static const char *reason_to_skip(Arena *arena, const TraceKernel *trace, bool has_room)
{
    if (trace->closed_library)
        return arena_format(arena, "closed code of %s", trace->closed_library);
    if (!is_seen(trace))
        return "its code or launch was not seen";
    return has_room ? NULL : "it takes little time; --all analyses it";
}

static CubinBatch *batch_of(RunStudy *study, uint64_t cubin_hash)
{
    EACH (CubinBatch, batch, study->batches)
        if (batch->cubin_hash == cubin_hash)
            return batch;
    PUSH(study->settings->arena, study->batches, (CubinBatch){.cubin_hash = cubin_hash});
    return &LAST(study->batches);
}

// A gate must see every kernel.
static void plan(RunStudy *study, RunKernelList kernels)
{
    const Settings *settings = study->settings;
    uint32_t room = settings->lists_all || settings->fail_on != FAIL_NEVER ? kernels.count : MOST_ANALYSED;
    EACH (RunKernel, kernel, kernels) {
        kernel->unanalysed = reason_to_skip(settings->arena, kernel->trace, room > 0 || kernel->capture_path);
        if (kernel->unanalysed)
            continue;
        CubinBatch *batch = batch_of(study, kernel->trace->cubin_hash);
        PUSH(settings->arena, batch->kernels, kernel);
        room -= room > 0;
    }
}

static Launch launch_of(const TraceConfig *config, const Gpu *gpu)
{
    Launch launch = {.shared_bytes = config->geometry.shared_bytes,
                     .has_shared_bytes = true,
                     .gpu = gpu,
                     .measured_us = config->launches ? (double)config->total_ns / 1e3 / (double)config->launches : 0,
                     .carveout = config->carveout,
                     .arguments = config->arguments,
                     .memory_kinds = config->memory_kinds.data,
                     .extents = config->extents};
    memcpy(launch.grid, config->geometry.grid, sizeof launch.grid);
    memcpy(launch.block, config->geometry.block, sizeof launch.block);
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

static bool is_device_launch(const char *name)
{
    return strstr(name, "cudaCDP2LaunchDevice") || !strcmp(name, "cudaGraphLaunch");
}

static bool launches_from_device(Arena *scratch, const Kernel *code)
{
    bool may = false, does = false;
    EACH (const CubinSymbol, symbol, code->cubin->symbols)
        may |= is_device_launch(symbol->name);
    const Ssa *ssa = may ? ssa_build(scratch, liveness_build(scratch, cfg_build(scratch, code))) : NULL;
    for (uint32_t i = 0; ssa && i < code->code.count; i++)
        does |= is_device_launch(call_name(ssa, i));
    return does;
}

static void place_launch(const RunStudy *study, Arena *arena, RunKernel *kernel, const Kernel *code)
{
    PlaceList statements = launch_find(arena, study->launches, kernel->result.entry, code).statements;
    kernel->launch.file = statements.count == 1 ? statements.items->file : NULL;
    kernel->launch.line = statements.count == 1 ? statements.items->line : 0;
}

static void diagnose_kernel(const RunStudy *study, Arena *arena, RunKernel *kernel, const Kernel *code)
{
    kernel_report_fill(arena, &kernel->result, code,
                       kernel->profile ? kernel->profile->diagnosis
                                       : diagnose(arena, code, &kernel->launch, study->sources));
    if (study->settings->wants_debug)
        kernel_report_debug(arena, &kernel->result, code, &kernel->launch);
}

// One that is to be replayed is diagnosed after that.
static bool study_kernel(const RunStudy *study, CubinBatch *batch, RunKernel *kernel, Error *error)
{
    Arena scratch = {0};
    const Kernel *code = load_kernel(kernel->capture_path ? &batch->arena : &scratch, batch->input, kernel, error);
    if (code) {
        kernel->launch = launch_of(kernel->trace->configs.items, &study->gpu);
        place_launch(study, &batch->arena, kernel, code);
        kernel->launches_from_device = !code->undecoded && launches_from_device(&scratch, code);
        if (kernel->capture_path)
            kernel->code = code;
        else
            diagnose_kernel(study, &batch->arena, kernel, code);
    }
    arena_free(&scratch);
    return code;
}

static Input *open_cubin(const RunReport *report, CubinBatch *batch, Error *error)
{
    InputOptions options = {0};
    EACH (RunKernel *, kernel, batch->kernels)
        PUSH(&batch->arena, options.kernel_globs, (*kernel)->trace->mangled_name);
    if (report->saved)
        return input_open_cubin(report->saved->cubin, report->run->name, &options, error);
    const char *path = trace_cubin_path(&batch->arena, report->run->folder, batch->cubin_hash);
    return input_open_side((StringList){&path, 1, 1}, &options, error);
}

// A module's kernels were named among all that it holds. A report names them among those that ran, unless it is of
// a capture, which does not tell what else did.
static void agree_on_names(const RunReport *report, const CubinBatch *batch)
{
    EACH (KernelEntry, entry, batch->input->kernels)
        EACH (RunKernel *, kernel, batch->kernels)
            if (!strcmp(entry->mangled_name, (*kernel)->trace->mangled_name))
                entry->short_name = (*kernel)->short_name = report->saved ? entry->short_name : (*kernel)->short_name;
}

static void study_batch(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    const RunStudy *study = context;
    CubinBatch *batch = &study->batches.items[index];
    Error error;
    batch->input = open_cubin(study->report, batch, &error);
    if (batch->input)
        agree_on_names(study->report, batch);
    EACH (RunKernel *, kernel, batch->kernels) {
        if (batch->input && study_kernel(study, batch, *kernel, &error))
            continue;
        (*kernel)->result.failure = arena_string(&batch->arena, error.message);
        (*kernel)->unanalysed = "its code could not be read";
    }
}

static void add_problem(Arena *arena, Report *report, const char *problem)
{
    if (!strings_have(report->problems, problem))
        PUSH(arena, report->problems, arena_string(arena, problem));
}

// A program that only copies has its report, but nothing for --kernel or for a gate on kernels.
static const char *what_lacks(const Settings *settings, const RunReport *report)
{
    Error error;
    bool needs_kernel =
        settings->fail_on == FAIL_ON_PROGRAM ? settings->input.kernel_globs.count > 0 : report->asks_for_kernels;
    if (!program_saw_kernels(report->run, &error))
        return needs_kernel || !host_used_gpu(report) ? arena_string(settings->arena, error.message) : NULL;
    if (!report->kernels.count)
        return "no kernel that was launched matches --kernel; run without it to see their names";
    if (settings->fail_on == FAIL_ON_PROGRAM && !report->timeline)
        return "the gate cannot pass, as there is no timeline of the program";
    return NULL;
}

void run_study_gather(RunStudy *study)
{
    RunReport *report = study->report;
    Arena *arena = study->settings->arena;
    Report *analysed = &report->analysed;
    analysed->remarks = report->run->remarks;
    EACH (const char *, problem, report->run->problems)
        add_problem(arena, analysed, *problem);
    EACH (const RunKernel, kernel, report->kernels) {
        if (!kernel->trace->closed_library && !is_seen(kernel->trace))
            PUSH(arena, analysed->skipped, arena_format(arena, "%s: %s.", kernel->short_name, kernel->unanalysed));
        if (kernel->launches_from_device)
            PUSH(arena, analysed->skipped,
                 arena_format(arena,
                              "%s launches kernels or graphs from the device. CUPTI does not show those, so they are "
                              "neither listed nor analysed; `cuwhy check` reads their code.",
                              kernel->short_name));
        if (kernel->result.failure) {
            add_problem(arena, analysed, kernel->result.failure);
            report_add_unread(arena, analysed, kernel->name, kernel->short_name);
        } else if (kernel->result.diagnosis) {
            PUSH(arena, analysed->kernels, kernel->result);
            PUSH(arena, analysed->gate.kernels, kernel->result.screening);
        }
    }
    ignores_apply(arena, analysed->gate.kernels, study->sources, true);
    if (!report->saved)
        host_study(arena, report, &study->gpu);
    const char *lack = what_lacks(study->settings, report);
    if (lack)
        add_problem(arena, analysed, lack);
}

RunStudy *run_study_new(const Settings *settings, RunReport *report)
{
    RunStudy *study = NEW(settings->arena, RunStudy);
    *study = (RunStudy){.settings = settings,
                        .report = report,
                        .gpu = gpu_of_device(report->run->device_name, &report->run->device),
                        .sources = sources_new()};
    study->launches = launch_finder_new(NULL, &(LaunchRequest){0});
    report->sources = study->sources;
    report->asks_for_kernels = settings->input.kernel_globs.count || settings->fail_on != FAIL_NEVER;
    report->kernels = select_kernels(settings, report->run);
    return study;
}

void run_study_read(RunStudy *study)
{
    plan(study, study->report->kernels);
    uint32_t modules = study->batches.count;
    if (modules && isatty(STDERR_FILENO))
        fprintf(stderr, "cuwhy: reading the code of %u module%s\n", modules, plural(modules));
    parallel_for(modules, study->settings->input.jobs, study_batch, study);
}

// The launch outlives the capture, whose memory may be large.
static Launch replayed_launch(Arena *arena, const Capture *capture, const Launch *watched)
{
    Launch launch = profile_launch_of(arena, capture);
    launch.arguments.data = arena_copy(arena, launch.arguments.data, launch.arguments.size);
    launch.measured_us = capture->program_us > 0 ? capture->program_us : watched->measured_us;
    launch.gpu = watched->gpu;
    launch.file = watched->file;
    launch.line = watched->line;
    return launch;
}

static const char *replay_kernel(Arena *arena, RunKernel *kernel, Rig *rig, ProfileRequest *request)
{
    request->launch = replayed_launch(arena, request->capture, &kernel->launch);
    EACH (const TraceConfig, config, kernel->trace->configs)
        if (!memcmp(config->geometry.grid, request->launch.grid, sizeof request->launch.grid) &&
            !memcmp(config->geometry.block, request->launch.block, sizeof request->launch.block) &&
            config->launches > 1)
            request->shortest_us = (double)config->shortest_ns / 1e3;
    const Profile *profile = profile_take(arena, rig, request);
    if (profile->failure)
        return profile->failure;
    kernel->profile = profile;
    kernel->launch_number = request->capture->launch_number;
    kernel->launch = request->launch;
    kernel->launch.observed = &profile->observed;
    return NULL;
}

void run_study_profile(RunStudy *study, RunKernel *kernel, Rig *rig, ProfileRequest request)
{
    Arena *arena = study->settings->arena, memory = {0};
    Error error;
    request.path = kernel->capture_path;
    request.kernel = kernel->code;
    request.sources = study->sources;
    if (rig) {
        request.capture = study->report->saved ? study->report->saved : capture_read(&memory, request.path, &error);
        kernel->unprofiled =
            request.capture ? replay_kernel(arena, kernel, rig, &request) : arena_string(arena, error.message);
        rig_stop(rig);
    }
    arena_free(&memory);
    diagnose_kernel(study, arena, kernel, kernel->code);
}

void run_study_free(RunStudy *study)
{
    EACH (CubinBatch, batch, study->batches) {
        input_close(batch->input);
        arena_free(&batch->arena);
    }
    launch_finder_free(study->launches);
    sources_free(study->sources);
}

double run_saving_ns(const RunKernel *kernel, const Finding *finding)
{
    return finding->share * (1 - finding->behind_share) * (double)kernel->trace->total_ns;
}

static int compare_savings(const void *left, const void *right)
{
    const RankedFinding *a = left, *b = right;
    if (a->saving_ns != b->saving_ns)
        return COMPARE(b->saving_ns, a->saving_ns);
    return a->kernel != b->kernel ? COMPARE(a->kernel, b->kernel) : COMPARE(a->position, b->position);
}

RankedFindingList run_rank_findings(Arena *arena, const RunReport *report)
{
    RankedFindingList ranked = {0};
    for (uint32_t i = 0; i < report->kernels.count; i++) {
        const RunKernel *kernel = &report->kernels.items[i];
        const Diagnosis *diagnosis = kernel->result.diagnosis;
        for (uint32_t position = 0; diagnosis && position < diagnosis->findings.count; position++) {
            const Finding *finding = &diagnosis->findings.items[position];
            PUSH(arena, ranked, (RankedFinding){i, position, finding, run_saving_ns(kernel, finding)});
        }
    }
    SORT(ranked, compare_savings);
    return ranked;
}

uint64_t run_total_ns(const ProgramRun *run)
{
    uint64_t total = 0;
    EACH (const TraceKernel, kernel, run->kernels)
        total += kernel->total_ns;
    return total;
}

MemoryKind run_parameter_kind(const TraceConfig *config, Parameter parameter)
{
    static const int weights[] = {[MEMORY_DEVICE] = 1, [MEMORY_MANAGED] = 2, [MEMORY_PINNED] = 3};
    MemoryKind kind = MEMORY_NONE;
    size_t end = MIN((parameter.offset + parameter.size) / 8, config->memory_kinds.size);
    for (size_t word = words_in(parameter.offset); word < end; word++)
        if (weights[config->memory_kinds.data[word]] > weights[kind])
            kind = config->memory_kinds.data[word];
    return kind;
}
