// Designs the experiments, assembles them side by side, and times one after another.
#include "profile/experiment.h"

#include <math.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "binary/cubin_reader.h"

// The model may be too low by half, so a finding well below a warning is worth a try, unless ptxas would take long.
static const double LEAST_TRIED = 0.06, LEAST_TRIED_IF_LARGE = 0.1;
enum { LARGE_KERNEL = 1500 }; // instructions

// An edit that takes this much longer, with or without the cause, hides what it was to show.
static const double SLOWER = 1.1, SLOWER_CONTROL = 1.5;

static const struct {
    const char *rule;
    Design *design;
} DESIGNS[] = {
    {"uncoalesced", design_dense},
    {"bank-conflict", design_conflict_free},
    {"divergent-constant", design_uniform_index},
    {"serial-loads", design_prefetch},
    {"split-load", design_joined},
    {"split-store", design_joined},
    {"redundant-load", design_kept_in_register},
    {"no-reuse", design_tiled},
    {"uniform-load", design_constant_table},
    {"slow-division", design_cheap_division},
    {"accidental-fp64", design_single_precision},
    {"slow-math", design_without_math},
    {"local-array", design_without_local},
    {"atomic-contention", design_one_sender},
    {"atomic-cas-loop", design_native_atomic},
    {"sync-wait", design_without_waits},
    {"device-printf", design_without_calls},
    {"small-grid", design_more_blocks},
    {"register-spill", design_more_registers},
    {"low-occupancy", design_more_occupancy},
};

static const char *design(Ablation *trial)
{
    for (size_t i = 0; i < COUNT_OF(DESIGNS); i++)
        if (!strcmp(DESIGNS[i].rule, trial->finding->rule)) {
            experiment_find_blame(trial);
            return DESIGNS[i].design(trial);
        }
    return "its fix rearranges the kernel's work, which no experiment imitates";
}

static void design_all(const Testbed *bed, const Diagnosis *diagnosis, Ablations *experiments)
{
    const Profiling *it = bed->it;
    uint32_t designed = 0;
    double least = it->request->kernel->code.count > LARGE_KERNEL ? LEAST_TRIED_IF_LARGE : LEAST_TRIED;
    // Rewrites point to their variants' arenas, so the list must never move.
    experiments->all.items = NEW_ARRAY(it->scratch, Ablation, diagnosis->findings.count);
    for (int severity = SEVERITY_WARNING; severity >= SEVERITY_NOTE; severity--)
        EACH (const Finding, finding, diagnosis->findings) {
            if ((int)finding->severity != severity || finding->is_nominal || finding->share < least ||
                designed == it->request->most_experiments)
                continue;
            Ablation *trial = &experiments->all.items[experiments->all.count++];
            *trial = (Ablation){it->scratch,
                                bed,
                                finding,
                                .saving = {.rule = finding->rule, .worst_offset = finding->worst_offset},
                                .variant.build = it->build,
                                .control.build = it->build};
            trial->saving.failure = clock_now() < it->request->deadline ? design(trial) : "the --budget ran out";
            designed += !trial->saving.failure;
        }
}

// Operands are left out, since the offsets of variables depend on the module's other kernels.
static bool is_same_code(Bytes one, Bytes other)
{
    bool is_same = one.size == other.size;
    for (size_t at = 0; is_same && at < one.size; at += INSTRUCTION_BYTES)
        is_same = one.data[at] == other.data[at];
    return is_same;
}

static bool assemble(const Profiling *it, EditedBuild *variant, Error *error)
{
    Bytes text = variant->rewrite ? rewrite_text(variant->rewrite) : string_bytes(it->ptx->program->text);
    KernelPtx ptx = *it->ptx;
    ptx.flags = (StringList){0};
    EACH (const char *, flag, it->ptx->flags)
        if (!variant->rewrite || !variant->rewrite->bounds || !starts_with(*flag, "-maxrregcount"))
            PUSH(&variant->arena, ptx.flags, *flag);
    if (!kernel_ptx_assemble(&variant->arena, &ptx, text, variant->registers, &variant->build.cubin, error))
        return false;
    const Cubin *cubin = cubin_read(&variant->arena, variant->build.cubin, error);
    if (!cubin)
        return false;
    EACH (const CubinFunction, function, cubin->functions) {
        if (strcmp(function->symbol->name, variant->build.mangled_name) != 0)
            continue;
        Demand demand = it->estimate->demand;
        demand.threads = variant->build.block[0] * variant->build.block[1] * variant->build.block[2];
        demand.registers = variant->registers = function->registers;
        variant->blocks = occupancy_of(it->estimate->arch, demand).blocks;
        variant->spills = function->spills.count;
        variant->is_shorter = function->code->bytes.size < it->request->kernel->info->code->bytes.size;
        variant->has_own_code = !is_same_code(function->code->bytes, it->request->kernel->info->code->bytes);
        return true;
    }
    return fail(error, "the kernel is gone from it");
}

