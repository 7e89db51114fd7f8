// For test_counting.py: `ptx_probe map CUBIN [PTX]` prints each kernel's name, and each instruction's line of PTX.
#include <stdio.h>

#include "base/file.h"
#include "input/input.h"
#include "profile/steps.h"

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
        ok = ptx && print_map(arena, ptx, error);
    }
    input_close(input);
    return ok;
}

int main(int count, char **words)
{
    Arena arena = {0};
    Error error = {"usage: ptx_probe map CUBIN [PTX]"};
    bool ok = count >= 3 && probe(&arena, words + 1, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    arena_free(&arena);
    return !ok;
}
