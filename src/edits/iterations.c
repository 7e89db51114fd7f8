// What the iterations of a loop hand to each other, through variables and through memory.
#include "edits/spread.h"
#include "tree/effects.h"

const char *assumptions_join(Proposer *proposer, const char *first, const char *second)
{
    return first && second && !strstr(first, second) ? SAY("%s %s", first, second) : first ? first : second;
}

const Node *place_origin(const Node *place)
{
    const Node *root = node_root(place);
    while (root && root->type->kind == TYPE_POINTER && variable_definition(root) &&
           variable_definition(root)->kind != NODE_SUBSCRIPT && node_root(variable_definition(root)) &&
           node_root(variable_definition(root)) < root)
        root = node_root(variable_definition(root));
    return root;
}

bool place_is_shared(const Node *place)
{
    const Node *root = place_origin(place);
    return root && root->is_shared && root->type->kind != TYPE_POINTER;
}

bool access_is_atomic(const Node *access)
{
    return access->kind == NODE_CALL && starts_with(access->name, "atomic");
}

// The `x[i]` of `atomicAdd(&x[i], 1)`, which the effects list beside the call.
static bool is_atomic_operand(const Node *place)
{
    const Node *address = place->parent;
    return node_is_operator(address, OPERATOR_ADDRESS) && access_is_atomic(address->parent);
}

bool store_is_constant(const Node *store)
{
    const Node *assignment = store->parent;
    return assignment->kind == NODE_ASSIGN && !assignment->op && assignment->left == store &&
           (assignment->right->has_value || assignment->right->has_real);
}

static uint64_t address_at(const Node *place, const Node *variable, const Node *within, uint64_t step)
{
    Point point = point_at(0);
    point = point_pinned(point, variable, within, point.thread[0] * point.block[1] + step);
    return place_sample(place, &point);
}

bool place_follows(const Node *place, const Node *variable, const Node *within)
{
    return address_at(place, variable, within, 1) - address_at(place, variable, within, 0) == 1;
}

// It adds the variables that ride on these to `riders`.
static bool add_reduction(Proposer *proposer, Independence *found, ReductionList reductions, NodeList *riders)
{
    EACH (const Reduction, reduction, reductions) {
        found->rounds |= reduction_rounds(reduction);
        APPEND(proposer->scratch, *riders, reduction->riders);
        PUSH(proposer->scratch, found->reductions, *reduction);
    }
    return reductions.count;
}

// A lambda from elsewhere may read it at any time.
static bool is_captured(const Node *variable, const Node *loop)
{
    EACH_OF (use, variable->uses) {
        const Node *lambda = node_above(use, NODE_LAMBDA);
        if (lambda && !node_holds(lambda, variable) && !node_holds(loop, lambda))
            return true;
    }
    return false;
}

// What the loop's header declares lasts through all iterations.
static bool is_fresh_or_fixed(const Node *variable, const Node *loop)
{
    return node_holds(loop->body, variable) || (node_holds(loop, variable) && !variable_changes(variable));
}

// What goes into an address, through variables and through the calls that one statement makes.
typedef struct AddressTrail {
    const Node *within;
    NodeList functions; // that statement, and what it calls
    NodeList variables;
    bool is_open;        // it may differ each time, whatever those hold
    const Node *lasting; // a variable of the thread's, from before the statement, that it may lead into
} AddressTrail;

static void trail_follow(Arena *arena, AddressTrail *trail, const Node *root);

static void trail_follow_variable(Arena *arena, AddressTrail *trail, const Node *variable)
{
    PUSH(arena, trail->variables, variable);
    trail_follow(arena, trail, variable->init);
    EACH_OF (use, variable->uses)
        if (node_touch(use) & TOUCH_WRITE)
            trail_follow(arena, trail, node_whole_place(use)->parent);
    if (variable->kind != NODE_PARAMETER || variable->parent == node_function(trail->within))
        return;
    const Node *function = variable->parent;
    bool is_called = false;
    EACH_OF (caller, trail->functions)
        EACH_NODE (call, caller)
            for (uint32_t i = 0; i < MIN(call->arguments.count, function->arguments.count); i++)
                if (call->kind == NODE_CALL && call->declaration == function &&
                    function->arguments.items[i] == variable) {
                    trail_follow(arena, trail, call->arguments.items[i]);
                    is_called = true;
                }
    trail->is_open |= !is_called;
}

