// Loops that look for something: they raise a flag, or note what they found and break.
#include "edits/spread.h"
#include "tree/effects.h"

bool use_is_repeated(const Node *use, const Node *loop)
{
    return node_holds(loop, use) && !node_holds(loop->init, use);
}

// `found = 1`, `ok &= test` or `found = found || test`. The last skips its test once the flag is raised.
static bool read_raise(const Node *use, Reduction *flag)
{
    const Node *statement = node_statement(use), *value = statement->right, *variable = use->declaration;
    bool is_bool = variable->type->kind == TYPE_BOOL;
    if (statement->kind != NODE_ASSIGN || statement->is_overloaded || node_variable(statement->left) != variable)
        return false;
    Operator op = statement->op;
    if (!op && value->has_value) {
        flag->raised = value->value;
        return !node_mentions(value, variable) && value->value >= -variable->type->is_signed &&
               value->value <= (is_bool ? 1 : INT8_MAX);
    }
    if (!op && value->kind == NODE_BINARY && !value->is_overloaded) {
        bool is_first = node_variable(value->left) == variable;
        if (!is_first && node_variable(value->right) != variable)
            return false;
        op = value->op;
        value = is_first ? value->right : value->left;
        bool skips = is_first && (op == OPERATOR_OR || op == OPERATOR_AND);
        if (skips && !node_is_pure(value))
            return false;
        flag->skips |= skips;
    }
    flag->raised = op == OPERATOR_OR || op == OPERATOR_BIT_OR;
    return is_bool && (flag->raised || op == OPERATOR_AND || op == OPERATOR_BIT_AND) && !node_mentions(value, variable);
}

bool flag_read(const Node *variable, const Node *loop, Reduction *flag)
{
    *flag = (Reduction){.is_flag = true};
    EACH_OF (use, variable->uses) {
        int64_t raised = flag->raised;
        if (!use_is_repeated(use, loop))
            continue;
        if (!read_raise(use, flag) || (flag->place && raised != flag->raised))
            return false;
        flag->place = use;
    }
    return flag->place && (variable->type->kind == TYPE_BOOL || variable->type->kind == TYPE_INTEGER);
}

NodeList loop_breaks(Arena *arena, const Node *loop)
{
    NodeList breaks = {0};
    EACH_NODE (node, loop->body)
        if (node->kind == NODE_BREAK && jump_target(node) == loop)
            PUSH(arena, breaks, node);
    return breaks;
}

// An iteration that gets here is the last.
static bool leads_to_break(const Node *node, NodeList breaks)
{
    EACH_OF (jump, breaks) {
        bool leads = jump->parent->kind == NODE_BLOCK && node_holds(jump->parent, node) && node < jump;
        for (const Node *between = jump->parent; leads && between < jump; between++)
            leads = between->kind != NODE_CONTINUE && between->kind != NODE_BREAK;
        if (leads)
            return true;
    }
    return false;
}

bool variable_notes_find(const Node *variable, const Node *loop, NodeList breaks)
{
    EACH_OF (use, variable->uses)
        if (use_is_repeated(use, loop) && node_touch(use) & TOUCH_WRITE && !leads_to_break(use, breaks))
            return false;
    TypeClass kind = variable->type->kind;
    return breaks.count && !node_holds(loop, variable) &&
           (kind == TYPE_BOOL || kind == TYPE_INTEGER || kind == TYPE_FLOAT);
}

const char *splice_search(Proposer *proposer, const StrideLoop *loop, StringList *taken)
{
    const Node *index = loop->variable;
    if (!node_holds(loop->loop, index) && variable_outlives(index, loop->loop))
        return index->name;
    const char *name = tree_fresh_name(proposer->scratch, loop->loop, "found_at", taken);
    bool is_int = index->type->size == 4 && index->type->is_signed;
    splice_lines_before(proposer, loop->loop,
                        SAY("%s %s = %s%s;", is_int ? "int" : "long long", name, loop->counts_down ? "-" : "",
                            is_int ? "0x7fffffff" : "0x7fffffffffffffff"));
    EACH_NODE (other, loop->loop->body) // it would hide the index
        proposer->is_spoiled |= other->kind == NODE_VARIABLE && !strcmp(other->name, index->name);
    NodeList breaks = loop_breaks(proposer->scratch, loop->loop);
    EACH_OF (jump, breaks)
        splice_lines_before(proposer, jump, SAY("%s = %s;", name, index->name));
    return name;
}
