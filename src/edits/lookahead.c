#include "edits/lookahead.h"

#include "tree/effects.h"

enum { MOST_LOADS = 32, MOST_ACCESSES = 256 };

const Node *loop_part(const Node *loop, const Node *node)
{
    const Node *part = NULL;
    if (!node_holds(loop->body, node))
        return NULL;
    for (; node != loop; node = node->parent) {
        if (!part && (node->kind == NODE_VARIABLE || node_is_statement(node) ||
                      (node->parent->kind == NODE_IF && node->parent->condition == node)))
            part = node;
        else if (node->kind == NODE_LAMBDA || (part && node->kind != NODE_BLOCK && node->kind != NODE_DECLARATIONS &&
                                               (node->kind != NODE_IF || node->init || node->is_from_macro)))
            return NULL;
    }
    NodeKind skip = node_is_loop(loop) ? NODE_CONTINUE : NODE_RETURN;
    return part && (node_is_expression(part) || part->kind == NODE_VARIABLE || part->kind == skip) ? part : NULL;
}

const Node *guard_of(const Node *node)
{
    const Node *parent = node->parent;
    if (parent->kind == NODE_CONDITIONAL || parent->kind == NODE_IF)
        return parent->condition == node ? NULL : parent->condition;
    bool is_lazy = node_is_operator(parent, OPERATOR_AND) || node_is_operator(parent, OPERATOR_OR);
    return is_lazy && parent->right == node ? parent->left : NULL;
}

static bool is_write(const Node *loop, const Node *use)
{
    return node_holds(loop, use) && !node_holds(loop->init, use) && node_touch(use) & TOUCH_WRITE;
}

static bool varies(const Node *loop, const Node *variable)
{
    return variable && (node_holds(loop->body, variable) ||
                        (variable_is_own(variable) &&
                         (variable_changes_in(variable, loop->body) || variable_changes_in(variable, loop->condition) ||
                          (loop->step && variable_changes_in(variable, loop->step)))));
}

static bool is_still(const Node *loop, const Node *expression)
{
    EACH_NODE (node, expression)
        if (varies(loop, node_variable(node)) || (node->kind == NODE_BLOCK_IDX && !node_is_loop(loop)))
            return false;
    return true;
}

// Nothing orders the threads of two blocks, so a kernel's load need only stay behind its own thread's earlier stores.
static Effects effects_to_pass(Proposer *proposer, const Lookahead *ahead, const Node *load)
{
    Effects all = {0};
    if (node_is_loop(ahead->loop))
        return (Effects){.stores = ahead->stores};
    for (const Node *node = load; node != ahead->loop->body; node = node->parent)
        EACH_OF (earlier, node->parent->children) {
            if (earlier >= node || earlier == node->parent->then)
                break;
            Effects effects = node_effects(proposer->scratch, earlier);
            all.is_opaque |= effects.is_opaque;
            EACH_OF (store, effects.stores)
                if (store != node->parent->left)
                    PUSH(proposer->scratch, all.stores, store);
        }
    return all;
}

// The body takes its value from the batch, and so does not make it again.
static bool is_made_once(const Lookahead *ahead, const Node *load)
{
    EACH (const EarlyLoad, early, ahead->loads)
        if (early->place == load)
            return true;
    return false;
}

static bool need_variable(Proposer *proposer, Lookahead *ahead, const Node *variable);

// `early` is a load whose own order is judged elsewhere.
static bool need_expression(Proposer *proposer, Lookahead *ahead, const Node *expression, const Node *early)
{
    Effects effects = node_effects(proposer->scratch, expression);
    if (effects.stores.count > (early && nodes_have(effects.stores, early)) || effects.synchronises ||
        effects.is_opaque || !expression->can_splice)
        return false;
    EACH_OF (load, effects.loads)
        if (access_meets_variables(proposer, load, ahead->effects.writes) ||
            (load != early && (node_is_loop(ahead->loop) || !is_made_once(ahead, load)) &&
             !access_is_undisturbed(proposer, load, ahead->stores, &ahead->premises)))
            return false;
    EACH_NODE (node, expression)
        if (varies(ahead->loop, node_variable(node)) &&
            !(node->can_splice && need_variable(proposer, ahead, node->declaration)))
            return false;
    return true;
}

static bool need_guards(Proposer *proposer, Lookahead *ahead, const Node *node)
{
    for (; node != ahead->loop->body; node = node->parent) {
        const Node *guard = guard_of(node);
        if (guard && !(node_is_pure(guard) && need_expression(proposer, ahead, guard, NULL)))
            return false;
    }
    return true;
}

