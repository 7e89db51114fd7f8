// Pads the rows of a shared array, so that a column no longer lies in one bank.
#include "edits/indices.h"

enum { VECTOR_BYTES = 16, MOST_ARRAYS = 8, SHORTEST_ROW = 8 };

typedef struct Padding {
    Proposer *proposer;
    const Node *array;
    const NodeType *element;
    uint32_t rank;
    const Node *size; // of its last dimension
    unsigned elements;
} Padding;

static const char *plus(const Padding *padding, const Node *size, bool needs_brackets)
{
    Proposer *proposer = padding->proposer;
    if (size->kind == NODE_INTEGER && !size->is_from_macro && size->value < INT32_MAX)
        return SAY("%u", (unsigned)size->value + padding->elements);
    bool is_weaker = size->kind == NODE_CONDITIONAL || (size->kind == NODE_BINARY && size->op > OPERATOR_SUBTRACT);
    return SAY(needs_brackets ? "(%s + %u)" : "%s + %u",
               (is_weaker ? node_operand_text : node_text)(proposer->scratch, size), padding->elements);
}

// Its address is taken, or it is cast to a reference, which may read it as a wider type.
static bool may_be_widened(const Node *element)
{
    const Node *user = element->parent;
    return node_is_operator(user, OPERATOR_ADDRESS) ||
           (user->kind == NODE_CAST &&
            (user->is_from_macro ||
             node_find_word(user, (TextRange){user->range.begin, element->outer.begin}, "&").end));
}

// Whether every use names one element, so that nothing can notice where the rows start.
static bool is_only_subscripted(const Padding *padding)
{
    EACH_OF (use, padding->array->uses) {
        const Node *place = use;
        for (uint32_t i = 0; i < padding->rank; i++, place = place->parent)
            if (place->parent->kind != NODE_SUBSCRIPT || place->parent->left != place)
                return false;
        if (may_be_widened(place))
            return false;
    }
    return true;
}

// The leading dimension of the wmma load or store whose pointer a use is part of, or NULL.
static const Node *leading_dimension(const Node *use)
{
    for (const Node *part = use; node_is_expression(part->parent); part = part->parent) {
        const Node *call = part->parent;
        bool is_load = !strcmp(call->name, "load_matrix_sync");
        if (call->kind == NODE_CALL && (is_load || !strcmp(call->name, "store_matrix_sync")))
            return call->arguments.count > 2 && call->arguments.items[is_load] == part ? call->arguments.items[2]
                                                                                       : NULL;
    }
    return NULL;
}

// wmma is told how long the rows are, and needs a multiple of 16 bytes.
static bool pad_leading_dimensions(const Padding *padding)
{
    Proposer *proposer = padding->proposer;
    NodeList lengths = {0};
    EACH_OF (use, padding->array->uses) {
        const Node *length = leading_dimension(use);
        if (!length)
            continue;
        if (padding->elements * padding->element->size != VECTOR_BYTES || !length->can_splice ||
            length->is_in_argument || !length->has_value || !padding->size->has_value ||
            length->value != padding->size->value)
            return false;
        if (!nodes_have(lengths, length))
            PUSH(proposer->scratch, lengths, length);
    }
    EACH_OF (length, lengths)
        splice_over(proposer, length, plus(padding, length, false));
    return true;
}

static bool pad_last_dimension(const Padding *padding)
{
    Proposer *proposer = padding->proposer;
    const Node *size = padding->size;
    if (!pad_leading_dimensions(padding))
        return false;
    splice_over(proposer, size, plus(padding, size, false));
    splice_trial(proposer, size->file, size->range, SAY("%d / sizeof(%s)", TRIAL_PITCH, padding->element->plain));
    return true;
}

// The constants that are multiplied in a sum, such as the 32 of `row * 32 + column`. A `pitch` of 0 stands for any.
static void find_pitches(Arena *arena, const Node *node, int64_t pitch, NodeList *found)
{
    bool is_whole = node->kind != NODE_BINARY || node->is_from_macro || node->outer.begin < node->range.begin;
    if (is_whole && node->has_value && node_is_operator(node->parent, OPERATOR_MULTIPLY)) {
        if (node->value >= SHORTEST_ROW && (!pitch || node->value == pitch))
            PUSH(arena, *found, node);
    } else if (node->kind == NODE_BINARY && (!is_whole || node->parent->kind != NODE_BINARY) &&
               (node->op == OPERATOR_MULTIPLY || node->op == OPERATOR_ADD || node->op == OPERATOR_SUBTRACT)) {
        find_pitches(arena, node->left, pitch, found);
        find_pitches(arena, node->right, pitch, found);
    }
}

