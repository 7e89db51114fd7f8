// Gives each block the work of several, with the loads of them all ahead of the first store.
#include "edits/coarsen.h"
#include "edits/lookahead.h"
#include "edits/passages.h"

enum { MOST_BYTES = 224, LIGHT_BYTES = 12, LONGEST_UNROLLED = 16 };
static const double LOOP_SHARE = 0.6;

typedef struct Merge {
    const Indices *indices;
    Lookahead ahead;
    uint32_t size;
    unsigned axis;
} Merge;

// Only the kernel itself reads the block's index along it, and nothing the grid's size.
static bool axis_is_free(const Indices *indices, unsigned axis)
{
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function)
            if (node->axis == axis && (node->kind == NODE_GRID_DIM ||
                                       (node->kind == NODE_BLOCK_IDX && function != indices->proposer->kernel)))
                return false;
    return !indices_ignore(indices, LEVEL_BLOCKS, axis);
}

// The last block may get work that lies beyond the old grid. False if nothing would keep it from that.
static bool judge_tail(const Merge *merge, const char **assumption)
{
    Proposer *proposer = merge->indices->proposer;
    const Node *bound;
    unsigned axis = merge->axis;
    bool has_test = false, divides = proposer->facts->launch->grid[axis] % merge->size == 0;
    EACH_OF (statement, proposer->kernel->body->children)
        has_test |= statement->kind == NODE_IF;
    if (!axis && !assume_multiple(proposer, merge->size))
        *assumption = NULL;
    else if (indices_guard(merge->indices, axis, axis, &bound))
        *assumption = assume_covered(proposer, axis, axis, bound);
    else {
        *assumption = SAY("Every grid has a multiple of %u blocks along %c%s.", merge->size, "xyz"[axis],
                          has_test ? ", or the kernel's tests leave further blocks nothing to do" : "");
        return divides || has_test;
    }
    return true;
}

// What each block's work starts with: its index, and copies of the arguments that it changes.
static const char *first_lines(const Merge *merge, AheadText *text, const char *slot, Text *ahead)
{
    Proposer *proposer = merge->indices->proposer;
    const Node *kernel = proposer->kernel;
    const char *block = ahead_name(proposer, text, SAY("block_%c", "xyz"[merge->axis]));
    Text lines = {.arena = proposer->scratch};
    text_format(&lines, "const unsigned %s = %u * blockIdx.%c + %s;\n", block, merge->size, "xyz"[merge->axis], slot);
    text_add(ahead, lines.data);
    EACH_NODE (node, kernel->body)
        if (node->kind == NODE_BLOCK_IDX && node->axis == merge->axis)
            rewrite_node(proposer, &text->renames, node, block);
        else if (node->kind == NODE_RETURN && !node_above(node, NODE_LAMBDA))
            rewrite_node(proposer, &text->renames, node, "continue");
    EACH_OF (parameter, kernel->arguments) {
        if (!variable_changes(parameter))
            continue;
        const char *name = ahead_name(proposer, text, SAY("%s_here", parameter->name));
        const char *line = SAY("auto %s = %s;\n", name, parameter->name);
        text_add(&lines, line);
        text_add(ahead, nodes_have(merge->ahead.variables, parameter) ? line : "");
        EACH_OF (use, parameter->uses)
            rewrite_node(proposer, &text->renames, use, name);
    }
    return lines.data;
}

// A type of the kernel's own that can be declared before all else.
static bool is_movable_type(const Node *statement, const Node *body)
{
    if (statement->parent != body || statement->kind != NODE_DECLARATIONS || !statement->can_splice)
        return false;
    EACH_NODE (node, statement)
        if (node->kind == NODE_VARIABLE || (node_variable(node) && node_holds(body, node_variable(node))))
            return false;
    return true;
}

// The early loads stand before the body, so they can only use the types that move there too.
static bool types_can_move(const Node *body)
{
    EACH_NODE (node, body)
        if ((node->kind == NODE_ALIAS || node->kind == NODE_RECORD) && !is_movable_type(node_statement(node), body))
            return false;
    return true;
}

