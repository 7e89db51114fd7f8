// Adds atomically where threads take a lock, or wait for their turn, only to add to an array.
#include "edits/overlap.h"
#include "tree/effects.h"

typedef struct LockedSum {
    NodeList removed, barriers, sums; // statements
    const Node *flag;                 // the access that is waited on
    Premises premises;
} LockedSum;

// Through braces, and an `if` that changes nothing.
static const Node *only_statement(const Node *statement)
{
    if (statement->kind == NODE_BLOCK && statement->children.count == 1)
        return only_statement(statement->children.items[0]);
    bool is_guard =
        statement->kind == NODE_IF && !statement->otherwise && !statement->init && node_is_pure(statement->condition);
    return is_guard ? only_statement(statement->then) : statement;
}

static bool is_same_array(Proposer *proposer, const Node *a, const Node *b)
{
    NodeList first = access_arrays(proposer, a), second = access_arrays(proposer, b);
    return first.count == 1 && second.count == 1 && first.items[0] == second.items[0];
}

// The access of a loop that does nothing but wait.
static const Node *awaited(Proposer *proposer, const Node *loop)
{
    if ((loop->kind != NODE_WHILE && loop->kind != NODE_DO) ||
        !(loop->body->kind == NODE_EMPTY || (loop->body->kind == NODE_BLOCK && !loop->body->children.count)))
        return NULL;
    Effects effects = node_effects(proposer->scratch, loop->condition);
    const Node *flag = NULL;
    EACH_OF (load, effects.loads)
        if (call_is_atomic(load) ||
            (!flag && load->type->is_volatile && !node_is_operator(load->parent, OPERATOR_ADDRESS)))
            flag = load;
    EACH_OF (store, effects.stores)
        if (!flag || !is_same_array(proposer, store, flag))
            return NULL;
    return effects.writes.count || effects.is_opaque ? NULL : flag;
}

// What `place += value` or `place = place + value` adds.
static const Node *addend(const Node *sum)
{
    if (sum->kind != NODE_ASSIGN || sum->is_overloaded || sum->is_from_macro || !sum->left->can_splice)
        return NULL;
    const NodeType *type = sum->left->type;
    const Node *right = sum->right, *value = sum->op == OPERATOR_ADD ? right : NULL;
    if (!sum->op && node_is_operator(right, OPERATOR_ADD))
        value = nodes_are_equal(right->left, sum->left)    ? right->right
                : nodes_are_equal(right->right, sum->left) ? right->left
                                                           : NULL;
    bool has_atomic = type->kind == TYPE_FLOAT || (type->kind == TYPE_INTEGER && type->size == sizeof(int));
    return value && has_atomic && value->type->kind == type->kind && value->can_splice && node_is_pure(value) ? value
                                                                                                              : NULL;
}

static bool releases(Proposer *proposer, const LockedSum *locked, const Node *statement)
{
    Effects effects = node_effects(proposer->scratch, statement);
    EACH_OF (store, effects.stores)
        if (!is_same_array(proposer, store, locked->flag))
            return false;
    return node_is_expression(statement) && effects.stores.count && !effects.writes.count && !effects.is_opaque;
}

// From the wait at `first` to the release, with only fences, barriers and sums between.
static bool read_section(Proposer *proposer, NodeList statements, uint32_t first, LockedSum *locked)
{
    *locked = (LockedSum){.flag = awaited(proposer, only_statement(statements.items[first]))};
    PUSH(proposer->scratch, locked->removed, statements.items[first]);
    for (uint32_t i = first + 1; locked->flag && i < statements.count; i++) {
        const Node *whole = statements.items[i], *statement = only_statement(whole);
        if (releases(proposer, locked, statement)) {
            PUSH(proposer->scratch, locked->removed, whole);
            return locked->sums.count;
        }
        if (node_is_call(statement, "__threadfence"))
            PUSH(proposer->scratch, locked->removed, whole);
        else if (node_is_call(whole, "__syncthreads"))
            PUSH(proposer->scratch, locked->barriers, whole);
        else if (addend(statement) && access_is_global(proposer, statement->left) &&
                 (statement->op || !node_effects(proposer->scratch, statement).writes.count))
            PUSH(proposer->scratch, locked->sums, statement);
        else
            return false;
    }
    return false;
}

static bool lies_in(NodeList statements, const Node *node)
{
    EACH_OF (statement, statements)
        if (node_holds(statement, node))
            return true;
    return false;
}

static bool is_summed(const LockedSum *locked, const Node *access)
{
    EACH_OF (sum, locked->sums)
        if (node_holds(sum, access) && !node_holds(addend(sum), access) && nodes_are_equal(access, sum->left))
            return true;
    return false;
}

// Nothing else in the kernel may touch the flag or the sums. `is_alone` is whether it stores nothing else at all.
static bool guards_only_sums(Proposer *proposer, LockedSum *locked, bool *is_alone)
{
    Effects effects = node_effects(proposer->scratch, proposer->kernel);
    *is_alone = true;
    APPEND(proposer->scratch, effects.loads, effects.stores);
    EACH_OF (access, effects.loads) {
        if (lies_in(locked->removed, access) || is_summed(locked, access))
            continue;
        *is_alone &= !nodes_have(effects.stores, access);
        if (!accesses_are_apart(proposer, access, locked->flag, &locked->premises) ||
            (nodes_have(effects.stores, access) && access_is_global(proposer, access)))
            return false;
        EACH_OF (sum, locked->sums)
            if (!accesses_are_apart(proposer, access, sum->left, &locked->premises))
                return false;
    }
    return !effects.is_opaque;
}

static void offer_sums(Proposer *proposer, const Finding *finding, LockedSum *locked)
{
    bool is_alone, rounds = false;
    if (!guards_only_sums(proposer, locked, &is_alone))
        return;
    if (is_alone)
        APPEND(proposer->scratch, locked->removed, locked->barriers);
    EACH_OF (statement, locked->removed)
        splice_out(proposer, statement);
    EACH_OF (sum, locked->sums) {
        const NodeType *type = sum->left->type;
        bool is_through = node_is_operator(sum->left, OPERATOR_DEREFERENCE);
        splice_over(proposer, sum,
                    SAY("atomicAdd(%s%s%s, %s)", type->is_volatile ? SAY("(%s *)", type->plain) : "",
                        is_through ? "" : "&",
                        node_operand_text(proposer->scratch, is_through ? sum->left->operand : sum->left),
                        node_text(proposer->scratch, addend(sum))));
        rounds |= type->kind == TYPE_FLOAT;
    }
    const char *overlaps = premises_text(proposer, &locked->premises), *flag = access_name(proposer, locked->flag);
    offer(proposer, finding,
          (Edit){"lock-to-atomic", SAY("add atomically, without waiting for %s", flag),
                 .place = node_place(locked->flag), .grade = rounds ? GRADE_ROUNDING : GRADE_SAFE,
                 .assumption = SAY("No other kernel or host code relies on %s.%s%s", flag, overlaps ? " " : "",
                                   overlaps ? overlaps : ""),
                 .saving = finding ? finding->share : 0, .moves_accesses = true});
}

void propose_locks(Proposer *proposer, const Finding *finding)
{
    LockedSum locked;
    EACH_NODE (block, node_has_directive(proposer->kernel) ? NULL : proposer->kernel)
        for (uint32_t i = 0; block->kind == NODE_BLOCK && i < block->children.count; i++)
            if (read_section(proposer, block->children, i, &locked))
                offer_sums(proposer, finding, &locked);
}
