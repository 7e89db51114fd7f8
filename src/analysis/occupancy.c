#include "analysis/occupancy.h"

#include "binary/arch.h"
#include "sass/instruction.h"

// The register file is split among four schedulers, and a warp takes whole units from one of them.
enum { SCHEDULERS = 4, SCHEDULER_REGISTERS = 16384, REGISTER_UNIT = 256 };

static uint32_t warps_of(uint32_t threads)
{
    return (uint32_t)MAX(round_up(threads, WARP_SIZE) / WARP_SIZE, 1);
}

Occupancy occupancy_of(const ArchFacts *arch, Demand demand)
{
    uint32_t warps = warps_of(demand.threads);
    uint64_t registers = round_up((uint64_t)MAX(demand.registers, 1) * WARP_SIZE, REGISTER_UNIT);
    uint64_t shared = round_up((uint64_t)demand.shared_bytes + arch->shared_reserved, arch->shared_unit);
    Occupancy occupancy = {.limits = {
                               [LIMITER_WARPS] = demand.threads > MAX_THREADS ? 0 : arch->max_warps / warps,
                               [LIMITER_BLOCKS] = arch->max_blocks,
                               [LIMITER_REGISTERS] = (uint32_t)(SCHEDULER_REGISTERS / registers * SCHEDULERS / warps),
                               [LIMITER_SHARED] = shared ? (uint32_t)(arch->shared_bytes / shared) : UINT32_MAX,
                           }};
    for (int limiter = 0; limiter < LIMITER_COUNT; limiter++)
        if (occupancy.limits[limiter] < occupancy.limits[occupancy.limiter])
            occupancy.limiter = (Limiter)limiter;
    occupancy.blocks = occupancy.limits[occupancy.limiter];
    occupancy.warps = occupancy.blocks * warps;
    occupancy.fraction = (double)occupancy.warps / arch->max_warps;
    return occupancy;
}

const char *limiter_name(Limiter limiter)
{
    static const char *const names[LIMITER_COUNT] = {"warps", "blocks", "registers", "shared memory"};
    return names[limiter];
}

uint32_t occupancy_registers_for(const ArchFacts *arch, uint32_t threads, uint32_t blocks)
{
    uint64_t warps = MIN((uint64_t)warps_of(threads) * MAX(blocks, 1), arch->max_warps);
    uint64_t each = SCHEDULER_REGISTERS / (round_up(warps, SCHEDULERS) / SCHEDULERS);
    return (uint32_t)MIN(each / REGISTER_UNIT * REGISTER_UNIT / WARP_SIZE, MAX_REGISTERS);
}

uint32_t occupancy_shared_for(const ArchFacts *arch, uint32_t blocks)
{
    uint32_t each = arch->shared_bytes / MAX(blocks, 1) / arch->shared_unit * arch->shared_unit;
    return each - MIN(each, arch->shared_reserved);
}
