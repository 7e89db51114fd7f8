// Tells the compiler how a pointer is aligned, where no struct can: for memcpy, and for neighbouring scalars.
#include "edits/proposer.h"

static void wrap(Proposer *proposer, const Node *pointer, const char *cast, uint32_t alignment)
{
    splice_before(proposer, pointer, SAY("%s__builtin_assume_aligned(", cast));
    splice_after(proposer, pointer, SAY(", %u)", alignment));
}

// memcpy(to, from, size): the pointer to align is the first for a store.
static const char *align_copy(Proposer *proposer, NodeList line, bool is_store, uint32_t alignment)
{
    EACH_OF (call, line) {
        if (!node_is_call(call, "memcpy __builtin_memcpy") || call->arguments.count < 2)
            continue;
        const Node *pointer = call->arguments.items[!is_store];
        if (!pointer->can_splice || node_is_call(pointer, "__builtin_assume_aligned"))
            return NULL;
        wrap(proposer, pointer, "", alignment);
        return node_text(proposer->scratch, pointer);
    }
    return NULL;
}

// A parameter is aligned by a new first statement, which must not come under an #if.
static bool align_variable(Proposer *proposer, const Node *pointer, uint32_t alignment)
{
    const char *cast = SAY("(%s *)", pointer->type->target->spelling), *name = pointer->name;
    if (pointer->kind == NODE_VARIABLE) {
        bool has_value = pointer->init && pointer->init->can_splice && pointer->init->kind != NODE_LIST;
        if (has_value)
            wrap(proposer, pointer->init, cast, alignment);
        return has_value;
    }
    const Node *body = pointer->parent->body, *first = body && body->children.count ? body->children.items[0] : NULL;
    if (!first || pointer->type->is_const || tree_skip_blanks(body->file, body->inside.begin) < first->outer.begin)
        return false;
    splice_lines_before(proposer, first, SAY("%s = %s__builtin_assume_aligned(%s, %u);", name, cast, name, alignment));
    return true;
}

static bool points_to_scalars(const Node *variable, uint32_t bytes)
{
    const NodeType *target = variable->type->target;
    return variable->is_local && variable->type->kind == TYPE_POINTER &&
           (target->is_dependent || (target->size == bytes && !target->declaration && !target->target));
}

// The pointer that is written through for a store, and one that is not for a load.
static const char *align_subscripted(Proposer *proposer, NodeList line, bool is_store, Width width, uint32_t alignment)
{
    EACH_OF (node, line) {
        const Node *pointer = node->kind == NODE_SUBSCRIPT ? node_variable(node->left) : NULL;
        if (pointer && points_to_scalars(pointer, width.piece_bytes) && node_is_assigned(node) == is_store &&
            align_variable(proposer, pointer, alignment))
            return pointer->name;
    }
    return NULL;
}

static bool has_struct_edit(const Proposer *proposer, const Finding *finding)
{
    EACH (const Edit, edit, proposer->edits)
        if (!strcmp(edit->kind, "align-struct") && edit->place.line == finding->place.line)
            return true;
    return false;
}

void propose_pointers(Proposer *proposer, const Finding *finding)
{
    Width width = finding_width(proposer, finding);
    uint32_t alignment = width_alignment(width.run_bytes);
    NodeList line = nodes_at(proposer, finding->place);
    const Node *function = function_at(proposer, finding->place);
    bool is_store = finding_is(finding, "split-store");
    if (alignment <= width.piece_bytes || !function)
        return;
    const char *pointer = align_copy(proposer, line, is_store, alignment);
    if (!pointer && !has_struct_edit(proposer, finding))
        pointer = align_subscripted(proposer, line, is_store, width, alignment);
    if (!pointer)
        return;
    name_for_proof(proposer, function->name);
    name_for_proof(proposer, pointer);
    offer(proposer, finding,
          (Edit){.kind = "assume-aligned",
                 .alignment = alignment,
                 .title = SAY("assume that %s is aligned to %u bytes", pointer, alignment),
                 .assumption = SAY("The address %s is always a multiple of %u.", pointer, alignment)});
}
