// Kernels that were written in Python, or that Python compiles.
#pragma once

#include "rules/check.h"

// Where one setting is behind several findings, makes one of them. Before they are ranked.
void python_join_causes(Check *check);

// Puts each finding's fix in the terms of the kernel's own language. A kernel in CUDA C++ is left as it is.
void python_advise(Check *check);
