// The parts of the injected library that need no GPU: the tally of launches, and telling closed code by name.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // cmocka's own

#include "inject/modules.h"
#include "inject/recent.h"
#include "inject/tally.h"

static Arena arena;
static uint32_t calls;

static TalliedKernel *kernel_named(const char *name, uint64_t cubin_hash)
{
    return tally_kernel(&(TraceKernel){.mangled_name = name, .cubin_hash = cubin_hash});
}

static TraceConfig launch_config_of(uint32_t blocks, MemoryKind kind)
{
    static const uint8_t arguments[8], kinds[] = {MEMORY_NONE, MEMORY_DEVICE, MEMORY_PINNED, MEMORY_MANAGED};
    static uint64_t extent;
    extent = 1000 + calls;
    return (TraceConfig){.extents = &extent,
                         .geometry = {{blocks, 1, 1}, {32, 1, 1}, 0},
                         .arguments = {arguments, 8},
                         .memory_kinds = {&kinds[kind], 1}};
}

static uint32_t launch(TalliedKernel *kernel, uint32_t blocks, MemoryKind kind)
{
    TraceConfig config = launch_config_of(blocks, kind);
    tally_launch(kernel, &config, ++calls);
    return calls;
}

static void finish(const char *name, uint32_t call, uint64_t node, int32_t blocks, uint64_t ns)
{
    KernelActivity record = {.name = name, .correlationId = call, .graphNodeId = node, .start = 1, .end = 1 + ns};
    record.gridX = blocks;
    record.blockX = 32;
    record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
    tally_time(&record);
}

static const TraceKernel *totals_of(const char *name, uint64_t cubin_hash)
{
    Trace trace;
    Error error;
    assert_true(trace_decode(&arena, tally_encode(&arena, true), &trace, &error));
    TraceKernelList kernels = trace_merge(&arena, trace.kernels);
    EACH (const TraceKernel, kernel, kernels)
        if (!strcmp(kernel->mangled_name, name) && kernel->cubin_hash == cubin_hash)
            return kernel;
    abort();
}

static void times_find_their_cubin_and_config_in_any_order(void **state)
{
    (void)state;
    uint32_t first = launch(kernel_named("twin", 1), 4, MEMORY_DEVICE);
    uint32_t second = launch(kernel_named("twin", 2), 4, MEMORY_DEVICE);
    uint32_t third = launch(kernel_named("twin", 1), 4, MEMORY_PINNED);
    finish("twin", third, 0, 4, 900);
    finish("twin", first, 0, 4, 10);
    finish("twin", second, 0, 4, 55);
    const TraceKernel *kernel = totals_of("twin", 1);
    assert_true(kernel->launches == 2 && kernel->total_ns == 910 && totals_of("twin", 2)->total_ns == 55);
    assert_true(kernel->configs.items->total_ns == 900 && kernel->configs.items->longest_index == 1);
    assert_int_equal(kernel->configs.items->memory_kinds.data[0], MEMORY_PINNED);
}

static void the_first_time_is_that_of_the_launch_whose_arguments_are_kept(void **state)
{
    (void)state;
    TalliedKernel *kernel = kernel_named("thrice", 1);
    launch(kernel, 9, MEMORY_DEVICE);
    uint64_t extent = 1000 + calls;
    uint32_t first = launch(kernel, 4, MEMORY_DEVICE), second = launch(kernel, 4, MEMORY_DEVICE);
    finish("thrice", second, 0, 4, 20);
    finish("thrice", first, 0, 4, 50);
    finish("thrice", launch(kernel, 4, MEMORY_DEVICE), 0, 4, 90);
    const TraceConfig *config = totals_of("thrice", 1)->configs.items;
    assert_true(config->first_ns == 50 && config->shortest_ns == 20 && config->longest_ns == 90);
    assert_int_equal(config->extents[0], extent);
}

static void a_graph_node_is_known_by_the_low_half_of_its_number(void **state)
{
    (void)state;
    TraceConfig on_device = launch_config_of(4, MEMORY_DEVICE), pinned = launch_config_of(4, MEMORY_PINNED);
    tally_graph_node(&arena, 1ull << 32, kernel_named("node", 1), &on_device);
    tally_graph_node(&arena, 1ull << 32 | 1, kernel_named("node", 1), &pinned);
    tally_graph_launch(&arena, ++calls, false);
    tally_graph_node(&arena, 1ull << 32 | 1, kernel_named("node", 1), &on_device); // an update, after the launch
    finish("node", calls, 2ull << 32 | 1, 4, 70);
    const TraceKernel *kernel = totals_of("node", 1);
    assert_true(kernel->launches == 1 && kernel->configs.items->longest_index == NO_LAUNCH);
    assert_true(kernel->configs.items->first_ns == 0 && kernel->configs.items->shortest_ns == 70);
    assert_int_equal(kernel->configs.items->memory_kinds.data[0], MEMORY_PINNED);
}

static void no_time_is_lost_when_launches_and_configs_overflow(void **state)
{
    (void)state;
    enum { COUNT = 2 * RECENT_COUNT };
    TalliedKernel *many = kernel_named("many", 1);
    uint32_t first = calls + 1;
    for (uint32_t i = 0; i < COUNT; i++)
        launch(many, 1 + i, MEMORY_DEVICE);
    for (uint32_t i = 0; i < COUNT; i++)
        finish("many", first + i, 0, 1 + (int32_t)i, i == 5000 ? 1001 : 1);
    launch(many, 5001, MEMORY_MANAGED);
    const TraceKernel *kernel = totals_of("many", 1);
    assert_true(kernel->launches == COUNT + 1 && kernel->total_ns == COUNT + 1000 && kernel->configs.count == 32);
    assert_int_equal(kernel->configs.items->geometry.grid[0], 5001);
    assert_int_equal(kernel->configs.items->memory_kinds.data[0], MEMORY_MANAGED);
}

