// Checks which builds of a kernel can take a capture's arguments.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // ours is a function

#include "replay/fit.h"

// The capture is of k(Pair<int, float>*, float const*).
static void expect(const char *symbol, uint32_t count, uint32_t second_size, const char *misfit)
{
    Arena arena = {0};
    Capture capture = {.mangled_name = "_Z1kP4PairIifEPKf", .parameters = {(Parameter[]){{0, 8}, {8, 8}}, 2, 2}};
    CubinFunction kernel = {.symbol = &(CubinSymbol){.name = symbol},
                            .parameters = {(Parameter[]){{0, 8}, {8, second_size}}, count, 2}};
    const char *found = fit_parameters(&arena, &kernel, &capture);
    assert_string_equal(found ? found : "fits", misfit);
    arena_free(&arena);
}

static void parameters_must_agree_in_count_size_and_sort(void **state)
{
    (void)state;
    expect("_Z1kP4PairIifEPKf", 2, 8, "fits");
    expect("_Z5otherPvP6float4", 2, 8, "fits");
    expect("k", 2, 8, "fits");
    expect("k", 2, 4, "parameter 2 has 4 bytes at offset 8 here, and 8 at 8 in the capture");
    expect("_Z1kPv", 1, 0, "it takes 1 parameter, and the capture has 2");
    expect("_Z1kP4PairIifEd", 2, 8, "parameter 2 is a floating-point number here, and a pointer in the capture");
    expect("_Z1kmPf", 2, 8, "parameter 1 is an integer or a struct here, and a pointer in the capture");
}

static void a_kernel_is_known_again_with_one_more_unsigned(void **state)
{
    (void)state;
    Arena arena = {0};
    KernelEntry entries[] = {{.mangled_name = "_Z1kILi128EEvPibj"}, {.mangled_name = "_Z1kILi64EEvPibj"}};
    Input input = {.kernels = {entries, 2, 2}};
    assert_ptr_equal(fit_edited(&arena, &input, "_Z1kILi64EEvPib"), &entries[1]);
    assert_null(fit_edited(&arena, &input, "_Z1kILi64EEvPi"));
    assert_int_equal(fit_build((Bytes){0}, "k", &(Launch){.appended = 101}).appended, 101);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(parameters_must_agree_in_count_size_and_sort),
                                       cmocka_unit_test(a_kernel_is_known_again_with_one_more_unsigned)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
