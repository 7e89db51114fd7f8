// A warp whose lanes take different ways, each with much to do, or leave a loop at very different times.
#include "rules/rule.h"

// A way that is shorter than this part of the longest is an exception, not an alternative.
static const double ALTERNATIVE = 0.2;

// The average warp takes at least so many of the ways.
static const double WAYS_TAKEN = 1.5;

// By block: the instructions executed in it, and in all that only it leads to.
static double *sum_regions(const Check *check)
{
    const Cfg *cfg = check->analysis->cfg;
    double *sums = NEW_ARRAY(check->scratch, double, cfg->blocks.count);
    for (uint32_t i = cfg->blocks.count; i-- > 0;) {
        const Block *block = cfg->blocks.items[i];
        sums[i] += block->frequency * (block->end - block->first);
        if (block->dominator)
            sums[block->dominator->index] += sums[i];
    }
    return sums;
}

static bool is_way(const Edge *edge)
{
    return block_has_one_entry(edge->to) && !edge->is_back && !edge->is_rare && edge->kind != EDGE_CALL &&
           loop_contains(edge->from->loop, edge->to->loop);
}

// Where the sample cannot work a test out, it sends one lane the other way.
static bool is_guessed(const Check *check, const Block *way)
{
    const Counts *counts = check->estimate->counts;
    return !counts->is_observed && way->depends_on_data && counts->of_block[way->index].lanes <= 1;
}

static bool tests_data(const Check *check, const Block *block)
{
    return warp_branch(check->analysis->warp, block).divergence == DIVERGENCE_DATA;
}

// Most warps are known to take more than one way, and two of them are long.
static bool splits(const Check *check, const Block *block, const double *regions)
{
    double taken = 0, longest = 0, second = 0;
    EACH (Edge *, edge, block->out) {
        if (!is_way(*edge) || is_guessed(check, (*edge)->to))
            continue;
        double length = regions[(*edge)->to->index];
        taken += (*edge)->to->chance;
        second = MAX(second, MIN(longest, length));
        longest = MAX(longest, length);
    }
    return taken >= WAYS_TAKEN * block->chance && second > 0 && second >= ALTERNATIVE * longest &&
           (check->estimate->counts->is_observed || !tests_data(check, block));
}

// The part of the lanes of `from` that do not come to `to`.
static double idle_part(const Check *check, const Block *from, const Block *to)
{
    const BlockCount *counts = check->estimate->counts->of_block;
    return 1 - counts[to->index].lanes / MAX(counts[from->index].lanes, 1);
}

// With its lanes full, a way would be run by fewer warps. The memory that they need stays the same.
static void add_waste(const Check *check, Cost *saved, const Block *block, double idle)
{
    for (uint32_t i = block->first; idle > 0 && i < block->end; i++)
        if (!access_at(check, i))
            cost_add(saved, cost_on_chip(cost_at(check, i), idle), 1);
}

// For each block that splits its warps, and lies in no way of another: what full warps would save. NULL for the rest.
static Cost **find_forks(const Check *check, const Block **fork_of)
{
    const Cfg *cfg = check->analysis->cfg;
    const double *regions = sum_regions(check);
    Cost **saved = NEW_ARRAY(check->scratch, Cost *, cfg->blocks.count);
    EACH (Block *, at, cfg->blocks) {
        const Block *block = *at, *above = block->dominator, *fork = above ? fork_of[above->index] : NULL;
        if (above && saved[above->index] && block->in.items[0]->from == above && is_way(block->in.items[0]))
            fork = above;
        fork_of[block->index] = fork;
        if (!(block->frequency > 0))
            continue;
        if (fork)
            add_waste(check, saved[fork->index], block, idle_part(check, fork, block));
        else if (!is_in_callee(check, block->first) && splits(check, block, regions))
            saved[block->index] = NEW(check->scratch, Cost);
    }
    return saved;
}

