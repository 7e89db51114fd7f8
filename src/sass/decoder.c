// The listing parser alone says what an instruction's text means. So a form is rendered and parsed once, and then again
// with each field changed, which shows the member of an operand that the field fills. Decoding only fills those.
#include "sass/decoder.h"

#include <pthread.h>
#include <stdatomic.h>

#include "sass/form.h"
#include "sass/listing.h"

enum { T = 1, A = 2, L = 4, H = 8, B = 16, C = 32, R = 64, G = 128, FAMILY_COUNT = 8 }; // as forms.def names them
typedef enum Guard { P, U, N } Guard;
enum { OPCODE_BITS = 12, GUARD_FIRST = 12, GUARD_WIDTH = 4, ALWAYS = 7, OPERANDS_AT_ONCE = 512, USUAL_OPERANDS = 6 };

typedef struct Form {
    uint8_t families, guard;
    Word bits;
    const char *pattern;
} Form;

static const Form forms[] = {
#define FORM(families, guard, high, low, pattern) {families, guard, {low, high}, pattern},
#include "sass/forms.def"
};

typedef enum FormMember {
    MEMBER_NONE,
    MEMBER_REG,
    MEMBER_UNIFORM,
    MEMBER_BANK,
    MEMBER_VALUE,
    MEMBER_REAL,
    MEMBER_NEGATED,
    MEMBER_INVERTED,
    MEMBER_ABSOLUTE,
    MEMBER_PART,
    MEMBER_TEXT, // of an operand that is known only by a hash of its text
} FormMember;

typedef struct FormSlot {
    Field field;
    uint8_t operand, member;
} FormSlot;

// Most fields just count: each step of one adds the same to one of the operands' 64-bit words. That needs no branch.
typedef struct Counter {
    uint32_t mask, sign;
    uint8_t half, shift, word;
    uint64_t step;
} Counter;

// A form with one choice of its modifiers.
typedef struct Prototype {
    Form form;
    _Atomic(struct Prototype *) next;
    Instruction instruction;
    Operand operands[MAX_OPERANDS]; // its own, and then zeros
    unsigned accumulators;
    bool needs_text, is_complete;
    uint16_t wide; // a bit for each operand of several registers
    LIST(Counter) counters;
    LIST(FormSlot) slots; // the other fields
} Prototype;

typedef struct FormRow {
    Word mask, bits, modifiers;
    const Form *form;
    LIST(Word) never_full;
    _Atomic(Prototype *) prototypes; // each made when first needed
} FormRow;

typedef struct Rows {
    uint32_t count;
    FormRow items[];
} Rows;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena tables; // under the lock; lives as long as the program
static _Atomic(Rows *) rows_by_opcode[FAMILY_COUNT][1 << OPCODE_BITS];

static int family_of(unsigned sm)
{
    static const uint16_t ranges[FAMILY_COUNT][2] = {{75, 75},   {80, 88},   {89, 89},   {90, 90},
                                                     {100, 100}, {101, 110}, {107, 107}, {120, 121}};
    for (int family = FAMILY_COUNT; family-- > 0;) // backwards, as sm_107 lies in the range before it
        if (sm >= ranges[family][0] && sm <= ranges[family][1])
            return family;
    return -1;
}

static void fill_row(FormRow *row, const Form *form)
{
    row->form = form;
    row->bits = form->bits;
    row->mask = (Word){UINT64_MAX, UINT64_MAX};
    if (form->guard == N)
        row->bits.low |= ALWAYS << GUARD_FIRST;
    else
        row->mask.low &= ~(((UINT64_C(1) << GUARD_WIDTH) - 1) << GUARD_FIRST);
    Field field;
    for (const char *at = form->pattern; pattern_next_field(&at, &field);) {
        Word mask = field_mask(&field);
        row->mask = (Word){row->mask.low & ~mask.low, row->mask.high & ~mask.high};
        if (field.kind == FIELD_MODIFIER)
            row->modifiers = (Word){row->modifiers.low | mask.low, row->modifiers.high | mask.high};
        if (field.is_never_full)
            PUSH(&tables, row->never_full, mask);
    }
}

