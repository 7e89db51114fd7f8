// Finds the ways in which a kernel deals its work out to threads.
#include "edits/indices.h"

enum { SHIFT = 1000003 }; // any odd number

static bool is_index_variable(const Node *variable)
{
    const Node *definition = variable_definition(variable);
    return variable && definition && definition->type->kind != TYPE_FLOAT && variable->type->kind != TYPE_FLOAT &&
           !(variable->type->size && variable->type->size < 4);
}

static bool is_sink(const Node *node)
{
    const Node *parent = node->parent;
    if (!node_is_builtin(node) && !node_is_polynomial(node) && !is_index_variable(node_variable(node)))
        return false;
    if (parent->kind == NODE_ASSIGN && is_index_variable(node_variable(parent->left)))
        return false;
    return !node_is_polynomial(parent) && !is_index_variable(parent);
}

static bool says(const Node *node, const char *word)
{
    Arena scratch = {0};
    bool does = strstr(node_text(&scratch, node), word);
    arena_free(&scratch);
    return does;
}

static bool hides_launch(const Node *node)
{
    if (node->kind == NODE_ASM)
        return node->is_from_macro || says(node, "tid") || says(node, "ctaid") || says(node, "smid");
    if (node->kind == NODE_NAME)
        return !strcmp(node->name, "threadIdx") || !strcmp(node->name, "blockIdx") || !strcmp(node->name, "blockDim") ||
               !strcmp(node->name, "gridDim");
    const Node *callee = node->kind == NODE_CALL ? node->declaration : NULL;
    return node_is_call(node, "this_grid this_cluster group_index") || node->has_error ||
           (callee && callee->file && callee->kind == NODE_FUNCTION && !callee->body && !callee->is_template);
}

static void add_functions(Indices *indices, NodeList functions)
{
    EACH_OF (function, functions)
        if (!nodes_have(indices->functions, function))
            PUSH(indices->proposer->scratch, indices->functions, function);
}

// A call leads only to the template.
static void add_specialisations(Indices *indices, const char *name)
{
    Arena *arena = indices->proposer->scratch;
    NodeList functions = tree_functions_named(arena, indices->proposer->tree, name);
    indices->hides_blocks |= !functions.count;
    EACH_OF (function, functions)
        add_functions(indices, function_reach(arena, function));
}

static void read_function(Indices *indices, const Node *function)
{
    Arena *arena = indices->proposer->scratch;
    EACH_NODE (node, function) {
        if (node_is_expression(node) && is_sink(node))
            PUSH(arena, indices->sinks, node);
        if (node->kind == NODE_CALL && node->declaration && node->declaration->file && node->declaration->is_template)
            add_specialisations(indices, node->name);
        const Node *variable = node_variable(node);
        bool is_shared = variable && variable->is_shared;
        indices->hides_blocks |= hides_launch(node);
        indices->is_hidden |= node_is_call(node, "thread_index thread_rank num_threads group_dim");
        indices->has_barrier |=
            node->kind == NODE_CALL && (starts_with(node->name, "__syncthreads") || !strcmp(node->name, "sync"));
        indices->has_dynamic_shared |= is_shared && variable->is_extern;
        indices->has_shared_array |= is_shared && !variable->is_extern && variable->type->kind != TYPE_INTEGER &&
                                     variable->type->kind != TYPE_FLOAT;
        indices->cooperates |= is_shared || node_is_opaque_asm(node);
    }
    indices->cooperates |= node_effects(arena, function).synchronises;
    EACH (const TextRange, range, function->file->skipped)
        if (range->begin > function->range.begin && range->end < function->range.end)
            indices->hides_blocks |=
                node_find_word(function, *range, "blockIdx").end || node_find_word(function, *range, "threadIdx").end ||
                node_find_word(function, *range, "gridDim").end || node_find_word(function, *range, "blockDim").end;
    indices->is_hidden |= indices->hides_blocks;
}

Indices indices_read(Proposer *proposer)
{
    Indices indices = {proposer, .functions = function_reach(proposer->scratch, proposer->kernel)};
    add_functions(&indices, proposer->functions);
    for (uint32_t i = 0; i < indices.functions.count; i++)
        read_function(&indices, indices.functions.items[i]);
    return indices;
}

