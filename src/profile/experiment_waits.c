// Experiments without waits for other threads: at atomics, locks, barriers and the buffer of printf.
#include "profile/experiment.h"

static bool is_plain_atomic(const Ablation *trial, uint32_t index)
{
    const PtxStatement *statement = statement_at(trial, index);
    return statement->kind == PTX_ATOMIC && !statement->is_guarded && !statement->is_scope;
}

static const char *first_thread(Rewrite *rewrite, bool of_block)
{
    const char *place = rewrite_temporary(rewrite, 32), *axis = rewrite_temporary(rewrite, 32),
               *is_first = rewrite_temporary(rewrite, 1);
    text_format(&rewrite->prologue, "mov.u32 %s, %s;\n", place, of_block ? "%tid.x" : "%laneid");
    for (char name = 'y'; of_block && name <= 'z'; name++)
        text_format(&rewrite->prologue, "mov.u32 %s, %%tid.%c;\nor.b32 %s, %s, %s;\n", axis, name, place, place, axis);
    text_format(&rewrite->prologue, "setp.eq.u32 %s, %s, %" PTX_ZERO ";\n", is_first, place);
    return is_first;
}

// Whether a block could combine its threads' values in shared memory. Else only a warp can, where its lanes meet.
static bool fits_one_table(const Ablation *trial)
{
    enum { MOST_BINS = 8192 };
    const Access *atomic = access_blamed_for(trial, trial->statements.items[0]);
    double targets = atomic ? counts_targets(trial->bed->it->estimate->counts, atomic) : 0;
    return atomic && targets > 0 && targets <= MOST_BINS && atomic->space != SPACE_SHARED;
}

const char *design_one_sender(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_plain_atomic);
    if (refusal || (refusal = keep_harmless(trial)))
        return refusal;
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    bool is_of_block = fits_one_table(trial);
    const char *is_sender = first_thread(rewrite, is_of_block);
    EACH (const uint32_t, index, trial->statements) {
        const PtxStatement *atomic = statement_at(trial, *index);
        Text *out = replace_statement(rewrite, *index);
        const char *word = NULL;
        EACH_INPUT (mention, atomic) {
            const PtxRegister *reg = &trial->bed->program->registers.items[mention->reg];
            word = reg->bits ? rewrite_fold(rewrite, out, word, reg->name, reg->bits) : word;
        }
        word = word ? word : PTX_TICK;
        rewrite_keep_alive(rewrite, out, word);
        EACH_RESULT (mention, atomic) {
            const PtxRegister *reg = &trial->bed->program->registers.items[mention->reg];
            if (reg->readers.count && reg->bits)
                rewrite_stand_in(rewrite, out, reg->name, reg->bits, !ptx_opcode_has(atomic, "f64"), word);
        }
        text_format(out, "@%s ", is_sender);
        rewrite_copy(rewrite, out, atomic, NULL, NULL);
    }
    trial->drops_traffic = true;
    trial->saving.change =
        arena_format(trial->arena, "one thread of each %s sending its atomics", is_of_block ? "block" : "warp");
    return NULL;
}

static bool is_in_loop(const PtxFlow *flow, uint32_t block, uint32_t loop)
{
    return flow->blocks.items[block].loop == loop;
}

// The branch by which the loop around a statement can first be left after it, or PTX_NONE. `way` is the block there.
static uint32_t exit_after(const Ablation *trial, uint32_t index, uint32_t *way)
{
    const PtxFlow *flow = trial->bed->flow;
    uint32_t loop = ptx_block_of(flow, index)->loop, at = flow->block_of[index];
    for (uint32_t steps = 0; loop != PTX_NONE && steps < flow->blocks.count; steps++) {
        const PtxBlock *block = &flow->blocks.items[at];
        EACH (const uint32_t, next, block->out)
            if (block->region && !is_in_loop(flow, *next, loop) && flow->blocks.items[*next].depth <= block->depth) {
                *way = *next;
                return block->end - 1;
            }
        if (block->out.count != 1)
            break;
        at = block->out.items[0];
    }
    return PTX_NONE;
}

// Whether nothing but the statement itself writes to memory in its loop, which can be left right after it.
static bool is_bare_retry(const Ablation *trial, uint32_t index)
{
    const PtxFlow *flow = trial->bed->flow;
    uint32_t way = 0;
    for (uint32_t other = 0; other < flow->program->statements.count; other++) {
        PtxKind kind = statement_at(trial, other)->kind;
        if (other != index && is_in_loop(flow, flow->block_of[other], ptx_block_of(flow, index)->loop) &&
            (kind == PTX_STORE || kind == PTX_ATOMIC || kind == PTX_CALL))
            return false;
    }
    return ptx_touches_memory(statement_at(trial, index)) && exit_after(trial, index, &way) != PTX_NONE;
}

// Gives the branches that are gone, by statement.
static bool *leave_at_once(Ablation *trial)
{
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    bool *is_gone = NEW_ARRAY(trial->arena, bool, trial->bed->program->statements.count);
    EACH (const uint32_t, index, trial->statements) {
        uint32_t way = 0, branch = exit_after(trial, *index, &way);
        if (is_gone[branch])
            continue;
        is_gone[branch] = true;
        rewrite_jump(rewrite, branch, trial->bed->flow->blocks.items[way].first);
    }
    return is_gone;
}

