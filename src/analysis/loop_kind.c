#include "analysis/loop_kind.h"

// Neither an error path nor one that the launch's arguments switch off.
static bool runs_in(const Block *block, const Loop *loop)
{
    return loop_contains(loop, block->loop) && !block->is_rare && block->frequency > 0;
}

static bool touches_memory(const Instruction *in) // other than constants
{
    return instruction_info(in)->unit == UNIT_MEMORY && instruction_info(in)->space != SPACE_CONSTANT;
}

// What decides when a loop ends.
typedef struct ExitSearch {
    const Analysis *analysis;
    const Loop *loop;
    bool has_grid_size, has_block_index;
    bool has_data; // that the loop itself loads, or works out in floats
} ExitSearch;

static bool note_input(void *context, const Value *value)
{
    ExitSearch *search = context;
    const Analysis *analysis = search->analysis;
    if (value->kind != VALUE_RESULT)
        return true;
    const Instruction *in = &analysis->kernel->code.items[value->instruction];
    const Operand *constant = instruction_find(in, OPERAND_CONSTANT);
    const Block *block = analysis->cfg->block_of[value->instruction];
    search->has_grid_size |=
        constant && constant->bank == BANK_PARAMETERS && register_is_fixed(constant->reg) &&
        (uint64_t)constant->value - driver_words(analysis->kernel)->grid_size < 3 * sizeof(uint32_t);
    if (!register_is_predicate(value->reg)) {
        Linear number = warp_number(analysis->warp, (ValueId)(value - analysis->ssa->values.items), block);
        search->has_block_index |= (number.sum->origins & ORIGIN_BLOCK) != 0;
    }
    // No counter, whatever went into it.
    bool is_data = touches_memory(in) || in->operation == OP_FSETP || in->operation == OP_DSETP;
    search->has_data |= is_data && loop_contains(search->loop, block->loop);
    return !is_data;
}

static bool can_leave(const Cfg *cfg, const Block *block, const Loop *loop)
{
    EACH (Edge *, edge, block->out)
        if ((*edge)->kind != EDGE_CALL && !(*edge)->is_rare && !loop_contains(loop, (*edge)->to->loop))
            return true;
    return block_last(cfg, block)->operation == OP_EXIT;
}

static ExitSearch search_exits(Arena *arena, const Analysis *analysis, const Loop *loop)
{
    ExitSearch search = {analysis, .loop = loop};
    Slicer slicer = {.ssa = analysis->ssa, .arena = arena};
    slicer_start(&slicer);
    EACH (Block *, block, analysis->cfg->blocks)
        if (loop_contains(loop, (*block)->loop) && can_leave(analysis->cfg, *block, loop))
            EACH (const Use, use, analysis->ssa->uses[(*block)->end - 1])
                slicer_walk(&slicer, use->value, note_input, &search);
    return search;
}

static bool draws_tickets(const Analysis *analysis, const Loop *loop)
{
    EACH (Access *, at, analysis->accesses->all) {
        const Access *access = *at;
        if (access->block->loop == loop && access->kind == ACCESS_ATOMIC && access->run &&
            has_modifier(access->in, MOD_ADD) && access->in->result_count && access->address.sum->count == 1 &&
            (!loop->has_known_iterations || loop->is_up_to_data) && access->spread == SPREAD_UNIFORM)
            return true;
    }
    return false;
}

static bool is_steady_drift(const Symbol *symbol, const Loop *loop)
{
    return symbol->kind == SYMBOL_DRIFT && symbol->loop == loop && symbol->drift->is_steady;
}

// A counter or a pointer. The upper half of a 64-bit value passes too, since its lower half speaks for it.
static bool is_induction(const Analysis *analysis, const Loop *loop, ValueId id)
{
    const Value *phi = &analysis->ssa->values.items[id];
    if (register_is_predicate(phi->reg))
        return false;
    EACH (const Term, term, *warp_number(analysis->warp, id, loop->header).sum)
        if (is_steady_drift(term->symbol, loop))
            return true;
    for (uint32_t i = 0; i < loop->header->in.count; i++) {
        const Instruction *step =
            loop->header->in.items[i]->is_back ? ssa_producer(analysis->ssa, phi->inputs[i]) : NULL;
        if (step && (has_modifier(step, MOD_X) || (step->operands[0].width == 2 && phi->reg % 2)))
            return true;
    }
    return false;
}

