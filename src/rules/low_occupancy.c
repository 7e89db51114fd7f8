// Too few warps at a time to hide the wait for memory.
#include "rules/rule.h"
#include "rules/tensor.h"

// Above the first nothing is said; above the second, only a note.
static const double NOTE_OCCUPANCY = 0.5, WARNING_OCCUPANCY = 0.34;

// Addresses, and alignment, take some registers beyond the values that are live.
enum { REGISTER_MARGIN = 6 };

// A block that is too small is best made this large.
enum { GOOD_BLOCK_WARPS = 8 };

// The blocks that would fit if the limiter were eased: for registers, by one step.
static uint32_t blocks_within_reach(const Check *check)
{
    const Occupancy *occupancy = &check->estimate->occupancy;
    uint32_t blocks = occupancy->limits[LIMITER_WARPS];
    for (int limiter = 0; limiter < LIMITER_COUNT; limiter++)
        if (limiter != (int)occupancy->limiter && (limiter != LIMITER_CARVEOUT || occupancy->limiter != LIMITER_SHARED))
            blocks = MIN(blocks, occupancy->limits[limiter]);
    return occupancy->limiter == LIMITER_REGISTERS ? MIN(blocks, 2 * occupancy->blocks) : blocks;
}

static const char *advise_on_registers(const Check *check)
{
    const Analysis *analysis = check->analysis;
    uint32_t cap = occupancy_registers_for(check->estimate->arch, check->estimate->demand.threads,
                                           check->estimate->occupancy.blocks + 1);
    unsigned live = liveness_peak(analysis->liveness);
    if (live + REGISTER_MARGIN <= cap)
        return SAY(
            "at most %u values are live at once, so try __launch_bounds__(%u, %u), which caps the registers at %u",
            live, check->estimate->demand.threads, check->estimate->occupancy.blocks + 1, cap);
    return SAY("keep fewer values alive at once: less unrolling, a smaller tile for each thread, or a rare heavy path "
               "in a kernel of its own. Another block fits at %u registers, but do not just cap them: up to %u values "
               "are live at once, so it would spill",
               cap, live);
}

static void describe(const Check *check, Finding *finding)
{
    const Analysis *analysis = check->analysis;
    const Demand *demand = &check->estimate->demand;
    const char *cause = SAY("a block has only %u thread%s, and at most %u blocks fit", demand->threads,
                            plural(demand->threads), check->estimate->arch->max_blocks);
    finding->fix = "use blocks of 128 or 256 threads";
    if (check->estimate->occupancy.limiter == LIMITER_REGISTERS) {
        cause = SAY("each thread takes %u registers", demand->registers);
        finding->fix = advise_on_registers(check);
    } else if (check->estimate->occupancy.limiter == LIMITER_SHARED) {
        uint32_t half = (check->estimate->arch->max_warps / 2 + analysis->config.warps - 1) / analysis->config.warps;
        cause = SAY("each block of %u threads takes %s of shared memory", demand->threads,
                    describe_bytes(check, demand->shared_bytes));
        finding->fix = SAY("size the shared arrays for what a block really uses (%s allows 50%% occupancy), or let "
                           "more threads share them",
                           describe_bytes(check, occupancy_shared_for(check->estimate->arch, half)));
    } else if (check->estimate->occupancy.limiter == LIMITER_CARVEOUT) {
        cause = SAY("the kernel prefers a shared memory carve-out of %u%%", demand->carveout - 1);
        finding->fix = "drop the cudaFuncAttributePreferredSharedMemoryCarveout or cudaFuncCachePreferL1 setting, so "
                       "that the driver chooses";
    } else if (check->estimate->occupancy.limiter == LIMITER_BARRIERS) {
        cause = SAY("each block takes %u of the SM's %u barriers", demand->barriers, check->estimate->arch->barriers);
        finding->fix = "number the named barriers from 1 up, as constants: a block takes all up to the highest, and "
                       "all 16 for one that is chosen at run time";
    }
    finding->message = SAY("occupancy is %.0f%%, because %s", 100 * check->estimate->occupancy.fraction, cause);
    finding->evidence =
        SAY("%u of %u warps fit on an SM", check->estimate->occupancy.warps, check->estimate->arch->max_warps);
    state_number(check, finding, "warps", check->estimate->occupancy.warps);
    state_number(check, finding, "max_warps", check->estimate->arch->max_warps);
    state_text(check, finding, "limiter", check->diagnosis->occupancy_limiter);
    finding->why = "a load from global memory takes hundreds of cycles, which the GPU fills by running other warps. "
                   "This kernel does too little between loads for so few warps to cover the wait.";
}

