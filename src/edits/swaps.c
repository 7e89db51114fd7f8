// Replaces a compare-and-swap loop by the atomic that the hardware has for it.
#include "edits/overlap.h"
#include "tree/effects.h"

enum { FIRST_SM_WITH_DOUBLE_ADD = 60 };

typedef struct SwapLoop {
    const Node *loop, *call;
    const Node *seen, *expected; // the variables that take the call's result, and that it compares with; may be one
    const Node *desired;         // a variable that holds the new value, or NULL
    const Node *value;           // what is added, or compared
    const NodeType *type;        // that the arithmetic is in
    const char *atomic;
    const Node *test; // that the value improves on what was seen; or NULL
    bool stops_at_test, retries;
} SwapLoop;

static bool keeps_bits(const NodeType *from, const NodeType *to)
{
    return from->size == to->size && from->kind == to->kind;
}

// Through casts that keep the bits. NULL if a conversion changes them.
static const Node *bits_of(const Node *node)
{
    while (node && keeps_bits(node->type, node->converted)) {
        if (node_is_call(node, "__float_as_int __float_as_uint __int_as_float __uint_as_float __double_as_longlong "
                               "__longlong_as_double") &&
            node->arguments.count == 1)
            node = node->arguments.items[0];
        else if (node->kind == NODE_CAST && node->operand && keeps_bits(node->operand->type, node->type))
            node = node->operand;
        else
            return node;
    }
    return NULL;
}

static bool is_old(const SwapLoop *swap, const Node *node)
{
    const Node *variable = node_variable(bits_of(node));
    return variable && (variable == swap->seen || variable == swap->expected);
}

// Of `variable = value` or `T variable = value`.
static const Node *assigned(const Node *statement, const Node **value)
{
    if (statement->kind == NODE_DECLARATIONS && statement->children.count == 1)
        statement = statement->children.items[0];
    *value = statement->kind == NODE_VARIABLE ? statement->init : statement->right;
    if (statement->kind == NODE_VARIABLE)
        return statement;
    return statement->kind == NODE_ASSIGN && !statement->op ? node_variable(statement->left) : NULL;
}

static const Node *swap_assignment(const Node *call)
{
    const Node *node = call->parent;
    while (bits_of(node) == call)
        node = node->parent;
    return node->kind == NODE_ASSIGN && !node->op && bits_of(node->right) == call ? node : NULL;
}

// It compares what the swap returned with what it expected.
static bool is_retry_test(const SwapLoop *swap, const Node *test, Operator op)
{
    if (!node_is_operator(test, op) || test->left->converted->kind != TYPE_INTEGER)
        return false;
    const Node *sides[] = {bits_of(test->left), bits_of(test->right)};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (sides[i] && (node_variable(sides[i]) == swap->seen || sides[i] == swap_assignment(swap->call)) &&
            node_variable(sides[!i]) == swap->expected)
            return swap->seen != swap->expected && test->after > swap->call;
    return false;
}

static bool read_operands(SwapLoop *swap, const Node *a, const Node *b, const NodeType *type, const char *atomic)
{
    const Node *value = is_old(swap, a) ? b : is_old(swap, b) ? a : NULL;
    if (!value || (swap->value && (!nodes_are_equal(value, swap->value) || strcmp(atomic, swap->atomic) != 0 ||
                                   strcmp(type->canonical, swap->type->canonical) != 0)))
        return false;
    swap->value = value;
    swap->type = type;
    swap->atomic = atomic;
    return true;
}

// `value < seen` while the loop goes on, or with `stops`, `value >= seen` where it ends.
static bool read_test(SwapLoop *swap, const Node *test, bool stops)
{
    bool is_strict = test->op == OPERATOR_LESS || test->op == OPERATOR_GREATER;
    if (swap->test || test->kind != NODE_BINARY || test->op < OPERATOR_LESS || test->op > OPERATOR_GREATER_EQUAL ||
        is_strict == stops)
        return false;
    bool is_less = test->op == OPERATOR_LESS || test->op == OPERATOR_LESS_EQUAL;
    swap->test = test;
    swap->stops_at_test = stops;
    return read_operands(swap, test->left, test->right, test->left->converted,
                         (is_less != stops) != is_old(swap, test->left) ? "atomicMin" : "atomicMax");
}

