// Every row of the decoder's table, with its fields at their extremes.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // cmocka's own

#include "sass/decoder.h"
#include "sass/form.h"

enum { UNGUARDED = 7 << 12 };

static const struct {
    Word bits;
    const char *pattern;
} forms[] = {
#define FORM(families, guard, high, low, pattern) {{(low) | UNGUARDED, high}, pattern},
#include "sass/forms.def"
};

static void fields_fit_their_words(void **state)
{
    (void)state;
    Field field;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        for (const char *at = forms[i].pattern; pattern_next_field(&at, &field);) {
            assert_in_range(field.width[0], 1, 63);
            assert_in_range(field.width[0] + field.width[1], 1, 64);
            assert_in_range(MAX(field.first[0] + field.width[0], field.first[1] + field.width[1]), 1, 128);
        }
    }
}

// A mark inside a register's bits was placed by chance.
static void fields_share_all_their_bits_or_none(void **state)
{
    (void)state;
    Field one, other;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        for (const char *at = forms[i].pattern; pattern_next_field(&at, &one);) {
            for (const char *rest = at; pattern_next_field(&rest, &other);) {
                Word a = field_mask(&one), b = field_mask(&other);
                assert_true(!(a.low & b.low || a.high & b.high) || (a.low == b.low && a.high == b.high));
            }
        }
    }
}

static Word with_field(Word word, const Field *field, uint64_t value)
{
    for (int piece = 0; piece < 2; piece++)
        for (unsigned bit = field->first[piece]; bit < field->first[piece] + field->width[piece]; bit++, value >>= 1)
            *(bit < 64 ? &word.low : &word.high) |= (value & 1) << bit % 64;
    return word;
}

// Gives each modifier its first known value.
static Word with_known_modifiers(Word word, const char *pattern)
{
    Field field;
    for (const char *at = pattern, *start = at; pattern_next_field(&at, &field); start = at) {
        if (field.kind != FIELD_MODIFIER)
            continue;
        unsigned value = 0;
        for (const char *text = strchr(start, '=') + 1; *text == '?'; text += strlen("?|"))
            value++;
        word = with_field(word, &field, value);
    }
    return word;
}

static void a_modifier_is_its_text_or_unknown(void **state)
{
    (void)state;
    static const char pattern[] = "FADD{m80:1=|.FTZ}{m77:1,84:2=|?|.RZ|.SAT} {R16}";
    static const char *const texts[] = {"FADD.FTZ R3", NULL, "FADD.FTZ.RZ R3", "FADD.FTZ.SAT R3", NULL, NULL};
    Field field = {.first = {77, 84}, .width = {1, 2}};
    Arena arena = {0};
    for (unsigned value = 0; value < COUNT_OF(texts); value++) {
        Word word = with_field((Word){3 << 16, 1 << (80 - 64)}, &field, value);
        Text text = {.arena = &arena};
        pattern_render(&text, pattern, word, 0);
        assert_int_equal(pattern_knows_modifiers(pattern, word), texts[value] != NULL);
        if (texts[value])
            assert_string_equal(text.data, texts[value]);
    }
    arena_free(&arena);
}

static void each_form_decodes_with_its_fields_empty_and_survives_them_full(void **state)
{
    (void)state;
    static const unsigned sms[] = {75, 80, 86, 89, 90, 100, 103, 107, 110, 120, 121};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        Arena arena = {0};
        Word words[] = {with_known_modifiers(forms[i].bits, forms[i].pattern), forms[i].bits};
        Field field;
        for (const char *at = forms[i].pattern; pattern_next_field(&at, &field);)
            words[1] = (Word){words[1].low | field_mask(&field).low, words[1].high | field_mask(&field).high};
        InstructionList code = {0};
        for (size_t sm = 0; sm < COUNT_OF(sms) && !(code.count && code.items[0].text); sm++) {
            code.count = 0;
            decoder_read(&arena, sms[sm], (Bytes){(const uint8_t *)words, sizeof words}, true, &code);
        }
        assert_non_null(code.items[0].text);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_fit_their_words),
        cmocka_unit_test(fields_share_all_their_bits_or_none),
        cmocka_unit_test(a_modifier_is_its_text_or_unknown),
        cmocka_unit_test(each_form_decodes_with_its_fields_empty_and_survives_them_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
