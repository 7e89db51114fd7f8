// What code reads and changes.
#include "tree/tree.h"

enum {
    TOUCH_ALL = TOUCH_READ | TOUCH_WRITE | TOUCH_ESCAPE,
    TOUCH_UPDATE = TOUCH_READ | TOUCH_WRITE,
    LONGEST_CHAIN = 16,
    MOST_CALLEES = 256
};

static bool is_library(const Node *function)
{
    return function && !function->file;
}

static bool is_array(const Node *expression)
{
    return expression && expression->type->kind == TYPE_ARRAY;
}

// Whether the parent names the same object, or a part of it.
static bool is_narrowed(const Node *node)
{
    const Node *parent = node->parent;
    if (parent->kind == NODE_MEMBER)
        return parent->operand == node && (!parent->is_arrow || is_array(node)) && parent->parent->callee != parent;
    return is_array(node) && ((parent->kind == NODE_SUBSCRIPT && !parent->is_overloaded) ||
                              node_is_operator(parent, OPERATOR_DEREFERENCE));
}

static const Node *whole_place(const Node *node)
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

// A library's function is taken not to keep a pointer.
static unsigned touch_through(const Node *pointer)
{
    while (pointer->parent->kind == NODE_CAST)
        pointer = pointer->parent;
    if (!is_passed(pointer) || pointer->parent->kind != NODE_CALL || !is_library(pointer->parent->declaration))
        return TOUCH_ESCAPE;
    return protects(parameter_for(pointer)) ? TOUCH_READ : TOUCH_UPDATE;
}

static unsigned touch_as_argument(const Node *node)
{
    const Node *call = node->parent, *function = call->declaration;
    bool is_object = call->is_overloaded && function && function->is_method && call->children.items[0] == node;
    if (is_object) {
        bool only_leads = is_library(function) && (call->kind == NODE_SUBSCRIPT || call->op == OPERATOR_DEREFERENCE);
        return function->keeps_object || only_leads ? TOUCH_READ : TOUCH_UPDATE;
    }
    const NodeType *type = parameter_for(node);
    if (!function)
        return node->type->is_const ? TOUCH_READ : TOUCH_UPDATE;
    if (!type || type->kind != TYPE_REFERENCE || protects(type))
        return TOUCH_READ;
    return call->kind == NODE_CONSTRUCT ? TOUCH_ALL : TOUCH_UPDATE;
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

unsigned node_touch(const Node *expression)
{
    if (!node_is_expression(expression) || node_above(expression, NODE_SIZEOF))
        return 0;
    const Node *node = whole_place(expression), *parent = node->parent;
    if (parent->kind == NODE_RANGE_FOR && parent->operand == node)
        return touch_by_binding(parent->init);
    if (is_array(node))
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
                   : TOUCH_UPDATE;
    case NODE_CALL:
    case NODE_CONSTRUCT: return parent->callee == node && !parent->is_overloaded ? TOUCH_READ : touch_as_argument(node);
    case NODE_CONDITIONAL: return parent->condition == node ? TOUCH_READ : node_touch(parent);
    case NODE_CAST: return may_cast_to_reference(parent) ? node_touch(parent) : TOUCH_READ;
    case NODE_VARIABLE: return touch_by_binding(parent);
    case NODE_RETURN: {
        const NodeType *result = node_function(node) ? node_function(node)->type->target : NULL;
        return result && result->kind == TYPE_REFERENCE ? TOUCH_READ | TOUCH_ESCAPE : TOUCH_READ;
    }
    case NODE_ASM: return TOUCH_UPDATE;
    case NODE_OTHER_EXPRESSION: return node->type->is_const ? TOUCH_READ : TOUCH_ALL;
    default: return TOUCH_READ;
    }
}

static bool is_address(const Node *node)
{
    return node->type->kind == TYPE_POINTER || node->type->kind == TYPE_ARRAY;
}

static bool is_atomic(const Node *call)
{
    return call->kind == NODE_CALL && !(call->declaration && call->declaration->file) &&
           starts_with(call->name, "atomic") && call->arguments.count;
}

static bool is_load(const Node *call)
{
    return node_is_call(call, "__ldg __ldca __ldcg __ldcs __ldlu") && call->arguments.count;
}