static bool read_update(SwapLoop *swap, const Node *update)
{
    static const char *const atomics[OPERATOR_COUNT] = {[OPERATOR_ADD] = "atomicAdd",
                                                        [OPERATOR_BIT_OR] = "atomicOr",
                                                        [OPERATOR_BIT_AND] = "atomicAnd",
                                                        [OPERATOR_BIT_XOR] = "atomicXor"};
    if (!update || update->is_overloaded)
        return false;
    if (swap->test && nodes_are_equal(update, bits_of(swap->value)))
        return true;
    if (update->kind == NODE_BINARY && atomics[update->op])
        return read_operands(swap, update->left, update->right, update->type, atomics[update->op]);
    bool is_minimum = node_is_call(update, "min fmin fminf");
    return (is_minimum || node_is_call(update, "max fmax fmaxf")) && update->arguments.count == 2 &&
           function_is_library(update->declaration) &&
           read_operands(swap, update->arguments.items[0], update->arguments.items[1], update->type,
                         is_minimum ? "atomicMin" : "atomicMax");
}

static bool is_exit(const Node *statement)
{
    if (statement->kind != NODE_IF || statement->otherwise || statement->init)
        return false;
    const Node *then = statement->then;
    return (then->kind == NODE_BLOCK && then->children.count == 1 ? then->children.items[0] : then)->kind == NODE_BREAK;
}

// The loop may hold nothing but the steps of a retry, in their order.
static bool read_steps(Proposer *proposer, SwapLoop *swap)
{
    const Node *loop = swap->loop, *update = bits_of(swap->call->arguments.items[2]), *value;
    NodeList statements = node_statements(proposer->scratch, loop->body);
    bool has_expected = swap->expected == swap->seen;
    swap->retries = loop->kind == NODE_DO && is_retry_test(swap, loop->condition, OPERATOR_NOT_EQUAL);
    if (!swap->retries && !(loop->kind == NODE_WHILE && read_test(swap, loop->condition, false) &&
                            (has_expected || !node_mentions(loop->condition, swap->expected))))
        return false;
    EACH_OF (statement, statements) {
        const Node *variable = assigned(statement, &value);
        bool is_early = statement->after <= swap->call;
        if (is_exit(statement) && is_retry_test(swap, statement->condition, OPERATOR_EQUAL)) {
            swap->retries = true;
        } else if (variable && variable == swap->expected && is_early && node_variable(bits_of(value)) == swap->seen) {
            has_expected = true;
        } else if (variable && variable == node_variable(update) && is_early && has_expected && !swap->desired) {
            swap->desired = variable;
            update = bits_of(value);
        } else if (statement != swap_assignment(swap->call) &&
                   !(is_exit(statement) && is_early && has_expected && read_test(swap, statement->condition, true))) {
            return false;
        }
    }
    return has_expected && read_update(swap, update) && (swap->retries || swap->test);
}

static bool may_run_after(const Node *node, const Node *loop)
{
    const Node *outermost = loop;
    while (node_loop(outermost))
        outermost = node_loop(outermost);
    EACH_NODE (jump, node_function(loop))
        if (jump->kind == NODE_GOTO)
            return true;
    return node > outermost || node_above(node, NODE_LAMBDA);
}

static bool is_used_after(const SwapLoop *swap, const Node *variable)
{
    if (!variable || !variable->file)
        return variable;
    EACH_OF (use, variable->uses)
        if (!node_holds(swap->loop, use) && may_run_after(use, swap->loop) && node_touch(use) != TOUCH_WRITE)
            return true;
    EACH (const TextRange, range, variable->file->skipped)
        if (range->begin > swap->loop->range.end && range->end < node_function(swap->loop)->range.end &&
            node_find_word(variable, *range, variable->name).end)
            return true;
    return variable_escapes(variable) || !variable_is_own(variable);
}

