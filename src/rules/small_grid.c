// Too few blocks or threads to fill the GPU.
#include <math.h>

#include "analysis/loop_kind.h"
#include "model/latency.h"
#include "rules/rule.h"

// Beyond so many waves, a poor last one hardly shows. No fix asks for more.
enum { ENOUGH_WAVES = 4 };

// A thread should keep a few iterations, to pay for its start and for combining results.
enum { FEWEST_ITERATIONS = 2 };

// Where no change to the kernel would help, the finding only explains the limit, and this ranks it.
static const double NOMINAL_SHARE = WARNING_SHARE / 2;

// The outermost loops that more threads could share.
typedef struct Spreadable {
    Cost cost;
    const Loop *main;
    LoopKind kind;
} Spreadable;

static bool adapts_to_grid(LoopKind kind)
{
    return kind == LOOP_GRID_STRIDE || kind == LOOP_WORK_QUEUE;
}

static Spreadable find_spreadable(const Check *check)
{
    Spreadable found = {0};
    double most = LEAST_SHARE * cost_latency(check->estimate->work.warp);
    const double least = most;
    EACH (Loop *, at, check->analysis->cfg->loops) {
        const Loop *loop = *at;
        if (loop->parent || is_in_callee(check, loop->header->first) || !(loop->header->frequency > 0))
            continue;
        Cost cost = cost_of_loop(check, loop);
        LoopKind kind = cost_latency(cost) > least ? loop_kind(check->scratch, check->analysis, loop) : LOOP_SERIAL;
        if (kind == LOOP_SERIAL)
            continue;
        cost_add(&found.cost, cost, 1);
        if (cost_latency(cost) > most) {
            most = cost_latency(cost);
            found.main = loop;
            found.kind = kind;
        }
    }
    return found;
}

// Blocks that wait for each other, as at a grid barrier, would hang unless all of them run at once.
static double most_waves(const Check *check)
{
    EACH (Access *, access, check->analysis->accesses->all)
        if (access_spins(check->analysis, *access))
            return 1;
    return ENOUGH_WAVES;
}

// The loops' work is shared out, and each new thread repeats the rest.
static Workload best_spread(const Check *check, const Spreadable *loops)
{
    Workload now = check->estimate->work, best = now;
    double iterations =
        loops->main->has_known_iterations || !adapts_to_grid(loops->kind) ? loops->main->iterations : INFINITY;
    double most = fmin(iterations / (adapts_to_grid(loops->kind) ? 1 : FEWEST_ITERATIONS),
                       most_waves(check) / check->estimate->prediction.waves);
    for (int power = 1; ldexp(1, power) <= most; power++) {
        Workload after = now;
        after.blocks = ldexp(now.blocks, power);
        after.longest = 1;
        cost_add(&after.warp, loops->cost, ldexp(1, -power) - 1);
        best = saving_of(check, &after) > saving_of(check, &best) + LEAST_SHARE ? after : best;
    }
    return best;
}

// Threads that share nothing can be dealt out to the SMs in smaller blocks.
static Workload best_split(const Check *check)
{
    Workload best = check->estimate->work, after = best;
    bool cooperates =
        check->kernel->info->barriers || check->estimate->demand.shared_bytes || !check->analysis->config.has_blocks;
    while (!cooperates && after.block_warps >= 2) {
        after.block_warps /= 2;
        after.blocks *= 2;
        after.resident = fmin(2 * after.resident, check->estimate->arch->max_blocks);
        best = saving_of(check, &after) > saving_of(check, &best) + WARNING_SHARE / 2 ? after : best;
    }
    return best;
}

static const char *describe_grid(const Check *check)
{
    const Estimate *estimate = check->estimate;
    double blocks = estimate->work.blocks, waves = estimate->prediction.waves;
    if (blocks == 1)
        return "one block does all the work";
    if (blocks < check->gpu->sms)
        return SAY("%.0f blocks leave %.0f of %u SMs idle", blocks, check->gpu->sms - blocks, check->gpu->sms);
    if (waves <= 1)
        return SAY("%.0f blocks are only %.0f%% of those that the GPU can run at once", blocks, 100 * waves);
    return SAY("%.0f blocks are %.2f waves, so the last one leaves most of the GPU idle", blocks, waves);
}

static const char *launch_place(const Check *check)
{
    const Launch *launch = check->analysis->launch;
    return launch->file ? SAY("; the launch is at %s:%u", launch->file, launch->line) : "";
}

// Whether neighbouring threads use neighbouring elements there already.
static bool is_coalesced(const Check *check, const Loop *loop)
{
    double sectors = 0, least = 0;
    EACH (Access *, access, check->analysis->accesses->all)
        if (loop_contains(loop, (*access)->block->loop)) {
            sectors += count_at(check, (*access)->index)->sectors;
            least += count_at(check, (*access)->index)->least_sectors;
        }
    return sectors <= 2 * least;
}

