// Each value is traced back, in the order of the text, to the few that it is worked out from. One that lies many steps
// from those is worked out from them directly. Nothing else is deleted: ptxas drops the steps that nobody reads then.
#include "ptx/removal.h"

#include "ptx/opcodes.h"

enum { MOST_SOURCES = 8 };

typedef struct Source {
    uint32_t reg, steps;
} Source;

typedef struct Lineage {
    Source sources[MOST_SOURCES];
    uint32_t count;
    bool is_traced, is_overfull;
    uint32_t loop; // where it was written
} Lineage;

typedef struct Shortcut {
    Rewrite *rewrite;
    const Plan *plan;
    const PtxFlow *flow;
    ShortcutLimits limits;
    Lineage *of_register;
    bool *is_changed; // by statement
} Shortcut;

static void add_source(Lineage *lineage, Source source)
{
    uint32_t at = 0;
    while (at < lineage->count && lineage->sources[at].reg != source.reg)
        at++;
    lineage->is_overfull |= at == MOST_SOURCES;
    if (at == MOST_SOURCES)
        return;
    lineage->sources[at] =
        (Source){source.reg, MAX(source.steps, at < lineage->count ? lineage->sources[at].steps : 0)};
    lineage->count = MAX(lineage->count, at + 1);
}

static void inherit(const Shortcut *cut, Lineage *lineage, uint32_t reg, uint32_t steps)
{
    const Lineage *known = &cut->of_register[reg];
    const PtxValue *value = &cut->plan->values->of_register[reg];
    const PtxRegister *own = &cut->flow->program->registers.items[reg];
    if (known->is_traced && (known->loop == lineage->loop || (!known->count && own->writers.count == 1)))
        for (const Source *source = known->sources; source < known->sources + known->count; source++)
            add_source(lineage, (Source){source->reg, source->steps + steps});
    else if (own->bits && (value->is_computed || value->varies))
        add_source(lineage, (Source){reg, steps});
}

// What is the same for all threads and iterations counts only where there is nothing else.
static void drop_constants(const Shortcut *cut, Lineage *lineage, const PtxBlock *block)
{
    uint32_t kept = 0;
    for (const Source *source = lineage->sources; source < lineage->sources + lineage->count; source++)
        if (cut->plan->values->of_register[source->reg].varies ||
            (block->depth &&
             ptx_is_written_in_loop(cut->flow, &cut->flow->program->registers.items[source->reg], block)))
            lineage->sources[kept++] = *source;
    lineage->count = kept ? kept : lineage->count;
}

static bool is_far(const Shortcut *cut, const Lineage *lineage)
{
    bool is_far = false;
    for (const Source *source = lineage->sources; source < lineage->sources + lineage->count; source++)
        is_far |= source->steps >= cut->limits.steps;
    return is_far;
}

static void add_sources(const Shortcut *cut, Text *out, const char *sum, const Lineage *lineage, bool are_far)
{
    for (const Source *source = lineage->sources; source < lineage->sources + lineage->count; source++) {
        const PtxRegister *reg = &cut->flow->program->registers.items[source->reg];
        if ((source->steps >= cut->limits.steps) != are_far)
            continue;
        const char *word = rewrite_fold(cut->rewrite, out, NULL, reg->name, reg->bits);
        if (are_far)
            text_format(out, "abs.f32 %s, %s;\n", word, word);
        text_format(out, "add.f32 %s, %s, %s;\n", sum, sum, word);
    }
}

// An addition and a root cost what most intrinsics do, and their result is harmless. A sum that merely takes it in
// stays outside.
static void define(const Shortcut *cut, Text *out, const PtxRegister *reg, const Lineage *lineage)
{
    const char *sum = rewrite_temporary(cut->rewrite, 32);
    text_format(out, "mov.b32 %s, %u;\n", sum, 0x3f000000 + cut->rewrite->temporaries); // no two are alike
    add_sources(cut, out, sum, lineage, true);
    text_format(out, "rsqrt.approx.ftz.f32 %s, %s;\n", sum, sum);
    add_sources(cut, out, sum, lineage, false);
    if (reg->bits == 32)
        text_format(out, "mov.b32 %s, %s;\n", reg->name, sum);
    else
        rewrite_stand_in(cut->rewrite, out, reg->name, reg->bits, false, sum);
}