typedef struct ChangeSearch {
    const Ssa *ssa;
    const Loop *loop;
    bool changes;
} ChangeSearch;

static bool note_change(void *context, const Value *value)
{
    ChangeSearch *search = context;
    const Block *block = value->kind == VALUE_PHI ? value->block : search->ssa->cfg->block_of[value->instruction];
    if (value->kind < VALUE_RESULT || !block || !loop_contains(search->loop, block->loop))
        return false;
    const Instruction *in = &search->ssa->cfg->kernel->code.items[value->instruction];
    search->changes |= value->kind == VALUE_PHI || instruction_find(in, OPERAND_SPECIAL) || touches_memory(in);
    EACH (const Use, use, search->ssa->uses[value->instruction]) // the walk does not go behind predicates
        search->changes |= register_is_predicate(use->reg);
    return !search->changes;
}

// ptxas may work out the same value anew in each iteration, such as a divisor's reciprocal, and use it in the next.
static bool is_remade(Slicer *slicer, const Loop *loop, const Value *phi)
{
    ChangeSearch search = {slicer->ssa, .loop = loop};
    slicer_start(slicer);
    for (uint32_t i = 0; i < loop->header->in.count; i++)
        if (loop->header->in.items[i]->is_back)
            slicer_walk(slicer, phi->inputs[i], note_change, &search);
    return !search.changes;
}

static bool is_literal(const Operand *operand)
{
    return operand->kind == OPERAND_INTEGER || (operand->kind == OPERAND_REGISTER && register_is_fixed(operand->reg));
}

// What is done to a value that one iteration hands to the next. The order of the iterations matters only to rounding
// while that is one and the same operation, and nothing else reads the value.
enum { CARRIED = 1 << 0, SUMMED = 1 << 1, LEAST = 1 << 2, GREATEST = 1 << 3, LOGIC = 1 << 4, READ = 1 << 5 };

// ptxas puts a 16-bit value into a register beside whatever its upper half held, which means nothing.
static bool keeps_stale_half(const Instruction *in, unsigned reg)
{
    enum { LOW_OF_FIRST_HIGH_OF_SECOND = 0x7610 };
    return in->operation == OP_PRMT && instruction_source(in, 1)->kind == OPERAND_INTEGER &&
           instruction_source(in, 1)->value == LOW_OF_FIRST_HIGH_OF_SECOND && instruction_source(in, 0)->reg != reg &&
           in->operands[0].reg == reg;
}

// Each bit of a flag or a mask goes its own way, so those of several threads can be combined.
static bool is_logic(const Instruction *in, unsigned reg)
{
    switch (in->operation) {
    case OP_LOP3:
    case OP_PLOP3: return true;
    case OP_ISETP:
    case OP_FSETP: return register_is_predicate(reg);
    case OP_SEL: return is_literal(instruction_source(in, 0)) && is_literal(instruction_source(in, 1));
    default: return false;
    }
}

// 0 if the operation is not one of those.
static unsigned accumulation(const Instruction *in, unsigned source)
{
    const Operand *operand = instruction_source(in, source);
    if (operand->negated || operand->absolute || operand->inverted)
        return 0;
    switch (in->operation) {
    case OP_FFMA:
    case OP_DFMA:
    case OP_HFMA2:
    case OP_IMAD: return source == 2 ? SUMMED : 0;
    case OP_FADD:
    case OP_DADD:
    case OP_HADD2:
    case OP_IADD:
    case OP_IADD3: return SUMMED;
    case OP_FMNMX:
    case OP_IMNMX:
    case OP_VIMNMX3:
    case OP_FMNMX3: return in->operands[in->operand_count - 1].inverted ? GREATEST : LEAST;
    case OP_MOV: return CARRIED;
    default: return 0;
    }
}

