// Fits the executions of the machine code's blocks to those of the PTX. A warp that splits runs both ways, but each
// lane takes one: so it is the lanes that are fitted, by iterative proportional fitting. What enters a block leaves it,
// and the anchors add up. Where neither decides, the model's ratios stay.
#include "profile/counting.h"

#include <math.h>

#include "base/text.h"

// No block runs more often than those before it, but these may have come out too low by so much.
enum { ROUNDS = 120, SLACK = 4 };
static const double LEAST_CHANCE = 0.02, RARE_CHANCE = 1e-6;

typedef struct FittedBlock {
    double lanes;
    double *inflows;                 // by Edge.place
    double leaving;                  // by an exit or return that not all take
    const struct FittedBlock *above; // that each of its lanes has passed, on the same iteration; or NULL
    double width;                    // lanes of an execution; 0 if unknown
    bool is_fixed, is_sure;
} FittedBlock;

typedef struct BlockFit {
    const CountingBuild *build;
    const Cfg *cfg;
    AnchorList anchors;
    FittedBlock *of_block;
} BlockFit;

static double *flow_on(const BlockFit *fit, const Edge *edge)
{
    return &fit->of_block[edge->to->index].inflows[edge->place];
}

static bool may_leave(const Cfg *cfg, const Block *block)
{
    Opcode last = block_last(cfg, block)->operation;
    return last == OP_EXIT || last == OP_RET || !block->out.count;
}

static double iterations_of(const Block *block)
{
    return block->loop && block->loop->header == block ? fmax(block->loop->iterations, 1) : 1;
}

// Not normalised.
static double modelled_chance(const Edge *edge)
{
    const Block *from = edge->from, *to = edge->to,
                *other = from->out.items[from->out.count > 1 && from->out.items[0] == edge]->to;
    bool leaves = !loop_contains(from->loop, to->loop), other_leaves = !loop_contains(from->loop, other->loop);
    double chance = 0.5;
    if (edge->is_rare)
        return RARE_CHANCE;
    if (leaves || other_leaves)
        chance = leaves ? 1 / fmax(from->loop->iterations, 1) : 1 - 1 / fmax(from->loop->iterations, 1);
    else if (from->frequency > 0 && block_has_one_entry(to))
        chance = to->frequency / iterations_of(to) / from->frequency;
    else if (from->frequency > 0 && block_has_one_entry(other))
        chance = 1 - other->frequency / iterations_of(other) / from->frequency;
    return fmin(fmax(chance, leaves ? RARE_CHANCE : LEAST_CHANCE), 1);
}

static double inflow_of(const BlockFit *fit, const Block *block)
{
    double sum = 0;
    for (uint32_t place = 0; place < block->in.count; place++)
        sum += fit->of_block[block->index].inflows[place];
    return sum;
}

// A call's lanes come back, so its edge is apart.
static double outflow_of(const BlockFit *fit, const Block *block)
{
    double sum = fit->of_block[block->index].leaving;
    EACH (Edge *, edge, block->out)
        sum += (*edge)->kind == EDGE_CALL ? 0 : *flow_on(fit, *edge);
    return sum;
}

static double ratio(double wanted, double now)
{
    return now > 0 ? wanted / now : 0;
}

static void scale_outflow(const BlockFit *fit, const Block *block)
{
    FittedBlock *own = &fit->of_block[block->index];
    double factor = ratio(own->lanes, outflow_of(fit, block));
    own->leaving *= factor;
    EACH (Edge *, edge, block->out)
        *flow_on(fit, *edge) =
            (*edge)->kind == EDGE_CALL ? own->lanes / MAX(block->out.count - 1, 1) : *flow_on(fit, *edge) * factor;
}

static void start_from_model(const BlockFit *fit)
{
    EACH (Block *, at, fit->cfg->blocks) {
        const Block *block = *at;
        FittedBlock *own = &fit->of_block[block->index];
        if (!own->is_fixed)
            own->lanes = fmax(inflow_of(fit, block) * iterations_of(block), RARE_CHANCE);
        EACH (Edge *, edge, block->out)
            *flow_on(fit, *edge) = modelled_chance(*edge);
        if (may_leave(fit->cfg, block))
            own->leaving = block->out.count ? fmax(1 - outflow_of(fit, block), LEAST_CHANCE) : 1;
        scale_outflow(fit, block);
    }
}

