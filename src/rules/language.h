// The language that a kernel was written in, and its own names for the parameters.
#pragma once

#include "rules/check.h"

typedef enum Language {
    LANGUAGE_CUDA,
    LANGUAGE_TRITON,
    LANGUAGE_INDUCTOR, // Triton that torch.compile wrote, which the user does not edit
    LANGUAGE_NUMBA,
    LANGUAGE_CUPY,       // CUDA C in a Python string, so only flags and launches differ
    LANGUAGE_CUPY_ARRAY, // a kernel of CuPy's own, whose text the user never sees
    LANGUAGE_TILE,       // cuTile, in Python or C++: it has no threads
    LANGUAGE_PYTHON,     // any other, such as Warp or the CuTe DSL
    LANGUAGE_COUNT
} Language;

Language language_of(const Check *check);

// Such as "x" or "x.shape[1]", for a parameter of Triton or Numba by its position in the cubin; or NULL.
const char *python_parameter_name(const Check *check, uint32_t position);
