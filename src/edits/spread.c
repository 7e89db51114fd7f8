// Gives more threads a part of the work: a loop's iterations go to a free axis of the grid.
#include "edits/spread.h"

enum { MOST_COPIES = 4096, HEADROOM = 10000000, FEW = 1 << LIMIT_THREADS | 1 << LIMIT_LATENCY };

// Whether this part of a loop's step does nothing but advance its counter and its cursors.
static bool only_advances(const Node *step, const StrideLoop *loop, LoopCursorList cursors)
{
    if (node_is_operator(step, OPERATOR_COMMA))
        return only_advances(step->left, loop, cursors) && only_advances(step->right, loop, cursors);
    EACH (const LoopCursor, cursor, cursors)
        if (cursor->advance == step)
            return true;
    return step == loop->advance;
}

// Also `for (...; i++, p += width)`.
static bool read_loop(Proposer *proposer, const Node *node, const Node *step, StrideLoop *loop)
{
    if (node_is_operator(step, OPERATOR_COMMA))
        return read_loop(proposer, node, step->left, loop) || read_loop(proposer, node, step->right, loop);
    return stride_read_by(node, step, loop) &&
           (step == node->step ||
            only_advances(node->step, loop, iterations_judge(proposer, node, loop->variable).cursors));
}

void dealing_find_parts(Dealing *spread, const Node *node, Chooser *choose)
{
    StrideLoop loop;
    bool is_chosen = read_loop(spread->proposer, node, node->step, &loop) && choose(spread, &loop);
    if (is_chosen)
        PUSH(spread->proposer->scratch, spread->loops, loop);
    if (is_chosen || node_is_expression(node) || node->kind == NODE_DECLARATIONS || node->kind == NODE_ASM)
        PUSH(spread->proposer->scratch, spread->parts, node);
    else
        EACH_OF (child, node->children)
            dealing_find_parts(spread, child, choose);
}

bool dealing_take(Dealing *spread, const Independence *found)
{
    spread->edit.assumption = assumptions_join(spread->proposer, spread->edit.assumption, found->assumption);
    spread->edit.grade = found->rounds ? GRADE_ROUNDING : spread->edit.grade;
    return true;
}

void rewrites_drop(TextSwapList *rewrites, const Node *node)
{
    uint32_t kept = 0;
    EACH (const TextSwap, rewrite, *rewrites)
        if (rewrite->range.begin < node->range.begin || rewrite->range.end > node->range.end)
            rewrites->items[kept++] = *rewrite;
    rewrites->count = kept;
}

static void splice_start(Proposer *proposer, const Node *start, const char *term, char sign, TextSwapList *rewrites)
{
    const Node *variable = start->parent;
    if (start->kind == NODE_OTHER_EXPRESSION && start->children.count == 1 &&
        start->children.items[0]->kind == NODE_BLOCK && !start->can_splice && variable->kind == NODE_VARIABLE &&
        variable->can_splice) { // a macro's ({ ... })
        splice_range(proposer, start->file, (TextRange){start->range.end, start->range.end}, SAY(" %c %s", sign, term));
        return;
    }
    bool is_sum = node_is_operator(start, OPERATOR_ADD) || node_is_operator(start, OPERATOR_MULTIPLY);
    const char *old = rewritten(proposer, start, *rewrites);
    if (!is_sum && strcmp(node_text(proposer->scratch, start), node_operand_text(proposer->scratch, start)) != 0)
        old = SAY("(%s)", old);
    rewrites_drop(rewrites, start);
    bool is_zero = start->has_value && !start->value && sign == '+';
    splice_over(proposer, start, is_zero ? term : SAY("%s %c %s", old, sign, term));
}

// So many of the cursor's steps. A size of the launch is unsigned, and a step may be negative.
static const char *cursor_steps(Proposer *proposer, const LoopCursor *cursor, const char *count)
{
    if (!cursor->step)
        return count;
    return SAY("%s%s * %s", strchr(count, '.') ? "(int)" : "", count,
               node_operand_text(proposer->scratch, cursor->step));
}

// It returns what the loop's step must do besides, in place of a `p++` within a larger expression.
static const char *splice_cursor(Proposer *proposer, const Node *loop, const LoopCursor *cursor, const char *index,
                                 const char *size, TextSwapList *rewrites)
{
    const Node *variable = cursor->variable, *advance = cursor->advance, *init = variable->init;
    char sign = advance->op == OPERATOR_SUBTRACT || advance->op == OPERATOR_DECREMENT ? '-' : '+';
    const char *first = cursor_steps(proposer, cursor, index);
    const char *next = SAY("%s %c= %s", variable->name, sign, cursor_steps(proposer, cursor, size));
    if (node_holds(loop, variable)) {
        proposer->is_spoiled |= !init->has_value && strcmp(init->type->canonical, variable->type->canonical) != 0;
        splice_start(proposer, init, first, sign, rewrites);
    } else {
        splice_lines_before(proposer, loop, SAY("%s %c= %s;", variable->name, sign, first));
    }
    bool is_alone = node_is_statement(advance) || node_holds(loop->step, advance);
    splice_over(proposer, advance, is_alone ? next : variable->name);
    return is_alone ? "" : SAY(", %s", next);
}

