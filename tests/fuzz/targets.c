#include "targets.h"

#include <signal.h>
#include <sys/time.h>

enum { HANG_CPU_SECONDS = 10 };

static const Target TARGETS[] = {
    {"fatbin", fuzz_fatbin, NULL},  {"cubin", fuzz_cubin, NULL},
    {"lines", fuzz_lines, NULL},    {"decoder", fuzz_decoder, mutate_code},
    {"ptx", fuzz_ptx, mutate_text}, {"capture", fuzz_capture, NULL},
    {"events", fuzz_events, NULL},  {"baseline", fuzz_baseline, mutate_text},
};

const Target *target_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++)
        if (!strcmp(TARGETS[i].name, name))
            return &TARGETS[i];
    fprintf(stderr, "there is no target named '%s'\n", name);
    exit(2);
}

static void on_hang(int number)
{
    (void)number;
    abort();
}

// A hang is told by CPU time, since a busy machine may leave the fuzzer waiting for long.
bool target_run(const Target *target, Bytes input)
{
    Arena arena = {0};
    signal(SIGPROF, on_hang);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = HANG_CPU_SECONDS}, NULL);
    bool is_accepted = target->run(&arena, isolate(&arena, input));
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    arena_free(&arena);
    return is_accepted;
}

uint32_t random_below(uint64_t *state, size_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return bound ? (uint32_t)((*state >> 33) % bound) : 0;
}

void touch(Bytes bytes)
{
    static volatile uint8_t ends;
    if (bytes.size)
        ends = ends ^ bytes.data[0] ^ bytes.data[bytes.size - 1];
}

void touch_string(const char *string)
{
    touch((Bytes){(const uint8_t *)string, strlen(string) + 1});
}

Bytes isolate(Arena *arena, Bytes bytes)
{
    uint8_t *copy = NEW_ARRAY(arena, uint8_t, bytes.size);
    return (Bytes){bytes.size ? memcpy(copy, bytes.data, bytes.size) : copy, bytes.size};
}
