// Runs a target on its seeds and on damaged copies of them, the same ones each time: fuzz_mutate TARGET COUNT SEED...
// Prints how many of the seeds the reader accepted, and how many of the copies.
#include "base/file.h"
#include "targets.h"

enum { MOST_CHANGES = 4 };

static void change(uint8_t *data, size_t *size, uint64_t *random)
{
    static const uint64_t extremes[] = {0, 1, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
    size_t at = random_below(random, *size), from = random_below(random, *size), word = at / 4 * 4;
    switch (random_below(random, 16) / 5) {
    case 0: data[at] ^= (uint8_t)(1 << random_below(random, 8)); break;
    case 1: memcpy(data + word, &extremes[from % COUNT_OF(extremes)], MIN(4U << at % 2, *size - word)); break;
    case 2: memmove(data + at, data + from, random_below(random, MIN(*size - MAX(at, from), 32)) + 1); break;
    default: *size = at + 1;
    }
}

static bool run_damaged(const Target *target, Bytes seed, uint64_t *random)
{
    Arena arena = {0};
    uint8_t *data = arena_copy(&arena, seed.data, seed.size);
    bool knows_format = target->mutate && random_below(random, 3);
    for (uint32_t changes = 1 + random_below(random, MOST_CHANGES); changes; changes--) {
        if (knows_format)
            target->mutate(&arena, data, seed.size, random);
        else
            change(data, &seed.size, random);
    }
    bool is_accepted = target_run(target, (Bytes){data, seed.size});
    arena_free(&arena);
    return is_accepted;
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 3);
    const Target *target = target_named(argv[1]);
    unsigned long count = strtoul(argv[2], NULL, 10), seeds = 0, copies = 0;
    uint64_t random = 0;
    for (int i = 3; i < argc; i++) {
        Bytes seed;
        Error error;
        REQUIRE(file_map(argv[i], &seed, &error) && seed.size);
        fprintf(stderr, "%s\n", argv[i]);
        seeds += target_run(target, seed);
        for (unsigned long copy = 0; copy < count; copy++)
            copies += run_damaged(target, seed, &random);
        file_unmap(seed);
    }
    printf("%lu %lu\n", seeds, copies);
    return 0;
}
