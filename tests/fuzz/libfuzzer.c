// Runs a target under libFuzzer, for a length of CPU time: FUZZ_TARGET=ptx FUZZ_SECONDS=600 fuzz_reader CORPUS
#include <signal.h>
#include <time.h>

#include "targets.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const Target *target;
static double budget;

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("FUZZ_TARGET"), *seconds = getenv("FUZZ_SECONDS");
    target = target_named(name ? name : "");
    budget = seconds ? strtod(seconds, NULL) : 0;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target_run(target, (Bytes){data, size});
    if (budget && cpu_seconds() > budget) {
        budget = 0;
        raise(SIGUSR1); // libFuzzer prints its figures, and ends
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint64_t random = seed;
    if (!target->mutate || !random_below(&random, 3))
        return LLVMFuzzerMutate(data, size, room);
    Arena arena = {0};
    target->mutate(&arena, data, size, &random);
    arena_free(&arena);
    return size;
}
