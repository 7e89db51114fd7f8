// Experiments with fewer accesses: joined, kept in registers, or read from constant memory.
#include "profile/experiment.h"

enum { WORD = 4, WIDEST = 16 };

static bool is_plain_access(const Ablation *trial, uint32_t index)
{
    const PtxStatement *statement = statement_at(trial, index);
    if (!address_at(trial, index) || statement->is_guarded || !ptx_opcode_is(statement, "ld st") ||
        ptx_opcode_has(statement, "volatile relaxed acquire release L2::cache_hint"))
        return false;
    EACH (const PtxMention, mention, statement->mentions) {
        uint32_t bits = trial->bed->program->registers.items[mention->reg].bits;
        if (bits != 16 && bits != 32 && bits != 64)
            return false;
    }
    return true;
}

static bool is_plain_load(const Ablation *trial, uint32_t index)
{
    return is_plain_access(trial, index) && statement_at(trial, index)->kind == PTX_LOAD;
}

// What an access loads or stores: registers, or numbers.
static StringList values_at(const Ablation *trial, uint32_t index)
{
    StringList values = operands_at(trial, index);
    values.items += statement_at(trial, index)->kind == PTX_STORE;
    values.count--;
    return values;
}

// Of a register that the statement names, or else `otherwise`.
static uint32_t bits_of(const Ablation *trial, uint32_t index, const char *value, uint32_t otherwise)
{
    EACH (const PtxMention, mention, statement_at(trial, index)->mentions)
        if (!strcmp(trial->bed->program->registers.items[mention->reg].name, value))
            return trial->bed->program->registers.items[mention->reg].bits;
    return otherwise;
}

// Joining: the pieces of a value become one wide access, as the fix would make them.

typedef struct Joint {
    IndexList pieces; // in the order of the code
    int64_t offset;
    uint32_t bytes;
    const char *words[WIDEST / WORD];
} Joint;

static uint32_t joined_bytes(const Access *access)
{
    return 1U << (31 - __builtin_clz(MIN(access->run->bytes, WIDEST)));
}

static bool is_piece(const Ablation *trial, uint32_t index)
{
    const Access *access = access_blamed_for(trial, index);
    return is_plain_access(trial, index) && access && access->run && address_register(trial, index)->bits == 64 &&
           joined_bytes(access) > access->bytes && access->footprint.stride % (int32_t)joined_bytes(access) == 0;
}

static bool are_of_one_stream(const Ablation *trial, uint32_t one, uint32_t other)
{
    return trial->bed->flow->block_of[one] == trial->bed->flow->block_of[other] &&
           statement_at(trial, one)->kind == statement_at(trial, other)->kind &&
           address_at(trial, one)->reg == address_at(trial, other)->reg;
}

// It has no pieces unless they cover it.
static Joint joint_of(const Ablation *trial, uint32_t index)
{
    int64_t own = address_at(trial, index)->number, lowest = own;
    EACH (const uint32_t, other, trial->statements)
        if (are_of_one_stream(trial, index, *other) &&
            access_blamed_for(trial, *other)->run == access_blamed_for(trial, index)->run)
            lowest = MIN(lowest, address_at(trial, *other)->number);
    Joint joint = {.bytes = joined_bytes(access_blamed_for(trial, index))};
    joint.offset = own - (own - lowest) % joint.bytes;
    uint32_t covered = 0;
    EACH (const uint32_t, other, trial->statements) {
        int64_t start = address_at(trial, *other)->number - joint.offset, bytes = trial->bed->operands[*other].bytes;
        if (!are_of_one_stream(trial, index, *other) || start < 0 || start + bytes > joint.bytes || start % bytes)
            continue;
        PUSH(trial->arena, joint.pieces, *other);
        covered |= ((1U << bytes) - 1) << start;
    }
    joint.pieces.count *= covered == (1U << joint.bytes) - 1;
    return joint;
}

static bool is_joinable(const Ablation *trial, uint32_t index)
{
    return indices_have(joint_of(trial, index).pieces, index);
}

