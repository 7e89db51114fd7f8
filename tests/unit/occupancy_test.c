// Checks the occupancy calculation against the toolkit's own header.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cuda_occupancy.h>

#include "analysis/occupancy.h"
#include "base/list.h"

// Threads and kilobytes of shared memory a multiprocessor, from the CUDA programming guide.
static const struct {
    int sm, threads, shared;
} devices[] = {{75, 1024, 64},   {80, 2048, 164},  {86, 1536, 100},  {87, 1536, 164},  {89, 1536, 100}, {90, 2048, 228},
               {100, 2048, 228}, {103, 2048, 228}, {110, 1536, 228}, {120, 1536, 100}, {121, 1536, 100}};

static cudaOccResult ask_toolkit(size_t device, Demand demand)
{
    size_t shared = (size_t)devices[device].shared * 1024, reserved = devices[device].sm >= 80 ? 1024 : 0;
    cudaOccDeviceProp properties = {devices[device].sm / 10,
                                    devices[device].sm % 10,
                                    1024,
                                    devices[device].threads,
                                    65536,
                                    65536,
                                    32,
                                    49152,
                                    shared,
                                    100,
                                    shared - reserved,
                                    reserved};
    cudaOccFuncAttributes attributes = {.maxThreadsPerBlock = 1024,
                                        .numRegs = (int)demand.registers,
                                        .numBlockBarriers = 1,
                                        .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                        .maxDynamicSharedSizeBytes = shared - reserved};
    cudaOccDeviceState state = {CACHE_PREFER_NONE, SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result = {0};
    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &attributes, &state,
                                                             (int)demand.threads, demand.shared_bytes),
                     CUDA_OCC_SUCCESS);
    return result;
}

static void agrees_with_the_toolkit(void **state)
{
    (void)state;
    static const uint32_t threads[] = {1, 32, 33, 64, 96, 128, 160, 256, 384, 500, 768, 1024};
    static const uint32_t shared[] = {0, 1, 1200, 4096, 12000, 22000, 32768, 49152, 60000};
    static const unsigned flags[LIMITER_COUNT] = {OCC_LIMIT_WARPS, OCC_LIMIT_BLOCKS, OCC_LIMIT_REGISTERS,
                                                  OCC_LIMIT_SHARED_MEMORY};
    for (size_t device = 0; device < COUNT_OF(devices); device++)
        for (size_t t = 0; t < COUNT_OF(threads); t++)
            for (size_t s = 0; s < COUNT_OF(shared); s++)
                for (uint32_t registers = 1; registers <= 255; registers++) {
                    Demand demand = {threads[t], registers, shared[s]};
                    Occupancy ours = occupancy_of(arch_facts(devices[device].sm), demand);
                    cudaOccResult theirs = ask_toolkit(device, demand);
                    if ((int)ours.blocks != theirs.activeBlocksPerMultiprocessor ||
                        !(theirs.limitingFactors & flags[ours.limiter]))
                        fail_msg("sm_%d, %u threads, %u registers, %u bytes: %u blocks, not %d", devices[device].sm,
                                 demand.threads, registers, demand.shared_bytes, ours.blocks,
                                 theirs.activeBlocksPerMultiprocessor);
                }
}

static void limits_are_the_largest_that_fit(void **state)
{
    (void)state;
    const ArchFacts *arch = arch_facts(90);
    for (uint32_t blocks = 2; blocks <= 8; blocks++) {
        uint32_t registers = occupancy_registers_for(arch, 256, blocks), shared = occupancy_shared_for(arch, blocks);
        assert_true(occupancy_of(arch, (Demand){256, registers, shared}).blocks >= blocks);
        assert_true(occupancy_of(arch, (Demand){256, registers + 1, 0}).blocks < blocks);
        assert_true(occupancy_of(arch, (Demand){256, 1, shared + 1}).blocks < blocks);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_the_toolkit),
                                       cmocka_unit_test(limits_are_the_largest_that_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
