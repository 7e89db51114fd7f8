// Runs the passes over a file, and indexes what they found by line.
#pragma once

#include "source/syntax.h"

void syntax_parse(Syntax *syntax, Arena *arena, Bytes text, uint32_t line_count);
