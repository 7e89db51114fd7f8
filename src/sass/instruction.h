// Machine instructions: what each opcode is, and their typed operands.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/list.h"
#include "base/text.h"
#include "binary/location.h"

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

// Typed operands. Analyses and rules read these, never text.

enum { INSTRUCTION_BYTES = 16, WARP_SIZE = 32, MAX_OPERANDS = 12 };

// All four register files in one numbering. The last of each reads as zero, or true.
enum {
    REG_R0 = 0,
    REG_STACK_POINTER = 1,
    REG_RZ = 255,
    REG_UR0 = 256,
    REG_URZ = REG_UR0 + 127,
    REG_P0 = 384,
    REG_PT = REG_P0 + 7,
    REG_UP0 = 392,
    REG_UPT = REG_UP0 + 7,
    REG_COUNT = 400,
};

// Banks of constant memory.
enum { BANK_PARAMETERS = 0, BANK_COMPILER = 2, BANK_USER = 3, BANK_ADDRESSES = 4 };

typedef enum OperandKind {
    OPERAND_OTHER,      // barriers, texture shapes and the like; `value` tells them apart
    OPERAND_REGISTER,   // `width` registers from `reg`
    OPERAND_PREDICATE,  // `reg`
    OPERAND_PREDICATES, // all of the file that starts at `reg`
    OPERAND_INTEGER,    // `value`
    OPERAND_FLOAT,      // `real`
    OPERAND_CONSTANT,   // c[bank][reg + value]
    OPERAND_MEMORY,     // [reg * scale + uniform + value]
    OPERAND_SPECIAL,    // `value` is a SpecialRegister
    OPERAND_TARGET,     // `value` is an offset in the section
    OPERAND_RELOCATED,  // the linker or loader fills it in: see Instruction.symbol
} OperandKind;

typedef struct Operand {
    uint8_t kind;
    uint8_t width; // in 32-bit registers
    bool negated : 1, absolute : 1, inverted : 1;
    uint8_t part : 5; // a Part: which half or byte is read
    union {
        uint8_t bank, scale;
    };
    uint16_t reg, uniform;
    union {
        int64_t value;
        double real;
    };
} Operand;

// The compiler's own schedule. Results that take a varying time are waited for through six scoreboards.
enum { SCOREBOARDS = 6 };
typedef struct Control {
    uint16_t stall : 4;           // cycles until the warp's next instruction
    uint16_t write : 3, read : 3; // the scoreboard that it holds until its result is there, or its operands are read
    uint16_t waits : SCOREBOARDS; // a bit for each that must be free before it starts
} Control;

typedef struct Instruction {
    uint8_t opcode;                      // the Opcode as written, such as OP_UIADD3
    uint8_t operation;                   // the Opcode that it behaves like, such as OP_IADD3
    uint8_t operand_count, result_count; // results come first
    uint16_t guard;                      // REG_PT if unconditional
    bool guard_inverted;
    bool is_spill;
    Control schedule;
    uint16_t kinds;  // a bit for each OperandKind that may be among its operands
    uint32_t offset; // in its section
    uint32_t form;   // tells apart mnemonics that the fields here do not
    Modifiers modifiers;
    Operand *operands;
    const char *symbol; // what a relocation on it names, or NULL
    const Location *location;
    const char *text; // the disassembler's own line, or NULL
} Instruction;

typedef LIST(Instruction) InstructionList;

static inline bool has_modifier(const Instruction *instruction, Modifier modifier)
{
    return instruction->modifiers >> modifier & 1;
}

_Static_assert(REG_URZ - REG_RZ == 128 && REG_UPT - REG_PT == 8, "register_is_fixed needs powers of two");

static inline bool register_is_fixed(uint16_t reg)
{
    // Without branches, since which it is would be hard on the branch predictor.
    return !((reg - REG_RZ) & ~(REG_URZ - REG_RZ)) | !((reg - REG_PT) & ~(REG_UPT - REG_PT));
}

static inline bool register_is_predicate(uint16_t reg)
{
    return reg >= REG_P0;
}

static inline bool instruction_is_guarded(const Instruction *instruction)
{
    return !register_is_fixed(instruction->guard) || instruction->guard_inverted;
}

static inline const OpcodeInfo *instruction_info(const Instruction *instruction)
{
    return &opcode_table[instruction->opcode];
}

// The nth operand that is read. Past the last, an OPERAND_OTHER.
static inline const Operand *instruction_source(const Instruction *instruction, unsigned index)
{
    static const Operand none = {.reg = REG_RZ, .uniform = REG_URZ};
    index += instruction->result_count;
    return index < instruction->operand_count ? &instruction->operands[index] : &none;
}

// The last operand of that kind, or NULL.
static inline const Operand *instruction_find(const Instruction *instruction, OperandKind kind)
{
    for (unsigned i = instruction->kinds >> kind & 1 ? instruction->operand_count : 0; i-- > 0;)
        if (instruction->operands[i].kind == kind)
            return &instruction->operands[i];
    return NULL;
}

void instruction_set_kind(Instruction *instruction, Operand *operand, OperandKind kind);

// How many bytes each lane of a memory instruction moves.
unsigned instruction_bytes(const Instruction *instruction);

bool instruction_is_signed(const Instruction *instruction);

static inline bool is_fma(const Instruction *in)
{
    return in->operation == OP_FFMA || in->operation == OP_DFMA || in->operation == OP_HFMA2;
}

static inline bool is_wgmma(const Instruction *in)
{
    return in->opcode == OP_HGMMA || in->opcode == OP_IGMMA || in->opcode == OP_QGMMA || in->opcode == OP_BGMMA;
}

// One thread starts it for its whole block.
static inline bool is_tcgen05_mma(const Instruction *in)
{
    return in->opcode == OP_UTCHMMA || in->opcode == OP_UTCIMMA || in->opcode == OP_UTCQMMA || in->opcode == OP_UTCOMMA;
}

bool instruction_has_tensor_map(const Instruction *instruction);    // a copy of a tile by TMA
bool instruction_multiplies_shared(const Instruction *instruction); // wgmma or tcgen05.mma

// A branch, exit or return that some lanes may not take.
bool instruction_is_conditional(const Instruction *instruction);

// From an instruction's 16 bytes.
Control control_read(const uint8_t *bytes);

// Stands for bits that could not be decoded.
Instruction instruction_unknown(uint32_t offset, uint32_t form);

// Sets `operation`, `result_count` and the operands' widths from the opcode and modifiers. `accumulators` is the
// number of registers that a matrix instruction writes.
void instruction_complete(Instruction *instruction, unsigned accumulators);

// Whether completing it takes the values of its operands, and not just their kinds.
bool instruction_has_varying_widths(const Instruction *instruction, unsigned accumulators);

// No run of registers may reach past the end of its file.
void operand_clip_width(Operand *operand);

// Such as "STG.E.U8", from the typed fields.
const char *instruction_mnemonic(Arena *arena, const Instruction *instruction);