static bool is_bare_swap(const Ablation *trial, uint32_t index)
{
    return is_plain_atomic(trial, index) && ptx_opcode_has(statement_at(trial, index), "b32 b64") &&
           trial->bed->operands[index].count == 4 && is_bare_retry(trial, index);
}

static bool loop_adds_floats(const Ablation *trial, uint32_t index)
{
    const PtxFlow *flow = trial->bed->flow;
    for (uint32_t other = 0; other < flow->program->statements.count; other++)
        if (is_in_loop(flow, flow->block_of[other], ptx_block_of(flow, index)->loop) &&
            ptx_opcode_is(statement_at(trial, other), "add fma sub") && !trial->bed->operands[other].type.is_integer)
            return true;
    return false;
}

// The load of the old value before the loop would queue with the atomics. The fix has none.
static void drop_first_guess(Ablation *trial, uint32_t swap)
{
    const PtxOperand *address = address_at(trial, swap);
    if (!address)
        return;
    EACH (const uint32_t, index, address_register(trial, swap)->readers) {
        const PtxStatement *load = statement_at(trial, *index);
        const PtxOperand *own = address_at(trial, *index);
        if (load->kind != PTX_LOAD || *index > swap || !own || own->reg != address->reg ||
            own->number != address->number)
            continue;
        EACH_RESULT (mention, load) {
            const PtxRegister *reg = &trial->bed->program->registers.items[mention->reg];
            rewrite_stand_in(trial->variant.rewrite, replace_statement(trial->variant.rewrite, *index), reg->name,
                             reg->bits, false, PTX_ZERO);
        }
    }
}

const char *design_native_atomic(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_bare_swap);
    if (refusal)
        return refusal;
    const ControlUse *steering = find_steering(trial, leave_at_once(trial));
    Rewrite *rewrite = trial->variant.rewrite;
    EACH (const uint32_t, index, trial->statements) {
        if (steering[*index].kind)
            return steering_words(trial, steering[*index].kind);
        const PtxStatement *swap = statement_at(trial, *index);
        const char *const *at = operands_at(trial, *index).items;
        uint32_t bits = trial->bed->operands[*index].type.bits;
        drop_first_guess(trial, *index);
        text_format(replace_statement(rewrite, *index), "atom%s.add.%c%u %s, %s, %s;\n",
                    swap->space == PTX_GLOBAL   ? ".global"
                    : swap->space == PTX_SHARED ? ".shared"
                                                : "",
                    swap->space != PTX_SHARED && loop_adds_floats(trial, *index) ? 'f' : 'u', bits, at[0], at[1],
                    at[3]);
    }
    trial->saving.change = "one atomic instruction in place of each loop";
    return NULL;
}

static bool is_barrier(const Ablation *trial, uint32_t index)
{
    return ptx_opcode_is(statement_at(trial, index), "bar.sync barrier.sync");
}

// Whether its loop is the tree itself, and not one that holds a whole tree or more.
static bool ends_step(const Ablation *trial, uint32_t index)
{
    const PtxFlow *flow = trial->bed->flow;
    uint32_t way = 0;
    for (uint32_t other = 0; other < flow->program->statements.count; other++) {
        const PtxStatement *statement = statement_at(trial, other);
        if (other != index && is_in_loop(flow, flow->block_of[other], ptx_block_of(flow, index)->loop) &&
            statement->kind >= PTX_LOAD && statement->kind < PTX_BRANCH && statement->space != PTX_SHARED)
            return false;
    }
    return exit_after(trial, index, &way) != PTX_NONE;
}

// Shuffles cost about what one step does. Of an unrolled tree's steps, most warps run little but the barriers.
static const char *design_without_barriers(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_barrier);
    if (refusal || (refusal = steering_words(trial, loads_steer(trial, PTX_SHARED, NULL))))
        return refusal;
    bool is_rolled = true;
    EACH (const uint32_t, index, trial->statements)
        is_rolled &= ends_step(trial, *index);
    trial->saving.change = is_rolled ? "one step in place of its tree" : "one barrier in place of its tree's";
    if (is_rolled) {
        leave_at_once(trial);
        return NULL;
    }
    for (uint32_t i = 0; i < MAX(trial->statements.count - 1, 1); i++)
        replace_statement(variant_edit(trial, &trial->variant), trial->statements.items[i]);
    return NULL;
}

const char *design_without_waits(Ablation *trial)
{
    if (trial->statements.count && !ptx_touches_memory(statement_at(trial, trial->statements.items[0])))
        return design_without_barriers(trial);
    const char *refusal = keep_editable(trial, is_bare_retry);
    if (refusal)
        return refusal;
    trial->saving.change = "no block waiting for its turn";
    return steering_words(trial, loads_steer(trial, PTX_GLOBAL, leave_at_once(trial)));
}

static bool is_call(const Ablation *trial, uint32_t index)
{
    return statement_at(trial, index)->kind == PTX_CALL;
}

// What only the call needed goes with it, as it would in the source.
const char *design_without_calls(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_call);
    if (refusal)
        return refusal;
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    EACH (const uint32_t, index, trial->statements) {
        Text *out = replace_statement(rewrite, *index);
        EACH_RESULT (mention, statement_at(trial, *index)) {
            const PtxRegister *reg = &trial->bed->program->registers.items[mention->reg];
            text_format(out, "mov.b%u %s, 0;\n", reg->bits, reg->name);
        }
    }
    trial->is_the_fix = true;
    trial->saving.change = "those calls left out";
    return NULL;
}