static bool need_part(Proposer *proposer, Lookahead *ahead, const Node *part)
{
    if (!part || nodes_have(ahead->parts, part))
        return part;
    PUSH(proposer->scratch, ahead->parts, part);
    const Node *work = part->kind == NODE_VARIABLE ? part->init : part;
    return part->parent->condition != part && need_guards(proposer, ahead, part) &&
           (!work || need_expression(proposer, ahead, work, NULL));
}

static bool need_variable(Proposer *proposer, Lookahead *ahead, const Node *variable)
{
    const Node *loop = ahead->loop;
    if (nodes_have(ahead->variables, variable))
        return true;
    PUSH(proposer->scratch, ahead->variables, variable);
    bool is_record = variable->type->kind == TYPE_RECORD; // only one that is loaded or worked out whole, and then read
    bool is_auto = node_holds(loop->body, variable) && strstr(variable->type->spelling, "auto") &&
                   variable->type->kind != TYPE_REFERENCE;
    if (!variable_is_own(variable) || !(is_auto || copy_type(variable)) ||
        (is_record && (variable_changes(variable) || !variable->init || variable->init->kind == NODE_CONSTRUCT)) ||
        variable_escapes(variable) ||
        (node_holds(loop->body, variable) && !need_part(proposer, ahead, loop_part(loop, variable))))
        return false;
    EACH_OF (use, variable->uses)
        if (is_write(loop, use) && !node_holds(loop->step, use) && !need_part(proposer, ahead, loop_part(loop, use)))
            return false;
    return true;
}

// The loop's own course: its test, its step, and where it skips ahead.
static bool need_course(Proposer *proposer, Lookahead *ahead)
{
    const Node *loop = ahead->loop;
    EACH_NODE (node, loop->body) {
        bool is_jump = node->kind >= NODE_RETURN && node->kind <= NODE_GOTO && jump_leaves(node, loop->body);
        if (node->kind == NODE_LABEL && !node_holds(loop, node_above(node, NODE_SWITCH)))
            return false;
        if (is_jump && (node->kind != NODE_CONTINUE || !need_part(proposer, ahead, loop_part(loop, node))))
            return false;
    }
    return node_is_expression(loop->condition) && node_is_pure(loop->condition) &&
           need_expression(proposer, ahead, loop->condition, NULL) &&
           (!loop->step || need_expression(proposer, ahead, loop->step, NULL));
}

// In a kernel: the returns that come before a load.
static bool need_returns(Proposer *proposer, Lookahead *ahead, const Node *load)
{
    for (const Node *node = ahead->loop->body; node < load; node++)
        if (node->kind == NODE_RETURN && !node_above(node, NODE_LAMBDA) &&
            !need_part(proposer, ahead, loop_part(ahead->loop, node)))
            return false;
    return true;
}

static bool is_never_zero(const Node *factor)
{
    factor = node_uncast(node_resolve(factor));
    if (node_is_operator(factor, OPERATOR_MULTIPLY))
        return is_never_zero(factor->left) && is_never_zero(factor->right);
    return factor &&
           (factor->has_value ? factor->value : factor->kind == NODE_BLOCK_DIM || factor->kind == NODE_GRID_DIM);
}

typedef struct StrideSearch {
    const Lookahead *ahead;
    bool may_be_short; // the stride is known only at run time
    int depth;
} StrideSearch;

static bool strides(StrideSearch *search, const Node *node);

static bool adds_stride(StrideSearch *search, const Node *variable, const Node *write)
{
    if (write->kind == NODE_UNARY)
        return write->op == OPERATOR_INCREMENT || write->op == OPERATOR_DECREMENT;
    if (write->kind != NODE_ASSIGN)
        return false;
    if (!write->op && !node_mentions(write->right, variable))
        return strides(search, write->right);
    const Node *sum = write->op ? write : node_uncast(write->right);
    if (!sum || (sum->op != OPERATOR_ADD && sum->op != OPERATOR_SUBTRACT) ||
        node_variable(node_uncast(sum->left)) != variable)
        return false;
    search->may_be_short |= !is_never_zero(sum->right) || sum->left->kind == NODE_CAST;
    return is_still(search->ahead->loop, sum->right) && sum->right->type->kind != TYPE_FLOAT;
}

// It is written once, and in every iteration.
static bool variable_strides(StrideSearch *search, const Node *variable)
{
    const Node *loop = search->ahead->loop, *write = NULL;
    if (node_holds(loop->body, variable))
        return variable->init && !variable_changes(variable) && strides(search, variable->init);
    EACH_OF (use, variable->uses) {
        if (is_write(loop, use) && write)
            return false;
        write = is_write(loop, use) ? use->parent : write;
    }
    EACH_OF (part, search->ahead->parts)
        if (part->kind == NODE_CONTINUE && node_holds(loop->body, write))
            return false;
    bool is_stepped =
        write && (write == loop->step || (write->parent == loop->step && loop->step->op == OPERATOR_COMMA));
    return write && (is_stepped || write->parent == loop->body) && adds_stride(search, variable, write);
}

