// Atomics from many threads on few addresses.
#include "rules/rule.h"

// A larger table spreads the queue well enough, and would not fit shared memory.
enum { MOST_BINS = 8192, FEWEST_LANES = 8 };

static const char *const PRIVATE_TABLE =
    "give each block its own copy of the table in shared memory, let it handle many elements, "
    "and add the copy to the global table once at the end";

static double count_targets(const Check *check, const Access *access)
{
    double targets = counts_targets(check->estimate->counts, access);
    return targets <= MOST_BINS ? targets : 0;
}

static bool is_one_address(const Access *access)
{
    // A warp mostly shares the quotient of its index by a run-time length, as in a sum for each row.
    unsigned origins = access->address.sum->origins;
    return access->spread == SPREAD_UNIFORM && (!(origins & ORIGIN_TYPICAL) || origins & ORIGIN_QUOTIENT);
}

// Lanes that each add to their own entry, once, are how a block hands in its private table: the cure, not the problem.
static bool hands_in_table(const Access *access)
{
    const Loop *loop = access->block->loop;
    return access->spread != SPREAD_DATA && access->footprint.addresses == __builtin_popcount(access->lanes) &&
           (!loop || access->moving == loop);
}

// The compiler or the code has summed the warp's values, and elects a lane to send the total.
static bool is_aggregated(const Check *check, const Access *access)
{
    const Count *count = count_at(check, access->index);
    if (check->estimate->counts->is_observed && count->executions > 0.5 && count->lanes < 2 * count->executions)
        return true;
    const Instruction *total = ssa_producer(check->analysis->ssa, access_value_sent(check->analysis->ssa, access));
    return __builtin_popcount(access->lanes) == 1 && total &&
           (total->operation == OP_REDUX || total->operation == OP_POPC);
}

// Whether a value is a real number that was rounded to a whole one a few steps before, as a histogram's bin is.
static bool is_binned(const Check *check, ValueId value, unsigned steps)
{
    const Ssa *ssa = check->analysis->ssa;
    const Instruction *in = ssa_producer(ssa, value);
    if (!in || in->operation == OP_F2I || !steps || instruction_info(in)->unit == UNIT_MEMORY)
        return in && in->operation == OP_F2I;
    UseList uses = ssa->uses[in - check->kernel->code.items];
    EACH (const Use, use, uses)
        if (is_binned(check, use->value, steps - 1))
            return true;
    return false;
}

// Nothing tells how many bins there are, so the model has no queue to price.
static bool may_have_few_bins(const Check *check, const Access *access)
{
    enum { STEPS = 4 }; // a clamp, and the address
    return !check->estimate->counts->is_observed && access->spread == SPREAD_DATA && access->space != SPACE_SHARED &&
           !access->block->is_rare && !has_modifier(access->in, MOD_CAS) &&
           !(counts_targets(check->estimate->counts, access) > 0) &&
           is_binned(check,
                     ssa_use(check->analysis->ssa, access->index, instruction_find(access->in, OPERAND_MEMORY)->reg),
                     STEPS);
}

// A replay has seen many lanes of a warp meet at one address, wherever the other warps go.
static bool lanes_collide(const Check *check, const Access *access)
{
    const Count *count = count_at(check, access->index);
    double lines = MAX(count->lines, count->executions);
    return check->estimate->counts->is_observed && count->followed > 0 && count->turns >= FEWEST_LANES * lines;
}

// Nothing was counted, but a replay that is as fast on half of the SMs has shown a queue.
static bool queues_unseen(const Check *check, const Access *access)
{
    const Observed *observed = check->estimate->observed;
    return observed && observed->half_ratio > 0 && check->diagnosis->limit.kind == LIMIT_ATOMICS &&
           access->spread == SPREAD_DATA && access->space != SPACE_SHARED && !(count_targets(check, access) > 0);
}

// Combined first, the lanes send one atomic where they sent 32; a block that keeps its own table sends fewer still.
static void examine(Check *check, const Access *access)
{
    if (may_have_few_bins(check, access)) {
        blame(check, group_of(check, CAUSE(UINT64_MAX, 1)), access->index, (Cost){0});
        return;
    }
    double targets = count_targets(check, access);
    bool is_counted = check->estimate->counts->is_observed; // so a queue is real, however well it is meant
    bool is_summed = is_aggregated(check, access) && targets > 0 && targets < 2 && access->space != SPACE_SHARED &&
                     (is_counted || !access->depends_on_data);
    bool is_crowded = __builtin_popcount(access->lanes) >= FEWEST_LANES && !has_modifier(access->in, MOD_POPC) &&
                      (is_one_address(access) || lanes_collide(check, access) || queues_unseen(check, access) ||
                       (access->space != SPACE_SHARED && targets > 0 && (is_counted || !hands_in_table(access))));
    if ((!is_summed && !is_crowded) || has_modifier(access->in, MOD_CAS) || access->block->is_rare)
        return;
    Cost queue = {0};
    for (Resource unit = RESOURCE_SHARED_ATOMIC; unit < RESOURCE_COUNT; unit++)
        queue.cycles[unit] =
            unit == RESOURCE_DRAM ? 0 : cost_at(check, access->index).cycles[unit] * (1 - 1.F / WARP_SIZE);
    Cause cause = is_summed ? CAUSE(UINT64_MAX)
                            : CAUSE(access->space == SPACE_SHARED, is_one_address(access), access->depends_on_data);
    blame(check, group_of(check, cause), access->index, queue);
}

