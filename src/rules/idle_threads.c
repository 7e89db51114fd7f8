// Blocks or lanes that are launched and have nothing to do.
#include <math.h>

#include "rules/rule.h"

// Packing the lanes into fewer warps takes about half of them to be idle.
static const double MOST_USED = 0.55;

static void report_empty_blocks(Check *check)
{
    Workload after = check->estimate->work;
    double all = after.blocks + after.empty_blocks;
    after.empty_blocks = 0;
    Finding *finding = report_at(check, kernel_location(check->kernel), saving_of(check, &after));
    finding->message = SAY("only %.0f of the %.0f blocks have any work", after.blocks, all);
    finding->evidence = "the others leave before they touch memory";
    state_number(check, finding, "blocks", all);
    state_number(check, finding, "working_blocks", after.blocks);
    finding->why = "an SM takes as long to start a block that has nothing to do as any other.";
    finding->fix =
        "size the grid as (n + threads - 1) / threads, where n is the number of elements and threads those of a block";
}

// The line is that of the loop that the data ends, if there is one.
static void report_uneven_blocks(Check *check)
{
    const Loop *longest = NULL;
    EACH (Loop *, loop, check->analysis->cfg->loops)
        if ((*loop)->is_up_to_data && (!longest || (*loop)->header->frequency * (*loop)->instructions >
                                                       longest->header->frequency * longest->instructions))
            longest = *loop;
    Workload after = check->estimate->work;
    after.longest = 1;
    Finding *finding =
        report_at(check, longest ? location_at(check, longest->latch->end - 1) : kernel_location(check->kernel),
                  saving_of(check, &after));
    finding->message = "a few blocks have most of the work, and the rest of the GPU waits for them";
    finding->evidence =
        SAY("the busiest block executes %.0f times the instructions of the average one", check->estimate->work.longest);
    state_number(check, finding, "longest_block", check->estimate->work.longest);
    finding->why = "a launch ends with its last block, and a block runs on one SM however many are free.";
    finding->fix = "cut the long items into pieces of about the average size, and give each piece a block; or at least "
                   "start the longest first";
}

// The same work in fewer, full warps, each of which moves as much memory as several did.
static Workload packed(const Check *check, double used)
{
    Workload after = check->estimate->work;
    after.blocks = fmax(after.blocks * used, 1);
    for (Resource unit = RESOURCE_L1; unit < RESOURCE_COUNT; unit++)
        after.warp.cycles[unit] /= (float)used;
    after.warp.cycles[RESOURCE_L1] =
        check->estimate->work.warp.cycles[RESOURCE_L1] + after.warp.cycles[RESOURCE_PORT] / 2;
    return after;
}

static void report_idle_lanes(Check *check, double used, uint32_t widest)
{
    const LaunchConfig *config = &check->analysis->config;
    Group *group = group_of(check, CAUSE(0));
    blame(check, group, widest, (Cost){0});
    Workload after = packed(check, used);
    Finding *finding = report_change(check, group, &after);
    bool is_tiny = config->threads < WARP_SIZE && used * WARP_SIZE > config->threads - 1;
    finding_doubt(finding,
                  check->rests_on_guesses && !is_tiny ? "the data decides what much of the kernel does" : NULL);
    finding->message = is_tiny ? SAY("a block has only %u thread%s, so most lanes of its warp are idle",
                                     config->threads, plural(config->threads))
                               : SAY("only %.0f%% of the launched threads have any work", 100 * used);
    finding->evidence =
        SAY("%s, on %.3g of a warp's 32 lanes, and nothing uses more", count_mnemonics(check, group), used * WARP_SIZE);
    state_number(check, finding, "lanes", used * WARP_SIZE);
    finding->why = "a warp takes as long over an instruction with one lane as with 32, and an idle thread holds its "
                   "place on the SM.";
    finding->fix =
        is_tiny ? "use blocks of 128 or 256 threads, each with an element of its own"
                : "fit the launch to the work: make blockDim.x no longer than a row and put more rows in a block, "
                  "or number the elements that have work and launch one thread for each";
}

void rule_idle_threads(Check *check)
{
    const Estimate *estimate = check->estimate;
    const LaunchConfig *config = &check->analysis->config;
    if (!estimate->counts->is_sampled)
        return;
    if (estimate->work.empty_blocks >= estimate->work.blocks)
        report_empty_blocks(check);
    if (estimate->observed && estimate->observed->longest_block >= UNEVEN_BLOCKS)
        report_uneven_blocks(check);
    double used = estimate->counts->lane_use;
    if (config->has_blocks && used <= MOST_USED && estimate->counts->widest)
        report_idle_lanes(check, used, estimate->counts->widest->index);
}
