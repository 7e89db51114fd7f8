// Aligns a struct, so that it is loaded and stored whole. Its size never changes.
#include "edits/proposer.h"

enum { MOST_STRUCTS = 2, MOST_WORDS = 64 };

// A template's arguments are in the kernel's name, and not in its text.
static void add_named_types(const Proposer *proposer, PassageList *passages)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const char *at = strchr(proposer->diagnosis->name, '<');
    for (int words = 0; at && *(at += strcspn(at, letters)) && words < MOST_WORDS; words++) {
        size_t size = strspn(at, letters);
        MeaningList meanings = code_globals(proposer->code, arena_copy(proposer->scratch, at, size));
        if (meanings.count && meanings.items[0]->is.kind == DEFINES_RECORD)
            PUSH(proposer->scratch, *passages,
                 (Passage){meanings.items[0]->file, NULL, span_of(meanings.items[0]->is.name)});
        at += size;
    }
}

// 0 if aligning it cannot join the pieces. Where its size is unknown, it is taken to be that of the value.
static uint64_t alignment_for(const Type *type, Width width)
{
    uint64_t size = type->size ? type->size : width.run_bytes;
    uint64_t alignment = width_alignment(size);
    if (size > 2 * (uint64_t)width.run_bytes)
        alignment = MIN(alignment, width_alignment(width.run_bytes));
    return alignment > width.piece_bytes && (!type->size || alignment > type->alignment) ? alignment : 0;
}

// In a template the size differs from one instance to the next, and a fixed alignment could pad the smaller ones.
static const char *spell_alignment(Proposer *proposer, const Type *record, uint64_t alignment, Width width)
{
    const char *type = record->members.items[0]->outline.type;
    bool is_uniform = !record->size;
    EACH (Variable *, member, record->members)
        is_uniform &= !strcmp((*member)->outline.type, type) && !(*member)->outline.is_pointer;
    return is_uniform ? SAY("%u * sizeof(%s)", (unsigned)alignment / width.piece_bytes, type)
                      : SAY("%u", (unsigned)alignment);
}

static const char *assumption_for(Proposer *proposer, const Definition *record, uint64_t alignment)
{
    const char *name = record->name->name->text;
    return SAY("Every %s lies at a multiple of %u bytes, and no other code or file relies on %s.", name,
               (unsigned)alignment, record->type->size ? "where it lies in an enclosing struct" : "its old layout");
}

static void align_record(Proposer *proposer, const Finding *finding, const Meaning *record, uint64_t alignment)
{
    const Token *key = record->is.span.begin;
    const char *name = record->is.name->name->text;
    const char *text = spell_alignment(proposer, record->is.type, alignment, finding_width(proposer, finding));
    if (token_in(key + 1, "alignas __align__") && token_opens(key + 2, "(") && key[2].partner > key + 3)
        token_over(proposer, record->file, token_inside(key + 2), text);
    else
        token_after(proposer, record->file, key, SAY(" alignas(%s)", text));
    name_for_proof(proposer, record->is.name);
    offer(proposer, finding,
          (Edit){.kind = "align-struct",
                 .alignment = (uint32_t)alignment,
                 .title = SAY("align %s %s to %u bytes", key->name->text, name, (unsigned)alignment),
                 .assumption = assumption_for(proposer, &record->is, alignment),
                 .choice = SAY("alignment of %s", name)});
}

void propose_align(Proposer *proposer, const Finding *finding)
{
    PassageList passages = code_blamed(proposer->code, finding, true);
    add_named_types(proposer, &passages);
    MeaningList trail = code_trail(proposer->code, passages);
    unsigned offered = 0;
    for (int is_exact = 1; is_exact >= 0 && !offered; is_exact--)
        EACH (const Meaning *, meaning, trail) {
            const Definition *is = &(*meaning)->is;
            Width width = finding_width(proposer, finding);
            uint64_t alignment = is->kind == DEFINES_RECORD ? alignment_for(is->type, width) : 0;
            if (alignment && is->type->members.count && (is->type->size == width.run_bytes) == is_exact &&
                offered++ < MOST_STRUCTS)
                align_record(proposer, finding, *meaning, alignment);
        }
}
