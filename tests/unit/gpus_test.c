// Checks that each file of src/model/gpus describes a possible GPU, and that a card's name finds it.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // base/error.h has its own

#include "model/gpu.h"

#define EXPECT(condition) expect(gpu, condition, #condition)
#define WITHIN(field, least, most) EXPECT(gpu->field >= (least) && gpu->field <= (most))

static void expect(const Gpu *gpu, bool is_true, const char *condition)
{
    if (!is_true)
        print_error("%s: not %s\n", gpu->name, condition);
    assert_true(is_true);
}

static void check_rates(const Gpu *gpu)
{
    EXPECT(arch_is_supported((Arch){.sm = (uint16_t)gpu->sm}));
    WITHIN(sms, 16, 256);
    WITHIN(clock_ghz, 1, 3);
    WITHIN(rate.fp32, 60, 128);
    WITHIN(rate.integer, 60, 128);
    WITHIN(rate.fp64, 1, 64);
    WITHIN(rate.special, 8, 32);
    WITHIN(rate.tensor, 256, 4096);
    WITHIN(rate.texture, 1, 8);
    WITHIN(rate.memory, 16, 32);
}

static void check_memory(const Gpu *gpu)
{
    WITHIN(l1_bytes, 64 << 10, 256 << 10);
    WITHIN(l2_bytes, 1 << 20, 256 << 20);
    WITHIN(port_bytes, 16, 128);
    WITHIN(bandwidth.dram, 0.7 * gpu->dram_peak, gpu->dram_peak);
    WITHIN(bandwidth.l2_read, gpu->bandwidth.dram, gpu->port_bytes * gpu->sms * gpu->clock_ghz);
    WITHIN(bandwidth.l2_write, 0.7 * gpu->bandwidth.dram, gpu->bandwidth.l2_read);
    WITHIN(bandwidth.pcie, 8, 64);
    WITHIN(atomic_ns.address, 0.3, 10);
    WITHIN(atomic_ns.line, 0.9 * gpu->atomic_ns.address, 32 * gpu->atomic_ns.address);
    WITHIN(atomic_ns.spread, 0.001, gpu->atomic_ns.address / 4);
    WITHIN(shared_atomic_cycles, 0.5, 8);
}

static void check_latencies(const Gpu *gpu)
{
    WITHIN(latency.special, 10, 60);
    WITHIN(latency.fp64, 4, 100);
    WITHIN(latency.tensor, 10, 60);
    WITHIN(latency.shuffle, 10, 60);
    WITHIN(latency.constant, 10, 60);
    WITHIN(latency.shared, 10, gpu->latency.l1);
    WITHIN(latency.texture, gpu->latency.l1, gpu->latency.l2);
    WITHIN(latency.l2, 150, gpu->latency.dram);
    WITHIN(latency.pcie, gpu->latency.dram, 10000);
    WITHIN(latency.atomic, 150, 1500);
    WITHIN(latency.fence, 150, 2000);
    WITHIN(latency.barrier, 10, 100);
    WITHIN(latency.branch, 1, 40);
    WITHIN(launch_us, 0.3, 5);
    WITHIN(block_cycles, 30, 500);
    WITHIN(warp_cycles, 1, gpu->block_cycles);
}

static void every_gpu_is_possible(void **state)
{
    (void)state;
    for (size_t i = 0; gpu_at(i); i++) {
        check_rates(gpu_at(i));
        check_memory(gpu_at(i));
        check_latencies(gpu_at(i));
        assert_ptr_equal(gpu_named(gpu_at(i)->name), gpu_at(i));
    }
}

static const char *name_of(const Gpu *gpu)
{
    return gpu ? gpu->name : "none";
}

static void the_drivers_names_are_known(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"Tesla T4", "T4"},
        {"NVIDIA A100-SXM4-80GB", "A100"},
        {"NVIDIA L4", "L4"},
        {"NVIDIA GeForce RTX 3090", "RTX 3090"},
        {"NVIDIA GeForce RTX 4090", "RTX 4090"},
        {"NVIDIA GeForce RTX 5090", "RTX 5090"},
        {"NVIDIA H100 80GB HBM3", "H100"},
        {"h200", "H200"},
        {"NVIDIA B200", "B200"},
        {"NVIDIA L40S", "none"},
        {"NVIDIA T400", "none"},
        {"NVIDIA RTX A1000", "none"},
        {"", "none"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_string_equal(name_of(gpu_named(names[i][0])), names[i][1]);
}

static void each_architecture_has_a_usual_gpu(void **state)
{
    (void)state;
    static const struct {
        uint16_t sm;
        const char *name;
    } usual[] = {{75, "T4"},    {80, "A100"},  {86, "RTX 3090"}, {87, "RTX 3090"},  {89, "RTX 4090"}, {90, "H100"},
                 {100, "B200"}, {103, "B200"}, {107, "B200"},    {120, "RTX 5090"}, {121, "RTX 5090"}};
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
        assert_string_equal(name_of(gpu_for((Arch){.sm = usual[i].sm})), usual[i].name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_gpu_is_possible),
                                       cmocka_unit_test(the_drivers_names_are_known),
                                       cmocka_unit_test(each_architecture_has_a_usual_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