// A number or an address that moves by the same amount in each iteration.
static bool strides(StrideSearch *search, const Node *node)
{
    const NodeType *type = node->type;
    if (++search->depth > 4 * LONGEST_CHAIN || type->kind == TYPE_FLOAT || type->kind == TYPE_BOOL ||
        (type->kind == TYPE_INTEGER && type->size < sizeof(int)))
        return false;
    if (node_variable(node))
        return variable_strides(search, node->declaration);
    if (node->kind == NODE_CAST) {
        search->may_be_short |= node_is_address(node);
        return node->operand && strides(search, node->operand);
    }
    bool scales = node_is_operator(node, OPERATOR_MULTIPLY);
    if (!scales && !node_is_operator(node, OPERATOR_ADD) && !node_is_operator(node, OPERATOR_SUBTRACT))
        return false;
    bool is_left = is_still(search->ahead->loop, node->right);
    search->may_be_short |= scales && !is_never_zero(is_left ? node->right : node->left);
    return (is_left || is_still(search->ahead->loop, node->left)) &&
           strides(search, is_left ? node->left : node->right);
}

static bool place_strides(StrideSearch *search, const Node *place)
{
    if (place->kind != NODE_SUBSCRIPT)
        return place->operand && place->kind != NODE_CALL && strides(search, place->operand);
    const Node *loop = search->ahead->loop;
    if (!is_still(loop, place->right))
        return is_still(loop, place->left) && strides(search, place->right);
    return node_is_array(place->left) ? place_strides(search, place->left) : strides(search, place->left);
}

static const Node *element_of(const Node *place)
{
    while (place->kind == NODE_MEMBER && !place->is_arrow && place->operand)
        place = place->operand;
    return place;
}

// No variable of the expression is written from the start of one node to the end of another.
static bool stays_between(const Node *expression, const Node *first, const Node *last)
{
    for (const Node *node = MIN(first, last); node < MAX(first->after, last->after); node++)
        if (node_variable(node) && node_touch(node) & TOUCH_WRITE && node_mentions(expression, node->declaration) &&
            variable_is_own(node->declaration))
            return false;
    return true;
}

// The store replaces the element that the load has just read, and no other iteration comes to that element.
static bool updates_in_place(Proposer *proposer, Lookahead *ahead, const Node *load, const Node *store)
{
    const Node *reads = loop_part(ahead->loop, load), *writes = loop_part(ahead->loop, store);
    StrideSearch search = {.ahead = ahead};
    if (!writes || !node_is_loop(ahead->loop) || ahead->effects.synchronises ||
        !nodes_are_equal(element_of(load), element_of(store)) ||
        !(reads < writes || (reads == writes && node_holds(store->parent, load))) ||
        !stays_between(load, reads, writes) || !place_strides(&search, element_of(load)))
        return false;
    NodeList arrays = access_arrays(proposer, load);
    EACH_OF (array, arrays)
        if (search.may_be_short && !nodes_have(ahead->premises.stepped, array))
            PUSH(proposer->scratch, ahead->premises.stepped, array);
    return true;
}

// A load is put ahead of its whole statement, so that must not change what it depends on, other than at its end.
static bool can_lead(const Node *part, const Node *load)
{
    const Node *work = part->kind == NODE_ASSIGN && !node_holds(part->left, load) ? part->right : part;
    for (const Node *node = load; node != part; node = node->parent)
        if (guard_of(node) && !stays_between(guard_of(node), work, work))
            return false;
    return stays_between(load, work, work);
}

static bool is_slow(Proposer *proposer, const Node *load)
{
    NodeList arrays = access_arrays(proposer, load);
    return access_is_global(proposer, load) ||
           (arrays.count && variable_is_own(arrays.items[0]) && proposer->facts->marks & MARK_LOCAL);
}

static bool is_candidate(Proposer *proposer, const Lookahead *ahead, const Node *load)
{
    const Node *part = loop_part(ahead->loop, load), *parent = load->parent;
    bool is_updated = parent == part && part->kind == NODE_ASSIGN && !part->is_overloaded && !part->is_from_macro &&
                      !part->is_in_argument;
    if (!part || !copy_type(load) || load->kind == NODE_NAME || (load->kind == NODE_CALL && !call_is_load(load)) ||
        (node_touch(load) != TOUCH_READ && !is_updated) || node_is_operator(parent, OPERATOR_ADDRESS) ||
        parent->type->kind == TYPE_REFERENCE || is_still(ahead->loop, load))
        return false;
    EACH (const EarlyLoad, earlier, ahead->loads)
        if (node_holds(earlier->place, load) && node_touch(earlier->place) == TOUCH_READ)
            return false;
    return can_lead(part, load) && is_slow(proposer, load);
}