static void trail_follow(Arena *arena, AddressTrail *trail, const Node *root)
{
    EACH_NODE (node, root) {
        const Node *variable = node_variable(node);
        trail->is_open |=
            access_is_atomic(node) || node->kind == NODE_THIS || (node->kind == NODE_MEMBER && !node->operand);
        if (!variable || !variable->is_local)
            continue;
        const Node *scope = node_is_loop(trail->within) ? trail->within->body : trail->within;
        bool is_older = node_function(variable) == node_function(scope) && !node_holds(scope, variable);
        const Node *user = node_whole_place(node)->parent;
        bool is_bound = user->kind == NODE_CALL && node_touch(node) & TOUCH_WRITE;
        if (variable_is_own(variable) && variable->type->kind != TYPE_POINTER &&
            (node_touch(node) & TOUCH_ESCAPE || is_bound)) {
            trail->lasting = is_older ? variable : trail->lasting;
            trail->is_open |= !is_older;
        } else if (!nodes_have(trail->variables, variable)) {
            trail->is_open |= !is_older && variable_is_own(variable) && variable_escapes(variable);
            trail_follow_variable(arena, trail, variable);
        }
    }
}

static AddressTrail trail_of(Proposer *proposer, const Node *store, const Node *within)
{
    AddressTrail trail = {within, .functions = function_reach(proposer->scratch, within)};
    trail_follow(proposer->scratch, &trail, store);
    return trail;
}

const Node *store_own_variable(Proposer *proposer, const Node *store, const Node *within)
{
    return access_arrays(proposer, store).count ? access_own_variable(proposer, store)
                                                : trail_of(proposer, store, within).lasting;
}

// Through a pointer or a reference.
static bool changes_lasting_variable(Proposer *proposer, const Node *store, const Node *loop)
{
    const Node *own = store_own_variable(proposer, store, loop);
    return node_holds(node_function(loop), own) && !node_holds(loop->body, own);
}

// All iterations store to the same places, as when they pass one pointer to a function that fills it.
static bool stands_still(Proposer *proposer, const Node *store, const Node *loop, const Node *index,
                         LoopCursorList cursors)
{
    AddressTrail trail = trail_of(proposer, store, loop);
    EACH (const LoopCursor, cursor, cursors)
        trail.is_open |= nodes_have(trail.variables, cursor->variable);
    return !trail.is_open && !nodes_have(trail.variables, index);
}

// `curand(state)`: a function that is not seen may change what the pointer leads to, and each iteration passes the
// same.
static bool hands_on_state(Proposer *proposer, const Node *call, const Node *loop, const Node *index,
                           LoopCursorList cursors)
{
    if (call->kind != NODE_CALL || (call->declaration && call->declaration->body) || call_is_atomic(call) ||
        call_is_load(call))
        return false;
    EACH_OF (argument, call->arguments) {
        const NodeType *type = argument->converted;
        bool is_listed = node_is_operator(argument, OPERATOR_ADDRESS); // among the effects
        if (!is_listed && type->kind == TYPE_POINTER && !type->target->is_const &&
            stands_still(proposer, argument, loop, index, cursors))
            return true;
    }
    return false;
}

// The lane that breaks first has the results. The others go on for a while, so they must leave nothing else behind.
static void judge_search(Proposer *proposer, Independence *found, const Effects *effects, const Node *index,
                         NodeList notes)
{
    Reduction search = {index->uses.items[0], OPERATOR_LESS, .riders = notes, .is_search = true, .skips = true};
    found->holds &= !found->reductions.count && !effects->stores.count && !found->carries_unseen &&
                    index->type->kind == TYPE_INTEGER;
    add_reduction(proposer, found, (ReductionList){.items = &search, .count = 1}, &(NodeList){0});
}

static void judge_variables(Proposer *proposer, Independence *found, const Effects *effects, const Node *loop,
                            const Node *index)
{
    NodeList riders = {0}, lasting = {0}, notes = {0}, breaks = loop_breaks(proposer->scratch, loop);
    EACH_OF (variable, effects->writes) {
        if (is_fresh_or_fixed(variable, loop) || variable == index)
            continue;
        bool escapes = variable_escapes(variable) || is_captured(variable, loop),
             is_carried = variable_is_carried(variable, loop->body);
        if (!escapes && variable_notes_find(variable, loop, breaks)) {
            PUSH(proposer->scratch, notes, variable);
            continue;
        }
        Reduction flag;
        if (!escapes && variable_outlives(variable, loop) && flag_read(variable, loop, &flag) &&
            add_reduction(proposer, found, (ReductionList){.items = &flag, .count = 1}, &riders))
            continue;
        if (!escapes && is_carried &&
            add_reduction(proposer, found, variable_reductions(proposer, variable, loop, index), &riders))
            continue;
        LoopCursor cursor;
        if (!escapes && cursor_read(variable, loop, &cursor)) {
            PUSH(proposer->scratch, found->cursors, cursor);
        } else if (variable->type->kind == TYPE_ARRAY) {
            found->carries_unseen = true;
            EACH_OF (use, variable->uses)
                found->has_scratch |= !node_holds(loop, use);
        } else if (escapes || is_carried) {
            found->holds = false;
        } else if (variable_outlives(variable, loop)) {
            PUSH(proposer->scratch, lasting, variable);
        }
    }
    EACH_OF (variable, lasting)
        found->holds &= nodes_have(riders, variable);
    if (breaks.count)
        judge_search(proposer, found, effects, index, notes);
    else
        found->holds &= node_holds(loop, index) || !variable_outlives(index, loop);
}

