// For test_counting.py: `ptx_probe ACTION CUBIN [PTX]` prints for each kernel
//   map    each instruction's lines of PTX
//   build  the blocks that an SM holds of it and of its counting build, and its sites; the build goes to
//   KERNEL.counting fit    what each instruction is given. stdin has each PTX block's executions and lanes; then, if
//   wanted, the
//          stride of all addresses, and the work of the two warps of each thread block
#include <stdio.h>

#include "base/file.h"
#include "binary/cubin_reader.h"
#include "input/input.h"
#include "profile/counting.h"

static uint32_t line_at(const PtxProgram *program, uint32_t offset)
{
    uint32_t line = 1;
    for (const char *at = program->text; (at = memchr(at, '\n', program->text + offset - at)); at++)
        line++;
    return line;
}

static bool print_map(Arena *arena, const KernelPtx *ptx, Error *error)
{
    printf("kernel %s %s\n", ptx->kernel->mangled_name, ptx->is_approximate ? "approximate" : "exact");
    for (uint32_t i = 0; i < ptx->kernel->code.count; i++) {
        if (ptx->statement_of[i] == PTX_NONE)
            continue;
        const PtxStatement *statement = &ptx->program->statements.items[ptx->statement_of[i]];
        const Instruction *in = &ptx->kernel->code.items[i];
        printf("%x %s %u %u %s\n", in->offset, instruction_info(in)->name, line_at(ptx->program, statement->start),
               line_at(ptx->program, statement->end), statement->opcode);
    }
    Bytes cubin;
    return kernel_ptx_assemble(arena, ptx, string_bytes(ptx->program->text), 0, &cubin, error);
}

static bool print_build(Arena *arena, const KernelPtx *ptx, Error *error)
{
    const Estimate *estimate = estimate_kernel(arena, ptx->kernel, &(Launch){0});
    const CountingBuild *build = counting_build(arena, ptx, estimate, error);
    const Cubin *cubin = build ? cubin_read(arena, build->cubin, error) : NULL;
    if (!cubin)
        return false;
    Demand demand = estimate->demand;
    EACH (const CubinFunction, function, cubin->functions)
        demand.registers = function->symbol->is_kernel ? function->registers : demand.registers;
    printf("kernel %s %u %u\n", ptx->kernel->mangled_name, estimate->occupancy.blocks,
           occupancy_of(estimate->arch, demand).blocks);
    EACH (const PtxSite, site, build->probes->sites)
        printf("%s %u %ld %u\n", site->in->opcode, site->bytes, (long)site->offset, site->guard.text != NULL);
    return file_write(arena_format(arena, "%.100s.counting", ptx->kernel->mangled_name), build->cubin, error);
}

static double next_number(void)
{
    char word[32];
    return scanf("%31s", word) == 1 ? strtod(word, NULL) : -1;
}

// One for each block, in which the lanes' values lie `stride` apart. The high words are 0.
static IndexList make_samples(Arena *arena, const CountingBuild *build, uint32_t stride)
{
    IndexList words = {0};
    for (uint32_t number = 0; number < build->ptx->flow->blocks.count; number++) {
        const ProbedBlock *block = &build->probes->of_block[number];
        for (uint32_t unit = 0; unit < block->units; unit++) {
            bool is_low = false;
            for (uint32_t site = block->first_site; site < block->end_site; site++)
                is_low |= build->probes->of_site[site].unit == unit;
            for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
                PUSH(arena, words, !unit ? number : is_low * lane * stride);
        }
    }
    return words;
}

static bool print_fit(Arena *arena, const KernelPtx *ptx, Error *error)
{
    const Kernel *kernel = ptx->kernel;
    Launch unknown = {0};
    CountingBuild build = {ptx, estimate_kernel(arena, kernel, &unknown), .probes = probes_insert(arena, ptx->flow)};
    BlockTally *tallies = NEW_ARRAY(arena, BlockTally, ptx->flow->blocks.count);
    for (uint32_t i = 0; i < ptx->flow->blocks.count; i++) {
        tallies[i].executions = next_number();
        if ((tallies[i].lanes = next_number()) < 0)
            return fail(error, "it has %u blocks", ptx->flow->blocks.count);
    }
    double stride = next_number();
    IndexList samples = stride < 0 ? (IndexList){0} : make_samples(arena, &build, (uint32_t)stride), work = {0};
    for (double number; (number = next_number()) >= 0;)
        PUSH(arena, work, (uint32_t)number);
    Observed observed = {.of_instruction = NEW_ARRAY(arena, ObservedInstruction, kernel->code.count)};
    counting_interpret(&(Profiling){.build.grid = {work.count / 2, 1, 1}, .observed = &observed}, &build,
                       &(Probed){tallies, .block_warps = 2, .work = {work.items, work.count},
                                 .sample_words = {samples.items, samples.count}});
    for (uint32_t i = 0; i < kernel->code.count; i++) {
        const ObservedInstruction *seen = &observed.of_instruction[i];
        printf("%s %.1f %.1f %.1f %.1f %.1f\n", instruction_info(&kernel->code.items[i])->name, seen->executions,
               seen->lanes, seen->requests, seen->sectors, seen->targets);
    }
    printf("spread %g %g %g\n", observed.working_blocks, observed.longest_block, observed.longest_warp);
    return true;
}

static bool probe(Arena *arena, char **words, Error *error)
{
    Bytes cubin, module = {0};
    if (!file_read(arena, words[1], &cubin, error) || (words[2] && !file_read(arena, words[2], &module, error)))
        return false;
    Input *input = input_open_cubin(cubin, words[1], &(InputOptions){0}, error);
    bool ok = input;
    for (uint32_t i = 0; ok && i < input->kernels.count; i++) {
        if (input->kernels.items[i].is_device_function)
            continue;
        const Kernel *kernel = kernel_load(arena, &input->kernels.items[i], error);
        const KernelPtx *ptx = kernel ? kernel_ptx_find(arena, kernel, module, error) : NULL;
        ok = ptx && (!strcmp(words[0], "map")   ? print_map
                     : !strcmp(words[0], "fit") ? print_fit
                                                : print_build)(arena, ptx, error);
    }
    input_close(input);
    return ok;
}

int main(int count, char **words)
{
    Arena arena = {0};
    Error error = {"usage: ptx_probe map|build|fit CUBIN [PTX]"};
    bool ok = count >= 3 && probe(&arena, words + 1, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    arena_free(&arena);
    return !ok;
}
