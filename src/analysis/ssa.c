#include "analysis/ssa.h"

typedef struct Builder {
    Arena *arena;
    Ssa *ssa;
    const Liveness *liveness;
    Use *spare_uses;
    ValueId current[REG_COUNT];
} Builder;

// The register that a plain move copies, or NULL.
static const Operand *moved_register(const Instruction *in)
{
    bool adds_to_zero =
        in->operation == OP_IMAD && instruction_source(in, 0)->reg == REG_RZ && !has_modifier(in, MOD_X);
    const Operand *source = instruction_source(in, adds_to_zero ? 2 : 0);
    bool moves = adds_to_zero || in->operation == OP_MOV || in->operation == OP_R2UR;
    return moves && source->kind == OPERAND_REGISTER && !source->negated && !register_is_fixed(source->reg) ? source
                                                                                                            : NULL;
}

const Instruction *ssa_producer(const Ssa *ssa, ValueId id)
{
    while (ssa->values.items[id].kind == VALUE_RESULT) {
        uint32_t index = ssa->values.items[id].instruction;
        const Instruction *in = &ssa->cfg->kernel->code.items[index];
        const Operand *source = moved_register(in);
        ValueId earlier = source ? ssa_use(ssa, index, source->reg) : id;
        if (earlier >= id)
            return in;
        id = earlier;
    }
    return NULL;
}

static inline ValueId add_value(Builder *builder, Value value)
{
    PUSH(builder->arena, builder->ssa->values, value);
    return builder->ssa->values.count - 1;
}

// Marks the live registers that may arrive with different values.
static void find_disputed(const Liveness *liveness, const Block *block, const RegisterList *live, bool *is_disputed)
{
    const Edge *first = block->in.items[0];
    memset(is_disputed, first->is_back, live->count);
    for (uint32_t i = 1; i < block->in.count && !first->is_back; i++) {
        const Edge *edge = block->in.items[i];
        const Loop *loop = block->loop;
        if (!edge->is_back)
            for (uint32_t slot = 0; slot < live->count; slot++)
                is_disputed[slot] |= edge->values[slot] != first->values[slot];
        else if (loop && edge->kind != EDGE_CALL && loop_contains(loop, edge->from->loop))
            for (uint32_t slot = 0; slot < live->count; slot++)
                is_disputed[slot] |= register_set_has(&liveness->changes[loop->index], live->items[slot]);
        else
            memset(is_disputed, true, live->count);
    }
}

// The only way into the block that is built next, which finds the registers as they were left.
static bool carries_on(const Edge *edge)
{
    return edge->to->in.count == 1 && edge->to->index == edge->from->index + 1 && edge->kind != EDGE_CALL;
}

static void enter_block(Builder *builder, const Block *block)
{
    ValueRange *phis = &builder->ssa->phis[block->index];
    phis->first = phis->end = builder->ssa->values.count;
    if (block->in.count && carries_on(block->in.items[0]))
        return;
    RegisterList live;
    register_set_list(&builder->liveness->live_in[block->index], &live);
    memset(builder->current, 0, sizeof builder->current);
    if (block->in.count) {
        bool is_disputed[REG_COUNT];
        find_disputed(builder->liveness, block, &live, is_disputed);
        // Until its inputs are known, a phi keeps its place among the live registers in `instruction`.
        for (uint32_t slot = 0; slot < live.count; slot++)
            builder->current[live.items[slot]] =
                is_disputed[slot] ? add_value(builder, (Value){VALUE_PHI, live.items[slot], slot, block, NULL})
                                  : block->in.items[0]->values[slot];
    }
    phis->end = builder->ssa->values.count;
    for (uint32_t slot = 0; slot < live.count && !block->in.count && builder->ssa->cfg->kernel->is_device_function;
         slot++)
        builder->current[live.items[slot]] =
            add_value(builder, (Value){VALUE_ARGUMENT, live.items[slot], 0, block, NULL});
}

