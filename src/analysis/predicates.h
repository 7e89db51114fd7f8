// What each instruction does to predicates.
#pragma once

#include "analysis/step.h"

// `result` counts the instruction's operands from 0.
Condition condition_result(const Step *step, unsigned result);
