#include "edits/loops.h"

#include <ctype.h>

#include "edits/numbers.h"
#include "edits/passages.h"

enum { MOST_STEPS = 512 };

// The directive, the _Pragma or the macro for one, without a comment after it.
static Passage pragma_of(const Node *loop)
{
    if (!loop_has_pragma(loop))
        return (Passage){0};
    Passage before = {loop->file, {loop->outer.begin, loop->range.begin}},
            first = word_at(loop->file, loop->outer.begin);
    Passage pragma = first;
    uint32_t line = tree_line_of(loop->file, first.range.begin);
    EACH_WORD (word, before)
        if (!word_is(first, "#") || tree_line_of(loop->file, word.range.begin) == line)
            pragma.range.end = word.range.end;
    return pragma;
}

// The value of a constant of that name, or 0.
static int64_t constant_named(const Node *loop, Passage word)
{
    int64_t value = 0;
    EACH_NODE (node, loop->file->tree->root)
        if (node_is_declaration(node) && node->has_value && word_is(word, node->name) &&
            (!node->is_local || node_function(node) == node_function(loop)))
            value = node->value;
    return value;
}

// The count is no node. One that cannot be read is taken for a full unrolling.
int loop_unrolling(const Proposer *proposer, const Node *loop)
{
    Passage pragma = pragma_of(loop);
    PassageList parts = passage_expand(proposer, pragma);
    EACH (const Passage, part, parts)
        EACH_WORD (word, *part) {
            const char *text = passage_text(proposer, word);
            bool is_spelled = isdigit((unsigned char)*text) || *text == '"';
            int64_t count =
                is_spelled ? strtol(text + strcspn(text, "0123456789"), NULL, 10) : constant_named(loop, word);
            if (count > 0)
                return (int)MIN(count, INT32_MAX);
        }
    return pragma.file ? -1 : 0;
}

// A file that starts its pragmas in the first column keeps to that.
static bool indents_pragmas(const TreeFile *file)
{
    EACH_NODE (loop, file->tree->root)
        if (loop->file == file && node_is_loop(loop) && word_is(word_at(file, loop->outer.begin), "#"))
            return loop->outer.begin && isblank(file->text.data[loop->outer.begin - 1]);
    return true;
}

static void add_pragma(Proposer *proposer, const Node *loop, const char *words)
{
    const TreeFile *file = loop->file;
    if (!offset_starts_line(file, loop->range.begin) || loop->is_in_argument)
        splice_at(proposer, file, loop->range.begin, SAY("_Pragma(\"%s\") ", words));
    else
        splice_at(proposer, file, file->lines.items[loop->line - 1],
                  SAY("%s#pragma %s\n", indents_pragmas(file) ? node_indent(proposer->scratch, loop) : "", words));
}

bool splice_unroll(Proposer *proposer, const Node *loop, int count)
{
    if (count == loop_unrolling(proposer, loop))
        return false;
    const char *words = count > 0 ? SAY("unroll %d", count) : "unroll";
    Passage pragma = pragma_of(loop), first = word_at(pragma.file, pragma.range.begin);
    if (!pragma.file)
        add_pragma(proposer, loop, words);
    else if (!count)
        splice_passage(proposer, pragma, "");
    else if (word_is(first, "#"))
        splice_range(proposer, pragma.file, (TextRange){word_after(word_after(first)).range.begin, pragma.range.end},
                     words);
    else
        splice_passage(proposer, pragma, SAY("_Pragma(\"%s\")", words));
    return true;
}

bool loop_counts(const Node *loop, const Node *variable)
{
    EACH_NODE (node, loop->step)
        if (variable && node_variable(node) == variable && node_touch(node) & TOUCH_WRITE)
            return true;
    return false;
}

NodeList loop_subscripted(const Proposer *proposer, const Node *loop)
{
    NodeList variables = {0};
    EACH_NODE (subscript, loop) {
        const Node *root = subscript->kind == NODE_SUBSCRIPT ? node_root(subscript) : NULL;
        EACH_NODE (node, root ? subscript->right : NULL)
            if (loop_counts(loop, node_variable(node)) && !nodes_have(variables, root))
                PUSH(proposer->scratch, variables, root);
    }
    return variables;
}

// A callee's parameter is constant enough if one call passes a constant, as in a specialised kernel.
static bool is_run_time(Proposer *proposer, const Node *expression, unsigned *steps)
{
    EACH_NODE (node, expression) {
        const Node *variable = node->has_value ? NULL : node_variable(node);
        if (node_is_builtin(node) || (variable && ++*steps > MOST_STEPS))
            return true;
        if (!variable || !variable->is_local || node_holds(variable, node))
            continue;
        bool is_passed = variable->kind == NODE_PARAMETER;
        NodeList arguments =
            is_passed && !variable->parent->is_global ? arguments_for(proposer, variable) : (NodeList){0};
        bool is_open =
            is_passed ? variable->parent->is_global || arguments.count : is_run_time(proposer, variable->init, steps);
        EACH_OF (argument, arguments)
            is_open = is_open && is_run_time(proposer, argument, steps);
        if (is_open)
            return true;
    }
    return false;
}

bool loop_has_run_time_bounds(Proposer *proposer, const Node *loop)
{
    unsigned steps = 0;
    EACH_OF (part, loop->children)
        if (part != loop->body && is_run_time(proposer, part, &steps))
            return true;
    return false;
}