// Under the same guard as an earlier write, an instruction sees just that write; under the opposite, what was before.
static ValueId seen_under_guard(const Builder *builder, ValueId id, const Instruction *reader)
{
    const Ssa *ssa = builder->ssa;
    for (int depth = 0; depth < 4 && ssa->values.items[id].kind == VALUE_MERGE; depth++) {
        const Value *merge = &ssa->values.items[id];
        const Instruction *writer = &ssa->cfg->kernel->code.items[merge->instruction];
        if (ssa_use(ssa, merge->instruction, writer->guard) != builder->current[reader->guard])
            break;
        id = merge->inputs[writer->guard_inverted != reader->guard_inverted];
    }
    return id;
}

static void add_uses(Builder *builder, uint32_t index, const Instruction *in)
{
    Touched touched = builder->liveness->touched[index];
    Use *uses = builder->spare_uses;
    builder->spare_uses += touched.reads;
    for (uint32_t i = 0; i < touched.reads; i++) {
        uint16_t reg = touched.registers[touched.writes + i];
        uses[i] = (Use){reg, builder->current[reg]};
    }
    for (uint32_t i = 0; instruction_is_guarded(in) && i < touched.reads; i++)
        uses[i].value = seen_under_guard(builder, uses[i].value, in);
    builder->ssa->uses[index] = (UseList){uses, touched.reads};
}

static void add_results(Builder *builder, const Block *block, uint32_t index, const uint16_t *writes, uint32_t count)
{
    bool is_guarded = instruction_is_guarded(&builder->ssa->cfg->kernel->code.items[index]);
    ValueId first = builder->ssa->values.count;
    for (uint32_t i = 0; i < count; i++)
        add_value(builder, (Value){VALUE_RESULT, writes[i], index, block, NULL});
    for (uint32_t i = 0; i < count; i++) {
        ValueId *current = &builder->current[writes[i]], inputs[] = {first + i, *current};
        Value merge = {VALUE_MERGE, writes[i], index, block, NULL};
        if (is_guarded && *current)
            merge.inputs = arena_copy(builder->arena, inputs, sizeof inputs);
        *current = merge.inputs ? add_value(builder, merge) : first + i;
    }
    builder->ssa->defined[index] = (ValueRange){first, builder->ssa->values.count};
}

static void leave_by_edges(Builder *builder, const Block *block, bool calls)
{
    RegisterList live;
    EACH (Edge *, at, block->out) {
        Edge *edge = *at;
        if ((edge->kind == EDGE_CALL) != calls || carries_on(edge))
            continue;
        register_set_list(&builder->liveness->live_in[edge->to->index], &live);
        edge->values = NEW_ARRAY(builder->arena, ValueId, live.count);
        for (uint32_t slot = 0; slot < live.count; slot++)
            edge->values[slot] = builder->current[live.items[slot]];
    }
}

static void build_block(Builder *builder, const Block *block)
{
    enter_block(builder, block);
    for (uint32_t i = block->first; i < block->end; i++) {
        const Instruction *in = &builder->ssa->cfg->kernel->code.items[i];
        add_uses(builder, i, in);
        if (in->operation != OP_CALL) {
            add_results(builder, block, i, builder->liveness->touched[i].registers,
                        builder->liveness->touched[i].writes);
            continue;
        }
        leave_by_edges(builder, block, true);
        RegisterSet results = liveness_call_results(builder->liveness, block);
        RegisterList writes;
        register_set_list(&results, &writes);
        add_results(builder, block, i, writes.items, writes.count);
    }
    leave_by_edges(builder, block, false);
}

static void fill_phis(Arena *arena, Ssa *ssa, const Block *block)
{
    for (ValueId id = ssa->phis[block->index].first; id < ssa->phis[block->index].end; id++) {
        Value *phi = &ssa->values.items[id];
        phi->inputs = NEW_ARRAY(arena, ValueId, block->in.count);
        for (uint32_t i = 0; i < block->in.count; i++)
            phi->inputs[i] = block->in.items[i]->values[phi->instruction];
        phi->instruction = block->first;
    }
}

static ValueId resolve(ValueId *same_as, ValueId id)
{
    while (same_as[id] != id)
        id = same_as[id] = same_as[same_as[id]];
    return id;
}

// A phi whose inputs are all one value, or itself, is that value.
static bool drop_if_needless(Value *phi, ValueId id, ValueId *same_as)
{
    ValueId only = id;
    for (uint32_t i = 0; i < phi->block->in.count; i++) {
        ValueId input = resolve(same_as, phi->inputs[i]);
        if (input != id && only != id && input != only)
            return false;
        only = input == id ? only : input;
    }
    same_as[id] = only == id ? 0 : only;
    phi->kind = VALUE_UNDEFINED;
    return true;
}

