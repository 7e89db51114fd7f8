// Follows accesses back to their arrays, also through local pointers and calls, and tells which may overlap.
#include "edits/overlap.h"
#include "tree/effects.h"

typedef struct ArraySearch {
    Proposer *proposer;
    NodeList arrays, followed;
    bool is_lost;
} ArraySearch;

static void follow_address(ArraySearch *search, const Node *address);
static void follow_place(ArraySearch *search, const Node *place);

static bool is_kernel_parameter(const Node *variable)
{
    return node_is(variable, NODE_PARAMETER) && variable->parent->is_global;
}

static bool is_same_array(const Node *a, const Node *b)
{
    return a == b || (a->kind == NODE_MEMBER && nodes_are_equal(a, b));
}

static void add_array(Arena *arena, NodeList *arrays, const Node *array)
{
    EACH_OF (known, *arrays)
        if (is_same_array(known, array))
            return;
    PUSH(arena, *arrays, array);
}

static const Node *argument_for(const Node *call, const Node *parameter)
{
    NodeList parameters = parameter->parent->arguments;
    if (call->is_overloaded && call->left && parameters.count == 2U - parameter->parent->is_method)
        return parameter == LAST(parameters) ? call->right : call->left;
    for (uint32_t i = 0; i < MIN(parameters.count, call->arguments.count); i++)
        if (parameters.items[i] == parameter)
            return call->arguments.items[i];
    return NULL;
}

// To its init, or to what any caller passes for it, since an edit of a function holds for them all.
static void follow_start(ArraySearch *search, const Node *variable, void (*follow)(ArraySearch *, const Node *))
{
    if (variable->kind != NODE_PARAMETER) {
        if (variable->init)
            follow(search, variable->init);
        return;
    }
    const Node *function = variable->parent;
    NodeList calls = function_calls(search->proposer->scratch, function);
    EACH_OF (caller, search->proposer->functions)
        EACH_NODE (call, caller)
            if (call->kind == NODE_CALL && !call->declaration && !strcmp(call->name, function->name))
                PUSH(search->proposer->scratch, calls, call);
    EACH_OF (call, calls)
        follow(search, argument_for(call, variable));
    search->is_lost |= !calls.count;
}

static bool is_new(ArraySearch *search, const Node *variable)
{
    if (nodes_have(search->followed, variable))
        return false;
    PUSH(search->proposer->scratch, search->followed, variable);
    return true;
}

static void follow_pointer(ArraySearch *search, const Node *variable)
{
    if (!is_new(search, variable))
        return;
    search->is_lost |= variable_escapes(variable) || (variable->is_local && !variable_is_own(variable));
    if (is_kernel_parameter(variable) || !variable->is_local)
        add_array(search->proposer->scratch, &search->arrays, variable);
    else
        follow_start(search, variable, follow_address);
    EACH_OF (use, variable->uses) {
        const Node *parent = use->parent;
        if (!variable->is_local || !(node_touch(use) & TOUCH_WRITE) || parent->kind == NODE_UNARY)
            continue;
        if (parent->kind != NODE_ASSIGN)
            search->is_lost = true;
        else if (!parent->op)
            follow_address(search, parent->right);
    }
}

// Only a pointer that the host put into a struct counts as an array of its own.
static void follow_member(ArraySearch *search, const Node *member)
{
    const Node *owner = member;
    while (node_is(owner, NODE_MEMBER))
        owner = owner->operand;
    const Node *variable = node_variable(owner);
    if (variable && (variable->is_constant || (is_kernel_parameter(variable) && !variable_changes(variable))))
        add_array(search->proposer->scratch, &search->arrays, member);
    else
        search->is_lost = true;
}

// To the objects that a method is called on.
static void follow_this(ArraySearch *search, const Node *method)
{
    if (!method || !is_new(search, method)) {
        search->is_lost |= !method;
        return;
    }
    NodeList calls = function_calls(search->proposer->scratch, method);
    search->is_lost |= !calls.count || calls.count != method->uses.count || method->parent->is_template;
    EACH_OF (call, calls) {
        const Node *member = call->callee;
        if (call->is_overloaded && call->left)
            follow_place(search, call->left);
        else if (node_is(member, NODE_MEMBER) && member->operand)
            (member->is_arrow ? follow_address : follow_place)(search, member->operand);
        else
            search->is_lost = true;
    }
}

