// Leads from the lines of the machine code to the nodes of the tree, and back.
#include "edits/proposer.h"

enum { MOST_LINES = 64, LONGEST_TRAIL = 16384, DEEPEST_TYPE = 16 };

static const TreeFile *file_of(const Proposer *proposer, const char *path)
{
    if (!path || !proposer->tree)
        return NULL;
    MapEntry *entry = map_entry(proposer->files, path, strlen(path));
    if (!entry->value)
        entry->value = (void *)tree_file(proposer->tree, path);
    return entry->value;
}

const Node *function_at(const Proposer *proposer, Place place)
{
    return tree_function_at(file_of(proposer, place.file), place.line);
}

NodeList statements_at(const Proposer *proposer, Place place)
{
    return tree_statements_at(proposer->scratch, file_of(proposer, place.file), place.line);
}

NodeList loops_at(const Proposer *proposer, Place place)
{
    return tree_loops_at(proposer->scratch, file_of(proposer, place.file), place.line);
}

static bool is_body(const Node *node)
{
    const Node *parent = node->parent;
    return node_is_statement(node) &&
           (parent->kind == NODE_BLOCK || parent->body == node || parent->then == node || parent->otherwise == node);
}

static void add_nodes_at(const Proposer *proposer, NodeList *nodes, Place place)
{
    NodeList statements = statements_at(proposer, place);
    EACH_OF (statement, statements) {
        if (nodes_have(*nodes, statement))
            continue;
        EACH_NODE (node, statement) {
            if (node != statement && is_body(node) && (node->line > place.line || node->last_line < place.line))
                node = node->after - 1;
            else
                PUSH(proposer->scratch, *nodes, node);
        }
    }
}

NodeList nodes_at(const Proposer *proposer, Place place)
{
    NodeList nodes = {0};
    add_nodes_at(proposer, &nodes, place);
    return nodes;
}

NodeList nodes_blamed(const Proposer *proposer, const Finding *finding, bool callers)
{
    NodeList nodes = nodes_at(proposer, finding->place);
    for (uint32_t i = 0; i < MIN(finding->other_lines.count, MOST_LINES); i++)
        add_nodes_at(proposer, &nodes, finding->other_lines.items[i]);
    for (uint32_t i = 0; callers && i < MIN(finding->inlined_at.count, MOST_LINES); i++)
        add_nodes_at(proposer, &nodes, finding->inlined_at.items[i]);
    return nodes;
}

Place node_place(const Node *node)
{
    return node && node->file ? (Place){node->file->path, node->line} : (Place){0};
}

Place line_place(const CodeLine *line)
{
    return (Place){line->file->path, line->line};
}

static bool has_line(const Proposer *proposer, const Node *node, const CodeLine *line)
{
    return node && node->line <= line->line && line->line <= node->last_line &&
           file_of(proposer, line->file->path) == node->file;
}

double node_share(const Proposer *proposer, const Node *node)
{
    double share = 0;
    EACH (CodeLine *, line, proposer->facts->lines)
        share += has_line(proposer, node, *line) ? (*line)->share : 0;
    return MIN(share, 1);
}

// Loops that start on one line cannot be told apart, and share its jump.
const CodeLine *loop_jump(const Proposer *proposer, const Node *loop)
{
    const CodeLine *hottest = NULL;
    EACH (CodeLine *, at, proposer->facts->loops) {
        const CodeLine *line = *at;
        if (!has_line(proposer, loop, line) || (hottest && hottest->loop_share >= line->loop_share))
            continue;
        NodeList loops = loops_at(proposer, line_place(line));
        if (line->line == loop->line || (loops.count && loops.items[0] == loop))
            hottest = line;
    }
    return hottest;
}

const ArgumentValue *parameter_value(const Proposer *proposer, const Node *parameter)
{
    static const ArgumentValue unknown;
    NodeList parameters = proposer->kernel->arguments;
    for (uint32_t i = 0; parameters.count == proposer->facts->arguments.count && i < parameters.count; i++)
        if (parameters.items[i] == parameter)
            return &proposer->facts->arguments.items[i];
    return &unknown;
}

// Of a function, only its signature; of an array or a global, not its init.
static void add_declared(Arena *arena, NodeList *queue, const Node *declaration)
{
    bool follows_init = declaration->is_local && declaration->type->kind != TYPE_ARRAY;
    EACH_NODE (node, declaration) {
        if (node == node->parent->body || (node == declaration->init && !follows_init))
            node = node->after - 1;
        else
            PUSH(arena, *queue, node);
    }
}

NodeList declarations_behind(const Proposer *proposer, NodeList nodes)
{
    NodeList queue = {0}, found = {0};
    APPEND(proposer->scratch, queue, nodes);
    for (uint32_t i = 0; i < MIN(queue.count, LONGEST_TRAIL); i++) {
        const Node *node = queue.items[i];
        const Node *const named[] = {node->declaration, type_innermost(node->type)->declaration};
        for (size_t j = 0; j < COUNT_OF(named); j++)
            if (named[j] && named[j]->file && !nodes_have(found, named[j])) {
                PUSH(proposer->scratch, found, named[j]);
                add_declared(proposer->scratch, &queue, named[j]);
            }
    }
    return found;
}

NodeList declarations_of(const Proposer *proposer, const Node *declaration)
{
    NodeList all = {0};
    if (declaration)
        EACH_NODE (node, proposer->tree->root)
            if (node == declaration || (node->kind == declaration->kind && node->declaration == declaration))
                PUSH(proposer->scratch, all, node);
    return all;
}

const NodeType *type_innermost(const NodeType *type)
{
    for (int depth = 0; depth < DEEPEST_TYPE && type->target && type->kind != TYPE_FUNCTION; depth++)
        type = type->target;
    return type;
}

const Node *node_with_suffixes(const Node *node)
{
    while (node->parent->kind == NODE_MEMBER || (node->parent->kind == NODE_SUBSCRIPT && node->parent->left == node))
        node = node->parent;
    return node;
}

bool node_is_assigned(const Node *name)
{
    const Node *user = node_with_suffixes(name)->parent;
    return node_touch(name) & TOUCH_WRITE &&
           (user->kind == NODE_ASSIGN || (user->kind == NODE_UNARY && user->op != OPERATOR_ADDRESS));
}
