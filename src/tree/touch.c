// What an expression's context does to the object that it names, and which object that is.
#include "tree/effects.h"

bool function_is_library(const Node *function)
{
    return function && !function->file;
}

bool node_is_array(const Node *expression)
{
    return expression && expression->type->kind == TYPE_ARRAY;
}

// Whether the parent names the same object, or a part of it.
static bool is_narrowed(const Node *node)
{
    const Node *parent = node->parent;
    if (parent->kind == NODE_MEMBER)
        return parent->operand == node && (!parent->is_arrow || node_is_array(node)) &&
               parent->parent->callee != parent;
    return node_is_array(node) && ((parent->kind == NODE_SUBSCRIPT && !parent->is_overloaded) ||
                                   node_is_operator(parent, OPERATOR_DEREFERENCE));
}

const Node *node_whole_place(const Node *node)
{
    while (is_narrowed(node))
        node = node->parent;
    return node;
}

static bool protects(const NodeType *type)
{
    return type && type->target && type->target->is_const;
}

// The type of the parameter that takes it; NULL if that is unknown.
static const NodeType *parameter_for(const Node *argument)
{
    const Node *call = argument->parent, *function = call->declaration;
    uint32_t index = 0;
    if (!function)
        return NULL;
    while (index < call->arguments.count && call->arguments.items[index] != argument)
        index++;
    if (call->right == argument)
        index = !function->is_method;
    return index < function->type->parameters.count ? function->type->parameters.items[index] : NULL;
}

static bool is_passed(const Node *node)
{
    const Node *call = node->parent;
    return (call->kind == NODE_CALL || call->kind == NODE_CONSTRUCT) && call->callee != node &&
           nodes_have(call->arguments, node);
}

// These take a variable as const, and change it all the same.
static unsigned touch_as_symbol(const Node *argument)
{
    const Node *call = argument->parent;
    if (node_is_call(call, "cudaGetSymbolAddress") && call->arguments.count && LAST(call->arguments) == argument)
        return TOUCH_ESCAPE;
    bool is_copy = node_is_call(call, "cudaMemcpyToSymbol cudaMemcpyToSymbolAsync") && call->arguments.count;
    return is_copy && call->arguments.items[0] == argument ? TOUCH_WRITE : 0;
}

// A library's function is taken not to keep a pointer.
static unsigned touch_through(const Node *pointer)
{
    while (pointer->parent->kind == NODE_CAST)
        pointer = pointer->parent;
    if (touch_as_symbol(pointer))
        return touch_as_symbol(pointer);
    if (!is_passed(pointer) || pointer->parent->kind != NODE_CALL || !function_is_library(pointer->parent->declaration))
        return TOUCH_ESCAPE;
    return protects(parameter_for(pointer)) ? TOUCH_READ : TOUCH_UPDATE;
}

// A call that may change an object may also give back a way to it.
static unsigned touch_by_call(const Node *call)
{
    const NodeType *result = call->declaration ? call->declaration->type->target : NULL;
    if (!result || !result->target || protects(result) || node_is_statement(call))
        return TOUCH_UPDATE;
    bool is_kept =
        result->kind == TYPE_REFERENCE ? node_touch(call) & TOUCH_ESCAPE : call->parent->kind != NODE_SUBSCRIPT;
    return is_kept ? TOUCH_ALL : TOUCH_UPDATE;
}

static unsigned touch_as_argument(const Node *node)
{
    const Node *call = node->parent, *function = call->declaration;
    bool is_object = call->is_overloaded && function && function->is_method && call->children.items[0] == node;
    if (is_object) {
        bool only_leads =
            function_is_library(function) && (call->kind == NODE_SUBSCRIPT || call->op == OPERATOR_DEREFERENCE);
        return function->keeps_object || only_leads ? TOUCH_READ : touch_by_call(call);
    }
    const NodeType *type = parameter_for(node);
    if (!function)
        return node->type->is_const ? TOUCH_READ : TOUCH_UPDATE;
    if (!type || type->kind != TYPE_REFERENCE || protects(type))
        return TOUCH_READ;
    return call->kind == NODE_CONSTRUCT ? TOUCH_ALL : touch_by_call(call);
}

