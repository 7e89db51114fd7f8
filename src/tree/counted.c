// Recognises a `for` that counts.
#include "tree/effects.h"

// `i++`, `i += step`, `i = i + step` and their opposites.
static bool read_step(const Node *step, CountedLoop *counted)
{
    Operator op = step->op;
    counted->variable = node_variable(step->kind == NODE_UNARY ? step->operand : step->left);
    if (step->kind == NODE_ASSIGN && !op && step->right->kind == NODE_BINARY) {
        const Node *sum = step->right;
        op = sum->op;
        bool is_left = node_variable(sum->left) == counted->variable,
             is_right = node_variable(sum->right) == counted->variable;
        counted->step = is_left ? sum->right : is_right && op == OPERATOR_ADD ? sum->left : NULL;
    } else if (step->kind == NODE_ASSIGN) {
        counted->step = step->right;
    }
    counted->counts_down = op == OPERATOR_DECREMENT || op == OPERATOR_SUBTRACT;
    int64_t size = !counted->step                                                 ? 1
                   : counted->step->has_value && counted->step->value > INT64_MIN ? counted->step->value
                                                                                  : 0;
    counted->stride = counted->counts_down ? -size : size;
    return counted->variable && (counted->step ? op == OPERATOR_ADD || op == OPERATOR_SUBTRACT
                                               : op == OPERATOR_INCREMENT || op == OPERATOR_DECREMENT);
}

static bool read_test(const Node *test, CountedLoop *counted)
{
    static const Operator mirrored[OPERATOR_COUNT] = {[OPERATOR_LESS] = OPERATOR_GREATER,
                                                      [OPERATOR_GREATER] = OPERATOR_LESS,
                                                      [OPERATOR_LESS_EQUAL] = OPERATOR_GREATER_EQUAL,
                                                      [OPERATOR_GREATER_EQUAL] = OPERATOR_LESS_EQUAL,
                                                      [OPERATOR_NOT_EQUAL] = OPERATOR_NOT_EQUAL};
    if (test->kind != NODE_BINARY || !mirrored[test->op])
        return false;
    bool is_left = node_variable(test->left) == counted->variable;
    counted->comparison = is_left ? test->op : mirrored[test->op];
    counted->bound = is_left ? test->right : test->left;
    return is_left || node_variable(test->right) == counted->variable;
}

static bool read_start(const Node *init, CountedLoop *counted)
{
    counted->declares = counted->variable->parent == init;
    if (counted->declares)
        counted->start = counted->variable->init;
    else if (init->kind == NODE_ASSIGN && !init->op && node_variable(init->left) == counted->variable)
        counted->start = init->right;
    return counted->start;
}

static bool has_exit(const Node *loop)
{
    EACH_NODE (node, loop->body)
        if (node->kind >= NODE_RETURN && node->kind <= NODE_GOTO && node->kind != NODE_CONTINUE &&
            jump_leaves(node, loop->body))
            return true;
    return false;
}

// The variable must get past its bound without wrapping round.
static int64_t count_iterations(const CountedLoop *counted)
{
    const int64_t largest = INT64_C(1) << 60;
    const NodeType *type = counted->variable->type;
    int64_t start = counted->start->value, bound = counted->bound->value, stride = counted->stride;
    Operator op = counted->comparison;
    if (!counted->is_regular || !counted->start->has_value || !counted->bound->has_value || !stride ||
        type->kind != TYPE_INTEGER || MAX(MAX(start, bound), stride) > largest ||
        MIN(MIN(start, bound), stride) < -largest ||
        (MIN(start, bound) < 0 && !(type->is_signed && counted->bound->converted->is_signed)))
        return -1;
    bool rises = op == OPERATOR_NOT_EQUAL ? stride > 0 : op == OPERATOR_LESS || op == OPERATOR_LESS_EQUAL;
    int64_t distance =
                (rises ? bound - start : start - bound) + (op == OPERATOR_LESS_EQUAL || op == OPERATOR_GREATER_EQUAL),
            size = llabs(stride);
    if (rises != (stride > 0) || (op == OPERATOR_NOT_EQUAL && (distance < 0 || distance % size)))
        return -1;
    int64_t count = MAX((distance + size - 1) / size, 0), last = start + count * stride;
    int64_t limit = type->size >= 8 ? INT64_MAX : (INT64_C(1) << (8 * type->size - type->is_signed)) - 1;
    return last > limit || last < (type->is_signed ? -limit - 1 : 0) ? -1 : count;
}

bool loop_is_counted(const Node *loop, CountedLoop *counted)
{
    *counted = (CountedLoop){.iterations = -1};
    if (!node_is(loop, NODE_FOR) || !loop->init || !loop->condition || !loop->step || !read_step(loop->step, counted) ||
        !read_test(loop->condition, counted) || !read_start(loop->init, counted))
        return false;
    const Node *variable = counted->variable;
    TypeClass kind = variable->type->kind;
    if (!variable_is_own(variable) || !(kind == TYPE_INTEGER || (kind == TYPE_OTHER && variable->type->is_dependent)) ||
        variable_changes_in(variable, loop->body) || variable_is_written(variable, loop->condition, NULL) ||
        (counted->step && variable_is_written(variable, counted->step, NULL)))
        return false;
    counted->is_regular =
        node_is_invariant(counted->bound, loop) && node_is_invariant(counted->step, loop) && !has_exit(loop);
    counted->iterations = count_iterations(counted);
    return true;
}
