#include "analysis/slicer.h"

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