static bool drop_phis_once(Ssa *ssa, ValueId *same_as)
{
    bool dropped = false;
    EACH (Block *, block, ssa->cfg->blocks)
        for (ValueId id = ssa->phis[(*block)->index].first; id < ssa->phis[(*block)->index].end; id++)
            dropped |= ssa->values.items[id].kind == VALUE_PHI && drop_if_needless(&ssa->values.items[id], id, same_as);
    return dropped;
}

static void drop_needless_phis(Arena *arena, Ssa *ssa)
{
    ValueId *same_as = NEW_ARRAY(arena, ValueId, ssa->values.count);
    for (ValueId id = 0; id < ssa->values.count; id++)
        same_as[id] = id;
    if (!drop_phis_once(ssa, same_as))
        return;
    // A pass clears one level of a nest. Of a flattened one nothing is followed anyway.
    int passes_left = ssa->cfg->is_flattened ? 0 : 2 * DEEPEST_LOOP;
    while (passes_left && drop_phis_once(ssa, same_as))
        passes_left--;
    EACH (Value, value, ssa->values)
        for (uint32_t i = 0; i < value_input_count(value); i++)
            value->inputs[i] = resolve(same_as, value->inputs[i]);
    for (uint32_t i = 0; i < ssa->cfg->kernel->code.count; i++)
        EACH (const Use, use, ssa->uses[i])
            ((Use *)use)->value = resolve(same_as, use->value);
}

Ssa *ssa_build(Arena *arena, const Liveness *liveness)
{
    const Cfg *cfg = liveness->cfg;
    Ssa *ssa = NEW(arena, Ssa);
    ssa->cfg = cfg;
    ssa->uses = NEW_ARRAY(arena, UseList, cfg->kernel->code.count);
    ssa->defined = NEW_ARRAY(arena, ValueRange, cfg->kernel->code.count);
    ssa->phis = NEW_ARRAY(arena, ValueRange, cfg->blocks.count);
    size_t reads = 0, writes = 0;
    for (uint32_t i = 0; i < cfg->kernel->code.count; i++) {
        reads += liveness->touched[i].reads;
        writes += liveness->touched[i].writes;
    }
    // With room for the usual number of merges and phis.
    ssa->values.capacity = (uint32_t)MIN(writes + writes / 3 + 6 * (size_t)cfg->blocks.count + 1, UINT32_MAX);
    ssa->values.items = NEW_ARRAY(arena, Value, ssa->values.capacity);

    Builder builder = {.arena = arena, .ssa = ssa, .liveness = liveness, .spare_uses = NEW_ARRAY(arena, Use, reads)};
    add_value(&builder, (Value){0});
    EACH (Block *, block, cfg->blocks)
        build_block(&builder, *block);
    EACH (Block *, block, cfg->blocks)
        fill_phis(arena, ssa, *block);
    drop_needless_phis(arena, ssa);
    return ssa;
}

void slicer_start(Slicer *slicer)
{
    if (!slicer->marks)
        slicer->marks = NEW_ARRAY(slicer->arena, uint32_t, slicer->ssa->values.count);
    slicer->round++;
}

void slicer_walk(Slicer *slicer, ValueId start, SliceVisitor *visit, void *context)
{
    PUSH(slicer->arena, slicer->work, start);
    while (slicer->work.count) {
        ValueId id = slicer->work.items[--slicer->work.count];
        const Value *value = &slicer->ssa->values.items[id];
        if (!id || slicer->marks[id] == slicer->round)
            continue;
        slicer->marks[id] = slicer->round;
        if (!visit(context, value))
            continue;
        for (uint32_t i = 0; i < value_input_count(value); i++)
            PUSH(slicer->arena, slicer->work, value->inputs[i]);
        if (value->kind == VALUE_RESULT)
            EACH (const Use, use, slicer->ssa->uses[value->instruction])
                if (!register_is_predicate(use->reg))
                    PUSH(slicer->arena, slicer->work, use->value);
    }
}