static const char *advise_on_loop(const Check *check, const Spreadable *loops, const Workload *after)
{
    double factor = after->blocks / check->estimate->work.blocks;
    if (adapts_to_grid(loops->kind))
        return SAY("launch about %.0f blocks, sized by the GPU's multiProcessorCount or by the data: the loop shares "
                   "its work out by itself. Any array with an entry for each block or thread must grow too",
                   after->blocks);
    if (loops->kind == LOOP_INDEPENDENT)
        return SAY("the iterations are independent, if the arrays do not overlap: spread them over about %.0f times as "
                   "many blocks, with another axis of the grid",
                   factor);
    if (loops->kind == LOOP_SCATTER)
        return SAY("spread the iterations over about %.0f times as many blocks, and make each += to global memory an "
                   "atomicAdd, since two may meet. A sum of floats will round differently",
                   factor);
    if (is_coalesced(check, loops->main))
        return SAY("split the loop's range over about %.0f times as many blocks, and combine their sums or flags by "
                   "atomics or in a second kernel. A sum of floats will round differently",
                   factor);
    return "give each of these loops a whole warp or block, with neighbouring threads on neighbouring iterations, and "
           "combine their parts (__shfl_down_sync or cub::BlockReduce). A sum of floats will round differently";
}

static Finding *report_loop(Check *check, const Spreadable *loops, const Workload *after)
{
    Group *group = group_of(check, CAUSE(0));
    blame(check, group, loops->main->latch->end - 1, (Cost){0});
    Finding *finding = report_change(check, group, after);
    finding->message = SAY("%s, while each thread goes through a long loop", describe_grid(check));
    finding->evidence = loops->main->has_known_iterations
                            ? SAY("the compiled loop runs %.0f times", loops->main->iterations)
                            : "the loop's length is not known";
    finding->fix = SAY("%s%s", advise_on_loop(check, loops, after), launch_place(check));
    if (loops->main->has_known_iterations)
        state_number(check, finding, "iterations", loops->main->iterations);
    // A measured time that is far above a launch's own shows that there is work to share.
    bool is_long = check->estimate->measured_us >= check->estimate->prediction.us / MODEL_ERROR;
    finding_doubt(finding, loops->main->has_known_iterations || is_long ? NULL : "the loop's length is a guess");
    return finding;
}

static Finding *report_launch(Check *check, double share, const char *advice)
{
    Finding *finding = report_at(check, kernel_location(check->kernel), share);
    finding->message = describe_grid(check);
    finding->evidence = SAY("%.0f threads have work", check->estimate->work.blocks * check->analysis->config.threads);
    finding->fix = SAY("%s%s", advice, launch_place(check));
    return finding;
}

void rule_small_grid(Check *check)
{
    const Estimate *estimate = check->estimate;
    if (!(estimate->counts->blocks > 0) || check->kernel->is_device_function ||
        estimate->prediction.waves >= ENOUGH_WAVES || check->diagnosis->limit.kind == LIMIT_LAUNCH)
        return;
    Spreadable loops = find_spreadable(check);
    Workload spread = loops.main ? best_spread(check, &loops) : estimate->work, split = best_split(check);
    double by_spread = saving_of(check, &spread), by_split = saving_of(check, &split);
    if (fmax(by_spread, by_split) < WARNING_SHARE && check->diagnosis->limit.kind != LIMIT_THREADS)
        return;
    Finding *finding = NULL;
    if (loops.main && by_spread > fmax(by_split, NOMINAL_SHARE)) {
        finding = report_loop(check, &loops, &spread);
    } else if (by_split > NOMINAL_SHARE) {
        finding = report_launch(check, by_split,
                                SAY("use blocks of %.0f threads, and %.0f times as many, so that more SMs get one. "
                                    "Each thread must work out its index from blockDim",
                                    ceil(split.block_warps) * WARP_SIZE, split.blocks / estimate->work.blocks));
    } else {
        finding = report_launch(check, NOMINAL_SHARE,
                                "give each launch more threads: join launches that do not depend on each other into "
                                "one, or run them in streams of their own");
        finding->is_nominal = true;
    }
    state_number(check, finding, "working_blocks", estimate->work.blocks);
    state_number(check, finding, "sms", check->gpu->sms);
    state_number(check, finding, "waves", estimate->prediction.waves);
    finding->why = "a block runs on one SM, and an SM hides each warp's waits behind its other warps. With so few, "
                   "most of the GPU has nothing to do.";
}
