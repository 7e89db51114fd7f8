#include "rules/tensor.h"

#include "model/latency.h"
#include "model/tma.h"

bool tensor_use_is_known(const Check *check)
{
    const Observed *observed = check->estimate->observed;
    return (observed && observed->has_counters) || !check->estimate->costs->has_unpriced_mma;
}

bool loads_with_tma(const Check *check)
{
    return tma_find_load(check->analysis);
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
        } else if (in_flight != UINT32_MAX && waits_for_all(in, OP_WARPGROUP)) {
            if (is_needless(check, (SerialMma){in_flight, i}))
                PUSH(check->scratch, found, (SerialMma){in_flight, i});
            in_flight = UINT32_MAX;
        }
    }
    return found;
}

// tcgen05 has no results in registers, and runs on while its warp loads.
static bool is_mma(const Instruction *in)
{
    return instruction_info(in)->unit == UNIT_TENSOR && in->result_count;
}

// By Loop.index: whether it multiplies, and leaves no wgmma in flight when it waits.
static bool *find_main_loops(const Check *check)
{
    const Cfg *cfg = check->analysis->cfg;
    bool *is_main = NEW_ARRAY(check->scratch, bool, cfg->loops.count),
         *in_flight = NEW_ARRAY(check->scratch, bool, cfg->loops.count);
    for (uint32_t i = 0; i < check->kernel->code.count; i++) {
        const Instruction *in = instruction_at(check, i);
        if (!cfg->block_of[i] || (!is_mma(in) && !waits_for_all(in, OP_WARPGROUP)))
            continue;
        for (const Loop *loop = cfg->block_of[i]->loop; loop; loop = loop->parent) {
            is_main[loop->index] |= is_mma(in);
            in_flight[loop->index] = is_wgmma(in);
        }
    }
    for (uint32_t i = 0; i < cfg->loops.count; i++)
        is_main[i] &= !in_flight[i];
    return is_main;
}

static bool waits_for_load(const Check *check, const ExposedLoad *it, uint32_t index)
{
    const Instruction *in = instruction_at(check, index), *load = it->load->in;
    if (load->operation != OP_LDGSTS)
        return in->schedule.waits >> load->schedule.write & 1;
    const Block *block = check->analysis->cfg->block_of[index];
    return waits_for_all(in, OP_DEPBAR) && block && block_dominates(block, it->loop->latch);
}

// Goes on from the load to the next mma, past the loop's end if need be.
static bool is_exposed(const Check *check, const ExposedLoad *it)
{
    enum { FURTHEST = 2048 };
    bool has_waited = false, has_barrier = false;
    for (uint32_t step = 0, i = it->load->index; step < FURTHEST; step++) {
        i = i + 1 < it->loop->latch->end ? i + 1 : it->loop->header->first;
        const Instruction *in = instruction_at(check, i);
        has_waited |= waits_for_load(check, it, i);
        has_barrier |= has_waited && in->operation == OP_BAR;
        if (is_mma(in))
            return has_barrier;
    }
    return false;
}

ExposedLoadList exposed_loads(const Check *check)
{
    ExposedLoadList found = {0}, kept = {0};
    if (!uses_tensor_cores(check) || loads_with_tma(check))
        return found;
    const bool *is_main = find_main_loops(check);
    double *excess = NEW_ARRAY(check->scratch, double, check->analysis->cfg->loops.count); // of exposed bytes
    EACH (Access *, load, check->analysis->accesses->all) {
        ExposedLoad it = {*load, .loop = (*load)->block->loop};
        while (it.loop && !is_main[it.loop->index])
            it.loop = it.loop->parent;
        if (!it.loop || it.loop->iterations < 2 || it.load->kind != ACCESS_LOAD || !access_is_plain_global(it.load))
            continue;
        bool waits = is_exposed(check, &it);
        excess[it.loop->index] += (waits ? 1.0 : -1.0) * count_at(check, it.load->index)->lanes * it.load->bytes;
        if (waits)
            PUSH(check->scratch, found, it);
    }
    EACH (const ExposedLoad, it, found)
        if (excess[it->loop->index] > 0)
            PUSH(check->scratch, kept, *it);
    return kept;
}

static bool converts(const Instruction *in)
{
    return in->operation == OP_PRMT || in->operation == OP_MOVM || in->operation == OP_F2F || in->operation == OP_F2FP;
}

// Looks through the instructions that pack, transpose and convert a fragment. Rounding to TF32 is a guarded one.
static void add_fragment_streams(const Check *check, uint32_t index, int depth, Map *streams)
{
    EACH (const Use, use, check->analysis->ssa->uses[index]) {
        const Value *value = &check->analysis->ssa->values.items[use->value];
        const Instruction *producer =
            ssa_producer(check->analysis->ssa, value->kind == VALUE_MERGE ? value->inputs[1] : use->value);
        if (!producer)
            continue;
        uint32_t at = (uint32_t)(producer - check->kernel->code.items);
        const Access *load = access_at(check, at);
        if (load && load->kind == ACCESS_LOAD && access_is_plain_global(load) && load->block->loop &&
            load->block->loop == check->analysis->cfg->block_of[index]->loop)
            map_add(streams, (const void *)&load->stream, sizeof(void *));
        else if (depth && converts(producer))
            add_fragment_streams(check, at, depth - 1, streams);
    }
}

// An mma is known to read only some registers of a fragment, so their streams stand for the rest.
AccessList fragment_loads(const Check *check)
{
    AccessList found = {0};
    Map streams = {.arena = check->scratch};
    for (uint32_t i = 0; i < check->kernel->code.count; i++)
        if (is_mma(instruction_at(check, i)) && check->analysis->cfg->block_of[i])
            add_fragment_streams(check, i, 2, &streams);
    EACH (Access *, load, check->analysis->accesses->all)
        if ((*load)->block->loop && map_get(&streams, (const void *)&(*load)->stream, sizeof(void *)))
            PUSH(check->scratch, found, *load);
    return found;
}
