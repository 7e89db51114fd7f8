// Hot code that does not fit in the instruction cache.
#include "rules/rule.h"

// A block that most iterations skip takes no room in the cache.
static const double HOT_CHANCE = 0.3;

typedef struct CodeExtent {
    double bytes, executions;
    uint32_t longest; // an instruction in the middle of its longest block
    uint32_t longest_size;
} CodeExtent;

static void extend(CodeExtent *extent, const Block *block, double chance, double executions)
{
    uint32_t size = block->end - block->first;
    extent->bytes += chance >= HOT_CHANCE ? chance * size * INSTRUCTION_BYTES : 0;
    extent->executions += size * executions;
    if (size > extent->longest_size) {
        extent->longest_size = size;
        extent->longest = block->first + size / 2;
    }
}

// The outermost loop of the source around the middle of the code that was unrolled, if the source shows one.
static const Location *unrolled_loop(const Check *check, uint32_t index)
{
    for (const Location *frame = location_at(check, index); frame; frame = frame->caller) {
        const SourceFunction *function = function_of(check, frame);
        for (uint32_t i = 0; function && i < function->loops.count; i++) {
            const SourceLoop *loop = &function->loops.items[i];
            if (loop->line <= frame->line && frame->line <= loop->last_line && loop->unroll && loop->unroll != 1)
                return arena_copy(check->scratch, &(Location){frame->file, loop->line, .caller = frame->caller},
                                  sizeof(Location));
        }
    }
    return location_at(check, index);
}

void rule_code_size(Check *check)
{
    const Cfg *cfg = check->analysis->cfg;
    if ((uint64_t)check->kernel->code.count * INSTRUCTION_BYTES <= check->gpu->near_code_bytes)
        return;
    // Each loop is charged for its own blocks; the last entry stands for the code outside all loops.
    CodeExtent *extents = NEW_ARRAY(check->scratch, CodeExtent, cfg->loops.count + 1),
               *straight = &extents[cfg->loops.count], *worst = NULL;
    EACH (Block *, at, cfg->blocks) {
        const Block *block = *at;
        const Loop *loop = block->loop;
        double entered = loop ? loop->header->chance : 1;
        if (!block->is_rare && entered > 0)
            extend(loop ? &extents[loop->index] : straight, block, MIN(block->chance / entered, 1), block->frequency);
    }
    for (CodeExtent *extent = extents; extent <= straight; extent++)
        if (extent->bytes > (extent == straight ? check->gpu->far_code_bytes : check->gpu->near_code_bytes) &&
            (!worst || extent->executions > worst->executions))
            worst = extent;
    if (!worst)
        return;

    double fetch = worst == straight                           ? check->gpu->straight_fetch
                   : worst->bytes > check->gpu->far_code_bytes ? check->gpu->far_fetch
                                                               : check->gpu->near_fetch;
    double stall = worst->executions * fetch, time = cost_time(check->estimate->costs->total);
    Finding *finding = report_at(check, unrolled_loop(check, worst->longest), stall / (stall + time));
    finding->message = SAY("%s is %s of code, more than the instruction cache holds",
                           worst == straight ? "the kernel's main path" : "one iteration of a loop",
                           describe_bytes(check, (uint64_t)worst->bytes));
    finding->evidence =
        SAY("%.0f instructions of 16 bytes; the caches hold about 32 KB and 128 KB", worst->bytes / INSTRUCTION_BYTES);
    state_number(check, finding, "code_bytes", worst->bytes);
    finding->why = "by the time a warp needs an instruction again it has been pushed out, so the code itself streams "
                   "from L2, and warps stall waiting for instructions.";
    finding->fix = "unroll less (`#pragma unroll 4` or 8 in place of a full unroll), or keep a large function that is "
                   "called in many places out of line with __noinline__";
}
