#include "analysis/warp.h"

#include <math.h>

#include "analysis/paths.h"

// A source loop of unknown length is taken to run ASSUMED_LENGTH times, however the compiler unrolled it. One that
// steps by a block or a grid, doubles its counter or has none, FEW_ITERATIONS.
enum { ASSUMED_LENGTH = 64, FEW_ITERATIONS = 8, LARGEST_UNROLL = 16, LARGEST_TILE = 64, MOST_ITERATIONS = 1 << 16 };
static const double RARE = 1e-4;

// One that walks an array in the arguments, such as a tensor's dimensions, is far shorter.
enum { ARGUMENTS_LENGTH = 4 };

// The most blocks along y and z. A loop that steps by it is there for larger sizes, which are rare.
enum { GRID_LIMIT = 65535 };

// A branch cannot test a uniform predicate, so a PLOP3 with that one input copies it first.
static const Instruction *behind_copy(const Ssa *ssa, const Instruction *in)
{
    if (!in || in->operation != OP_PLOP3)
        return in;
    UseList uses = ssa->uses[in - ssa->cfg->kernel->code.items];
    return uses.count == 1 ? ssa_producer(ssa, uses.items[0].value) : NULL;
}

// The left side less the right, of the comparison that decides a block's branch.
static bool branch_difference(Warp *warp, const Block *block, Linear *difference)
{
    const Instruction *code = warp->kernel->code.items,
                      *test = behind_copy(warp->ssa, ssa_producer(warp->ssa, branch_predicate(warp->ssa, block)));
    if (test && has_modifier(test, MOD_EX))
        test = ssa_producer(warp->ssa, ssa_use(warp->ssa, (uint32_t)(test - code), instruction_source(test, 3)->reg));
    if (!test || test->operation != OP_ISETP)
        return false;
    uint32_t index = (uint32_t)(test - code);
    *difference = linear_subtract(&warp->algebra, warp_source(warp, index, 0), warp_source(warp, index, 1));
    return true;
}

// A loop that stages tiles and multiplies them is written so for long ranges, and its step is a tile, not an unrolling.
static void survey_loop(const Warp *warp, Loop *loop)
{
    enum { FEWEST_PRODUCTS = 16 };
    unsigned products = 0;
    for (uint32_t i = loop->header->first; i < loop->latch->end; i++) {
        const Instruction *in = &warp->kernel->code.items[i];
        loop->has_barrier |= in->operation == OP_BAR;
        products += instruction_info(in)->unit == UNIT_TENSOR ? FEWEST_PRODUCTS : is_fma(in);
    }
    loop->multiplies_tiles = loop->has_barrier && products >= FEWEST_PRODUCTS;
}

// 0 if the difference holds no counter of the loop.
static double iterations_until_zero(Warp *warp, const Loop *loop, Linear difference, bool *is_known)
{
    int64_t step = 0;
    Linear rest = difference;
    EACH (const Term, term, *difference.sum) {
        const Symbol *symbol = term->symbol;
        bool is_counter = symbol->kind == SYMBOL_DRIFT && symbol->loop == loop;
        if (is_counter && symbol->drift->is_steady && linear_is_constant(symbol->drift->step))
            step = (int32_t)(symbol->drift->step.constant * term->scale);
        if (is_counter || symbol->origins == ORIGIN_WARP || symbol->kind == SYMBOL_BLOCK_INDEX)
            rest = linear_subtract(&warp->algebra, rest, linear_scale(&warp->algebra, linear_of(symbol), term->scale));
    }
    if (!step)
        return 0;
    *is_known = !rest.sum->count;
    if (*is_known)
        return fmin(fmax(ceil(-(double)(int32_t)rest.constant / (double)step), 0) + 1, MOST_ITERATIONS);
    if (step % GRID_LIMIT == 0)
        return 1;
    if (linear_choices(rest) && linear_choices(rest) <= LARGEST_UNROLL) // what an unrolled loop leaves over
        return linear_choices(rest) / 2.0;
    if (llabs(step) <= LARGEST_TILE && loop->multiplies_tiles)
        return ASSUMED_LENGTH;
    return llabs(step) <= LARGEST_UNROLL ? (double)ASSUMED_LENGTH / (double)llabs(step) : FEW_ITERATIONS;
}

