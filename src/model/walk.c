#include "model/walk.h"

#include <math.h>

// A loop is run in full while that takes fewer steps than the first. Else a window of about the second is.
enum { WHOLE_LOOP_STEPS = 1500, WINDOW_STEPS = 400, LONGEST_WINDOW = 16, DEEPEST_CALL = 6, USUAL_CALL = 100 };

// Passing over so many blocks takes as long as an instruction does.
enum { BLOCKS_A_STEP = 32 };

// The margin of a loop's test on its last iteration.
typedef struct ExitTest {
    Lanes margin;
    uint64_t visit, iteration;
} ExitTest;

// One time through a loop, with all its iterations.
typedef struct LoopVisit {
    const Loop *loop;
    uint64_t id, iteration;
    double repeats; // how many executions of the warp each one here stands for
    double left;    // iterations until a test that can be worked out lets some lane go
    bool is_counted, is_guessed;
    uint32_t returned; // lanes
} LoopVisit;

Walker *walker_new(Arena *arena, const Analysis *analysis, Registers *registers, CacheShare caches)
{
    const Cfg *cfg = analysis->cfg;
    const Kernel *kernel = analysis->kernel;
    Walker *walker = NEW(arena, Walker);
    *walker = (Walker){arena,
                       analysis,
                       registers,
                       l1_new(arena, caches),
                       .counts = NEW_ARRAY(arena, Count, kernel->code.count),
                       .lanes = NEW_ARRAY(arena, double, cfg->blocks.count),
                       .was_guessed = NEW_ARRAY(arena, bool, kernel->code.count),
                       .loops = NEW_ARRAY(arena, LoopWalk, cfg->loops.count),
                       .executions = NEW_ARRAY(arena, double, cfg->blocks.count),
                       .members = NEW_ARRAY(arena, BlockList, cfg->loops.count + kernel->functions.count),
                       .waiting = NEW_ARRAY(arena, uint32_t, cfg->blocks.count),
                       .tests = NEW_ARRAY(arena, ExitTest, cfg->blocks.count)};
    EACH (Block *, at, cfg->blocks) {
        const Loop *loop = (*at)->loop;
        if (loop && loop->header == *at) {
            PUSH(arena, walker->members[loop->index], *at);
            loop = loop->parent;
        }
        size_t function = (size_t)(kernel_function_at(kernel, (*at)->first) - kernel->functions.items);
        PUSH(arena, walker->members[loop ? loop->index : cfg->loops.count + function], *at);
    }
    walker->reigns = NEW_ARRAY(arena, uint32_t, cfg->blocks.count);
    for (uint32_t i = cfg->blocks.count; i-- > 0;) {
        const Block *block = cfg->blocks.items[i];
        walker->reigns[i] +=
            block->is_rare ? 0
                           : block->end - block->first + (block_last(cfg, block)->operation == OP_CALL) * USUAL_CALL;
        if (block->dominator)
            walker->reigns[block->dominator->index] += walker->reigns[i];
    }
    return walker;
}

static void count_instruction(Walker *walker, uint32_t index, uint32_t lanes, double repeats)
{
    const Access *access = walker->analysis->accesses->of_instruction[index];
    const Instruction *in = &walker->analysis->kernel->code.items[index];
    Count *count = &walker->counts[index];
    walker->has_work |= instruction_info(in)->unit == UNIT_MEMORY;
    count->executions += (float)(walker->weight * repeats);
    count->lanes += (float)(walker->weight * repeats * __builtin_popcount(lanes));
    if (!access || !(walker->weight > 0))
        return;
    const Operand *operand = instruction_find(in, access->space == SPACE_CONSTANT ? OPERAND_CONSTANT : OPERAND_MEMORY);
    WideLanes addresses;
    registers_read(walker->registers, index,
                   access->space == SPACE_CONSTANT ? &(Operand){OPERAND_REGISTER, 1, .reg = operand->reg} : operand,
                   &addresses);
    lanes = is_matrix_move(access) ? access_addressing_lanes(access) : lanes;
    if (!(lanes & ~addresses.known) && !(addresses.choices && access->kind == ACCESS_ATOMIC))
        l1_count(&walker->cache, (Request){access, &addresses, lanes, walker->weight * repeats}, count);
}

static void execute_block(Walker *walker, const Block *block, uint32_t lanes, double repeats)
{
    const Analysis *analysis = walker->analysis;
    walker->steps += block->end - block->first;
    walker->executions[block->index] += repeats;
    walker->lanes[block->index] += walker->weight * repeats * __builtin_popcount(lanes);
    for (uint32_t i = block->first; i < block->end; i++) {
        const Instruction *in = &analysis->kernel->code.items[i];
        Truth guard = registers_truth(walker->registers, in->guard, in->guard_inverted);
        uint32_t may = lanes & ~guard.no, unsure = may & ~guard.yes;
        walker->was_guessed[i] |= unsure != 0;
        if (may && may == unsure) {
            Condition guess = warp_guard(analysis->warp, i);
            count_instruction(walker, i, may & guess.lanes[true] ? may & guess.lanes[true] : may,
                              repeats * guess.chance[true]);
        } else if (may) {
            count_instruction(walker, i, may, repeats);
        }
        registers_execute(walker->registers, i, lanes);
    }
}