static void follow_address(ArraySearch *search, const Node *address)
{
    if (address && address->kind == NODE_INTEGER)
        return;
    if (!address || address->is_overloaded ||
        !(node_is_address(address) || node_is_operator(address, OPERATOR_ADDRESS))) {
        search->is_lost = true;
    } else if (node_is_array(address)) {
        follow_place(search, address);
    } else if (node_variable(address)) {
        follow_pointer(search, address->declaration);
    } else if (node_is_operator(address, OPERATOR_ADDRESS)) {
        follow_place(search, address->operand);
    } else if (address->kind == NODE_CAST || (address->kind == NODE_UNARY && address->op != OPERATOR_DEREFERENCE)) {
        follow_address(search, address->operand);
    } else if (address->kind == NODE_BINARY) {
        follow_address(search, node_is_address(address->right) ? address->right : address->left);
    } else if (address->kind == NODE_CONDITIONAL) {
        follow_address(search, address->then);
        follow_address(search, address->otherwise);
    } else {
        follow_member(search, address);
    }
}

static void follow_place(ArraySearch *search, const Node *place)
{
    const Node *variable = node_variable(place);
    if (variable && variable->type->kind != TYPE_REFERENCE) {
        add_array(search->proposer->scratch, &search->arrays, variable);
    } else if (variable) {
        if (is_new(search, variable))
            follow_start(search, variable, follow_place);
    } else if (!place || place->is_overloaded) {
        search->is_lost = true;
    } else if (place->kind == NODE_SUBSCRIPT) {
        follow_address(search, node_is_address(place->right) ? place->right : place->left);
    } else if (place->kind == NODE_MEMBER && (!place->operand || place->operand->kind == NODE_THIS)) {
        search->is_lost |= !place->declaration || place->declaration->kind != NODE_FIELD ||
                           place->declaration->type->kind == TYPE_REFERENCE;
        follow_this(search, node_function(place));
    } else if (place->kind == NODE_MEMBER && !place->is_arrow) {
        follow_place(search, place->operand);
    } else {
        bool is_through = place->kind == NODE_MEMBER || node_is_operator(place, OPERATOR_DEREFERENCE);
        follow_address(search, is_through ? place->operand : NULL);
    }
}

static const Node *address_passed(const Node *access)
{
    bool has_one = access->kind == NODE_CALL && access->arguments.count;
    return has_one && (call_is_atomic(access) || call_is_load(access) || node_is_statement(access))
               ? access->arguments.items[0]
               : NULL;
}

NodeList access_arrays(Proposer *proposer, const Node *access)
{
    ArraySearch search = {.proposer = proposer};
    if (address_passed(access))
        follow_address(&search, address_passed(access));
    else
        follow_place(&search, access);
    return search.is_lost ? (NodeList){0} : search.arrays;
}

const char *access_name(Proposer *proposer, const Node *access)
{
    NodeList arrays = access_arrays(proposer, access);
    const Node *root = node_root(address_passed(access) ? address_passed(access) : access);
    return arrays.count && arrays.items[0]->kind == NODE_MEMBER ? arrays.items[0]->name : root ? root->name : "value";
}

static bool is_pointer(const Node *array)
{
    return array->type->kind == TYPE_POINTER;
}

static bool is_global(const Node *array)
{
    return is_pointer(array) || !(array->is_shared || array->is_constant || variable_is_own(array));
}

bool access_is_global(Proposer *proposer, const Node *access)
{
    NodeList arrays = access_arrays(proposer, access);
    EACH_OF (array, arrays)
        if (!is_global(array))
            return false;
    return arrays.count;
}

const Node *access_own_variable(Proposer *proposer, const Node *access)
{
    NodeList arrays = access_arrays(proposer, access);
    EACH_OF (array, arrays)
        if (!is_pointer(array) && variable_is_own(array))
            return array;
    return NULL;
}

