// Gives more threads a part of the work: a loop's iterations go to a free axis of the grid, or to the lanes of a warp.
#include "edits/launches.h"
#include "edits/overlap.h"

enum { WARP = 32, MOST_COPIES = 4096, HEADROOM = 10000000, FEW = 1 << LIMIT_THREADS | 1 << LIMIT_LATENCY };

typedef struct Dealing {
    Proposer *proposer;
    StrideLoopList loops;
    NodeList parts; // those loops, and the expressions and declarations around them, in order
    Edit edit;
} Dealing;

typedef bool Chooser(Dealing *spread, const StrideLoop *loop);

static void find_parts(Dealing *spread, const Node *node, Chooser *choose)
{
    StrideLoop loop;
    bool is_chosen = node->kind == NODE_FOR && node->init && stride_read(node, &loop) && choose(spread, &loop);
    if (is_chosen)
        PUSH(spread->proposer->scratch, spread->loops, loop);
    if (is_chosen || node_is_expression(node) || node->kind == NODE_DECLARATIONS || node->kind == NODE_ASM)
        PUSH(spread->proposer->scratch, spread->parts, node);
    else
        EACH_OF (child, node->children)
            find_parts(spread, child, choose);
}

static bool take(Dealing *spread, const Independence *found)
{
    spread->edit.assumption = assumptions_join(spread->proposer, spread->edit.assumption, found->assumption);
    spread->edit.grade = found->rounds ? GRADE_ROUNDING : spread->edit.grade;
    return true;
}

// It starts `index` steps later, and takes `size` steps at once.
static void splice_dealt(Proposer *proposer, const StrideLoop *loop, const char *index, const char *size)
{
    const Node *start = loop->start, *step = loop->step, *variable = loop->variable;
    bool is_unit = !step || (step->has_value && step->value == 1), is_zero = start->has_value && !start->value;
    bool may_wrap = variable->type->size != 4 && start->type->is_signed && !(start->has_value && start->value >= 0);
    const char *cast =
        (may_wrap || node_find_word(variable, variable->range, "auto").end) && strchr(index, '.') ? "(int)" : "";
    const char *steps = is_unit ? "" : SAY(" * %s", node_operand_text(proposer->scratch, step));
    bool is_sum = node_is_operator(start, OPERATOR_ADD) || node_is_operator(start, OPERATOR_MULTIPLY);
    const char *old = (is_sum ? node_text : node_operand_text)(proposer->scratch, start);
    splice_over(proposer, start, SAY("%s%s%s%s%s", is_zero ? "" : old, is_zero ? "" : " + ", cast, index, steps));
    splice_over(proposer, loop->loop->step, SAY("%s += %s%s", variable->name, size, steps));
}

// `safe` leaves only so much room between a bound and the limit of its type.
static Edit assume_room(const Dealing *spread, uint32_t steps)
{
    Proposer *proposer = spread->proposer;
    Edit edit = spread->edit;
    EACH (const StrideLoop, loop, spread->loops) {
        const Node *step = loop->step;
        bool is_short = !step || step->kind == NODE_BLOCK_DIM || (step->has_value && step->value <= HEADROOM / steps);
        if (!is_short && loop->variable->type->size != 8)
            edit.assumption =
                assumptions_join(proposer, edit.assumption,
                                 SAY("%s does not overflow %u steps past its bound.", loop->variable->name, steps));
    }
    return edit;
}

static bool choose_for_grid(Dealing *spread, const StrideLoop *loop)
{
    Point point = point_at(0), wider = point;
    for (unsigned axis = 0; axis < 3; axis++)
        wider.grid_size[axis]++;
    if (node_loop(loop->loop) || (loop->step && node_sample(loop->step, &point) != node_sample(loop->step, &wider)))
        return false; // the second has been spread already
    Independence found = iterations_judge(spread->proposer, loop->loop, loop->variable);
    return found.holds && found.stores && !found.reductions.count && take(spread, &found);
}

static bool exclude_each_other(const Node *a, const Node *b)
{
    const Node *around = a->parent;
    while (!node_holds(around, b))
        around = around->parent;
    return around->kind == NODE_IF && node_holds(around->then, a) && node_holds(around->otherwise, b);
}

// False if they lie in one array. If they only may, the edit assumes that they do not.
static bool keep_apart(Dealing *spread, const Node *a, const Node *b)
{
    if (accesses_may_alias(a, b))
        spread->edit.assumption = assumptions_join(spread->proposer, spread->edit.assumption,
                                                   "The arrays that the kernel writes overlap no others.");
    return place_origin(a) != place_origin(b) && !accesses_share_array(spread->proposer, a, b);
}