// One step towards the variable. `hops` counts the pointers that are followed, less the addresses that are taken.
static const Node *step_inwards(const Node *node, int *hops)
{
    switch (node->kind) {
    case NODE_MEMBER: *hops += node->is_arrow; return node->operand;
    case NODE_SUBSCRIPT: ++*hops; return is_address(node->right) ? node->right : node->left;
    case NODE_CAST: return node->operand;
    case NODE_UNARY:
        *hops += (node->op == OPERATOR_DEREFERENCE) - (node->op == OPERATOR_ADDRESS);
        return node->op >= OPERATOR_INCREMENT && node->op <= OPERATOR_DEREFERENCE ? node->operand : NULL;
    case NODE_BINARY:
        if (node->op != OPERATOR_ADD && node->op != OPERATOR_SUBTRACT)
            return NULL;
        return is_address(node->right) || (node->op == OPERATOR_ADD && node->left->type->kind == TYPE_INTEGER)
                   ? node->right
                   : node->left;
    default: ++*hops; return is_atomic(node) || is_load(node) ? node->arguments.items[0] : NULL;
    }
}

// An array that stands for its first element's address counts as an address taken.
static const Node *trace(const Node *node, int *hops)
{
    while (node && node->kind != NODE_NAME) {
        bool takes_address = node_is_operator(node, OPERATOR_ADDRESS);
        node = step_inwards(node, hops);
        *hops -= is_array(node) && !takes_address;
    }
    return node_variable(node);
}

const Node *node_root(const Node *expression)
{
    return trace(expression, &(int){0});
}

static bool is_own(const Node *variable)
{
    return variable->is_local && !variable->is_static && !variable->is_shared && !variable->is_extern &&
           variable->type->kind != TYPE_REFERENCE;
}

static bool is_lasting_pointer(const Node *variable)
{
    if (!is_own(variable) || variable->type->kind != TYPE_POINTER || variable_escapes(variable))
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
        *hops -= is_array(variable->init);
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
    return !(pointer->parent->is_global && (object->is_shared || is_own(object)));
}

typedef struct EffectSearch {
    Arena *arena;
    Effects effects;
    NodeList entered; // functions
} EffectSearch;

static void add_effects(EffectSearch *search, const Node *root, bool is_callee);

static void add_once(Arena *arena, NodeList *nodes, const Node *node)
{
    if (!nodes_have(*nodes, node))
        PUSH(arena, *nodes, node);
}

static void add_access(EffectSearch *search, const Node *place, unsigned touch)
{
    if (touch & TOUCH_READ)
        PUSH(search->arena, search->effects.loads, place);
    if (touch & TOUCH_WRITE)
        PUSH(search->arena, search->effects.stores, place);
    search->effects.synchronises |= place->type->is_volatile && touch & TOUCH_UPDATE;
}

static bool is_synchronising(const Node *call)
{
    static const char *const starts[] = {"__sync",  "__threadfence", "__shfl",       "__ballot", "__any", "__all",
                                         "__match", "__reduce",      "__activemask", "shfl",     "match_"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(call->name, starts[i]))
            return true;
    return node_is_call(call, "sync ballot any all reduce");
}

// The host's versions have no attribute that tells.
static bool is_mathematical(const Node *call)
{
    static const char names[] = "abs labs llabs min max fabs fmin fmax fmod fma floor ceil round lround rint trunc "
                                "sqrt rsqrt cbrt hypot pow exp exp2 "
                                "exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh erf "
                                "erfc lgamma tgamma copysign ldexp "
                                "isnan isinf isfinite fabsf fminf fmaxf fmodf fmaf floorf ceilf roundf truncf sqrtf "
                                "powf expf logf log2f sinf cosf "
                                "lowest epsilon infinity size thread_rank num_threads meta_group_rank meta_group_size";
    return node_is_call(call, names);
}