// A sequence that covers 0 to 1 evenly, so that a few draws already come close to their chances.
static double draw(Walker *walker, const Block *block)
{
    const double golden = 0.6180339887498949, other = 0.7548776662466927;
    return fmod(golden * (double)(walker->tests[block->index].iteration++ + 1) + other * block->first, 1);
}

static const Edge *edge_of(const Block *block, EdgeKind kind)
{
    EACH (Edge *, edge, block->out)
        if ((*edge)->kind == kind)
            return *edge;
    return NULL;
}

static bool leaves(const Edge *edge, const Loop *loop)
{
    return loop && (!edge || !loop_contains(loop, edge->to->loop));
}

// Of the code that only this edge leads to.
static uint32_t way_length(const Walker *walker, const Edge *edge)
{
    return edge && block_has_one_entry(edge->to) ? walker->reigns[edge->to->index] : 0;
}

// Which of some lanes take a branch whose test is unknown.
static uint32_t guess_branch(Walker *walker, const Block *block, uint32_t lanes, LoopVisit *visit)
{
    const Edge *taken = edge_of(block, EDGE_TAKEN), *next = edge_of(block, EDGE_NEXT);
    if ((taken && taken->is_rare) || (next && next->is_rare) ||
        block_last(walker->analysis->cfg, block)->operation == OP_BPT)
        return next && next->is_rare ? lanes : 0;
    if (edge_reports_data(walker->analysis->warp, next))
        return lanes;
    if (leaves(taken, visit->loop) != leaves(next, visit->loop)) {
        bool ends = !visit->is_counted && (double)visit->iteration + 1 >= visit->loop->iterations;
        visit->is_guessed = true;
        return ends == leaves(taken, visit->loop) ? lanes : 0;
    }
    Condition guess = warp_branch(walker->analysis->warp, block);
    double luck = draw(walker, block);
    uint32_t few = lanes & (lanes - 1) ? lanes & -lanes : 0;
    if (guess.divergence >= DIVERGENCE_UNKNOWN && guess.chance[true] == guess.chance[false]) {
        // With nothing to go by, the longer way is the usual one, and the other is for special cases.
        few = luck < 0.5 ? few : 0;
        return way_length(walker, taken) > way_length(walker, next) ? lanes & ~few : few;
    }
    bool some = luck < guess.chance[true], all = luck < 1 - guess.chance[false];
    uint32_t chosen = ~guess.lanes[true]                         ? guess.lanes[true]
                      : ~guess.lanes[false]                      ? ~guess.lanes[false]
                      : guess.chance[true] < guess.chance[false] ? few
                                                                 : ~few;
    return all ? lanes : some ? lanes & chosen : 0;
}

// A margin that moves towards zero by even steps tells how many iterations are left.
static void watch_exit(Walker *walker, const Block *block, uint16_t predicate, uint32_t lanes, LoopVisit *visit)
{
    const Lanes *now = &walker->registers->margins[predicate - REG_P0];
    ExitTest *test = &walker->tests[block->index];
    bool follows = test->visit == visit->id && test->iteration + 1 == visit->iteration;
    for (uint32_t left = follows ? lanes & now->known & test->margin.known : 0; left; left &= left - 1) {
        unsigned lane = (unsigned)__builtin_ctz(left);
        int32_t margin = (int32_t)now->lane[lane], step = (int32_t)(now->lane[lane] - test->margin.lane[lane]);
        if (step && (double)margin / step <= 0) {
            visit->left = fmin(visit->left, -(double)margin / step);
            visit->is_counted = true;
        }
    }
    *test = (ExitTest){*now, visit->id, visit->iteration};
}