// All that goes into the address is the loop's variable, or stays the same throughout, and no memory is read for it.
static bool is_plain(const Node *node, const Node *loop, const Node *index, int depth)
{
    const Node *variable = node_variable(node);
    if (variable && node_holds(loop, variable) && variable != index)
        return depth < 8 && variable_definition(variable) && !variable_narrows(variable) &&
               is_plain(variable_definition(variable), loop, index, depth + 1);
    if (variable == index || node_is_invariant(node, loop))
        return true;
    bool is = node_is_polynomial(node) || (!depth && node->kind != NODE_CALL);
    EACH_OF (child, node->children)
        is = is && (!node_is_expression(child) ||
                    is_plain(child, loop, index, node->kind == NODE_MEMBER ? depth : depth + 1));
    return is;
}

// Its stride is known only at run time, and is not the bound that the thread's index lies below.
static bool may_stand_still(Proposer *proposer, const Node *store, const Node *index, const Node *loop)
{
    uint64_t stride = address_at(store, index, loop, 1) - address_at(store, index, loop, 0);
    if (MIN(stride, -stride) <= UINT32_MAX) // a sample of anything else is far larger
        return false;
    Indices indices = indices_read(proposer);
    Point point = point_at(0);
    const Node *bound;
    return !indices_guard(&indices, 0, 0, &bound) || !bound || node_sample(bound, &point) != stride;
}

// `*changed = 1` ends the same whoever stores it, if the loop does nothing else with that array.
static bool is_lone_constant(Proposer *proposer, const Node *store, const Effects *effects)
{
    bool is = store_is_constant(store) && place_origin(store);
    const NodeList accesses[] = {effects->loads, effects->stores};
    for (size_t i = 0; i < COUNT_OF(accesses); i++)
        EACH_OF (other, accesses[i])
            is = is && (other == store ||
                        (place_origin(other) != place_origin(store) && !accesses_share_array(proposer, store, other)));
    return is;
}

// The `a.x += b.x` of an `operator+=` that the loop uses only on variables, which are judged as such.
static bool updates_variables(Proposer *proposer, const Node *store, const Node *loop)
{
    const Node *function = node_function(store), *root = node_root(store);
    if (!function || !starts_with(function->name, "operator") || store->kind != NODE_MEMBER || store->is_arrow ||
        function->is_method || !function->arguments.count || node_variable(store->operand) != root ||
        root != function->arguments.items[0])
        return false;
    NodeList reached = function_reach(proposer->scratch, loop);
    EACH_OF (caller, reached)
        EACH_NODE (call, caller)
            if (call->declaration == function && call != function && call->kind != NODE_NAME &&
                !(call->kind == NODE_ASSIGN && node_variable(call->left) && variable_is_own(node_variable(call->left))))
                return false;
    return function != node_function(loop);
}

