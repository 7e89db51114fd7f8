#include "analysis/liveness.h"

enum { WORDS = COUNT_OF(((RegisterSet *)0)->words) };

// The calling convention: R4 to R15 carry arguments and results.
enum { FIRST_ARGUMENT = 4, ARGUMENT_COUNT = 12, PREDICATES = 7 };

static void set_add(RegisterSet *set, unsigned reg)
{
    set->words[reg / 64] |= 1ULL << reg % 64;
}

static void set_remove(RegisterSet *set, unsigned reg)
{
    set->words[reg / 64] &= ~(1ULL << reg % 64);
}

// Says whether it grew.
static bool set_join(RegisterSet *set, const RegisterSet *other)
{
    uint64_t added = 0;
    for (unsigned i = 0; i < WORDS; i++) {
        added |= other->words[i] & ~set->words[i];
        set->words[i] |= other->words[i];
    }
    return added != 0;
}

static void set_subtract(RegisterSet *set, const RegisterSet *other)
{
    for (unsigned i = 0; i < WORDS; i++)
        set->words[i] &= ~other->words[i];
}

void register_set_list(const RegisterSet *set, RegisterList *list)
{
    uint32_t count = 0;
    for (unsigned i = 0; i < WORDS; i++)
        for (uint64_t bits = set->words[i]; bits; bits &= bits - 1)
            list->items[count++] = (uint16_t)(64 * i + __builtin_ctzll(bits));
    list->count = count;
}

static inline uint16_t *add_run(uint16_t *end, unsigned first, unsigned count)
{
    for (unsigned reg = first; reg < first + count && !register_is_fixed(reg); reg++)
        *end++ = (uint16_t)reg;
    return end;
}

static inline uint16_t *add_operand(uint16_t *end, const Operand *operand)
{
    enum { SINGLE = 1 << OPERAND_PREDICATE | 1 << OPERAND_CONSTANT, RUN = 1 << OPERAND_REGISTER | 1 << OPERAND_MEMORY };
    if (operand->kind == OPERAND_PREDICATES)
        return add_run(end, operand->reg, PREDICATES);
    // The usual operand has one register or none, and which it is would be hard on the branch predictor.
    *end = operand->reg;
    end += ((SINGLE | RUN) >> operand->kind & 1) & !register_is_fixed(operand->reg);
    if (operand->width > 1 && RUN >> operand->kind & 1 && !register_is_fixed(operand->reg))
        end = add_run(end, operand->reg + 1U, operand->width - 1U);
    return operand->kind == OPERAND_MEMORY ? add_run(end, operand->uniform, 1) : end;
}

Touched instruction_touches(const Instruction *in, uint16_t room[MOST_TOUCHED])
{
    uint16_t *end = room;
    for (unsigned i = 0; i < in->result_count; i++) {
        const Operand *result = &in->operands[i];
        if (result->kind != OPERAND_PREDICATES) {
            end = add_operand(end, result);
            continue;
        }
        const Operand *mask = instruction_find(in, OPERAND_INTEGER);
        for (unsigned bit = 0; bit < PREDICATES; bit++)
            end = add_run(end, result->reg + bit, !mask || mask->value >> bit & 1);
    }
    uint16_t *reads = end;
    *end = in->guard;
    end += !register_is_fixed(in->guard);
    for (unsigned i = in->result_count; i < in->operand_count; i++)
        end = add_operand(end, &in->operands[i]);
    if (in->operation == OP_CALL && has_modifier(in, MOD_ABS))
        end = add_run(end, FIRST_ARGUMENT, ARGUMENT_COUNT);
    return (Touched){room, (uint16_t)(reads - room), (uint16_t)(end - reads)};
}

static uint32_t function_index(const Cfg *cfg, const Block *block)
{
    return (uint32_t)(kernel_function_at(cfg->kernel, block->first) - cfg->kernel->functions.items);
}

// Within a section ptxas follows no convention, so there a call changes whatever the callee writes.
static RegisterSet call_clobbers(const Liveness *liveness, const Block *block)
{
    RegisterSet set = {0};
    const Instruction *call = block_last(liveness->cfg, block);
    if (call->operation != OP_CALL)
        return set;
    for (unsigned i = 0; i < ARGUMENT_COUNT && has_modifier(call, MOD_ABS); i++)
        set_add(&set, FIRST_ARGUMENT + i);
    EACH (Edge *, edge, block->out)
        if ((*edge)->kind == EDGE_CALL && !has_modifier(call, MOD_ABS))
            set_join(&set, &liveness->clobbers[function_index(liveness->cfg, (*edge)->to)]);
    set_remove(&set, REG_STACK_POINTER);
    return set;
}

RegisterSet liveness_call_results(const Liveness *liveness, const Block *block)
{
    RegisterSet results = call_clobbers(liveness, block), unread = results;
    EACH (Edge *, edge, block->out)
        if ((*edge)->kind == EDGE_NEXT)
            set_subtract(&unread, &liveness->live_in[(*edge)->to->index]);
    set_subtract(&results, &unread);
    return results;
}