// The loop has only the steps that were read, so no pointer or skipped text changes a variable there.
static bool stays(const SwapLoop *swap, const Node *expression)
{
    Arena scratch = {0};
    Effects effects = node_effects(&scratch, expression);
    bool is_same = !effects.writes.count && !effects.synchronises && !effects.is_opaque && expression->can_splice;
    EACH_OF (variable, effects.reads)
        is_same &= !variable_is_written(variable, swap->loop, NULL) && !node_holds(swap->loop, variable);
    EACH_OF (load, effects.loads)
        is_same &= node_is_operator(load->parent, OPERATOR_ADDRESS) || node_root(load) != node_root(swap->call);
    arena_free(&scratch);
    return is_same;
}

static bool read_swap(Proposer *proposer, const Node *call, SwapLoop *swap)
{
    const Node *assignment = swap_assignment(call);
    *swap = (SwapLoop){.loop = node_loop(call),
                       call,
                       assignment ? node_variable(assignment->left) : NULL,
                       node_variable(bits_of(call->arguments.items[1]))};
    if (!swap->loop || !swap->seen || !swap->expected || swap->seen->type->kind != TYPE_INTEGER ||
        node_has_directive(swap->loop) || !read_steps(proposer, swap))
        return false;
    // Without a retry test, the loop ends on the value that it wrote, where the atomic returns the one before.
    return swap->type->size == call->type->size && swap->type->size >= sizeof(int) &&
           (swap->type->kind == TYPE_INTEGER || swap->type->kind == TYPE_FLOAT) && stays(swap, swap->value) &&
           stays(swap, call->arguments.items[0]) && (swap->retries || !is_used_after(swap, swap->seen)) &&
           (swap->expected == swap->seen || !is_used_after(swap, swap->expected)) &&
           !is_used_after(swap, swap->desired);
}

static const char *address_as(Proposer *proposer, const SwapLoop *swap, const char *type)
{
    const Node *address = node_uncast(swap->call->arguments.items[0]);
    bool fits =
        address->type->target && !strcmp(address->type->target->canonical, type) && !address->type->target->is_volatile;
    return fits ? node_text(proposer->scratch, address)
                : SAY("(%s *)%s", type, node_operand_text(proposer->scratch, address));
}

// The bits of floats that are not negative sort as signed integers, and those of the others in reverse, as unsigned.
static const char *native_call(Proposer *proposer, const SwapLoop *swap)
{
    bool is_wide = swap->type->size == sizeof(int64_t), is_sum = !strcmp(swap->atomic, "atomicAdd");
    bool orders = !strcmp(swap->atomic, "atomicMin") || !strcmp(swap->atomic, "atomicMax");
    const char *value = node_text(proposer->scratch, swap->value),
               *as_bits = is_wide ? "__double_as_longlong" : "__float_as_int";
    const char *signed_type = is_wide ? "long long" : "int",
               *unsigned_type = is_wide ? "unsigned long long" : "unsigned int";
    if (swap->type->kind == TYPE_INTEGER) {
        const char *type = swap->type->is_signed && (orders || !is_wide) ? signed_type : unsigned_type;
        return SAY("%s(%s, %s)", swap->atomic, address_as(proposer, swap, type),
                   strcmp(swap->value->type->canonical, type) != 0
                       ? SAY("(%s)%s", type, node_operand_text(proposer->scratch, swap->value))
                       : value);
    }
    if (is_sum) {
        const char *call = SAY("atomicAdd(%s, %s)", address_as(proposer, swap, swap->type->canonical), value);
        return is_used_after(swap, swap->seen) ? SAY("%s(%s)", as_bits, call) : call;
    }
    const char *bits = SAY("%s(%s)", as_bits, value);
    const char *same = SAY("%s(%s, %s)", swap->atomic, address_as(proposer, swap, signed_type), bits);
    const char *reverse = SAY("%s(%s, (%s)%s)", strcmp(swap->atomic, "atomicMin") != 0 ? "atomicMin" : "atomicMax",
                              address_as(proposer, swap, unsigned_type), unsigned_type, bits);
    return SAY(is_used_after(swap, swap->seen) ? "%s >= 0 ? %s\n\t: %s" : "if (%s >= 0)\n\t%s;\nelse\n\t%s", bits, same,
               reverse);
}