static bool leaves_loop(const Warp *warp, const Block *block)
{
    EACH (Edge *, edge, block->out)
        if ((*edge)->kind != EDGE_CALL && !(*edge)->is_rare && !loop_contains(block->loop, (*edge)->to->loop))
            return true;
    return block_last(warp->ssa->cfg, block)->operation == OP_EXIT;
}

static bool walks_arguments(Warp *warp, const Block *block)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        const Instruction *in = &warp->kernel->code.items[i];
        const Operand *constant = in->operation == OP_LDC ? instruction_find(in, OPERAND_CONSTANT) : NULL;
        if (!constant || constant->bank != BANK_PARAMETERS || register_is_fixed(constant->reg))
            continue;
        Linear address = warp_constant_address(warp, i, constant);
        if (linear_spread(address) == SPREAD_UNIFORM && linear_changes_in(address, block->loop) == block->loop)
            return true;
    }
    return false;
}

static void shorten_walks_of_arguments(Warp *warp)
{
    const Cfg *cfg = warp->ssa->cfg;
    bool *is_done = NEW_ARRAY(warp->algebra.arena, bool, cfg->loops.count);
    EACH (Block *, block, cfg->blocks) {
        Loop *loop = (*block)->loop;
        if (!loop || loop->has_known_iterations || is_done[loop->index] || !walks_arguments(warp, *block))
            continue;
        is_done[loop->index] = true;
        loop->iterations = fmax(loop->iterations * ARGUMENTS_LENGTH / ASSUMED_LENGTH, 1);
    }
}

// The wait for an mbarrier lasts as long as other warps' work, which is counted there. The compiler's loop over the
// threads that start a tcgen05.mma has one thread in practice.
static bool is_brief(const Warp *warp, const Loop *loop)
{
    enum { LONGEST = 8 };
    for (uint32_t i = loop->header->first; loop->instructions <= LONGEST && i < loop->header->end; i++) {
        const Instruction *in = &warp->kernel->code.items[i];
        if ((in->operation == OP_SYNCS && register_is_predicate(in->operands[0].reg)) || in->operation == OP_ELECT)
            return true;
    }
    return false;
}

static void estimate_iterations(Warp *warp, const bool *leaves)
{
    const Cfg *cfg = warp->ssa->cfg;
    EACH (Loop *, loop, cfg->loops)
        survey_loop(warp, *loop);
    EACH (Block *, block, cfg->blocks) {
        Loop *loop = (*block)->loop;
        Linear difference;
        bool is_known = false;
        if (!loop || loop->has_known_iterations || !leaves[(*block)->index] ||
            !branch_difference(warp, *block, &difference))
            continue;
        double iterations = iterations_until_zero(warp, loop, difference, &is_known);
        loop->iterations = iterations > 0 ? iterations : loop->iterations;
        loop->has_known_iterations = is_known;
    }
    EACH (Loop *, loop, cfg->loops)
        if (!((*loop)->iterations > 0))
            (*loop)->iterations = is_brief(warp, *loop) ? 1 : FEW_ITERATIONS;
    shorten_walks_of_arguments(warp);
}

Condition edge_condition(const Warp *warp, const Edge *edge)
{
    const Instruction *last = block_last(warp->ssa->cfg, edge->from);
    bool may_end = last->operation == OP_EXIT || last->operation == OP_RET || last->operation == OP_BPT;
    if (last->operation == OP_CALL)
        return edge->kind == EDGE_CALL ? warp_guard(warp, edge->from->end - 1) : condition_constant(true);
    if (!may_end && edge->from->out.count < 2)
        return condition_constant(true);
    Condition taken = warp_branch(warp, edge->from);
    if (last->operation == OP_BRX)
        taken.chance[true] = 1.F / (float)edge->from->out.count;
    return edge->kind == EDGE_TAKEN ? taken : condition_not(taken);
}

// The compiler skips its 64-bit division routine for numbers that fit 32 bits, which indices do, and data may not.
static bool divides_wide_data(const Warp *warp, const Edge *edge, Condition condition)
{
    const char *callee = call_name(warp->ssa, edge->to->end - 1);
    return condition.divergence == DIVERGENCE_DATA && (ends_with(callee, "_u64") || ends_with(callee, "_s64"));
}

bool edge_reports_data(const Warp *warp, const Edge *edge)
{
    return edge && edge->to->in.count == 1 && !strcmp(call_name(warp->ssa, edge->to->end - 1), "vprintf") &&
           edge_condition(warp, edge).divergence >= DIVERGENCE_UNKNOWN;
}

