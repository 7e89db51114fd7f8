#include "sass/operand_text.h"

#include <ctype.h>
#include <math.h>

static bool take(const char **at, const char *word)
{
    if (**at != *word || !starts_with(*at, word))
        return false;
    *at += strlen(word);
    return true;
}

static size_t word_size(const char *at)
{
    size_t size = 0;
    while (isalnum((unsigned char)at[size]) || at[size] == '_')
        size++;
    return size;
}

// To the end of the operand, over anything in brackets.
static void skip_rest(const char **at)
{
    for (int depth = 0; **at && (depth > 0 || (**at != ',' && **at != ' ')); ++*at)
        depth += !!strchr("([{", **at) - !!strchr(")]}", **at);
}

static bool take_register(const char **at, uint16_t *reg)
{
    static const struct {
        const char *prefix;
        char fixed;
        uint16_t first, last;
    } files[] = {{"R", 'Z', REG_R0, REG_RZ},
                 {"UR", 'Z', REG_UR0, REG_URZ},
                 {"P", 'T', REG_P0, REG_PT},
                 {"UP", 'T', REG_UP0, REG_UPT}};

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *next = *at;
        if (!take(&next, files[i].prefix) || (*next != files[i].fixed && !isdigit((unsigned char)*next)))
            continue;
        unsigned long number = *next == files[i].fixed ? UINT16_MAX : strtoul(next, NULL, 10);
        *reg = (uint16_t)(files[i].first + MIN(number, (unsigned long)(files[i].last - files[i].first)));
        *at = next + word_size(next);
        return true;
    }
    return false;
}

static bool take_integer(const char **at, int64_t *value)
{
    const char *digits = *at + (**at == '-');
    if (!starts_with(digits, "0x"))
        return false;
    char *end = NULL;
    uint64_t magnitude = strtoull(digits, &end, 16);
    *value = (int64_t)(digits == *at ? magnitude : 0 - magnitude);
    *at = end;
    return true;
}

static void read_suffixes(const char **at, Operand *operand)
{
    static const char *const parts[] = {
        [PART_H0] = "H0", [PART_H1] = "H1", [PART_H0_H0] = "H0_H0", [PART_H1_H1] = "H1_H1",
        [PART_B0] = "B0", [PART_B1] = "B1", [PART_B2] = "B2",       [PART_B3] = "B3"};
    while (take(at, "|") || **at == '.') {
        if (!take(at, ".") || take(at, "reuse"))
            continue;
        size_t size = word_size(*at);
        operand->part = PART_OTHER;
        for (unsigned part = PART_H0; part < PART_OTHER; part++)
            if (strlen(parts[part]) == size && starts_with(*at, parts[part]))
                operand->part = part;
        *at += size;
    }
}

// The sum between brackets, such as "R2.X4+UR4+0x10]". Width 0 stands for "as the opcode implies".
static void read_address(const char **at, Operand *operand)
{
    while (**at && !take(at, "]")) {
        uint16_t reg = REG_RZ;
        if (take_register(at, &reg) && !register_is_predicate(reg))
            *(reg >= REG_UR0 && operand->kind == OPERAND_MEMORY ? &operand->uniform : &operand->reg) = reg;
        else if (take(at, ".64"))
            operand->width = 2;
        else if (take(at, ".U32"))
            operand->width = 1;
        else if (take(at, ".X"))
            operand->scale = (uint8_t)strtoul(*at, NULL, 10);
        else if (take(at, "`(") || take(at, "32@")) // a symbol's name, perhaps with an offset after it
            *at += strcspn(*at, " ]");
        else if (!take_integer(at, &operand->value) && **at && **at != ']')
            ++*at;
    }
}

static void read_constant(const char **at, Operand *operand)
{
    int64_t bank = BANK_USER; // before linking, a variable's name stands for its bank and offset
    operand->kind = OPERAND_CONSTANT;
    if (take_integer(at, &bank) && !take(at, "]["))
        take(at, "] [");
    read_address(at, operand);
    operand->reg = operand->reg == REG_URZ ? REG_RZ : operand->reg;
    operand->bank = (uint8_t)bank;
}

