#include "analysis/step.h"

#include "analysis/bits.h"

Linear step_source(const Step *step, unsigned number)
{
    return warp_source(step->warp, step->index, number);
}

Linear step_source_high(const Step *step, unsigned number)
{
    return warp_operand(step->warp, step->index, instruction_source(step->in, number), 1);
}

Condition step_predicate(const Step *step, unsigned number)
{
    return warp_predicate(step->warp, step->index, instruction_source(step->in, number));
}

void step_absorb(const Step *step, Symbol *model, Linear input)
{
    const Loop *changes = linear_changes_in(input, step->block->loop);
    model->loop = loop_contains(model->loop, changes) ? changes : model->loop;
    model->spread = MAX(model->spread, linear_spread(input));
    model->origins |= input.sum->origins;
}

Symbol step_survey(const Step *step, bool with_predicates)
{
    Symbol model = {.origins = ORIGIN_OTHER};
    EACH (const Use, use, step->warp->ssa->uses[step->index]) {
        if (!register_is_predicate(use->reg)) {
            step_absorb(step, &model, warp_number(step->warp, use->value, step->block));
        } else if (with_predicates && use->reg != step->in->guard) {
            Divergence divergence = warp_condition(step->warp, use->value).divergence;
            Spread spread = divergence == DIVERGENCE_DATA ? SPREAD_DATA : divergence ? SPREAD_UNKNOWN : SPREAD_UNIFORM;
            model.spread = MAX(model.spread, spread);
            model.loop = step->block->loop;
        }
    }
    const Operand *constant = instruction_find(step->in, OPERAND_CONSTANT);
    if (constant)
        step_absorb(step, &model, warp_operand(step->warp, step->index, constant, 0));
    return model;
}

Linear step_logic(const Step *step)
{
    const Operand *table = instruction_source(step->in, 3);
    return bits_apply(step->algebra,
                      (BitOperation){BITS_TABLE, (uint8_t)table->value,
                                     .inputs = {step_source(step, 0), step_source(step, 1), step_source(step, 2)}},
                      step->block->loop);
}
