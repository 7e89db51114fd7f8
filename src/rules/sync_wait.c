// Time spent waiting for other threads: at a lock, or at the barriers of a reduction.
#include "model/latency.h"
#include "rules/rule.h"

// A tree over the 32 lanes of one warp alone has five steps.
enum { FEWEST_STEPS = 5 };

// The part of a step's work that shuffles do without.
static const double SAVED_BY_SHUFFLES = 0.5;

static void report_lock(Check *check, const Access *spin)
{
    Group *group = group_of(check, CAUSE(spin->index));
    blame(check, group, spin->index, cost_at(check, spin->index));
    Finding *finding = report(check, group);
    finding->message =
        SAY("%.0f blocks wait for their turn at %s, and go on one at a time",
            blocks_taking_turns(check->analysis, check->estimate->counts, spin), array_name(check, spin, "a lock"));
    finding->evidence = SAY("%s in a loop that spins", count_mnemonics(check, group));
    state_number(check, finding, "blocks", blocks_taking_turns(check->analysis, check->estimate->counts, spin));
    finding->why = "each turn takes several round trips to L2, for the data, the fences and the flag, and the turns do "
                   "not overlap.";
    finding->fix = "do without the lock: write each block's part to an array, and combine the parts in a second "
                   "kernel. If it only guards a sum, atomicAdd will do, though floats are then added in no fixed order";
}

static bool is_shared_load(const Access *access)
{
    return access && access->space == SPACE_SHARED && access->kind == ACCESS_LOAD;
}

// The part of the block's threads that an access has on average.
static double threads_part(const Check *check, const Access *access)
{
    double visits = access->block->loop ? access->block->loop->header->frequency : 1;
    return visits > 0 ? count_at(check, access->index)->lanes / (visits * WARP_SIZE) : 0;
}

// A step of a tree: half of the threads at most combine a value of shared memory with another, and store the result.
static bool is_tree_step(const Check *check, const Access *store)
{
    const Ssa *ssa = check->analysis->ssa;
    if (store->space != SPACE_SHARED || store->kind != ACCESS_STORE || store->depends_on_data ||
        !(threads_part(check, store) > 0) || threads_part(check, store) > 0.5)
        return false;
    const Instruction *code = check->kernel->code.items, *combining = ssa_producer(ssa, access_value_sent(ssa, store));
    if (!combining || instruction_info(combining)->space)
        return false;
    EACH (const Use, use, ssa->uses[combining - code]) {
        const Instruction *source = ssa_producer(ssa, use->value);
        if (source && is_shared_load(access_at(check, (uint32_t)(source - code))))
            return true;
    }
    return false;
}

// After a reduction the threads read its one result. After a scan or a solver, each reads its own.
static bool all_read_their_own(const Check *check, uint32_t after)
{
    for (uint32_t i = after; i < check->kernel->code.count; i++) {
        const Access *load = access_at(check, i);
        if (is_shared_load(load) && threads_part(check, load) > 0.5)
            return load->spread != SPREAD_UNIFORM;
    }
    return false;
}

// The next barrier in the code, or UINT32_MAX.
static uint32_t barrier_after(const Check *check, uint32_t index)
{
    for (; index < check->kernel->code.count; index++)
        if (instruction_at(check, index)->operation == OP_BAR && check->analysis->cfg->block_of[index])
            return index;
    return UINT32_MAX;
}

// From the barrier before the store, or the start of its loop, up to the given one.
static Cost cost_of_step(const Check *check, const Access *store, uint32_t barrier)
{
    uint32_t start = store->index;
    while (start && instruction_at(check, start - 1)->operation != OP_BAR &&
           !(store->block->loop && start == store->block->loop->header->first))
        start--;
    Cost step = {0};
    for (uint32_t i = start; i <= barrier; i++)
        if (!access_at(check, i) || access_at(check, i)->space == SPACE_SHARED)
            cost_add(&step, cost_on_chip(cost_at(check, i), SAVED_BY_SHUFFLES), 1);
    return step;
}

static void report_tree(Check *check)
{
    Group *group = group_of(check, CAUSE(UINT64_MAX));
    double steps = 0, working = 0;
    uint32_t last = 0;
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *store = *at;
        uint32_t barrier = is_tree_step(check, store) ? barrier_after(check, store->index) : UINT32_MAX;
        if (barrier == UINT32_MAX || indices_have(group->blamed, barrier))
            continue;
        steps += check->analysis->cfg->block_of[barrier]->frequency;
        working += count_at(check, store->index)->lanes / WARP_SIZE;
        last = MAX(last, barrier);
        blame(check, group, barrier, cost_of_step(check, store, barrier));
    }
    // All the steps of a tree together have work for each thread once.
    if (steps < FEWEST_STEPS || working > steps / FEWEST_STEPS || all_read_their_own(check, last))
        return;
    Finding *finding = report(check, group);
    finding->message = "a reduction in shared memory stops the whole block at a barrier on each step";
    finding->evidence = SAY("%s, run %.0f times", count_mnemonics(check, group), steps);
    state_number(check, finding, "steps", steps);
    finding->why = "on each step fewer threads have work, but all the warps go through the test and the barrier, and "
                   "wait for the one that has.";
    finding->fix = "reduce within each warp by __shfl_down_sync, and combine the warps' results after one barrier; or "
                   "use cub::BlockReduce. A sum of floats will round differently";
}

void rule_sync_wait(Check *check)
{
    if (!check->estimate->counts->is_sampled)
        return;
    EACH (Access *, access, check->analysis->accesses->all)
        if (cost_at(check, (*access)->index).cycles[RESOURCE_LOCK] > 0)
            report_lock(check, *access);
    report_tree(check);
}
