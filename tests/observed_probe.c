// For test_observed.py: diagnoses a kernel as if a replay had seen what the arguments say, and else what the model has.
//
//     observed_probe CUBIN KERNEL GRID [WHAT=NUMBER]...
#include <stdio.h>

#include "base/file.h"
#include "input/input.h"
#include "profile/summary.h"
#include "rules/diagnose.h"

static char **words;

static double given(const char *name, double otherwise)
{
    for (char **word = words; *word; word++)
        if (starts_with(*word, name) && (*word)[strlen(name)] == '=')
            return strtod(*word + strlen(name) + 1, NULL);
    return otherwise;
}

static void observe_access(const Access *access, const Count *count, ObservedInstruction *seen)
{
    bool is_up_to_data = access->spread == SPREAD_DATA;
    double each = is_up_to_data ? given("sectors", 4) : count->sectors / MAX(count->executions, 1e-9);
    seen->seen |= SEEN_SECTORS | SEEN_MISSES;
    seen->sectors = seen->l2_sectors = seen->executions * each;
    seen->least_sectors = seen->lanes * access->bytes / SECTOR_BYTES;
    seen->cold_sectors = seen->warm_sectors = access->kind == ACCESS_ATOMIC ? 0 : seen->sectors;
    if (access->kind != ACCESS_ATOMIC)
        return;
    seen->seen |= SEEN_TARGETS | SEEN_ADDRESSES;
    seen->targets = given("targets", 1e6);
    seen->lines = seen->executions;
    seen->turns = seen->executions * MAX(WARP_SIZE / seen->targets, 1);
}

// `steps` and `lanes` are those of each loop, and every warp comes to every loop.
static void observe_counts(const Estimate *model, Observed *observed)
{
    const Analysis *analysis = model->analysis;
    double warps = model->work.blocks * model->work.block_warps;
    EACH (Block *, at, analysis->cfg->blocks) {
        const Block *block = *at;
        bool is_way = block->depends_on_data && given("ways", 0) > 0;
        double frequency = block->loop ? given("steps", 1) : is_way ? 1 : MIN(block->frequency, 1);
        for (uint32_t i = block->first; i < block->end; i++) {
            ObservedInstruction *seen = &observed->of_instruction[i];
            seen->seen = SEEN_EXECUTIONS;
            seen->executions = warps * frequency;
            seen->lanes = seen->executions * (block->loop || is_way ? given("lanes", WARP_SIZE) : WARP_SIZE);
            if (analysis->accesses->of_instruction[i])
                observe_access(analysis->accesses->of_instruction[i], &model->counts->of_instruction[i], seen);
        }
    }
    observed->longest_block = given("longest", 1);
}

// All samples fall on the first addition of floats, as if it waited for memory.
static void observe_wait(const Kernel *kernel, Observed *observed)
{
    uint32_t at = 0;
    while (kernel->code.items[at].operation != OP_FADD)
        at++;
    observed->of_instruction[at].samples[STALL_MEMORY] = given("samples", 0);
}

static void observe_saving(Arena *arena, const Diagnosis *diagnosis, Observed *observed)
{
    const Finding *first = diagnosis->findings.items;
    PUSH(arena, observed->savings,
         (MeasuredSaving){first->rule, first->worst_offset, "no cause", NULL, given("saving", 0),
                          given("bound", 0) > 0});
}

static void report(Arena *arena, const Kernel *kernel, Launch launch, Sources *sources)
{
    Profile profile = {.observed = {observed_hash(kernel) + (uint64_t)given("other_code", 0),
                                    NEW_ARRAY(arena, ObservedInstruction, kernel->code.count), given("us", 100),
                                    .half_ratio = given("half", 0)}};
    if (!(given("half", 0) > 0))
        observe_counts(estimate_kernel(arena, kernel, &launch), &profile.observed);
    if (given("samples", 0) > 0)
        observe_wait(kernel, &profile.observed);
    profile.observed.dram_bytes = given("dram", 0);
    profile.observed.has_counters = profile.observed.dram_bytes > 0;
    for (Resource unit = 0; given("l2", 0) > 0 && unit < RESOURCE_COUNT; unit++)
        profile.observed.uses[unit] = unit == RESOURCE_L2 ? (float)given("l2", 0) : -1;
    launch.observed = &profile.observed;
    static const uint8_t unknown_kinds[16];
    launch.memory_kinds = given("watched", 0) > 0 ? unknown_kinds : NULL;
    if (given("saving", -1) >= 0)
        observe_saving(arena, diagnose(arena, kernel, &launch, sources), &profile.observed);
    const Estimate *estimate = estimate_kernel(arena, kernel, &launch);
    const Diagnosis *diagnosis = diagnose_estimate(arena, arena, estimate, sources);
    profile_find_heat(arena, arena, estimate, sources, &profile);
    profile_find_roofline(estimate, &profile);
    printf("limit\t%s\t%s\t%g\n", limit_name(diagnosis->limit.kind),
           diagnosis->limit.is_measured ? "measured" : "modelled", diagnosis->limit.predicted_us);
    double sectors = 0;
    for (uint32_t i = 0; i < kernel->code.count; i++)
        sectors += estimate->counts->of_instruction[i].dram_sectors;
    printf("dram\t%.0f\n", sectors * SECTOR_BYTES * estimate->work.blocks * estimate->work.block_warps);
    printf("roofline\t%s\t%.0f\t%.0f\n", profile.roofline.precision, profile.roofline.operations,
           profile.roofline.dram_bytes);
    EACH (const Finding, finding, diagnosis->findings)
        printf("%s\t%s\t%.2f\t%s\t%s\n", finding->severity ? "warning" : "note", finding->rule, finding->share,
               finding->experiment ? "measured" : "modelled", finding->source);
    EACH (const HotLine, line, profile.lines)
        printf("line\t%s\t%.2f\t%s\n", line->cause, line->share, line->source);
}

int main(int count, char **arguments)
{
    words = arguments;
    Arena arena = {0};
    Error error = {"usage: observed_probe CUBIN KERNEL GRID [WHAT=NUMBER]..."};
    InputOptions options = {.kernel_globs = {(const char **)arguments + 2, 1, 1}};
    Input *input = count > 3 ? input_open((StringList){(const char **)arguments + 1, 1, 1}, &options, &error) : NULL;
    const Kernel *kernel = input ? kernel_load(&arena, input->kernels.items, &error) : NULL;
    Sources *sources = sources_new();
    if (kernel)
        report(&arena, kernel,
               (Launch){{256, 1, 1}, {(uint32_t)strtoul(arguments[3], NULL, 10), 1, 1}, .gpu = gpu_named("h200")},
               sources);
    else
        fprintf(stderr, "%s\n", error.message);
    sources_free(sources);
    input_close(input);
    arena_free(&arena);
    return !kernel;
}
