#include "sass/opcode.h"

#include <stdbool.h>
#include <string.h>

const OpcodeInfo opcode_table[OPCODE_COUNT] = {
#define OPCODE(name, like, unit, results, space, traits)                                                               \
    {#name, OP_##like, UNIT_##unit, RESULTS_##results, SPACE_##space, traits},
#include "sass/opcodes.def"
};

static const char *const modifier_names[MODIFIER_COUNT] = {
#define MODIFIER(name) #name,
#include "sass/modifiers.def"
};

_Static_assert(OPCODE_COUNT <= UINT8_MAX + 1, "an opcode is stored in a byte");
_Static_assert(MODIFIER_COUNT <= 8 * sizeof(Modifiers), "modifiers are stored as bits");

static bool is_named(const char *candidate, const char *name, size_t size)
{
    return size && candidate[0] == name[0] && strlen(candidate) == size && !memcmp(candidate, name, size);
}

Opcode opcode_named(const char *name, size_t size)
{
    for (int opcode = 0; opcode < OPCODE_COUNT; opcode++)
        if (is_named(opcode_table[opcode].name, name, size))
            return (Opcode)opcode;
    return OP_UNKNOWN;
}

int modifier_named(const char *name, size_t size)
{
    for (int modifier = 0; modifier < MODIFIER_COUNT; modifier++)
        if (is_named(modifier_names[modifier], name, size))
            return modifier;
    return -1;
}

const char *modifier_name(Modifier modifier)
{
    return modifier_names[modifier];
}
