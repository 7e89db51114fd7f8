// Shared memory reached through a pointer whose kind the compiler lost.
#include "rules/words.h"

// A generic access needs a 64-bit address, and is sorted out only when it runs.
static const double EXTRA_INSTRUCTIONS = 1;

static bool reaches_shared_memory(const Check *check, const Access *access)
{
    const Operand *memory = instruction_find(access->in, OPERAND_MEMORY);
    Linear high = warp_operand(check->analysis->warp, access->index, memory, 1);
    return (access->address.sum->origins | high.sum->origins) & ORIGIN_SHARED_WINDOW;
}

void rule_generic_access(Check *check)
{
    EACH (Access *, access, check->analysis->accesses->all)
        if ((*access)->space == SPACE_GENERIC && !(*access)->block->is_rare && reaches_shared_memory(check, *access))
            blame(check, group_of(check, CAUSE(0)), (*access)->index,
                  cost_of_instructions(EXTRA_INSTRUCTIONS * (*access)->frequency));

    EACH (Group *, group, check->groups) {
        Finding *finding = report(check, *group);
        finding->share = MAX(finding->share, LEAST_SHARE);
        finding->message = "shared memory is reached through a generic pointer";
        finding->evidence = SAY("%s, where LDS and STS would do", count_mnemonics(check, *group));
        finding->why = "the compiler lost track of where the pointer points: it went through an integer, through "
                       "memory or a call, or "
                       "was chosen at run time. Each access then needs a 64-bit address, and cannot be merged or "
                       "reordered as freely.";
        finding->fix = "derive the pointer from the __shared__ array by adding an offset, not through a cast to an "
                       "integer; choose "
                       "between spaces outside the hot code; or promise it with __builtin_assume(__isShared(p))";
    }
}
