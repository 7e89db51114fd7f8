// Reads a PTX module: one kernel, and the functions that it can reach.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "ptx/program.h"

typedef bool PtxNameTest(const char *name, const void *context);

// Reads the first kernel whose name passes the test.
PtxProgram *ptx_read(Arena *arena, Bytes text, PtxNameTest *is_wanted, const void *context, Error *error);

// The module without its other kernels, which may be thousands. Each line keeps its number.
Bytes ptx_without_other_kernels(Arena *arena, const char *text, const char *name);

// Reads the statements of one PTX function.

// Appends them to the program, and sets the function's `first` and `end`. Calls are left to the caller to resolve.
bool ptx_read_body(Arena *arena, PtxProgram *program, uint32_t function, Error *error);

// The variables and functions that a PTX module defines.

typedef struct PtxSymbol {
    const char *name, *stable_name; // the second is the same in every build
    PtxSpace space;                 // PTX_GENERIC for a function
    uint64_t bytes;                 // of a variable
    uint32_t alignment;
    bool is_kernel;
    bool is_exported; // other modules can rely on its being here
} PtxSymbol;
typedef LIST(PtxSymbol) PtxSymbolList;

// A zero byte must follow the text.
PtxSymbolList ptx_symbols(Arena *arena, Bytes text);

// The one that stands for a symbol of this build or another. NULL if there is none, or no telling which.
const PtxSymbol *ptx_symbol_like(PtxSymbolList symbols, const PtxSymbol *wanted);
