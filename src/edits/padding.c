// Pads the rows of a shared array, so that a column no longer lies in one bank.
#include "edits/proposer.h"

enum { VECTOR_BYTES = 16, MOST_ARRAYS = 8, LONGEST_INDEX = 256 };

typedef struct Padding {
    Proposer *proposer;
    const Meaning *array;
    Passage declaration;
    PassageList uses; // but for the declaration
    unsigned elements;
} Padding;

static const char *plus(const Padding *padding, Span span, bool needs_brackets)
{
    Proposer *proposer = padding->proposer;
    const char *text = span_text(proposer->scratch, span);
    int64_t value = 0;
    if (span.begin && span.end == span.begin + 1 && span.begin->kind == TOKEN_NUMBER &&
        constant_evaluate(padding->array->file->syntax, span, &value) && value < INT32_MAX)
        return SAY("%u", (unsigned)value + padding->elements);
    const Meaning *macro = code_macro(proposer->code, span.end - 1);
    const char *weaker = "<< >> & | ^ ?";
    if (span_find(span, weaker) < span.end ||
        (macro && !token_is(macro->is.span.begin, "(") && span_find(macro->is.span, weaker) < macro->is.span.end))
        text = SAY("(%s)", text);
    return SAY(needs_brackets ? "(%s + %u)" : "%s + %u", text, padding->elements);
}

static PassageList find_uses(const Proposer *proposer, const Meaning *array)
{
    PassageList mentions = code_mentions(proposer->code, array->is.name->name->text), uses = {0};
    EACH (Passage, mention, mentions) {
        mention->function = mention->function ? mention->function : array->function; // in a macro
        if (mention->span.begin != array->is.name &&
            code_variable(proposer->code, mention, mention->span.begin) == array)
            PUSH(proposer->scratch, uses, *mention);
    }
    return uses;
}

// Its address is taken, or it goes to a cast or a macro, which may read it as a wider type.
static bool may_be_cast(const Code *code, const Token *name)
{
    return token_is(name - 1, "&") ||
           (token_in(name - 1, "( )") && (token_in(name - 2, "& >") || code_macro(code, name - 2)));
}

// Whether every use names one element, so that nothing can notice where the rows start.
static bool is_only_subscripted(const Padding *padding)
{
    EACH (const Passage, use, padding->uses) {
        const Token *at = use->span.end;
        uint32_t rank = 0;
        for (; token_opens(at, "["); at = token_next(at))
            rank++;
        if (rank < padding->array->is.variable->rank || may_be_cast(padding->proposer->code, use->span.begin))
            return false;
    }
    return true;
}

static bool pad_last_dimension(const Padding *padding)
{
    const Token *bracket = padding->array->is.name + 1;
    for (uint32_t i = 1; i < padding->array->is.variable->rank; i++)
        bracket = token_next(bracket);
    Span size = token_inside(bracket);
    if (size.begin == size.end)
        return false;
    token_over(padding->proposer, padding->array->file, size, plus(padding, size, false));
    token_trial(padding->proposer, padding->array->file, size,
                arena_format(padding->proposer->arena, "%d / sizeof(%s%s)", TRIAL_PITCH,
                             padding->array->is.variable->outline.type,
                             padding->array->is.variable->outline.is_pointer ? " *" : ""));
    return true;
}

// The constant that is multiplied in a subscript, such as the 32 of [row * 32 + column]. NULL unless there is just one.
static const Token *find_pitch(const Padding *padding, const Passage *use, int64_t *pitch)
{
    const Token *found = NULL, *bracket = use->span.end;
    if (!token_opens(bracket, "[") || bracket->partner - bracket > LONGEST_INDEX)
        return NULL;
    for (const Token *at = bracket + 1; at < bracket->partner; at = token_next(at)) {
        int64_t value = 0;
        if ((!token_is(at - 1, "*") && !token_is(at + 1, "*")) ||
            !code_evaluate(padding->proposer->code, passage_part(use, span_of(at)), &value) || value < 8 ||
            (*pitch && value != *pitch))
            continue;
        if (found && use != &padding->declaration)
            return NULL;
        found = at;
        *pitch = value;
    }
    return found;
}

