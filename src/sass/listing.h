// Turns nvdisasm's listing (--print-code) into typed instructions.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/map.h"
#include "sass/instruction.h"

typedef struct Listing Listing;

// Only finds where each section starts. The text must outlive the result, which many threads may then read.
Listing *listing_index(Arena *arena, Bytes text);

// One instruction, on which instruction_complete must still be called. `labels` may be NULL.
Instruction listing_parse_line(Arena *arena, const char *text, const Map *labels, unsigned *accumulators);

// Appends every instruction of a section such as ".text.kernel", NOPs too. Leaves `location`, `symbol` and `is_spill`
// to the caller. An opcode that the table lacks becomes OP_UNKNOWN.
bool listing_parse(const Listing *listing, const char *section, Arena *arena, InstructionList *out, Error *error);
