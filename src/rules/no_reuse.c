// Data that the threads of a launch load again and again, for little arithmetic each time.
#include "rules/rule.h"
#include "rules/tensor.h"

// A thread that keeps a square tile of results in registers uses each value that it loads TILE times.
enum { TILE = 4, FEWEST_REPEATS = 4 * TILE, FEWEST_ITERATIONS = 4 };

// How often a block loads what it has stored in shared memory.
static double shared_repeats(const Check *check)
{
    double loaded = 0, stored = 0;
    EACH (Access *, access, check->analysis->accesses->all)
        if ((*access)->space == SPACE_SHARED)
            *((*access)->kind == ACCESS_LOAD ? &loaded : &stored) +=
                (double)count_at(check, (*access)->index)->lanes * (*access)->bytes;
    return stored > 0 && check->estimate->counts->is_sampled ? loaded / stored : 0;
}

// How often the launch loads each byte of an array that it only reads; else 0.
static double global_repeats(const Check *check, const Access *load)
{
    const Count *count = count_at(check, load->index);
    const ArrayUse *array = &check->estimate->counts->arrays[count->array];
    bool is_read_only = count->array && count->followed > 0 && array->span > 0 && !(array->stored > 0);
    return is_read_only && access_is_plain_global(load) &&
                   linear_changes_in(load->address, load->block->loop) == load->block->loop
               ? array->loaded / array->span
               : 0;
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

// The loop's multiply-adds, and whatever else works on the values that it loads.
static double operations_in(const Check *check, const Loop *loop)
{
    double count = 0;
    EACH (Block *, block, check->analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; loop_contains(loop, (*block)->loop) && i < (*block)->end; i++) {
            Opcode operation = instruction_at(check, i)->operation;
            if (operation == OP_FFMA || operation == OP_DFMA || operation == OP_HFMA2 || operation == OP_IDP ||
                (!access_at(check, i) && uses_loaded_value(check, i)))
                count += (*block)->frequency;
        }
    return count;
}

static void report_loop(Check *check, const Group *group, double repeats)
{
    const Access *worst = access_at(check, group->worst);
    bool is_shared = worst->space == SPACE_SHARED;
    double loads = 0, operations = operations_in(check, worst->block->loop);
    EACH (const uint32_t, index, group->blamed)
        loads += count_at(check, *index)->executions;
    // With fewer loads than operations, the thread has a tile already.
    if (!(operations > 0) || loads < operations)
        return;
    // Threads with a tile each are fewer, and have more to do between their waits.
    Workload after = check->estimate->work;
    cost_add(&after.warp, group->saved, -1);
    after = workload_spread(after, 1.0 / TILE);
    after.warp.cycles[WAIT_INSTRUCTIONS] /= 2;
    Finding *finding = report_change(check, group, &after);
    LimitKind limit = check->diagnosis->limit.kind;
    finding_doubt(finding,
                  limit == LIMIT_CACHE || limit == LIMIT_LATENCY ? NULL : "the caches are not what limits the kernel");
    finding->message = SAY("the threads load each element of %s about %.0f times, for little arithmetic each time",
                           array_name(check, worst, is_shared ? "shared memory" : "an array"), repeats);
    finding->evidence = SAY("%s; %.2g loads for each FMA or other operation on them", count_mnemonics(check, group),
                            loads / operations);
    state_number(check, finding, "loads_per_element", repeats);
    state_number(check, finding, "loads_per_operation", loads / operations);
    finding->why = "the caches and shared memory save the way to DRAM, but an SM does several FMAs in the time of one "
                   "load. Only a value in a register is reused for free.";
    finding->fix = SAY(
        "let each thread compute a tile of 4 to 16 results, so that it uses each value that it loads several times%s",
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
