// A stand-in depends on just what the result depended on. So it varies between threads and iterations as the result
// did, waits for the same loads, and keeps them alive. What fed a store or a branch goes into the sum.
#include "ptx/removal.h"

#include "ptx/opcodes.h"

enum { MOST_FEEDERS = 8 };

typedef struct Feeder {
    const char *name;
    uint32_t bits;
    bool is_invariant; // in the loop where it is read
    bool varies;       // between threads
    uint32_t reg;      // if it is invariant
} Feeder;
typedef LIST(Feeder) Feeders;

typedef struct Remover {
    Rewrite *rewrite;
    const Plan *plan;
    const PtxFlow *flow;
    const PtxProgram *program;
    Removal removal;
    Feeders *feeders;     // by register, of a removed result that has no stand-in
    bool *is_skipped;     // by register: it is one of those
    bool *is_shed;        // by register: it is kept alive where it is made
    uint32_t *kept_in;    // by register: the block, plus one, that has added it to the sum
    uint32_t dummy_in[2]; // the blocks, plus one, of the latest feigned load and store
} Remover;

static void add_feeder(Remover *remover, Feeders *feeders, Feeder feeder)
{
    EACH (const Feeder, known, *feeders)
        if (known->name == feeder.name)
            return;
    PUSH(remover->rewrite->arena, *feeders, feeder);
}

static void add_register(Remover *remover, Feeders *feeders, uint32_t index, const PtxBlock *block)
{
    const PtxRegister *reg = &remover->program->registers.items[index];
    const PtxValue *value = &remover->plan->values->of_register[index];
    if (remover->is_skipped[index])
        EACH (const Feeder, feeder, remover->feeders[index])
            add_feeder(remover, feeders, *feeder);
    else if (reg->bits && (value->is_computed || value->varies))
        add_feeder(
            remover, feeders,
            (Feeder){reg->name, reg->bits, !ptx_is_written_in_loop(remover->flow, reg, block), value->varies, index});
}

// The invariant ones come first, so that ptxas can add them up outside the loop.
static const char *fold_feeders(Remover *remover, Text *out, Feeders feeders)
{
    const char *word = NULL;
    for (int pass = 0; pass < 2; pass++)
        EACH (const Feeder, feeder, feeders)
            if (feeder->is_invariant == !pass)
                word = rewrite_fold(remover->rewrite, out, word, feeder->name, feeder->bits);
    return word;
}

// Keeps what a loop does not change alive where it is made, so that it takes no register and no add inside.
static Feeders shed_invariants(Remover *remover, Feeders feeders)
{
    Feeders rest = {0};
    EACH (const Feeder, feeder, feeders) {
        IndexList writers = remover->program->registers.items[feeder->reg].writers;
        if (!feeder->is_invariant || writers.count != 1 ||
            remover->plan->cut_off_by[remover->flow->block_of[writers.items[0]]] != PTX_NONE) {
            PUSH(remover->rewrite->arena, rest, *feeder);
        } else if (!remover->is_shed[feeder->reg] && remover->removal != REMOVAL_PLAIN) {
            Text *out = &remover->rewrite->edits[writers.items[0]].after;
            rewrite_keep_alive(remover->rewrite, out,
                               rewrite_fold(remover->rewrite, out, NULL, feeder->name, feeder->bits));
            remover->is_shed[feeder->reg] = true;
        }
    }
    return rest;
}

static Feeders condense(Remover *remover, Text *out, Feeders feeders)
{
    Feeders one = {0};
    if (feeders.count)
        add_feeder(remover, &one, (Feeder){fold_feeders(remover, out, feeders), 32, .varies = true});
    return one;
}

// Memory can give a new value on each iteration, and an atomic to each thread, though the address is the same.
static void add_freshness(Remover *remover, Text *out, Feeders *feeders, uint32_t index)
{
    const PtxStatement *statement = &remover->program->statements.items[index];
    bool is_invariant = ptx_block_of(remover->flow, index)->depth > 0;
    EACH (const Feeder, feeder, *feeders)
        is_invariant &= feeder->is_invariant;
    if (statement->kind < PTX_LOAD || !(is_invariant || statement->kind == PTX_ATOMIC))
        return;
    text_add(out, "add.s32 " PTX_TICK ", " PTX_TICK ", " PTX_ZERO ";\n");
    add_feeder(remover, feeders, (Feeder){PTX_TICK, 32, .varies = true});
}