static void judge_store(Proposer *proposer, Independence *found, const Effects *effects, const Node *store,
                        const Node *loop, const Node *index)
{
    if (is_atomic_operand(store) || updates_variables(proposer, store, loop))
        return;
    if (access_is_atomic(store)) {
        EACH_OF (load, effects->loads)
            found->holds &=
                access_is_atomic(load) || is_atomic_operand(load) || place_origin(load) != place_origin(store);
        EACH_OF (other, effects->stores) // a sum and a minimum do not commute
            found->carries_unseen |= access_is_atomic(other) && strcmp(other->name, store->name) != 0 &&
                                     accesses_share_array(proposer, other, store);
        found->holds &= node_is_statement(store) && !node_is_call(store, "atomicExch atomicCAS");
        found->rounds |= store->type->kind != TYPE_INTEGER;
        return;
    }
    uint64_t address = address_at(store, index, loop, 0), next = address_at(store, index, loop, 1);
    bool is_curved = address_at(store, index, loop, 2) - next != next - address; // y[i * (n - i)] comes back
    bool is_seen = node_holds(loop, store) && is_plain(store, loop, index, 0) && !is_curved;
    bool may_repeat = is_lone_constant(proposer, store, effects);
    found->holds &= !place_is_shared(store) && (may_repeat || !(is_seen && address == next));
    if (changes_lasting_variable(proposer, store, loop))
        found->has_scratch = found->carries_unseen = true;
    else if (!may_repeat && stands_still(proposer, store, loop, index, found->cursors))
        found->holds = false;
    found->carries_unseen |= !is_seen;
    if (is_seen && !may_repeat && may_stand_still(proposer, store, index, loop))
        found->assumption = assumptions_join(proposer, found->assumption, "No store of the loop has a stride of zero.");
    const NodeList accesses[] = {effects->loads, effects->stores};
    for (size_t i = 0; i < COUNT_OF(accesses); i++)
        EACH_OF (other, accesses[i]) {
            const Node *origin = place_origin(other);
            if (fields_differ(store, other))
                continue;
            if (origin && origin == place_origin(store))
                found->holds &= !node_holds(loop, other) || address_at(other, index, loop, 0) == address;
            else if (accesses_share_array(proposer, store, other) ||
                     (!access_arrays(proposer, other).count && accesses_may_alias(store, other)))
                found->carries_unseen = true;
            else if (accesses_may_alias(store, other))
                found->assumption = assumptions_join(proposer, found->assumption,
                                                     "The arrays that the kernel writes overlap no others.");
        }
}

static void add_in_memory(Proposer *proposer, Independence *found, Reduction reduction)
{
    EACH (const Reduction, known, found->reductions)
        if (nodes_are_equal(known->place, reduction.place))
            return;
    add_reduction(proposer, found, (ReductionList){.items = &reduction, .count = 1}, &(NodeList){0});
}

static const char *reduction_assumes(Proposer *proposer, const Reduction *reduction)
{
    const Node *place = reduction->place, *root = node_root(place);
    if (reduction->skips)
        return "What the loop skips after a find would read only valid memory.";
    if (place->type->kind == TYPE_RECORD)
        return SAY("Adding to a %s adds to each of its members.", place->type->plain);
    bool is_own = root && variable_is_own(root) && root->type->kind != TYPE_POINTER;
    const char *early =
        is_own || reduction->op == OPERATOR_ADD ? NULL : "What the loop compares with in memory may be read before it.";
    return assumptions_join(proposer, reduction->takes_nan ? "No value that is compared is NaN." : NULL, early);
}

Independence iterations_judge(Proposer *proposer, const Node *loop, const Node *variable)
{
    Effects effects = node_effects(proposer->scratch, loop);
    Independence found = {
        .holds = !effects.synchronises, .stores = effects.stores.count, .carries_unseen = effects.is_opaque};
    EACH_NODE (node, node_function(loop)) // also one that runs the loop again
        found.holds &= node->kind != NODE_GOTO;
    EACH_NODE (node, loop->body)
        found.holds &= node->kind != NODE_RETURN && node->kind != NODE_ASM && !node_is_call(node, "printf");
    judge_variables(proposer, &found, &effects, loop, variable);
    Premises premises = {0};
    EACH_OF (store, effects.stores) {
        Reduction reduction = {.place = store};
        if (store_reduces(proposer, &reduction, loop, &effects, &premises))
            add_in_memory(proposer, &found, reduction);
        else
            judge_store(proposer, &found, &effects, store, loop, variable);
    }
    EACH_NODE (call, loop->body)
        found.holds &= !hands_on_state(proposer, call, loop, variable, found.cursors);
    found.assumption = assumptions_join(proposer, found.assumption, premises_text(proposer, &premises));
    if (found.carries_unseen)
        found.assumption = SAY("No iteration of the loop depends on another, or writes what another does.");
    EACH (const Reduction, reduction, found.reductions)
        found.assumption = assumptions_join(proposer, found.assumption, reduction_assumes(proposer, reduction));
    return found;
}

// Nothing that it calls is opaque but the failure of an assert.
static bool asserts_only(Proposer *proposer, const Node *root, StrideLoopList except)
{
    EACH_NODE (call, root) {
        bool is_excepted = node_is_call(call, "__assert_fail __assertfail __trap");
        EACH (const StrideLoop, stride, except)
            is_excepted |= node_holds(stride->loop, call);
        bool is_followed = call->declaration && call->declaration->body;
        if (call->kind == NODE_CALL && !is_followed && !is_excepted && node_effects(proposer->scratch, call).is_opaque)
            return false;
    }
    return true;
}