bool indices_may_wait(const Indices *indices)
{
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function)
            if ((node->kind == NODE_CALL && starts_with(node->name, "__threadfence")) ||
                node_is_call(node, "atomicCAS") ||
                (node_is_expression(node) && node->type->is_volatile && !place_is_shared(node)))
                return true;
    return false;
}

bool indices_have_atomics(const Indices *indices)
{
    Effects effects = node_effects(indices->proposer->scratch, indices->proposer->kernel);
    EACH_OF (store, effects.stores)
        if (access_is_atomic(store))
            return true;
    return false;
}

static uint64_t *index_in(Point *point, Level level, unsigned axis)
{
    return level == LEVEL_BLOCKS ? &point->block[axis] : &point->thread[axis];
}

static uint64_t *size_in(Point *point, Level level, unsigned axis)
{
    return level == LEVEL_BLOCKS ? &point->grid_size[axis] : &point->block_size[axis];
}

static Point moved(Level level, unsigned axis, uint64_t index_by, uint64_t size_by)
{
    Point point = point_at(0);
    *index_in(&point, level, axis) += index_by;
    *size_in(&point, level, axis) += size_by;
    return point;
}

static bool agree(const Node *node, Point a, Point b)
{
    return node_sample(node, &a) == node_sample(node, &b);
}

static bool all_agree(const Indices *indices, Point a, Point b, StrideLoopList except)
{
    EACH_OF (sink, indices->sinks) {
        bool is_excepted = false;
        EACH (const StrideLoop, stride, except)
            is_excepted |= node_holds(stride->start, sink) || node_holds(stride->step, sink);
        if (!is_excepted && !agree(sink, a, b))
            return false;
    }
    return !indices->is_hidden;
}

bool indices_ignore(const Indices *indices, Level level, unsigned axis)
{
    return all_agree(indices, point_at(0), moved(level, axis, SHIFT, SHIFT / 2), (StrideLoopList){0});
}

bool indices_read_size(const Indices *indices, Level level, unsigned axis)
{
    return !all_agree(indices, point_at(0), moved(level, axis, 0, SHIFT), (StrideLoopList){0});
}

static uint64_t thread_index(const Point *point, unsigned grid_axis, unsigned axis)
{
    return point->block[grid_axis] * point->block_size[axis] + point->thread[axis];
}

// The same threads, in blocks of a third the size.
bool indices_are_flat(const Indices *indices, unsigned grid_axis, unsigned axis)
{
    Point small = point_at(0), large = small;
    large.block_size[axis] *= 3;
    small.grid_size[grid_axis] *= 3;
    small.block[grid_axis] += SHIFT;
    small.thread[axis] += thread_index(&large, grid_axis, axis) - thread_index(&small, grid_axis, axis);
    return all_agree(indices, small, large, (StrideLoopList){0}) && !indices_ignore(indices, LEVEL_THREADS, axis);
}

static bool is_wide_integer(const NodeType *type)
{
    return (type->kind == TYPE_INTEGER && type->size >= 4) || (type->kind == TYPE_OTHER && type->is_dependent);
}

// The `variable = start` in a loop's init, among commas.
static const Node *setting_in(const Node *init, const Node *variable)
{
    if (node_is_operator(init, OPERATOR_COMMA))
        return node_mentions(init->right, variable) ? setting_in(init->right, variable)
                                                    : setting_in(init->left, variable);
    return node_is(init, NODE_ASSIGN) && !init->op && node_variable(init->left) == variable ? init : NULL;
}

