// Checks the rules by which an edit changes a launch.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // ours is a function

#include "base/text.h"
#include "edits/launch_rule.h"

static Arena arena;

// On kernel<<<100, 256, 64>>>(1001, {-2, 7}), of 64 registers, on 132 SMs.
static void expect(const char *rule, const char *wanted)
{
    static const int32_t arguments[] = {1001, -2, 7};
    CubinFunction kernel = {.registers = 64, .parameters = {(Parameter[]){{0, 4}, {4, 8}}, 2, 2}};
    Launch launch = {{256, 1, 1}, {100, 1, 1}, 64, .arguments = {(const uint8_t *)arguments, sizeof arguments}};
    const char *got = launch_rule_apply(&arena, rule, (RuleInputs){&kernel, arch_facts(90), 132}, &launch);
    if (got)
        assert_true(launch.grid[0] == 100 && launch.block[0] == 256);
    else
        got = arena_format(&arena, "%u,%u %u,%u %u", launch.grid[0], launch.grid[1], launch.block[0], launch.block[1],
                           launch.shared_bytes);
    assert_string_equal(starts_with(got, wanted) ? wanted : got, wanted);
}

static void right_sides_read_the_launch_as_it_was(void **state)
{
    (void)state;
    expect("block.x = 96; grid.x = ceil(grid.x * block.x, 96); shared = shared + 2 * (block.x - 1)", "267,1 96,1 574");
    expect("grid.y = min(ceil(arg(0), 10), 4 * sms); block.y = max(arg(1, 0, 4), 7 % 4)", "100,101 256,3 64");
    expect("grid.x = if(arg(1, 0, 4), 5, arg(1, 4, 4) / 2);", "3,1 256,1 64");
    expect("grid.x = resident * sms; block.x = 128", "1056,1 128,1 64");
}

static void an_appended_argument_is_aligned_and_outlasts_later_rules(void **state)
{
    (void)state;
    CubinFunction kernel = {.registers = 32, .parameters = {(Parameter[]){{0, 1}, {4, 4}}, 2, 2}};
    RuleInputs inputs = {&kernel, arch_facts(90), 132};
    Launch launch = {{64, 1, 1}, {101, 1, 1}, .arguments = {(const uint8_t[]){7}, 1}};
    assert_null(launch_rule_apply(&arena, "grid.x = ceil(grid.x, 4); append = grid.x", inputs, &launch));
    assert_true(launch.grid[0] == 26 && launch.appended == 101);
    assert_null(launch_rule_apply(&arena, "grid.x = arg(1) + arg(0)", inputs, &launch));
    assert_true(launch.grid[0] == 108 && launch.appended == 101 && launch.arguments.size == 8);
}

static void what_cannot_be_launched_is_refused(void **state)
{
    (void)state;
    expect("grid.x = grid.x / 101", "makes grid.x 0");
    expect("grid.y = 65536", "makes grid.y 65536");
    expect("block.y = 8", "gives a block of 2048 threads");
    expect("shared = 1000000", "gives a block that does not fit");
    const char *const broken[] = {"",
                                  "grid = 1",
                                  "grid.x = 1 2",
                                  "grid.x = 1 / 0",
                                  "grid.x = min(1)",
                                  "grid.x = arg(2)",
                                  "grid.x = arg(1, 6, 4)",
                                  "grid.x = arg(1) * arg(1)"};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        expect(broken[i], "cannot work out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_sides_read_the_launch_as_it_was),
        cmocka_unit_test(an_appended_argument_is_aligned_and_outlasts_later_rules),
        cmocka_unit_test(what_cannot_be_launched_is_refused),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
