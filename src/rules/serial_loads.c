// A loop that waits for each load before it starts the next.
#include <math.h>

#include "analysis/loop_kind.h"
#include "model/latency.h"
#include "rules/rule.h"
#include "rules/tensor.h"

// A thread has registers for about ENOUGH_IN_FLIGHT loads, and a batch of more than BATCH iterations wins no more.
enum { ENOUGH_IN_FLIGHT = 16, BATCH = 8, FEW_IN_FLIGHT = 4 };

// Its address is known an iteration ahead, and it mostly goes beyond L1.
static bool could_start_early(const Check *check, const Access *load)
{
    const Loop *loop = load->block->loop;
    const Count *count = count_at(check, load->index);
    if (!loop || load->kind != ACCESS_LOAD || load->in->operation == OP_LDGSTS || !access_is_plain_global(load) ||
        !(count->misses > count->executions / 4) || load->moving != loop)
        return false;
    EACH (const Term, term, *load->address.sum) {
        const Symbol *symbol = term->symbol;
        bool is_loaded = symbol->spread == SPREAD_DATA || (symbol->origins & ORIGIN_MEMORY && !(count->followed > 0));
        if (is_loaded && symbol_changes_in(symbol, loop))
            return false;
    }
    return !load->depends_on_data;
}

typedef enum LoadObstacle { OBSTACLE_UNROLLING, OBSTACLE_STORE, OBSTACLE_BARRIER } LoadObstacle;

static LoadObstacle obstacle_in(const Check *check, const Loop *loop)
{
    LoadObstacle found = OBSTACLE_UNROLLING;
    EACH (Block *, block, check->analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; (*block)->loop == loop && i < (*block)->end; i++) {
            const Access *access = access_at(check, i);
            if (instruction_info(instruction_at(check, i))->traits & TRAIT_ORDERS)
                return OBSTACLE_BARRIER;
            found = access && access->kind != ACCESS_LOAD && access->run ? OBSTACLE_STORE : found;
        }
    return found;
}

static double loads_in_flight(const Check *check, const Group *group)
{
    double loads = 0, waits = 0;
    EACH (const uint32_t, index, group->blamed) {
        const Count *count = count_at(check, *index);
        double latency = miss_latency(check->gpu, access_at(check, *index), count);
        loads += count->executions;
        waits += fmin(cost_at(check, *index).cycles[WAIT_MEMORY] / latency, count->executions);
    }
    return waits > 0 ? loads / waits : INFINITY;
}

static const char *doubt_about(const Check *check, const Group *group, double share)
{
    const Loop *checked = NULL;
    EACH (const uint32_t, index, group->blamed) {
        const Loop *loop = access_at(check, *index)->block->loop;
        if (loop != checked && loop_may_feed(check->analysis, loop, true))
            return "the loop also stores to an array that it reads, and a load may need what it stored";
        checked = loop;
    }
    EACH (const Finding, other, check->diagnosis->findings)
        if (!strcmp(other->rule, "small-grid") && other->severity == SEVERITY_WARNING && other->share > share)
            return "a larger grid would fill the same waits, and save more";
    LimitKind limit = check->diagnosis->limit.kind;
    if (limit == LIMIT_DRAM || limit == LIMIT_CACHE || limit == LIMIT_COMPUTE)
        return "other warps fill most of the wait already, and keep a unit busy";
    bool is_known = access_at(check, group->worst)->block->loop->has_known_iterations;
    return is_known && check->estimate->counts->is_sampled ? NULL : "the loop's length or the grid is a guess";
}

static void report_loop(Check *check, const Group *group)
{
    static const struct {
        const char *why, *then;
    } words[] = {
        [OBSTACLE_UNROLLING] = {"did not unroll the loop far enough to overlap them", "and then work on them"},
        [OBSTACLE_STORE] =
            {"cannot move a load above a store that might change it",
             "and then work on them and store. That is right if no iteration loads what an earlier one stored"},
        [OBSTACLE_BARRIER] = {"cannot move a load across the barrier",
                              "before the barrier. That is right if no thread stores to them meanwhile"},
    };
    const Access *worst = access_at(check, group->worst);
    double in_flight = fmax(round(loads_in_flight(check, group)), 1);
    double batch = floor(fmin(fmin(BATCH, ENOUGH_IN_FLIGHT / in_flight), worst->block->loop->iterations));
    if (in_flight > FEW_IN_FLIGHT || batch < 2)
        return;
    LoadObstacle obstacle = obstacle_in(check, worst->block->loop);
    Workload after = check->estimate->work;
    cost_add(&after.warp, group->saved, 1 / batch - 1);
    Finding *finding = report_change(check, group, &after);
    finding_doubt(finding, doubt_about(check, group, finding->share));
    finding->message = SAY("each iteration waits for its load from %s before the next one starts",
                           array_name(check, worst, "global memory"));
    finding->evidence = SAY("%s; %.0f in flight at a time", count_mnemonics(check, group), in_flight);
    state_number(check, finding, "in_flight", in_flight);
    state_number(check, finding, "batch", round(fmin(batch * in_flight, BATCH)));
    finding->why = SAY("a load takes hundreds of cycles, and there are too few warps to fill them. A thread could have "
                       "many in flight, but the compiler %s.",
                       words[obstacle].why);
    finding->fix = SAY("load the values of %.0f or more iterations into a local array first (#pragma unroll), %s",
                       fmin(batch * in_flight, BATCH), words[obstacle].then);
}

void rule_serial_loads(Check *check)
{
    if (report_exposed_loads(check))
        return;
    // One fix in several loops, such as a forward and a backward pass, pays only when it is made in all.
    Group *group = group_of(check, CAUSE(0));
    EACH (Access *, access, check->analysis->accesses->all)
        if (could_start_early(check, *access))
            blame(check, group, (*access)->index,
                  (Cost){{[WAIT_MEMORY] = cost_at(check, (*access)->index).cycles[WAIT_MEMORY]}});
    if (group->blamed.count && check->estimate->counts->blocks > 0)
        report_loop(check, group);
}
