#include "ptx/values.h"

#include "base/map.h"
#include "base/text.h"
#include "ptx/opcodes.h"

static const uint64_t ROOT_UNKNOWN = UINT64_C(1) << 63, ROOT_REDUCTION = UINT64_C(1) << 62,
                      ROOT_LIBRARY = UINT64_C(1) << 61;
enum { NAMED_ROOTS = 61 };

static uint64_t root_named(Map *roots, const char *symbol)
{
    if (starts_with(symbol, "__cudart_"))
        return starts_with(symbol, "__cudart_i2opi") ? ROOT_REDUCTION : ROOT_LIBRARY;
    uint64_t next = UINT64_C(1) << roots->count % NAMED_ROOTS;
    MapEntry *entry = map_entry(roots, symbol, strlen(symbol));
    if (!entry->value)
        entry->value = arena_copy(roots->arena, &next, sizeof next);
    return *(const uint64_t *)entry->value;
}

static PtxValue value_made_by(const PtxValues *values, const PtxStatement *statement, uint32_t bits, Map *roots)
{
    bool is_argument = statement->space == PTX_PARAMETER && statement->kind == PTX_MOVE;
    if (statement->kind >= PTX_LOAD || (is_argument && statement->function))
        return (PtxValue){.roots = bits == 64 ? ROOT_UNKNOWN : 0, .is_computed = true, .varies = true};
    PtxValue value = {.is_computed = statement->kind != PTX_MOVE,
                      .varies = statement->reads_thread || statement->kind == PTX_EXCHANGE};
    if (statement->symbol && (!is_argument || bits == 64))
        value.roots = root_named(roots, statement->symbol);
    EACH_INPUT (mention, statement) {
        const PtxValue *input = &values->of_register[mention->reg];
        value.roots = (ptx_opcode_is(statement, "mad") ? 0 : value.roots) | input->roots;
        value.is_computed |= input->is_computed;
        value.varies |= input->varies;
    }
    if (ptx_opcode_is(statement, "div mul rem setp shl")) // an offset, not a pointer
        value.roots = 0;
    return value;
}

static bool spread(PtxValues *values, Map *roots)
{
    const PtxProgram *program = values->flow->program;
    bool changed = false;
    EACH (const PtxStatement, statement, program->statements) {
        EACH_RESULT (mention, statement) {
            const PtxRegister *reg = &program->registers.items[mention->reg];
            PtxValue made = value_made_by(values, statement, reg->bits, roots);
            PtxValue *known = &values->of_register[mention->reg];
            made.is_computed |= reg->writers.count > 1;
            changed |=
                made.roots & ~known->roots || made.is_computed > known->is_computed || made.varies > known->varies;
            known->roots |= made.roots;
            known->is_computed |= made.is_computed;
            known->varies |= made.varies;
        }
    }
    return changed;
}

static void find_literals(PtxValues *values)
{
    const PtxProgram *program = values->flow->program;
    EACH (const PtxStatement, statement, program->statements) {
        if (statement->kind != PTX_MOVE || statement->space == PTX_PARAMETER || statement->mentions.count != 1)
            continue;
        bool names_special = memchr(program->text + statement->mentions.items[0].end, '%',
                                    statement->end - statement->mentions.items[0].end);
        PtxValue *value = &values->of_register[statement->mentions.items[0].reg];
        value->is_literal = !value->is_computed && !names_special;
    }
}

static uint64_t roots_of_address(const PtxValues *values, const PtxStatement *statement, Map *roots)
{
    uint64_t found = statement->symbol ? root_named(roots, statement->symbol) : 0;
    EACH_INPUT (mention, statement)
        if (mention->role == PTX_ADDRESS)
            found |= values->of_register[mention->reg].roots;
    return found ? found : ROOT_UNKNOWN;
}

// What can be reached only by way of the block.
static void mark_dominated(Arena *arena, PtxValues *values, uint32_t function, uint32_t block)
{
    const PtxFlow *flow = values->flow;
    const PtxFunction *own = &flow->program->functions.items[function];
    bool *is_bypassed = NEW_ARRAY(arena, bool, flow->blocks.count);
    ptx_mark_reached(flow, flow->block_of[own->first], block, NULL, is_bypassed);
    for (uint32_t index = own->first; index < own->end; index++)
        values->is_library[index] |= !is_bypassed[flow->block_of[index]];
}

PtxValues *ptx_values(Arena *arena, const PtxFlow *flow)
{
    const PtxProgram *program = flow->program;
    PtxValues *values = NEW(arena, PtxValues);
    *values = (PtxValues){flow, NEW_ARRAY(arena, PtxValue, program->registers.count),
                          NEW_ARRAY(arena, uint64_t, program->statements.count),
                          NEW_ARRAY(arena, bool, program->statements.count)};
    Map roots = {.arena = arena};
    while (spread(values, &roots)) {
    }
    find_literals(values);
    for (uint32_t index = 0; index < program->statements.count; index++) {
        const PtxStatement *statement = &program->statements.items[index];
        const char *routine = statement->kind == PTX_CALL && statement->symbol
                                  ? statement->symbol
                                  : program->functions.items[statement->function].name;
        if (ptx_touches_memory(statement))
            values->address_roots[index] = roots_of_address(values, statement, &roots);
        if (values->address_roots[index] == ROOT_REDUCTION && !values->is_library[index])
            mark_dominated(arena, values, statement->function, flow->block_of[index]);
        values->is_library[index] |=
            values->address_roots[index] == ROOT_LIBRARY || starts_with(routine, "__internal_trig_reduction");
    }
    return values;
}

bool ptx_may_alias(const PtxValues *values, uint32_t load, uint32_t store)
{
    const PtxProgram *program = values->flow->program;
    const PtxStatement *reader = &program->statements.items[load], *writer = &program->statements.items[store];
    if (reader->space == PTX_CONSTANT || ptx_opcode_has(reader, "nc") || ptx_opcode_is(reader, "tex tld4") ||
        (reader->space != writer->space && reader->space != PTX_GENERIC && writer->space != PTX_GENERIC))
        return false;
    uint64_t read = values->address_roots[load], written = values->address_roots[store];
    bool is_local = reader->space == PTX_LOCAL || writer->space == PTX_LOCAL;
    if (is_local && reader->function == writer->function && !reader->function && !(read & written))
        return false; // a pointer from memory seldom leads to the kernel's own stack
    return read & written || (read | written) & ROOT_UNKNOWN;
}