// The earlier load has been made whenever the later is, and at the same address.
static bool repeats(const Node *loop, const Node *earlier, const Node *load)
{
    const Node *part = loop_part(loop, earlier),
               *scope = part->kind == NODE_VARIABLE ? part->parent->parent : part->parent;
    if (!nodes_are_equal(earlier, load))
        return false;
    for (const Node *node = earlier; node != scope; node = node->parent)
        if (guard_of(node) && !node_holds(node, load))
            return false;
    return node_holds(scope, load) && stays_between(load, earlier, load);
}

static int by_place(const void *a, const void *b)
{
    const Node *x = *(const Node *const *)a, *y = *(const Node *const *)b;
    return COMPARE((uintptr_t)x, (uintptr_t)y);
}

// The lists only grow, so a copy that fails is simply dropped.
static void try_load(Proposer *proposer, Lookahead *ahead, const Node *load)
{
    Lookahead more = *ahead;
    EarlyLoad early = {load, ahead->loads.count};
    Effects passed = effects_to_pass(proposer, ahead, load);
    if (passed.is_opaque)
        return;
    EACH_OF (store, passed.stores)
        if (!fields_differ(load, store) && !accesses_are_apart(proposer, load, store, &more.premises) &&
            !updates_in_place(proposer, &more, load, store))
            return;
    for (uint32_t i = ahead->loads.count; i--;)
        if (repeats(ahead->loop, ahead->loads.items[i].place, load))
            early.first = ahead->loads.items[i].first;
    if (!load->can_splice || (early.first == ahead->loads.count &&
                              !(need_returns(proposer, &more, load) && need_guards(proposer, &more, load) &&
                                need_expression(proposer, &more, load, load))))
        return;
    PUSH(proposer->scratch, more.loads, early);
    *ahead = more;
}

// A macro may use one argument twice, and its text can be replaced only for both.
static bool replaces_all_copies(const Lookahead *ahead)
{
    EACH (const EarlyLoad, load, ahead->loads) {
        uint32_t copies = 0;
        EACH_NODE (node, load->place->is_in_argument ? ahead->loop : NULL)
            copies += node->can_splice && node->kind == load->place->kind &&
                      !memcmp(&node->range, &load->place->range, sizeof node->range);
        EACH (const EarlyLoad, other, ahead->loads)
            copies -= copies && other->first == load->first &&
                      !memcmp(&other->place->range, &load->place->range, sizeof(TextRange));
        if (copies)
            return false;
    }
    return true;
}

// The stores of all kernels that may run the loop.
static Effects effects_around(Proposer *proposer, const Node *loop)
{
    Effects all = {0};
    EACH_OF (kernel, proposer->tree->functions) {
        if (!kernel->is_global || !nodes_have(function_reach(proposer->scratch, kernel), node_function(loop)))
            continue;
        Effects effects = node_effects(proposer->scratch, kernel);
        APPEND(proposer->scratch, all.stores, effects.stores);
        all.is_opaque |= effects.is_opaque;
    }
    return all;
}

bool lookahead_find(Proposer *proposer, const Node *loop, Premises premises, Lookahead *ahead)
{
    Effects effects = loop_effects(proposer, loop),
            around = effects.synchronises ? effects_around(proposer, loop) : effects;
    *ahead = (Lookahead){loop, effects, around.stores, .premises = premises};
    if ((node_is_loop(loop) && (effects.is_opaque || around.is_opaque)) || loop->is_from_macro ||
        effects.loads.count + around.stores.count > MOST_ACCESSES ||
        (node_is_loop(loop) && !need_course(proposer, ahead)))
        return false;
    EACH_NODE (node, node_is_loop(loop) ? loop : NULL) // the values are kept outside, where its types are unknown
        if (node->kind == NODE_ALIAS || node->kind == NODE_RECORD)
            EACH_OF (load, effects.loads)
                if (strstr(load->type->spelling, node->name) || node_mentions(load, node))
                    return false;
    SORT(effects.loads, by_place);
    EACH_OF (load, effects.loads)
        if (ahead->loads.count < MOST_LOADS && is_candidate(proposer, ahead, load))
            try_load(proposer, ahead, load);
    return ahead->loads.count && replaces_all_copies(ahead);
}