// The table keeps each opcode's forms together.
static Rows *make_rows(int family, uint64_t opcode)
{
    const Form *first = forms, *end = forms + COUNT_OF(forms);
    while (first < end && word_bits(first->bits, 0, OPCODE_BITS) != opcode)
        first++;
    size_t count = 0;
    while (first + count < end && word_bits(first[count].bits, 0, OPCODE_BITS) == opcode)
        count++;
    Rows *rows = arena_alloc(&tables, 1, sizeof(Rows) + count * sizeof(FormRow));
    for (const Form *form = first; form < first + count; form++)
        if (form->families >> family & 1)
            fill_row(&rows->items[rows->count++], form);
    return rows;
}

static bool matches(const FormRow *row, Word word)
{
    if ((word.high & row->mask.high) != row->bits.high || (word.low & row->mask.low) != row->bits.low)
        return false;
    EACH (const Word, mask, row->never_full)
        if ((word.low & mask->low) == mask->low && (word.high & mask->high) == mask->high)
            return false;
    return true;
}

static Instruction parse_form(Arena *arena, const Form *form, Word word, uint32_t next, unsigned *accumulators)
{
    Text text = {.arena = arena};
    pattern_render(&text, form->pattern, word, next);
    return listing_parse_line(arena, text.data, NULL, accumulators);
}

static FormMember member_that_differs(const Operand *a, const Operand *b)
{
    if (a->kind == OPERAND_OTHER || a->kind == OPERAND_SPECIAL)
        return a->value != b->value ? MEMBER_TEXT : MEMBER_NONE;
    return a->reg != b->reg             ? MEMBER_REG
           : a->uniform != b->uniform   ? MEMBER_UNIFORM
           : a->bank != b->bank         ? MEMBER_BANK
           : a->negated != b->negated   ? MEMBER_NEGATED
           : a->inverted != b->inverted ? MEMBER_INVERTED
           : a->absolute != b->absolute ? MEMBER_ABSOLUTE
           : a->part != b->part         ? MEMBER_PART
           : a->value == b->value       ? MEMBER_NONE
           : a->kind == OPERAND_FLOAT   ? MEMBER_REAL
                                        : MEMBER_VALUE;
}

static bool add_counter(Prototype *prototype, Field field, uint8_t operand, const Operand *changed)
{
    enum { WORDS = sizeof(Operand) / sizeof(uint64_t) };
    unsigned first = field.first[0], width = field.width[0];
    if (field.kind == FIELD_UNIFORM || field.kind == FIELD_SWIZZLE || field.kind > FIELD_SIGNED || field.width[1] ||
        width > 32 || first % 64 + width > 64)
        return false;
    uint64_t before[WORDS], after[WORDS];
    memcpy(before, &prototype->instruction.operands[operand], sizeof before);
    memcpy(after, changed, sizeof after);
    uint8_t word = before[0] == after[0];
    PUSH(&tables, prototype->counters,
         (Counter){UINT32_MAX >> (32 - width), field.kind == FIELD_SIGNED && width > 1 ? 1U << (width - 1) : 0,
                   first / 64, first % 64, WORDS * operand + word, after[word] - before[word]});
    return true;
}

// A part of a pattern that ends with a field.
typedef struct PatternPiece {
    Field field;
    const char *pattern, *text;
} PatternPiece;
typedef LIST(PatternPiece) PatternPieces;

// Only the piece's own field changes, as another may read the same bits. `rest` is the pattern after the last piece.
static void add_slot(Prototype *prototype, PatternPieces pieces, const PatternPiece *own, const char *rest,
                     Arena *scratch)
{
    Field field = own->field;
    Word changed = prototype->form.bits;
    *(field.first[0] < 64 ? &changed.low : &changed.high) |= UINT64_C(1) << field.first[0] % 64;
    Text text = {.arena = scratch};
    EACH (const PatternPiece, piece, pieces)
        if (piece == own)
            pattern_render(&text, piece->pattern, changed, 0);
        else
            text_add(&text, piece->text);
    pattern_render(&text, rest, changed, 0);
    unsigned accumulators = 0;
    Instruction other = listing_parse_line(scratch, text.data, NULL, &accumulators);
    prototype->needs_text |= other.operand_count != prototype->instruction.operand_count;
    for (uint8_t i = 0; i < prototype->instruction.operand_count && i < other.operand_count; i++) {
        FormMember member = member_that_differs(&prototype->instruction.operands[i], &other.operands[i]);
        bool is_text = member == MEMBER_TEXT && field.kind != FIELD_BARRIER;
        if (!member || (!is_text && member != MEMBER_REAL && add_counter(prototype, field, i, &other.operands[i])))
            continue;
        prototype->needs_text |= member == MEMBER_TEXT;
        PUSH(&tables, prototype->slots, (FormSlot){field, i, member});
    }
}

