// A value survives ptxas only if a guard depends on it. So kept values are added up (two equal ones would cancel under
// xor), and each function ends with a store that would happen if the sum had a bit in common with zero.
#include "ptx/rewrite.h"

enum { XOR_MASKED = 0x6a }; // lop3's table for (a & b) ^ c

Rewrite *rewrite_new(Arena *arena, const PtxProgram *program)
{
    Rewrite *rewrite = NEW(arena, Rewrite);
    Text empty = {.arena = arena};
    *rewrite = (Rewrite){arena, program, NEW_ARRAY(arena, StatementEdit, program->statements.count), empty, empty, 0,
                         false, NULL};
    for (uint32_t index = 0; index < program->statements.count; index++)
        rewrite->edits[index] = (StatementEdit){empty, empty, empty, empty, false};
    return rewrite;
}

const char *rewrite_temporary(Rewrite *rewrite, uint32_t bits)
{
    return arena_format(rewrite->arena, "%%cuwhy%u_%u", bits, rewrite->temporaries++);
}

void rewrite_copy(const Rewrite *rewrite, Text *out, const PtxStatement *statement, const char *const *inputs,
                  const char *const *results)
{
    const char *text = rewrite->program->text;
    uint32_t at = statement->start;
    EACH (const PtxMention, mention, statement->mentions) {
        const char *const *names = mention->role == PTX_WRITTEN ? results : inputs;
        if (!names || !names[mention->reg] || mention->start == mention->end)
            continue;
        text_format(out, "%.*s%s", (int)(mention->start - at), text + at, names[mention->reg]);
        at = mention->end;
    }
    text_format(out, "%.*s\n", (int)(statement->end - at), text + at);
}

static const char *word_of(Rewrite *rewrite, Text *out, const char *name, uint32_t bits)
{
    const char *word = rewrite_temporary(rewrite, 32);
    if (bits == 1)
        text_format(out, "selp.b32 %s, 1, 0, %s;\n", word, name);
    else if (bits == 32)
        text_format(out, "mov.b32 %s, %s;\n", word, name);
    else if (bits == 16)
        text_format(out, "mov.b32 %s, {%s, 0};\n", word, name);
    else
        text_format(out, "cvt.u32.u8 %s, %s;\n", word, name);
    return word;
}

static void split(Rewrite *rewrite, Text *out, const char *name, uint32_t bits, const char *halves[2])
{
    halves[0] = rewrite_temporary(rewrite, bits / 2);
    halves[1] = rewrite_temporary(rewrite, bits / 2);
    if (name)
        text_format(out, "mov.b%u {%s, %s}, %s;\n", bits, halves[0], halves[1], name);
}

const char *rewrite_fold(Rewrite *rewrite, Text *out, const char *word, const char *name, uint32_t bits)
{
    if (bits > 32) {
        const char *halves[2];
        split(rewrite, out, name, bits, halves);
        return rewrite_fold(rewrite, out, rewrite_fold(rewrite, out, word, halves[0], bits / 2), halves[1], bits / 2);
    }
    const char *own = word_of(rewrite, out, name, bits);
    if (word)
        text_format(out, "add.s32 %s, %s, %s;\n", own, own, word);
    return own;
}

// `from` is a register, or else `constant` is used.
static void blend(Rewrite *rewrite, Text *out, const char *to, const char *from, uint64_t constant, uint32_t bits,
                  const char *word)
{
    if (bits > 32) {
        const char *halves[2];
        split(rewrite, out, from, bits, halves);
        for (int i = 0; i < 2; i++)
            blend(rewrite, out, halves[i], from ? halves[i] : NULL, constant >> 32 * i, bits / 2, word);
        text_format(out, "mov.b%u %s, {%s, %s};\n", bits, to, halves[0], halves[1]);
        return;
    }
    const char *value = from && bits > 1 ? word_of(rewrite, out, from, bits)
                                         : arena_format(rewrite->arena, "%u", bits > 1 ? (uint32_t)constant : 0);
    const char *mixed = bits == 32 ? to : rewrite_temporary(rewrite, 32);
    text_format(out, "lop3.b32 %s, %s, %s, %s, %d;\n", mixed, word, PTX_ZERO, value, XOR_MASKED);
    if (bits == 1 && from)
        text_format(out, "setp.ne.xor.b32 %s, %s, 0, %s;\n", to, mixed, from);
    else if (bits == 1)
        text_format(out, "setp.ne.b32 %s, %s, 0;\n", to, mixed);
    else if (bits == 16)
        text_format(out, "mov.b32 {%s, _}, %s;\n", to, mixed);
    else if (bits == 8)
        text_format(out, "cvt.u8.u32 %s, %s;\n", to, mixed);
}