static uint32_t lanes_taking(Walker *walker, const Block *block, uint32_t lanes, LoopVisit *visit)
{
    const Instruction *in = block_last(walker->analysis->cfg, block);
    const Operand *operand = instruction_find(in, OPERAND_PREDICATE);
    if (in->operation == OP_BRA && (has_modifier(in, MOD_DIV) || instruction_find(in, OPERAND_REGISTER)))
        return has_modifier(in, MOD_DIV) ? 0 : lanes; // a test of whether the warp is together, which it mostly is
    Truth guard = registers_truth(walker->registers, in->guard, in->guard_inverted);
    Truth test = operand ? registers_truth(walker->registers, operand->reg, operand->inverted) : (Truth){lanes, 0};
    uint32_t taking = lanes & guard.yes & test.yes, unknown = lanes & ~taking & ~guard.no & ~test.no;
    if (leaves(edge_of(block, EDGE_TAKEN), visit->loop) != leaves(edge_of(block, EDGE_NEXT), visit->loop))
        watch_exit(walker, block, operand && !register_is_fixed(operand->reg) ? operand->reg : in->guard, lanes, visit);
    walker->was_guessed[block->end - 1] |= unknown != 0;
    return taking | (unknown ? guess_branch(walker, block, unknown, visit) : 0);
}

static void send(Walker *walker, const Edge *edge, uint32_t lanes)
{
    if (edge)
        walker->waiting[edge->to->index] |= lanes;
}

// The register holds the target's offset. Where it is unknown, the warp takes each way in turn.
static void jump_indirectly(Walker *walker, const Block *block, uint32_t lanes)
{
    const Instruction *code = walker->analysis->kernel->code.items;
    WideLanes targets;
    Operand target = *instruction_source(&code[block->end - 1], 0);
    target.width = 1;
    registers_read(walker->registers, block->end - 1, &target, &targets);
    EACH (Edge *, edge, block->out)
        EACH_LANE (lane)
            if ((lanes & targets.known) >> lane & 1 && targets.lane[lane] == code[(*edge)->to->first].offset) {
                send(walker, *edge, 1U << lane);
                lanes &= ~(1U << lane);
            }
    walker->was_guessed[block->end - 1] |= lanes != 0;
    if (lanes && block->out.count)
        send(walker, block->out.items[(size_t)(draw(walker, block) * block->out.count)], lanes);
}

static uint32_t walk_function(Walker *walker, const Block *entry, uint32_t lanes, double repeats);

// NOLINTBEGIN(misc-no-recursion): bounded by DEEPEST_CALL and DEEPEST_LOOP
static void leave_block(Walker *walker, const Block *block, uint32_t lanes, LoopVisit *visit)
{
    Opcode operation = block_last(walker->analysis->cfg, block)->operation;
    bool branches = operation == OP_BRA || operation == OP_CALL || operation == OP_RET || operation == OP_EXIT ||
                    operation == OP_BPT;
    uint32_t taking = branches ? lanes_taking(walker, block, lanes, visit) : 0;
    const Edge *call = edge_of(block, EDGE_CALL);
    if (operation == OP_BRX) {
        jump_indirectly(walker, block, lanes);
        return;
    }
    if (operation == OP_CALL) {
        bool is_followed = call && taking && walker->calls < DEEPEST_CALL && !call->is_back;
        taking &= is_followed ? ~walk_function(walker, call->to, taking, visit->repeats) : 0;
    }
    visit->returned |= operation == OP_RET ? taking : 0;
    send(walker, edge_of(block, EDGE_TAKEN), taking);
    send(walker, edge_of(block, EDGE_NEXT), lanes & ~taking);
}

static void walk_loop(Walker *walker, const Loop *loop, LoopVisit *outer);

static void walk_members(Walker *walker, BlockList members, LoopVisit *visit)
{
    walker->steps += members.count / BLOCKS_A_STEP;
    EACH (const Block *, at, members) {
        const Block *block = *at;
        uint32_t lanes = walker->waiting[block->index];
        if (!lanes || walker->steps > walker->most_steps)
            continue;
        if (block->loop != visit->loop) {
            walk_loop(walker, block->loop, visit);
            continue;
        }
        walker->waiting[block->index] = 0;
        execute_block(walker, block, lanes, visit->repeats);
        leave_block(walker, block, lanes, visit);
    }
}

static uint32_t walk_function(Walker *walker, const Block *entry, uint32_t lanes, double repeats)
{
    const Kernel *kernel = walker->analysis->kernel;
    size_t function = (size_t)(kernel_function_at(kernel, entry->first) - kernel->functions.items);
    LoopVisit visit = {.repeats = repeats};
    walker->waiting[entry->index] = lanes;
    walker->calls++;
    walk_members(walker, walker->members[walker->analysis->cfg->loops.count + function], &visit);
    walker->calls--;
    return visit.returned;
}

static bool iterate(Walker *walker, LoopVisit *visit)
{
    if (!walker->waiting[visit->loop->header->index] || walker->steps > walker->most_steps)
        return false;
    visit->left = INFINITY;
    walk_members(walker, walker->members[visit->loop->index], visit);
    visit->iteration++;
    if (visit->is_guessed && !visit->is_counted)
        visit->left = visit->loop->iterations - (double)visit->iteration;
    return true;
}

