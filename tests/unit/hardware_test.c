// Checks where the hardware's counters land in a kernel, and what is concluded from them.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // ours is a function

#include "profile/hardware.h"

// A kernel with a callee in its own section, and one in another. A NOP lay at 0x20.
enum { LOAD, ADD, STORE, NEAR_CALLEE, FAR_CALLEE, LENGTH };

static Instruction code[LENGTH] = {
    {OP_LDG, .offset = 0},    {OP_FADD, .offset = 0x10}, {OP_STS, .offset = 0x30},
    {OP_RET, .offset = 0x40}, {OP_RET, .offset = 0},
};
static const CubinSymbol symbols[] = {{.name = "kernel"}, {.name = "far"}};
static const CubinFunction holders[] = {{.symbol = &symbols[0]}, {.symbol = &symbols[1]}};
static Function functions[] = {
    {"kernel", LOAD, NEAR_CALLEE, .holder = &holders[0]},
    {"near", NEAR_CALLEE, FAR_CALLEE, .holder = &holders[0]},
    {"far", FAR_CALLEE, LENGTH, .holder = &holders[1]},
};
static const Kernel kernel = {.code = {code, LENGTH, LENGTH}, .functions = {functions, 3, 3}};

static void rows_land_by_section_and_offset(void **state)
{
    (void)state;
    Arena arena = {0};
    uint64_t own = counters_function_key("kernel");
    InstructionCounters rows[] = {
        {counters_function_key("far"), 0, .executed = 7},
        {own, 0, .executed = 1},
        {own, 0x20, .executed = 100},
        {own, 0x30, .executed = 2},
        {own, 0x30, .samples[REASON_WAIT] = 9},
        {own, 0x40, .executed = 3},
        {counters_function_key("other"), 0x10, .executed = 100},
    };
    const InstructionCounters *placed = hardware_place(&arena, &kernel, (CounterList){rows, COUNT_OF(rows), 0});
    const uint64_t expected[LENGTH] = {1, 0, 2, 3, 7};
    for (int i = 0; i < LENGTH; i++)
        assert_int_equal(placed[i].executed, expected[i]);
    assert_int_equal(placed[STORE].samples[REASON_WAIT], 9);
    arena_free(&arena);
}

static void only_what_was_counted_is_seen(void **state)
{
    (void)state;
    ObservedInstruction seen[LENGTH] = {0};
    Observed observed = {.of_instruction = seen};
    assert_false(hardware_observe_counts(&kernel, (InstructionCounters[LENGTH]){{0}}, &observed));
    assert_int_equal(seen[LOAD].seen, 0);

    const InstructionCounters placed[LENGTH] = {
        [LOAD] = {.executed = 10, .lanes = 320, .guarded_lanes = 320, .sectors = 320, .ideal_sectors = 40},
        [ADD] = {.executed = 10, .lanes = 320, .guarded_lanes = 320},
        [STORE] = {.executed = 10, .lanes = 320, .guarded_lanes = 64, .requests = 2, .passes = 64, .ideal_passes = 2},
    };
    assert_true(hardware_observe_counts(&kernel, placed, &observed));
    assert_int_equal(seen[LOAD].seen, SEEN_EXECUTIONS | SEEN_REQUESTS | SEEN_SECTORS);
    assert_true(seen[LOAD].requests == 10 && seen[LOAD].sectors == 320 && seen[LOAD].least_sectors == 40);
    assert_int_equal(seen[ADD].seen, SEEN_EXECUTIONS);
    assert_true(seen[STORE].seen & SEEN_PASSES && seen[STORE].passes == 64 && seen[STORE].lanes == 320);
    assert_true(seen[STORE].seen & SEEN_REQUESTS && seen[STORE].requests == 2 && seen[STORE].request_lanes == 64);
    assert_true(seen[FAR_CALLEE].seen == SEEN_EXECUTIONS && seen[FAR_CALLEE].executions == 0);
}

static void no_sample_is_lost_or_passed_off_as_running(void **state)
{
    (void)state;
    ObservedInstruction seen[LENGTH] = {0};
    Observed observed = {.of_instruction = seen};
    InstructionCounters placed[LENGTH] = {0};
    for (int reason = 0; reason < REASON_COUNT; reason++)
        placed[ADD].samples[reason] = 1;
    assert_false(hardware_observe_samples(&kernel, placed, &observed));
    placed[ADD].samples[REASON_LONG_SCOREBOARD] += 100;
    assert_true(hardware_observe_samples(&kernel, placed, &observed));
    double all = 0;
    for (int stall = 0; stall < STALL_KINDS; stall++)
        all += seen[ADD].samples[stall];
    assert_true(all == REASON_COUNT + 100 && seen[ADD].samples[STALL_MEMORY] == 101);
    assert_true(seen[ADD].samples[STALL_NONE] == 2);
}

static void a_unit_is_as_busy_as_its_busiest_part(void **state)
{
    (void)state;
    Observed observed = {.us = 8};
    const MetricTotal totals[METRIC_COUNT] = {
        [METRIC_ISSUE] = {true, 1, 2, 8},        [METRIC_L1_REQUESTS] = {true, 1, 1, 1},
        [METRIC_L1_DATA] = {true, 1, 4, 4},      [METRIC_L2_ATOMICS] = {true, 1, 0.1, 6},
        [METRIC_DRAM_BYTES] = {true, 640, 9, 9}, [METRIC_L2_SECTORS_OF_SMS] = {true, 10, 0, 0},
        [METRIC_FP64_PIPE] = {true, 0, 0, 0},
    };
    hardware_observe_totals(totals, &observed);
    const float *uses = observed.uses;
    assert_true(uses[RESOURCE_ISSUE] == 0.25 && uses[RESOURCE_L1] == 0.5 && uses[RESOURCE_ATOMIC] == 0.75);
    assert_true(uses[RESOURCE_DRAM] == 1 && uses[RESOURCE_DOUBLE] == 0 && uses[RESOURCE_TENSOR] < 0);
    assert_true(observed.dram_bytes == 640 && observed.l2_bytes == 320);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_land_by_section_and_offset),
        cmocka_unit_test(only_what_was_counted_is_seen),
        cmocka_unit_test(no_sample_is_lost_or_passed_off_as_running),
        cmocka_unit_test(a_unit_is_as_busy_as_its_busiest_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
