// Where the instructions of a cubin come from. nvdisasm runs at most once a cubin, when code is first asked for.
#pragma once

#include "binary/cubin.h"
#include "sass/instruction.h"

typedef struct Disassembly Disassembly;

// Whether there is a disassembler at all, so that its lack is reported once.
bool disassembly_is_possible(const char *nvcc, Error *error);

Disassembly *disassembly_new(Arena *arena, const Cubin *cubin, const char *nvcc);
void disassembly_free(Disassembly *disassembly); // NULL is allowed

// Says that the function and its callees will be asked for. Call it for all of them before the first decoding.
void disassembly_want(Disassembly *disassembly, const CubinFunction *function);

// The same, but the first call forgets what was wanted before.
void disassembly_narrow(Disassembly *disassembly, const CubinFunction *function);

// After a failed decoding: whether that was for want of a disassembler.
bool disassembly_lacks_tool(const Disassembly *disassembly);

// Appends every instruction of the function's section, NOPs too. Many threads may call it at once.
bool disassembly_decode(Disassembly *disassembly, const CubinFunction *function, Arena *arena, InstructionList *out,
                        Error *error);