static void write_wide_access(const Ablation *trial, Rewrite *rewrite, Text *out, uint32_t index, const Joint *joint)
{
    static const char *const types[] = {[2] = "u16", [4] = "b32", [8] = "v2.b32", [16] = "v4.b32"};
    const PtxStatement *statement = statement_at(trial, index);
    const char *address = rewrite_temporary(rewrite, 64), *space = statement->space == PTX_GLOBAL ? ".global" : "";
    text_format(out, "add.s64 %s, %s, %lld;\nand.b64 %s, %s, %d;\n", address, address_register(trial, index)->name,
                (long long)joint->offset, address, address, -(int)joint->bytes);
    Text words = {.arena = trial->arena};
    for (uint32_t at = 0; at < joint->bytes; at += WORD)
        text_format(&words, "%s%s", at ? ", " : "", joint->words[at / WORD]);
    const char *value = joint->bytes > WORD ? arena_format(trial->arena, "{%s}", words.data) : words.data;
    if (statement->kind == PTX_LOAD)
        text_format(out, "ld%s%s.%s %s, [%s];\n", space, ptx_opcode_has(statement, "nc") ? ".nc" : "",
                    types[joint->bytes], value, address);
    else
        text_format(out, "st%s.%s [%s], %s;\n", space, types[joint->bytes], address, value);
}

static void move_piece(const Ablation *trial, Rewrite *rewrite, Text *out, uint32_t index, const Joint *joint)
{
    PtxType type = trial->bed->operands[index].type;
    uint32_t at = (uint32_t)(address_at(trial, index)->number - joint->offset);
    bool loads = statement_at(trial, index)->kind == PTX_LOAD;
    char sign = type.is_signed ? 's' : 'u';
    StringList values = values_at(trial, index);
    EACH (const char *, value, values) {
        const char *const *word = &joint->words[at / WORD], *part = rewrite_temporary(rewrite, 32);
        uint32_t bits = bits_of(trial, index, *value, 32), position = at % WORD * 8;
        at += type.bits / 8;
        if (type.bits == 64 && loads) {
            text_format(out, "mov.b64 %s, {%s, %s};\n", *value, word[0], word[1]);
        } else if (type.bits == 64) {
            const char *whole = rewrite_temporary(rewrite, 64);
            text_format(out, "mov.b64 %s, %s;\nmov.b64 {%s, %s}, %s;\n", whole, *value, word[0], word[1], whole);
        } else if (type.bits == 32 && bits == 32) {
            text_format(out, "mov.b32 %s, %s;\n", loads ? *value : *word, loads ? *word : *value);
        } else if (loads) {
            text_format(out, "bfe.%c32 %s, %s, %u, %u;\n", sign, part, *word, position, type.bits);
            text_format(out, "cvt.%c%u.%c32 %s, %s;\n", sign, bits, sign, *value, part);
        } else {
            text_format(out, "cvt.u32.u%u %s, %s;\n", bits, part, *value);
            text_format(out, "bfi.b32 %s, %s, %s, %u, %u;\n", *word, part, *word, position, type.bits);
        }
    }
}

static void join(Ablation *trial, Joint joint)
{
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    uint32_t first = joint.pieces.items[0], last = LAST(joint.pieces);
    bool loads = statement_at(trial, first)->kind == PTX_LOAD;
    for (uint32_t at = 0; at < joint.bytes; at += WORD) {
        joint.words[at / WORD] = rewrite_temporary(rewrite, 32);
        text_format(&rewrite->edits[first].before, "mov.b32 %s, 0;\n", joint.words[at / WORD]);
    }
    write_wide_access(trial, rewrite, loads ? &rewrite->edits[first].before : &rewrite->edits[last].after,
                      loads ? first : last, &joint);
    EACH (const uint32_t, piece, joint.pieces)
        move_piece(trial, rewrite, replace_statement(rewrite, *piece), *piece, &joint);
}

// Else the wide access is moved down to where it may start, and has other values.
static bool is_seen_aligned(const Ablation *trial, uint32_t index)
{
    const Access *first = access_blamed_for(trial, index)->run->accesses.items[0];
    const ObservedInstruction *seen = &trial->bed->it->observed->of_instruction[first->index];
    return seen->seen & SEEN_ADDRESSES && first->footprint.stride && seen->lowest % joined_bytes(first) == 0;
}

