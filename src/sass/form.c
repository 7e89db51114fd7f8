#include "sass/form.h"

#include <math.h>

#include "sass/instruction.h"

// In the order of FieldKind.
static const struct {
    const char *name;
    uint8_t width;
} kinds[] = {{"UR", 0}, {"UP", 3}, {"R", 8}, {"P", 3},  {"B", 0},  {"-", 1},  {"~", 1},  {"!", 1}, {"|", 1}, {"w", 2},
             {"x", 0},  {"s", 0},  {"t", 0}, {"f", 32}, {"d", 32}, {"h", 16}, {"b", 16}, {"S", 0}, {"m", 0}, {"_", 0}};

static uint8_t take_number(const char **at)
{
    unsigned number = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        number = 10 * number + (unsigned)(**at - '0');
    return (uint8_t)number;
}

static bool take(const char **at, char mark)
{
    return **at == mark && ++*at;
}

bool pattern_next_field(const char **at, Field *field)
{
    const char *next = strchr(*at, '{');
    while (next && next[1] >= '0' && next[1] <= '9') // a literal set, such as DEPBAR's {1,2}
        next = strchr(next + 1, '{');
    if (!next)
        return false;
    next++;
    *field = (Field){0};
    while (field->kind < FIELD_HIDDEN &&
           (*next != *kinds[field->kind].name || !starts_with(next, kinds[field->kind].name)))
        field->kind++;
    next += strlen(kinds[field->kind].name);
    for (int piece = 0; piece < 2 && (!piece || take(&next, ',')); piece++) {
        field->first[piece] = take_number(&next);
        field->width[piece] = take(&next, ':') ? take_number(&next) : kinds[field->kind].width;
    }
    field->scale = take(&next, '*') ? take_number(&next) : 1;
    field->plus = take(&next, '+') ? take_number(&next) : 0;
    field->is_never_full = take(&next, '\'');
    *at = (field->kind == FIELD_MODIFIER ? strchr(next, '}') : next) + 1;
    return true;
}

// `end` is where the field's own text ends. The modifier runs up to a bar or a brace; NULL if it is unknown.
static const char *modifier_of(const Field *field, const char *end, Word word)
{
    const char *at = end;
    while (at[-1] != '=')
        at--;
    for (uint64_t value = field_bits(field, word); value && at < end; at++)
        value -= *at == '|';
    return at < end && *at != '?' ? at : NULL;
}

bool pattern_knows_modifiers(const char *pattern, Word word)
{
    Field field;
    while (pattern_next_field(&pattern, &field))
        if (field.kind == FIELD_MODIFIER && !modifier_of(&field, pattern, word))
            return false;
    return true;
}

Word field_mask(const Field *field)
{
    Word mask = {0};
    for (int piece = 0; piece < 2; piece++) {
        uint64_t ones = (UINT64_C(1) << field->width[piece]) - 1;
        unsigned first = field->first[piece];
        mask.low |= first < 64 ? ones << first : 0;
        mask.high |= first < 64 ? ones >> 1 >> (63 - first) : ones << (first - 64);
    }
    return mask;
}

int64_t field_integer(const Field *field, Word word, uint32_t next)
{
    uint64_t bits = field_bits(field, word), top = UINT64_C(1) << (field->width[0] + field->width[1] - 1);
    switch (field->kind) {
    case FIELD_UNIFORM: return bits == 2 * top - 1 ? REG_URZ : (int64_t)MIN(REG_UR0 + bits + field->plus, REG_URZ);
    case FIELD_UNIFORM_PREDICATE: return REG_UP0 + (int64_t)bits;
    case FIELD_PREDICATE: return REG_P0 + (int64_t)bits;
    case FIELD_SIGNED: return (int64_t)((bits ^ top) - top) * field->scale;
    case FIELD_TARGET: return (int64_t)((bits ^ top) - top) * field->scale + next;
    default: return (int64_t)bits * field->scale;
    }
}