static void balance(const BlockFit *fit, const Block *block)
{
    FittedBlock *own = &fit->of_block[block->index];
    double in = inflow_of(fit, block), out = outflow_of(fit, block);
    if (!own->is_fixed && block->index)
        own->lanes = block->out.count && out > 0 ? cbrt(own->lanes * in * out) : sqrt(own->lanes * in);
    if (!own->is_fixed && own->above)
        own->lanes = fmin(own->lanes, own->above->lanes);
    for (uint32_t place = 0; place < block->in.count; place++)
        own->inflows[place] *= ratio(own->lanes, in);
    scale_outflow(fit, block);
}

static void meet_anchor(const BlockFit *fit, const Anchor *anchor)
{
    double sum = 0;
    EACH (const uint32_t, block, anchor->blocks)
        sum += fit->of_block[*block].lanes;
    EACH (const uint32_t, block, anchor->blocks) {
        if (block > anchor->blocks.items && *block == block[-1])
            continue;
        FittedBlock *own = &fit->of_block[*block];
        own->lanes *= ratio(fmax(anchor->total.lanes, RARE_CHANCE), sum);
    }
}

static void set_anchors(const BlockFit *fit)
{
    for (uint32_t i = 0; i < fit->cfg->blocks.count; i++)
        fit->of_block[i].is_fixed = false;
    EACH (const Anchor, anchor, fit->anchors) {
        bool is_fixed = anchor->blocks.items[0] == LAST(anchor->blocks) || !(anchor->total.lanes > 0);
        EACH (const uint32_t, block, anchor->blocks) {
            FittedBlock *own = &fit->of_block[*block];
            own->width = own->width > 0 ? own->width : ratio(anchor->total.lanes, anchor->total.executions);
            own->is_fixed |= is_fixed;
            own->is_sure |= anchor->is_sure;
            own->lanes = is_fixed ? fmax(anchor->total.lanes, RARE_CHANCE) / anchor->blocks.count : own->lanes;
        }
    }
}

static void run_rounds(const BlockFit *fit)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (uint32_t i = 0; i < fit->cfg->blocks.count; i++)
            balance(fit, fit->cfg->blocks.items[round % 2 ? i : fit->cfg->blocks.count - 1 - i]);
        EACH (const Anchor, anchor, fit->anchors)
            meet_anchor(fit, anchor);
    }
}

static bool is_balanced(const BlockFit *fit, const Block *block)
{
    const double tolerance = 0.03;
    double lanes = fit->of_block[block->index].lanes, slack = tolerance * lanes + 1;
    return (!block->index || fabs(inflow_of(fit, block) - lanes) < slack) &&
           fabs(outflow_of(fit, block) - lanes) < slack;
}

// An anchor that is not sure holds only while its neighbours agree with it.
static void fit_lanes(BlockFit *fit)
{
    set_anchors(fit);
    start_from_model(fit);
    run_rounds(fit);
    uint32_t kept = 0;
    EACH (const Anchor, anchor, fit->anchors) {
        bool agrees = true;
        EACH (const uint32_t, block, anchor->blocks)
            agrees &= is_balanced(fit, fit->cfg->blocks.items[*block]);
        if (anchor->is_sure || agrees)
            fit->anchors.items[kept++] = *anchor;
    }
    if (kept == fit->anchors.count)
        return;
    fit->anchors.count = kept;
    set_anchors(fit);
    run_rounds(fit);
}

static double width_of(const BlockFit *fit, const Block *block, const BlockTally *of_ptx_block, const BlockTally *done)
{
    const KernelPtx *ptx = fit->build->ptx;
    if (fit->of_block[block->index].width > 0)
        return fit->of_block[block->index].width;
    for (uint32_t i = block->end; i-- > block->first;) {
        const BlockTally *tally =
            ptx->statement_of[i] == PTX_NONE ? NULL : &of_ptx_block[ptx->flow->block_of[ptx->statement_of[i]]];
        if (tally && tally->executions > 0)
            return tally->lanes / tally->executions;
    }
    const BlockTally *above = block->dominator ? &done[block->dominator->index] : NULL;
    return above && above->executions > 0 ? above->lanes / above->executions : WARP_SIZE;
}

static BlockTally scaled(BlockTally tally, double executions, double lanes)
{
    return (BlockTally){tally.executions * executions, tally.lanes * lanes};
}