static void flow_in(const Warp *warp, const Edge *edge, const bool *leaves)
{
    const Block *from = edge->from;
    Block *to = edge->to;
    Condition condition = edge_condition(warp, edge);
    // Each lane leaves a loop sooner or later, and the iterations already count how long it stays.
    if (edge->kind != EDGE_CALL && leaves[from->index] && !edge->is_rare)
        condition = condition_constant(true);
    double chance = (edge->is_rare && !divides_wide_data(warp, edge, condition)) || edge_reports_data(warp, edge)
                        ? RARE
                        : condition.chance[true];
    bool has_rare_twin = from->out.count == 2 && from->out.items[from->out.items[0] == edge]->is_rare;
    if (has_rare_twin || (block_last(warp->ssa->cfg, from)->operation == OP_BPT))
        chance = 1;
    to->chance += (edge->kind == EDGE_CALL ? from->frequency : from->chance) * chance;
    to->lanes |= from->lanes & condition.lanes[true] ? from->lanes & condition.lanes[true] : from->lanes;
    to->depends_on_data |= from->depends_on_data || (condition.divergence >= DIVERGENCE_UNKNOWN && !has_rare_twin);
}

static void estimate_block(const Warp *warp, Block *block, const bool *leaves)
{
    const Block *dominator = block->dominator;
    if (!dominator) {
        block->chance = 1;
        block->lanes = config_lanes(warp->config);
    } else if (block->region == dominator->region) {
        block->chance = dominator->chance;
        block->lanes = dominator->lanes;
        block->depends_on_data = dominator->depends_on_data;
    } else {
        bool is_called = false;
        EACH (Edge *, edge, block->in) {
            if (!(*edge)->is_back)
                flow_in(warp, *edge, leaves);
            is_called |= (*edge)->kind == EDGE_CALL;
        }
        // A warp that splits runs both ways, but only once where they meet.
        block->chance = is_called ? block->chance : fmin(block->chance, dominator->chance);
    }
    block->frequency = block->chance;
    for (const Loop *loop = block->loop; loop; loop = loop->parent)
        block->frequency = fmin(block->frequency * loop->iterations, 1e12);
}

static bool holds_grid_limit(Linear value)
{
    EACH (const Term, term, *value.sum)
        if ((int32_t)term->scale % GRID_LIMIT == 0)
            return true;
    return value.constant && (int32_t)value.constant % GRID_LIMIT == 0;
}

// A block that is a step further on is not reached, and a loop that takes such steps ends at once.
static void shorten_remainder(const Cfg *cfg, const Block *block, Linear address)
{
    if (block->in.count == 1 && block->in.items[0]->from->out.count == 2 && holds_grid_limit(address))
        block->in.items[0]->is_rare = true;
    EACH (const Term, term, *address.sum) {
        const Symbol *symbol = term->symbol;
        if (symbol->kind == SYMBOL_DRIFT && symbol->loop && !symbol->loop->has_known_iterations &&
            holds_grid_limit(symbol->drift->step))
            cfg->loops.items[symbol->loop->index]->iterations = 1;
    }
}

// An unrolled loop leaves some iterations to a second loop, or to copies. If it steps by GRID_LIMIT, only one runs.
static void shorten_remainders(Warp *warp)
{
    const Cfg *cfg = warp->ssa->cfg;
    bool runs_once = false;
    EACH (Loop *, loop, cfg->loops)
        runs_once |= !(*loop)->has_known_iterations && (*loop)->iterations == 1;
    EACH (Block *, block, cfg->blocks)
        for (uint32_t i = (*block)->first; runs_once && i < (*block)->end; i++) {
            const Instruction *in = &warp->kernel->code.items[i];
            const Operand *memory = instruction_find(in, OPERAND_MEMORY);
            if (memory && !instruction_is_guarded(in))
                shorten_remainder(cfg, *block, warp_operand(warp, i, memory, 0));
        }
}

void frequency_estimate(Warp *warp)
{
    const Cfg *cfg = warp->ssa->cfg;
    bool *leaves = NEW_ARRAY(warp->algebra.arena, bool, cfg->blocks.count);
    EACH (Block *, block, cfg->blocks)
        leaves[(*block)->index] = (*block)->loop && leaves_loop(warp, *block);
    estimate_iterations(warp, leaves);
    shorten_remainders(warp);
    EACH (Block *, block, cfg->blocks)
        estimate_block(warp, *block, leaves);
}