// Whether blockIdx reaches an address, a stored value or a call. If it is only tested, as in `if (blockIdx.x == 0)`,
// the kernel is not one to be launched with enough blocks to fill the GPU.
static bool blocks_share_the_work(const Check *check)
{
    const Analysis *analysis = check->analysis;
    EACH (Block *, block, analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; i < (*block)->end; i++) {
            const Instruction *in = instruction_at(check, i);
            if (instruction_info(in)->unit != UNIT_MEMORY && in->operation != OP_CALL)
                continue;
            EACH (const Use, use, analysis->ssa->uses[i])
                if (!register_is_predicate(use->reg) &&
                    warp_number(analysis->warp, use->value, *block).sum->origins & ORIGIN_BLOCK)
                    return true;
        }
    return false;
}

// As in a tiled product, whose accumulators are what saves it loads.
static bool mostly_multiplies(const Check *check)
{
    double products = 0;
    for (uint32_t i = 0; i < check->kernel->code.count; i++)
        if (is_fma(instruction_at(check, i)))
            products += cost_at(check, i).cycles[RESOURCE_ISSUE];
    return products > check->estimate->costs->total.cycles[RESOURCE_ISSUE] / 2;
}

void rule_low_occupancy(Check *check)
{
    const Analysis *analysis = check->analysis;
    const Occupancy *occupancy = &check->estimate->occupancy;
    if (check->kernel->is_device_function || !analysis->config.has_blocks || !occupancy->blocks ||
        occupancy->fraction > NOTE_OCCUPANCY || occupancy->limiter == LIMITER_WARPS ||
        occupancy->limiter == LIMITER_VIRTUAL_RESOURCES)
        return;
    if (uses_tensor_cores(check) && loads_with_tma(check)) // its stages hide the loads, and not other warps
        return;
    Workload after = check->estimate->work;
    after.resident = MAX(blocks_within_reach(check), occupancy->blocks);
    if (occupancy->limiter == LIMITER_BLOCKS) {
        double larger = GOOD_BLOCK_WARPS / after.block_warps;
        after.blocks /= larger;
        after.resident /= larger;
        after.block_warps = GOOD_BLOCK_WARPS;
    }
    double share = saving_of(check, &after);
    if (share < WARNING_SHARE || !blocks_share_the_work(check))
        return;
    // Registers limit any block alike; the other limits depend on its size.
    bool knows_enough =
        analysis->config.is_exact || analysis->config.is_bound || occupancy->limiter == LIMITER_REGISTERS;
    bool is_low = occupancy->fraction <= WARNING_OCCUPANCY || occupancy->limiter == LIMITER_BLOCKS;
    // Registers are often spent on purpose, on loads in flight or a tile, in kernels with few blocks anyway.
    bool may_be_meant = uses_tensor_cores(check) || (occupancy->limiter == LIMITER_REGISTERS &&
                                                     (!launch_is_watched(check) || mostly_multiplies(check)));
    Finding *finding = report_at(check, kernel_location(check->kernel),
                                 knows_enough && is_low && !may_be_meant ? share : MIN(share / 4, WARNING_SHARE));
    describe(check, finding);
}
