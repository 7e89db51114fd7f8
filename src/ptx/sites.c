#include "ptx/sites.h"

#include <ctype.h>

#include "base/text.h"
#include "ptx/lexer.h"
#include "ptx/opcodes.h"

enum { MOST_OPERANDS = 5, LANES = 32 };

typedef struct WrittenOperand {
    SiteValue value; // its first name or number
    int64_t offset;
    bool is_address;
} WrittenOperand;

typedef struct WrittenInstruction {
    SiteValue guard;
    WrittenOperand at[MOST_OPERANDS];
} WrittenInstruction;

// A scope's own registers are not among the mentions. Of the other names, the first is the symbol.
static SiteValue value_of(Arena *arena, const PtxStatement *in, bool is_inner, PtxToken token)
{
    SiteValue value = {arena_copy(arena, token.text, ptx_token_size(token)), PTX_NONE, false};
    EACH (const PtxMention, mention, in->mentions)
        value.reg = mention->start == token.start && mention->end == token.end ? mention->reg : value.reg;
    value.is_register = value.reg != PTX_NONE ||
                        (is_inner && ptx_token_is_name(token) && (!in->symbol || strcmp(in->symbol, value.text) != 0));
    return value;
}

static WrittenInstruction read_written(Arena *arena, const char *text, const PtxStatement *in, bool is_inner)
{
    WrittenInstruction it = {.guard.reg = PTX_NONE};
    PtxLexer lexer = {text, in->start};
    if (ptx_accept(&lexer, "@")) {
        ptx_accept(&lexer, "!");
        it.guard = value_of(arena, in, is_inner, ptx_next(&lexer));
    }
    ptx_next(&lexer);
    int nesting = 0;
    bool is_negative = false;
    for (WrittenOperand *operand = it.at; lexer.at < in->end && operand < it.at + MOST_OPERANDS;) {
        PtxToken token = ptx_next(&lexer);
        char mark = *token.text;
        nesting += (mark == '{' || mark == '[') - (mark == '}' || mark == ']');
        operand->is_address |= mark == '[';
        if (!operand->value.text && (ptx_token_is_name(token) || isdigit((unsigned char)mark))) {
            operand->value = value_of(arena, in, is_inner, token);
        } else if (isdigit((unsigned char)mark)) {
            uint64_t number = strtoull(token.text, NULL, 0);
            operand->offset = (int64_t)((uint64_t)operand->offset + (is_negative ? 0 - number : number));
        }
        is_negative = mark == '-';
        operand += mark == ',' && !nesting;
    }
    return it;
}

// Of its last type; 0 if it has none.
static uint32_t element_bits(const char *opcode, uint32_t *vector)
{
    uint32_t bits = 0;
    for (const char *dot = strchr(opcode, '.'); dot; dot = strchr(dot + 1, '.')) {
        const char *digits = dot + 2 + (starts_with(dot, ".bf") || starts_with(dot, ".tf"));
        char *end = NULL;
        uint32_t number = dot[1] && isdigit((unsigned char)*digits) ? (uint32_t)strtoul(digits, &end, 10) % 256 : 0;
        if (number && dot[1] == 'v')
            *vector = number;
        else if (number && strchr("bfstu", dot[1]))
            bits = number * (*end == 'x' ? 2 : 1);
    }
    return bits;
}

// As in wmma.load.a.sync.aligned.row.m16n16k16.global.f16.
static bool set_matrix(PtxSite *site, uint32_t bits, SiteValue stride)
{
    const char *shape = strstr(site->in->opcode, ".m");
    uint32_t sizes[3] = {0}; // m, n and k
    for (int i = 0; shape && i < 3 && shape[!i]; i++)
        sizes[i] = (uint32_t)strtoul(shape + 1 + !i, (char **)&shape, 10) % 256;
    uint32_t height = sizes[ptx_opcode_has(site->in, "b") ? 2 : 0],
             width = sizes[ptx_opcode_has(site->in, "a") ? 2 : 1];
    site->rows = ptx_opcode_has(site->in, "row") ? height : width;
    site->element_bytes = bits / 8;
    site->bytes = height * width * site->element_bytes / LANES;
    site->stride = stride;
    return site->bytes && site->rows <= LANES && stride.text && ptx_site_may_be_global(site);
}

static bool describe_access(const PtxProgram *program, const WrittenInstruction *it, PtxSite *site)
{
    const PtxStatement *in = site->in;
    bool is_copy = ptx_opcode_is(in, "cp");
    const WrittenOperand *address = &it->at[is_copy || !it->at[0].is_address];
    uint32_t vector = 1, bits = element_bits(in->opcode, &vector);
    site->value = address->value;
    site->offset = address->offset;
    site->bytes = ptx_opcode_is(in, "ldmatrix stmatrix") ? 16 : vector * bits / 8;
    site->skips_l1 = in->kind == PTX_ATOMIC || ptx_opcode_has(in, "cg cv volatile relaxed acquire mmio");
    if (!address->is_address || !address->value.text)
        return false;
    if (ptx_opcode_is(in, "wmma"))
        return set_matrix(site, bits, it->at[2].value);
    if (is_copy && it->at[2].value.text) {
        const SiteValue *size = &it->at[3].value;
        *site = (PtxSite){site->statement,
                          in,
                          PTX_LOAD,
                          PTX_GLOBAL,
                          site->value,
                          site->guard,
                          .offset = site->offset,
                          (uint32_t)strtoul(it->at[2].value.text, NULL, 0),
                          site->skips_l1};
        if (size->text && size->reg != PTX_NONE && program->registers.items[size->reg].bits == 32)
            site->size = *size;
    }
    return site->bytes && site->bytes <= 32;
}

static void add_sites(Arena *arena, const PtxProgram *program, uint32_t index, const PtxStatement *in,
                      PtxSiteList *sites)
{
    bool is_access = ptx_touches_memory(in) && !ptx_is_fetch(in) && !ptx_opcode_is(in, "prefetch prefetchu") &&
                     !(ptx_opcode_is(in, "st red") && ptx_opcode_has(in, "async bulk"));
    if (!is_access && !(in->kind == PTX_ARITHMETIC && ptx_has_slow_path(in)))
        return;
    WrittenInstruction it = read_written(arena, program->text, in, in != &program->statements.items[index]);
    PtxSite site = {index, in, in->kind, in->space, .guard = it.guard};
    if (is_access && describe_access(program, &it, &site))
        PUSH(arena, *sites, site);
    for (int i = 1; !is_access && i <= 2; i++) {
        site.value = it.at[i].value;
        site.bytes = ptx_opcode_has(in, "f64") ? 8 : 4;
        site.is_divisor = i == 2 || ptx_opcode_is(in, "rcp");
        if (site.value.is_register)
            PUSH(arena, *sites, site);
    }
}

PtxSiteList ptx_sites(Arena *arena, const PtxProgram *program)
{
    PtxSiteList sites = {0};
    for (uint32_t index = 0; index < program->statements.count; index++) {
        const PtxStatement *statement = &program->statements.items[index];
        if (!statement->is_scope)
            add_sites(arena, program, index, statement, &sites);
        EACH (const PtxStatement, part, statement->parts)
            add_sites(arena, program, index, part, &sites);
    }
    return sites;
}