static void splice_merged(const Merge *merge)
{
    Proposer *proposer = merge->indices->proposer;
    const Node *body = proposer->kernel->body, *first = body->children.items[0];
    AheadText text = {.ahead = &merge->ahead};
    Text lines = {.arena = proposer->scratch}, loads = {.arena = proposer->scratch};
    const char *slot = ahead_name(proposer, &text, "slot"), *start = first_lines(merge, &text, slot, &loads);
    const char *head = SAY("#pragma unroll\nfor (int %s = 0; %s < %u; %s++)", slot, slot, merge->size, slot);
    EACH_OF (statement, body->children)
        if (merge->ahead.loads.count && is_movable_type(statement, body)) {
            text_format(&lines, "%s\n", statement_as_lines(proposer, statement, 0));
            PUSH(proposer->scratch, text.renames, (TextSwap){range_lines(body->file, statement_range(statement)), ""});
        }
    text_format(&lines, "// Each block does the work of %u%s.\n", merge->size,
                merge->ahead.loads.count ? ", and loads for them all first" : "");
    text_add(&lines, declare_batches(proposer, &text, slot, (int)merge->size));
    if (merge->ahead.loads.count) {
        text_add(&loads, ahead_lines(proposer, &text, body));
        const char *rest = strchr(loads.data, '\n') + 1; // past the block's index, which the loads may not need
        text_add(&lines, lines_headed(proposer, head, strstr(rest, "block_") ? loads.data : rest));
    }
    TextSwapList rewrites = use_values(proposer, &merge->ahead, text.targets);
    APPEND(proposer->scratch, rewrites, text.renames);
    text_format(&lines, "%s {\n%s}", head,
                lines_indented(proposer, SAY("%s%s", start, rewritten_body(proposer, body, rewrites))));
    const char *source = (const char *)body->file->text.data;
    TextRange all = body->inside; // with the comments at either end
    all.begin += (uint32_t)strspn(source + all.begin, " \t\r\n");
    while (strchr(" \t\r\n", source[all.end - 1]))
        all.end--;
    if (all.begin < statement_range(first).begin)
        splice_range(proposer, body->file, (TextRange){all.begin, statement_range(first).begin}, "");
    splice_through(proposer, first, all.end, lines.data);
}

static Edit edit_for(const Node *node, const char *title, uint32_t size)
{
    return (Edit){
        "merge-blocks",    title, .place = node_place(node), .limits = STREAM_LIMITS, .saving = size == 4 ? 0.2 : 0.1,
        .choice = "launch"};
}

// Along the axis that assumes least.
static void offer_merged(Merge *merge)
{
    Proposer *proposer = merge->indices->proposer;
    const char *assumption = NULL, *other;
    int best = -1;
    for (merge->axis = 0; merge->axis < 3; merge->axis++) {
        uint32_t blocks = proposer->facts->launch->grid[merge->axis];
        if ((blocks % merge->size == 0 || blocks > 8 * merge->size) && axis_is_free(merge->indices, merge->axis) &&
            judge_tail(merge, &other) && (best < 0 || (assumption && !other))) {
            best = (int)merge->axis;
            assumption = other;
        }
    }
    if (best < 0)
        return;
    merge->axis = (unsigned)best;
    splice_merged(merge);
    LaunchChange change = {0};
    change.grid[best] = (AxisChange){GRID_OVER, .by = merge->size};
    Edit edit = edit_for(proposer->kernel->body->children.items[0], SAY("give each block the work of %u", merge->size),
                         merge->size);
    edit.assumption = assumptions_join(proposer, assumption, premises_text(proposer, &merge->ahead.premises));
    offer_launch(proposer, &change, edit);
}

// A thread that mostly loops has enough to do.
static bool is_long_loop(const Proposer *proposer, const Node *node)
{
    CountedLoop counted;
    return node_is_loop(node) && node_share(proposer, node) > LOOP_SHARE &&
           (loop_jump(proposer, node) || (loop_is_counted(node, &counted) && counted.iterations > LONGEST_UNROLLED));
}

