// Aligns a struct, so that it is loaded and stored whole. Its size never changes.
#include "edits/passages.h"

enum { MOST_STRUCTS = 2, MOST_WORDS = 64 };

// A template's arguments are in the kernel's name, and not in its text.
static void add_named_types(const Proposer *proposer, NodeList *nodes)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const char *at = strchr(proposer->diagnosis->name, '<');
    for (int words = 0; at && *(at += strcspn(at, letters)) && words < MOST_WORDS; words++) {
        size_t size = strspn(at, letters);
        EACH_NODE (node, proposer->tree->root)
            if (node->kind == NODE_RECORD && !strncmp(node->name, at, size) && !node->name[size])
                PUSH(proposer->scratch, *nodes, node);
        at += size;
    }
}

// Of a template, the instance that the nodes work on, if they show it.
static const NodeType *type_in_use(const Node *record, NodeList nodes)
{
    EACH_OF (node, nodes) {
        const NodeType *type = type_innermost(node->type);
        if (type->declaration == record && type->size)
            return type;
    }
    return record->type;
}

// 0 if aligning it cannot join the pieces. Where its size is unknown, it is taken to be that of the value.
static uint64_t alignment_for(const NodeType *type, Width width)
{
    uint64_t size = type->size ? type->size : width.run_bytes;
    uint64_t alignment = width_alignment(size);
    if (size > 2 * (uint64_t)width.run_bytes)
        alignment = MIN(alignment, width_alignment(width.run_bytes));
    return alignment > width.piece_bytes && (!type->size || alignment > type->alignment) ? alignment : 0;
}

// In a template the size differs from one instance to the next, and a fixed alignment could pad the smaller ones.
// NULL for a struct without fields.
static const char *spell_alignment(Proposer *proposer, const Node *record, uint64_t alignment, Width width)
{
    const char *element = NULL;
    bool is_uniform = !record->type->size && width.piece_bytes;
    EACH_OF (field, record->children) {
        if (field->kind != NODE_FIELD)
            continue;
        const NodeType *type = type_innermost(field->type);
        is_uniform &= (!element || !strcmp(type->plain, element)) && field->type->kind != TYPE_POINTER;
        element = type->plain;
    }
    return !element     ? NULL
           : is_uniform ? SAY("%u * sizeof(%s)", (unsigned)alignment / width.piece_bytes, element)
                        : SAY("%u", (unsigned)alignment);
}

static bool align_record(Proposer *proposer, const Finding *finding, const Node *record, uint64_t alignment,
                         Width width)
{
    const char *name = record->name, *text = spell_alignment(proposer, record, alignment, width);
    Passage head = declaration_head(record), key = word_at(head.file, head.range.begin), old = word_after(key);
    if (!text || !word_is(key, "struct class union"))
        return false;
    if (word_is(old, "alignas __align__"))
        splice_passage(proposer, passage_in_brackets(old), text);
    else
        splice_at(proposer, key.file, key.range.end, SAY(" alignas(%s)", text));
    name_for_proof(proposer, name);
    offer(proposer, finding,
          (Edit){.kind = "align-struct",
                 .alignment = (uint32_t)alignment,
                 .title = SAY("align %s %s to %u bytes", passage_text(proposer, key), name, (unsigned)alignment),
                 .assumption = SAY("Every %s lies at a multiple of %u bytes, and no other code or file relies on %s.",
                                   name, (unsigned)alignment,
                                   record->type->size ? "where it lies in an enclosing struct" : "its old layout"),
                 .choice = SAY("alignment of %s", name)});
    return true;
}

// Each struct that is reached through a pointer, and that is copied whole or has several members used.
static void sweep_records(Proposer *proposer)
{
    NodeList members = {0}, done = {0};
    EACH_OF (function, proposer->functions)
        EACH_NODE (node, function) {
            const Node *parent = node->parent;
            bool is_member = parent->kind == NODE_MEMBER,
                 is_arrow = is_member && parent->is_arrow && node->type->target;
            const NodeType *type = is_arrow ? node->type->target : node->type;
            const Node *record = type->kind == TYPE_RECORD ? type->declaration : NULL;
            if (!record || !record->type->size || !(is_arrow || node->kind == NODE_SUBSCRIPT) ||
                nodes_have(done, record))
                continue;
            bool is_wide = !is_member;
            EACH_OF (other, members)
                is_wide |= other->parent == record && other != parent->declaration;
            if (is_member && parent->declaration)
                PUSH(proposer->scratch, members, parent->declaration);
            Width width = {(uint32_t)type->alignment, width_alignment(type->size)};
            if (is_wide && done.count < MOST_STRUCTS && width.run_bytes > width.piece_bytes) {
                PUSH(proposer->scratch, done, record);
                align_record(proposer, NULL, record, width.run_bytes, width);
            }
        }
}

void propose_align(Proposer *proposer, const Finding *finding)
{
    if (!finding) {
        sweep_records(proposer);
        return;
    }
    NodeList nodes = nodes_blamed(proposer, finding, true);
    add_named_types(proposer, &nodes);
    NodeList trail = declarations_behind(proposer, nodes);
    Width width = finding_width(proposer, finding);
    unsigned offered = 0;
    for (int is_exact = 1; is_exact >= 0 && !offered; is_exact--)
        EACH_OF (record, trail) {
            if (record->kind != NODE_RECORD || offered == MOST_STRUCTS)
                continue;
            const NodeType *type = type_in_use(record, nodes);
            uint64_t alignment = alignment_for(type, width);
            if (alignment && (type->size == width.run_bytes) == is_exact)
                offered += align_record(proposer, finding, record, alignment, width);
        }
}
