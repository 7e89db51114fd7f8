// A path that is rarely taken, copied all over an unrolled loop.
#include "analysis/paths.h"
#include "analysis/warp.h"
#include "rules/rule.h"

enum { FEWEST_COPIES = 8, SMALLEST_PATH = 4, MANY_COPIES = 16 };

static const double RARE_CHANCE = 0.1, LEAST_CODE = 0.2, MOST_CODE = 0.6;

typedef struct Path {
    uint32_t instructions, effects; // effects: atomics and calls, which people keep for exceptions
} Path;

typedef struct Copies {
    Path all;
    uint32_t largest; // in instructions
    unsigned needles; // tests that all but never pass
} Copies;

static bool is_effect(const Check *check, uint32_t index)
{
    const Access *access = access_at(check, index);
    bool is_call = instruction_at(check, index)->operation == OP_CALL;
    return is_call ? !starts_with(call_name(check->analysis->ssa, index), "__")
                   : access && access->kind == ACCESS_ATOMIC;
}

// The slow path of sinf or of a division lies on the line of its own test, and an assert is device-printf's.
static bool is_compilers_path(const Check *check, const Edge *edge, Path path)
{
    return edge->is_rare && !path.effects &&
           location_same_line(location_at(check, edge->from->end - 1), location_at(check, edge->to->end - 1));
}

// For each block, the size of all that it dominates.
static Path *measure_paths(const Check *check)
{
    const Cfg *cfg = check->analysis->cfg;
    Path *paths = NEW_ARRAY(check->scratch, Path, cfg->blocks.count);
    for (uint32_t b = cfg->blocks.count; b-- > 0;) {
        const Block *block = cfg->blocks.items[b];
        paths[b].instructions += block->end - block->first;
        for (uint32_t i = block->first; i < block->end; i++)
            paths[b].effects += is_effect(check, i);
        if (block->dominator && kernel_function_at(check->kernel, block->first)->first != block->first) {
            paths[block->dominator->index].instructions += paths[b].instructions;
            paths[block->dominator->index].effects += paths[b].effects;
        }
    }
    return paths;
}

// The edge into the side path of an `if` without an `else`, that the threads' data decides.
static const Edge *side_path(const Check *check, const Block *block, const Path *paths)
{
    if (block->out.count != 2 || block->is_rare || block_last(check->analysis->cfg, block)->operation != OP_BRA ||
        warp_branch(check->analysis->warp, block).divergence < DIVERGENCE_UNKNOWN)
        return NULL;
    for (int side = 0; side < 2; side++) {
        const Edge *edge = block->out.items[side], *other = block->out.items[!side];
        bool rejoins =
            other->to->in.count > 1 || paths[other->to->index].instructions > 4 * paths[edge->to->index].instructions;
        if (!is_compilers_path(check, edge, paths[edge->to->index]) && !other->is_rare && !edge->is_back &&
            edge->to->in.count == 1 && edge->to->region != block->region && rejoins &&
            paths[edge->to->index].instructions >= SMALLEST_PATH &&
            paths[edge->to->index].instructions < check->kernel->code.count / 4)
            return edge;
    }
    return NULL;
}

static void collect_copies(Check *check, const Path *paths)
{
    const Analysis *analysis = check->analysis;
    const Block *inside = NULL;
    EACH (Block *, at, analysis->cfg->blocks) {
        const Block *block = *at;
        const Edge *edge = inside && block_dominates(inside, block) ? NULL : side_path(check, block, paths);
        if (!edge)
            continue;
        inside = edge->to;
        Path path = paths[inside->index];
        Group *group = group_of(check, CAUSE(line_key(location_at(check, block->end - 1)), path.effects));
        Copies *copies = group->data ? (Copies *)group->data : NEW(check->scratch, Copies);
        copies->all.instructions += path.instructions;
        copies->all.effects += path.effects;
        copies->largest = MAX(copies->largest, path.instructions);
        copies->needles += edge->is_rare || edge_condition(analysis->warp, edge).chance[true] < RARE_CHANCE;
        group->data = copies;
        blame_stall(check, group, block->end - 1, check->gpu->branch * block->frequency);
    }
}

void rule_cold_branch(Check *check)
{
    const Path *paths = measure_paths(check);
    collect_copies(check, paths);
    EACH (Group *, at, check->groups) {
        Group *group = *at;
        const Copies *copies = group->data;
        uint32_t count = group->blamed.count;
        double code = (double)copies->all.instructions / check->kernel->code.count;
        bool looks_rare = 2 * copies->needles > count || copies->all.effects >= count;
        // In a macro, or without line information, unrelated branches share a line. Copies are about one size.
        bool are_alike = (uint64_t)copies->largest * count <= 2ULL * copies->all.instructions;
        if (!are_alike || count < FEWEST_COPIES || code < LEAST_CODE ||
            (!looks_rare && (count < MANY_COPIES || code < MOST_CODE)))
            continue;
        // The cost of the rest is that of the kernel when the path is not taken.
        Cost rest = {0};
        const Block *first = check->analysis->cfg->block_of[group->worst];
        EACH (Block *, block, check->analysis->cfg->blocks)
            for (uint32_t i = (*block)->first;
                 (first->depends_on_data || !(*block)->depends_on_data) && i < (*block)->end; i++)
                cost_add(&rest, cost_at(check, i), 1);

        Finding *finding = report(check, group);
        finding_set_share(check, finding, group->stall / (2 * cost_time(rest) + group->stall));
        finding_doubt(finding, looks_rare ? NULL : "nothing shows how often the path is taken");
        state_number(check, finding, "copies", count);
        state_number(check, finding, "instructions", copies->all.instructions);
        finding->message = SAY("a path that %s is copied %u times into unrolled code",
                               looks_rare ? "is rarely taken" : "may be rarely taken", count);
        finding->evidence =
            SAY("%u branches over %u instructions, %.0f%% of the kernel", count, copies->all.instructions, 100 * code);
        finding->why =
            "even when it is never taken, each copy costs a branch, cuts the code into pieces that the compiler cannot "
            "interleave, and spreads the hot instructions over more of the instruction cache.";
        finding->fix = "in the unrolled loop only note whether any test passed (`any |= test`, without a branch), and "
                       "handle the cases once, after it, under `if (any)`";
    }
}
