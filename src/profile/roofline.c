// A launch's arithmetic beside the bytes that DRAM moves for it.
#include "profile/summary.h"

typedef enum Precision { IN_FP32, IN_FP64, IN_TENSOR, IN_INTEGER, PRECISIONS } Precision;

// For each lane: a multiply-add counts twice.
static double operations_of(const Instruction *in, Precision *precision)
{
    Unit unit = instruction_info(in)->unit;
    *precision = unit == UNIT_DOUBLE                                ? IN_FP64
                 : unit == UNIT_INTEGER || in->operation == OP_IMAD ? IN_INTEGER
                                                                    : IN_FP32;
    switch (in->operation) {
    case OP_HFMA2: return instruction_source(in, 0)->reg == REG_RZ ? 0 : 2; // ptxas loads constants so
    case OP_FFMA:
    case OP_DFMA: return 2;
    case OP_FADD:
    case OP_FMUL:
    case OP_DADD:
    case OP_DMUL: return 1;
    default: return *precision == IN_INTEGER;
    }
}

// Integers serve addresses too, so they count only in a kernel that has hardly any other arithmetic.
static Precision main_precision(const double operations[PRECISIONS], const double peaks[PRECISIONS])
{
    const double hardly = 0.02;
    Precision main = IN_FP32;
    for (Precision other = IN_FP64; other < IN_INTEGER; other++)
        main = operations[other] * peaks[main] > operations[main] * peaks[other] ? other : main;
    return operations[main] < hardly * operations[IN_INTEGER] ? IN_INTEGER : main;
}

void profile_find_roofline(const Estimate *estimate, Profile *profile)
{
    static const char *const names[PRECISIONS] = {"FP32", "FP64", "tensor", "integer"};
    const Gpu *gpu = estimate->gpu;
    const double warps = estimate->work.blocks * estimate->work.block_warps, cycles = gpu->sms * gpu->clock_ghz * 1e9;
    const InstructionList code = estimate->analysis->kernel->code;
    double tensor = gpu->rate.tensor;
    EACH (const Instruction, in, code)
        tensor = MAX(tensor, tensor_rate(gpu, in));
    const double peaks[PRECISIONS] = {2 * gpu->rate.fp32, 2 * gpu->rate.fp64, 2 * tensor, 2 * gpu->rate.integer};
    Cost warp = estimate->costs->total;
    double operations[PRECISIONS] = {[IN_TENSOR] = warps * warp.cycles[RESOURCE_TENSOR] * peaks[IN_TENSOR]};
    for (uint32_t i = 0; i < code.count; i++) {
        Precision precision = IN_FP32;
        double each = operations_of(&code.items[i], &precision);
        operations[precision] += warps * each * estimate->counts->of_instruction[i].lanes;
    }
    Precision main = main_precision(operations, peaks);
    double sectors = warps * warp.cycles[RESOURCE_DRAM] / sector_cycles(gpu, gpu->bandwidth.dram);
    profile->roofline = (Roofline){names[main], operations[main], sectors * SECTOR_BYTES, peaks[main] * cycles,
                                   gpu->bandwidth.dram * 1e9};
    // The counter of issue also counts an instruction that had to be issued again.
    profile->instructions = profile->observed.has_counters ? profile->observed.instructions
                                                           : warps * warp.cycles[RESOURCE_ISSUE] / ISSUE_CYCLES;
}