static bool is_left_unused(const SwapLoop *swap, const Node *variable)
{
    if (!node_is(variable, NODE_VARIABLE) || node_holds(swap->loop, variable) || !variable->parent->can_splice)
        return false;
    EACH_OF (use, variable->uses)
        if (!node_holds(swap->loop, use))
            return false;
    return !is_used_after(swap, variable) && !(swap->test && variable == swap->seen) && node_is_pure(variable->init) &&
           !node_has_directive(variable->parent);
}

// Takes out the variables that only the loop used, where they end their declaration.
static void splice_unused_out(Proposer *proposer, const SwapLoop *swap)
{
    const Node *variables[] = {swap->seen, swap->expected, swap->desired};
    NodeList unused = {0};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (is_left_unused(swap, variables[i]))
            PUSH(proposer->scratch, unused, variables[i]);
    EACH_OF (variable, unused) {
        NodeList all = variable->parent->children;
        uint32_t kept = all.count;
        while (kept && nodes_have(unused, all.items[kept - 1]))
            kept--;
        if (!kept)
            splice_out(proposer, variable->parent);
        else if (kept < all.count)
            splice_range(proposer, variable->file, (TextRange){all.items[kept - 1]->range.end, LAST(all)->range.end},
                         "");
    }
}

static bool is_overloaded_by_user(Proposer *proposer, const SwapLoop *swap)
{
    NodeList named = tree_functions_named(proposer->scratch, proposer->tree, swap->atomic);
    EACH_OF (function, named) {
        const NodeType *target = function->arguments.count ? function->arguments.items[0]->type->target : NULL;
        if (!target || target->kind == TYPE_INTEGER ||
            (target->kind == TYPE_FLOAT && !strcmp(swap->atomic, "atomicAdd")))
            return true;
    }
    return false;
}

// A test that spares most threads the atomic is kept.
static void offer_native(Proposer *proposer, const Finding *finding, const SwapLoop *swap)
{
    bool is_real = swap->type->kind == TYPE_FLOAT, is_sum = !strcmp(swap->atomic, "atomicAdd");
    if (is_overloaded_by_user(proposer, swap) || (is_real && proposer->facts->arch->sm < FIRST_SM_WITH_DOUBLE_ADD))
        return;
    const char *lines = SAY("%s%s;", is_used_after(swap, swap->seen) ? SAY("%s = ", swap->seen->name) : "",
                            native_call(proposer, swap));
    TextSwapList renames = {0};
    EACH_NODE (node, swap->test)
        if (node_variable(node) == swap->expected)
            rewrite_node(proposer, &renames, node, swap->seen->name);
    const char *test = rewritten(proposer, swap->test, renames);
    bool has_else = starts_with(lines, "if ");
    if (swap->test)
        lines = SAY("if (%s)%s\n%s%s", swap->stops_at_test ? SAY("!(%s)", test) : test, has_else ? " {" : "",
                    lines_indented(proposer, lines), has_else ? "}" : "");
    splice_statement(proposer, swap->loop, lines);
    splice_unused_out(proposer, swap);
    offer(proposer, finding,
          (Edit){"native-atomic", SAY("%s in place of the compare-and-swap loop", swap->atomic),
                 .place = node_place(swap->loop), .grade = is_real && is_sum ? GRADE_ROUNDING : GRADE_SAFE,
                 .assumption = is_real && !is_sum ? "No value is NaN, and the sign of a zero does not matter." : NULL,
                 .saving = finding ? finding->share : 0, .then = "warp-atomics"});
}

void propose_swaps(Proposer *proposer, const Finding *finding)
{
    SwapLoop swap;
    EACH_OF (function, proposer->functions)
        EACH_NODE (call, function)
            if (node_is_call(call, "atomicCAS") && function_is_library(call->declaration) &&
                call->arguments.count == 3 && read_swap(proposer, call, &swap))
                offer_native(proposer, finding, &swap);
}
