// Kernels that were written in Python, or that Python compiles.
#pragma once

#include "rules/check.h"

// Puts each finding's fix in the terms of the kernel's own language. A kernel in CUDA C++ is left as it is.
void python_advise(Check *check);
