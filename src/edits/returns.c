// Copies a block without its returns, so that every thread comes to its end.
#include "edits/overlap.h"
#include "tree/effects.h"

bool statement_returns(const Node *statement)
{
    EACH_NODE (node, statement)
        if ((node->kind == NODE_RETURN || node->kind == NODE_GOTO) && jump_leaves(node, statement))
            return true;
    return false;
}

bool statement_is_guard(const Node *statement)
{
    const Node *then = statement->then;
    if (statement->kind != NODE_IF || statement->otherwise || statement->init ||
        !node_is_expression(statement->condition))
        return false;
    then = then->kind == NODE_BLOCK && then->children.count == 1 ? then->children.items[0] : then;
    return then->kind == NODE_RETURN && !then->operand;
}

const char *opposite_test(Proposer *proposer, const Node *test)
{
    static const Operator opposites[OPERATOR_COUNT] = {
        [OPERATOR_EQUAL] = OPERATOR_NOT_EQUAL,    [OPERATOR_NOT_EQUAL] = OPERATOR_EQUAL,
        [OPERATOR_LESS] = OPERATOR_GREATER_EQUAL, [OPERATOR_GREATER_EQUAL] = OPERATOR_LESS,
        [OPERATOR_GREATER] = OPERATOR_LESS_EQUAL, [OPERATOR_LESS_EQUAL] = OPERATOR_GREATER};
    if (test->kind != NODE_BINARY || !opposites[test->op] || test->is_from_macro ||
        test->left->converted->kind != TYPE_INTEGER)
        return SAY("!(%s)", rewritten(proposer, test, (TextSwapList){0}));
    return SAY("%s %s %s", range_text(proposer->scratch, test->file, test->left->outer),
               operator_text(opposites[test->op]), range_text(proposer->scratch, test->file, test->right->outer));
}

// Every thread must come to the last barrier, so `if (test) return;` becomes an `if` around what follows it. From any
// other return on, the statements become a lambda.
const char *without_returns(Proposer *proposer, const Node *scope, uint32_t from, TextSwapList rewrites)
{
    Node before = *scope, rest = *scope;
    before.inside.begin = from;
    EACH_OF (statement, scope->children) {
        if (statement->range.begin < from || !statement_returns(statement))
            continue;
        proposer->is_spoiled |= !statement->can_splice;
        before.inside.end = rest.inside.begin = statement->outer.begin;
        const char *first = rewritten_body(proposer, &before, rewrites);
        bool is_turned = statement_is_guard(statement) && !statement->is_from_macro;
        const char *inner = lines_indented(
            proposer, is_turned ? without_returns(proposer, scope, statement_range(statement).end, rewrites)
                                : rewritten_body(proposer, &rest, rewrites));
        return SAY("%s%s%s {\n%s}%s", first, *first ? "\n" : "",
                   is_turned ? SAY("if (%s)", opposite_test(proposer, statement->condition)) : "[&]", inner,
                   is_turned ? "" : "();");
    }
    return rewritten_body(proposer, &before, rewrites);
}

// For a statement inside text that is copied. A lone body gets braces, at the end of its header if that has no comment.
void rewrite_statement(Proposer *proposer, TextSwapList *rewrites, const Node *statement, const char *lines)
{
    const TreeFile *file = statement->file;
    Text text = {.arena = proposer->scratch};
    TextRange range = statement_range(statement);
    const char *margin = node_indent(proposer->scratch, statement), *unit = tree_indent_unit(proposer->scratch, file);
    if (statement->parent->kind != NODE_BLOCK && strchr(lines, '\n')) {
        lines = SAY("{\n%s}", lines_indented(proposer, lines));
        uint32_t header = range.begin;
        while (strchr(" \t\r\n", file->text.data[header - 1]))
            header--;
        TextRange line = {file->lines.items[tree_line_of(file, header) - 1], header};
        if (!strpbrk(range_text(proposer->scratch, file, line), "/#")) {
            range.begin = header;
            margin = node_indent(proposer->scratch, statement->parent);
            lines = SAY("%s%s", tree_braces_stand_alone(file) ? "\n" : " ", lines);
        }
    }
    for (; *lines; lines++)
        text_add(&text, *lines == '\t' ? unit : *lines == '\n' ? SAY("\n%s", margin) : SAY("%c", *lines));
    PUSH(proposer->scratch, *rewrites, (TextSwap){range, text_string(&text)});
}