static void closed_families_are_told_from_names_that_only_mention_them(void **state)
{
    (void)state;
    static const char *const closed[] = {"ampere_sgemm_128x64_nn", "sm90_xmma_gemm_f32f32", "_ZN5cudnn3ops6kernelEv"};
    static const char *const open[] = {"_Z19compare_with_cublasPf", "my_sgemm_128x64", "_ZN7cutlass6KernelI4GemmEEvv"};
    for (size_t i = 0; i < COUNT_OF(closed); i++) {
        assert_string_not_equal(origin_of_name(closed[i]).closed_library, "");
        assert_string_equal(origin_of_name(open[i]).closed_library, "");
    }
    static const uint8_t names[] = ".text.helper\0.text.nvjet_tst";
    assert_string_equal(origin_of_cubin((Bytes){names, sizeof names}).closed_library, "cuBLAS");
    assert_string_equal(origin_of_cubin((Bytes){names, sizeof names - 1}).closed_library, "");
    assert_string_equal(origin_of_caller().closed_library, "");
}

static void a_node_that_is_updated_before_it_runs_has_its_new_arguments(void **state)
{
    (void)state;
    TraceConfig placeholder = launch_config_of(4, MEMORY_NONE), real = placeholder;
    real.arguments = (Bytes){(const uint8_t *)"12345678", 8};
    tally_graph_node(&calls, 0, kernel_named("updated", 1), &placeholder);
    tally_graph_node(&calls, 0, kernel_named("updated", 1), &real);
    tally_graph_launch(&calls, ++calls, false);
    finish("updated", calls, 1ull << 32, 4, 10);
    tally_graph_node(&calls, 0, kernel_named("updated", 1), &placeholder);
    assert_memory_equal(totals_of("updated", 1)->configs.items->arguments.data, "12345678", 8);
}

static void a_nested_node_is_known_by_its_name_and_dimensions(void **state)
{
    (void)state;
    TraceConfig on_device = launch_config_of(4, MEMORY_DEVICE), pinned = launch_config_of(4, MEMORY_PINNED);
    tally_graph_node(&arena, NESTED_NODE, kernel_named("nested", 1), &on_device);
    tally_graph_node(&arena, NESTED_NODE, kernel_named("nested", 1), &pinned);
    finish("nested", 0, 3ull << 32 | 1, 4, 10);
    assert_int_equal(totals_of("nested", 1)->configs.items->memory_kinds.data[0], MEMORY_PINNED);
}

static void a_disturbed_time_gives_way_to_the_next_unless_they_differ_much(void **state)
{
    (void)state;
    static const struct {
        uint64_t own, next, counted;
        bool moves_pages;
    } cases[] = {{31000, 20000, 20000, false},
                 {90000, 20000, 90000, false},
                 {5000, 20000, 5000, false},
                 {5000, 20000, 20000, true}};
    for (uint64_t i = 0; i < COUNT_OF(cases); i++) {
        TalliedKernel *kernel = kernel_named("disturbed", i + 1);
        uint32_t first = launch(kernel, 4, MEMORY_DEVICE);
        tally_note_disturbed(kernel, 0, cases[i].moves_pages);
        finish("disturbed", first, 0, 4, cases[i].own);
        assert_int_equal(totals_of("disturbed", i + 1)->total_ns, cases[i].own);
        finish("disturbed", launch(kernel, 4, MEMORY_DEVICE), 0, 4, cases[i].next);
        const TraceKernel *totals = totals_of("disturbed", i + 1);
        assert_true(totals->timed_launches == 2 && totals->total_ns == cases[i].counted + cases[i].next);
        assert_int_equal(totals->configs.items->first_ns, cases[i].counted);
        assert_int_equal(tally_time_of(kernel, (TraceLaunch){.index = 0}), cases[i].counted);
    }
}

static void outliers_are_passed_over_once_they_make_up_little_of_the_time(void **state)
{
    (void)state;
    static const struct {
        int outliers, launches;
        uint64_t costly_ns;
    } cases[] = {{1, 9, 100000}, {1, 15, 10000}, {2, 100, 100000}, {2, 200, 10000}};
    for (uint64_t i = 0; i < COUNT_OF(cases); i++) {
        TalliedKernel *kernel = kernel_named("outlier", i + 1);
        for (int left = cases[i].launches; left; left--)
            finish("outlier", launch(kernel, 4, MEMORY_DEVICE), 0, 4, left <= cases[i].outliers ? 100000 : 10000);
        assert_int_equal(totals_of("outlier", i + 1)->costly.ns, cases[i].costly_ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_find_their_cubin_and_config_in_any_order),
        cmocka_unit_test(the_first_time_is_that_of_the_launch_whose_arguments_are_kept),
        cmocka_unit_test(a_node_that_is_updated_before_it_runs_has_its_new_arguments),
        cmocka_unit_test(a_nested_node_is_known_by_its_name_and_dimensions),
        cmocka_unit_test(a_graph_node_is_known_by_the_low_half_of_its_number),
        cmocka_unit_test(no_time_is_lost_when_launches_and_configs_overflow),
        cmocka_unit_test(a_disturbed_time_gives_way_to_the_next_unless_they_differ_much),
        cmocka_unit_test(outliers_are_passed_over_once_they_make_up_little_of_the_time),
        cmocka_unit_test(closed_families_are_told_from_names_that_only_mention_them),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