static bool spills_more(const Profiling *it, const EditedBuild *variant)
{
    enum { SPILLS_IGNORED = 4 };
    uint32_t spills = it->request->kernel->info->spills.count;
    return variant->spills > spills + spills / 4 + SPILLS_IGNORED;
}

static void assemble_or_say(const Profiling *it, EditedBuild *variant)
{
    Error error;
    if (!assemble(it, variant, &error))
        variant->failure = arena_format(&variant->arena, "the edited kernel does not build: %.*s",
                                        (int)strcspn(error.message, ";\n"), error.message);
}

// How many blocks an SM should hold of the variant; 0 if that is not the experiment's concern.
static uint32_t blocks_wanted(const Ablation *trial)
{
    const Estimate *estimate = trial->bed->it->estimate;
    const uint32_t *grid = trial->bed->it->build.grid;
    double launched = ceil((double)grid[0] * grid[1] * grid[2] / estimate->gpu->sms);
    return trial->aim == REGISTERS_KEPT ? (uint32_t)MIN(estimate->occupancy.blocks, launched)
                                        : trial->aim == REGISTERS_MORE;
}

// The same edit with launch bounds, for where ptxas's own choice of registers will not do.
static EditedBuild *bounded_twin(Ablation *trial, const EditedBuild *variant)
{
    EditedBuild *twin = NEW(trial->arena, EditedBuild);
    twin->build = variant->build;
    twin->rewrite = arena_copy(trial->arena, variant->rewrite, sizeof(Rewrite));
    twin->rewrite->arena = &twin->arena;
    bound_blocks(trial, twin, blocks_wanted(trial));
    return twin;
}

// As many blocks should run at once as before. But a few blocks fewer distort the time less than spills do.
static void choose_registers(const Ablation *trial, EditedBuild *variant, EditedBuild *twin)
{
    const double least_part = 0.6;
    const Profiling *it = trial->bed->it;
    uint32_t blocks = blocks_wanted(trial);
    if (variant->failure || (trial->aim == REGISTERS_MORE ? !variant->spills : variant->blocks >= blocks))
        return;
    if (!twin->blocks && !twin->failure)
        assemble_or_say(it, twin);
    if (twin->failure || (spills_more(it, twin) && variant->blocks >= least_part * blocks))
        return;
    variant->build = twin->build;
    variant->registers = twin->registers;
    variant->blocks = twin->blocks;
    variant->spills = twin->spills;
    variant->is_shorter = twin->is_shorter;
}

static const char *flaw_of(const Ablation *trial, const EditedBuild *variant)
{
    const Profiling *it = trial->bed->it;
    if (trial->aim == REGISTERS_MORE && variant->spills > it->request->kernel->info->spills.count / 2)
        return "it spills even with all the registers that its blocks can have";
    if (!spills_more(it, variant))
        return NULL;
    return trial->aim == REGISTERS_FEWER ? "with fewer registers it spills, so its code must change first"
                                         : "the edited kernel spills registers, which would be timed too";
}

typedef struct Assembly {
    const Profiling *it;
    Ablation *trial; // NULL for a twin, and for the unedited PTX
    EditedBuild *variant;
} Assembly;
typedef LIST(Assembly) AssemblyList;

static void assemble_task(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    const Assembly *job = (const Assembly *)context + index;
    assemble_or_say(job->it, job->variant);
}

static void choose_task(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    const Assembly *job = (const Assembly *)context + index;
    if (job->variant->twin)
        choose_registers(job->trial, job->variant, job->variant->twin);
}

// Cores that would be idle assemble the twins at once, in case they are needed.
static void assemble_all(const Profiling *it, Ablations *experiments, AssemblyList edits)
{
    AssemblyList jobs = {0};
    APPEND(it->scratch, jobs, edits);
    PUSH(it->scratch, jobs, (Assembly){it, NULL, &experiments->unedited});
    EACH (const Assembly, edit, edits) {
        if (blocks_wanted(edit->trial) && (edit->variant->twin = bounded_twin(edit->trial, edit->variant)) &&
            jobs.count < parallel_cores())
            PUSH(it->scratch, jobs, (Assembly){it, NULL, edit->variant->twin});
    }
    parallel_for(jobs.count, parallel_cores(), assemble_task, jobs.items);
    parallel_for(edits.count, parallel_cores(), choose_task, edits.items);
    EACH (const Assembly, edit, edits)
        if (!edit->variant->failure)
            edit->variant->failure = flaw_of(edit->trial, edit->variant);
}

