// Finds each node's text. libclang puts all that comes of a macro's body at the macro's use, so a node that starts or
// ends there owns that text only if no other node has a token in it.
#include "tree/tree.h"
#include "tree/wire.h"

typedef struct MacroEdges {
    bool starts_in_macro, ends_in_macro; // its outer range does
    bool owns_start, owns_end;
    const Node *previous, *next; // siblings
} MacroEdges;

// How many start at or before the offset.
static uint32_t expansions_until(const TreeFile *file, uint32_t offset)
{
    uint32_t low = 0, high = file->expansions.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (file->expansions.items[middle]->range.begin <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The innermost that holds the byte. An expansion's `operand` is the one around it.
static const Node *expansion_over(const TreeFile *file, uint32_t offset)
{
    uint32_t count = expansions_until(file, offset);
    const Node *expansion = count ? file->expansions.items[count - 1] : NULL;
    while (expansion && expansion->range.end <= offset)
        expansion = expansion->operand;
    return expansion;
}

// The one in whose arguments the range lies.
static const Node *expansion_around(const TreeFile *file, TextRange range)
{
    const Node *expansion = expansion_over(file, range.begin);
    while (expansion && !(expansion->range.begin < range.begin && range.end < expansion->range.end))
        expansion = expansion->operand;
    return expansion;
}

static int compare_starts(const void *a, const void *b)
{
    const Node *first = *(const Node *const *)a, *second = *(const Node *const *)b;
    return COMPARE(first->range.begin, second->range.begin);
}

static void nest_expansions(TreeFile *file)
{
    SORT(file->expansions, compare_starts);
    const Node *around = NULL;
    EACH_OF (expansion, file->expansions) {
        while (around && around->range.end <= expansion->range.begin)
            around = around->operand;
        ((Node *)expansion)->operand = around;
        around = expansion;
    }
}

static TextRange join(TextRange a, TextRange b)
{
    return (TextRange){MIN(a.begin, b.begin), MAX(a.end, b.end)};
}

static bool overlap(TextRange a, TextRange b)
{
    return a.begin < b.end && b.begin < a.end;
}

// Takes in each macro's use that the range lies only partly in.
static TextRange widen(const TreeFile *file, TextRange range)
{
    const Node *around = expansion_around(file, range);
    const Node *ends[] = {expansion_over(file, range.begin), expansion_over(file, range.end - 1)};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        for (const Node *expansion = ends[i]; expansion && expansion != around; expansion = expansion->operand)
            range = join(range, expansion->range);
    return range;
}

static TextRange range_between(const TreeFile *file, WirePlace begin, WirePlace end)
{
    uint32_t size = (uint32_t)file->text.size, first = MIN(begin.offset, size - 1);
    uint32_t last = begin.file != end.file ? first : MIN(end.offset - (end.offset && !end.is_in_body), size - 1);
    return widen(file, (TextRange){MIN(first, last), MAX(first, last) + 1});
}

static bool is_one_argument(const TreeFile *file, TextRange range)
{
    int depth = 0;
    for (uint32_t at = range.begin; at < range.end && depth >= 0; at = tree_skip_token(file, at)) {
        uint8_t letter = file->text.data[at];
        depth += (letter == '(') - (letter == ')');
        if (!depth && letter == ',')
            return false;
    }
    return !depth;
}

static bool has_parts_in_file(const Node *node)
{
    return node_is_expression(node) || node_is_statement(node);
}

// Its children come first. With `#define ADD(a, b) a + b`, both ends of the sum lie in arguments, but it does not.
static void find_range(Node *node, const WireNode *record)
{
    const TreeFile *file = node->file;
    TextRange range = range_between(file, record->begin, record->end);
    if (has_parts_in_file(node))
        EACH_OF (child, node->children)
            if (child->file == file && has_parts_in_file(child))
                range = widen(file, join(range, child->outer));
    node->range = node->outer = range;
    if (record->outer_begin.file == record->begin.file)
        node->outer = widen(file, join(range, range_between(file, record->outer_begin, record->outer_end)));
    const Node *around = expansion_around(file, range);
    if (around && node->children.count && node_is_expression(node)) {
        bool repeats = node->left && node->right && overlap(node->left->outer, node->right->outer) &&
                       expansion_over(file, node->left->outer.begin) == around;
        if (repeats || !is_one_argument(file, expansion_around(file, node->outer) == around ? node->outer : range)) {
            node->range = range = around->range;
            node->outer = join(node->outer, range);
        }
    }
    if (node_is_expression(node) && (node->outer.begin == range.begin || node->outer.end == range.end))
        node->range = node->outer;
}

static bool is_gap_blank(const Node *before, const Node *after)
{
    return before && after && before->file == after->file && before->file &&
           tree_skip_blanks(before->file, before->outer.end) >= after->outer.begin;
}

// The child that its text opens with, as `a` in `a + b`.
static const Node *leader(const Node *node)
{
    if (node->kind == NODE_MEMBER || node->is_postfix)
        return node->operand;
    return node->left ? node->left : node->kind == NODE_CONDITIONAL ? node->condition : node->callee;
}

// Whether its text may close with its last child's.
static bool ends_with_child(const Node *node)
{
    switch (node->kind) {
    case NODE_UNARY: return !node->is_postfix;
    case NODE_SUBSCRIPT:
    case NODE_MEMBER:
    case NODE_CALL:
    case NODE_LAUNCH:
    case NODE_CONSTRUCT:
    case NODE_LIST:
    case NODE_BLOCK:
    case NODE_DO:
    case NODE_ASM:
    case NODE_OTHER_EXPRESSION: return false;
    default: return true;
    }
}

static void judge_edges(const Node *node, MacroEdges *edges, const MacroEdges *above)
{
    const Node *parent = node->parent, *previous = edges->previous, *next = edges->next;
    const Node *first = expansion_over(node->file, node->outer.begin),
               *last = expansion_over(node->file, node->outer.end - 1);
    edges->starts_in_macro = first && first->range.begin == node->outer.begin;
    edges->ends_in_macro = last && last->range.end == node->outer.end;
    edges->owns_start = edges->owns_end = true;
    if (parent->file != node->file)
        return;
    bool has_operators = node_is_expression(parent);
    if (edges->starts_in_macro) {
        bool is_shared = previous && previous->file == node->file && overlap(previous->outer, node->outer);
        bool leads = leader(parent) == node && above->owns_start;
        edges->owns_start =
            !is_shared && !(has_operators && is_gap_blank(previous, node)) &&
            (parent->range.begin < node->outer.begin || leads) &&
            !(parent->init == node && parent->name_at >= node->outer.begin && node_is_declaration(parent));
    }
    if (edges->ends_in_macro) {
        bool is_shared = next && next->file == node->file && overlap(next->outer, node->outer);
        bool closes = ends_with_child(parent) && !next && above->owns_end;
        edges->owns_end = !is_shared && !(has_operators && is_gap_blank(node, next)) &&
                          (node->outer.end < parent->range.end || closes);
    }
}

static bool is_from_macro(const Node *node, const WireNode *record)
{
    const Node *first = leader(node);
    if (node_is_declaration(node) || node->kind == NODE_MEMBER || node->kind == NODE_NAME)
        return record->name_at.is_in_body;
    if (node->kind == NODE_DECLARATIONS)
        return node->children.count && (record + 1)->name_at.is_in_body;
    if (!first || first->file != node->file)
        return record->begin.is_in_body;
    const Node *second = node->children.count > 1 ? node->children.items[1] : NULL;
    return first->outer.end >= node->range.end || is_gap_blank(first, second) ||
           expansion_around(node->file, first->outer) != expansion_around(node->file, node->range);
}

static TextRange brackets_at(const TreeFile *file, uint32_t offset, char bracket)
{
    uint32_t at = tree_skip_blanks(file, offset),
             end = file->text.data[at] == (uint8_t)bracket ? tree_closing_bracket(file, at) : 0;
    return end ? (TextRange){at + 1, end} : (TextRange){0};
}

static TextRange launch_inside(const Node *launch)
{
    const Node *last = launch->stream ? launch->stream : launch->shared ? launch->shared : launch->block;
    if (!last || !launch->callee)
        return (TextRange){0};
    const char *text = (const char *)launch->file->text.data;
    uint32_t begin = tree_skip_blanks(launch->file, launch->callee->outer.end), end = last->outer.end;
    while (end < launch->range.end && !starts_with(text + end, ">>>"))
        end = tree_skip_token(launch->file, end);
    return starts_with(text + begin, "<<<") && end < launch->range.end ? (TextRange){begin + 3, end} : (TextRange){0};
}

static TextRange find_inside(const Node *node)
{
    const TreeFile *file = node->file;
    uint32_t after_name = tree_skip_token(file, node->name_at);
    switch (node->is_from_macro ? NODE_ROOT : node->kind) {
    case NODE_BLOCK:
    case NODE_LIST:
        return file->text.data[node->range.begin] == '{' && file->text.data[node->range.end - 1] == '}'
                   ? (TextRange){node->range.begin + 1, node->range.end - 1}
                   : (TextRange){0};
    case NODE_FOR:
    case NODE_WHILE:
    case NODE_IF:
    case NODE_EXPANSION:
    case NODE_ATTRIBUTE:
    case NODE_CONSTRUCT: {
        uint32_t at = tree_skip_token(file, node->range.begin);
        return at < node->range.end ? brackets_at(file, at, '(') : (TextRange){0};
    }
    case NODE_FUNCTION: return brackets_at(file, after_name, '(');
    case NODE_CALL: return node->callee ? brackets_at(file, node->callee->outer.end, '(') : (TextRange){0};
    case NODE_LAUNCH: return launch_inside(node);
    case NODE_MACRO: {
        uint32_t at = node->takes_arguments ? brackets_at(file, after_name, '(').end + 1 : after_name;
        return (TextRange){MIN(tree_skip_blanks(file, MAX(at, after_name)), node->range.end), node->range.end};
    }
    default: return (TextRange){0};
    }
}

// For `p->x` in a template, where libclang gives neither a name nor a field.
static void read_member(Arena *arena, Node *node)
{
    const Node *object = node->operand;
    const char *text = (const char *)node->file->text.data;
    uint32_t at = object && object->file == node->file ? tree_skip_blanks(node->file, object->outer.end) : 0;
    bool is_written = at && at < node->range.end && !node->is_from_macro && (text[at] == '.' || text[at] == '-');
    node->is_arrow =
        !object ||
        (is_written ? text[at] == '-' : object->converted->kind == TYPE_POINTER || object->type->kind == TYPE_ARRAY);
    if (!*node->name && is_written && node->children.count == 1) {
        node->name_at = tree_skip_blanks(node->file, at + 1 + node->is_arrow);
        node->name =
            range_text(arena, node->file, (TextRange){node->name_at, tree_skip_token(node->file, node->name_at)});
    }
}

// Some expressions have only a piece of a declaration or of a `new` for their text.
static bool is_whole(const Node *node)
{
    if (node->kind != NODE_CONSTRUCT)
        return node->kind != NODE_OTHER_EXPRESSION;
    const Node *parent = node->parent;
    return parent->kind != NODE_OTHER_EXPRESSION && *node->type->spelling &&
           !(parent->kind == NODE_VARIABLE && parent->name_at == node->range.begin);
}

static void settle(Arena *arena, Node *node, const WireNode *record, const MacroEdges *edges)
{
    bool is_in_parentheses = node->outer.begin < node->range.begin && node->range.end < node->outer.end;
    bool is_named_here = record->name_at.file == record->begin.file && record->name_at.offset < node->file->text.size;
    node->name_at = is_named_here ? record->name_at.offset : node->range.begin;
    node->is_in_argument = expansion_around(node->file, node->range);
    node->is_from_macro = node->kind != NODE_ATTRIBUTE && is_from_macro(node, record);
    node->can_splice = node_is_declaration(node) ? is_named_here && !node->is_from_macro
                                                 : record->begin.file == record->end.file && is_whole(node) &&
                                                       (is_in_parentheses || node->kind == NODE_ATTRIBUTE ||
                                                        (edges->owns_start && edges->owns_end));
    node->inside = find_inside(node);
    node->line = tree_line_of(node->file, node->range.begin);
    node->last_line = tree_line_of(node->file, MAX(node->range.end, 1) - 1);
    if (node->kind == NODE_MEMBER)
        read_member(arena, node);
}

static bool is_directive(const Node *node)
{
    return node->kind == NODE_MACRO || node->kind == NODE_EXPANSION;
}

void ranges_settle(Arena *arena, const Tree *tree, const WireNode *records)
{
    Node *nodes = (Node *)tree->root;
    uint32_t count = (uint32_t)(nodes->after - nodes);
    Arena scratch = {0};
    MacroEdges *edges = NEW_ARRAY(&scratch, MacroEdges, count);
    for (uint32_t i = 0; i < count; i++) {
        Node *node = &nodes[i];
        node->file = node->file && node->file->text.size ? node->file : NULL;
        for (uint32_t j = 1; j < node->children.count; j++) {
            edges[node->children.items[j] - nodes].previous = node->children.items[j - 1];
            edges[node->children.items[j - 1] - nodes].next = node->children.items[j];
        }
        if (node->file && is_directive(node)) {
            uint32_t end = MIN(records[i].end.offset, (uint32_t)node->file->text.size);
            node->range = node->outer = (TextRange){MIN(records[i].begin.offset, end), end};
        }
    }
    EACH (const TreeFile *const, file, tree->files)
        nest_expansions((TreeFile *)*file);
    for (uint32_t i = count - 1; i > 0; i--)
        if (nodes[i].file && !is_directive(&nodes[i]))
            find_range(&nodes[i], &records[i]);
    for (uint32_t i = 1; i < count; i++) {
        if (nodes[i].file) {
            judge_edges(&nodes[i], &edges[i], &edges[nodes[i].parent - nodes]);
            settle(arena, &nodes[i], &records[i], &edges[i]);
        }
    }
    arena_free(&scratch);
}