static double half_value(uint64_t bits)
{
    int exponent = bits >> 10 & 31;
    double fraction = (double)(bits & 1023);
    double size =
        exponent == 31 ? (fraction ? NAN : INFINITY) : ldexp(fraction + 1024 * !!exponent, MAX(exponent, 1) - 25);
    return bits >> 15 ? -size : size;
}

double field_real(const Field *field, Word word)
{
    uint64_t bits = field_bits(field, word), wide = bits << 32;
    uint32_t narrow = (uint32_t)(field->kind == FIELD_BFLOAT ? bits << 16 : bits);
    float single;
    double real;
    memcpy(&single, &narrow, sizeof single);
    memcpy(&real, &wide, sizeof real);
    real = field->kind == FIELD_HALF ? half_value(bits) : field->kind == FIELD_DOUBLE ? real : single;
    return isnan(real) ? copysign(NAN, real) : real; // a listing does not show the payload
}

static void render_register(Text *out, const Field *field, int64_t reg)
{
    int64_t first = field->kind == FIELD_UNIFORM ? REG_UR0 : field->kind == FIELD_REGISTER ? REG_R0 : reg & ~7;
    if (register_is_fixed((uint16_t)reg))
        text_format(out, "%s%c", kinds[field->kind].name, register_is_predicate((uint16_t)reg) ? 'T' : 'Z');
    else
        text_format(out, "%s%d", kinds[field->kind].name, (int)(reg - first));
}

static void render_real(Text *out, double real)
{
    if (isfinite(real))
        text_format(out, "%.20g", real);
    else
        text_format(out, "%c%s", signbit(real) ? '-' : '+', isnan(real) ? "QNAN" : "INF");
}

static void render_set(Text *out, const Field *field, int64_t set)
{
    for (int bit = field->width[0]; bit-- > 0;)
        if (set >> bit & 1)
            text_format(out, "%c%d", set >> bit > 1 ? ',' : '{', bit);
    text_add(out, set ? "}" : "");
}

static void render_field(Text *out, const Field *field, Word word, uint32_t next)
{
    int64_t value = field_integer(field, word, next);
    bool is_negative = field->kind == FIELD_SIGNED && value < 0;
    if (field->kind < FIELD_BARRIER)
        render_register(out, field, value);
    else if (field->kind == FIELD_BARRIER)
        text_format(out, "B%d", (int)value);
    else if (field->kind <= FIELD_BAR)
        text_add(out, value ? kinds[field->kind].name : "");
    else if (field->kind == FIELD_SWIZZLE)
        text_add(out, (const char *[]){"", ".F32", ".H0_H0", ".H1_H1"}[value & 3]);
    else if (field->kind <= FIELD_SIGNED)
        text_format(out, is_negative ? "-0x%lx" : "0x%lx", is_negative ? 0 - (uint64_t)value : (uint64_t)value);
    else if (field->kind == FIELD_TARGET)
        text_format(out, "`(0x%04x)", (uint32_t)value);
    else if (field->kind == FIELD_SET)
        render_set(out, field, value);
    else if (field->kind < FIELD_SET)
        render_real(out, field_real(field, word));
}

void pattern_render(Text *out, const char *pattern, Word word, uint32_t next)
{
    Field field;
    for (const char *at = pattern; pattern_next_field(&at, &field); pattern = at) {
        const char *open = memrchr(pattern, '{', (size_t)(at - pattern));
        text_add_bytes(out, pattern, (size_t)(open - pattern));
        const char *modifier = field.kind == FIELD_MODIFIER ? modifier_of(&field, at, word) : NULL;
        if (modifier)
            text_add_bytes(out, modifier, strcspn(modifier, "|}"));
        else
            render_field(out, &field, word, next);
    }
    text_add(out, pattern);
    for (char *zero; out->data && (zero = strstr(out->data, "+0x0]")); out->size -= strlen("+0x0"))
        memmove(zero, zero + strlen("+0x0"), strlen(zero + strlen("+0x0")) + 1);
    for (char *zero; out->data && (zero = strstr(out->data, "tmem[0x0]"));) // known only by its text
        memcpy(zero + strlen("tmem["), (char[]){'U', 'R', 'Z'}, strlen("0x0"));
}