// One for each use, all of one value. Empty unless every use spells out its rows.
static NodeList pitches_of_uses(const Padding *padding)
{
    NodeList pitches = {0};
    EACH_OF (use, padding->array->uses) {
        uint32_t count = pitches.count;
        if (use->parent->kind == NODE_SUBSCRIPT && use->parent->left == use)
            find_pitches(padding->proposer->scratch, use->parent->right, count ? pitches.items[0]->value : 0, &pitches);
        if (pitches.count != count + 1 || !LAST(pitches)->can_splice)
            return (NodeList){0};
    }
    return pitches;
}

// A use that #if skips would keep its old rows.
static bool pad_flat(const Padding *padding)
{
    Proposer *proposer = padding->proposer;
    NodeList pitches = pitches_of_uses(padding), factors = {0};
    if (!pitches.count || tree_skips_name(proposer->tree, padding->array->name))
        return false;
    int64_t pitch = pitches.items[0]->value, elements = padding->size->value;
    find_pitches(proposer->scratch, padding->size, pitch, &factors);
    if (factors.count && LAST(factors)->can_splice)
        PUSH(proposer->scratch, pitches, LAST(factors));
    else if (padding->size->has_value && elements < INT32_MAX && elements % pitch == 0)
        splice_over(proposer, padding->size,
                    SAY("%u * %u", (unsigned)(elements / pitch), (unsigned)pitch + padding->elements));
    else
        return false;
    EACH_OF (factor, pitches)
        splice_over(proposer, factor, plus(padding, factor, true));
    return true;
}

// False if it was not padded. `is_safe` is only ever cleared.
static bool pad(Proposer *proposer, const Node *array, unsigned bytes, bool *is_safe)
{
    Padding padding = {proposer, array, .element = array->type};
    for (; padding.element->kind == TYPE_ARRAY; padding.element = padding.element->target)
        padding.rank++;
    padding.elements = (unsigned)MAX(bytes / (padding.element->size ? padding.element->size : BANK_BYTES), 1);
    uint32_t sizes = 0;
    EACH_OF (child, array->children)
        if (node_is_expression(child) && child->range.begin > array->name_at) {
            padding.size = !sizes++ || child->range.begin > padding.size->range.begin ? child : padding.size;
        }
    if (sizes != padding.rank || !padding.size || !padding.size->can_splice ||
        !(padding.rank > 1 ? pad_last_dimension(&padding) : pad_flat(&padding)))
        return false;
    *is_safe &= padding.rank > 1 && is_only_subscripted(&padding);
    return true;
}

static void offer_padded(Proposer *proposer, const Finding *finding, NodeList arrays, unsigned bytes)
{
    StringList names = {0};
    bool is_safe = true;
    EACH_OF (array, arrays)
        if (pad(proposer, array, bytes, &is_safe))
            names_add(proposer, &names, array->name);
    const char *list = names_text(proposer, names);
    const char *doubt =
        SAY("No code reaches past the end of a row of %s, or relies on how the rows are aligned.", list);
    offer(proposer, finding,
          (Edit){.kind = "pad-shared",
                 .title = SAY("pad each row of %s%s", list, bytes == VECTOR_BYTES ? " by 16 bytes" : ""),
                 .assumption = is_safe ? NULL : doubt,
                 .unproven = doubt,
                 .choice = SAY("padding of %s", arrays.count ? arrays.items[0]->name : "")});
}

// Those whose rows are a multiple of 32 bytes long, and of which neighbouring threads take different rows.
static NodeList arrays_read_across(Proposer *proposer)
{
    NodeList arrays = {0};
    Point point = point_at(0), next = point;
    next.thread[0]++;
    EACH_OF (function, proposer->functions)
        EACH_NODE (row, function)
            if (row->kind == NODE_SUBSCRIPT && row->type->kind == TYPE_ARRAY && row->type->size % 32 == 0 &&
                node_root(row) && node_sample(row->right, &point) != node_sample(row->right, &next) &&
                !nodes_have(arrays, node_root(row)))
                PUSH(proposer->scratch, arrays, node_root(row));
    return arrays;
}

// One bank's width spreads a column best, but 16 bytes keep the rows fit for wide loads.
void propose_padding(Proposer *proposer, const Finding *finding)
{
    enum { MOST_ALONE = 2 };
    NodeList trail = finding ? declarations_behind(proposer, nodes_blamed(proposer, finding, true))
                             : arrays_read_across(proposer),
             arrays = {0};
    EACH_OF (array, trail)
        if (array->is_shared && array->type->kind == TYPE_ARRAY && !array->is_extern && arrays.count < MOST_ARRAYS)
            PUSH(proposer->scratch, arrays, array);
    for (uint32_t i = 0; i < arrays.count && arrays.count <= MOST_ALONE; i++)
        offer_padded(proposer, finding, (NodeList){&arrays.items[i], 1, 1}, BANK_BYTES);
    offer_padded(proposer, finding, arrays, BANK_BYTES);
    offer_padded(proposer, finding, arrays, VECTOR_BYTES);
}
