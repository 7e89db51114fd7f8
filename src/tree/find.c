// Finds nodes by their place, their form and their relations.
#include "base/path.h"
#include "tree/tree.h"

const TreeFile *tree_file(const Tree *tree, const char *path)
{
    Arena scratch = {0};
    const char *real = path ? path_real(&scratch, path) : NULL;
    const TreeFile *found = NULL;
    for (uint32_t i = 0; tree && real && i < tree->files.count; i++)
        found = strcmp(tree->files.items[i]->path, real) ? found : tree->files.items[i];
    arena_free(&scratch);
    return found;
}

static bool touches(const Node *node, const TreeFile *file, uint32_t line)
{
    return node->file == file && node->line <= line && line <= node->last_line;
}

const Node *tree_function_at(const TreeFile *file, uint32_t line)
{
    const Node *found = NULL;
    if (file)
        EACH_OF (function, file->tree->functions)
            found = touches(function, file, line) ? function : found;
    return found;
}

const Node *tree_kernel_at(const TreeFile *file, uint32_t line)
{
    if (file)
        EACH_OF (function, file->tree->functions)
            if (function->is_global && touches(function, file, line))
                return function;
    return NULL;
}

NodeList tree_nodes_at(Arena *arena, const TreeFile *file, uint32_t line)
{
    NodeList nodes = {0};
    if (file)
        EACH_OF (top, file->tree->root->children)
            if (touches(top, file, line) && top->kind != NODE_EXPANSION)
                EACH_NODE (node, top)
                    if (touches(node, file, line))
                        PUSH(arena, nodes, node);
    return nodes;
}

NodeList tree_statements_at(Arena *arena, const TreeFile *file, uint32_t line)
{
    NodeList nodes = tree_nodes_at(arena, file, line), statements = {0};
    const Node *innermost = NULL;
    EACH_OF (node, nodes) {
        if (node_is_statement(node) && node->kind != NODE_BLOCK) {
            innermost = node;
            if (node->line == line)
                PUSH(arena, statements, node);
        }
    }
    if (!statements.count && innermost)
        PUSH(arena, statements, innermost);
    return statements;
}

NodeList tree_loops_at(Arena *arena, const TreeFile *file, uint32_t line)
{
    NodeList nodes = tree_nodes_at(arena, file, line), loops = {0};
    for (uint32_t i = nodes.count; i-- > 0;)
        if (node_is_loop(nodes.items[i]))
            PUSH(arena, loops, nodes.items[i]);
    return loops;
}

NodeList tree_functions_named(Arena *arena, const Tree *tree, const char *name)
{
    NodeList functions = {0};
    EACH_OF (function, tree->functions)
        if (!strcmp(function->name, name))
            PUSH(arena, functions, function);
    return functions;
}

static const Node *call_through(const Node *use)
{
    return use->kind == NODE_CONSTRUCT || use->is_overloaded ? use : use->parent->callee == use ? use->parent : NULL;
}

NodeList function_calls(Arena *arena, const Node *function)
{
    NodeList calls = {0};
    if (function && function->declaration)
        EACH_OF (use, function->declaration->uses)
            if (call_through(use))
                PUSH(arena, calls, call_through(use));
    return calls;
}

NodeList function_reach(Arena *arena, const Node *function)
{
    NodeList functions = {0};
    if (function)
        PUSH(arena, functions, function);
    for (uint32_t i = 0; i < functions.count; i++) {
        EACH_NODE (node, functions.items[i]) {
            const Node *callee = node_is_expression(node) ? node->declaration : NULL;
            NodeList candidates = {&callee, node_is(callee, NODE_FUNCTION) && callee->body, 1};
            if (node->kind == NODE_CALL && !callee && node->file && *node->name)
                candidates = tree_functions_named(arena, node->file->tree, node->name);
            EACH_OF (candidate, candidates)
                if (!nodes_have(functions, candidate))
                    PUSH(arena, functions, candidate);
        }
    }
    return functions;
}

bool tree_skips_name(const Tree *tree, const char *name)
{
    EACH (const TreeFile *const, file, tree->files)
        EACH (const TextRange, range, (*file)->skipped)
            if (range_find_word(*file, *range, name).end)
                return true;
    return false;
}

bool function_is_only_called(const Node *function)
{
    if (!function || !function->file || !function->declaration)
        return false;
    EACH_OF (use, function->declaration->uses)
        if (!call_through(use))
            return false;
    const Tree *tree = function->file->tree;
    EACH_NODE (node, tree->root) // a use that a template leaves open, or that an error has hidden
        if (node_is_expression(node) ? !node->declaration && !strcmp(node->name, function->name)
                                     : node->body && node->has_error && node != function &&
                                           node_find_word(node, node->range, function->name).end)
            return false;
    return !tree_skips_name(tree, function->name);
}

const NodeType *instance_type(const Node *call, const NodeType *type)
{
    uint32_t index = 0;
    if (!call || !call->declaration || !type->is_dependent)
        return type;
    EACH_OF (child, call->declaration->children) {
        if (child->kind != NODE_TEMPLATE_PARAMETER)
            continue;
        bool is_it = type->declaration == child || !strcmp(type->canonical, child->type->canonical);
        if (is_it && index < call->instance.count && call->instance.items[index].type)
            return call->instance.items[index].type;
        index++;
    }
    return type;
}

bool node_is_operator(const Node *node, Operator op)
{
    return node && (node->kind == NODE_UNARY || node->kind == NODE_BINARY) && node->op == op;
}