static bool ends_routine(const PtxStatement *statement)
{
    return ptx_opcode_is(statement, "cvt") && ends_with(statement->opcode, ".f32.f64");
}

static void trace(Shortcut *cut, uint32_t index)
{
    const PtxProgram *program = cut->flow->program;
    const PtxStatement *statement = &program->statements.items[index];
    bool is_move = statement->kind == PTX_MOVE && !statement->reads_thread;
    Lineage lineage = {.loop = ptx_block_of(cut->flow, index)->loop};
    EACH_INPUT (mention, statement)
        inherit(cut, &lineage, mention->reg, !is_move);
    drop_constants(cut, &lineage, ptx_block_of(cut->flow, index));
    lineage.is_traced = (is_move || (cut->plan->fates[index] == FATE_REMOVED && statement->kind <= PTX_CALL)) &&
                        !lineage.is_overfull && lineage.count <= cut->limits.sources;
    if (statement->kind == PTX_CALL)
        for (Source *source = lineage.sources; source < lineage.sources + lineage.count; source++)
            source->steps += cut->limits.steps;
    bool is_cut = lineage.is_traced && !is_move && is_far(cut, &lineage);
    EACH_RESULT (mention, statement)
        is_cut &= program->registers.items[mention->reg].bits > 0;
    EACH_INPUT (mention, statement) // what stays alive anyway is a source from now on
        if (!lineage.is_traced && is_far(cut, &cut->of_register[mention->reg]))
            cut->of_register[mention->reg].is_traced = false;
    cut->is_changed[index] = cut->rewrite->edits[index].is_replaced = is_cut;
    EACH_RESULT (mention, statement) {
        const PtxRegister *reg = &program->registers.items[mention->reg];
        if (is_cut)
            define(cut, &cut->rewrite->edits[index].instead, reg, &lineage);
        cut->of_register[mention->reg] = lineage;
        cut->of_register[mention->reg].is_traced &= !is_cut || !ends_routine(statement);
    }
}

// What the code behind the branch wrote now comes from all that it read.
static void skip_region(Shortcut *cut, uint32_t branch)
{
    const PtxProgram *program = cut->flow->program;
    uint32_t fork = cut->flow->block_of[branch], count = program->statements.count;
    Lineage lineage = {.is_traced = true, .loop = cut->flow->blocks.items[fork].loop};
    bool *is_written = NEW_ARRAY(cut->rewrite->arena, bool, program->registers.count);
    for (uint32_t index = branch; index < count; index++) {
        if (index != branch && cut->plan->cut_off_by[cut->flow->block_of[index]] != fork)
            continue;
        EACH_INPUT (mention, &program->statements.items[index]) {
            IndexList writers = program->registers.items[mention->reg].writers;
            if (writers.count && writers.items[0] < branch && !cut->plan->values->of_register[mention->reg].roots)
                inherit(cut, &lineage, mention->reg, cut->limits.steps);
        }
        drop_constants(cut, &lineage, &cut->flow->blocks.items[fork]);
        EACH_RESULT (mention, &program->statements.items[index])
            is_written[mention->reg] = cut->is_changed[index] = true;
    }
    StatementEdit *edit = &cut->rewrite->edits[branch];
    for (uint32_t reg = 0; reg < program->registers.count; reg++) {
        const PtxRegister *own = &program->registers.items[reg];
        if (!is_written[reg] || !own->bits)
            continue;
        define(cut, &edit->instead, own, &lineage);
        cut->of_register[reg] = lineage;
    }
    rewrite_jump(cut->rewrite, branch, cut->flow->blocks.items[cut->plan->only_way[fork]].first);
}

const bool *ptx_shortcut(Rewrite *rewrite, const Plan *plan, ShortcutLimits limits)
{
    const PtxFlow *flow = plan->values->flow;
    Shortcut cut = {rewrite,
                    plan,
                    flow,
                    limits,
                    NEW_ARRAY(rewrite->arena, Lineage, flow->program->registers.count),
                    NEW_ARRAY(rewrite->arena, bool, flow->program->statements.count)};
    for (uint32_t index = 0; index < flow->program->statements.count; index++) {
        if (plan->cut_off_by[flow->block_of[index]] != PTX_NONE)
            continue;
        if (plan->fates[index] == FATE_REDIRECTED)
            skip_region(&cut, index);
        else
            trace(&cut, index);
    }
    return cut.is_changed;
}