static void report_fork(Check *check, const Group *group)
{
    const Block *way = check->analysis->cfg->block_of[group->worst]->out.items[0]->to;
    double lanes = check->estimate->counts->of_block[way->index].lanes;
    Finding *finding = report(check, group);
    finding->message = "the threads of a warp take different branches here, and the warp runs one after the other";
    finding->evidence = SAY("%s; one way runs with %.3g of 32 lanes", count_mnemonics(check, group), lanes);
    state_number(check, finding, "lanes", lanes);
    finding->why = "a warp issues one instruction at a time. While it runs one branch, the lanes of the others wait.";
    finding->fix = tests_data(check, check->analysis->cfg->block_of[group->worst])
                       ? "sort the elements by the branch that they take, in the whole array or within each block; or "
                         "keep a list and a launch for each kind"
                       : "leave the test as it is, and deal each block's elements out anew, so that those of a warp "
                         "all take the same branch; or launch each kind of element on its own";
}

// The outermost loop around the block that the data lets half of the lanes leave early, or NULL.
static const Loop *ragged_loop(const Check *check, const Block *block)
{
    const Loop *ragged = NULL;
    for (const Loop *loop = block->loop; loop; loop = loop->parent)
        if (loop->is_up_to_data && loop->is_divergent && loop->header->dominator &&
            idle_part(check, loop->header->dominator, loop->header) >= 0.5)
            ragged = loop;
    return ragged;
}

// However the elements are dealt out, the longest still takes as long.
static void report_loops(Check *check, const Group *group)
{
    const BlockCount *counts = check->estimate->counts->of_block;
    const Loop *loop = ragged_loop(check, check->analysis->cfg->block_of[group->worst]);
    Workload after = check->estimate->work;
    cost_add(&after.warp, group->saved, -1);
    double chain_us = after.longest * cost_latency(check->estimate->work.warp) / check->gpu->clock_ghz / 1e3;
    after.longest *= MAX(chain_us / predict(check->gpu, &after).longest_us, 1);
    Finding *finding = report_change(check, group, &after);
    finding->message = "a few threads of a warp go round this loop far longer than the others, which wait for them";
    finding->evidence = SAY("%s; it runs with %.2g of the %.2g lanes that come to it", count_mnemonics(check, group),
                            counts[loop->header->index].lanes, counts[loop->header->dominator->index].lanes);
    state_number(check, finding, "lanes", counts[loop->header->index].lanes);
    finding->why = "a warp stays in a loop until its last lane is done, and takes as long with one lane as with 32.";
    finding->fix = "sort the elements by their length, so that those of a warp are alike; or share a long element's "
                   "iterations among the warp; or let a thread that is done take the next element from a counter";
}

static void find_ragged_loops(Check *check, const Block **fork_of)
{
    Group *group = NEW(check->scratch, Group);
    EACH (Block *, block, check->analysis->cfg->blocks) {
        const Loop *loop = (*block)->frequency > 0 && !fork_of[(*block)->index] ? ragged_loop(check, *block) : NULL;
        Cost saved = {0};
        if (!loop || is_in_callee(check, (*block)->first))
            continue;
        add_waste(check, &saved, *block, idle_part(check, loop->header->dominator, loop->header));
        blame(check, group, loop->latch->end - 1, saved);
    }
    if (group->blamed.count)
        report_loops(check, group);
}

void rule_divergence(Check *check)
{
    if (!check->estimate->counts->is_sampled)
        return;
    const Block **fork_of = NEW_ARRAY(check->scratch, const Block *, check->analysis->cfg->blocks.count);
    Cost **saved = find_forks(check, fork_of);
    EACH (Block *, block, check->analysis->cfg->blocks) {
        uint32_t branch = (*block)->end - 1;
        if (saved[(*block)->index])
            blame(check, group_of(check, CAUSE(line_key(location_at(check, branch)))), branch, *saved[(*block)->index]);
    }
    EACH (Group *, group, check->groups)
        report_fork(check, *group);
    find_ragged_loops(check, fork_of);
}