static void report_queue(Check *check, const Group *group)
{
    const Access *access = access_at(check, group->worst);
    const char *space = access->space == SPACE_SHARED ? "shared" : "global";
    Finding *finding = report(check, group);
    bool is_borne_out = check->estimate->counts->is_observed ||
                        (check->diagnosis->limit.is_measured && check->diagnosis->limit.kind == LIMIT_ATOMICS);
    if (access->depends_on_data && !is_aggregated(check, access) && !is_borne_out)
        finding_doubt(finding, "the data decides how many threads get here");
    finding->why =
        "atomics on one address are done one at a time, so the threads queue up however many run in parallel.";
    if (may_have_few_bins(check, access)) {
        finding_set_share(check, finding, WARNING_SHARE / 2);
        state_assumption(check, finding, "bins", "the table has few bins");
        finding->is_nominal = true;
        finding->message =
            SAY("if the bins of %s are few, the whole grid queues at them", array_name(check, access, "the table"));
        finding->evidence = SAY("%s, whose index is a rounded real number; `cuwhy run` sees the table's size",
                                count_mnemonics(check, group));
        finding->fix = SAY("for up to a few thousand bins, %s", PRIVATE_TABLE);
    } else if (is_aggregated(check, access)) {
        if (!check->estimate->counts->is_sampled) // whether that is too many depends on the size of the grid
            finding_set_share(check, finding, MIN(finding->share, WARNING_SHARE / 2));
        finding->message = "every warp updates one address in global memory atomically";
        finding->evidence = SAY("%s, by one lane, after the warp has been summed", count_mnemonics(check, group));
        finding->fix = "if the grid is large, let each thread handle many elements and sum them first, or sum the "
                       "whole block (cub::BlockReduce)";
    } else if (is_one_address(access)) {
        state_number(check, finding, "addresses", 1);
        state_number(check, finding, "lanes", __builtin_popcount(access->lanes));
        finding->message = SAY("all threads of a warp%s update one address in %s memory atomically",
                               access->depends_on_data ? " that get here" : "", space);
        finding->evidence = SAY("%s, with one address for all %d lanes", count_mnemonics(check, group),
                                __builtin_popcount(access->lanes));
        finding->fix = "combine the values first: in a local variable over the thread's loop, then across the warp "
                       "(__shfl_down_sync) or the block (cub::BlockReduce), and let one thread do the atomic";
    } else if (queues_unseen(check, access)) {
        finding->message = SAY("the grid's atomics on %s queue, so the data must crowd into a few addresses",
                               array_name(check, access, "global memory"));
        finding->evidence = SAY("%s; half of the SMs are as fast as all", count_mnemonics(check, group));
        finding->fix = SAY("for the busiest entries, %s", PRIVATE_TABLE);
    } else if (access->space == SPACE_SHARED || !(count_targets(check, access) > 0)) {
        const Count *count = count_at(check, access->index);
        state_number(check, finding, "turns", count->turns / count->executions);
        finding->message = SAY("many threads of a warp update the same address in %s memory atomically", space);
        finding->evidence =
            SAY("%s, whose lanes take %.0f turns", count_mnemonics(check, group), count->turns / count->executions);
        finding->fix = "combine the lanes that share an address first (cooperative_groups::labeled_partition and "
                       "reduce), and let one of them do the atomic; or let each thread sum a run of equal indices";
    } else if (count_at(check, access->index)->targets > 0) {
        state_number(check, finding, "addresses", count_targets(check, access));
        finding->message = SAY("the grid's atomics on %s crowd into about %.0f addresses",
                               array_name(check, access, "global memory"), count_targets(check, access));
        finding->evidence = SAY("%s, whose addresses were counted", count_mnemonics(check, group));
        finding->fix = PRIVATE_TABLE;
    } else {
        state_number(check, finding, "addresses", count_targets(check, access));
        finding->message =
            SAY("the whole grid updates only %.0f addresses in global memory atomically", count_targets(check, access));
        finding->evidence = SAY(
            "%s, whose index has at most %.0f values%s", count_mnemonics(check, group), count_targets(check, access),
            access->address.sum->origins & ORIGIN_TYPICAL ? " if it scales a number from 0 to 1" : "");
        finding->fix = PRIVATE_TABLE;
    }
}

void rule_atomic_contention(Check *check)
{
    EACH (Access *, access, check->analysis->accesses->all)
        if ((*access)->kind == ACCESS_ATOMIC)
            examine(check, *access);

    EACH (Group *, group, check->groups)
        report_queue(check, *group);
}
