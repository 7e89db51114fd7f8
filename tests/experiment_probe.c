// For test_experiments.py: builds experiments without a GPU, and prints what the model sees in each.
//
//     experiment_probe CUBIN FOLDER < lines of KERNEL RULE GRID BLOCK N [US]...
//
// Each argument is N, or points to an array. US are the times that its builds are to take, of the original's 100; 0 is
// a crash.
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/words.h"
#include "launch/written.h"
#include "profile/experiment.h"
#include "replay/fit.h"
#include "rules/diagnose.h"

enum { ARRAY_BYTES = 65 << 20 };

static StringList times;

static bool pretend(Rig *rig, const ReplayBuild *build, double *us, Error *error)
{
    (void)rig, (void)build;
    *us = times.count ? strtod(*times.items, NULL) : 100;
    times.items += times.count > 0;
    times.count -= times.count > 0;
    return *us > 0 || fail(error, "it crashed");
}

static void print_work(Arena *arena, const char *key, const Estimate *estimate, const char *rule, Sources *sources)
{
    const Analysis *analysis = estimate->analysis;
    double share = 0, sectors = 0, passes = 0, executed[OPCODE_COUNT] = {0};
    const Diagnosis *diagnosis = diagnose_estimate(arena, arena, estimate, sources);
    const char *names[OPCODE_COUNT] = {0};
    EACH (const Finding, finding, diagnosis->findings)
        share += strcmp(finding->rule, rule) ? 0 : finding->share;
    for (uint32_t i = 0; i < analysis->kernel->code.count; i++) {
        const Count *count = &estimate->counts->of_instruction[i];
        const Instruction *in = &analysis->kernel->code.items[i];
        executed[in->operation] += analysis->cfg->block_of[i] ? analysis->cfg->block_of[i]->frequency : 0;
        names[in->operation] = instruction_info(in)->name;
        sectors += count->sectors;
        passes += count->passes;
    }
    printf(", \"%s\": {\"share\": %g, \"sectors\": %g, \"passes\": %g", key, share, sectors, passes);
    for (int operation = 0; operation < OPCODE_COUNT; operation++)
        if (executed[operation] > 0)
            printf(", \"%s\": %g", names[operation], executed[operation]);
    printf("}");
}

static const Kernel *load(Arena *arena, const Input *input, const char *name, Error *error)
{
    const KernelEntry *entry = input ? fit_namesake(arena, input, name) : NULL;
    return entry ? kernel_load(arena, entry, error) : NULL;
}

static bool print_variant(const Profiling *it, const Ablation *trial, const char *folder, Error *error)
{
    const ReplayBuild *build = &trial->variant.build;
    Launch launch = it->request->launch;
    memcpy(launch.grid, build->grid, sizeof launch.grid);
    memcpy(launch.block, build->block, sizeof launch.block);
    printf(", \"grid\": [%u, %u, %u], \"threads\": %u", build->grid[0], build->grid[1], build->grid[2],
           build->block[0]);
    Input *input = input_open_cubin(build->cubin, "the variant", &(InputOptions){0}, error);
    const Kernel *kernel = load(it->arena, input, build->mangled_name, error);
    if (kernel)
        print_work(it->arena, "after", estimate_kernel(it->arena, kernel, &launch), trial->finding->rule,
                   it->request->sources);
    input_close(input);
    return kernel &&
           file_write(arena_format(it->arena, "%s/%s.cubin", folder, build->mangled_name), build->cubin, error);
}

static bool try_first(Profiling *it, const char *rule, const char *folder, Error *error)
{
    Diagnosis *diagnosis = diagnose_estimate(it->arena, it->arena, it->estimate, it->request->sources);
    while (diagnosis->findings.count && strcmp(diagnosis->findings.items->rule, rule) != 0)
        diagnosis->findings.items++, diagnosis->findings.count--;
    diagnosis->findings.count = MIN(diagnosis->findings.count, 1);
    EACH (Finding, finding, diagnosis->findings)
        finding->share = 1; // however little the model makes of it
    Ablations *experiments = experiments_build(it, diagnosis);
    experiments_time(it, experiments, pretend);
    printf("{\"kernel\": \"%s\"", it->build.mangled_name);
    print_work(it->arena, "before", it->estimate, rule, it->request->sources);
    bool ok = true;
    EACH (const Ablation, trial, experiments->all) {
        const MeasuredSaving *saving = &trial->saving;
        printf(", \"share\": %g, \"is_bound\": %d, \"%s\": \"%s\"", saving->share, saving->is_bound,
               saving->failure ? "failure" : "change", saving->failure ? saving->failure : saving->change);
        ok = saving->failure || print_variant(it, trial, folder, error);
    }
    puts("}");
    experiments_free(experiments);
    return ok;
}

static void pass_arguments(Arena *arena, const Kernel *kernel, uint64_t n, Capture *capture)
{
    uint8_t *bytes = NEW_ARRAY(arena, uint8_t, kernel->info->parameter_bytes);
    capture->arguments = (Bytes){bytes, kernel->info->parameter_bytes};
    APPEND(arena, capture->parameters, kernel->info->parameters);
    EACH (const Parameter, parameter, capture->parameters) {
        uint64_t address = 0x7e0000000000 + capture->ranges.count * 0x10000000ULL;
        memcpy(bytes + parameter->offset, parameter->size == sizeof address ? &address : &n,
               MIN(parameter->size, sizeof n));
        PUSH(arena, capture->ranges, (CapturedRange){address, MEMORY_DEVICE, .before = {NULL, ARRAY_BYTES}});
    }
}

static bool probe(Arena *arena, const Input *input, Sources *sources, StringList words, const char *folder,
                  Error *error)
{
    const Kernel *kernel = load(arena, input, words.items[0], error);
    Capture capture = {.device_name = "H200"};
    if (!kernel || !launch_read_grid(words.items[2], capture.grid, error) ||
        !launch_read_block(words.items[3], capture.block, error))
        return false;
    pass_arguments(arena, kernel, strtoull(words.items[4], NULL, 10), &capture);
    ProfileRequest request = {.capture = &capture,
                              .kernel = kernel,
                              .launch = profile_launch_of(arena, &capture),
                              .sources = sources,
                              .most_experiments = 1,
                              .deadline = INFINITY};
    Observed observed = {.of_instruction = NEW_ARRAY(arena, ObservedInstruction, kernel->code.count), .us = 100};
    Profiling it = {.arena = arena,
                    .scratch = arena,
                    .request = &request,
                    .build = fit_build(kernel->cubin->bytes, kernel->mangled_name, &request.launch),
                    .ptx = kernel_ptx_find(arena, kernel, (Bytes){0}, error),
                    .estimate = estimate_kernel(arena, kernel, &request.launch),
                    .observed = &observed};
    times = (StringList){words.items + 5, words.count - 5, 0};
    return try_first(&it, words.items[1], folder, error);
}

int main(int count, char **arguments)
{
    Arena arena = {0};
    Error error = {"usage: experiment_probe CUBIN FOLDER"};
    Bytes cubin;
    Input *input = count == 3 && file_read(&arena, arguments[1], &cubin, &error)
                       ? input_open_cubin(cubin, arguments[1], &(InputOptions){0}, &error)
                       : NULL;
    Sources *sources = sources_new();
    bool ok = input;
    for (char line[256]; ok && fgets(line, sizeof line, stdin);) {
        StringList words = {0};
        ok = words_split(&arena, line, &words, &error) && words.count >= 5 &&
             probe(&arena, input, sources, words, arguments[2], &error);
    }
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    sources_free(sources);
    input_close(input);
    arena_free(&arena);
    return !ok;
}
