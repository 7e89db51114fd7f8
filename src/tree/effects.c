// What code reads and changes.
#include "tree/effects.h"

#include <stdio.h>

enum { MOST_CALLEES = 256 };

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
                                "powf expf logf log2f sinf cosf rsqrtf "
                                "lowest epsilon infinity size thread_rank num_threads meta_group_rank meta_group_size";
    return node_is_call(call, names);
}

static bool is_library_call_opaque(const Node *call)
{
    bool has_pointer = false, has_addresses_only = true;
    EACH_OF (argument, call->arguments) {
        has_pointer |= node_is_address(argument);
        has_addresses_only &= !node_is_address(argument) || node_is_operator(argument, OPERATOR_ADDRESS);
    }
    if (node_is_call(call, "sincos sincosf __sincosf sincospi sincospif modf modff frexp frexpf"))
        return !has_addresses_only;
    if (call->kind != NODE_CALL || is_mathematical(call))
        return has_pointer && call->kind == NODE_CONSTRUCT;
    const NodeType *result = call->declaration->type->target;
    const Node *function = call->declaration; // a library's templates and classes may well speak to other threads
    bool is_plain = !function->is_method && !function->is_template && !call->instance.count;
    bool computes =
        is_plain && (function->is_device || starts_with(call->name, "__builtin_") || starts_with(call->name, "make_"));
    return !computes || has_pointer || !call->arguments.count || !result || result->kind == TYPE_VOID ||
           starts_with(call->name, "cuda") || starts_with(call->name, "surf") || node_is_call(call, "malloc");
}

static void add_call(EffectSearch *search, const Node *call)
{
    const Node *function = call->declaration;
    if (function && !function->file && (call->has_value || call->has_real)) // such as INFINITY
        return;
    Effects *effects = &search->effects;
    if (function && function->body && !function->has_error) {
        if (!nodes_have(search->entered, function) && search->entered.count < MOST_CALLEES) {
            PUSH(search->arena, search->entered, function);
            add_effects(search, function, true);
        }
        effects->is_opaque |= search->entered.count == MOST_CALLEES;
    } else if (call_is_atomic(call) || call_is_load(call)) {
        add_access(search, call, call_is_load(call) ? TOUCH_READ : TOUCH_UPDATE);
    } else if (!function_is_library(function)) {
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
        return node->is_arrow && !node_is_array(node->operand) && node->parent->callee != node;
    if (node->kind == NODE_SUBSCRIPT)
        return !node_is_array(node->left) && !node_is_array(node->right);
    if (node->kind == NODE_CALL && node->declaration && node->declaration->type->target)
        return node->declaration->type->target->kind == TYPE_REFERENCE && !is_mathematical(node);
    return node_is_operator(node, OPERATOR_DEREFERENCE) && !node_is_array(node->operand);
}

static void add_variable(EffectSearch *search, const Node *name, bool is_callee)
{
    const Node *variable = name->declaration;
    unsigned touch = node_touch(name);
    if (!variable_is_own(variable)) {
        if (!variable->type->is_const || variable->type->is_volatile)
            add_access(search, node_whole_place(name), touch);
    } else if (!is_callee) {
        if (touch & TOUCH_READ)
            add_once(search->arena, &search->effects.reads, variable);
        if (touch & TOUCH_WRITE)
            add_once(search->arena, &search->effects.writes, variable);
    }
}

// A name of `auto [a, b]` is no variable that could be followed, so one that may change counts as memory.
static bool is_changing_binding(const Node *name)
{
    const Node *binding = name->kind == NODE_NAME ? name->declaration : NULL;
    const Node *whole = binding && binding->kind == NODE_OTHER_DECLARATION ? binding->parent : NULL;
    return whole && whole->kind == NODE_OTHER_DECLARATION &&
           (whole->type->kind == TYPE_REFERENCE || variable_changes(binding));
}

bool jump_leaves(const Node *jump, const Node *root)
{
    if (node_holds(root, node_above(jump, NODE_LAMBDA)))
        return false;
    return jump->kind == NODE_RETURN || jump->kind == NODE_GOTO || !node_holds(root, jump_target(jump));
}

bool node_is_opaque_asm(const Node *node)
{
    if (!node_is(node, NODE_ASM))
        return false;
    Arena arena = {0};
    int end = 0;
    sscanf(node_text(&arena, node), "asm(\"%*[a-z2].approx.%*[a-z0-9.] %%0, %%1;\" : \"=f\"(%*[a-z_]) : \"f\"%*[^:;]%n",
           &end);
    bool is_opaque = !end || node_text(&arena, node)[end] == ':';
    arena_free(&arena);
    return is_opaque;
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
        if (follows_pointer(node) || is_changing_binding(node))
            add_access(search, node_whole_place(node), node_touch(node));
        if (node->kind == NODE_CALL || node->kind == NODE_CONSTRUCT || node->is_overloaded)
            add_call(search, node);
        if (node->kind == NODE_VARIABLE && !is_callee && variable_is_own(node))
            add_once(search->arena, &effects->writes, node);
        effects->leaves |=
            !is_callee && node->kind >= NODE_RETURN && node->kind <= NODE_GOTO && jump_leaves(node, root);
        effects->is_opaque |= node_is_opaque_asm(node) || node->kind == NODE_LAUNCH ||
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
    bool is_written = false, has_alias = false; // a reference to const, which sees the changes under another name
    EACH_OF (use, variable->uses) {
        unsigned touch = node_touch(use);
        const Node *lambda = node_above(use, NODE_LAMBDA), *user = node_whole_place(use)->parent;
        is_written |= (touch & TOUCH_WRITE) != 0;
        has_alias |= node_is_declaration(user) && user->type->kind == TYPE_REFERENCE;
        if (touch & TOUCH_ESCAPE || (touch & TOUCH_WRITE && lambda && !node_holds(lambda, variable)))
            return true;
    }
    return (is_written && has_alias) || variable->type->kind == TYPE_REFERENCE ||
           (variable->is_extern && !variable->is_shared);
}

// `except` is a part of `within` that does not count.
bool variable_is_written(const Node *variable, const Node *within, const Node *except)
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
           variable_is_written(variable, variable_is_own(variable) ? within : NULL, except);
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
