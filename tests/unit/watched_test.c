// What the analysis makes of the arguments of a launch that was watched.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // cmocka's own

#include "analysis/analysis.h"
#include "base/file.h"
#include "base/scratch.h"
#include "input/input.h"

// ptxas widens `step` as it loads it (ULDC.S8), and `skip` afterwards.
static const char SAMPLE[] = "__global__ void k(float *p, signed char on, signed char step, short skip)\n"
                             "{ if (on) p[(int)threadIdx.x * step + skip] = 1; }\n";

static void small_arguments_keep_their_sign(void **state)
{
    (void)state;
    Arena arena = {0};
    Error error;
    const char *path = path_join(&arena, scratch_new(&arena, &error), "k.cu");
    assert_true(file_write(path, string_bytes(SAMPLE), &error));
    Input *input = input_open((StringList){&path, 1, 1}, &(InputOptions){.build.arch.sm = 90}, &error);
    assert_non_null(input);
    const Kernel *kernel = kernel_load(&arena, &input->kernels.items[0], &error);
    assert_non_null(kernel);

    const struct {
        uint64_t p;
        int8_t on, step;
        int16_t skip;
        uint32_t padding;
    } arguments = {0x7f0000000000, 1, -1, -2, 0};
    const Launch launch = {.block = {32, 1, 1},
                           .arguments = {(const uint8_t *)&arguments, sizeof arguments},
                           .memory_kinds = (const uint8_t[]){MEMORY_DEVICE, MEMORY_NONE}};
    AccessList accesses = analyse(&arena, kernel, &launch)->accesses->all;
    assert_int_equal(accesses.count, 1);
    assert_int_equal(accesses.items[0]->footprint.stride, -4);
    assert_int_equal((int32_t)accesses.items[0]->address.constant, -8);
    input_close(input);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_arguments_keep_their_sign)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