static bool pad_flat_size(const Padding *padding, int64_t pitch)
{
    Proposer *proposer = padding->proposer;
    const Token *factor = find_pitch(padding, &padding->declaration, &pitch), *bracket = padding->array->is.name + 1;
    uint64_t elements = padding->array->is.variable->outline.elements;
    if (factor)
        token_over(proposer, padding->array->file, span_of(factor), plus(padding, span_of(factor), true));
    else if (elements && elements < INT32_MAX && elements % pitch == 0 && bracket->partner > bracket + 1)
        token_over(proposer, padding->array->file, token_inside(bracket),
                   SAY("%u * %u", (unsigned)(elements / pitch), (unsigned)pitch + padding->elements));
    else
        return false;
    return true;
}

// An array of one dimension whose every use spells out its rows.
static bool pad_flat(const Padding *padding)
{
    int64_t pitch = 0;
    EACH (const Passage, use, padding->uses)
        if (!find_pitch(padding, use, &pitch))
            return false;
    if (!pitch || !pad_flat_size(padding, pitch))
        return false;
    EACH (const Passage, use, padding->uses) {
        Span factor = span_of(find_pitch(padding, use, &pitch));
        token_over(padding->proposer, use->file, factor, plus(padding, factor, true));
    }
    return true;
}

// False if it was not padded. `is_safe` is only ever cleared.
static bool pad(Proposer *proposer, const Meaning *array, unsigned bytes, bool *is_safe)
{
    const Variable *variable = array->is.variable;
    uint64_t size = variable->type->size ? variable->type->size : BANK_BYTES;
    Padding padding = {proposer,
                       array,
                       {array->file, array->function, span_of(array->is.name)},
                       find_uses(proposer, array),
                       (unsigned)MAX(bytes / size, 1)};
    if (!(variable->rank > 1 ? pad_last_dimension(&padding) : pad_flat(&padding)))
        return false;
    *is_safe &= variable->rank > 1 && is_only_subscripted(&padding);
    return true;
}

static void offer_padded(Proposer *proposer, const Finding *finding, MeaningList arrays, unsigned bytes)
{
    StringList names = {0};
    bool is_safe = true;
    EACH (const Meaning *, array, arrays)
        if (pad(proposer, *array, bytes, &is_safe))
            names_add(proposer, &names, (*array)->is.name->name->text);
    const char *list = names_text(proposer, names);
    const char *doubt =
        SAY("No code reaches past the end of a row of %s, or relies on how the rows are aligned.", list);
    offer(proposer, finding,
          (Edit){.kind = "pad-shared",
                 .title = SAY("pad each row of %s%s", list, bytes == VECTOR_BYTES ? " by 16 bytes" : ""),
                 .assumption = is_safe ? NULL : doubt,
                 .unproven = doubt,
                 .choice = SAY("padding of %s", arrays.count ? arrays.items[0]->is.name->name->text : "")});
}

// One bank's width spreads a column best, but 16 bytes keep the rows fit for wide loads.
void propose_padding(Proposer *proposer, const Finding *finding)
{
    enum { MOST_ALONE = 2 };
    MeaningList trail = code_trail(proposer->code, code_blamed(proposer->code, finding, true)), arrays = {0};
    EACH (const Meaning *, meaning, trail) {
        const Variable *variable = (*meaning)->is.variable;
        if (variable && variable->outline.is_shared && variable->rank && !variable->is_extern &&
            arrays.count < MOST_ARRAYS)
            PUSH(proposer->scratch, arrays, *meaning);
    }
    for (uint32_t i = 0; i < arrays.count && arrays.count <= MOST_ALONE; i++)
        offer_padded(proposer, finding, (MeaningList){&arrays.items[i], 1, 1}, BANK_BYTES);
    offer_padded(proposer, finding, arrays, BANK_BYTES);
    offer_padded(proposer, finding, arrays, VECTOR_BYTES);
}
