// Reads one operand as nvdisasm prints it.
#pragma once

#include "base/map.h"
#include "sass/instruction.h"

// Moves `*at` past the operand, by one character at least. `labels` maps a label to a pointer to its uint32_t offset.
Operand operand_parse(const char **at, const Map *labels);