// Its variable gets one value to start with, and then only `variable += step` at the end of each iteration.
static bool read_stride(const Node *loop, const Node *step, StrideLoop *stride)
{
    const Node *body = loop->body;
    if (loop->kind == NODE_WHILE && node_is(body, NODE_BLOCK) && body->children.count)
        step = LAST(body->children);
    bool is_unit = node_is_operator(step, OPERATOR_INCREMENT) || node_is_operator(step, OPERATOR_DECREMENT);
    const Node *name = is_unit ? step->operand : node_is(step, NODE_ASSIGN) ? step->left : NULL;
    if (!loop->condition || !name || !node_variable(name))
        return false;
    const Node *variable = name->declaration, *sum = step->right;
    bool is_sum = !step->op && node_is_operator(sum, OPERATOR_ADD) && node_variable(sum->left) == variable;
    *stride = (StrideLoop){loop, variable, variable->init, .step = is_sum ? sum->right : sum, .advance = step};
    stride->counts_down = step->op == OPERATOR_DECREMENT || step->op == OPERATOR_SUBTRACT;
    const Node *init = setting_in(loop->init, variable);
    bool assigns = init, is_wide = is_wide_integer(variable->type) || variable->type->kind == TYPE_POINTER;
    if ((!is_unit && !is_sum && step->op != OPERATOR_ADD && !stride->counts_down) || !is_wide || !variable->is_local ||
        variable->kind != NODE_VARIABLE || variable_escapes(variable) ||
        (!assigns && node_loop(variable) != loop && node_loop(variable) != node_loop(loop)))
        return false;
    stride->start = assigns ? init->right : stride->start;
    EACH_OF (use, variable->uses) {
        if (node_holds(loop, use) ? node_touch(use) & TOUCH_WRITE && use != name && use->parent != init : !assigns)
            return false;
        if (node_holds(loop->init, use) && !node_holds(init, use)) // it would see the start move
            return false;
    }
    EACH_NODE (node, body)
        if (node->kind == NODE_GOTO || (node->kind == NODE_CONTINUE && !loop->step && jump_target(node) == loop))
            return false;
    return stride->start && node_is_invariant(stride->step, loop);
}

// Once it fails, it fails for all later values too. On the way down, an unsigned value would wrap instead.
static bool is_limit(const Node *test, const StrideLoop *stride)
{
    if (node_is_operator(test, OPERATOR_AND))
        return is_limit(test->left, stride) && is_limit(test->right, stride);
    bool is_less = node_is_operator(test, OPERATOR_LESS) || node_is_operator(test, OPERATOR_LESS_EQUAL);
    if (!is_less && !node_is_operator(test, OPERATOR_GREATER) && !node_is_operator(test, OPERATOR_GREATER_EQUAL))
        return false;
    bool is_first = is_less != stride->counts_down;
    const Node *low = is_first ? test->left : test->right, *high = is_first ? test->right : test->left;
    if (stride->counts_down &&
        !(low->type->is_signed && low->converted->is_signed && stride->variable->type->is_signed))
        return false;
    while (node_is_operator(low, OPERATOR_ADD) ||
           (node_is_operator(low, OPERATOR_MULTIPLY) && low->right->has_value && low->right->value > 0)) {
        bool is_left = node_mentions(low->left, stride->variable);
        if (is_left && node_mentions(low->right, stride->variable))
            return false;
        low = is_left ? low->left : low->right;
    }
    return node_variable(low) == stride->variable && !node_mentions(high, stride->variable);
}

bool stride_read(const Node *loop, StrideLoop *stride)
{
    return stride_read_by(loop, loop->step, stride) && !stride->counts_down && is_limit(loop->condition, stride) &&
           is_wide_integer(stride->variable->type) && !node_is_operator(loop->init, OPERATOR_COMMA) &&
           !(setting_in(loop->init, stride->variable) && variable_outlives(stride->variable, loop));
}

// `variable != end`, which steps of one cannot miss.
static bool is_end(const Node *test, const StrideLoop *stride)
{
    return node_is_operator(test, OPERATOR_NOT_EQUAL) && node_variable(test->left) == stride->variable &&
           !node_mentions(test->right, stride->variable) && !stride->step && !stride->counts_down;
}

bool stride_read_by(const Node *loop, const Node *advance, StrideLoop *stride)
{
    const Node *test = loop->condition;
    if (!node_is_loop(loop) || loop->kind == NODE_DO || !read_stride(loop, advance, stride) ||
        !(is_limit(test, stride) || is_end(test, stride)))
        return false;
    if ((node_is_operator(test, OPERATOR_LESS) || is_end(test, stride)) &&
        node_variable(test->left) == stride->variable)
        stride->bound = test->right;
    EACH_NODE (node, test)
        if (node_variable(node) && node->declaration != stride->variable && node->declaration->is_local &&
            !node->declaration->is_shared && variable_changes_in(node->declaration, loop))
            return false;
    return true;
}

// Index + size starts where index stands after one iteration, and the size does not move the start.
static bool deals_out(const StrideLoop *stride, Level level, unsigned axis)
{
    Point point = point_at(0), next = moved(level, axis, *size_in(&point, level, axis), 0);
    uint64_t step = stride->step ? node_sample(stride->step, &point) : 0;
    return step && node_sample(stride->start, &next) - node_sample(stride->start, &point) == step &&
           agree(stride->start, point, moved(level, axis, 0, SHIFT)) && agree(stride->step, point, next);
}