static void complete_prototype(Prototype *prototype)
{
    Instruction *in = &prototype->instruction;
    if (prototype->needs_text || instruction_has_varying_widths(in, prototype->accumulators))
        return;
    instruction_complete(in, 0);
    prototype->is_complete = true;
    for (unsigned i = 0; i < in->operand_count; i++)
        prototype->wide |= (in->operands[i].width > 1) << i;
}

static Prototype *make_prototype(Form form)
{
    Arena scratch = {0};
    Prototype *prototype = NEW(&tables, Prototype);
    prototype->form = form;
    prototype->instruction = parse_form(&tables, &form, form.bits, 0, &prototype->accumulators);
    PatternPieces pieces = {0};
    Field field;
    const char *rest = form.pattern;
    for (const char *start = rest; pattern_next_field(&rest, &field); start = rest) {
        const char *pattern = arena_copy(&scratch, start, (size_t)(rest - start));
        Text text = {.arena = &scratch};
        pattern_render(&text, pattern, form.bits, 0);
        PUSH(&scratch, pieces, (PatternPiece){field, pattern, text_string(&text)});
    }
    EACH (const PatternPiece, piece, pieces)
        if (piece->field.kind != FIELD_MODIFIER)
            add_slot(prototype, pieces, piece, rest, &scratch);
    arena_free(&scratch);
    complete_prototype(prototype);
    for (unsigned i = 0; i < prototype->instruction.operand_count; i++)
        prototype->operands[i] = prototype->instruction.operands[i];
    return prototype;
}

// NULL if the row lacks one of the word's modifiers.
static const Prototype *prototype_of(FormRow *row, Word word)
{
    Form form = *row->form;
    form.bits.low |= word.low & row->modifiers.low;
    form.bits.high |= word.high & row->modifiers.high;
    for (_Atomic(Prototype *) *link = &row->prototypes;; link = &(*link)->next) {
        if (!*link) {
            if (!pattern_knows_modifiers(form.pattern, word))
                return NULL;
            pthread_mutex_lock(&lock);
            if (!*link)
                *link = make_prototype(form);
            pthread_mutex_unlock(&lock);
        }
        const Prototype *prototype = *link;
        if (prototype->form.bits.low == form.bits.low && prototype->form.bits.high == form.bits.high)
            return prototype;
    }
}

static const Prototype *find_prototype(int family, Word word)
{
    uint64_t opcode = word_bits(word, 0, OPCODE_BITS);
    Rows *rows = rows_by_opcode[family][opcode];
    if (!rows) {
        pthread_mutex_lock(&lock);
        if (!(rows = rows_by_opcode[family][opcode]))
            rows_by_opcode[family][opcode] = rows = make_rows(family, opcode);
        pthread_mutex_unlock(&lock);
    }
    const Prototype *prototype = NULL;
    for (FormRow *row = rows->items; !prototype && row < rows->items + rows->count; row++)
        prototype = matches(row, word) ? prototype_of(row, word) : NULL;
    return prototype;
}

static void fill_slot(const FormSlot *slot, Word word, uint32_t next, Operand *operand)
{
    int64_t value = field_integer(&slot->field, word, next);
    switch (slot->member) {
    case MEMBER_REG: operand->reg = (uint16_t)value; break;
    case MEMBER_UNIFORM: operand->uniform = (uint16_t)value; break;
    case MEMBER_BANK: operand->bank = (uint8_t)value; break;
    case MEMBER_VALUE: operand->value = slot->field.kind == FIELD_TARGET ? (uint32_t)value : value; break;
    case MEMBER_REAL: operand->real = field_real(&slot->field, word); break;
    case MEMBER_NEGATED: operand->negated = value; break;
    case MEMBER_INVERTED: operand->inverted = value; break;
    case MEMBER_ABSOLUTE: operand->absolute = value; break;
    case MEMBER_PART: operand->part = (Part[]){PART_ALL, PART_OTHER, PART_H0_H0, PART_H1_H1}[value & 3]; break;
    }
}