// What each register gains on an iteration; zeros for one that does not go by even steps, and then stays as it is.
static bool measure_steps(Walker *walker, LoopVisit *visit, Lanes *steps)
{
    Lanes *now = walker->registers->numbers, *before = steps + REG_P0;
    memcpy(steps, now, REG_P0 * sizeof *now);
    if (!iterate(walker, visit))
        return false;
    memcpy(before, now, REG_P0 * sizeof *now);
    if (!iterate(walker, visit))
        return false;
    for (unsigned reg = 0; reg < REG_P0; reg++) {
        steps[reg].known &= before[reg].known & now[reg].known;
        for (unsigned lane = 0; steps[reg].known && lane < WARP_SIZE; lane++) {
            uint32_t step = now[reg].lane[lane] - before[reg].lane[lane];
            steps[reg].lane[lane] = step == before[reg].lane[lane] - steps[reg].lane[lane] ? step : 0;
        }
    }
    return true;
}

static void skip(Walker *walker, LoopVisit *visit, const Lanes steps[REG_P0], double iterations)
{
    visit->iteration += (uint64_t)iterations;
    for (unsigned reg = 0; reg < REG_P0; reg++)
        for (unsigned lane = 0; steps[reg].known && lane < WARP_SIZE; lane++)
            walker->registers->numbers[reg].lane[lane] += steps[reg].lane[lane] * (uint32_t)iterations;
}

// Skips to the middle of what is left, warms the cache, lets a window stand for all that is skipped, and skips to the
// end.
static void sample_middle(Walker *walker, LoopVisit *visit, double body_steps)
{
    LoopWalk *walk = &walker->loops[visit->loop->index];
    Lanes *steps = walk->steps = walk->steps ? walk->steps : NEW_ARRAY(walker->arena, Lanes, 2 * (size_t)REG_P0);
    double left = visit->left, longest = fmin(fmin(WINDOW_STEPS / body_steps, left / 4), LONGEST_WINDOW);
    double window = exp2(floor(log2(fmax(longest, 1))));
    if (!measure_steps(walker, visit, steps) || fabs(visit->left - (left - 2)) > 0.5)
        return;
    double skipped = floor(visit->left) - 2 * window - 1, repeats = visit->repeats;
    if (skipped < 1)
        return;
    skip(walker, visit, steps, floor(skipped / 2));
    for (unsigned i = 0; i < (unsigned)window; i++)
        iterate(walker, visit);
    visit->repeats *= 1 + skipped / window;
    double brought = walker->cache.brought;
    for (unsigned i = 0; i < (unsigned)window; i++)
        iterate(walker, visit);
    visit->repeats = repeats;
    l1_repeat(&walker->cache, brought, skipped / window);
    if (walker->waiting[visit->loop->header->index])
        skip(walker, visit, steps, ceil(skipped / 2));
}

static void walk_loop(Walker *walker, const Loop *loop, LoopVisit *outer)
{
    enum { FEWEST_TO_SKIP = 7 };
    LoopVisit visit = {loop, .id = ++walker->visits, .repeats = outer->repeats};
    for (uint64_t before = walker->steps; iterate(walker, &visit); before = walker->steps) {
        double body_steps = (double)(walker->steps - before);
        if (isfinite(visit.left) && visit.left >= FEWEST_TO_SKIP && visit.left * body_steps > WHOLE_LOOP_STEPS)
            sample_middle(walker, &visit, body_steps);
    }
    walker->loops[loop->index].entries += walker->weight * outer->repeats;
    walker->loops[loop->index].guessed += visit.is_guessed ? walker->weight * outer->repeats : 0;
    outer->returned |= visit.returned;
}
// NOLINTEND(misc-no-recursion)

bool walker_run(Walker *walker, const uint32_t block_index[3], uint32_t warp)
{
    const Cfg *cfg = walker->analysis->cfg;
    const LaunchConfig *config = &walker->analysis->config;
    Registers *registers = walker->registers;
    uint32_t lanes = 0;
    EACH_LANE (lane) {
        uint32_t thread = warp * WARP_SIZE + lane;
        lanes |= (uint32_t)(thread < config->threads) << lane;
        for (int axis = 0; axis < 3; thread /= config->block[axis++]) {
            registers->thread_index[axis].lane[lane] = thread % config->block[axis];
            registers->thread_index[axis].known = UINT32_MAX;
        }
    }
    memcpy(registers->block_index, block_index, sizeof registers->block_index);
    memset(walker->waiting, 0, cfg->blocks.count * sizeof *walker->waiting);
    memset(walker->executions, 0, cfg->blocks.count * sizeof *walker->executions);
    walker->steps = 0;
    walker->has_work = false;
    l1_start_warp(&walker->cache);
    walk_function(walker, cfg->blocks.items[0], lanes, 1);
    return walker->steps <= walker->most_steps;
}
