// The trace file, whole and damaged; how traces add up; and the names of the ranks' reports.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <unistd.h>
#undef fail // cmocka's own

#include "commands/run/run.h"
#include "gpu/trace.h"

static Arena arena;

static const uint8_t ARGUMENTS[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
static const uint64_t EXTENTS[] = {5ull << 32, 0};
static const uint8_t PINNED[] = {MEMORY_PINNED, MEMORY_NONE}, ON_DEVICE[] = {MEMORY_DEVICE, MEMORY_NONE};

static TraceKernel kernel_of(const char *name, uint64_t cubin_hash, const uint8_t *kinds, uint64_t ns)
{
    TraceKernel kernel = {name, NULL, cubin_hash, 3, 2, .total_ns = ns};
    PUSH(&arena, kernel.parameters, (Parameter){0, 8});
    PUSH(&arena, kernel.parameters, (Parameter){8, 4});
    PUSH(&arena, kernel.configs,
         (TraceConfig){.geometry = {{9, 8, 7}, {32, 4, 2}, 48},
                       .carveout = 11,
                       .launches = 2,
                       .total_ns = ns,
                       .first_ns = ns / 2,
                       .shortest_ns = ns / 4,
                       .longest_ns = ns - 1,
                       .longest_index = ns % 7,
                       .arguments = {ARGUMENTS, 12},
                       .memory_kinds = {kinds, 2},
                       .extents = EXTENTS});
    return kernel;
}

static Trace sample(void)
{
    Trace trace = {.process = 77, .is_complete = true, .dropped = 5, .device_name = "a GPU", .problem = ""};
    trace.device = (DeviceAttributes){90, 132, 1980000, 3201000, 6016, 60 << 20};
    PUSH(&arena, trace.kernels, kernel_of("_Z1kPfi", 0xfedcba9876543210, PINNED, 1ull << 40));
    PUSH(&arena, trace.kernels, (TraceKernel){.mangled_name = "gemm", .closed_library = "libcublas.so", .launches = 1});
    return trace;
}

static bool decodes(Bytes bytes, Trace *trace, Error *error)
{
    return trace_decode(&arena, (Bytes){arena_copy(&arena, bytes.data, bytes.size), bytes.size}, trace, error);
}

static void a_trace_comes_back_as_it_was(void **state)
{
    (void)state;
    Trace before = sample(), after;
    Error error;
    assert_true(decodes(trace_encode(&arena, &before), &after, &error));
    assert_true(after.process == 77 && after.is_complete && after.dropped == 5 && after.kernels.count == 2);
    assert_string_equal(after.device_name, "a GPU");
    assert_memory_equal(&after.device, &before.device, sizeof after.device);
    assert_string_equal(after.kernels.items[1].closed_library, "libcublas.so");
    const TraceKernel *kernel = after.kernels.items;
    assert_string_equal(kernel->mangled_name, "_Z1kPfi");
    assert_true(!kernel->closed_library && kernel->cubin_hash == 0xfedcba9876543210);
    assert_true(kernel->launches == 3 && kernel->timed_launches == 2 && kernel->total_ns == 1ull << 40);
    assert_memory_equal(kernel->parameters.items, before.kernels.items->parameters.items, 2 * sizeof(Parameter));
    const TraceConfig *config = kernel->configs.items, *original = before.kernels.items->configs.items;
    assert_true(geometry_equal(&config->geometry, &original->geometry));
    assert_true(config->launches == 2 && config->total_ns == original->total_ns);
    assert_true(config->longest_ns == original->longest_ns && config->longest_index == original->longest_index);
    assert_memory_equal(config->arguments.data, ARGUMENTS, sizeof ARGUMENTS);
    assert_memory_equal(config->memory_kinds.data, PINNED, sizeof PINNED);
    assert_memory_equal(config->extents, EXTENTS, sizeof EXTENTS);
    assert_true(config->first_ns == original->first_ns && config->shortest_ns == original->shortest_ns);
}

static void every_cut_and_every_changed_byte_is_refused(void **state)
{
    (void)state;
    Trace trace = sample();
    Bytes bytes = trace_encode(&arena, &trace);
    Error error;
    for (size_t at = 0; at < bytes.size; at++) {
        assert_false(decodes((Bytes){bytes.data, at}, &trace, &error));
        uint8_t *changed = arena_copy(&arena, bytes.data, bytes.size);
        changed[at] ^= 0x81;
        assert_false(decodes((Bytes){changed, bytes.size}, &trace, &error));
        assert_non_null(strstr(error.message, at < 8 ? "not a trace" : at < 12 ? "version" : "damaged"));
    }
    assert_false(decodes((Bytes){bytes.data, bytes.size + 1}, &trace, &error));
}

static void impossible_contents_are_refused_despite_a_good_checksum(void **state)
{
    (void)state;
    Error error;
    Trace far = sample(), odd = sample(), refused = sample(), read;
    far.kernels.items->parameters.items->offset = UINT32_MAX;
    assert_false(decodes(trace_encode(&arena, &far), &read, &error));
    odd.kernels.items->configs.items->memory_kinds.data = (const uint8_t[]){MEMORY_MANAGED + 1, MEMORY_NONE};
    assert_false(decodes(trace_encode(&arena, &odd), &read, &error));
    refused.kernels.items->configs.items->geometry.block[0] = 1u << 29;
    assert_true(decodes(trace_encode(&arena, &refused), &read, &error));
    assert_int_equal(read.kernels.items->configs.count, 0);
}

static void kernels_add_up_by_name_and_cubin_and_configs_by_memory(void **state)
{
    (void)state;
    TraceKernel all[] = {kernel_of("k", 2, PINNED, 500),
                         kernel_of("k", 1, ON_DEVICE, 100),
                         kernel_of("k", 1, PINNED, 300),
                         kernel_of("k", 1, PINNED, 200),
                         {.mangled_name = "never_launched"}};
    TraceKernelList merged = trace_merge(&arena, (TraceKernelList){all, COUNT_OF(all), COUNT_OF(all)});
    assert_int_equal(merged.count, 2);
    const TraceKernel *first = merged.items;
    assert_true(first->cubin_hash == 1 && first->launches == 9 && first->total_ns == 600 && first->configs.count == 2);
    const TraceConfig *costliest = first->configs.items;
    assert_true(costliest->total_ns == 500 && costliest->longest_index == 300 % 7);
    assert_true(costliest->first_ns == 300 / 2 && costliest->shortest_ns == 200 / 4);
    assert_int_equal(costliest->memory_kinds.data[0], MEMORY_PINNED);
}

static void each_rank_gets_a_path_of_its_own(void **state)
{
    (void)state;
    clearenv();
    assert_string_equal(rank_output_path(&arena, "a.json"), "a.json");
    assert_string_equal(rank_output_path(&arena, "%r-100%%-%x%"), "0-100%-%x%");
    setenv("SLURM_PROCID", "12", 1);
    assert_string_equal(rank_output_path(&arena, "a.json"), "a.json"); // a batch script, outside srun
    setenv("SLURM_STEP_NUM_TASKS", "16", 1);
    assert_string_equal(rank_output_path(&arena, "a.b/c.json"), "a.b/c.rank12.json");
    assert_string_equal(rank_output_path(&arena, "a.b/.c"), "a.b/.c.rank12");
    assert_string_equal(rank_output_path(&arena, "%r/a.json"), "12/a.json");
    assert_string_equal(rank_output_path(&arena, "%p.txt"), arena_format(&arena, "%d.txt", (int)getpid()));
    assert_string_equal(rank_output_path(&arena, "/dev/stderr"), "/dev/stderr");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_comes_back_as_it_was),
        cmocka_unit_test(every_cut_and_every_changed_byte_is_refused),
        cmocka_unit_test(impossible_contents_are_refused_despite_a_good_checksum),
        cmocka_unit_test(kernels_add_up_by_name_and_cubin_and_configs_by_memory),
        cmocka_unit_test(each_rank_gets_a_path_of_its_own),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