// A cast to a reference has the type of what it refers to, so only its text tells.
static bool may_cast_to_reference(const Node *cast)
{
    if (!cast->file || cast->is_from_macro || !cast->operand)
        return cast->parent->kind == NODE_ASSIGN && cast->parent->left == cast;
    return node_find_word(cast, (TextRange){cast->range.begin, cast->operand->outer.begin}, "&").end;
}

static unsigned touch_by_binding(const Node *variable)
{
    return !variable || variable->type->kind != TYPE_REFERENCE || protects(variable->type) ? TOUCH_READ : TOUCH_ESCAPE;
}

// The variable of a loop over the rows of an array points to them, even if it is no reference.
static unsigned touch_as_range(const Node *range, const Node *variable)
{
    bool has_rows = node_is_array(range) && range->type->target->kind == TYPE_ARRAY;
    return has_rows && variable && !protects(variable->type) ? TOUCH_ESCAPE : touch_by_binding(variable);
}

static unsigned touch_in_list(const Node *list)
{
    EACH_NODE (field, list->type->declaration)
        if (field->kind == NODE_FIELD && touch_by_binding(field) == TOUCH_ESCAPE)
            return TOUCH_READ | TOUCH_ESCAPE;
    return TOUCH_READ;
}

unsigned node_touch(const Node *expression)
{
    if (!node_is_expression(expression) || node_above(expression, NODE_SIZEOF))
        return 0;
    const Node *node = node_whole_place(expression), *parent = node->parent;
    if (touch_as_symbol(node))
        return touch_as_symbol(node);
    if (parent->kind == NODE_RANGE_FOR && parent->operand == node)
        return touch_as_range(node, parent->init);
    if (node_is_array(node))
        return touch_through(node);
    switch (parent->kind) {
    case NODE_ASSIGN: return parent->left != node ? TOUCH_READ : parent->op ? TOUCH_UPDATE : TOUCH_WRITE;
    case NODE_UNARY:
        if (parent->op == OPERATOR_ADDRESS)
            return touch_through(parent);
        return parent->op == OPERATOR_INCREMENT || parent->op == OPERATOR_DECREMENT ? TOUCH_UPDATE : TOUCH_READ;
    case NODE_BINARY:
    case NODE_SUBSCRIPT:
        if (parent->op == OPERATOR_COMMA && parent->right == node)
            return node_touch(parent);
        return parent->is_overloaded ? touch_as_argument(node) : TOUCH_READ;
    case NODE_MEMBER: // a method's object, or a pointer
        return parent->is_arrow || node->type->is_const || (parent->declaration && parent->declaration->keeps_object)
                   ? TOUCH_READ
                   : touch_by_call(parent->parent);
    case NODE_CALL:
    case NODE_CONSTRUCT: return parent->callee == node && !parent->is_overloaded ? TOUCH_READ : touch_as_argument(node);
    case NODE_CONDITIONAL: return parent->condition == node ? TOUCH_READ : node_touch(parent);
    case NODE_CAST: return may_cast_to_reference(parent) ? node_touch(parent) : TOUCH_READ;
    case NODE_OTHER_DECLARATION: // auto &[a, b]
    case NODE_VARIABLE: return touch_by_binding(parent);
    case NODE_LIST: return touch_in_list(parent);
    case NODE_RETURN: {
        const NodeType *result = node_function(node) ? node_function(node)->type->target : NULL;
        return result && result->kind == TYPE_REFERENCE ? TOUCH_READ | TOUCH_ESCAPE : TOUCH_READ;
    }
    case NODE_ASM: return TOUCH_UPDATE;
    case NODE_OTHER_EXPRESSION: return node->type->is_const ? TOUCH_READ : TOUCH_ALL;
    default: return TOUCH_READ;
    }
}