static bool needs_stand_in(const Remover *remover, const PtxRegister *reg, uint32_t writer)
{
    bool is_needed = reg->writers.count > 1;
    EACH (const uint32_t, reader, reg->readers) {
        Fate fate = remover->plan->fates[*reader];
        is_needed |= (fate != FATE_REMOVED && fate != FATE_REDIRECTED) || *reader <= writer ||
                     ptx_block_of(remover->flow, *reader)->loop != ptx_block_of(remover->flow, writer)->loop;
    }
    return is_needed && reg->bits;
}

static void give_stand_in(Remover *remover, Text *out, const PtxRegister *reg, const char *word)
{
    const PtxStatement *writer = &remover->program->statements.items[reg->writers.items[0]];
    word = word ? word : PTX_ZERO;
    if (remover->removal == REMOVAL_PLAIN && reg->bits == 1)
        text_format(out, "setp.ne.b32 %s, 0, 0;\n", reg->name);
    else if (remover->removal == REMOVAL_PLAIN)
        text_format(out, "mov.b%u %s, 0;\n", reg->bits, reg->name);
    else if (remover->removal == REMOVAL_CONTROL)
        rewrite_disguise(remover->rewrite, out, reg->name, reg->name, reg->bits, word);
    else
        rewrite_stand_in(remover->rewrite, out, reg->name, reg->bits, !ptx_opcode_has(writer, "f64"), word);
}

static void keep_alive(Remover *remover, Text *out, Feeders feeders)
{
    feeders = shed_invariants(remover, feeders);
    if (feeders.count && remover->removal != REMOVAL_PLAIN)
        rewrite_keep_alive(remover->rewrite, out, fold_feeders(remover, out, feeders));
}

// Within a block, once is enough for a register that does not change.
static bool is_kept_already(Remover *remover, uint32_t reg, uint32_t block)
{
    bool is_kept = remover->kept_in[reg] == block + 1 && remover->program->registers.items[reg].writers.count == 1;
    remover->kept_in[reg] = block + 1;
    return is_kept;
}

static bool is_result_read(const Remover *remover, const PtxStatement *statement)
{
    EACH_RESULT (mention, statement)
        if (remover->program->registers.items[mention->reg].readers.count)
            return true;
    return false;
}

static void pass_on_results(Remover *remover, Text *out, uint32_t index, Feeders feeders)
{
    const PtxStatement *statement = &remover->program->statements.items[index];
    add_freshness(remover, out, &feeders, index);
    bool is_varied = false;
    EACH (const Feeder, feeder, feeders)
        is_varied |= feeder->varies && !feeder->is_invariant;
    if (is_varied)
        feeders = shed_invariants(remover, feeders);
    if (feeders.count > MOST_FEEDERS)
        feeders = condense(remover, out, feeders);
    const char *word = NULL;
    EACH_RESULT (mention, statement) {
        const PtxRegister *reg = &remover->program->registers.items[mention->reg];
        remover->feeders[mention->reg] = feeders;
        remover->is_skipped[mention->reg] = !needs_stand_in(remover, reg, index);
        if (remover->is_skipped[mention->reg])
            continue;
        word = word ? word : fold_feeders(remover, out, feeders);
        give_stand_in(remover, out, reg, word);
    }
}

// ptxas drops loads of local memory that nothing can have written, and stores that nothing can read. This access never
// runs, but might go anywhere.
static void add_dummy_local_access(Remover *remover, Text *out, uint32_t block, bool is_store)
{
    if (remover->dummy_in[is_store] == block + 1 || remover->removal != REMOVAL_KEEPING)
        return;
    remover->dummy_in[is_store] = block + 1;
    const char *never = rewrite_temporary(remover->rewrite, 1);
    text_format(out, "setp.ne.b32 %s, %s, 0;\n@%s %s;\n", never, PTX_ZERO, never,
                is_store ? "st.local.b32 [" PTX_ZERO "], " PTX_ZERO : "ld.local.b32 " PTX_SUM ", [" PTX_ZERO "]");
    remover->rewrite->uses_sum |= !is_store;
}

