// Makes a local table of constants static, so that each thread no longer builds its own copy in local memory.
#include "edits/numbers.h"

enum { DEEPEST_CALL = 4 };

static bool is_constant(const Node *init)
{
    double value;
    if (init->kind != NODE_LIST)
        return init->kind == NODE_STRING || real_constant(init, &value);
    EACH_OF (element, init->arguments)
        if (!is_constant(element))
            return false;
    return true;
}

static bool is_only_read(const Node *variable, int depth, bool *is_passed);

// It is an argument, for a pointer through which the callee only reads.
static bool is_read_by_callee(const Node *argument, int depth)
{
    const Node *call = argument->parent, *function = call->declaration;
    if (call->kind != NODE_CALL || !function || !function->body || function->has_error || function->is_method ||
        depth > DEEPEST_CALL)
        return false;
    for (uint32_t i = 0; i < MIN(call->arguments.count, function->arguments.count); i++)
        if (call->arguments.items[i] == argument)
            return function->arguments.items[i]->type->kind == TYPE_POINTER &&
                   is_only_read(function->arguments.items[i], depth + 1, &(bool){0});
    return false;
}

// Text that #if skips may write it.
static bool is_named_unseen(const Node *variable)
{
    const Node *function = node_function(variable);
    EACH (const TextRange, range, function->file->skipped)
        if (range->begin > function->range.begin && range->end < function->range.end &&
            node_find_word(function, *range, variable->name).end)
            return true;
    return false;
}

// Of the table, or of a pointer to it. Its address must not show either, as that becomes the same for all threads.
static bool is_only_read(const Node *variable, int depth, bool *is_passed)
{
    EACH_OF (use, variable->uses) {
        const Node *element = use;
        while (element->parent->kind == NODE_SUBSCRIPT && element->parent->left == element)
            element = element->parent;
        bool is_address = element->type->kind == TYPE_ARRAY || element->type->kind == TYPE_POINTER;
        bool is_whole = is_address && element->parent->kind != NODE_RANGE_FOR;
        if (node_above(use, NODE_SIZEOF))
            continue;
        if (is_whole ? !is_read_by_callee(element, depth) : node_touch(element) != TOUCH_READ)
            return false;
        *is_passed |= is_whole || element->parent->kind == NODE_CALL;
    }
    return !is_named_unseen(variable);
}

static const NodeType *element_type(const NodeType *type)
{
    while (type->kind == TYPE_ARRAY)
        type = type->target;
    return type;
}

// A struct's constructor or destructor could do anything.
static bool is_plain_data(const NodeType *type)
{
    EACH_NODE (member, type->kind == TYPE_RECORD ? type->declaration : NULL)
        if (member->kind == NODE_FUNCTION || (member->kind == NODE_FIELD && member->init))
            return false;
    return type->kind != TYPE_POINTER && !type->is_volatile;
}

static bool is_table(const Node *variable, bool *is_passed)
{
    return variable->kind == NODE_VARIABLE && variable->type->kind == TYPE_ARRAY && !variable->is_static &&
           !variable->is_shared && !variable->is_extern && variable->init && variable->uses.count &&
           is_plain_data(element_type(variable->type)) && is_constant(variable->init) &&
           is_only_read(variable, 0, is_passed);
}

// `const` could select another overload for a table that is passed on.
static void make_static(Proposer *proposer, const Node *statement, StringList *names)
{
    bool is_passed = false;
    EACH_OF (variable, statement->children)
        if (!is_table(variable, &is_passed))
            return;
    const NodeType *type = statement->children.items[0]->type;
    bool is_const = type->is_const || element_type(type)->is_const;
    splice_before(proposer, statement, is_const || is_passed ? "static " : "static const ");
    EACH_OF (variable, statement->children)
        names_add(proposer, names, variable->name);
}

void propose_static_tables(Proposer *proposer, const Finding *finding)
{
    StringList names = {0};
    if (!(proposer->facts->marks & MARK_LOCAL))
        return;
    EACH_OF (function, proposer->functions) {
        TextRange header = {function->range.begin, function->name_at};
        if (function->has_error || node_find_word(function, header, "constexpr").end)
            continue;
        EACH_NODE (node, function->body)
            if (node->kind == NODE_DECLARATIONS && node->children.count && node->parent->kind == NODE_BLOCK &&
                node->can_splice && !node->is_from_macro)
                make_static(proposer, node, &names);
    }
    offer(proposer, finding,
          (Edit){.kind = "static-table",
                 .title = SAY("make %s static", names_text(proposer, names)),
                 .saving = finding ? finding->share : 0});
}