void rewrite_disguise(Rewrite *rewrite, Text *out, const char *to, const char *from, uint32_t bits, const char *word)
{
    blend(rewrite, out, to, from, 0, bits, word);
}

void rewrite_stand_in(Rewrite *rewrite, Text *out, const char *to, uint32_t bits, bool is_integer, const char *word)
{
    uint64_t variety = (rewrite->temporaries++ * UINT64_C(0x9e3779b97f4a7c15)) >> 41; // 23 bits
    uint64_t constant = bits <= 16                 ? 0x3800 | (variety & 0x3ff)
                        : bits == 32 || is_integer ? 0x3f000000 | variety
                                                   : UINT64_C(0x3fe) << 52 | variety << 29;
    blend(rewrite, out, to, NULL, constant, bits, word);
}

void rewrite_keep_alive(Rewrite *rewrite, Text *out, const char *word)
{
    rewrite->uses_sum = true;
    text_format(out, "add.s32 %s, %s, %s;\n", PTX_SUM, PTX_SUM, word);
}

void rewrite_jump(Rewrite *rewrite, uint32_t branch, uint32_t target)
{
    rewrite->edits[branch].is_replaced = true;
    text_format(&rewrite->edits[branch].instead, "bra.uni $cuwhy_way%u;\n", branch);
    text_format(&rewrite->edits[target].labels, "$cuwhy_way%u:\n", branch);
}

// By Granlund and Montgomery's multipliers.
const char *rewrite_divide(Rewrite *rewrite, Text *out, const char *n, uint64_t divisor, uint32_t bits, bool is_signed)
{
    __extension__ typedef unsigned __int128 Wide;
    uint32_t log = divisor > 1 ? 64 - (uint32_t)__builtin_clzll(divisor - 1) : 0;
    uint64_t mask = UINT64_MAX >> (64 - bits);
    const char *q = rewrite_temporary(rewrite, bits), *t = rewrite_temporary(rewrite, bits);
    if (divisor <= 1 || (!is_signed && !(divisor & (divisor - 1)))) {
        text_format(out, "shr.u%u %s, %s, %u;\n", bits, q, n, log);
    } else if (is_signed) {
        unsigned long long factor = (uint64_t)(((Wide)1 << (bits + log - 1)) / divisor + 1) & mask;
        text_format(out, "mad.hi.s%u %s, %s, 0x%llx, %s;\nshr.s%u %s, %s, %u;\n", bits, q, n, factor, n, bits, q, q,
                    log - 1);
        text_format(out, "shr.u%u %s, %s, %u;\nadd.s%u %s, %s, %s;\n", bits, t, n, bits - 1, bits, q, q, t);
    } else {
        unsigned long long factor = (uint64_t)(((Wide)((UINT64_C(1) << log) - divisor) << bits) / divisor + 1);
        text_format(out, "mul.hi.u%u %s, %s, 0x%llx;\nsub.u%u %s, %s, %s;\n", bits, t, n, factor, bits, q, n, t);
        text_format(out, "shr.u%u %s, %s, 1;\nadd.u%u %s, %s, %s;\nshr.u%u %s, %s, %u;\n", bits, q, q, bits, q, q, t,
                    bits, q, q, log - 1);
    }
    return q;
}

