// The experiment for no-reuse: loops do their arithmetic on each loaded value TILE times, which is the work of that
// many launches. The original's values are left alone.
#include "profile/experiment.h"

enum { TILE = 4 };

static bool is_in_loop(const Ablation *trial, uint32_t index)
{
    return statement_at(trial, index)->kind == PTX_LOAD && ptx_block_of(trial->bed->flow, index)->depth;
}

static bool can_repeat(const Ablation *trial, uint32_t index)
{
    const PtxStatement *statement = statement_at(trial, index);
    EACH (const PtxMention, mention, statement->mentions)
        if (!trial->bed->program->registers.items[mention->reg].bits)
            return false;
    return statement->kind <= PTX_ARITHMETIC && ptx_block_of(trial->bed->flow, index)->depth;
}

// By statement: those in loops that work on what was loaded.
static const bool *find_users(const Ablation *trial)
{
    const PtxProgram *program = trial->bed->program;
    bool *is_user = NEW_ARRAY(trial->arena, bool, program->statements.count);
    IndexList found = {0};
    APPEND(trial->arena, found, trial->statements);
    for (uint32_t i = 0; i < found.count; i++)
        EACH_RESULT (mention, statement_at(trial, found.items[i]))
            EACH (const uint32_t, reader, program->registers.items[mention->reg].readers)
                if (!is_user[*reader] && can_repeat(trial, *reader)) {
                    is_user[*reader] = true;
                    PUSH(trial->arena, found, *reader);
                }
    return is_user;
}

// ptxas would merge a copy that has only the original's inputs. One that the loop does not change is free to disguise.
static const PtxMention *input_to_disguise(const Ablation *trial, uint32_t index, const char *const *copies)
{
    const PtxMention *chosen = NULL;
    EACH_INPUT (mention, statement_at(trial, index)) {
        const PtxRegister *reg = &trial->bed->program->registers.items[mention->reg];
        if (copies[mention->reg])
            return NULL;
        if (!chosen || !ptx_is_written_in_loop(trial->bed->flow, reg, ptx_block_of(trial->bed->flow, index)))
            chosen = mention;
    }
    return chosen;
}

static void repeat_statement(const Ablation *trial, Rewrite *rewrite, uint32_t index, const char **copies,
                             const char *mark)
{
    Text *out = &rewrite->edits[index].before;
    const PtxMention *input = input_to_disguise(trial, index, copies);
    const PtxRegister *reg = input ? &trial->bed->program->registers.items[input->reg] : NULL;
    if (reg)
        rewrite_disguise(rewrite, out, copies[input->reg] = rewrite_temporary(rewrite, reg->bits), reg->name, reg->bits,
                         mark);
    rewrite_copy(rewrite, out, statement_at(trial, index), copies, copies);
    if (reg)
        copies[input->reg] = NULL;
}

// The copies start from what other statements write, and are kept alive where those read.
static void repeat_users(const Ablation *trial, Rewrite *rewrite, const bool *is_user, const char *mark)
{
    const PtxProgram *program = trial->bed->program;
    const char **copies = NEW_ARRAY(trial->arena, const char *, program->registers.count);
    for (uint32_t index = 0; index < program->statements.count; index++)
        EACH_RESULT (mention, statement_at(trial, index))
            if (is_user[index] && !copies[mention->reg])
                copies[mention->reg] = rewrite_temporary(rewrite, program->registers.items[mention->reg].bits);
    for (uint32_t index = 0; index < program->statements.count; index++) {
        StatementEdit *edit = &rewrite->edits[index];
        if (is_user[index])
            repeat_statement(trial, rewrite, index, copies, mark);
        EACH (const PtxMention, mention, statement_at(trial, index)->mentions) {
            const PtxRegister *reg = &program->registers.items[mention->reg];
            const char *copy = is_user[index] ? NULL : copies[mention->reg];
            if (copy && mention->role == PTX_WRITTEN)
                rewrite_disguise(rewrite, &edit->after, copy, reg->name, reg->bits, mark);
            else if (copy)
                rewrite_keep_alive(rewrite, &edit->before, rewrite_fold(rewrite, &edit->before, NULL, copy, reg->bits));
        }
    }
}

// Each result of a tile has the work outside the loop to itself. It may well have the loop's other accesses too.
static void weigh_rest(Ablation *trial)
{
    const Analysis *analysis = trial->bed->analysis;
    const Estimate *estimate = trial->bed->it->estimate;
    const Loop *loop = outer_loop_at(analysis, trial->blamed_for[trial->statements.items[0]]);
    Cost rest = {0};
    double blamed = 0, others = 0;
    for (uint32_t i = 0; i < analysis->kernel->functions.items[0].end; i++) {
        const Access *access = analysis->accesses->of_instruction[i];
        if (outer_loop_at(analysis, i) != loop)
            cost_add(&rest, estimate->costs->of_instruction[i], 1);
        else if (access)
            *(indices_have(trial->instructions, i) ? &blamed : &others) += access->frequency;
    }
    trial->repeated = cost_part(estimate->costs->total, rest) / cost_time(estimate->costs->total);
    // With few waves, the fix would leave too few threads.
    trial->saving.is_bound = others > blamed / TILE || estimate->prediction.waves < TILE / 2.0;
}

const char *design_tiled(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_in_loop);
    if (refusal)
        return refusal;
    weigh_rest(trial);
    add_joined(trial, is_in_loop);
    const bool *is_user = find_users(trial);
    for (int copy = 1; copy < TILE; copy++)
        repeat_users(trial, variant_edit(trial, &trial->variant), is_user, arena_format(trial->arena, "%d", copy));
    trial->copies = TILE;
    trial->aim = REGISTERS_FREE;
    trial->drops_traffic = true;
    trial->saving.change = "each value that it loads used for four results";
    return NULL;
}
