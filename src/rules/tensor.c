#include "rules/tensor.h"

bool is_wgmma(const Instruction *in)
{
    return in->opcode == OP_HGMMA || in->opcode == OP_IGMMA || in->opcode == OP_QGMMA || in->opcode == OP_BGMMA;
}

StringList ptxas_notices(const Check *check)
{
    StringList found = {0};
    if (!check->kernel->cubin->notices.count)
        return found;
    EACH (const Function, function, check->kernel->functions) {
        const char *quoted = arena_format(check->scratch, "function '%s'", function->name);
        EACH (const char *const, notice, check->kernel->cubin->notices)
            if (strstr(*notice, quoted))
                PUSH(check->scratch, found, *notice);
    }
    return found;
}

void remark_on_notices(Check *check)
{
    StringList notices = ptxas_notices(check);
    EACH (const char *, notice, notices)
        PUSH(check->arena, check->diagnosis->remarks,
             SAY("ptxas says: %s%s.", *notice, strstr(*notice, "around line") ? " (the line is the PTX's)" : ""));
}

// WARPGROUP.DEPBAR.LE gsb0, 0x0
static bool waits_for_all(const Instruction *in)
{
    const Operand *left = in->opcode == OP_WARPGROUP ? instruction_find(in, OPERAND_INTEGER) : NULL;
    return left && !left->value;
}

static bool reads_result_of(const Check *check, uint32_t index, uint32_t mma)
{
    const Ssa *ssa = check->analysis->ssa;
    EACH (const Use, use, ssa->uses[index])
        if (use->value >= ssa->defined[mma].first && use->value < ssa->defined[mma].end)
            return true;
    return false;
}

// Nothing up to the next wgmma reads the result, or waits for another warp or for memory to arrive.
static bool is_needless(const Check *check, SerialMma serial)
{
    const Block *block = check->analysis->cfg->block_of[serial.mma];
    for (uint32_t i = serial.mma + 1; block && i < block->end; i++) {
        const Instruction *in = instruction_at(check, i);
        if (is_wgmma(in))
            return true;
        if (in->operation == OP_BAR || in->operation == OP_SYNCS || reads_result_of(check, i, serial.mma))
            return false;
    }
    return false;
}

SerialMmaList serial_mmas(const Check *check)
{
    SerialMmaList found = {0};
    if (!uses_tensor_cores(check))
        return found;
    uint32_t in_flight = UINT32_MAX;
    for (uint32_t i = 0; i < check->kernel->code.count; i++) {
        const Instruction *in = instruction_at(check, i);
        if (is_wgmma(in) && in_flight != UINT32_MAX)
            return (SerialMmaList){0};
        if (is_wgmma(in)) {
            in_flight = i;
        } else if (in_flight != UINT32_MAX && waits_for_all(in)) {
            if (is_needless(check, (SerialMma){in_flight, i}))
                PUSH(check->scratch, found, (SerialMma){in_flight, i});
            in_flight = UINT32_MAX;
        }
    }
    return found;
}