static bool is_library_call_opaque(const Node *call)
{
    bool has_pointer = false, has_addresses_only = true;
    EACH_OF (argument, call->arguments) {
        has_pointer |= is_address(argument);
        has_addresses_only &= !is_address(argument) || node_is_operator(argument, OPERATOR_ADDRESS);
    }
    if (node_is_call(call, "sincos sincosf __sincosf sincospi sincospif modf modff frexp frexpf"))
        return !has_addresses_only;
    if (call->kind != NODE_CALL || is_mathematical(call))
        return has_pointer && call->kind == NODE_CONSTRUCT;
    const NodeType *result = call->declaration->type->target;
    bool computes =
        call->declaration->is_device || starts_with(call->name, "__builtin_") || starts_with(call->name, "make_");
    return !computes || has_pointer || !call->arguments.count || !result || result->kind == TYPE_VOID ||
           starts_with(call->name, "cuda") || starts_with(call->name, "surf") || node_is_call(call, "malloc");
}

static void add_call(EffectSearch *search, const Node *call)
{
    const Node *function = call->declaration;
    Effects *effects = &search->effects;
    if (function && function->body && !function->has_error) {
        if (!nodes_have(search->entered, function) && search->entered.count < MOST_CALLEES) {
            PUSH(search->arena, search->entered, function);
            add_effects(search, function, true);
        }
        effects->is_opaque |= search->entered.count == MOST_CALLEES;
    } else if (is_atomic(call) || is_load(call)) {
        add_access(search, call, is_load(call) ? TOUCH_READ : TOUCH_UPDATE);
    } else if (!is_library(function)) {
        effects->is_opaque |= function || call->kind != NODE_CONSTRUCT;
    } else if (is_synchronising(call)) {
        effects->synchronises = true;
    } else {
        effects->is_opaque |= is_library_call_opaque(call);
    }
}

static bool follows_pointer(const Node *node)
{
    if (node->kind == NODE_MEMBER)
        return node->is_arrow && !is_array(node->operand) && node->parent->callee != node;
    if (node->kind == NODE_SUBSCRIPT)
        return !is_array(node->left) && !is_array(node->right);
    if (node->kind == NODE_CALL && node->declaration && node->declaration->type->target)
        return node->declaration->type->target->kind == TYPE_REFERENCE && !is_mathematical(node);
    return node_is_operator(node, OPERATOR_DEREFERENCE) && !is_array(node->operand);
}

static void add_variable(EffectSearch *search, const Node *name, bool is_callee)
{
    const Node *variable = name->declaration;
    unsigned touch = node_touch(name);
    if (!is_own(variable)) {
        if (!variable->type->is_const || variable->type->is_volatile)
            add_access(search, whole_place(name), touch);
    } else if (!is_callee) {
        if (touch & TOUCH_READ)
            add_once(search->arena, &search->effects.reads, variable);
        if (touch & TOUCH_WRITE)
            add_once(search->arena, &search->effects.writes, variable);
    }
}

static bool leaves(const Node *jump, const Node *root)
{
    if (node_holds(root, node_above(jump, NODE_LAMBDA)))
        return false;
    return jump->kind == NODE_RETURN || jump->kind == NODE_GOTO || !node_holds(root, jump_target(jump));
}

static void add_effects(EffectSearch *search, const Node *root, bool is_callee)
{
    Effects *effects = &search->effects;
    EACH_NODE (node, root) {
        if (node->kind == NODE_SIZEOF) {
            node = node->after - 1;
            continue;
        }
        if (node_variable(node))
            add_variable(search, node, is_callee);
        if (follows_pointer(node))
            add_access(search, whole_place(node), node_touch(node));
        if (node->kind == NODE_CALL || node->kind == NODE_CONSTRUCT || node->is_overloaded)
            add_call(search, node);
        if (node->kind == NODE_VARIABLE && !is_callee && is_own(node))
            add_once(search->arena, &effects->writes, node);
        effects->leaves |= !is_callee && node->kind >= NODE_RETURN && node->kind <= NODE_GOTO && leaves(node, root);
        effects->is_opaque |= node->kind == NODE_ASM || node->kind == NODE_LAUNCH ||
                              node->kind == NODE_OTHER_STATEMENT ||
                              (node->kind == NODE_OTHER_EXPRESSION && !node->has_value);
    }
}

Effects node_effects(Arena *arena, const Node *node)
{
    EffectSearch search = {.arena = arena};
    add_effects(&search, node, false);
    return search.effects;
}

static bool are_pure(const Effects *effects)
{
    return !effects->writes.count && !effects->stores.count && !effects->synchronises && !effects->leaves &&
           !effects->is_opaque;
}

