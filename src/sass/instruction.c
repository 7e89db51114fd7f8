#include "sass/instruction.h"

#include <stdbool.h>
#include <string.h>

const OpcodeInfo opcode_table[OPCODE_COUNT] = {
#define OPCODE(name, like, unit, results, space, traits)                                                               \
    {#name, OP_##like, UNIT_##unit, RESULTS_##results, SPACE_##space, traits},
#include "sass/opcodes.def"
};

static const char *const modifier_names[MODIFIER_COUNT] = {
#define MODIFIER(name) #name,
#include "sass/modifiers.def"
};

_Static_assert(OPCODE_COUNT <= UINT8_MAX + 1, "an opcode is stored in a byte");
_Static_assert(MODIFIER_COUNT <= 8 * sizeof(Modifiers), "modifiers are stored as bits");

static bool is_named(const char *candidate, const char *name, size_t size)
{
    return size && candidate[0] == name[0] && strlen(candidate) == size && !memcmp(candidate, name, size);
}

Opcode opcode_named(const char *name, size_t size)
{
    for (int opcode = 0; opcode < OPCODE_COUNT; opcode++)
        if (is_named(opcode_table[opcode].name, name, size))
            return (Opcode)opcode;
    return OP_UNKNOWN;
}

int modifier_named(const char *name, size_t size)
{
    for (int modifier = 0; modifier < MODIFIER_COUNT; modifier++)
        if (is_named(modifier_names[modifier], name, size))
            return modifier;
    return -1;
}

const char *modifier_name(Modifier modifier)
{
    return modifier_names[modifier];
}

void instruction_set_kind(Instruction *instruction, Operand *operand, OperandKind kind)
{
    operand->kind = kind;
    instruction->kinds |= 1U << kind;
}

static bool has_64_bit_type(const Instruction *in)
{
    return has_modifier(in, MOD_64) || has_modifier(in, MOD_U64) || has_modifier(in, MOD_S64);
}

unsigned instruction_bytes(const Instruction *in)
{
    if (in->operation == OP_LDSM || in->operation == OP_STSM || has_modifier(in, MOD_128))
        return 16;
    if (has_modifier(in, MOD_256))
        return 32;
    if (has_64_bit_type(in) || has_modifier(in, MOD_F64))
        return 8;
    if (has_modifier(in, MOD_U16) || has_modifier(in, MOD_S16))
        return 2;
    return has_modifier(in, MOD_U8) || has_modifier(in, MOD_S8) ? 1 : 4;
}

bool instruction_has_tensor_map(const Instruction *in)
{
    return in->opcode == OP_UTMALDG || in->opcode == OP_UTMASTG || in->opcode == OP_UTMAREDG;
}

bool instruction_multiplies_shared(const Instruction *in)
{
    return is_wgmma(in) || is_tcgen05_mma(in);
}

bool instruction_is_signed(const Instruction *in)
{
    return !has_modifier(in, MOD_U32) && !has_modifier(in, MOD_U64);
}

bool instruction_is_conditional(const Instruction *in)
{
    return instruction_is_guarded(in) || has_modifier(in, MOD_DIV) || instruction_find(in, OPERAND_PREDICATE) ||
           (in->operation == OP_BRA && instruction_find(in, OPERAND_REGISTER));
}

// Bits 105 to 121, where bit 109 is a hint to yield.
Control control_read(const uint8_t *bytes)
{
    uint32_t bits = (bytes[13] | bytes[14] << 8 | bytes[15] << 16) >> 1;
    return (Control){bits & 15, bits >> 5 & 7, bits >> 8 & 7, bits >> 11 & 63};
}

Instruction instruction_unknown(uint32_t offset, uint32_t form)
{
    return (Instruction){
        .opcode = OP_UNKNOWN, .operation = OP_UNKNOWN, .guard = REG_PT, .offset = offset, .form = form};
}

static unsigned skip_kind(const Instruction *in, unsigned at, OperandKind kind, unsigned most)
{
    for (; most && at < in->operand_count && in->operands[at].kind == kind; most--)
        at++;
    return at;
}

static unsigned count_results(const Instruction *in)
{
    unsigned predicates = skip_kind(in, 0, OPERAND_PREDICATE, 2);
    switch (instruction_info(in)->results) {
    case RESULTS_FIRST: return MIN(1, in->operand_count);
    case RESULTS_TWO: return predicates;
    case RESULTS_VOTE: return in->operand_count ? in->operand_count - 1U : 0;
    case RESULTS_TEXTURE: return skip_kind(in, predicates, OPERAND_REGISTER, 2);
    case RESULTS_USUAL: {
        unsigned registers = skip_kind(in, predicates, OPERAND_REGISTER, has_modifier(in, MOD_256) ? 2 : 1);
        return predicates ? registers : skip_kind(in, registers, OPERAND_PREDICATE, 2);
    }
    default: return 0;
    }
}

static void set_widths(Instruction *in, unsigned first, unsigned end, unsigned width)
{
    for (unsigned i = first; i < end && i < in->operand_count; i++)
        if (in->operands[i].kind == OPERAND_REGISTER || in->operands[i].kind == OPERAND_CONSTANT)
            in->operands[i].width = (uint8_t)width;
}

static void set_conversion_widths(Instruction *in)
{
    bool is_double = has_modifier(in, MOD_F64), is_long = has_64_bit_type(in);
    if (in->operation != OP_F2F) {
        in->modifiers |= (Modifiers)(in->operation == OP_F2I ? is_long : is_double) << MOD_TO64;
        in->modifiers |= (Modifiers)(in->operation == OP_I2F ? is_long : is_double) << MOD_FROM64;
    }
    set_widths(in, 0, 1, has_modifier(in, MOD_TO64) ? 2 : 1);
    set_widths(in, 1, MAX_OPERANDS, has_modifier(in, MOD_FROM64) ? 2 : 1);
}

// The channels of a texel fill the second register operand first, two at most, and then the first.
static void set_texture_widths(Instruction *in)
{
    const Operand *last = &in->operands[in->operand_count - 1];
    unsigned channels = last->kind == OPERAND_INTEGER ? (unsigned)__builtin_popcount(last->value & 15) : 4;
    if (in->result_count >= 2) {
        set_widths(in, in->result_count - 1U, in->result_count, channels > 1 ? 2 : 1);
        set_widths(in, in->result_count - 2U, in->result_count - 1U, channels > 3 ? 2 : 1);
    }
}

static void set_memory_widths(Instruction *in)
{
    unsigned words = MIN((instruction_bytes(in) + 3) / 4, 4);
    if (in->operation == OP_LDSM || in->operation == OP_STSM)
        words = has_modifier(in, MOD_4) ? 4 : has_modifier(in, MOD_2) ? 2 : 1;
    set_widths(in, 0, MAX_OPERANDS, words);
}

static void set_operand_widths(Instruction *in, unsigned accumulators)
{
    const OpcodeInfo *like = &opcode_table[in->operation];
    unsigned results = in->result_count;
    switch (in->operation) {
    case OP_F2F:
    case OP_F2I:
    case OP_I2F:
    case OP_FRND: set_conversion_widths(in); return;
    case OP_IMAD:
        set_widths(in, 0, 1, has_modifier(in, MOD_WIDE) ? 2 : 1);
        set_widths(in, results + 2, results + 3, has_modifier(in, MOD_WIDE) || has_modifier(in, MOD_HI) ? 2 : 1);
        return;
    case OP_S2R:
        set_widths(in, 0, 1, (in->opcode == OP_CS2R || in->opcode == OP_CS2UR) && !has_modifier(in, MOD_32) ? 2 : 1);
        return;
    case OP_LEPC:
    case OP_CALL:
    case OP_RET:
    case OP_BRX:
    case OP_FADD2:
    case OP_FMUL2:
    case OP_FFMA2: set_widths(in, 0, MAX_OPERANDS, 2); return;
    case OP_MOV:
    case OP_SEL:
    case OP_IADD:
    case OP_IADD3:
    case OP_ISETP:
    case OP_IMNMX:
    case OP_MATCH:
        set_widths(in, in->operation == OP_MATCH ? results : 0, MAX_OPERANDS, has_64_bit_type(in) ? 2 : 1);
        return;
    default: break;
    }
    if (like->unit == UNIT_DOUBLE)
        set_widths(in, 0, MAX_OPERANDS, 2);
    else if (like->results == RESULTS_TEXTURE && in->operand_count)
        set_texture_widths(in);
    else if (like->space != SPACE_NONE)
        set_memory_widths(in);
    else if (accumulators && results) {
        // The factors' exact widths do not matter: nothing follows the values in a matrix.
        set_widths(in, 1, 3, 2);
        set_widths(in, 0, 1, accumulators);
        for (unsigned i = 1; i < in->operand_count; i++)
            if (i == 3 || in->operands[i].reg == in->operands[0].reg)
                set_widths(in, i, i + 1, accumulators);
            else if (is_wgmma(in) && i < 3 && in->operands[i].reg >= REG_UR0) // two descriptors
                set_widths(in, i, i + 1, 4);
    }
}

void operand_clip_width(Operand *operand)
{
    unsigned end = operand->reg <= REG_RZ ? REG_RZ : REG_URZ;
    if (operand->kind != OPERAND_CONSTANT && operand->reg < end)
        operand->width = (uint8_t)MIN(operand->width, end - operand->reg);
}

void instruction_complete(Instruction *in, unsigned accumulators)
{
    in->operation = instruction_info(in)->like;
    in->result_count = (uint8_t)count_results(in);
    set_operand_widths(in, accumulators);
    for (unsigned i = 0; i < in->operand_count; i++)
        operand_clip_width(&in->operands[i]);
}

bool instruction_has_varying_widths(const Instruction *in, unsigned accumulators)
{
    return accumulators || opcode_table[instruction_info(in)->like].results == RESULTS_TEXTURE;
}

const char *instruction_mnemonic(Arena *arena, const Instruction *in)
{
    if (in->operation == OP_F2F && has_modifier(in, MOD_F32) && has_modifier(in, MOD_F64))
        return has_modifier(in, MOD_TO64) ? "F2F.F64.F32" : "F2F.F32.F64";
    Text text = {.arena = arena};
    text_add(&text, instruction_info(in)->name);
    for (int modifier = 0; modifier < MOD_TRUNC; modifier++)
        if (has_modifier(in, modifier) && modifier != MOD_TO64 && modifier != MOD_FROM64 && modifier != MOD_PACKED &&
            modifier != MOD_CONSTANT && modifier != MOD_STRONG) {
            text_add(&text, ".");
            text_add(&text, modifier_name(modifier));
        }
    return text.data;
}