void splice_dealt(Proposer *proposer, const StrideLoop *loop, const char *index, const char *size,
                  TextSwapList *rewrites)
{
    LoopCursorList cursors = iterations_judge(proposer, loop->loop, loop->variable).cursors;
    const char *more = "";
    EACH (const LoopCursor, cursor, cursors)
        more = SAY("%s%s", more, splice_cursor(proposer, loop->loop, cursor, index, size, rewrites));
    const Node *start = loop->start, *step = loop->step, *variable = loop->variable, *test = loop->loop->condition;
    char sign = loop->counts_down ? '-' : '+';
    bool is_unit = !step || (step->has_value && step->value == 1);
    bool may_wrap = variable->type->size != 4 && start->type->is_signed &&
                    (loop->counts_down || !(start->has_value && start->value >= 0));
    bool takes_type = may_wrap || node_find_word(variable, variable->range, "auto").end;
    const char *cast = takes_type && strchr(index, '.') ? "(int)" : "";
    proposer->is_spoiled |= loop->counts_down && (takes_type || variable->type->size != 4) &&
                            !(start->type->is_signed && (!step || step->type->is_signed));
    const char *steps = is_unit ? "" : SAY(" * %s", node_operand_text(proposer->scratch, step));
    splice_start(proposer, start, SAY("%s%s%s", cast, index, steps), sign, rewrites);
    splice_over(proposer, loop->advance, SAY("%s %c= %s%s%s", variable->name, sign, size, steps, more));
    if (test->op != OPERATOR_NOT_EQUAL)
        return;
    uint32_t at = tree_skip_blanks(test->file, test->left->outer.end);
    proposer->is_spoiled |= !test->can_splice || test->is_from_macro || test->file->text.data[at] != '!';
    splice_range(proposer, test->file, (TextRange){at, at + 2}, "<");
}

// `safe` leaves only so much room between a bound and the limit of its type.
Edit dealing_edit(const Dealing *spread, uint32_t steps)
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
        if (loop->loop->condition->op == OPERATOR_NOT_EQUAL)
            edit.assumption = assumptions_join(proposer, edit.assumption,
                                               SAY("%s never starts beyond its end.", loop->variable->name));
        LoopCursorList cursors = iterations_judge(proposer, loop->loop, loop->variable).cursors;
        EACH (const LoopCursor, cursor, cursors)
            if (cursor->step && !(cursor->step->has_value && llabs(cursor->step->value) <= HEADROOM / steps))
                edit.assumption = assumptions_join(
                    proposer, edit.assumption, SAY("%u steps of %s overflow nothing.", steps, cursor->variable->name));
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
    Proposer *proposer = spread->proposer;
    Independence found = iterations_judge(proposer, loop->loop, loop->variable);
    EACH (const Reduction, reduction, found.reductions) { // each block acts on its own flag
        found.holds &= reduction->is_flag;
        found.assumption = assumptions_join(
            proposer, found.assumption,
            SAY("Acting on %s for each part of the loop does the same as for all of it.", reduction->place->name));
    }
    return found.holds && found.stores && dealing_take(spread, &found);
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

uint64_t stride_iterations(const Proposer *proposer, const StrideLoop *loop)
{
    const Node *bound = loop->bound, *parameter = node_variable(bound);
    if (loop->counts_down && loop->start->has_value && loop->start->value >= 0)
        return (uint64_t)loop->start->value + 1;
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
    dealing_find_parts(&spread, worker->body, choose_for_grid);
    bool holds = axis < 3 && spread.loops.count;

    EACH (const StrideLoop, loop, spread.loops) {
        EACH_OF (part, spread.parts)
            holds = holds && may_repeat(&spread, part, loop->loop);
        most = MIN(most, stride_iterations(proposer, loop) ? stride_iterations(proposer, loop) : most);
    }
    if (!holds)
        return;
    uint32_t copies = 2;
    while (copies * blocks < resident && copies * 2 <= most)
        copies *= 2;
    for (int i = 0; i < 2 && copies <= most; i++, copies *= 4) {
        EACH (const StrideLoop, loop, spread.loops)
            splice_dealt(proposer, loop, SAY("blockIdx.%c", 'x' + axis), SAY("gridDim.%c", 'x' + axis),
                         &(TextSwapList){0});
        LaunchChange change = {0};
        change.grid[axis] = (AxisChange){GRID_SET, .by = copies};
        spread.edit.title = SAY("spread the loop over %u blocks along %c", copies, 'x' + axis);
        spread.edit.place = node_place(spread.loops.items[0].loop);
        spread.edit.saving = blocks < resident ? 1 - (double)blocks / (double)MIN(resident, blocks * copies) : 0;
        offer_launch(proposer, &change, dealing_edit(&spread, copies));
    }
}