// Every block along the new axis runs all that is around the loops, and in no order with the others' iterations.
static bool may_repeat(Dealing *spread, const Node *part, const Node *loop)
{
    Arena *arena = spread->proposer->scratch;
    if (node_is_loop(part))
        return part == loop || exclude_each_other(MIN(part, loop), MAX(part, loop));
    Effects own = node_effects(arena, part), inside = node_effects(arena, loop);
    Effects all = own.stores.count ? node_effects(arena, node_function(loop)) : (Effects){0};
    EACH_OF (store, own.stores) {
        if (!place_is_shared(store) && !store_is_constant(store))
            return false;
        EACH_OF (load, all.loads)
            if (!place_is_shared(store) && !keep_apart(spread, load, store))
                return false;
        PUSH(arena, own.loads, store);
    }
    EACH_OF (access, own.loads)
        EACH_OF (store, inside.stores)
            if (!keep_apart(spread, access, store))
                return false;
    EACH_NODE (node, part)
        if (node->kind == NODE_ASM || node_is_call(node, "printf"))
            return false;
    if (own.is_opaque)
        spread->edit.assumption = assumptions_join(spread->proposer, spread->edit.assumption,
                                                   "What the kernel calls outside the loop changes no memory.");
    return true;
}

// The kernel, or the one function that it hands all its work to.
static const Node *find_worker(const Proposer *proposer)
{
    const Node *body = proposer->kernel->body, *call = body->children.count == 1 ? body->children.items[0] : NULL;
    const Node *worker = NULL;
    if (!node_is(call, NODE_CALL))
        return proposer->kernel;
    EACH_OF (function, proposer->functions)
        if (function != proposer->kernel &&
            (function == call->declaration
                 ? function->uses.count == 1
                 : !call->declaration && !function->uses.count && !strcmp(function->name, "operator()"))) {
            if (worker)
                return NULL;
            worker = function;
        }
    return worker;
}

// 0 if unknown.
static uint64_t iterations_of(const Proposer *proposer, const StrideLoop *loop)
{
    const Node *bound = loop->bound, *parameter = node_variable(bound);
    if (bound && bound->has_value)
        return (uint64_t)MAX(bound->value, 1);
    bool is_given = parameter_index(parameter) >= 0 && parameter_value(proposer, parameter)->is_known;
    return is_given && loop->start->has_value ? (uint64_t)MAX(parameter_value(proposer, parameter)->value, 1) : 0;
}

void propose_spread(Proposer *proposer, const Finding *finding)
{
    (void)finding;
    const Node *worker = find_worker(proposer);
    uint64_t blocks = launch_blocks(proposer), resident = blocks_resident(proposer), most = MOST_COPIES;
    if (!blocks || blocks > 2 * resident || !worker)
        return;
    Indices indices = indices_read(proposer);
    unsigned axis = 1;
    while (axis < 3 && (proposer->facts->launch->grid[axis] > 1 || !indices_ignore(&indices, LEVEL_BLOCKS, axis)))
        axis++;
    Dealing spread = {proposer, .edit = {.kind = "spread-loop", .limits = FEW}};
    find_parts(&spread, worker->body, choose_for_grid);
    bool holds = axis < 3 && spread.loops.count;

    EACH (const StrideLoop, loop, spread.loops) {
        EACH_OF (part, spread.parts)
            holds = holds && may_repeat(&spread, part, loop->loop);
        most = MIN(most, iterations_of(proposer, loop) ? iterations_of(proposer, loop) : most);
    }
    if (!holds)
        return;
    uint32_t copies = 2;
    while (copies * blocks < resident && copies * 2 <= most)
        copies *= 2;
    for (int i = 0; i < 2 && copies <= most; i++, copies *= 4) {
        EACH (const StrideLoop, loop, spread.loops)
            splice_dealt(proposer, loop, SAY("blockIdx.%c", 'x' + axis), SAY("gridDim.%c", 'x' + axis));
        LaunchChange change = {0};
        change.grid[axis] = (AxisChange){GRID_SET, .by = copies};
        spread.edit.title = SAY("spread the loop over %u blocks along %c", copies, 'x' + axis);
        spread.edit.place = node_place(spread.loops.items[0].loop);
        spread.edit.saving = blocks < resident ? 1 - (double)blocks / (double)MIN(resident, blocks * copies) : 0;
        offer_launch(proposer, &change, assume_room(&spread, copies));
    }
}

// A warp for each row. All its lanes run what is around the loops, with equal values, so they stay together.

static bool choose_for_warp(Dealing *spread, const StrideLoop *loop)
{
    Effects effects = node_effects(spread->proposer->scratch, loop->loop);
    bool walks = false;
    EACH_OF (load, effects.loads)
        walks |= place_follows(load, loop->variable, loop->loop);
    EACH_OF (store, effects.stores)
        walks |= place_follows(store, loop->variable, loop->loop);
    Independence found = iterations_judge(spread->proposer, loop->loop, loop->variable);
    bool is_few = launch_blocks(spread->proposer) < blocks_resident(spread->proposer);
    uint64_t iterations = iterations_of(spread->proposer, loop);
    return found.holds && !found.has_scratch && (walks || (is_few && found.reductions.count)) &&
           (!iterations || iterations >= WARP / 2) && take(spread, &found);
}

static bool starts_at_zero(const Node *variable, const Node *loop)
{
    const Node *init = node_uncast(variable->init);
    EACH_OF (use, variable->uses)
        if (use < loop && node_touch(use) & TOUCH_WRITE)
            return false;
    return init && variable->kind == NODE_VARIABLE && node_loop(variable) == node_loop(loop) &&

           ((init->has_value && !init->value) || (init->has_real && init->real == 0));
}

