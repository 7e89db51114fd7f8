// An instruction's 128 bits, and the patterns of forms.def that say what they mean.
//
// A pattern is the instruction's text with {fields} in it. A field names its kind, its first bit and its width:
//
//     {R24} {UR32:6} {P81} {UP81} {B16:4}  a register; all ones is RZ or PT
//     {UR40:8+1}                           the register after it
//     {-72} {~72} {!90} {|73}              that mark, if the bit is set
//     {w74}                                which halves of a pair are read
//     {x32:32} {s40:24}                    an unsigned or signed integer
//     {t16:8,34:48*4}                      a target, relative to the next instruction: two pieces, low first, times 4
//     {f32} {d32} {h48} {b48}              a float, a double's high word, a half, a bfloat16
//     {S32:6}                              the numbers of the bits that are set, in braces; nothing if none is
//     {m78:2=|.RM|?|.RZ}                   a modifier: its text for each value in turn, and ? where that is unknown
//     {_32:6}                              bits that the text does not show
//
// A closing ' marks a field that is never all ones in this form.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

typedef struct Word {
    uint64_t low, high;
} Word;

enum { MEANINGFUL_BITS = 105 }; // the rest tell the scheduler when to issue it

typedef enum FieldKind {
    FIELD_UNIFORM,
    FIELD_UNIFORM_PREDICATE,
    FIELD_REGISTER,
    FIELD_PREDICATE,
    FIELD_BARRIER,
    FIELD_MINUS,
    FIELD_TILDE,
    FIELD_NOT,
    FIELD_BAR,
    FIELD_SWIZZLE,
    FIELD_UNSIGNED,
    FIELD_SIGNED,
    FIELD_TARGET,
    FIELD_FLOAT,
    FIELD_DOUBLE,
    FIELD_HALF,
    FIELD_BFLOAT,
    FIELD_SET,
    FIELD_MODIFIER,
    FIELD_HIDDEN,
} FieldKind;

typedef struct Field {
    uint8_t kind;
    uint8_t first[2], width[2]; // of its pieces
    uint8_t scale, plus;
    bool is_never_full;
} Field;

static inline Word word_read(const uint8_t *bytes)
{
    Word word;
    memcpy(&word, bytes, sizeof word);
    word.high &= (UINT64_C(1) << (MEANINGFUL_BITS - 64)) - 1;
    return word;
}

// `width` is below 64.
static inline uint64_t word_bits(Word word, unsigned first, unsigned width)
{
    uint64_t bits = first >= 64 ? word.high >> (first - 64) : word.low >> first | word.high << 1 << (63 - first);
    return bits & ((UINT64_C(1) << width) - 1);
}

static inline uint64_t field_bits(const Field *field, Word word)
{
    uint64_t bits = word_bits(word, field->first[0], field->width[0]);
    return field->width[1] ? bits | word_bits(word, field->first[1], field->width[1]) << field->width[0] : bits;
}

// Reads the next field of a pattern, and moves past it. False at the end.
bool pattern_next_field(const char **at, Field *field);

// Whether the pattern has a text for each of the word's modifiers.
bool pattern_knows_modifiers(const char *pattern, Word word);

Word field_mask(const Field *field);

// A register in the numbering of instruction.h, or an integer. `next` is the offset of the next instruction.
int64_t field_integer(const Field *field, Word word, uint32_t next);
double field_real(const Field *field, Word word);

// The instruction as the listing parser reads it, without its guard.
void pattern_render(Text *out, const char *pattern, Word word, uint32_t next);
