// printf and assert in device code.
#include "analysis/paths.h"
#include "rules/rule.h"

// A call that is skipped still costs its test and branch. In hot code it also stops loads from being issued across it,
// so each iteration waits for memory on its own.
static const double WAIT_FOR_MEMORY = 0.4;
enum { HOT_TESTS = 4 };

typedef enum CallKind { KIND_ASSERT, KIND_GUARDED, KIND_PRINTS } CallKind;

static bool always_prints(const Block *block)
{
    return block->chance >= 0.8 && !block->depends_on_data && __builtin_popcount(block->lanes) > 1;
}

// How often the decision to make the call is taken.
static double tests_of(const Check *check, const Block *block)
{
    // Outside loops, a test of the arguments alone, as in the default of a switch on a type, holds nothing up.
    const double of_arguments = 0.05;
    const Block *test = block->region->dominator;
    if (!test || test->loop != block->loop)
        return block->frequency;
    bool is_uniform = warp_branch(check->analysis->warp, test).divergence == DIVERGENCE_NONE ||
                      block_last(check->analysis->cfg, test)->operation == OP_BRX;
    return test->frequency * (is_uniform && !test->loop ? of_arguments : 1);
}

// A kernel that writes nothing is there to print, as is the stub that stands in for another architecture's code.
static bool has_results(const Check *check)
{
    EACH (Access *, access, check->analysis->accesses->all)
        if ((*access)->kind & ACCESS_STORE && (*access)->space != SPACE_LOCAL)
            return true;
    return false;
}

static void describe(Check *check, const Group *group, Finding *finding)
{
    CallKind kind = *(const CallKind *)group->data;
    bool is_in_loop = check->analysis->cfg->block_of[group->worst]->loop || group->blamed.count >= HOT_TESTS;
    state_text(check, finding, "callee", kind == KIND_ASSERT ? "assert" : "printf");
    state_number(check, finding, "calls", group->blamed.count);
    finding->evidence = SAY("%u x CALL %s", group->blamed.count, kind == KIND_ASSERT ? "__assertfail" : "vprintf");
    if (kind == KIND_PRINTS) {
        finding->message = "every thread calls printf";
        finding->why = "each call copies its arguments to a buffer that all threads share, one thread after another.";
        finding->fix =
            "remove it, print from one thread only, or store the values in an array and print them on the host";
        return;
    }
    finding->message = SAY("%s %s", kind == KIND_ASSERT ? "an assert is checked" : "a printf sits",
                           is_in_loop ? "in hot code" : "in the kernel");
    finding->why = "even if it never fires, the call needs a branch and its own registers, and the compiler cannot "
                   "move loads across it, so they wait one by one.";
    finding->fix = kind == KIND_ASSERT
                       ? "compile with -DNDEBUG for timing and release, or check the bounds once, outside the loop"
                       : "remove it or put it under #ifdef; or only record the case in the loop, and print after it";
}

void rule_device_printf(Check *check)
{
    static const CallKind kinds[] = {KIND_ASSERT, KIND_GUARDED, KIND_PRINTS};
    EACH (Block *, at, check->analysis->cfg->blocks) {
        const Block *block = *at;
        const char *callee = call_name(check->analysis->ssa, block->end - 1);
        bool asserts = !strcmp(callee, "__assertfail");
        if (!asserts && strcmp(callee, "vprintf") != 0)
            continue;
        CallKind kind = asserts ? KIND_ASSERT : always_prints(block) ? KIND_PRINTS : KIND_GUARDED;
        Group *group = group_of(check, CAUSE(kind));
        group->data = &kinds[kind];
        blame_stall(check, group, block->end - 1,
                    kind == KIND_PRINTS ? check->gpu->print * block->frequency
                                        : check->gpu->branch * tests_of(check, block));
    }
    EACH (Group *, group, check->groups) {
        bool is_hot = (*group)->stall >= HOT_TESTS * check->gpu->branch;
        double time = cost_time(check->estimate->costs->total),
               dram = check->estimate->costs->total.cycles[RESOURCE_DRAM];
        // Only while the tests are frequent beside the rest of the work.
        (*group)->stall += is_hot && 20 * (*group)->stall > time ? WAIT_FOR_MEMORY * dram : 0;
        Finding *finding = report(check, *group);
        finding->share = MAX(finding->share, LEAST_SHARE);
        finding_doubt(finding,
                      has_results(check) ? NULL : "the kernel has no other output, so this may be its purpose");
        finding_doubt(finding, is_hot ? NULL : "each thread gets here only a few times");
        describe(check, *group, finding);
    }
}