static bool may_run_in(Arena *arena, const Node *inner, const Node *outer)
{
    return node_holds(outer, inner) || nodes_have(function_reach(arena, outer), node_function(inner));
}

StrideLoopList indices_strides(const Indices *indices, Level level, unsigned axis, bool *are_all)
{
    StrideLoopList strides = {0};
    Point point = point_at(0);
    bool nest = false;
    EACH_OF (function, indices->functions)
        EACH_NODE (loop, function) {
            StrideLoop stride;
            if (!stride_read(loop, &stride) || !deals_out(&stride, level, axis))
                continue;
            stride.is_per_thread = node_sample(stride.start, &point) == thread_index(&point, axis, axis) &&
                                   node_sample(stride.step, &point) == point.grid_size[axis] * point.block_size[axis];
            EACH (const StrideLoop, other, strides)
                nest |= may_run_in(indices->proposer->scratch, loop, other->loop) ||
                        may_run_in(indices->proposer->scratch, other->loop, loop);
            PUSH(indices->proposer->scratch, strides, stride);
        }
    *are_all = strides.count && !nest && all_agree(indices, point, moved(level, axis, SHIFT, SHIFT / 2), strides);
    return strides;
}

// Where every launch has the same constant block, a kernel may well say that number for blockDim.
static Point point_as_launched(const Proposer *proposer, unsigned axis, uint64_t seed)
{
    Point point = point_at(seed);
    uint32_t size = launches_block(proposer, axis);
    point.block_size[axis] = size ? size : point.block_size[axis];
    point.seed = 0;
    return point;
}

typedef struct GuardSearch {
    Arena *arena;
    Point a, b;
    unsigned grid_axis, axis;
    const Node *test, *bound;
} GuardSearch;

// Whether threads beyond some index are sure to find `test` to be `truth`.
static bool turns_away(GuardSearch *search, const Node *test, bool truth)
{
    if (node_is_operator(test, truth ? OPERATOR_OR : OPERATOR_AND))
        return turns_away(search, test->left, truth) || turns_away(search, test->right, truth);
    if (test->kind != NODE_BINARY || test->op < OPERATOR_LESS || test->op > OPERATOR_GREATER_EQUAL)
        return false;
    bool is_less = test->op == OPERATOR_LESS || test->op == OPERATOR_LESS_EQUAL;
    const Node *index = is_less == truth ? test->right : test->left,
               *limit = is_less == truth ? test->left : test->right;
    Point a = search->a, b = search->b;
    uint64_t offset = node_sample(index, &a) - thread_index(&a, search->grid_axis, search->axis);
    if (offset != node_sample(index, &b) - thread_index(&b, search->grid_axis, search->axis) || !agree(limit, a, b))
        return false;
    bool is_exact = !offset && (test->op == OPERATOR_LESS || test->op == OPERATOR_GREATER) != truth;
    bool is_first = !search->test, is_same = search->bound && nodes_are_equal(limit, search->bound);
    search->bound = is_exact && (is_first || is_same) ? limit : NULL;
    search->test = is_first ? test : search->test;
    return true;
}

static bool touches_memory(Arena *arena, const Node *node)
{
    Effects effects = node_effects(arena, node);
    return effects.loads.count || effects.stores.count || effects.is_opaque;
}

static bool only_returns(const Node *statement)
{
    bool is_braced = node_is(statement, NODE_BLOCK) && statement->children.count == 1;
    return node_is(is_braced ? statement->children.items[0] : statement, NODE_RETURN);
}

static bool is_guarded(GuardSearch *search, const Node *statement)
{
    if (!touches_memory(search->arena, statement))
        return true;
    if (statement->kind == NODE_IF && !statement->init && !touches_memory(search->arena, statement->condition))
        return (turns_away(search, statement->condition, false) || is_guarded(search, statement->then)) &&
               is_guarded(search, statement->otherwise);
    if (statement->kind == NODE_IF && !statement->init && !statement->otherwise) {
        const Node *first = statement->condition;
        while (node_is_operator(first, OPERATOR_AND) && touches_memory(search->arena, first))
            first = first->left;
        return !touches_memory(search->arena, first) && turns_away(search, first, false);
    }
    if (statement->kind != NODE_BLOCK)
        return false;
    EACH_OF (child, statement->children) {
        if (child->kind == NODE_IF && only_returns(child->then) && !touches_memory(search->arena, child->condition) &&
            turns_away(search, child->condition, true))
            return true;
        if (!is_guarded(search, child))
            return false;
    }
    return true;
}