bool node_is_pure(const Node *node)
{
    Arena scratch = {0};
    Effects effects = node_effects(&scratch, node);
    arena_free(&scratch);
    return are_pure(&effects);
}

static bool is_unchanging(const Node *variable)
{
    return variable->type->is_const && !variable->type->is_volatile;
}

// Text that #if skips, or that clang did not understand, may change it unseen.
static bool is_mentioned_unseen(const Node *variable)
{
    const Node *function = node_function(variable);
    if (!function || !function->file)
        return !variable->file || tree_skips_name(variable->file->tree, variable->name);
    EACH (const TextRange, range, function->file->skipped)
        if (range->begin > function->range.begin && range->end < function->range.end &&
            node_find_word(function, *range, variable->name).end)
            return true;
    return function->has_error;
}

bool variable_escapes(const Node *variable)
{
    if (!variable || is_unchanging(variable))
        return !variable;
    EACH_OF (use, variable->uses) {
        unsigned touch = node_touch(use);
        const Node *lambda = node_above(use, NODE_LAMBDA);
        if (touch & TOUCH_ESCAPE || (touch & TOUCH_WRITE && lambda && !node_holds(lambda, variable)))
            return true;
    }
    return variable->type->kind == TYPE_REFERENCE || (variable->is_extern && !variable->is_shared);
}

// `except` is a part of `within` that does not count.
static bool is_written(const Node *variable, const Node *within, const Node *except)
{
    EACH_OF (use, variable->uses)
        if ((!within || node_holds(within, use)) && !node_holds(except, use) && node_touch(use) & TOUCH_WRITE)
            return true;
    return false;
}

static bool changes(const Node *variable, const Node *within, const Node *except)
{
    if (!variable || is_unchanging(variable))
        return !variable;
    return variable_escapes(variable) || is_mentioned_unseen(variable) ||
           is_written(variable, is_own(variable) ? within : NULL, except);
}

bool variable_changes(const Node *variable)
{
    return changes(variable, NULL, NULL);
}

bool variable_changes_in(const Node *variable, const Node *within)
{
    return changes(variable, within, NULL);
}

const Node *node_resolve(const Node *expression)
{
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        const Node *variable = node_variable(expression);
        if (!node_is(variable, NODE_VARIABLE) || !variable->init || variable_changes(variable))
            break;
        expression = variable->init;
    }
    return expression;
}

static bool may_be_overwritten(const Node *load, const Effects *around)
{
    const Node *root = node_root(load);
    if (root && root->is_constant && !accesses_may_alias(load, NULL))
        return false;
    EACH_OF (store, around->stores)
        if (accesses_may_alias(load, store))
            return true;
    EACH_OF (variable, around->writes)
        if (variable_escapes(variable))
            return true;
    return around->is_opaque || around->synchronises;
}

bool node_is_invariant(const Node *expression, const Node *loop)
{
    Arena scratch = {0};
    Effects effects = node_effects(&scratch, expression),
            around = effects.loads.count ? node_effects(&scratch, loop) : (Effects){0};
    const Node *init = node_is(loop, NODE_FOR) ? loop->init : NULL;
    bool is_invariant = are_pure(&effects);
    EACH_NODE (node, expression)
        is_invariant &=
            !(node_variable(node) && node_holds(loop, node->declaration) && !node_holds(init, node->declaration));
    EACH_OF (variable, effects.reads)
        is_invariant = is_invariant && !changes(variable, loop, init);
    EACH_OF (load, effects.loads)
        is_invariant = is_invariant && !may_be_overwritten(load, &around);
    arena_free(&scratch);
    return is_invariant;
}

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
            leaves(node, loop->body))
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
    if (!is_own(variable) || !(kind == TYPE_INTEGER || (kind == TYPE_OTHER && variable->type->is_dependent)) ||
        variable_changes_in(variable, loop->body) || is_written(variable, loop->condition, NULL) ||
        (counted->step && is_written(variable, counted->step, NULL)))
        return false;
    counted->is_regular =
        node_is_invariant(counted->bound, loop) && node_is_invariant(counted->step, loop) && !has_exit(loop);
    counted->iterations = count_iterations(counted);
    return true;
}