// Whether the other access is in one of the loops too, and the same thread comes to the same element there.
static bool keeps_owner(const StrideLoop *stride, const Node *access, StrideLoopList strides, const Node *other)
{
    Point point = point_at(0);
    EACH (const StrideLoop, second, strides)
        if (node_holds(second->loop, other))
            return node_sample(stride->start, &point) == node_sample(second->start, &point) &&
                   address_at(access, stride->variable, stride->loop, 0) ==
                       address_at(other, second->variable, second->loop, 0);
    return false;
}

// What the loop stores is also touched elsewhere, which is no race only for as long as one thread does both.
static bool is_met_elsewhere(Proposer *proposer, const StrideLoop *stride, const Effects *own, StrideLoopList strides)
{
    Effects all = node_effects(proposer->scratch, proposer->kernel);
    APPEND(proposer->scratch, all.loads, all.stores);
    EACH_OF (other, all.loads) {
        if (nodes_have(own->loads, other) || nodes_have(own->stores, other) || is_atomic_operand(other))
            continue;
        EACH_OF (store, own->stores)
            if (!is_atomic_operand(store) && !(access_is_atomic(store) && access_is_atomic(other)) &&
                accesses_share_array(proposer, store, other) && !keeps_owner(stride, store, strides, other))
                return true;
    }
    return false;
}

// Outside the loops, a thread may only hand in what it has gathered, and the block may use its shared memory.
// Iterations that write one element are no race while the same thread has them all, as with y[i % threads].
static bool may_meet(Proposer *proposer, const StrideLoop *stride, const Effects *effects)
{
    bool writes =
        effects->is_opaque && effects->stores.count && !asserts_only(proposer, stride->loop, (StrideLoopList){0});
    EACH_OF (store, effects->stores) {
        bool is_read = false;
        EACH_OF (load, effects->loads)
            is_read |= accesses_share_array(proposer, load, store);
        writes |= !access_is_atomic(store) && !is_atomic_operand(store) && (is_read || !store_is_constant(store));
    }
    Independence found = iterations_judge(proposer, stride->loop, stride->variable);
    return writes && (!found.holds || found.carries_unseen || found.reductions.count || found.cursors.count);
}

bool strides_may_move(const Indices *indices, StrideLoopList strides, Edit *edit)
{
    Proposer *proposer = indices->proposer;
    NodeList inside = {0};
    const Launch *launch = proposer->facts->launch; // a lone thread may rely on the order of its iterations
    bool gathers = true, rounds = false;
    for (unsigned axis = 0; axis < 3; axis++)
        gathers &= launch->grid[axis] == 1 && launch->block[axis] == 1;
    EACH (const StrideLoop, stride, strides) {
        Effects effects = node_effects(proposer->scratch, stride->loop);
        APPEND(proposer->scratch, inside, effects.stores);
        gathers |= may_meet(proposer, stride, &effects) || is_met_elsewhere(proposer, stride, &effects, strides);
        EACH_OF (variable, effects.writes)
            gathers |= variable != stride->variable && !is_fresh_or_fixed(variable, stride->loop) &&
                       (variable_is_carried(variable, stride->loop->body) || variable_outlives(variable, stride->loop));
        EACH_OF (store, effects.stores)
            gathers |= changes_lasting_variable(proposer, store, stride->loop);
        EACH_NODE (node, stride->loop->body)
            gathers |= node->kind == NODE_RETURN || (node->kind == NODE_BREAK && jump_target(node) == stride->loop);
    }
    EACH_OF (function, indices->functions) {
        Effects effects = node_effects(proposer->scratch, function);
        gathers |= !asserts_only(proposer, function, strides);
        EACH_OF (store, effects.stores) {
            if (nodes_have(inside, store) || is_atomic_operand(store) || place_is_shared(store) ||
                store_is_constant(store))
                continue;
            bool is_atomic = access_is_atomic(store), is_followed = node_function(store) == proposer->kernel;
            const Node *origin = place_origin(store);
            if (is_atomic ? LAST(store->arguments)->has_value || (is_followed && !node_is_statement(store))
                          : is_followed && origin && !(origin->kind == NODE_VARIABLE && variable_changes(origin)))
                return false;
            gathers = true;
            rounds |= is_atomic && store->type->kind != TYPE_INTEGER;
        }
    }
    edit->grade = rounds ? GRADE_ROUNDING : edit->grade;
    if (gathers || indices->cooperates)
        edit->assumption = assumptions_join(proposer, edit->assumption,
                                            "The results do not depend on which thread gets which iterations.");
    return true;
}