bool node_is_address(const Node *node)
{
    return node->type->kind == TYPE_POINTER || node->type->kind == TYPE_ARRAY;
}

bool call_is_atomic(const Node *call)
{
    return call->kind == NODE_CALL && !(call->declaration && call->declaration->file) &&
           starts_with(call->name, "atomic") && call->arguments.count;
}

bool call_is_load(const Node *call)
{
    return node_is_call(call, "__ldg __ldca __ldcg __ldcs __ldlu") && call->arguments.count;
}

// One step towards the variable. `hops` counts the pointers that are followed, less the addresses that are taken.
static const Node *step_inwards(const Node *node, int *hops)
{
    switch (node->kind) {
    case NODE_MEMBER: *hops += node->is_arrow; return node->operand;
    case NODE_SUBSCRIPT: ++*hops; return node_is_address(node->right) ? node->right : node->left;
    case NODE_CAST: return node->operand;
    case NODE_UNARY:
        *hops += (node->op == OPERATOR_DEREFERENCE) - (node->op == OPERATOR_ADDRESS);
        return node->op >= OPERATOR_INCREMENT && node->op <= OPERATOR_DEREFERENCE ? node->operand : NULL;
    case NODE_BINARY:
        if (node->op != OPERATOR_ADD && node->op != OPERATOR_SUBTRACT)
            return NULL;
        return node_is_address(node->right) || (node->op == OPERATOR_ADD && node->left->type->kind == TYPE_INTEGER)
                   ? node->right
                   : node->left;
    default: ++*hops; return call_is_atomic(node) || call_is_load(node) ? node->arguments.items[0] : NULL;
    }
}

// An array that stands for its first element's address counts as an address taken.
static const Node *trace(const Node *node, int *hops)
{
    while (node && node->kind != NODE_NAME) {
        bool takes_address = node_is_operator(node, OPERATOR_ADDRESS);
        node = step_inwards(node, hops);
        *hops -= node_is_array(node) && !takes_address;
    }
    return node_variable(node);
}

const Node *node_root(const Node *expression)
{
    return trace(expression, &(int){0});
}

bool variable_is_own(const Node *variable)
{
    return variable->is_local && !variable->is_static && !variable->is_shared && !variable->is_extern &&
           variable->type->kind != TYPE_REFERENCE;
}

static bool is_lasting_pointer(const Node *variable)
{
    if (!variable_is_own(variable) || variable->type->kind != TYPE_POINTER || variable_escapes(variable))
        return false;
    EACH_OF (use, variable->uses)
        if (use->parent->kind == NODE_ASSIGN && use->parent->left == use && !use->parent->op &&
            node_root(use->parent->right) != variable)
            return false;
    return true;
}

// The variable that an access lies in, with 0 hops, or the parameter that points to it, with 1. NULL for all else.
static const Node *origin_of(const Node *access, int *hops)
{
    const Node *variable = trace(access, hops);
    for (int i = 0; i < LONGEST_CHAIN && variable && *hops == 1 && is_lasting_pointer(variable); i++) {
        if (variable->kind == NODE_PARAMETER)
            return variable;
        *hops -= node_is_array(variable->init);
        variable = trace(variable->init, hops);
    }
    return variable && !*hops && variable->type->kind != TYPE_REFERENCE ? variable : NULL;
}

bool accesses_may_alias(const Node *a, const Node *b)
{
    int a_hops = 0, b_hops = 0;
    const Node *first = origin_of(a, &a_hops), *second = origin_of(b, &b_hops);
    if ((first && first->is_constant) || (second && second->is_constant))
        return first == second;
    if (!first || !second || first == second)
        return true;
    if (!a_hops && !b_hops)
        return first->is_extern && second->is_extern;
    if (a_hops && b_hops)
        return first->parent != second->parent || !(first->type->is_restrict || second->type->is_restrict);
    const Node *pointer = a_hops ? first : second, *object = a_hops ? second : first;
    return !(pointer->parent->is_global && (object->is_shared || variable_is_own(object)));
}