static void remove_statement(Remover *remover, uint32_t index)
{
    const PtxStatement *statement = &remover->program->statements.items[index];
    StatementEdit *edit = &remover->rewrite->edits[index];
    bool is_read = is_result_read(remover, statement);
    Feeders feeders = {0};
    EACH_INPUT (mention, statement)
        if (is_read || !is_kept_already(remover, mention->reg, remover->flow->block_of[index]))
            add_register(remover, &feeders, mention->reg, ptx_block_of(remover->flow, index));
    edit->is_replaced = remover->removal != REMOVAL_CONTROL;
    if (!is_read || statement->kind >= PTX_STORE)
        keep_alive(remover, &edit->after, feeders);
    if (is_read)
        pass_on_results(remover, &edit->after, index, feeders);
    if (statement->space == PTX_LOCAL && ptx_touches_memory(statement) && !remover->plan->values->is_library[index])
        add_dummy_local_access(remover, &edit->after, remover->flow->block_of[index], statement->kind == PTX_STORE);
}

static bool any_is_elsewhere(const Remover *remover, IndexList statements, uint32_t fork)
{
    EACH (const uint32_t, statement, statements)
        if (remover->plan->cut_off_by[remover->flow->block_of[*statement]] != fork)
            return true;
    return false;
}

// Notes what the code behind a redirected branch took from outside, and what it gave back.
static void scan_cut_off(Remover *remover, uint32_t fork, Feeders *feeders, IndexList *results)
{
    const PtxProgram *program = remover->program;
    for (uint32_t index = 0; index < program->statements.count; index++) {
        uint32_t block = remover->flow->block_of[index];
        if (remover->plan->cut_off_by[block] != fork)
            continue;
        EACH (const PtxMention, mention, program->statements.items[index].mentions) {
            const PtxRegister *reg = &program->registers.items[mention->reg];
            if (mention->role != PTX_WRITTEN && any_is_elsewhere(remover, reg->writers, fork))
                add_register(remover, feeders, mention->reg, &remover->flow->blocks.items[fork]);
            if (mention->role == PTX_WRITTEN && remover->plan->is_enclosed[block] && reg->bits &&
                !indices_have(*results, mention->reg) && any_is_elsewhere(remover, reg->readers, fork))
                PUSH(remover->rewrite->arena, *results, mention->reg);
        }
    }
}

static void redirect_branch(Remover *remover, uint32_t index)
{
    uint32_t fork = remover->flow->block_of[index];
    StatementEdit *edit = &remover->rewrite->edits[index];
    Feeders feeders = {0};
    IndexList results = {0};
    EACH_INPUT (mention, &remover->program->statements.items[index])
        add_register(remover, &feeders, mention->reg, &remover->flow->blocks.items[fork]);
    scan_cut_off(remover, fork, &feeders, &results);
    feeders = condense(remover, &edit->before, feeders);
    keep_alive(remover, &edit->before, feeders);
    if (remover->removal == REMOVAL_CONTROL)
        return;
    EACH (const uint32_t, reg, results)
        give_stand_in(remover, &edit->before, &remover->program->registers.items[*reg],
                      feeders.count ? feeders.items[0].name : NULL);
    rewrite_jump(remover->rewrite, index, remover->flow->blocks.items[remover->plan->only_way[fork]].first);
}

void ptx_remove(Rewrite *rewrite, const Plan *plan, Removal removal)
{
    const PtxFlow *flow = plan->values->flow;
    uint32_t registers = flow->program->registers.count;
    Remover remover = {rewrite,
                       plan,
                       flow,
                       flow->program,
                       removal,
                       NEW_ARRAY(rewrite->arena, Feeders, registers),
                       NEW_ARRAY(rewrite->arena, bool, registers),
                       NEW_ARRAY(rewrite->arena, bool, registers),
                       .kept_in = NEW_ARRAY(rewrite->arena, uint32_t, registers)};
    for (uint32_t index = 0; index < flow->program->statements.count; index++) {
        uint32_t block = flow->block_of[index];
        // A removed loop makes one empty iteration, so the control must not pay for that on every one.
        if (plan->cut_off_by[block] != PTX_NONE || (removal == REMOVAL_CONTROL && plan->is_enclosed[block]))
            continue;
        if (plan->fates[index] == FATE_REMOVED)
            remove_statement(&remover, index);
        else if (plan->fates[index] == FATE_REDIRECTED)
            redirect_branch(&remover, index);
    }
}