const Node *indices_guard(const Indices *indices, unsigned grid_axis, unsigned axis, const Node **bound)
{
    const Proposer *proposer = indices->proposer;
    GuardSearch search = {proposer->scratch, point_as_launched(proposer, axis, 0), point_as_launched(proposer, axis, 1),
                          grid_axis, .axis = axis};
    bool holds = is_guarded(&search, indices->proposer->kernel->body);
    *bound = holds ? search.bound : NULL;
    return holds ? search.test : NULL;
}

bool indices_have_entry_per_block(const Indices *indices)
{
    Effects effects = node_effects(indices->proposer->scratch, indices->proposer->kernel);
    const uint32_t *block = indices->proposer->facts->launch->block;
    Point point = point_at(0), next_x = point, next_y = point;
    next_x.block[0]++;
    next_y.block[1]++;
    EACH_OF (store, effects.stores) {
        uint64_t address = place_sample(store, &point);
        uint64_t along_x = place_sample(store, &next_x) - address, along_y = place_sample(store, &next_y) - address;
        if ((along_x && along_x < block[0]) || (along_y && along_y < block[1]))
            return true;
    }
    return false;
}

bool indices_may_guard(const Indices *indices, unsigned grid_axis)
{
    Point point = point_at(0), next = moved(LEVEL_BLOCKS, grid_axis, SHIFT, 0);
    EACH_NODE (node, indices->proposer->kernel->body) {
        if (node->kind != NODE_BINARY || node->op < OPERATOR_LESS || node->op > OPERATOR_GREATER_EQUAL)
            continue;
        bool is_left = agree(node->left, point, next);
        const Node *limit = is_left ? node->left : node->right;
        if (is_left != agree(node->right, point, next) && !(limit->has_value && limit->value <= 1))
            return !indices_have_entry_per_block(indices);
    }
    return false;
}

static const Node *find_element_variable(const Node *body, Point point)
{
    EACH_OF (statement, body->children) {
        const Node *variable =
            statement->kind == NODE_DECLARATIONS && statement->children.count == 1 ? statement + 1 : NULL;
        if (is_index_variable(variable) && variable->init && variable->type->kind != TYPE_POINTER &&
            node_sample(variable->init, &point) == thread_index(&point, 0, 0))
            return variable;
    }
    return NULL;
}

// The guard comes after the variable, with only declarations between them.
static void read_work(Arena *arena, Element *element, const Node *body)
{
    const Node *before = element->variable->parent, *next = before->after;
    while (element->test && next < body->after && next->kind == NODE_DECLARATIONS)
        next = next->after;
    if (element->test) {
        if (next == body->after || next->kind != NODE_IF || !node_holds(next->condition, element->test) ||
            next->otherwise)
            return;
        element->guard = before = next;
        if (!only_returns(next->then)) {
            element->work = next == LAST(body->children) ? node_statements(arena, next->then) : (NodeList){0};
            return;
        }
    }
    EACH_OF (statement, body->children)
        if (statement > before)
            PUSH(arena, element->work, statement);
}

bool element_read(const Indices *indices, Element *element)
{
    Arena *arena = indices->proposer->scratch;
    const Node *body = indices->proposer->kernel->body;
    *element = (Element){.variable = find_element_variable(body, point_as_launched(indices->proposer, 0, 0))};
    if (!element->variable || indices->cooperates || !body->can_splice || node_has_directive(body))
        return false;
    Point a = point_pinned(point_at(0), element->variable, NULL, SHIFT), b = a;
    b.thread[0] = b.block[0] = b.block_size[0] = b.grid_size[0] = SHIFT;
    element->test = indices_guard(indices, 0, 0, &element->bound);
    if (!all_agree(indices, a, b, (StrideLoopList){0}) || (element->test && !element->bound))
        return false;
    read_work(arena, element, body);
    EACH_OF (statement, body->children)
        if (element->work.count && statement->after <= element->work.items[0] && statement != element->guard &&
            (statement->kind != NODE_DECLARATIONS || touches_memory(arena, statement)))
            return false;
    return element->work.count;
}
