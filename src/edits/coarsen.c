// Puts a loop round what a thread does for one element, so that it does several.
#include "edits/coarsen.h"

#include "edits/overlap.h"

TextRange work_range(NodeList work)
{
    const TreeFile *file = work.items[0]->file;
    TextRange range = {statement_range(work.items[0]).begin, statement_range(LAST(work)).end};
    const char *text = (const char *)file->text.data, *next = text + range.end + strspn(text + range.end, " \t");
    if (starts_with(next, "//"))
        range.end = (uint32_t)(next + strcspn(next, "\r\n") - text);
    return range;
}

const char *swapped_lines(Proposer *proposer, const Node *first, TextRange range, NodeSwapList swaps, int depth)
{
    Text text = {.arena = proposer->scratch};
    const TreeFile *file = first->file;
    EACH (const NodeSwap, swap, swaps) {
        const Node *node = swap->node;
        proposer->is_spoiled |=
            !node->can_splice || node->file != file || node->is_in_argument || node->range.begin < range.begin;
        text_add(&text, range_text(proposer->scratch, file, (TextRange){range.begin, node->range.begin}));
        text_add(&text, swap->text);
        range.begin = node->range.end;
    }
    text_add(&text, range_text(proposer->scratch, file, range));
    TreeFile copy = {.text = text_bytes(&text)};
    return range_as_lines(proposer, &copy, (TextRange){0, (uint32_t)text.size}, node_indent(proposer->scratch, first),
                          depth);
}

void splice_through(Proposer *proposer, const Node *statement, uint32_t end, const char *lines)
{
    uint32_t own_end = statement_range(statement).end;
    splice_statement(proposer, statement, lines);
    if (end > own_end)
        splice_range(proposer, statement->file, (TextRange){own_end, end}, "");
}

// A struct's constructor gives it a value too.
static bool starts_with_value(const Node *variable)
{
    const NodeType *type = type_innermost(variable->type);
    return variable->init || variable->kind == NODE_PARAMETER || (type->kind == TYPE_RECORD && type->declaration);
}

bool work_is_repeatable(Proposer *proposer, NodeList work)
{
    EACH_OF (statement, work) {
        Effects effects = node_effects(proposer->scratch, statement);
        EACH_OF (store, effects.stores) {
            const Node *own = access_own_variable(proposer, store);
            if (node_holds(proposer->kernel, own))
                PUSH(proposer->scratch, effects.writes, own);
        }
        EACH_OF (variable, effects.writes)
            if (variable < work.items[0] && starts_with_value(variable))
                return false;
        EACH_NODE (node, statement)
            if (node->kind == NODE_GOTO || !statement->can_splice)
                return false;
    }
    return true;
}

// The lines between the guard and the end of the kernel, comments too.
static TextRange range_after(const Element *element)
{
    const Node *first = element->work.items[0];
    TextRange range = work_range(element->work);
    const char *text = (const char *)first->file->text.data;
    if (first->parent != element->guard) {
        uint32_t from =
            node_holds(element->guard, first) ? first->parent->inside.begin : statement_range(element->guard).end;
        range.begin = from + (uint32_t)strspn(text + from, " \t\r\n");
    }
    return range;
}

void propose_grid_stride(Proposer *proposer, const Finding *finding)
{
    (void)finding;
    Indices indices = indices_read(proposer);
    Element element;
    if (!launch_blocks(proposer) || !element_read(&indices, &element) || !element.guard ||
        element.guard->condition != element.test || element.variable->parent->after != element.guard ||
        !work_is_repeatable(proposer, element.work) || !element.bound->can_splice)
        return;
    const Node *variable = element.variable;
    NodeSwapList swaps = {0};
    EACH_OF (statement, element.work)
        EACH_NODE (node, statement)
            if (node->kind == NODE_RETURN && !node_above(node, NODE_LAMBDA)) {
                if (node_loop(node) || node->operand)
                    return;
                PUSH(proposer->scratch, swaps, (NodeSwap){node, "continue"});
            }
    const Facts *facts = proposer->facts;
    for (uint32_t waves = 8; waves; waves /= 8) {
        if (facts->launch->grid[0] < 2 * waves * blocks_resident(proposer))
            continue;
        uint32_t per_sm = waves * MAX(facts->occupancy.blocks, 1);
        const char *name = variable->name,
                   *body = swapped_lines(proposer, element.work.items[0], range_after(&element), swaps, 1);
        splice_through(proposer, variable->parent,
                       MAX(work_range(element.work).end, statement_range(element.guard).end),
                       SAY("for (%s %s = %s; %s < %s; %s += %sgridDim.x * blockDim.x) {\n%s\n}", variable->type->plain,
                           name, node_text(proposer->scratch, variable->init), name,
                           range_text(proposer->scratch, variable->file, element.bound->outer), name,
                           variable->init->type->size == 8 ? "(size_t)" : "", body));
        proposer->is_spoiled |= !variable->init->can_splice || !node_is_invariant(element.bound, element.guard->then) ||
                                node_mentions(element.bound, variable);
        offer_launch(proposer, &(LaunchChange){{{GRID_CAP, .by = per_sm}}, {0}},
                     (Edit){.kind = "grid-stride",
                            .title = SAY("a grid-stride loop, in at most %u blocks for each SM", per_sm),
                            .place = node_place(variable),
                            .assumption = assume_covered(proposer, 0, 0, element.bound),
                            .then = waves == 1 ? "register-atomics shared-atomics" : NULL});
    }
}
