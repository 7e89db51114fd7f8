// Tells the compiler how a pointer is aligned, where no struct can: for memcpy, and for neighbouring scalars.
#include "edits/proposer.h"

static void wrap(Proposer *proposer, const File *file, Span pointer, const char *cast, uint32_t alignment)
{
    token_before(proposer, file, pointer.begin, SAY("%s__builtin_assume_aligned(", cast));
    token_after(proposer, file, pointer.end - 1, SAY(", %u)", alignment));
}

// memcpy(to, from, size): the pointer to align is the first for a store.
static const char *align_copy(Proposer *proposer, const Passage *line, bool is_store, uint32_t alignment)
{
    EACH_TOKEN (at, line->span) {
        if (!token_in(at, "memcpy __builtin_memcpy") || !token_opens(at + 1, "("))
            continue;
        Span rest = token_inside(at + 1);
        rest.begin = is_store ? rest.begin : MIN(span_find(rest, ",") + 1, rest.end);
        Span pointer = {rest.begin, span_find(rest, ",")};
        if (pointer.begin == pointer.end || token_is(pointer.begin, "__builtin_assume_aligned"))
            return NULL;
        wrap(proposer, line->file, pointer, "", alignment);
        return span_text(proposer->scratch, pointer);
    }
    return NULL;
}

// A parameter is aligned by a new first statement.
static bool align_variable(Proposer *proposer, const Meaning *pointer, uint32_t alignment)
{
    const Variable *variable = pointer->is.variable;
    const File *file = pointer->file;
    const Token *first = pointer->function->body.begin;
    const char *cast = SAY("(%s *)", span_text(proposer->scratch, variable->specifiers)),
               *name = variable->outline.name;
    if (variable->initialiser.begin < variable->initialiser.end && token_is(variable->initialiser.begin - 1, "=") &&
        !variable->outline.is_parameter) {
        wrap(proposer, file, variable->initialiser, cast, alignment);
        return true;
    }
    if (!variable->outline.is_parameter || first->unroll || first->region != first[-1].region ||
        span_find(variable->declarator, "const") < variable->declarator.end)
        return false;
    uint32_t start = blanks_before(file, first->offset);
    const char *gap = starts_line(file, start)
                          ? SAY("%s%.*s", file->line_end, (int)(first->offset - start), file->text + start)
                          : " ";
    token_before(proposer, file, first,
                 SAY("%s = %s__builtin_assume_aligned(%s, %u);%s", name, cast, name, alignment, gap));
    return true;
}

static bool points_to_scalars(const Meaning *meaning, uint32_t bytes)
{
    const Variable *variable = meaning->is.variable;
    const Token *word = variable->specifiers.end - 1;
    const Type *type = word->name->type;
    return meaning->function && token_is(variable->declarator.begin, "*") &&
           !token_is(variable->declarator.begin + 1, "*") && !token_is(word, "auto") &&
           (type ? type->is_scalar && type->size == bytes : word->name->role == ROLE_TYPE_WORD);
}

// The pointer that is written through for a store, and one that is not for a load.
static const char *align_subscripted(Proposer *proposer, const Passage *line, bool is_store, Width width,
                                     uint32_t alignment)
{
    EACH_TOKEN (at, line->span) {
        const Meaning *pointer = token_opens(at + 1, "[") ? code_variable(proposer->code, line, at) : NULL;
        if (pointer && points_to_scalars(pointer, width.piece_bytes) &&
            (token_next(at + 1)->name->role == ROLE_ASSIGNMENT) == is_store &&
            align_variable(proposer, pointer, alignment))
            return at->name->text;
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
    Passage line = code_at(proposer->code, finding->place);
    bool is_store = finding_is(finding, "split-store");
    if (alignment <= width.piece_bytes)
        return;
    const char *pointer = align_copy(proposer, &line, is_store, alignment);
    if (!pointer && !has_struct_edit(proposer, finding))
        pointer = align_subscripted(proposer, &line, is_store, width, alignment);
    if (pointer && line.function) {
        name_for_proof(proposer, line.function->name);
        PUSH(proposer->arena, proposer->names, SAY("%s", pointer));
    }
    if (pointer)
        offer(proposer, finding,
              (Edit){.kind = "assume-aligned",
                     .alignment = alignment,
                     .title = SAY("assume that %s is aligned to %u bytes", pointer, alignment),
                     .assumption = SAY("The address %s is always a multiple of %u.", pointer, alignment)});
}