static void splice_reductions(Proposer *proposer, const StrideLoop *loop, const char *lane, const char *offset)
{
    Independence found = iterations_judge(proposer, loop->loop, loop->variable);
    Text lines = {.arena = proposer->scratch};
    EACH (const Reduction, reduction, found.reductions) {
        const char *name = reduction->variable->name, *other = SAY("__shfl_xor_sync(0xffffffff, %s, %s)", name, offset);
        if (reduction->function)
            text_format(&lines, "\n\t%s = %s(%s, %s);", name, reduction->function, name, other);
        else
            text_format(&lines, "\n\t%s += %s;", name, other);
        if (!reduction->function && !starts_at_zero(reduction->variable, loop->loop))
            splice_lines_before(proposer, loop->loop, SAY("if (%s != 0)\n\t%s = 0;", lane, name));
    }
    bool is_one = found.reductions.count == 1;
    if (lines.size)
        splice_lines_after(proposer, loop->loop,
                           SAY("for (int %s = 16; %s > 0; %s /= 2)%s%s%s", offset, offset, offset, is_one ? "" : " {",
                               text_string(&lines), is_one ? "" : "\n}"));
}

static bool may_meet(NodeList stores, const Effects *others)
{
    EACH_OF (store, stores) {
        EACH_OF (load, others->loads)
            if (accesses_may_alias(store, load))
                return true;
        EACH_OF (other, others->stores)
            if (accesses_may_alias(store, other))
                return true;
    }
    return false;
}

// Whether other lanes may still be at, or already be at, an access that the part's stores could change.
static bool needs_barrier(const Dealing *spread, const Node *part, NodeList stores, bool is_before)
{
    bool needs = false;
    EACH_OF (other, spread->parts) {
        Effects effects = node_effects(spread->proposer->scratch, other);
        if (other == part || (other < part) != is_before)
            continue;
        needs |= may_meet(stores, &effects);
        EACH (const StrideLoop, loop, spread->loops) // its shuffles have waited for all loads
            if (is_before && loop->loop == other && !effects.stores.count && other->parent == part->parent &&
                iterations_judge(spread->proposer, other, loop->variable).reductions.count)
                needs = false;
    }
    return needs || node_loop(part);
}

static void splice_part(const Dealing *spread, const Node *part, const char *lane)
{
    Proposer *proposer = spread->proposer;
    Effects effects = node_effects(proposer->scratch, part);
    proposer->is_spoiled |= effects.is_opaque && !node_is_loop(part);
    if (!effects.stores.count)
        return;
    if (needs_barrier(spread, part, effects.stores, true))
        splice_lines_before(proposer, part, "__syncwarp();");
    if (!node_is_loop(part)) {
        EACH_OF (store, effects.stores) // each lane has its own
            proposer->is_spoiled |= node_holds(proposer->kernel, access_own_variable(proposer, store));
        proposer->is_spoiled |= !node_is_expression(part) || !node_is_statement(part) || effects.writes.count;
        splice_statement(proposer, part, SAY("if (%s == 0)\n%s", lane, statement_as_lines(proposer, part, 1)));
    }
    if (needs_barrier(spread, part, effects.stores, false))
        splice_lines_after(proposer, part, "__syncwarp();");
}

void propose_rows(Proposer *proposer, const Finding *finding)
{
    (void)finding;
    Indices indices = indices_read(proposer);
    Element element;
    if (!launch_blocks(proposer) || proposer->facts->launch->block[0] % WARP || !element_read(&indices, &element))
        return;
    Dealing spread = {proposer, .edit = {.kind = "warp-per-row", .title = "a warp for each row"}};
    EACH_OF (statement, element.work)
        find_parts(&spread, statement, choose_for_warp);
    if (!spread.loops.count)
        return;
    const char *lane = tree_fresh_name(proposer->scratch, element.variable, "lane", NULL);
    const char *offset = tree_fresh_name(proposer->scratch, element.variable, "offset", NULL);
    splice_over(proposer, element.variable->init,
                SAY("%sblockIdx.x * (blockDim.x / 32) + threadIdx.x / 32",
                    element.variable->init->type->size == 8 ? "(size_t)" : ""));
    splice_lines_after(proposer, element.variable->parent, SAY("const int %s = threadIdx.x %% 32;", lane));
    EACH (const StrideLoop, loop, spread.loops) {
        splice_dealt(proposer, loop, lane, "32");
        splice_reductions(proposer, loop, lane, offset);
    }
    EACH_OF (part, spread.parts)
        splice_part(&spread, part, lane);
    if (!launches_block(proposer, 0))
        spread.edit.assumption =
            assumptions_join(proposer, spread.edit.assumption, "Every block is a multiple of 32 threads wide.");
    spread.edit.place = node_place(spread.loops.items[0].loop);
    spread.edit.saving = launch_blocks(proposer) < blocks_resident(proposer) ? 0.6 : 0.2;
    offer_launch(proposer, &(LaunchChange){{{GRID_TIMES, .by = WARP}}, {0}}, assume_room(&spread, WARP));
}
