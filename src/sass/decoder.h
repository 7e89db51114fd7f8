// Turns machine code into typed instructions by the table in forms.def, with no outside tool.
#pragma once

#include "base/bytes.h"
#include "sass/instruction.h"

// Appends every instruction of a section, NOPs too, as listing_parse does, but blind to relocations. A form that the
// table lacks becomes OP_UNKNOWN without a text; the result counts those. Many threads may call it at once.
uint32_t decoder_read(Arena *arena, unsigned sm, Bytes code, bool wants_text, InstructionList *out);