typedef struct Decoding {
    Arena *arena;
    int family;
    bool wants_text;
    Operand *spare, *spare_end;
} Decoding;

static void instantiate(Decoding *decoding, const Prototype *prototype, Word word, uint32_t next, Instruction *in)
{
    *in = prototype->instruction;
    if (decoding->spare_end - decoding->spare < MAX_OPERANDS) {
        decoding->spare = NEW_ARRAY(decoding->arena, Operand, OPERANDS_AT_ONCE);
        decoding->spare_end = decoding->spare + OPERANDS_AT_ONCE;
    }
    in->operands = decoding->spare;
    decoding->spare += in->operand_count;
    memcpy(in->operands, prototype->operands, USUAL_OPERANDS * sizeof(Operand)); // a fixed size needs no branch
    if (in->operand_count > USUAL_OPERANDS)
        memcpy(in->operands, prototype->operands, sizeof prototype->operands);
    const uint64_t halves[] = {word.low, word.high};
    EACH (const Counter, counter, prototype->counters) {
        char *place = (char *)in->operands + counter->word * sizeof(uint64_t);
        uint64_t sum = 0,
                 count = ((halves[counter->half] >> counter->shift & counter->mask) ^ counter->sign) - counter->sign;
        memcpy(&sum, place, sizeof sum);
        sum += count * counter->step;
        memcpy(place, &sum, sizeof sum);
    }
    EACH (const FormSlot, slot, prototype->slots)
        fill_slot(slot, word, next, &in->operands[slot->operand]);
    for (unsigned wide = prototype->wide; wide; wide &= wide - 1)
        operand_clip_width(&in->operands[__builtin_ctz(wide)]);
}

static const char *text_of(Arena *arena, const Form *form, Word word, uint32_t next)
{
    Text text = {.arena = arena};
    if (word_bits(word, GUARD_FIRST, GUARD_WIDTH) != ALWAYS)
        pattern_render(&text, form->guard == U ? "@{!15}{UP12} " : "@{!15}{P12} ", word, next);
    pattern_render(&text, form->pattern, word, next);
    return text.data;
}

static void decode(Decoding *decoding, Word word, uint32_t offset, Instruction *in)
{
    const Prototype *prototype = decoding->family < 0 ? NULL : find_prototype(decoding->family, word);
    uint32_t next = offset + INSTRUCTION_BYTES;
    if (!prototype) {
        *in = instruction_unknown(offset, (uint32_t)hash_bytes(&word, sizeof word, 0));
        return;
    }
    const Form *form = &prototype->form;
    unsigned accumulators = prototype->accumulators;
    if (prototype->needs_text)
        *in = parse_form(decoding->arena, form, word, next, &accumulators);
    else
        instantiate(decoding, prototype, word, next, in);
    in->offset = offset;
    in->guard = (uint16_t)(word_bits(word, GUARD_FIRST, GUARD_WIDTH) == ALWAYS
                               ? REG_PT
                               : (form->guard == U ? REG_UP0 : REG_P0) + word_bits(word, GUARD_FIRST, GUARD_WIDTH - 1));
    in->guard_inverted = word_bits(word, GUARD_FIRST + GUARD_WIDTH - 1, 1);
    in->text = decoding->wants_text || in->opcode == OP_UNKNOWN ? text_of(decoding->arena, form, word, next) : NULL;
    if (!prototype->is_complete)
        instruction_complete(in, accumulators);
}

uint32_t decoder_read(Arena *arena, unsigned sm, Bytes code, bool wants_text, InstructionList *out)
{
    Decoding decoding = {arena, family_of(sm), wants_text, NULL, NULL};
    uint32_t count = (uint32_t)(code.size / INSTRUCTION_BYTES), unknown = 0;
    if (out->capacity - out->count < count) {
        out->capacity = MAX(out->count + count, 2 * out->count);
        Instruction *items = NEW_ARRAY(arena, Instruction, out->capacity);
        out->items = out->count ? memcpy(items, out->items, out->count * sizeof *items) : items;
    }
    for (uint32_t offset = 0; count--; offset += INSTRUCTION_BYTES) {
        decode(&decoding, word_read(code.data + offset), offset, &out->items[out->count++]);
        unknown += LAST(*out).opcode == OP_UNKNOWN && !LAST(*out).text;
    }
    return unknown;
}
