// Decodes binaries natively and with nvdisasm, and compares every field of every instruction.
// usage: forms_compare sm_NN MOST BINARY...
// It counts the unknown forms in all kernels, and compares evenly chosen ones of about MOST instructions together.
// Exit status: 0 they agree and 99.9% are decoded; 1 not so; 2 it could not do the job.
#include <stdio.h>

#include "agree.h"
#include "base/map.h"
#include "input/input.h"

typedef struct Score {
    uint64_t kernels, whole_kernels, instructions, undecoded, compared, disagreeing;
    Map said;
} Score;

// Once for each mnemonic.
static void say(Score *score, const char *trouble, const KernelEntry *entry, const Instruction *listed)
{
    uint64_t key[] = {(uintptr_t)trouble, listed->form};
    MapEntry *said = map_entry(&score->said, key, sizeof key);
    if (!said->value)
        printf("%s: %s    at 0x%x of %.60s\n", trouble, listed->text, listed->offset, entry->mangled_name);
    said->value = score;
}

static bool compare_kernel(Score *score, const KernelEntry *entry, Error *error)
{
    Arena arena = {0};
    const Kernel *own = kernel_read(&arena, entry, READ_NATIVELY, error);
    const Kernel *listed = own ? kernel_read(&arena, entry, READ_LISTING, error) : NULL;
    bool is_read =
        listed && (own->code.count == listed->code.count || fail(error, "%s: the lengths differ", entry->name));
    for (uint32_t i = 0; is_read && i < own->code.count; i++) {
        const Instruction *a = &own->code.items[i], *b = &listed->code.items[i];
        bool is_unknown = a->opcode == OP_UNKNOWN && !a->text, agree = is_unknown || instructions_agree(a, b);
        if (is_unknown || !agree)
            say(score, is_unknown ? "unknown" : "DISAGREES", entry, b);
        score->compared += !is_unknown;
        score->disagreeing += !agree;
    }
    arena_free(&arena);
    return is_read;
}

static bool count_kernel(Score *score, const KernelEntry *entry, Error *error)
{
    Arena arena = {0};
    const Kernel *kernel = kernel_read(&arena, entry, READ_NATIVELY, error);
    if (kernel) {
        score->kernels++;
        score->whole_kernels += !kernel->undecoded;
        score->instructions += kernel->code.count;
        score->undecoded += kernel->undecoded;
    }
    arena_free(&arena);
    return kernel;
}

static bool judge(Score *score, const Input *input, uint64_t most, Error *error)
{
    EACH (const KernelEntry, entry, input->kernels)
        if (!count_kernel(score, entry, error))
            return false;
    uint32_t step = (uint32_t)(score->instructions / MAX(most, 1) + 1);
    for (uint32_t i = 0; most && i < input->kernels.count; i += step)
        kernel_expect(&input->kernels.items[i]);
    for (uint32_t i = 0; most && i < input->kernels.count; i += step)
        if (!compare_kernel(score, &input->kernels.items[i], error))
            return false;
    return true;
}

int main(int argc, char **argv)
{
    Arena arena = {0};
    Error error = {"usage: forms_compare sm_NN MOST BINARY..."};
    InputOptions options = {0};
    StringList paths = {(const char **)argv + 3, (uint32_t)argc - 3, 0};
    Input *input =
        argc > 3 && arch_parse(argv[1], &options.build.arch, &error) ? input_open(paths, &options, &error) : NULL;
    Score score = {.said = {.arena = &arena}};
    bool is_done = input && judge(&score, input, strtoull(argv[2], NULL, 10), &error);
    input_close(input);
    arena_free(&arena);
    if (!is_done)
        return fprintf(stderr, "forms_compare: %s\n", error.message), 2;
    double decoded = 1 - (double)score.undecoded / (double)score.instructions;
    printf("%s: %.4f%% of %lu instructions decoded, and %lu of %lu kernels in full; %lu of %lu compared disagree\n",
           argv[1], 100 * decoded, score.instructions, score.whole_kernels, score.kernels, score.disagreeing,
           score.compared);
    return score.disagreeing || decoded < 0.999;
}