// Sets what the instruction's results carry. False if it uses a carried value for anything but accumulating.
static bool only_accumulates(const Analysis *analysis, uint32_t index, uint8_t *carried, unsigned *result)
{
    const Instruction *in = &analysis->kernel->code.items[index];
    EACH (const Use, use, analysis->ssa->uses[index]) {
        unsigned readings = 0, operation = 0;
        if (!carried[use->value] || keeps_stale_half(in, use->reg))
            continue;
        if (is_logic(in, use->reg)) {
            *result |= (carried[use->value] & ~READ) | LOGIC;
            continue;
        }
        for (unsigned source = 0; source < (unsigned)(in->operand_count - in->result_count); source++) {
            const Operand *operand = instruction_source(in, source);
            if (operand->kind == OPERAND_REGISTER && use->reg - operand->reg < operand->width) {
                operation = accumulation(in, source);
                readings++;
            }
        }
        if (readings != 1 || !operation || carried[use->value] & READ)
            return false;
        *result |= carried[use->value] | operation;
        carried[use->value] |= READ;
    }
    return __builtin_popcount(*result & (SUMMED | LEAST | GREATEST | LOGIC)) <= 1;
}

static void pass_on(const Ssa *ssa, ValueRange range, uint8_t *carried, unsigned result)
{
    for (ValueId id = range.first; id < range.end; id++) {
        const Value *value = &ssa->values.items[id];
        carried[id] |= value->kind == VALUE_RESULT ? result : 0;
        for (uint32_t i = 0; i < value_input_count(value); i++)
            carried[id] |= carried[value->inputs[i]] & ~READ;
    }
}

// Follows what one iteration hands to the next in registers.
static LoopKind kind_by_registers(Arena *arena, const Analysis *analysis, const Loop *loop)
{
    const Ssa *ssa = analysis->ssa;
    uint8_t *carried = NEW_ARRAY(arena, uint8_t, ssa->values.count);
    bool reduces = false;
    Slicer slicer = {.ssa = ssa, .arena = arena};
    for (ValueId id = ssa->phis[loop->header->index].first; id < ssa->phis[loop->header->index].end; id++)
        if (ssa->values.items[id].kind == VALUE_PHI && !is_induction(analysis, loop, id) &&
            !is_remade(&slicer, loop, &ssa->values.items[id]))
            carried[id] = CARRIED;
    EACH (Block *, at, analysis->cfg->blocks) {
        const Block *block = *at;
        if (!runs_in(block, loop))
            continue;
        if (block != loop->header)
            pass_on(ssa, ssa->phis[block->index], carried, 0);
        for (uint32_t i = block->first; i < block->end; i++) {
            unsigned result = 0;
            if (instruction_info(&analysis->kernel->code.items[i])->traits & TRAIT_ORDERS ||
                !only_accumulates(analysis, i, carried, &result))
                return LOOP_SERIAL;
            pass_on(ssa, ssa->defined[i], carried, result);
            reduces |= result != 0;
        }
    }
    return reduces ? LOOP_REDUCTION : LOOP_INDEPENDENT;
}

// Not so if the data chooses the place, or if there are only a few, as in a ring.
static bool reaches_new_places(const Access *access, const Loop *loop)
{
    EACH (const Term, term, *access->address.sum) {
        const Symbol *symbol = term->symbol;
        if (symbol_changes_in(symbol, loop) && !symbol->choices &&
            (!(symbol->origins & ORIGIN_MEMORY) || is_steady_drift(symbol, loop)))
            return true;
    }
    return false;
}

// As i % n does.
static bool may_wrap(const Access *access, const Loop *loop)
{
    EACH (const Term, term, *access->address.sum)
        if (symbol_changes_in(term->symbol, loop) && term->symbol->origins & ORIGIN_QUOTIENT)
            return true;
    return false;
}

// Whether the access is one half of an update in place: a load, and then a store to the same address.
static bool is_update(const Analysis *analysis, const Access *access)
{
    EACH (Access *, at, analysis->accesses->all) {
        const Access *load = access->kind == ACCESS_LOAD ? access : *at, *store = load == access ? *at : access;
        if (load->kind == ACCESS_LOAD && store->kind == ACCESS_STORE && load->index < store->index &&
            load->block->loop == store->block->loop && linear_equal(load->address, store->address))
            return true;
    }
    return false;
}

static bool is_global(const Access *access)
{
    return access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC;
}

// Whether the loop has a store to the array of a load, or a load from that of a store.
static bool has_counterpart(const Analysis *analysis, const Loop *loop, const Access *access)
{
    EACH (Access *, at, analysis->accesses->all) {
        const Access *other = *at;
        if ((other->kind == ACCESS_LOAD) != (access->kind == ACCESS_LOAD) && other->space == access->space &&
            runs_in(other->block, loop) && (!is_global(access) || access_base(other) == access_base(access)))
            return true;
    }
    return false;
}

