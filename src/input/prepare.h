// Builds units on all cores, and lists the kernels of each while its cubin is at hand.
#pragma once

#include "input/options.h"
#include "input/unit.h"

typedef LIST(CodeUnit *) CodeUnitPointers;

void units_prepare(CodeUnitPointers units, const InputOptions *options); // sorts the list
