// What a diagnosis had to assume, or do without.
#pragma once

#include "rules/check.h"

void remark_on_launch(Check *check);
void remark_on_sources(Check *check); // sets `has_lines` too