static RegisterSet live_out(const Liveness *liveness, const Block *block)
{
    RegisterSet live = {0}, clobbered = call_clobbers(liveness, block);
    EACH (Edge *, edge, block->out) {
        RegisterSet wanted = liveness->live_in[(*edge)->to->index];
        if ((*edge)->kind == EDGE_NEXT)
            set_subtract(&wanted, &clobbered);
        set_join(&live, &wanted);
    }
    return live;
}

// A guarded write may not happen, so it ends no life.
static void step_back(const Instruction *in, Touched touched, RegisterSet *live, RegisterSet *killed,
                      RegisterSet *written)
{
    const uint16_t *reg = touched.registers;
    for (bool is_sure = !instruction_is_guarded(in); touched.writes--; reg++) {
        set_add(written, *reg);
        if (is_sure) {
            set_remove(live, *reg);
            set_add(killed, *reg);
        }
    }
    while (touched.reads--)
        set_add(live, *reg++);
}

// Backwards, so that a callee's writes are complete before its callers take them over.
static void survey_blocks(Arena *arena, Liveness *liveness, RegisterSet *killed)
{
    const Cfg *cfg = liveness->cfg;
    uint16_t *room = NULL;
    size_t left = 0;
    for (uint32_t b = cfg->blocks.count; b-- > 0;) {
        const Block *block = cfg->blocks.items[b];
        RegisterSet written = call_clobbers(liveness, block);
        for (uint32_t i = block->end; i-- > block->first;) {
            if (left < MOST_TOUCHED)
                room = NEW_ARRAY(arena, uint16_t, left = MOST_TOUCHED + 4 * (size_t)cfg->kernel->code.count);
            Touched touched = liveness->touched[i] = instruction_touches(&cfg->kernel->code.items[i], room);
            room += touched.writes + touched.reads;
            left -= touched.writes + touched.reads;
            step_back(&cfg->kernel->code.items[i], touched, &liveness->live_in[b], &killed[b], &written);
        }
        set_join(&liveness->clobbers[function_index(cfg, block)], &written);
        if (block->loop)
            set_join(&liveness->changes[block->loop->index], &written);
    }
    EACH (Loop *, loop, cfg->loops)
        if ((*loop)->parent)
            set_join(&liveness->changes[(*loop)->parent->index], &liveness->changes[(*loop)->index]);
}

// A block is settled until more becomes live after it.
static void spread_lives(Arena *arena, Liveness *liveness, const RegisterSet *killed)
{
    const Cfg *cfg = liveness->cfg;
    bool *is_settled = NEW_ARRAY(arena, bool, cfg->blocks.count);
    for (uint32_t end = cfg->blocks.count; end;) {
        uint32_t b = end;
        for (end = 0; b-- > 0;) {
            if (is_settled[b])
                continue;
            is_settled[b] = true;
            RegisterSet live = live_out(liveness, cfg->blocks.items[b]);
            set_subtract(&live, &killed[b]);
            if (!set_join(&liveness->live_in[b], &live))
                continue;
            EACH (Edge *, edge, cfg->blocks.items[b]->in) {
                is_settled[(*edge)->from->index] = false;
                end = (*edge)->is_back ? MAX(end, (*edge)->from->index + 1) : end;
            }
        }
    }
}

Liveness *liveness_build(Arena *arena, const Cfg *cfg)
{
    Liveness *liveness = NEW(arena, Liveness);
    liveness->cfg = cfg;
    liveness->touched = NEW_ARRAY(arena, Touched, cfg->kernel->code.count);
    liveness->live_in = NEW_ARRAY(arena, RegisterSet, cfg->blocks.count);
    liveness->clobbers = NEW_ARRAY(arena, RegisterSet, cfg->kernel->functions.count);
    liveness->changes = NEW_ARRAY(arena, RegisterSet, cfg->loops.count);
    RegisterSet *killed = NEW_ARRAY(arena, RegisterSet, cfg->blocks.count);
    survey_blocks(arena, liveness, killed);
    spread_lives(arena, liveness, killed);
    return liveness;
}

unsigned liveness_peak(const Liveness *liveness)
{
    unsigned peak = 0;
    EACH (Block *, block, liveness->cfg->blocks) {
        RegisterSet live = live_out(liveness, *block), ignored = {0};
        for (uint32_t i = (*block)->end; i-- > (*block)->first;) {
            unsigned count = 0;
            for (unsigned word = 0; word < REG_UR0 / 64; word++)
                count += (unsigned)__builtin_popcountll(live.words[word]);
            peak = MAX(peak, count);
            step_back(&liveness->cfg->kernel->code.items[i], liveness->touched[i], &live, &ignored, &ignored);
        }
    }
    return peak;
}