const char *design_joined(Ablation *trial)
{
    if (trial->bed->program && (keep_editable(trial, is_piece) || keep_editable(trial, is_joinable)))
        return "its pieces make no aligned whole without another layout";
    if (!trial->bed->program)
        return NO_PTX;
    bool keeps_values = true;
    EACH (const uint32_t, index, trial->statements)
        keeps_values &= is_seen_aligned(trial, *index);
    const char *refusal = keeps_values ? NULL : keep_harmless(trial);
    if (refusal)
        return refusal;
    EACH (const uint32_t, index, trial->statements) {
        Joint joint = joint_of(trial, *index);
        if (joint.pieces.count && joint.pieces.items[0] == *index)
            join(trial, joint);
    }
    trial->saving.change = "the pieces joined into wide accesses";
    return NULL;
}

// Keeping in a register: a word is loaded once, and stored once, for as long as its address stays the same.

static bool is_same_word(const Ablation *trial, uint32_t one, uint32_t other)
{
    return is_plain_access(trial, other) && address_at(trial, one)->reg == address_at(trial, other)->reg &&
           address_at(trial, one)->number == address_at(trial, other)->number &&
           trial->bed->operands[one].bytes == trial->bed->operands[other].bytes &&
           trial->bed->operands[one].type.bits == trial->bed->operands[other].type.bits;
}

typedef struct HeldWord {
    const char *is_held, *is_changed;
    StringList parts;
    const char *operand; // all of them
    uint32_t bits;       // of each
} HeldWord;

static HeldWord hold_word(const Ablation *trial, Rewrite *rewrite, uint32_t index)
{
    PtxOperands operands = trial->bed->operands[index];
    HeldWord word = {rewrite_temporary(rewrite, 1), rewrite_temporary(rewrite, 1), .bits = MAX(operands.type.bits, 16)};
    Text all = {.arena = trial->arena};
    for (uint32_t at = 0; at < operands.bytes; at += operands.type.bits / 8) {
        PUSH(trial->arena, word.parts, rewrite_temporary(rewrite, word.bits));
        text_format(&all, "%s%s", at ? ", " : "", LAST(word.parts));
    }
    word.operand = word.parts.count > 1 ? arena_format(trial->arena, "{%s}", all.data) : all.data;
    return word;
}

// Gives the statement that writes the word back, if it is a store.
static const char *use_held_word(const Ablation *trial, Rewrite *rewrite, uint32_t index, const HeldWord *word)
{
    const PtxStatement *statement = statement_at(trial, index);
    PtxType type = trial->bed->operands[index].type;
    StringList operands = operands_at(trial, index), values = values_at(trial, index);
    Text *out = replace_statement(rewrite, index);
    bool loads = statement->kind == PTX_LOAD;
    char sign = type.is_signed ? 's' : 'u';
    if (loads)
        text_format(out, "@!%s %s %s, %s;\n", word->is_held, statement->opcode, word->operand, LAST(operands));
    for (uint32_t i = 0; i < MIN(values.count, word->parts.count); i++) {
        const char *value = values.items[i], *part = word->parts.items[i];
        uint32_t bits = bits_of(trial, index, value, word->bits);
        if (bits == type.bits || (bits == word->bits && !loads))
            text_format(out, "mov.b%u %s, %s;\n", bits, loads ? value : part, loads ? part : value);
        else if (loads)
            text_format(out, "cvt.%c%u.%c%u %s, %s;\n", sign, bits, sign, type.bits, value, part);
        else
            text_format(out, "cvt.u%u.u%u %s, %s;\n", word->bits, bits, part, value);
    }
    text_format(out, "mov.pred %s, 1;\n", word->is_held);
    if (loads)
        return NULL;
    text_format(out, "mov.pred %s, 1;\n", word->is_changed);
    return arena_format(trial->arena, "@%s %s %s, %s;\n", word->is_changed, statement->opcode, operands.items[0],
                        word->operand);
}

// It is let go before its address changes, before any wait for other threads or call, and at the function's end.
static void keep_in_register(Ablation *trial, uint32_t index)
{
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    const PtxRegister *reg = address_register(trial, index);
    HeldWord word = hold_word(trial, rewrite, index);
    const char *write_back = "";
    EACH (const uint32_t, user, reg->readers) {
        const char *store = is_same_word(trial, index, *user) ? use_held_word(trial, rewrite, *user, &word) : NULL;
        write_back = store ? store : write_back;
    }
    const char *forget =
        arena_format(trial->arena, "mov.pred %s, 0;\nmov.pred %s, 0;\n", word.is_held, word.is_changed);
    text_add(&rewrite->prologue, forget);
    const PtxFunction *function = &trial->bed->program->functions.items[statement_at(trial, index)->function];
    for (uint32_t at = function->first; at < function->end; at++) {
        PtxKind kind = statement_at(trial, at)->kind;
        if (kind == PTX_CALL || kind == PTX_SYNC || kind == PTX_EXIT || indices_have(reg->writers, at))
            text_format(&rewrite->edits[at].before, "%s%s", write_back, forget);
    }
}