static void write_prologue(const Rewrite *rewrite, Text *out)
{
    uint32_t count = rewrite->temporaries + 1;
    text_format(out, "\n.reg .pred %%cuwhy1_<%u>, %%cuwhy_never;\n", count);
    for (uint32_t bits = 8; bits <= 64; bits *= 2)
        text_format(out, ".reg .b%u %%cuwhy%u_<%u>;\n", bits, bits, count);
    text_format(out, ".reg .b32 %s, %s, %s;\n", PTX_ZERO, PTX_SUM, PTX_TICK);
    text_add(out, "ld.const.u32 " PTX_ZERO ", [cuwhy_zero];\n"
                  "mov.u32 " PTX_SUM ", 0;\n"
                  "mov.u32 " PTX_TICK ", %tid.x;\n");
    text_add(out, text_string(&rewrite->prologue));
}

static void write_statement(const Rewrite *rewrite, Text *out, uint32_t index)
{
    const PtxStatement *statement = &rewrite->program->statements.items[index];
    const StatementEdit *edit = &rewrite->edits[index];
    text_add(out, text_string(&edit->labels));
    text_add(out, text_string(&edit->before));
    if (statement->kind == PTX_EXIT && rewrite->uses_sum)
        text_add(out, "and.b32 " PTX_SUM ", " PTX_SUM ", " PTX_ZERO ";\n"
                      "setp.ne.b32 %cuwhy_never, " PTX_SUM ", 0;\n"
                      "@%cuwhy_never st.global.b32 [cuwhy_sink], " PTX_SUM ";\n");
    if (edit->is_replaced)
        text_add(out, text_string(&edit->instead));
    else
        rewrite_copy(rewrite, out, statement, NULL, NULL);
    text_add(out, text_string(&edit->after));
}

static bool is_bound(const char *line)
{
    line += strspn(line, " \t");
    return starts_with(line, ".maxntid") || starts_with(line, ".reqntid") || starts_with(line, ".minnctapersm") ||
           starts_with(line, ".maxnreg");
}

// The text from `start` ends with the kernel's parameters, its directives and its opening brace.
static void write_heading(const Rewrite *rewrite, Text *out, const char *start, const char *brace)
{
    const char *at = memrchr(start, ')', brace - start);
    at = at ? at + 1 : brace;
    text_add_bytes(out, start, at - start);
    for (size_t size = 0; at < brace; at += size) {
        size = MIN(strcspn(at, "\n") + 1, (size_t)(brace - at));
        if (!is_bound(at))
            text_add_bytes(out, at, size);
    }
    text_format(out, "\n%s\n{", rewrite->bounds);
}

static int compare_bodies(const void *left, const void *right)
{
    return COMPARE(((const PtxFunction *)left)->body, ((const PtxFunction *)right)->body);
}

Bytes rewrite_text(const Rewrite *rewrite)
{
    PtxProgram program = *rewrite->program;
    program.functions.items =
        arena_copy(rewrite->arena, program.functions.items, program.functions.count * sizeof(PtxFunction));
    SORT(program.functions, compare_bodies);
    Text out = {.arena = rewrite->arena};
    uint32_t at = program.head_end;
    text_add_bytes(&out, program.text, at);
    text_format(&out, "\n.visible .const .u32 cuwhy_zero;\n.visible .global .u32 cuwhy_sink;\n%s",
                text_string(&rewrite->declarations));
    EACH (const PtxFunction, function, program.functions) {
        if (rewrite->bounds && !function->first)
            write_heading(rewrite, &out, program.text + at, program.text + function->body - 1);
        else
            text_add_bytes(&out, program.text + at, function->body - at);
        at = function->body;
        write_prologue(rewrite, &out);
        for (uint32_t index = function->first; index < function->end; index++) {
            text_add_bytes(&out, program.text + at, program.statements.items[index].start - at);
            at = program.statements.items[index].end;
            write_statement(rewrite, &out, index);
        }
    }
    text_add(&out, program.text + at);
    return text_bytes(&out);
}
