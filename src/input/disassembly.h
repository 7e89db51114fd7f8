// Where the instructions of a cubin come from: our decoder, or nvdisasm for a section that it cannot read in full.
#pragma once

#include "binary/cubin.h"
#include "sass/instruction.h"

typedef struct Disassembly Disassembly;

typedef enum Reading {
    READ_QUICKLY,           // the decoder, else nvdisasm; no text
    READ_QUICKLY_WITH_TEXT, // the same, with text
    READ_WITH_TEXT,         // nvdisasm, else the decoder
    READ_NATIVELY,          // the decoder alone
    READ_LISTING,           // nvdisasm alone
} Reading;

Disassembly *disassembly_new(Arena *arena, const Cubin *cubin, const char *nvcc);
void disassembly_free(Disassembly *disassembly); // NULL is allowed

// Says that the function and its callees will be asked for. Call it for all of them before the first decoding, since
// nvdisasm runs once for all.
void disassembly_want(Disassembly *disassembly, const CubinFunction *function);

// The same, but the first call forgets what was wanted before.
void disassembly_narrow(Disassembly *disassembly, const CubinFunction *function);

// Appends every instruction of the function's section, NOPs too. If neither reader can read some, they are OP_UNKNOWN,
// `undecoded` grows by their number, and `error` says what kept nvdisasm from it. $CUWHY_DECODER, "native" or
// "nvdisasm", overrides the first three readings. Many threads may call it at once.
bool disassembly_decode(Disassembly *disassembly, const CubinFunction *function, Reading reading, Arena *arena,
                        InstructionList *out, uint32_t *undecoded, Error *error);
