#include "rules/regression.h"

enum { REGISTER_UNIT = 8, FREE_REGISTERS = 32 }; // so few never limit occupancy

static uint32_t register_units(uint32_t registers)
{
    return (MAX(registers, FREE_REGISTERS) - 1) / REGISTER_UNIT;
}

StringList resources_regressions(Arena *arena, Resources before, Resources after)
{
    StringList phrases = {0};
    if (register_units(after.registers) > register_units(before.registers))
        PUSH(arena, phrases, arena_format(arena, "registers rose from %u to %u", before.registers, after.registers));
    if (after.spill_bytes > before.spill_bytes)
        PUSH(arena, phrases,
             arena_format(arena, "spills rose from %u to %u bytes", before.spill_bytes, after.spill_bytes));
    if (after.occupancy < before.occupancy - 0.005)
        PUSH(
            arena, phrases,
            arena_format(arena, "occupancy fell from %.0f%% to %.0f%%", 100 * before.occupancy, 100 * after.occupancy));
    return phrases;
}

bool weight_is_uncovered(Weight before, Weight after)
{
    const double slack = 1.02;
    return after.own > 0 && after.own <= slack * before.own && slack * after.kernel < before.kernel;
}
