#include "ptx/steering.h"

typedef struct Slice {
    Arena *arena;
    const PtxValues *values;
    const PtxFlow *flow;
    const PtxProgram *program;
    const bool *is_settled;
    Steering *of_statement;
    bool *is_followed; // by register
    bool *is_guarded;  // by block: the branches around it are in the slice
    bool **leads_to;   // by block: the blocks that can follow it, once asked for
    IndexList waiting, stores;
} Slice;

static void need(Slice *slice, uint32_t statement, Steering reason)
{
    if (slice->of_statement[statement].kind || slice->is_settled[statement])
        return;
    slice->of_statement[statement] = reason;
    PUSH(slice->arena, slice->waiting, statement);
}

static void need_register(Slice *slice, uint32_t reg, Steering reason)
{
    if (slice->is_followed[reg])
        return;
    slice->is_followed[reg] = true;
    EACH (const uint32_t, writer, slice->program->registers.items[reg].writers)
        need(slice, *writer, reason);
}

static void need_inputs(Slice *slice, uint32_t statement, Steering reason)
{
    EACH_INPUT (mention, &slice->program->statements.items[statement])
        need_register(slice, mention->reg, reason);
}

// All that decides whether the statement runs.
static void need_to_run(Slice *slice, uint32_t statement, Steering reason)
{
    uint32_t block = slice->flow->block_of[statement];
    if (slice->is_guarded[block])
        return;
    slice->is_guarded[block] = true;
    EACH (const uint32_t, fork, slice->flow->forks)
        if (ptx_region_has(&slice->flow->blocks.items[*fork], block))
            need(slice, slice->flow->blocks.items[*fork].end - 1, reason);
    EACH (const uint32_t, call,
          slice->program->functions.items[slice->program->statements.items[statement].function].calls)
        need(slice, *call, reason);
}

// A register that is written in several places holds what the branches before its reader chose.
static void need_choice(Slice *slice, uint32_t writer, const PtxRegister *reg, Steering reason)
{
    EACH (const uint32_t, index, slice->flow->forks) {
        const PtxBlock *fork = &slice->flow->blocks.items[*index];
        if (!ptx_region_has(fork, slice->flow->block_of[writer]))
            continue;
        EACH (const uint32_t, reader, reg->readers)
            if (!ptx_region_has(fork, slice->flow->block_of[*reader]))
                need(slice, fork->end - 1, reason);
    }
}

static bool is_seen_by_others(const PtxStatement *access)
{
    return access->kind == PTX_ATOMIC || ptx_opcode_has(access, "volatile relaxed acquire release");
}

// Without a race, a load sees only stores that can come before it.
static bool may_come_before(Slice *slice, uint32_t store, uint32_t load)
{
    const PtxStatement *writer = &slice->program->statements.items[store];
    const PtxStatement *reader = &slice->program->statements.items[load];
    uint32_t from = slice->flow->block_of[store], to = slice->flow->block_of[load];
    if (writer->function || reader->function || is_seen_by_others(reader) || (from == to && store < load))
        return true;
    if (!slice->leads_to[from]) {
        slice->leads_to[from] = NEW_ARRAY(slice->arena, bool, slice->flow->blocks.count);
        EACH (const uint32_t, next, slice->flow->blocks.items[from].out)
            ptx_mark_reached(slice->flow, *next, PTX_NONE, NULL, slice->leads_to[from]);
    }
    return slice->leads_to[from][to];
}

static void need_stores(Slice *slice, uint32_t load, Steering reason)
{
    EACH (const uint32_t, store, slice->stores)
        if (!slice->of_statement[*store].kind && ptx_may_alias(slice->values, load, *store) &&
            may_come_before(slice, *store, load))
            need(slice, *store, reason);
}

static void need_across_call(Slice *slice, const PtxStatement *statement, Steering reason)
{
    if (statement->kind == PTX_MOVE && statement->space == PTX_PARAMETER)
        EACH (const uint32_t, call, slice->program->functions.items[statement->function].calls)
            if (!slice->values->is_library[*call])
                need_inputs(slice, *call, reason);
    if (statement->callee == PTX_NONE)
        return;
    const PtxFunction *callee = &slice->program->functions.items[statement->callee];
    for (uint32_t index = callee->first; index < callee->end; index++)
        if (slice->program->statements.items[index].kind == PTX_RESULT)
            need(slice, index, reason);
}

static void follow(Slice *slice, uint32_t index)
{
    const PtxStatement *statement = &slice->program->statements.items[index];
    Steering reason = slice->of_statement[index];
    need_inputs(slice, index, reason);
    need_across_call(slice, statement, reason);
    if (statement->kind == PTX_LOAD || statement->kind == PTX_ATOMIC)
        need_stores(slice, index, reason);
    if (statement->kind >= PTX_STORE && statement->kind <= PTX_SYNC && statement->space != PTX_LOCAL)
        need_to_run(slice, index, reason);
    EACH_RESULT (mention, statement)
        if (slice->program->registers.items[mention->reg].writers.count > 1)
            need_choice(slice, index, &slice->program->registers.items[mention->reg], reason);
}

static void stake_claim(Slice *slice, uint32_t index, Claim claim)
{
    const PtxStatement *statement = &slice->program->statements.items[index];
    bool is_foreign_call = statement->kind == PTX_CALL && statement->callee == PTX_NONE;
    EACH_INPUT (mention, statement)
        if (mention->role == PTX_ADDRESS || (mention->role == PTX_GUARD && statement->kind < PTX_BRANCH) ||
            (is_foreign_call && slice->program->registers.items[mention->reg].bits == 64))
            need_register(slice, mention->reg, (Steering){STEERS_ADDRESS, index});
    if (statement->kind == PTX_SYNC)
        need(slice, index, (Steering){STEERS_BARRIER, index});
    if (statement->kind == PTX_EXCHANGE)
        need_to_run(slice, index, (Steering){STEERS_BARRIER, index});
    if (ptx_is_conditional(statement) && ptx_block_of(slice->flow, index)->leaves_loop)
        need(slice, index, (Steering){STEERS_LOOP, index});
    if (claim == CLAIM_STRICT && ptx_is_conditional(statement))
        need(slice, index, (Steering){STEERS_BRANCH, index});
    if (claim == CLAIM_STRICT && ptx_has_slow_path(statement))
        need_inputs(slice, index, (Steering){STEERS_DIVISION, index});
}

Steering *ptx_steering(Arena *arena, const PtxValues *values, const Claim *claims, const bool *is_settled)
{
    const PtxFlow *flow = values->flow;
    uint32_t count = flow->program->statements.count;
    Arena scratch = {0};
    Slice slice = {&scratch,
                   values,
                   flow,
                   flow->program,
                   is_settled,
                   NEW_ARRAY(arena, Steering, count),
                   NEW_ARRAY(&scratch, bool, flow->program->registers.count),
                   NEW_ARRAY(&scratch, bool, flow->blocks.count),
                   .leads_to = NEW_ARRAY(&scratch, bool *, flow->blocks.count)};
    for (uint32_t index = 0; index < count; index++) {
        PtxKind kind = flow->program->statements.items[index].kind;
        if ((kind == PTX_STORE || kind == PTX_ATOMIC) && !values->is_library[index])
            PUSH(&scratch, slice.stores, index);
    }
    for (uint32_t index = 0; index < count; index++)
        if (claims[index] != CLAIM_NONE)
            stake_claim(&slice, index, claims[index]);
    for (uint32_t i = 0; i < slice.waiting.count; i++)
        follow(&slice, slice.waiting.items[i]);
    arena_free(&scratch);
    return slice.of_statement;
}