bool node_is_call(const Node *node, const char *names)
{
    size_t size = node_is(node, NODE_CALL) ? strlen(node->name) : 0;
    for (const char *at = names; size && (at = strstr(at, node->name)); at++)
        if ((at == names || at[-1] == ' ') && (!at[size] || at[size] == ' '))
            return true;
    return false;
}

bool node_is_declaration(const Node *node)
{
    return node && node->kind >= NODE_FUNCTION && node->kind <= NODE_OTHER_DECLARATION;
}

bool node_is_expression(const Node *node)
{
    return node && node->kind >= NODE_INTEGER;
}

bool node_is_statement(const Node *node)
{
    if (!node_is_expression(node))
        return node && node->kind >= NODE_BLOCK;
    const Node *parent = node->parent;
    return parent->kind == NODE_BLOCK || parent->body == node ||
           (parent->kind == NODE_IF && (parent->then == node || parent->otherwise == node));
}

bool node_is_loop(const Node *node)
{
    return node && node->kind >= NODE_FOR && node->kind <= NODE_DO;
}

bool node_is_builtin(const Node *node)
{
    return node && node->kind >= NODE_THREAD_IDX && node->kind <= NODE_GRID_DIM;
}

bool node_holds(const Node *outer, const Node *inner)
{
    return outer && inner && (uintptr_t)outer <= (uintptr_t)inner && (uintptr_t)inner < (uintptr_t)outer->after;
}

bool node_mentions(const Node *node, const Node *declaration)
{
    if (declaration)
        EACH_OF (use, declaration->uses)
            if (node_holds(node, use))
                return true;
    return false;
}

bool nodes_have(NodeList nodes, const Node *node)
{
    EACH_OF (item, nodes)
        if (item == node)
            return true;
    return false;
}

static bool instances_are_equal(TemplateArgumentList a, TemplateArgumentList b)
{
    for (uint32_t i = 0; i < MIN(a.count, b.count); i++) {
        const NodeType *first = a.items[i].type, *second = b.items[i].type;
        if (a.items[i].value != b.items[i].value ||
            (first && second && strcmp(first->canonical, second->canonical) != 0))
            return false;
    }
    return a.count == b.count;
}

bool nodes_are_equal(const Node *a, const Node *b)
{
    if (!a || !b || a == b)
        return a == b;
    bool is_typed = a->kind == NODE_CAST || a->kind == NODE_CONSTRUCT || a->kind == NODE_TYPE_NAME ||
                    a->kind == NODE_REAL || a->kind == NODE_BINARY;
    bool is_unknown = a->kind == NODE_OTHER_EXPRESSION || a->kind == NODE_LAMBDA || a->kind == NODE_STRING ||
                      ((a->kind == NODE_NAME || a->kind == NODE_MEMBER) && !*a->name) ||
                      (a->kind == NODE_SIZEOF && !a->has_value && !a->children.count);
    if (a->kind != b->kind || is_unknown || a->op != b->op || a->axis != b->axis || a->is_postfix != b->is_postfix ||
        a->value != b->value || a->real != b->real || a->declaration != b->declaration ||
        strcmp(a->name, b->name) != 0 || a->children.count != b->children.count ||
        !instances_are_equal(a->instance, b->instance) ||
        (is_typed && strcmp(a->type->canonical, b->type->canonical) != 0))
        return false;
    for (uint32_t i = 0; i < a->children.count; i++)
        if (!nodes_are_equal(a->children.items[i], b->children.items[i]))
            return false;
    return true;
}

const Node *node_above(const Node *node, NodeKind kind)
{
    do
        node = node ? node->parent : NULL;
    while (node && node->kind != kind);
    return node;
}

const Node *node_function(const Node *node)
{
    return node_above(node, NODE_FUNCTION);
}

const Node *node_loop(const Node *node)
{
    do
        node = node ? node->parent : NULL;
    while (node && !node_is_loop(node));
    return node;
}

const Node *node_statement(const Node *node)
{
    while (node && !node_is_statement(node))
        node = node->parent;
    return node;
}

const Node *node_uncast(const Node *node)
{
    while (node_is(node, NODE_CAST) && node->operand)
        node = node->operand;
    return node;
}

const Node *node_variable(const Node *node)
{
    const Node *named = node_is(node, NODE_NAME) ? node->declaration : NULL;
    return node_is(named, NODE_VARIABLE) || node_is(named, NODE_PARAMETER) ? named : NULL;
}

const Node *node_expansion(const Node *node)
{
    if (node && node->file && node->can_splice)
        EACH_OF (expansion, node->file->expansions)
            if (expansion->range.begin == node->range.begin && expansion->range.end == node->range.end)
                return expansion;
    return NULL;
}

const Node *jump_target(const Node *jump)
{
    const Node *node = node_is(jump, NODE_BREAK) || node_is(jump, NODE_CONTINUE) ? jump->parent : NULL;
    while (node && !node_is_loop(node) && !(node->kind == NODE_SWITCH && jump->kind == NODE_BREAK))
        node = node->parent;
    return node;
}

NodeList node_statements(Arena *arena, const Node *body)
{
    NodeList statements = node_is(body, NODE_BLOCK) ? body->children : (NodeList){0};
    statements.capacity = statements.count; // so that a PUSH copies it
    if (body && body->kind != NODE_BLOCK)
        PUSH(arena, statements, body);
    return statements;
}
