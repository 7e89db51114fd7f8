// Which registers each instruction reads and writes, and which are live into each block.
#pragma once

#include "analysis/cfg.h"

typedef struct RegisterSet {
    uint64_t words[(REG_COUNT + 63) / 64];
} RegisterSet;

typedef struct RegisterList {
    uint32_t count;
    uint16_t items[REG_COUNT];
} RegisterList;

// An instruction's writes, and then its reads.
typedef struct Touched {
    const uint16_t *registers;
    uint16_t writes, reads;
} Touched;

typedef struct Liveness {
    const Cfg *cfg;
    Touched *touched;      // by instruction
    RegisterSet *live_in;  // by block
    RegisterSet *clobbers; // by function: what a call of it may change
    RegisterSet *changes;  // by loop: what an iteration may change
} Liveness;

Liveness *liveness_build(Arena *arena, const Cfg *cfg);

static inline bool register_set_has(const RegisterSet *set, unsigned reg)
{
    return set->words[reg / 64] >> reg % 64 & 1;
}

void register_set_list(const RegisterSet *set, RegisterList *list);

// The guard is among the reads. A call's writes are not listed: see liveness_call_results.
enum { MOST_TOUCHED = (MAX_OPERANDS + 1) * (UINT8_MAX + 1) };
Touched instruction_touches(const Instruction *instruction, uint16_t room[MOST_TOUCHED]);

// For a block that ends in a call: the registers that the call changes and the caller then reads.
RegisterSet liveness_call_results(const Liveness *liveness, const Block *block);

// The most general registers that are live at once. It can only overstate.
unsigned liveness_peak(const Liveness *liveness);
