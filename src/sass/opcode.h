// What each opcode is, and the modifiers and special registers that the analyses tell apart.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum Opcode {
#define OPCODE(name, like, unit, results, space, traits) OP_##name,
#include "sass/opcodes.def"
    OPCODE_COUNT
} Opcode;

// The execution unit that an instruction keeps busy.
typedef enum Unit { UNIT_NONE, UNIT_INTEGER, UNIT_FLOAT, UNIT_DOUBLE, UNIT_SPECIAL, UNIT_MEMORY, UNIT_TENSOR } Unit;

// Which of the leading operands are written.
typedef enum Results {
    RESULTS_NONE,
    RESULTS_USUAL,   // any predicates, one register, and the predicates right after it
    RESULTS_FIRST,   // the first operand alone
    RESULTS_TWO,     // two predicates
    RESULTS_VOTE,    // all but the last operand
    RESULTS_TEXTURE, // any predicates, then two registers
} Results;

typedef enum Space {
    SPACE_NONE,
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_CONSTANT,
    SPACE_GENERIC,
    SPACE_TEXTURE,
} Space;

enum {
    TRAIT_LOADS = 1,
    TRAIT_STORES = 2,
    TRAIT_ATOMIC = TRAIT_LOADS | TRAIT_STORES,
    TRAIT_ORDERS = 4,   // a barrier or fence: memory may change across it
    TRAIT_UNIFORM = 8,  // its result is the same in every lane
    TRAIT_CROSSES = 16, // its result depends on other lanes, or on state that we do not follow
};

typedef struct OpcodeInfo {
    const char *name;
    uint8_t like, unit, results, space, traits;
} OpcodeInfo;

extern const OpcodeInfo opcode_table[OPCODE_COUNT];

typedef enum Modifier {
#define MODIFIER(name) MOD_##name,
#include "sass/modifiers.def"
    MODIFIER_COUNT
} Modifier;
typedef uint64_t Modifiers;

typedef enum SpecialRegister {
    SR_OTHER,
    SR_ZERO,
    SR_LANE,
    SR_THREAD_X,
    SR_THREAD_Y,
    SR_THREAD_Z,
    SR_BLOCK_X,
    SR_BLOCK_Y,
    SR_BLOCK_Z,
    SR_BLOCK_IN_CLUSTER,
    SR_SHARED_WINDOW,
    SR_CLOCK,
} SpecialRegister;

typedef enum Part {
    PART_ALL,
    PART_H0,
    PART_H1,
    PART_H0_H0,
    PART_H1_H1,
    PART_B0,
    PART_B1,
    PART_B2,
    PART_B3,
    PART_OTHER
} Part;

Opcode opcode_named(const char *name, size_t size); // OP_UNKNOWN if none
int modifier_named(const char *name, size_t size);  // -1 if modifiers.def lacks it
const char *modifier_name(Modifier modifier);