// Whether another access may touch the same memory, where either of the two writes.
static bool may_clash(const Ablation *trial, uint32_t own, bool counts_own_register)
{
    bool loads = statement_at(trial, own)->kind == PTX_LOAD;
    for (uint32_t index = 0; index < trial->bed->program->statements.count; index++) {
        const PtxStatement *other = statement_at(trial, index);
        bool has_own_register =
            address_at(trial, index) && address_at(trial, index)->reg == address_at(trial, own)->reg;
        if (ptx_touches_memory(other) && (!loads || other->kind != PTX_LOAD) &&
            (counts_own_register || !has_own_register) &&
            ptx_may_alias(trial->bed->values, loads ? own : index, loads ? index : own))
            return true;
    }
    return false;
}

// As __restrict__ does, which lets the loads pass the stores.
static void mark_read_only(Ablation *trial, Rewrite *rewrite)
{
    for (uint32_t index = 0; index < trial->bed->program->statements.count; index++) {
        const PtxStatement *load = statement_at(trial, index);
        if (rewrite->edits[index].is_replaced || !is_plain_load(trial, index) || load->space != PTX_GLOBAL ||
            ptx_opcode_has(load, "nc ca cg cs cv lu") || may_clash(trial, index, true))
            continue;
        const char *start = trial->bed->program->text + load->start + strlen("ld");
        text_format(replace_statement(rewrite, index), "ld.nc%.*s\n", (int)(load->end - load->start - strlen("ld")),
                    start);
    }
}

const char *design_kept_in_register(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_plain_access);
    if (refusal)
        return refusal;
    const ControlUse *steering = find_steering(trial, NULL);
    EACH (const uint32_t, index, trial->statements)
        EACH (const uint32_t, user, address_register(trial, *index)->readers)
            if (is_same_word(trial, *index, *user) && steering[*user].kind && may_clash(trial, *user, false))
                return steering_words(trial, steering[*user].kind);
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    EACH (const uint32_t, index, trial->statements)
        if (!rewrite->edits[*index].is_replaced)
            keep_in_register(trial, *index);
    mark_read_only(trial, rewrite);
    trial->saving.change = "those values kept in registers, and the arrays taken not to overlap";
    return NULL;
}

static bool reads_table(const Ablation *trial, uint32_t index)
{
    const PtxStatement *load = statement_at(trial, index);
    return ptx_opcode_is(load, "ld") && !load->is_scope && !load->is_guarded && trial->bed->operands[index].bytes;
}

const char *design_constant_table(Ablation *trial)
{
    const char *refusal = keep_editable(trial, reads_table);
    if (refusal || (refusal = keep_harmless(trial)))
        return refusal;
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    uint32_t size = 0;
    EACH (const uint32_t, index, trial->statements) {
        const PtxStatement *load = statement_at(trial, *index);
        const Count *count = &trial->bed->it->estimate->counts->of_instruction[trial->blamed_for[*index]];
        if (count->highest - count->lowest > CONSTANT_CACHE_BYTES)
            return "the array is too large for constant memory";
        uint32_t bytes = trial->bed->operands[*index].bytes, parts = values_at(trial, *index).count;
        size = (uint32_t)round_up(size, bytes);
        const char *start = trial->bed->program->text + load->start + strlen(load->opcode);
        text_format(replace_statement(rewrite, *index), "ld.const%s%s%.*s[cuwhy_table+%u];\n",
                    parts > 1 ? arena_format(trial->arena, ".v%u", parts) : "", strrchr(load->opcode, '.'),
                    (int)strcspn(start, "["), start, size % CONSTANT_CACHE_BYTES);
        size += bytes;
    }
    text_add(&rewrite->declarations, ".visible .const .align 16 .b8 cuwhy_table[] = {");
    for (uint32_t at = 0; at < CONSTANT_CACHE_BYTES; at++)
        text_add(&rewrite->declarations, at ? ", 63" : "63"); // a harmless number of any type
    text_add(&rewrite->declarations, "};\n");
    trial->saving.change = "those values read from constant memory";
    return NULL;
}