static BlockTally arrivals(const Block *block, const BlockTally *done)
{
    BlockTally sum = {0};
    EACH (Edge *, edge, block->in) {
        sum.executions += (*edge)->is_back ? INFINITY : done[(*edge)->from->index].executions;
        sum.lanes += (*edge)->is_back ? INFINITY : done[(*edge)->from->index].lanes;
    }
    return sum;
}

// If the block calls the slow path of a division or root: what the samples tell of that.
static const StatementTally *slow_path_of(const BlockFit *fit, const Block *block, const StatementTally *of_statement)
{
    uint32_t statement = fit->build->ptx->statement_of[block->end - 1];
    bool is_slow = block->in.count == 1 && block->in.items[0]->is_rare &&
                   block_last(fit->cfg, block)->operation == OP_CALL && statement != PTX_NONE &&
                   fit->build->ptx->program->statements.items[statement].kind == PTX_ARITHMETIC;
    return is_slow && of_statement[statement].is_sampled ? &of_statement[statement] : NULL;
}

// A block of a routine that ptxas has added, or on one of the two ways through a division or root. False for others.
static bool count_expansion(const BlockFit *fit, const Block *block, const StatementTally *of_statement,
                            BlockTally *done)
{
    const Function *function = kernel_function_at(fit->cfg->kernel, block->first);
    const Block *entry = fit->cfg->block_of[function->first],
                *from = block->in.count == 1 ? block->in.items[0]->from : NULL;
    if (entry && starts_with(function->name, "__cuda_")) {
        double part = entry->chance > 0 && entry->frequency > 0
                          ? block->frequency / entry->frequency
                          : ratio(fit->of_block[block->index].lanes, fit->of_block[entry->index].lanes);
        done[block->index] = block == entry ? arrivals(block, done) : scaled(done[entry->index], part, part);
        return isfinite(done[block->index].executions);
    }
    for (uint32_t i = 0; from && i < from->out.count; i++) {
        const StatementTally *tally = slow_path_of(fit, from->out.items[i]->to, of_statement);
        if (!tally)
            continue;
        done[block->index] =
            from->out.items[i]->to == block
                ? scaled(done[from->index], tally->slow.executions, tally->slow.lanes)
                : scaled(done[from->index], 1 - pow(tally->slow.lanes, WARP_SIZE / 4.0), 1 - tally->slow.lanes);
        return true;
    }
    if (!from || !slow_path_of(fit, from, of_statement))
        return false;
    done[block->index] = done[from->index];
    return true;
}

static const Block *block_above(const Cfg *cfg, const Block *block)
{
    EACH (Edge *, edge, block->in)
        if ((*edge)->is_back || (*edge)->kind == EDGE_CALL)
            return NULL;
    const Block *above = block->dominator;
    while (above && above->loop != block->loop)
        above = above->dominator;
    return above && kernel_function_at(cfg->kernel, above->first) == kernel_function_at(cfg->kernel, block->first)
               ? above
               : NULL;
}

BlockTally *counting_fit(Arena *arena, const CountingBuild *build, const BlockTally *of_ptx_block,
                         const StatementTally *of_statement)
{
    const Cfg *cfg = build->estimate->analysis->cfg;
    BlockFit fit = {build, cfg, counting_find_anchors(arena, build, of_ptx_block, of_statement),
                    NEW_ARRAY(arena, FittedBlock, cfg->blocks.count)};
    EACH (Block *, block, cfg->blocks) {
        const Block *above = block_above(cfg, *block);
        fit.of_block[(*block)->index] = (FittedBlock){.inflows = NEW_ARRAY(arena, double, (*block)->in.count),
                                                      .above = above ? &fit.of_block[above->index] : NULL};
    }
    fit_lanes(&fit);
    BlockTally *done = NEW_ARRAY(arena, BlockTally, cfg->blocks.count);
    EACH (Block *, at, cfg->blocks) {
        const Block *block = *at;
        if (count_expansion(&fit, block, of_statement, done))
            continue;
        double lanes = fit.of_block[block->index].lanes;
        BlockTally own = {lanes / width_of(&fit, block, of_ptx_block, done), lanes},
                   most = block->index ? arrivals(block, done) : own;
        most = fit.of_block[block->index].is_sure ? scaled(most, SLACK, SLACK) : most;
        own = (BlockTally){fmin(own.executions, most.executions), fmin(own.lanes, most.lanes)};
        done[block->index] = own.executions < 0.01 ? (BlockTally){0} : own;
    }
    return done;
}
