// Which values of a variable reach from one iteration into the next, or beyond the loop.
#include "edits/spread.h"

// The statement that gives the variable a whole new value at this use, or NULL.
static const Node *overwriting(const Node *use)
{
    const Node *parent = use->parent;
    if (!parent || (parent->kind == NODE_ASSIGN && !parent->op && parent->left == use))
        return parent;
    bool is_result = node_is_operator(parent, OPERATOR_ADDRESS) &&
                     node_is_call(parent->parent, "sincos sincosf __sincosf sincospi sincospif");
    return is_result ? parent->parent : NULL;
}

static bool comes_before(const Node *write, const Node *read)
{
    while (node_is_operator(write->parent, OPERATOR_COMMA) && !node_holds(write->parent, read))
        write = write->parent; // as in `for (found = 0, i = 0; ...`
    const Node *around = write->parent;
    return write->after <= read && node_holds(around, read) && (around->kind == NODE_BLOCK || around->init == write);
}

// The same for a member: `r.x = ...`, given the `r`.
static const Node *overwriting_member(const Node *use)
{
    const Node *member = use->parent;
    bool is_union = use->type->declaration && use->type->declaration->is_union;
    return member->kind == NODE_MEMBER && !member->is_arrow && !is_union ? overwriting(member) : NULL;
}

bool variable_is_carried(const Node *variable, const Node *within)
{
    EACH_OF (use, variable->uses) {
        bool is_set = !node_holds(within, use) || overwriting(use) || overwriting_member(use);
        EACH_OF (other, variable->uses) {
            const Node *write = overwriting(other);
            if (!write && use->parent->kind == NODE_MEMBER && !strcmp(use->parent->name, other->parent->name))
                write = overwriting_member(other);
            is_set = is_set || (node_holds(within, other) && write && comes_before(write, use));
        }
        if (!is_set)
            return true;
    }
    return false;
}

bool variable_outlives(const Node *variable, const Node *loop)
{
    EACH_OF (use, variable->uses) {
        bool is_set = node_holds(loop, use) || overwriting(use) || (use < loop && !node_loop(loop));
        EACH_OF (other, variable->uses) {
            const Node *write = overwriting(other);
            is_set = is_set || (write && comes_before(write, use) && !node_holds(loop, write) &&
                                (write > loop || !node_holds(write->parent, loop)));
        }
        if (!is_set)
            return true;
    }
    return false;
}

// Nothing decides whether an iteration gets to it.
static bool runs_each_time(const Node *node, const Node *loop)
{
    const Node *whole = node;
    for (; node_is_expression(whole->parent) || whole->parent->kind == NODE_VARIABLE ||
           whole->parent->kind == NODE_DECLARATIONS;
         whole = whole->parent)
        if (whole->parent->kind == NODE_CONDITIONAL || node_is_operator(whole->parent, OPERATOR_AND) ||
            node_is_operator(whole->parent, OPERATOR_OR))
            return false;
    if (whole == loop->step)
        return true;
    EACH_NODE (jump, loop->body)
        if (jump < node && jump->kind == NODE_CONTINUE && jump_target(jump) == loop)
            return false;
    return whole == loop->body || (whole->parent == loop->body && loop->body->kind == NODE_BLOCK);
}

// Each run of the loop finds it with a value that no earlier run has left.
static bool starts_afresh(const Node *variable, const Node *loop)
{
    bool starts = node_holds(loop, variable) ? variable->init != NULL : node_loop(variable) == node_loop(loop);
    EACH_OF (use, variable->uses)
        starts |= overwriting(use) && node_loop(use) == node_loop(loop) && comes_before(overwriting(use), loop) &&
                  !node_mentions(overwriting(use)->right, variable);
    return starts;
}

// Its one change in the loop, if no use in an iteration comes after that.
static const Node *last_change(const Node *variable, const Node *loop)
{
    const Node *change = NULL;
    EACH_OF (use, variable->uses)
        change = node_holds(loop, use) && node_touch(use) & TOUCH_WRITE ? use : change;
    EACH_OF (use, variable->uses) {
        if (!change || use == change || !(node_holds(loop, use) || node_above(use, NODE_LAMBDA)))
            continue;
        bool is_earlier =
            node_holds(loop->step, change) || (use < change && node_statement(use) != node_statement(change));
        if (!is_earlier || !node_holds(loop->body, use) || node_touch(use) & TOUCH_WRITE)
            return NULL;
    }
    return change ? change->parent : NULL;
}

// It may be worked out before the loop, and means the same in another launch.
static bool is_fixed_step(const Node *step, const Node *loop)
{
    EACH_NODE (node, step) {
        const Node *variable = node_variable(node);
        if (variable ? node_holds(loop, variable) || variable_changes_in(variable, loop)
                     : !node->has_value && !node_is_polynomial(node) && node->kind != NODE_TYPE_NAME &&
                           (node->kind != NODE_MEMBER || node->is_arrow))
            return false;
    }
    return step->type->kind == TYPE_INTEGER;
}

bool cursor_read(const Node *variable, const Node *loop, LoopCursor *cursor)
{
    const Node *advance = last_change(variable, loop);
    const NodeType *type = variable->type;
    if (!advance || advance->is_from_macro || advance->is_in_argument ||
        (type->kind != TYPE_POINTER && (type->kind != TYPE_INTEGER || type->size < 4)))
        return false;
    bool is_unit = node_is_operator(advance, OPERATOR_INCREMENT) || node_is_operator(advance, OPERATOR_DECREMENT);
    bool adds = advance->kind == NODE_ASSIGN && (advance->op == OPERATOR_ADD || advance->op == OPERATOR_SUBTRACT) &&
                is_fixed_step(advance->right, loop);
    bool is_alone = node_is_statement(advance) || node_holds(loop->step, advance);
    *cursor = (LoopCursor){variable, advance, is_unit ? NULL : advance->right};
    return (is_alone ? is_unit || adds : is_unit && advance->is_postfix && loop->step) &&
           runs_each_time(advance, loop) && starts_afresh(variable, loop) && !variable_outlives(variable, loop);
}
