// Data that the threads of a launch load again and again, for little arithmetic each time.
#include "rules/rule.h"
#include "rules/tensor.h"

// A thread that keeps a square tile of results in registers uses each value that it loads TILE times.
// The block's tile grows with it, so that it stages STAGED_LESS times less for each result.
enum { TILE = 4, STAGED_LESS = 2, FEWEST_REPEATS = 4 * TILE, FEWEST_ITERATIONS = 4 };

// How often a block loads what it has stored in shared memory.
static double shared_repeats(const Check *check)
{
    double loaded = 0, stored = 0;
    EACH (Access *, access, check->analysis->accesses->all)
        if ((*access)->space == SPACE_SHARED)
            *((*access)->kind == ACCESS_LOAD ? &loaded : &stored) +=
                (double)count_at(check, (*access)->index)->lanes * (*access)->bytes;
    return stored > 0 ? loaded / stored : 0;
}

// How often the launch loads each byte of an array that it only reads; else 0. Without the launch, a guess.
static double global_repeats(const Check *check, const Access *load)
{
    const Count *count = count_at(check, load->index);
    const Counts *counts = check->estimate->counts;
    if (!access_is_plain_global(load) || load->moving != load->block->loop)
        return 0;
    if (!counts->is_sampled)
        return count->is_common ? FEWEST_REPEATS : 0;
    return counts->arrays[count->array].stored > 0 ? 0 : count_repeats(counts, count);
}

// The compiler joins neighbouring loads of shared memory, but each of their values still takes a word of its bandwidth.
static double values_loaded(const Check *check, const Access *load, bool are_doubles)
{
    unsigned values = load->space == SPACE_SHARED ? load->bytes / (are_doubles ? sizeof(double) : sizeof(float)) : 1;
    return (double)count_at(check, load->index)->executions * MAX(values, 1);
}

static bool uses_loaded_value(const Check *check, uint32_t index)
{
    EACH (const Use, use, check->analysis->ssa->uses[index]) {
        const Instruction *producer = ssa_producer(check->analysis->ssa, use->value);
        const Access *load = producer ? access_at(check, (uint32_t)(producer - check->kernel->code.items)) : NULL;
        if (load && load->block->loop == check->analysis->cfg->block_of[index]->loop)
            return true;
    }
    return false;
}

// The loop's multiply-adds, and whatever else works on the values that it loads. Counting ends past `most`.
static double operations_in(const Check *check, const Loop *loop, double most)
{
    double count = 0;
    EACH (Block *, block, check->analysis->cfg->blocks) {
        if (count > most || !((*block)->frequency > 0) || !loop_contains(loop, (*block)->loop))
            continue;
        for (uint32_t i = (*block)->first; i < (*block)->end; i++) {
            const Instruction *in = instruction_at(check, i);
            if (is_fma(in) || in->operation == OP_IDP || (!access_at(check, i) && uses_loaded_value(check, i)))
                count += (*block)->frequency;
        }
    }
    return count;
}

// Of the loads from global memory in the loop, or the one around it, that other blocks repeat.
static Cost staging_cost(const Check *check, const Loop *loop)
{
    Cost cost = {0};
    EACH (Access *, load, check->analysis->accesses->all) {
        const Loop *own = (*load)->block->loop;
        if (own && (own == loop || own == loop->parent) && (*load)->kind == ACCESS_LOAD &&
            global_repeats(check, *load) >= FEWEST_REPEATS)
            cost_add(&cost, cost_at(check, (*load)->index), 1);
    }
    cost.cycles[RESOURCE_DRAM] = 0;
    return cost;
}

static void report_loop(Check *check, const Group *group, double repeats)
{
    const Access *worst = access_at(check, group->worst);
    bool is_shared = worst->space == SPACE_SHARED;
    double loads = 0;
    bool are_doubles = cost_of_loop(check, worst->block->loop).cycles[RESOURCE_DOUBLE] > 0;
    EACH (const uint32_t, index, group->blamed)
        loads += values_loaded(check, access_at(check, *index), are_doubles);
    double operations = operations_in(check, worst->block->loop, loads);
    // With fewer loads than operations, the thread has a tile already.
    if (!(operations > 0) || loads < operations)
        return;
    // Threads with a tile each are fewer, and have more to do between their waits.
    Workload after = check->estimate->work;
    cost_add(&after.warp, group->saved, -1);
    if (is_shared)
        cost_add(&after.warp, staging_cost(check, worst->block->loop), 1.0 / STAGED_LESS - 1);
    after = workload_spread(after, 1.0 / TILE);
    after.warp.cycles[WAIT_INSTRUCTIONS] /= 2;
    Finding *finding = report_change(check, group, &after);
    LimitKind limit = check->diagnosis->limit.kind;
    finding_doubt(finding,
                  limit == LIMIT_CACHE || limit == LIMIT_LATENCY ? NULL : "the caches are not what limits the kernel");
    bool is_counted = check->estimate->counts->is_sampled;
    finding_doubt(finding,
                  is_counted ? NULL : "without the launch, there may be too few results to give a thread several");
    finding->message = SAY("the threads load each element of %s %s, for little arithmetic each time",
                           array_name(check, worst, is_shared ? "shared memory" : "an array"),
                           is_counted ? SAY("about %.0f times", repeats) : "again and again");
    finding->evidence = SAY("%s; %.2g values loaded for each FMA or other operation on them",
                            count_mnemonics(check, group), loads / operations);
    if (is_counted)
        state_number(check, finding, "loads_per_element", repeats);
    state_number(check, finding, "loads_per_operation", loads / operations);
    finding->why = "the caches and shared memory save the way to DRAM, but an SM does several FMAs in the time of one "
                   "load. Only a value in a register is reused for free.";
    finding->fix = SAY("let each thread compute a tile of results, such as 4 by 4, so that it uses each value that it "
                       "loads several times%s",
                       is_shared ? "" : "; then stage what the block shares in shared memory");
}

void rule_no_reuse(Check *check)
{
    if (uses_tensor_cores(check)) {
        report_fragment_loads(check);
        return;
    }
    double in_shared = shared_repeats(check);
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *load = *at;
        if (load->kind != ACCESS_LOAD || load->in->operation == OP_LDGSTS || !load->block->loop ||
            load->frequency < FEWEST_ITERATIONS || load->spread == SPREAD_DATA ||
            (load->space == SPACE_SHARED ? in_shared : global_repeats(check, load)) < FEWEST_REPEATS)
            continue;
        Cost cost = cost_at(check, load->index), saved = cost_on_chip(cost, 1 - 1.0 / TILE);
        saved.cycles[WAIT_MEMORY] = cost.cycles[WAIT_MEMORY] * (1 - 1.F / TILE);
        blame(check, group_of(check, CAUSE((uintptr_t)load->block->loop, load->space)), load->index, saved);
    }
    EACH (Group *, group, check->groups) {
        const Access *worst = access_at(check, (*group)->worst);
        report_loop(check, *group, worst->space == SPACE_SHARED ? in_shared : global_repeats(check, worst));
    }
}
