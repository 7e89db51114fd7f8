// Sizes the grid to the GPU or to the data, where the kernel does the same work with any number of blocks.
#include "edits/launches.h"

#include "edits/overlap.h"
#include "model/gpu.h"

enum { FEW = 1 << LIMIT_THREADS | 1 << LIMIT_LATENCY };

// The atomic with which each block takes its work, for as long as there is any; or NULL.
static const Node *find_ticket(const Indices *indices)
{
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function)
            if (node_is_call(node, "atomicAdd atomicInc atomicSub") && node_loop(node) && !node_is_statement(node))
                return indices_ignore(indices, LEVEL_BLOCKS, 0) ? node : NULL;
    return NULL;
}

// Each block takes one ticket too many, so the count ends otherwise.
static void assume_queue(Proposer *proposer, const Node *ticket, Edit *edit)
{
    NodeList arrays = access_arrays(proposer, ticket);
    int parameter = arrays.count == 1 ? parameter_index(arrays.items[0]) : -1;
    edit->counter = parameter >= 0      ? SAY("argument %d", parameter + 1)
                    : arrays.count == 1 ? SAY("%s", arrays.items[0]->name)
                                        : NULL;
    edit->assumption = SAY("The blocks take their work from a queue, so that any number of them will do, and nothing "
                           "needs the count that %s ends with.",
                           access_name(proposer, ticket));
}

// 0 unless it is an integer parameter whose value is known.
static uint64_t count_in(const Proposer *proposer, const Node *parameter)
{
    bool is_known = parameter && parameter_index(parameter) >= 0 && parameter->type->kind != TYPE_FLOAT &&
                    parameter_value(proposer, parameter)->is_known;
    return is_known ? (uint64_t)MAX(parameter_value(proposer, parameter)->value, 0) : 0;
}

// The parameter that all the loops count up to, if its value is known.
static const Node *size_of(const Proposer *proposer, StrideLoopList strides)
{
    const Node *size = strides.count ? node_variable(strides.items[0].bound) : NULL;
    EACH (const StrideLoop, stride, strides)
        if (!stride->is_per_thread || node_variable(stride->bound) != size)
            return NULL;
    return count_in(proposer, size) ? size : NULL;
}

static double saving_of(const Proposer *proposer, uint64_t blocks)
{
    double before = (double)launch_blocks(proposer), resident = (double)blocks_resident(proposer);
    return (double)blocks > before && before < resident ? 1 - before / MIN((double)blocks, resident) : 0;
}

static void offer_per_sm(const Indices *indices, StrideLoopList strides, Edit edit)
{
    Proposer *proposer = indices->proposer;
    const Facts *facts = proposer->facts;
    const Node *size = size_of(proposer, strides);
    uint32_t resident = MAX(facts->occupancy.blocks, 1), before = facts->launch->grid[0];
    uint64_t useful = size ? count_in(proposer, size) / facts->launch->block[0] + 1 : UINT64_MAX;
    bool tries_few = indices_have_atomics(indices) || indices->cooperates, stays_resident = indices_may_wait(indices);
    const uint32_t counts[] = {resident, 4 * resident, 16 * resident, resident / 2, tries_few ? 2 : 0, tries_few};
    IndexList tried = {0};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        uint32_t blocks = (uint32_t)MIN((uint64_t)counts[i] * facts->gpu->sms, useful);
        bool is_near = blocks > 0.9 * before && blocks < 1.1 * before;
        if (!blocks || is_near || indices_have(tried, blocks) ||
            (stays_resident && counts[i] > resident && blocks > before))
            continue;
        PUSH(proposer->scratch, tried, blocks);
        bool fits = size && (blocks > before || blocks == useful);
        edit.title = SAY("%s%u block%s for each SM",
                         fits              ? "a thread for each element, in up to "
                         : blocks < before ? "at most "
                                           : "",
                         counts[i], plural(counts[i]));
        edit.saving = saving_of(proposer, blocks);
        edit.limits = blocks > before ? FEW : 0;
        LaunchChange change = {{{fits              ? GRID_FIT
                                 : blocks < before ? GRID_CAP
                                                   : GRID_FILL,
                                 counts[i], .size = size}},
                               {0}};
        offer_launch(proposer, &change, edit);
    }
}

static void offer_factors(const Indices *indices, StrideLoopList strides, unsigned axis, Edit edit)
{
    Proposer *proposer = indices->proposer;
    const Launch *launch = proposer->facts->launch;
    uint64_t count = count_in(proposer, size_of(proposer, strides)), along = launch->grid[axis];
    uint64_t blocks = launch_blocks(proposer), resident = blocks_resident(proposer);
    for (uint32_t by = 4; by <= 256; by *= 4) {
        LaunchChange change = {0};
        bool grows = blocks * by <= 8 * resident && !indices_may_wait(indices) &&
                     (!count || along * (by / 4) * launch->block[axis] < count);
        if (!grows && (blocks / by < resident || along < by))
            return;
        change.grid[axis] = (AxisChange){grows ? GRID_TIMES : GRID_OVER, .by = by};
        edit.title = SAY("%u times %s blocks along %c", by, grows ? "more" : "fewer", 'x' + axis);
        edit.saving = grows ? saving_of(proposer, blocks * by) : 0;
        offer_launch(proposer, &change, edit);
    }
}

// Most blocks lie beyond the kernel's test of bounds.
static void offer_trimmed(const Indices *indices, unsigned axis)
{
    Proposer *proposer = indices->proposer;
    const Launch *launch = proposer->facts->launch;
    const Node *bound, *guard = indices_guard(indices, axis, axis, &bound), *size = node_variable(bound);
    uint64_t count = count_in(proposer, size), useful = count / launch->block[axis] + 1;
    if (!count || 3 * useful > 2 * (uint64_t)launch->grid[axis] || indices_read_size(indices, LEVEL_BLOCKS, axis))
        return;
    LaunchChange change = {0};
    change.grid[axis] = (AxisChange){GRID_COVER, .size = size};
    offer_launch(proposer, &change,
                 (Edit){.kind = "grid-size",
                        .title = SAY("no blocks beyond %s", size->name),
                        .place = node_place(guard),
                        .assumption = assume_covered(proposer, axis, axis, bound),
                        .saving = 0.3});
}

void propose_grid_size(Proposer *proposer, const Finding *finding)
{
    (void)finding;
    if (!launch_blocks(proposer))
        return;
    Indices indices = indices_read(proposer);
    bool is_line = launch_blocks(proposer) == proposer->facts->launch->grid[0];
    for (unsigned axis = 0; axis < 3; axis++) {
        offer_trimmed(&indices, axis);
        bool are_all;
        StrideLoopList strides = indices_strides(&indices, LEVEL_BLOCKS, axis, &are_all);
        Edit edit = {.kind = "grid-size",
                     .place = node_place(strides.count ? strides.items[0].loop : proposer->kernel)};
        const Node *ticket = axis ? NULL : find_ticket(&indices);
        if (ticket)
            assume_queue(proposer, ticket, &edit);
        else if (!are_all || !strides_may_move(&indices, strides, &edit))
            continue;
        if (is_line && !axis)
            offer_per_sm(&indices, strides, edit);
        else
            offer_factors(&indices, strides, axis, edit);
    }
}
