// Assembles the copy of a kernel that counts itself.
#include "profile/counting.h"

#include "base/text.h"
#include "binary/cubin_reader.h"

// The same on all architectures. A YIELD has a predicate in the bits from 87 on, which a NOP lacks.
enum { OPCODE_MASK = 0xfff, OPCODE_YIELD = 0x946, OPCODE_NOP = 0x918, PREDICATE_SHIFT = 87 - 64, PREDICATE_MASK = 0xf };

static void remove_yields(uint8_t *code, size_t size)
{
    for (size_t at = 0; at + INSTRUCTION_BYTES <= size; at += INSTRUCTION_BYTES) {
        uint64_t words[2];
        memcpy(words, code + at, sizeof words);
        if ((words[0] & OPCODE_MASK) != OPCODE_YIELD)
            continue;
        words[0] ^= OPCODE_YIELD ^ OPCODE_NOP;
        words[1] &= ~((uint64_t)PREDICATE_MASK << PREDICATE_SHIFT);
        memcpy(code + at, words, sizeof words);
    }
}

// To ptxas, a function that uses an atomic's result may be part of a lock, so it lets the warp's waiting lanes go on
// without it. The warp would stay split, and count each block several times. No PTX says that the probes never wait.
// Their callers may get a YIELD too, which can go unless the original has one.
static bool keep_warps_together(Arena *arena, const Kernel *original, Bytes *bytes, Error *error)
{
    bool may_wait = false;
    EACH (const Instruction, in, original->code)
        may_wait |= in->opcode == OP_YIELD;
    uint8_t *copy = arena_copy(arena, bytes->data, bytes->size);
    bytes->data = copy;
    const Cubin *cubin = cubin_read(arena, *bytes, error);
    if (!cubin)
        return false;
    EACH (const CubinSymbol, symbol, cubin->symbols) {
        Bytes code = cubin->sections.items[symbol->section].bytes;
        bool is_probe = ends_with(symbol->name, "cuwhy_sample") || ends_with(symbol->name, "cuwhy_touch");
        if ((is_probe || !may_wait) && symbol->is_function && symbol->value < code.size)
            remove_yields(copy + (code.data - copy) + symbol->value, MIN(symbol->size, code.size - symbol->value));
    }
    return true;
}

// It keeps as many warps on an SM as the original, which decides what the caches hold, and lets blocks wait for each
// other. A few instructions, such as wgmma, cannot make do with spills.
CountingBuild *counting_build(Arena *arena, const KernelPtx *ptx, const Estimate *estimate, Error *error)
{
    CountingBuild *build = NEW(arena, CountingBuild);
    *build = (CountingBuild){ptx, estimate, .probes = probes_insert(arena, ptx->flow)};
    uint32_t threads = estimate->demand.threads, blocks = MAX(estimate->occupancy.blocks, 1);
    uint32_t alike = occupancy_registers_for(estimate->arch, threads, blocks),
             most = occupancy_registers_for(estimate->arch, threads, 1);
    bool ok = kernel_ptx_assemble(arena, ptx, build->probes->text, alike, &build->cubin, error);
    if (!ok && alike < most && strstr(error->message, "Insufficient registers"))
        ok = kernel_ptx_assemble(arena, ptx, build->probes->text, most, &build->cubin, error);
    return ok && keep_warps_together(arena, ptx->kernel, &build->cubin, error) ? build : NULL;
}
