#include "model/cost.h"

#include <math.h>

// How well the units work side by side, from 0 for not at all to 1.
static const double OVERLAP = 0.9;

// A dependent instruction starts so long after the one that it needs.
static const double CHAINED_CYCLES = 4;

const char *resource_name(Resource resource)
{
    static const char *const names[COST_PARTS] = {"instruction issue",
                                                  "the FP32 pipe",
                                                  "the integer pipe",
                                                  "the FP64 pipe",
                                                  "the special function unit",
                                                  "the tensor cores",
                                                  "the texture unit",
                                                  "TMA",
                                                  "L1 and shared memory",
                                                  "the SM's link to L2",
                                                  "shared memory's atomic unit",
                                                  "other",
                                                  "L2",
                                                  "DRAM",
                                                  "PCIe",
                                                  "L2's atomic unit",
                                                  "the lock",
                                                  "instructions",
                                                  "memory",
                                                  "barriers"};
    return names[resource];
}

double sector_cycles(const Gpu *gpu, double bandwidth)
{
    return SECTOR_BYTES * gpu->sms * gpu->clock_ghz / bandwidth;
}

double cost_time(Cost cost)
{
    return cost_part(cost, cost);
}

double cost_latency(Cost cost)
{
    return MAX(cost.cycles[WAIT_INSTRUCTIONS], 0) + MAX(cost.cycles[WAIT_MEMORY], 0) +
           MAX(cost.cycles[WAIT_BARRIERS], 0);
}

double cost_part(Cost total, Cost part)
{
    double squares = 0, products = 0, sum = 0;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        double all = MAX(total.cycles[resource], 0), own = MAX(part.cycles[resource], 0);
        squares += all * all;
        products += all * own;
        sum += own;
    }
    return squares > 0 ? OVERLAP * products / sqrt(squares) + (1 - OVERLAP) * sum : 0;
}

static double plain_share(Cost total, Cost saved)
{
    double before = cost_time(total);
    cost_add(&total, saved, -1);
    return fmin(fmax(1 - cost_time(total) / before, 0), 0.99);
}

// Arithmetic is work even where memory hides it.
double cost_share(Cost total, Cost saved)
{
    double of_all = plain_share(total, saved);
    for (Resource unit = RESOURCE_PORT; unit < RESOURCE_COUNT; unit++)
        total.cycles[unit] = saved.cycles[unit] = 0;
    return fmax(of_all, (of_all + plain_share(total, saved)) / 2);
}

Cost cost_of_instructions(const Gpu *gpu, double count)
{
    return (Cost){{[RESOURCE_ISSUE] = (float)(count * ISSUE_CYCLES),
                   [RESOURCE_INTEGER] = (float)(count * WARP_SIZE / gpu->rate.integer / 2),
                   [WAIT_INSTRUCTIONS] = (float)(count * CHAINED_CYCLES)}};
}

Cost cost_on_chip(Cost cost, double factor)
{
    Cost part = {0};
    cost_add(&part, cost, factor);
    part.cycles[RESOURCE_DRAM] = part.cycles[WAIT_MEMORY] = 0;
    return part;
}
