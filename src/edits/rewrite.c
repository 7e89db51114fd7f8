// Copies parts of a loop with changes, and finds the loops that are worth it.
#include "edits/overlap.h"
#include "tree/effects.h"

enum { WIDEST_VALUE = 16, MOST_HOT_LOOPS = 16 };
static const double HOT_SHARE = 0.05;

void rewrite_node(Proposer *proposer, TextSwapList *rewrites, const Node *node, const char *text)
{
    proposer->is_spoiled |= !node->can_splice;
    PUSH(proposer->scratch, *rewrites, (TextSwap){node->range, text});
}

static int by_range(const void *a, const void *b)
{
    const TextRange *x = a, *y = b;
    if (x->begin != y->begin)
        return COMPARE(x->begin, y->begin);
    return x->begin == x->end || y->begin == y->end ? COMPARE(x->end, y->end) : COMPARE(y->end, x->end);
}

static TextSwapList outermost(Proposer *proposer, TextSwapList rewrites, TextRange range)
{
    TextSwapList kept = {0};
    SORT(rewrites, by_range);
    EACH (const TextSwap, rewrite, rewrites)
        if (rewrite->range.begin >= range.begin && rewrite->range.end <= range.end) {
            PUSH(proposer->scratch, kept, *rewrite);
            range.begin = rewrite->range.end;
        }
    return kept;
}

void splice_rewrites(Proposer *proposer, const TreeFile *file, TextSwapList rewrites)
{
    TextSwapList kept = outermost(proposer, rewrites, (TextRange){0, UINT32_MAX});
    EACH (const TextSwap, rewrite, kept)
        splice_range(proposer, file, rewrite->range, rewrite->text);
}

static const char *rewritten_range(Proposer *proposer, const TreeFile *file, TextRange range, TextSwapList rewrites)
{
    Text text = {.arena = proposer->scratch};
    TextSwapList kept = outermost(proposer, rewrites, range);
    EACH (const TextSwap, rewrite, kept) {
        text_add(&text, range_text(proposer->scratch, file, (TextRange){range.begin, rewrite->range.begin}));
        text_add(&text, rewrite->text);
        range.begin = rewrite->range.end;
    }
    text_add(&text, range_text(proposer->scratch, file, range));
    return text_string(&text);
}

// Also without blank lines at either end.
static const char *without_margin(Proposer *proposer, const char *whole, const char *margin)
{
    Text text = {.arena = proposer->scratch};
    const char *end = whole + strlen(whole);
    while (end > whole && strchr(" \t\r\n", end[-1]))
        end--;
    for (const char *at = whole + strspn(whole, " \t\r\n"); at < end; at++) {
        text_add_bytes(&text, at, *at != '\r');
        proposer->is_spoiled |= *at == '\\' && (at[1] == '\r' || at[1] == '\n');
        bool ends_line = *at == '\n';
        for (size_t i = 0; ends_line && margin[i] && at[1] == margin[i]; i++)
            at++;
    }
    return text_string(&text);
}

const char *rewritten(Proposer *proposer, const Node *node, TextSwapList rewrites)
{
    if (!node)
        return "";
    proposer->is_spoiled |= !node->can_splice;
    return without_margin(proposer, rewritten_range(proposer, node->file, node->range, rewrites),
                          node_indent(proposer->scratch, node));
}

const char *rewritten_body(Proposer *proposer, const Node *body, TextSwapList rewrites)
{
    bool is_block = body->kind == NODE_BLOCK;
    proposer->is_spoiled |= !body->can_splice || (is_block && body->is_from_macro);
    return without_margin(
        proposer, rewritten_range(proposer, body->file, is_block ? body->inside : statement_range(body), rewrites),
        node_indent(proposer->scratch, is_block && body->children.count ? body->children.items[0] : body));
}

const char *lines_indented(Proposer *proposer, const char *lines)
{
    Text text = {.arena = proposer->scratch};
    while (*lines) {
        size_t size = strcspn(lines, "\n");
        text_format(&text, "%s%.*s\n", size ? "\t" : "", (int)size, lines);
        lines += size + (lines[size] == '\n');
    }
    return text_string(&text);
}

// Such as float4, or a struct of the user's that has no functions and can be assigned.
static bool is_plain_record(const NodeType *type)
{
    EACH_NODE (node, type->declaration)
        if (node->kind == NODE_FUNCTION ||
            (node->kind == NODE_FIELD && (node->type->is_const || node->type->kind == TYPE_REFERENCE ||
                                          (node->type->kind == TYPE_RECORD && node->type->declaration))))
            return false;
    return type->kind == TYPE_RECORD && type->size && type->size <= WIDEST_VALUE;
}

// In a template, what `__ldg(x + i)` gives is told only by its argument.
static const NodeType *value_type(const Node *expression)
{
    if (expression->kind != NODE_CALL || !expression->type->is_dependent || !call_is_load(expression) ||
        !expression->arguments.count)
        return expression->type;
    const Node *address = expression->arguments.items[0];
    while (node_is_operator(address, OPERATOR_ADD))
        address = address->left;
    if (node_is_operator(address, OPERATOR_ADDRESS))
        return address->operand->type;
    return address->type->kind == TYPE_POINTER ? address->type->target : expression->type;
}

const char *copy_type(const Node *expression)
{
    const NodeType *type = value_type(expression);
    bool is_number = type->kind >= TYPE_BOOL && type->kind <= TYPE_POINTER;
    bool is_open = type->kind == TYPE_OTHER && type->is_dependent;
    bool has_name = *type->plain && !strpbrk(type->plain, "(<") && !strstr(type->plain, "auto");
    return (is_number || is_plain_record(type) || is_open) && has_name && !type->is_volatile ? type->plain : NULL;
}

bool node_runs(const Proposer *proposer, const Node *node)
{
    EACH (CodeLine *, at, proposer->facts->lines)
        if (node->line <= (*at)->line && (*at)->line <= node->last_line &&
            function_at(proposer, line_place(*at)) == node_function(node))
            return true;
    return false;
}

NodeList hot_loops(Proposer *proposer, const Finding *finding)
{
    NodeList loops = {0}, blamed = finding ? nodes_blamed(proposer, finding, false) : (NodeList){0};
    EACH_OF (function, proposer->functions)
        EACH_NODE (loop, function) {
            if ((loop->kind != NODE_FOR && loop->kind != NODE_WHILE) || !loop->condition || function->has_error ||
                !loop->can_splice || node_has_directive(loop) || loops.count == MOST_HOT_LOOPS)
                continue;
            bool is_hot = node_share(proposer, loop) >= HOT_SHARE;
            EACH_OF (node, blamed)
                is_hot |= node_holds(loop, node);
            if (is_hot)
                PUSH(proposer->scratch, loops, loop);
        }
    return loops;
}