bool accesses_share_array(Proposer *proposer, const Node *a, const Node *b)
{
    NodeList first = access_arrays(proposer, a), second = access_arrays(proposer, b);
    EACH_OF (array, first)
        EACH_OF (other, second)
            if (is_same_array(array, other))
                return true;
    return false;
}

static bool are_passed_alike(Proposer *proposer, const Node *a, const Node *b)
{
    if (!is_kernel_parameter(a) || !is_kernel_parameter(b))
        return false;
    const ArgumentValue *first = parameter_value(proposer, a), *second = parameter_value(proposer, b);
    NodeList launches = function_calls(proposer->scratch, a->parent);
    EACH_OF (launch, launches) {
        const Node *one = node_uncast(argument_for(launch, a)), *other = node_uncast(argument_for(launch, b));
        if (one && other && !one->has_value && nodes_are_equal(one, other))
            return true;
    }
    return first->is_known && second->is_known && first->value && first->value == second->value;
}

static bool arrays_are_apart(Proposer *proposer, const Node *array, const Node *written, Premises *premises)
{
    if (is_kernel_parameter(array) && is_kernel_parameter(written) && array->parent != written->parent)
        return true;
    if (is_same_array(array, written) || are_passed_alike(proposer, array, written))
        return false;
    if (!is_pointer(array) && !is_pointer(written))
        return !(array->is_shared && array->is_extern && written->is_shared && written->is_extern);
    if (is_global(array) && is_global(written) && !array->type->is_restrict && !written->type->is_restrict) {
        bool is_reversed = nodes_have(premises->written, array) && nodes_have(premises->others, written);
        add_array(proposer->scratch, &premises->written, is_reversed ? array : written);
        add_array(proposer->scratch, &premises->others, is_reversed ? written : array);
    }
    return true;
}

bool accesses_are_apart(Proposer *proposer, const Node *access, const Node *store, Premises *premises)
{
    NodeList arrays = access_arrays(proposer, access), written = access_arrays(proposer, store);
    if (!arrays.count || !written.count)
        return !accesses_may_alias(access, store);
    Premises more = *premises;
    EACH_OF (array, arrays)
        EACH_OF (other, written)
            if (!arrays_are_apart(proposer, array, other, &more))
                return false;
    *premises = more;
    return true;
}

enum { DEEPEST_INDEX = 8 };

// An index is `rest` plus some multiple of `step`.
typedef struct Residue {
    int64_t step, rest;
} Residue;

static int64_t common_step(int64_t a, int64_t b)
{
    return b ? common_step(b, a % b) : llabs(a);
}

static Residue residue_of(const Node *index, int depth)
{
    const Residue any = {1, 0};
    const Node *variable = node_variable(index);
    if (index->has_value)
        return -INT16_MAX <= index->value && index->value <= INT16_MAX ? (Residue){0, index->value} : any;
    if (depth > DEEPEST_INDEX || index->type->kind != TYPE_INTEGER || index->type->size < sizeof(int))
        return any;
    if (variable && node_resolve(index) != index)
        return residue_of(node_resolve(index), depth + 1);
    if (index->kind != NODE_BINARY ||
        (index->op != OPERATOR_MULTIPLY && index->op != OPERATOR_ADD && index->op != OPERATOR_SUBTRACT))
        return any;
    Residue a = residue_of(index->left, depth + 1), b = residue_of(index->right, depth + 1);
    Residue both = {common_step(a.step, b.step), index->op == OPERATOR_ADD ? a.rest + b.rest : a.rest - b.rest};
    if (index->op == OPERATOR_MULTIPLY)
        both = (Residue){common_step(a.step * b.step, common_step(a.step * b.rest, b.step * a.rest)), a.rest * b.rest};
    return both.step <= INT16_MAX && llabs(both.rest) <= INT16_MAX ? both : any;
}

// Records that are laid out in a flat array: `p[3 * i]` and `p[3 * j + 1]`.
static bool columns_differ(const Node *a, const Node *b)
{
    const Node *array = node_variable(a->left);
    if (!array || array != node_variable(b->left) || a->is_overloaded ||
        (array->type->kind != TYPE_ARRAY && variable_changes(array)) ||
        (array->kind == NODE_VARIABLE && array->type->kind != TYPE_ARRAY) ||
        (array->kind == NODE_PARAMETER && !array->parent->is_global))
        return false;
    Residue x = residue_of(a->right, 0), y = residue_of(b->right, 0);
    int64_t step = common_step(x.step, y.step);
    return step && (x.rest - y.rest) % step;
}

