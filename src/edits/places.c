// Leads from the lines of the machine code to the nodes of the tree, and back.
#include "edits/proposer.h"

enum { MOST_LINES = 64 };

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
