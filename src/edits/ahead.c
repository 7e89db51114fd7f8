// Writes out the part of a body that runs ahead, and makes the body use what that has loaded.
#include "edits/lookahead.h"

const char *ahead_name(Proposer *proposer, AheadText *text, const char *wish)
{
    return tree_fresh_name(proposer->scratch, text->ahead->loop, wish, &text->taken);
}

// Only the loads needed it, so the compiler would warn of it.
static bool is_left_unused(const Lookahead *ahead, const Node *variable)
{
    if (!node_is(variable, NODE_VARIABLE) || !nodes_have(ahead->parts, variable) || !node_is_pure(variable->init) ||
        !variable->parent->can_splice || variable->parent->is_from_macro || variable->parent->children.count != 1)
        return false;
    EACH_OF (use, variable->uses) {
        const Node *part = loop_part(ahead->loop, use);
        bool is_gone = part != variable && is_left_unused(ahead, part);
        EACH (const EarlyLoad, load, ahead->loads)
            is_gone |= node_holds(load->place, use) && node_touch(load->place) == TOUCH_READ;
        if (!is_gone)
            return false;
    }
    return true;
}

bool load_is_kept(const Lookahead *ahead, const EarlyLoad *load)
{
    EACH (const EarlyLoad, user, ahead->loads)
        if (ahead->loads.items + user->first == load && !is_left_unused(ahead, loop_part(ahead->loop, user->place)))
            return true;
    return false;
}

const char *declarator(Proposer *proposer, const char *type, const char *name)
{
    return SAY("%s%s%s", type, ends_with(type, "*") ? "" : " ", name);
}

const char *rewritten_operand(Proposer *proposer, const Node *node, TextSwapList rewrites, Operator loosest)
{
    bool is_loose = node->kind == NODE_CONDITIONAL || node->kind == NODE_ASSIGN || node->is_from_macro ||
                    (node->kind == NODE_BINARY && node->op > loosest);
    return SAY(is_loose && !node->has_value ? "(%s)" : "%s", rewritten(proposer, node, rewrites));
}

static const char *load_line(Proposer *proposer, const AheadText *text, const EarlyLoad *load, const Node *part)
{
    const char *tests = NULL;
    for (const Node *node = load->place; node != part; node = node->parent) {
        const Node *guard = guard_of(node);
        if (!guard)
            continue;
        bool is_negated = node->parent->otherwise == node || node->parent->op == OPERATOR_OR;
        const char *test = is_negated ? SAY("!(%s)", rewritten(proposer, guard, text->renames))
                                      : rewritten_operand(proposer, guard, text->renames, OPERATOR_AND);
        tests = tests ? SAY("%s && %s", test, tests) : test;
    }
    return SAY("%s%s = %s;\n", tests ? SAY("if (%s)\n\t", tests) : "", text->targets.items[load->first],
               rewritten(proposer, load->place, text->renames));
}

const char *lines_headed(Proposer *proposer, const char *head, const char *lines)
{
    bool is_one = strchr(lines, '\n') == strrchr(lines, '\n') && !strstr(lines, "if ") && !strstr(lines, "else");
    return SAY(is_one && *lines ? "%s\n%s" : "%s {\n%s}\n", head, lines_indented(proposer, lines));
}

static const char *part_lines(Proposer *proposer, const AheadText *text, const Node *part)
{
    Text lines = {.arena = proposer->scratch};
    const Lookahead *ahead = text->ahead;
    EACH (const EarlyLoad, load, ahead->loads)
        if (load_is_kept(ahead, load) && loop_part(ahead->loop, load->place) == part)
            text_add(&lines, load_line(proposer, text, load, part));
    if (nodes_have(ahead->parts, part) && part->kind != NODE_VARIABLE)
        text_format(&lines, "%s;\n", rewritten(proposer, part, text->renames));
    else if (nodes_have(ahead->parts, part))
        text_format(&lines, "%s%s%s;\n", declarator(proposer, part->type->spelling, part->name),
                    part->init ? " = " : "", rewritten(proposer, part->init, text->renames));
    return text_string(&lines);
}

const char *ahead_lines(Proposer *proposer, const AheadText *text, const Node *node)
{
    if (!node_is(node, NODE_BLOCK) && !node_is(node, NODE_DECLARATIONS) && !node_is(node, NODE_IF))
        return node ? part_lines(proposer, text, node) : "";
    if (node->kind == NODE_IF) {
        const char *then = ahead_lines(proposer, text, node->then),
                   *otherwise = ahead_lines(proposer, text, node->otherwise),
                   *first = part_lines(proposer, text, node->condition);
        if (!*then && !*otherwise)
            return first;
        const char *head = SAY(*then ? "if (%s)" : "if (!(%s))", rewritten(proposer, node->condition, text->renames));
        return SAY("%s%s%s", first, lines_headed(proposer, head, *then ? then : otherwise),
                   *then && *otherwise ? lines_headed(proposer, "else", otherwise) : "");
    }
    Text lines = {.arena = proposer->scratch};
    EACH_OF (child, node->children) {
        const char *more = ahead_lines(proposer, text, child);
        text_add(&lines, child->kind == NODE_BLOCK && *more ? SAY("{\n%s}\n", lines_indented(proposer, more)) : more);
    }
    return text_string(&lines);
}

TextSwapList use_values(Proposer *proposer, const Lookahead *ahead, StringList values)
{
    TextSwapList rewrites = {0};
    EACH (const EarlyLoad, load, ahead->loads) {
        const Node *update = load->place->parent;
        const char *value = values.items[load->first];
        if (node_touch(load->place) == TOUCH_READ) {
            rewrite_node(proposer, &rewrites, load->place, value);
            continue;
        }
        const Node *right = update->right;
        bool binds = right->kind != NODE_BINARY ? right->kind != NODE_CONDITIONAL && right->kind != NODE_ASSIGN
                                                : right->op <= OPERATOR_REMAINDER && update->op > OPERATOR_REMAINDER;
        binds |= right->outer.begin < right->range.begin;
        PUSH(proposer->scratch, rewrites,
             (TextSwap){{update->left->outer.end, right->outer.begin},
                        SAY(" = %s %s %s", value, operator_text(update->op), binds ? "" : "(")});
        if (!binds)
            PUSH(proposer->scratch, rewrites, (TextSwap){{right->outer.end, right->outer.end}, ")"});
    }
    EACH_OF (part, ahead->parts)
        if (is_left_unused(ahead, part))
            PUSH(proposer->scratch, rewrites, (TextSwap){range_lines(part->file, statement_range(part->parent)), ""});
    return rewrites;
}

const char *declare_batches(Proposer *proposer, AheadText *text, const char *slot, int size)
{
    const Lookahead *ahead = text->ahead;
    Text lines = {.arena = proposer->scratch};
    EACH (const EarlyLoad, load, ahead->loads) {
        const char *name = load_is_kept(ahead, load)
                               ? ahead_name(proposer, text, SAY("%s_batch", access_name(proposer, load->place)))
                               : "";
        PUSH(proposer->scratch, text->targets, SAY("%s[%s]", name, slot));
        if (*name)
            text_format(&lines, "%s[%d];\n", declarator(proposer, copy_type(load->place), name), size);
    }
    return text_string(&lines);
}

uint64_t batch_bytes(const Lookahead *ahead)
{
    uint64_t bytes = 0;
    EACH (const EarlyLoad, load, ahead->loads)
        bytes += load_is_kept(ahead, load) ? MAX(load->place->type->size, sizeof(int)) : 0;
    return bytes;
}