bool fields_differ(const Node *a, const Node *b)
{
    if (a->kind == NODE_SUBSCRIPT && b->kind == NODE_SUBSCRIPT)
        return columns_differ(a, b);
    if (a->kind != NODE_MEMBER || b->kind != NODE_MEMBER || !a->operand || !b->operand || a->is_arrow != b->is_arrow)
        return false;
    const NodeType *record = a->is_arrow ? a->operand->type->target : a->operand->type;
    const Node *field = a->declaration, *other = b->declaration;
    if (!record || record->kind != TYPE_RECORD || strcmp(a->operand->type->canonical, b->operand->type->canonical) != 0)
        return false;
    bool is_plain = !record->declaration || (!record->declaration->is_union && field && other &&
                                             field->parent == record->declaration && other->parent == field->parent);
    return is_plain && strcmp(a->name, b->name) != 0;
}

bool access_is_undisturbed(Proposer *proposer, const Node *access, NodeList stores, Premises *premises)
{
    EACH_OF (store, stores)
        if (!fields_differ(access, store) && !accesses_are_apart(proposer, access, store, premises))
            return false;
    return true;
}

bool access_meets_variables(Proposer *proposer, const Node *access, NodeList variables)
{
    EACH_OF (variable, variables) {
        if (!variable_escapes(variable))
            continue;
        NodeList arrays = access_arrays(proposer, access);
        if (!arrays.count || nodes_have(arrays, variable))
            return true;
    }
    return false;
}

Effects loop_effects(Proposer *proposer, const Node *loop)
{
    Effects effects = node_effects(proposer->scratch, loop);
    EACH_OF (store, effects.stores)
        effects.synchronises |= call_is_atomic(store) && !node_is_statement(store);
    return effects;
}

bool address_is_steady(Proposer *proposer, const Node *root, bool is_place, const Node *loop, const Effects *effects,
                       Premises *premises)
{
    Effects own = node_effects(proposer->scratch, root);
    const Node *place = is_place ? root : NULL;
    if (own.writes.count || own.synchronises || own.is_opaque || own.stores.count > nodes_have(own.stores, root))
        return false;
    EACH_NODE (node, root) {
        const Node *variable = node_variable(node);
        if (variable &&
            (node_holds(loop, variable) || (variable_is_own(variable) && variable_changes_in(variable, loop))))
            return false;
    }
    EACH_OF (load, own.loads)
        if (load != place && !(load == root && node_is_array(root)) &&
            (effects->synchronises || access_meets_variables(proposer, load, effects->writes) ||
             !access_is_undisturbed(proposer, load, effects->stores, premises)))
            return false;
    return true;
}

static const char *arrays_text(Proposer *proposer, NodeList arrays)
{
    Text text = {.arena = proposer->scratch};
    for (uint32_t i = 0; i < arrays.count; i++) {
        const Node *array = arrays.items[i];
        text_add(&text, !i ? "" : i + 1 < arrays.count ? ", " : " or ");
        text_add(&text, array->kind == NODE_MEMBER ? node_text(proposer->scratch, array) : array->name);
    }
    return text_string(&text);
}

const char *premises_text(Proposer *proposer, const Premises *premises)
{
    Text text = {.arena = proposer->arena};
    bool is_in_both = false;
    EACH_OF (array, premises->written)
        is_in_both |= nodes_have(premises->others, array);
    if (premises->written.count)
        text_format(&text, "What is written through %s is not also reached through %s%s.",
                    arrays_text(proposer, premises->written), arrays_text(proposer, premises->others),
                    is_in_both ? ", other than by its own name" : "");
    if (premises->stepped.count)
        text_format(&text, "%sThe stride through %s is never less than one element.", text.size ? " " : "",
                    arrays_text(proposer, premises->stepped));
    return text.data;
}
