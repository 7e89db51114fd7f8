// Prints a tree, for tests and for those who write edits.
#include <inttypes.h>

#include "base/safe.h"
#include "tree/tree.h"

enum { LONGEST_EXCERPT = 60 };

const char *node_kind_name(NodeKind kind)
{
#define KIND_TEXT(name) #name,
    static const char *const names[] = {NODE_KINDS(KIND_TEXT)};
    return kind < NODE_KIND_COUNT ? names[kind] : "";
}

static const char *part_name(const Node *node)
{
    const Node *parent = node->parent;
#define PART(field) parent->field == node ? #field ": ":
    return !parent ? ""
           : PART(left) PART(right) PART(operand) PART(callee) PART(init) PART(condition) PART(step) PART(body)
                   PART(then) PART(otherwise) PART(grid) PART(block) PART(shared) PART(stream)
                       nodes_have(parent->arguments, node)
               ? "argument: "
               : "";
}

static void add_safely(Text *text, const char *before, const char *string, size_t size, const char *after)
{
    text_add(text, before);
    safe_add(text, string, size);
    text_add(text, after);
}

static void dump_flags(Text *text, const Node *node)
{
#define FLAG(field) node->field ? " " #field : ""
    const char *flags[] = {
        FLAG(is_global),        FLAG(is_device),
        FLAG(is_host),          FLAG(is_shared),
        FLAG(is_constant),      FLAG(is_managed),
        FLAG(is_forceinline),   FLAG(is_noinline),
        FLAG(is_grid_constant), FLAG(has_launch_bounds),
        FLAG(is_static),        FLAG(is_extern),
        FLAG(is_template),      FLAG(is_local),
        FLAG(is_method),        FLAG(has_error),
        FLAG(is_postfix),       FLAG(is_arrow),
        FLAG(is_overloaded),    FLAG(is_from_macro),
        FLAG(is_in_argument),   node->can_splice ? "" : " no_splice",
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        text_add(text, flags[i]);
}

static void dump_meaning(Text *text, const Node *node)
{
    if (*node->type->spelling)
        add_safely(text, " <", node->type->spelling, strlen(node->type->spelling), ">");
    if (strcmp(node->converted->canonical, node->type->canonical) != 0 && node->type->kind != TYPE_FUNCTION)
        add_safely(text, " as <", node->converted->spelling, strlen(node->converted->spelling), ">");
    if (node->has_value || node->value)
        text_format(text, " =%" PRId64, node->value);
    if (node->has_real)
        text_format(text, " =%g", node->real);
    if (node->declaration && node->declaration != node)
        text_format(text, node->declaration->file ? " ->%u" : " ->library", node->declaration->line);
    EACH (const TemplateArgument, argument, node->instance) {
        if (argument->type)
            add_safely(text, " [", argument->type->spelling, strlen(argument->type->spelling), "]");
        else
            text_format(text, argument->has_value ? " [%" PRId64 "]" : " [?]", argument->value);
    }
}

void node_dump(Text *text, const Node *root)
{
    EACH_NODE (node, root) {
        int depth = 0;
        for (const Node *above = node; above != root; above = above->parent)
            depth++;
        text_format(text, "%4u %*s%s%s", node->line, 2 * depth, "", part_name(node), node_kind_name(node->kind));
        if (node->op || node->kind == NODE_ASSIGN)
            text_format(text, " %s%s", operator_text(node->op), node->kind == NODE_ASSIGN ? "=" : "");
        if (node_is_builtin(node))
            text_format(text, " %c", "xyz"[node->axis]);
        else if (*node->name)
            add_safely(text, " ", node->name, strlen(node->name), "");
        dump_meaning(text, node);
        dump_flags(text, node);
        if (node->file) {
            const char *start = (const char *)node->file->text.data + node->range.begin;
            size_t size = node->range.end - node->range.begin, shown = strnlen(start, MIN(size, LONGEST_EXCERPT));
            const char *line_end = memchr(start, '\n', shown);
            shown = line_end ? (size_t)(line_end - start) : shown;
            add_safely(text, "  `", start, shown, shown < size ? "..." : "`");
        }
        text_add(text, "\n");
    }
}
