// The PTX that a kernel's machine code was made from, and which statement each instruction came from.
#pragma once

#include "input/kernel.h"
#include "ptx/flow.h"

typedef struct KernelPtx {
    const Kernel *kernel;
    const PtxProgram *program;
    const PtxFlow *flow;
    uint32_t *statement_of; // by Kernel.code; PTX_NONE for what ptxas added
    bool is_approximate;    // the ptxas at hand makes other code of it, so instructions were matched by their order
    StringList assemblers, flags; // each ptxas to try; and what the kernel's own was told
} KernelPtx;

// A cubin with line information holds its PTX. For any other, `module` is that of its fatbin, or empty. The error says
// how to get PTX.
const KernelPtx *kernel_ptx_find(Arena *arena, const Kernel *kernel, Bytes module, Error *error);

// Assembles an edited copy of the module for the kernel's architecture. `registers` is the most that it may use, or 0.
// Many threads may call it at once.
bool kernel_ptx_assemble(Arena *arena, const KernelPtx *ptx, Bytes edited, uint32_t registers, Bytes *cubin,
                         Error *error);

// For kernel_ptx_find: sets `assemblers` and `flags`.
void kernel_ptx_choose_assembler(Arena *arena, KernelPtx *ptx);