static SpecialRegister special_named(const char *name, size_t size)
{
    static const char *const names[] = {[SR_ZERO] = "SRZ",
                                        [SR_LANE] = "SR_LANEID",
                                        [SR_THREAD_X] = "SR_TID.X",
                                        [SR_THREAD_Y] = "SR_TID.Y",
                                        [SR_THREAD_Z] = "SR_TID.Z",
                                        [SR_BLOCK_X] = "SR_CTAID.X",
                                        [SR_BLOCK_Y] = "SR_CTAID.Y",
                                        [SR_BLOCK_Z] = "SR_CTAID.Z",
                                        [SR_BLOCK_IN_CLUSTER] = "SR_CgaCtaId",
                                        [SR_SHARED_WINDOW] = "SR_SWINHI",
                                        [SR_CLOCK] = "SR_CLOCKLO"};
    for (size_t i = SR_ZERO; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == size && starts_with(name, names[i]))
            return (SpecialRegister)i;
    return SR_OTHER;
}

static void read_label(const char **at, const Map *labels, Operand *operand)
{
    uint32_t own = starts_with(*at, "0x") ? (uint32_t)strtoul(*at, NULL, 16) : 0;
    const uint32_t *offset = labels ? map_get(labels, *at, strcspn(*at, ")")) : &own;
    operand->kind = offset ? OPERAND_TARGET : OPERAND_RELOCATED;
    operand->value = offset ? *offset : 0;
    *at -= strlen("(");
}

static bool take_real(const char **at, double *real)
{
    const char *name = *at + (**at == '-' || **at == '+');
    if (starts_with(name, "QNAN") || starts_with(name, "SNAN")) {
        *real = **at == '-' ? -NAN : NAN;
        return true;
    }
    char *end = NULL;
    double number = strtod(*at, &end);
    if (end == *at || !strchr(", ", *end))
        return false;
    *real = number;
    return true;
}

static void read_value(const char **at, const Map *labels, Operand *operand)
{
    const char *start = *at;
    if (take_register(at, &operand->reg)) {
        operand->kind = register_is_predicate(operand->reg) ? OPERAND_PREDICATE : OPERAND_REGISTER;
    } else if (take(at, "c[")) {
        read_constant(at, operand);
    } else if (take(at, "`(")) {
        read_label(at, labels, operand);
    } else if (take(at, "32@")) {
        operand->kind = OPERAND_RELOCATED;
        operand->value = starts_with(*at, "hi");
    } else if (take(at, "PR") || take(at, "UPR")) {
        operand->kind = OPERAND_PREDICATES;
        operand->reg = *start == 'U' ? REG_UP0 : REG_P0;
    } else if (**at == '[' || starts_with(*at, "desc[")) {
        *at += strcspn(*at, "[") + 1;
        if (*start == 'd' && strstr(*at, "]["))
            *at = strstr(*at, "][") + 2;
        *operand = (Operand){.kind = OPERAND_MEMORY, .reg = REG_RZ, .uniform = REG_URZ, .scale = 1};
        read_address(at, operand);
    } else {
        skip_rest(at);
        size_t size = (size_t)(*at - start);
        SpecialRegister special = special_named(start, size);
        operand->kind = starts_with(start, "SR") ? OPERAND_SPECIAL : OPERAND_OTHER;
        operand->value = special ? special : (int64_t)(hash_bytes(start, size, 0) >> 33 | 1 << 8);
    }
}

Operand operand_parse(const char **at, const Map *labels)
{
    const char *start = *at;
    Operand operand = {.width = 1, .reg = REG_RZ, .uniform = REG_URZ};
    if (take_integer(at, &operand.value)) {
        operand.kind = OPERAND_INTEGER;
    } else if (take_real(at, &operand.real)) {
        operand.kind = OPERAND_FLOAT;
    } else {
        operand.negated = take(at, "-");
        operand.inverted = take(at, "~") || take(at, "!");
        operand.absolute = take(at, "|");
        read_value(at, labels, &operand);
        read_suffixes(at, &operand);
    }
    skip_rest(at);
    *at += *at == start && **at;
    return operand;
}
