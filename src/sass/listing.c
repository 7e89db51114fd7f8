#include "sass/listing.h"

#include <ctype.h>
#include <math.h>

// Reads one operand as nvdisasm prints it.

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
    take(at, "idesc[");                                           // the shape of a tcgen05.mma, in a plain register
    if (take(at, "gdesc[") && take_register(at, &operand->reg)) { // matrices in shared memory
        const char *options = *at;                                // such as "].tnspB"
        skip_rest(at);
        operand->kind = OPERAND_REGISTER;
        operand->value = (int64_t)(hash_bytes(options, (size_t)(*at - options), 0) >> 1);
    } else if (take_register(at, &operand->reg)) {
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
    } else if (**at == 'B' && isdigit((unsigned char)(*at)[1])) { // a convergence barrier
        operand->value = 1 + (uint8_t)strtoul(*at + 1, NULL, 10);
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

// Moves `*at` past the operand, by one character at least. `labels` maps a label to a pointer to its uint32_t offset.
static Operand operand_parse(const char **at, const Map *labels)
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

// Instructions and sections.

struct Listing {
    Map sections; // name to Bytes
};

// Takes the next line off the text, without its indentation and line end.
static Bytes take_line(Bytes *text)
{
    const uint8_t *end = memchr(text->data, '\n', text->size);
    Bytes line = {text->data, end ? (size_t)(end - text->data) : text->size};
    size_t taken = line.size + (end != NULL);
    *text = (Bytes){text->data + taken, text->size - taken};
    while (line.size && isspace(line.data[0]))
        line = (Bytes){line.data + 1, line.size - 1};
    return line;
}

static bool line_starts(Bytes line, const char *prefix)
{
    return bytes_start_with(line, prefix, strlen(prefix));
}

Listing *listing_index(Arena *arena, Bytes text)
{
    static const char directive[] = ".section\t";
    Listing *listing = NEW(arena, Listing);
    listing->sections.arena = arena;
    for (Bytes *section = NULL; text.size;) {
        Bytes line = take_line(&text);
        const uint8_t *comma = line_starts(line, directive) ? memchr(line.data, ',', line.size) : NULL;
        if (comma) {
            const uint8_t *name = line.data + strlen(directive);
            section = NEW(arena, Bytes);
            section->data = text.data;
            map_entry(&listing->sections, name, (size_t)(comma - name))->value = section;
        } else if (section) {
            section->size = (size_t)(text.data - section->data);
        }
    }
    return listing;
}

// An instruction's line starts with "/*01a0*/". Gives the offset, and leaves the line at the instruction.
static bool take_offset(Bytes *line, uint32_t *offset)
{
    const uint8_t *close = line_starts(*line, "/*") ? memchr(line->data + 2, '*', line->size - 2) : NULL;
    if (!close || !isxdigit(line->data[2]))
        return false;
    *offset = (uint32_t)strtoul((const char *)line->data + 2, NULL, 16);
    size_t taken = MIN((size_t)(close + 2 - line->data), line->size);
    Bytes rest = {line->data + taken, line->size - taken};
    *line = take_line(&rest);
    return true;
}

static Map find_labels(Arena *arena, Bytes text)
{
    Map labels = {.arena = arena};
    for (uint32_t next = 0; text.size;) {
        Bytes line = take_line(&text);
        if (take_offset(&line, &next))
            next += INSTRUCTION_BYTES;
        else if (line.size && line.data[line.size - 1] == ':')
            map_entry(&labels, line.data, line.size - 1)->value = arena_copy(arena, &next, sizeof next);
    }
    return labels;
}

static Modifiers modifier_bits(const Instruction *in, const char *name, size_t size)
{
    int modifier = modifier_named(name, size);
    if (modifier < 0 && size == 3 && name[2] == 'U' && modifier_named(name, 2) <= MOD_GE)
        modifier = modifier_named(name, 2);
    if (modifier < 0 && size > 2 && !memcmp(name + size - 2, "x2", 2))
        modifier = MOD_PACKED;
    if (starts_with(name, "BF16")) // BF16_V2 and BF16x2 too
        return 1ULL << MOD_BF16 | (Modifiers)(modifier == MOD_PACKED) << MOD_PACKED;
    if (modifier == MOD_F64 && opcode_table[in->opcode].like == OP_F2F)
        return 1ULL << MOD_F64 |
               1ULL << (has_modifier(in, MOD_F32) || has_modifier(in, MOD_F16) ? MOD_FROM64 : MOD_TO64);
    return modifier < 0 ? 0 : 1ULL << modifier;
}

// From a shape such as ".16816" or ".64x128x16".
static unsigned count_accumulators(const Instruction *in, const char *shape)
{
    if (instruction_info(in)->unit != UNIT_TENSOR)
        return 0;
    unsigned long words = starts_with(shape, ".88") && in->opcode != OP_DMMA ? 2 : 4;
    if (starts_with(shape, ".64x"))
        words = MIN(strtoul(shape + strlen(".64x"), NULL, 10) / 2, 128);
    bool is_half = !has_modifier(in, MOD_F32) && has_modifier(in, MOD_F16);
    return (unsigned)(is_half ? words / 2 : words);
}

static const char *read_mnemonic(const char *at, Instruction *in)
{
    size_t size = strcspn(at, ". ");
    in->opcode = (uint8_t)opcode_named(at, size);
    const char *rest = at + size;
    if (in->opcode == OP_IMAD && (starts_with(rest, ".MOV") || starts_with(rest, ".IADD") || starts_with(rest, ".SHL")))
        rest += 1 + strcspn(rest + 1, ". "); // nvdisasm adds these by the operands' values
    in->form = (uint32_t)hash_bytes(rest, strcspn(rest, " "), hash_bytes(at, size, 0));
    for (at += size; *at == '.'; at += size) {
        size = strcspn(++at, ". ");
        in->modifiers |= modifier_bits(in, at, size);
    }
    return at;
}

// Before sm_80 an address is 64 bits wide whenever the mnemonic says .E.
static void settle_address_widths(Instruction *in)
{
    const Operand *last = instruction_find(in, OPERAND_MEMORY);
    for (Operand *operand = in->operands; operand < in->operands + in->operand_count; operand++)
        if (operand->kind == OPERAND_MEMORY && !operand->width)
            operand->width = operand == last && has_modifier(in, MOD_E) ? 2 : 1;
}

Instruction listing_parse_line(Arena *arena, const char *text, const Map *labels, unsigned *accumulators)
{
    Instruction in = {.guard = REG_PT, .text = text};
    const char *at = text;
    if (*at == '@') {
        at++;
        Operand guard = operand_parse(&at, labels);
        in.guard = guard.kind == OPERAND_PREDICATE ? guard.reg : REG_PT;
        in.guard_inverted = guard.inverted;
        at += strspn(at, " ");
    }
    const char *shape = at + strcspn(at, ". ");
    at = read_mnemonic(at, &in);

    Operand operands[MAX_OPERANDS] = {0};
    while (*(at += strspn(at, ", ")) && in.operand_count < MAX_OPERANDS)
        operands[in.operand_count++] = operand_parse(&at, labels);
    // After a register, a label is only the base that the register counts from.
    if ((in.opcode == OP_CALL || in.opcode == OP_RET || opcode_table[in.opcode].like == OP_BRX) &&
        in.operand_count > 1 && operands[0].kind == OPERAND_REGISTER)
        in.operand_count = 1;
    in.operands = arena_copy(arena, operands, in.operand_count * sizeof(Operand));
    for (unsigned i = 0; i < in.operand_count; i++)
        in.kinds |= 1U << operands[i].kind;
    settle_address_widths(&in);
    *accumulators = count_accumulators(&in, shape);
    return in;
}

// Without the semicolon and any (*"remark"*).
static const char *instruction_text(Arena *arena, Bytes line)
{
    char *text = arena_copy(arena, line.data, line.size), *remark = strstr(text, "(*");
    size_t size = remark ? (size_t)(remark - text) : strcspn(text, ";");
    while (size && text[size - 1] == ' ')
        size--;
    text[size] = '\0';
    return text;
}

bool listing_parse(const Listing *listing, const char *section, Arena *arena, InstructionList *out, Error *error)
{
    const Bytes *found = map_get(&listing->sections, section, strlen(section));
    if (!found)
        return fail(error, "nvdisasm's listing lacks the section %s", section);
    Map labels = find_labels(arena, *found);
    for (Bytes text = *found; text.size;) {
        Bytes line = take_line(&text);
        uint32_t offset = 0;
        if (!take_offset(&line, &offset) || !line.size || line.data[0] == '.')
            continue;
        unsigned accumulators = 0;
        Instruction instruction = listing_parse_line(arena, instruction_text(arena, line), &labels, &accumulators);
        instruction_complete(&instruction, accumulators);
        instruction.offset = offset;
        PUSH(arena, *out, instruction);
    }
    return true;
}
