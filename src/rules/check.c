#include "rules/check.h"

#include <math.h>

const Instruction *instruction_at(const Check *check, uint32_t index)
{
    return &check->kernel->code.items[index];
}

const Access *access_at(const Check *check, uint32_t index)
{
    return check->analysis->accesses->of_instruction[index];
}

Cost cost_at(const Check *check, uint32_t index)
{
    return check->estimate->costs->of_instruction[index];
}

const Count *count_at(const Check *check, uint32_t index)
{
    return &check->estimate->counts->of_instruction[index];
}

static uint8_t average(const Count *count, float sum)
{
    return (uint8_t)fminf(roundf(sum / count->executions), UINT8_MAX);
}

Footprint footprint_at(const Check *check, const Access *access)
{
    const Count *count = count_at(check, access->index);
    Footprint footprint = access->footprint;
    if (!(count->followed > 0))
        return footprint;
    uint8_t passes = average(count, count->passes);
    if (passes != footprint.passes)
        footprint.ways = (uint8_t)((passes + footprint.least_passes - 1) / MAX(footprint.least_passes, 1));
    footprint.passes = passes;
    footprint.sectors = average(count, count->sectors);
    footprint.lines = average(count, count->lines);
    float own = count->lanes * (float)access->bytes / SECTOR_BYTES; // the sample counts whole words
    footprint.least_sectors = MAX(average(count, fminf(count->least_sectors, own)), 1);
    return footprint;
}

Cost cost_of_loop(const Check *check, const Loop *loop)
{
    Cost cost = {0};
    EACH (Block *, block, check->analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; loop_contains(loop, (*block)->loop) && i < (*block)->end; i++)
            cost_add(&cost,
                     instruction_at(check, i)->operation == OP_CALL ? estimate_call_cost(check->estimate, i)
                                                                    : cost_at(check, i),
                     1);
    return cost;
}

const Loop *outermost_loop(const Block *block)
{
    const Loop *loop = block->loop;
    while (loop && loop->parent)
        loop = loop->parent;
    return loop;
}

const Location *location_at(const Check *check, uint32_t index)
{
    return location_in_user_code(instruction_at(check, index)->location);
}

const SourceFile *source_of(const Check *check, const Location *location)
{
    return location ? sources_open(check->sources, location->file, NULL) : NULL;
}

const SourceFunction *function_of(const Check *check, const Location *location)
{
    return location ? source_function_at(source_of(check, location), location->line) : NULL;
}

bool launch_is_watched(const Check *check)
{
    return check->analysis->launch->memory_kinds != NULL;
}

bool uses_tensor_cores(const Check *check)
{
    return check->estimate->costs->total.cycles[RESOURCE_TENSOR] > 0 || check->estimate->costs->has_unpriced_mma;
}

Place place_of(const Check *check, const Location *location)
{
    if (!location)
        return (Place){0};
    MapEntry *path = map_entry(check->paths, &location->file, sizeof(void *));
    if (!path->value)
        path->value = arena_string(check->arena, location->file->path);
    return (Place){path->value, location->line};
}

const char *line_of(const Check *check, const Location *location)
{
    const SourceFile *file = source_of(check, location);
    const char *text = file ? source_line(file, location->line) : NULL;
    return text ? arena_string(check->arena, text) : NULL;
}

SubscriptList subscripts_at(const Check *check, const Location *location)
{
    return source_subscripts(check->scratch, source_of(check, location), location ? location->line : 0);
}

bool is_in_callee(const Check *check, uint32_t index)
{
    return kernel_function_at(check->kernel, index) != check->kernel->functions.items;
}

const Term *stride_term(const Access *access)
{
    EACH (const Term, term, *access->address.sum)
        if (term->symbol->kind == SYMBOL_STRIDE && term->symbol->lanes->lane[1])
            return term;
    return NULL;
}

long long stride_unit(const Term *term)
{
    return llabs((int32_t)(term->scale * (uint32_t)term->symbol->lanes->lane[1]));
}

const Parameter *symbol_parameter(const Check *check, const Symbol *symbol)
{
    const CubinFunction *info = check->kernel->info;
    if (!symbol || symbol->kind != SYMBOL_CONSTANT || !(symbol->origins & ORIGIN_PARAMETER))
        return NULL;
    EACH (const Parameter, parameter, info->parameters)
        if (symbol->offset - info->parameter_base - parameter->offset < parameter->size)
            return parameter;
    return NULL;
}