Ablations *experiments_build(const Profiling *it, const Diagnosis *diagnosis)
{
    Ablations *experiments = NEW(it->scratch, Ablations);
    experiments->unedited.build = it->build;
    design_all(testbed_open(it->scratch, it), diagnosis, experiments);
    AssemblyList jobs = {0};
    EACH (Ablation, trial, experiments->all) {
        if (!trial->saving.failure && trial->variant.rewrite)
            PUSH(it->scratch, jobs, (Assembly){it, trial, &trial->variant});
        if (!trial->saving.failure && trial->control.rewrite)
            PUSH(it->scratch, jobs, (Assembly){it, trial, &trial->control});
    }
    if (jobs.count)
        assemble_all(it, experiments, jobs);
    EACH (Ablation, trial, experiments->all)
        if (!trial->saving.failure)
            trial->saving.failure = trial->variant.failure;
    return experiments;
}

static void build_free(EditedBuild *variant)
{
    arena_free(&variant->arena);
    if (variant->twin)
        build_free(variant->twin);
}

void experiments_free(Ablations *experiments)
{
    build_free(&experiments->unedited);
    EACH (Ablation, trial, experiments->all) {
        build_free(&trial->variant);
        build_free(&trial->control);
    }
}

// What the launch would take with the fix, as a part of `before_us`.
static double part_left(const Ablation *trial, double before_us, double us)
{
    const Profiling *it = trial->bed->it;
    double start_us = MIN(it->estimate->gpu->launch_us, us);
    if (trial->copies)
        us = start_us + (us - start_us) * (trial->repeated + (1 - trial->repeated) / trial->copies);
    double least = trial->drops_traffic ? it->estimate->prediction.busy_us[RESOURCE_DRAM] / it->observed->us : 0;
    return MAX(us / before_us, MIN(least, 1));
}

// `before_us` is the time of the code that the variant was made from.
static const char *run(Ablation *trial, double before_us, BuildTimer *timer)
{
    const double clear = 0.25; // with so little left, the control could hardly change the figure
    const Profiling *it = trial->bed->it;
    double us = 0, control_us = 0;
    Error error;
    if (!timer(it->rig, &trial->variant.build, &us, &error))
        return arena_format(trial->arena, "the experiment failed: %s", error.message);
    if (trial->control.rewrite && !trial->control.failure && us > clear * before_us &&
        !timer(it->rig, &trial->control.build, &control_us, &error))
        return arena_format(trial->arena, "the experiment's control failed: %s", error.message);
    if (control_us > SLOWER_CONTROL * before_us)
        return "the edit itself costs too much to show the saving";
    double left = part_left(trial, MAX(before_us, control_us), us);
    if (left > SLOWER && !trial->is_the_fix)
        return "the edit costs more than it saves, which a real fix need not";
    if (trial->only_adds && trial->variant.is_shorter && 1 - left < trial->finding->share)
        return "ptxas unrolls the edited loop less, which hides a part of the saving";
    trial->saving.share = MAX(1 - left, 0);
    return NULL;
}

void experiments_time(const Profiling *it, Ablations *experiments, BuildTimer *timer)
{
    double unedited_us = it->observed->us;
    Error error;
    bool has_base =
        !experiments->unedited.has_own_code || timer(it->rig, &experiments->unedited.build, &unedited_us, &error);
    EACH (Ablation, trial, experiments->all) {
        MeasuredSaving *saving = &trial->saving;
        if (!saving->failure && trial->variant.rewrite && !has_base)
            saving->failure = arena_format(it->scratch, "its PTX, assembled again, failed: %s", error.message);
        if (!saving->failure)
            saving->failure = run(trial, trial->variant.rewrite ? unedited_us : it->observed->us, timer);
        saving->failure = saving->failure ? arena_string(it->arena, saving->failure) : NULL;
        saving->change = saving->change ? arena_string(it->arena, saving->change) : NULL;
        PUSH(it->arena, it->observed->savings, *saving);
    }
}

void step_experiment(const Profiling *it, const Diagnosis *diagnosis)
{
    Ablations *experiments = experiments_build(it, diagnosis);
    experiments_time(it, experiments, rig_time);
    experiments_free(experiments);
}