// Not twice, either.
static bool can_be_looped(Proposer *proposer)
{
    const Node *body = proposer->kernel->body;
    EACH_NODE (node, body)
        if (node->kind == NODE_GOTO ||
            (node->kind == NODE_RETURN && (node->operand ? !node_above(node, NODE_LAMBDA) : !!node_loop(node))) ||
            is_long_loop(proposer, node) ||
            (node->kind == NODE_VARIABLE && starts_with(node->name, "slot") && node_is_loop(node->parent->parent)))
            return false;
    return body->children.count && !node_has_directive(body) && !loop_effects(proposer, body).synchronises;
}

// A macro's `for` is written out, so that other edits can follow.
static bool splice_loop_head(Proposer *proposer, const StrideLoop *stride)
{
    const Node *loop = stride->loop, *variable = stride->variable,
               *macro = word_macro(word_at(loop->file, loop->range.begin));
    if (!macro || !word_is(word_at(macro->file, macro->inside.begin), "for") || !stride->is_per_thread ||
        !stride->bound || !stride->bound->can_splice || !node_holds(loop->init, variable) ||
        loop->init->children.count != 1 || !loop->body->can_splice || loop->body->is_from_macro ||
        loop->body->is_in_argument || !copy_type(variable) || loop->parent->is_from_macro)
        return false;
    const char *name = variable->name, *cast = variable->type->size == 8 ? "(size_t)" : "";
    Passage arguments = passage_in_brackets(word_at(loop->file, loop->range.begin));
    if (arguments.file)
        splice_range(
            proposer, loop->file, (TextRange){loop->range.begin, arguments.range.end + 1},
            SAY("for (%s %s = %sblockIdx.x * blockDim.x + threadIdx.x; %s < %s; %s += %sgridDim.x * blockDim.x)",
                copy_type(variable), name, cast, name, node_operand_text(proposer->scratch, stride->bound), name,
                cast));
    return arguments.file;
}

// A grid-stride loop whose threads have few iterations gets them from a smaller grid, and loads them at once.
static void offer_for_stride(const Indices *indices, StrideLoopList strides, uint32_t size)
{
    Proposer *proposer = indices->proposer;
    const Node *loop = strides.items->loop;
    Edit edit = edit_for(loop, SAY("give each block the work of %u, loaded at once", size), size);
    Lookahead ahead;
    if (launch_blocks(proposer) < size * blocks_resident(proposer) || node_has_directive(loop) ||
        loop_has_pragma(loop) || !strides_may_move(indices, strides, &edit))
        return;
    if (loop->is_from_macro && size == 4 && splice_loop_head(proposer, strides.items)) {
        edit.title = SAY("write out the loop, and give each block the work of %u", size);
        edit.then = "batch-loads vector-access";
    } else if (loop->can_splice && lookahead_find(proposer, loop, (Premises){0}, &ahead) &&
               batch_bytes(&ahead) * size <= MOST_BYTES) {
        splice_batches(proposer, &ahead, (int)size);
        edit.assumption = assumptions_join(proposer, edit.assumption, premises_text(proposer, &ahead.premises));
    } else {
        return;
    }
    offer_launch(proposer, &(LaunchChange){{{GRID_OVER, .by = size}}, {0}}, edit);
}

void offer_merges(const Indices *indices)
{
    static const uint32_t sizes[] = {4, 2, 8};
    Proposer *proposer = indices->proposer;
    bool are_all;
    StrideLoopList strides = indices_strides(indices, LEVEL_BLOCKS, 0, &are_all);
    for (size_t i = 0; are_all && strides.count == 1 && !indices->cooperates && i < 2; i++)
        offer_for_stride(indices, strides, sizes[i]);
    if (indices->cooperates || indices->is_hidden || !can_be_looped(proposer))
        return;
    Merge merge = {.indices = indices};
    if (!types_can_move(proposer->kernel->body) ||
        !lookahead_find(proposer, proposer->kernel, (Premises){0}, &merge.ahead))
        merge.ahead = (Lookahead){.loop = proposer->kernel};
    uint64_t bytes = batch_bytes(&merge.ahead);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        merge.size = sizes[i];
        if (bytes * merge.size <= MOST_BYTES && (merge.size < 8 || bytes <= LIGHT_BYTES) &&
            2 * launch_blocks(proposer) > merge.size * blocks_resident(proposer))
            offer_merged(&merge);
    }
}