// By ValueId: how many instructions, phis and merges read it.
static uint32_t *count_readers(Arena *arena, const Ssa *ssa)
{
    uint32_t *readers = NEW_ARRAY(arena, uint32_t, ssa->values.count);
    for (uint32_t i = 0; i < ssa->cfg->kernel->code.count; i++)
        EACH (const Use, use, ssa->uses[i])
            readers[use->value]++;
    EACH (const Value, value, ssa->values)
        for (uint32_t i = 0; i < value_input_count(value); i++)
            readers[value->inputs[i]]++;
    return readers;
}

// The load of a store's `a[j] += x`, if nothing else reads the old value or the new one. Else NULL.
static const Access *load_added_to(const Analysis *analysis, const uint32_t *readers, const Access *store)
{
    const Ssa *ssa = analysis->ssa;
    ValueId sent = access_value_sent(ssa, store);
    const Value *sum = &ssa->values.items[sent];
    const Instruction *in = sum->kind == VALUE_RESULT ? &analysis->kernel->code.items[sum->instruction] : NULL;
    for (unsigned source = 0; in && readers[sent] == 1 && source < 3; source++) {
        const Operand *operand = instruction_source(in, source);
        ValueId old = operand->kind == OPERAND_REGISTER ? ssa_use(ssa, sum->instruction, operand->reg) : 0;
        const Value *value = &ssa->values.items[old];
        const Access *load =
            value->kind == VALUE_RESULT ? analysis->accesses->of_instruction[value->instruction] : NULL;
        if (load && load->kind == ACCESS_LOAD && load->block == store->block && readers[old] == 1 &&
            accumulation(in, source) == SUMMED && linear_equal(load->address, store->address))
            return load;
    }
    return NULL;
}

// By instruction: the halves of additions to places that the loop may come to again. An atomic could stand for each.
static bool *find_sums_in_memory(Arena *arena, const Analysis *analysis, const Loop *loop, bool *has_any)
{
    bool *is_sum = NEW_ARRAY(arena, bool, analysis->kernel->code.count);
    const uint32_t *readers = count_readers(arena, analysis->ssa);
    EACH (Access *, at, analysis->accesses->all) {
        const Access *store = *at;
        if (store->kind != ACCESS_STORE || !is_global(store) || store->bytes < BANK_BYTES ||
            !runs_in(store->block, loop) || (reaches_new_places(store, loop) && !may_wrap(store, loop)))
            continue;
        const Access *load = load_added_to(analysis, readers, store);
        if (load)
            *has_any = is_sum[load->index] = is_sum[store->index] = true;
    }
    return is_sum;
}

static bool may_feed(const Analysis *analysis, const Loop *loop, bool is_global_only, const bool *is_sum)
{
    EACH (Access *, at, analysis->accesses->all) {
        const Access *access = *at;
        if (runs_in(access->block, loop) && (is_global(access) || !is_global_only) &&
            !(is_sum && is_sum[access->index]) && has_counterpart(analysis, loop, access) &&
            !(is_global(access) && reaches_new_places(access, loop) && is_update(analysis, access)))
            return true;
    }
    return false;
}

bool loop_may_feed(const Analysis *analysis, const Loop *loop, bool is_global_only)
{
    return may_feed(analysis, loop, is_global_only, NULL);
}

LoopKind loop_kind(Arena *arena, const Analysis *analysis, const Loop *loop)
{
    ExitSearch exits = search_exits(arena, analysis, loop);
    if (exits.has_grid_size && exits.has_block_index)
        return LOOP_GRID_STRIDE;
    if (draws_tickets(analysis, loop))
        return LOOP_WORK_QUEUE;
    if (exits.has_data)
        return LOOP_SERIAL;
    bool has_sums = false;
    const bool *is_sum = find_sums_in_memory(arena, analysis, loop, &has_sums);
    if (may_feed(analysis, loop, false, is_sum))
        return LOOP_SERIAL;
    EACH (Access *, access, analysis->accesses->all)
        if (runs_in((*access)->block, loop) && (*access)->kind == ACCESS_STORE && !is_sum[(*access)->index] &&
            !reaches_new_places(*access, loop))
            return LOOP_SERIAL;
    LoopKind kind = kind_by_registers(arena, analysis, loop);
    return kind != LOOP_SERIAL && has_sums ? LOOP_SCATTER : kind;
}
