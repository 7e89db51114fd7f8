// A kernel with all the code that it can reach: what the analyses start from.
#pragma once

#include "binary/cubin.h"
#include "sass/instruction.h"

// The kernel itself or one of its callees, whether in the same section or, with -rdc, in its own.
typedef struct Function {
    const char *name;            // mangled, without the "$kernel$" or "$__internal_0_$" that ptxas puts before it
    uint32_t first, end;         // in Kernel.code
    const CubinFunction *holder; // the owner of its section
    bool is_library;             // the compiler's own routine: __cuda_*, __internal_*, __nv_*
} Function;

typedef struct Jump {
    uint32_t from, to; // in Kernel.code
} Jump;

typedef struct Kernel {
    const char *name, *mangled_name;
    const Cubin *cubin;
    const CubinFunction *info;
    bool is_device_function; // one that no kernel of its cubin calls by name

    // Without NOPs. Here an OPERAND_TARGET of a branch or call is an index into `code` (a target that was a NOP is the
    // next instruction), and a CALL to a place that is no function's start, ptxas's long jump, has operation OP_BRA.
    // A call to another section of the cubin has an OPERAND_TARGET too; one to a function that the cubin lacks has
    // only `symbol`; one through a register has neither.
    InstructionList code;
    LIST(Function) functions; // the kernel first; in order of `first`, covering all of `code`
    LIST(Jump) jumps;         // where each indirect branch can go, in order of `from`
    StringList gaps;          // sentences on what could not be read: unknown opcodes, callees that lie elsewhere
    uint32_t undecoded;       // instructions that nothing could read. With any, no conclusion may be drawn from `code`
} Kernel;

const Function *kernel_function_at(const Kernel *kernel, uint32_t index);

// A word of the compiler's own constant bank, as the instruction at `index` sees it. False if the loader fills it in.
bool kernel_constant(const Kernel *kernel, uint32_t index, uint32_t offset, uint32_t *word);

// The line of the kernel itself, or NULL.
const Location *kernel_location(const Kernel *kernel);
