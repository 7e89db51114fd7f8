// What is known of a kernel because Triton compiled it.
#pragma once

#include "rules/check.h"

// Puts one finding in place of the rules' several, where one setting is behind them. Before they are ranked.
void triton_join_causes(Check *check);

// A fix with the kernel's own settings and arguments in it; NULL where general words will do.
const char *triton_fix(const Check *check, const Finding *finding);

const char *triton_alignment_fix(const Check *check);
