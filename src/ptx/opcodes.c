#include "ptx/opcodes.h"

// Anything else is PTX_SYNC, which is never removed and whose operands are never changed.
static const char *const opcodes_of_kind[] = {
    [PTX_MOVE] = "mov cvta",
    [PTX_ARITHMETIC] = "abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos createpolicy cvt div dp2a dp4a "
                       "ex2 fma fns isspacep lg2 lop3 mad mad24 madc mapa max min mul mul24 neg not or popc prmt rcp "
                       "rem rsqrt sad selp set setp shf shl shr sin slct sqrt sub subc szext tanh testp vabsdiff "
                       "vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vset "
                       "vset2 vset4 vshl vshr vsub vsub2 vsub4 xor",
    [PTX_EXCHANGE] = "activemask match mma movmatrix redux shfl vote wmma.mma",
    [PTX_LOAD] = "ld ldmatrix ldu suld tex tld4 wmma.load",
    [PTX_STORE] = "cp.async.ca cp.async.cg prefetch prefetchu st stmatrix sust wmma.store",
    [PTX_ATOMIC] = "atom red sured",
    [PTX_CALL] = "call",
    [PTX_BRANCH] = "bra brx",
    [PTX_EXIT] = "exit ret trap",
};

static const char *const space_names[] = {[PTX_GLOBAL] = "global",
                                          [PTX_SHARED] = "shared",
                                          [PTX_LOCAL] = "local",
                                          [PTX_CONSTANT] = "const",
                                          [PTX_PARAMETER] = "param"};

static bool opens_with(const char *opcode, const char *word, size_t size)
{
    return !strncmp(opcode, word, size) && (!opcode[size] || opcode[size] == '.' || opcode[size] == ':');
}

static bool is_listed(const char *opcode, const char *list)
{
    for (size_t size = 0; list && *list; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        if (opens_with(opcode, list, size))
            return true;
    }
    return false;
}

bool ptx_opcode_is(const PtxStatement *statement, const char *base)
{
    return is_listed(statement->opcode, base);
}

bool ptx_opcode_has(const PtxStatement *statement, const char *modifier)
{
    for (const char *dot = strchr(statement->opcode, '.'); dot; dot = strchr(dot + 1, '.'))
        if (is_listed(dot + 1, modifier))
            return true;
    return false;
}

void ptx_classify(PtxStatement *instruction)
{
    instruction->kind = PTX_SYNC;
    for (PtxKind kind = 0; kind < COUNT_OF(opcodes_of_kind); kind++)
        if (is_listed(instruction->opcode, opcodes_of_kind[kind]))
            instruction->kind = kind;
    for (PtxSpace space = PTX_GLOBAL; space < COUNT_OF(space_names); space++)
        if (ptx_opcode_has(instruction, space_names[space]))
            instruction->space = space;
    if (ptx_is_fetch(instruction))
        instruction->space = PTX_GLOBAL;
    if (ptx_opcode_has(instruction, "mbarrier"))
        instruction->kind = PTX_SYNC;
    if (instruction->space == PTX_PARAMETER && ptx_touches_memory(instruction))
        instruction->kind = instruction->kind == PTX_LOAD ? PTX_MOVE : PTX_RESULT;
}

bool ptx_reads_carry(const PtxStatement *instruction)
{
    return ptx_opcode_is(instruction, "addc madc subc");
}

bool ptx_has_slow_path(const PtxStatement *statement)
{
    return ptx_opcode_is(statement, "div rcp sqrt") && ptx_opcode_has(statement, "rn rz rm rp");
}
