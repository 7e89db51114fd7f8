#include "rules/rule.h"

#include "model/reconcile.h"

// A loop of unknown length may well be four times shorter or longer than it is taken to be.
static const double LIKELY_FACTOR = 4;

Group *group_of(Check *check, Cause cause)
{
    MapEntry *entry = map_entry(&check->causes, &cause, sizeof cause);
    if (!entry->value) {
        entry->value = NEW(check->scratch, Group);
        PUSH(check->scratch, check->groups, entry->value);
    }
    return entry->value;
}

static void add_blamed(Check *check, Group *group, uint32_t index, float weight)
{
    if (!group->blamed.count || weight > group->worst_weight) {
        group->worst = index;
        group->worst_weight = weight;
    }
    PUSH(check->scratch, group->blamed, index);
    PUSH(check->scratch, group->weights, weight);
}

void blame(Check *check, Group *group, uint32_t index, Cost saved)
{
    cost_add(&group->saved, saved, 1);
    add_blamed(check, group, index, (float)(cost_time(saved) + cost_latency(saved) / check->estimate->arch->max_warps));
}

void blame_stall(Check *check, Group *group, uint32_t index, double cycles)
{
    group->stall += cycles;
    add_blamed(check, group, index, (float)cycles);
}

void finding_set_share(const Check *check, Finding *finding, double share)
{
    finding->share = share;
    finding->severity =
        share >= (check->rests_on_guesses ? GUESSED_SHARE : KNOWN_SHARE) ? SEVERITY_WARNING : SEVERITY_NOTE;
}

// An experiment tells what the cause costs, but not whether a fix is at hand, so the rule's own doubts stay.
void finding_take_saving(const Check *check, Finding *finding, const MeasuredSaving *saving)
{
    if (saving->is_bound && saving->share >= finding->share) {
        finding->unmeasured =
            SAY("with %s it saves %.0f%%, which is more than a fix can", saving->change, 100 * saving->share);
        return;
    }
    finding->modelled_share = finding->share;
    finding->share = MIN(MAX(saving->share, 0), 0.99);
    finding->experiment = arena_string(check->arena, saving->change);
    finding->behind = NULL;
    finding->behind_share = 0;
    finding->is_nominal = false;
    finding->severity = finding->share >= WARNING_SHARE && !finding->first_doubt ? SEVERITY_WARNING : SEVERITY_NOTE;
}

// What the model does not explain of a measured time, no fix can claim.
static double explained_part(const Check *check, const Workload *before)
{
    double measured = check->estimate->measured_us;
    return measured > 0 && !check->rests_on_guesses ? MIN(MODEL_ERROR * predict(check->gpu, before).us / measured, 1)
                                                    : 1;
}

double saving_of(const Check *check, const Workload *after)
{
    const Workload *before = &check->estimate->work;
    return estimate_saving(check->estimate, before, after) * explained_part(check, before);
}

void finding_doubt(Finding *finding, const char *reason)
{
    if (!reason)
        return;
    finding->first_doubt = finding->first_doubt ? finding->first_doubt : reason;
    finding->doubt = finding->severity == SEVERITY_WARNING ? reason : finding->doubt;
    finding->severity = SEVERITY_NOTE;
}

static FindingLine finding_line(const Check *check, const Location *location)
{
    FindingLine line = {(uintptr_t)location, place_of(check, location), .source = line_of(check, location)};
    for (const Location *caller = location ? location->caller : NULL; caller; caller = caller->caller) {
        PUSH(check->arena, line.inlined_at, place_of(check, caller));
        if (location->file->is_library && !caller->file->is_library && !line.own_call.depth)
            line.own_call = (OwnCall){line.inlined_at.count, line_of(check, caller)};
    }
    return line;
}

Finding *report_at(Check *check, const Location *location, double share)
{
    FindingLine line = finding_line(check, location);
    Finding finding = {.rule = check->rule,
                       .place = line.place,
                       .source = line.source,
                       .inlined_at = line.inlined_at,
                       .function = check->diagnosis->mangled_name};
    finding_set_share(check, &finding, share);
    if (check->rests_on_guesses)
        state_assumption(check, &finding, "workload", "the launch, or how often the code runs, is partly guessed");
    PUSH(check->arena, finding.lines, line);
    PUSH(check->arena, check->diagnosis->findings, finding);
    return &LAST(check->diagnosis->findings);
}

static void add_offsets(const Check *check, const Group *group, Finding *finding)
{
    const CubinFunction *holder = kernel_function_at(check->kernel, group->worst)->holder;
    finding->function = arena_string(check->arena, holder->symbol->name);
    finding->worst_offset = instruction_at(check, group->worst)->offset;
    IndexList offsets = {0};
    EACH (const uint32_t, index, group->blamed)
        if (kernel_function_at(check->kernel, *index)->holder == holder)
            PUSH(check->scratch, offsets, instruction_at(check, *index)->offset);
    offsets = indices_sort_unique(offsets);
    EACH (const uint32_t, offset, offsets)
        PUSH(check->arena, finding->offsets, *offset);
}

static void add_other_lines(const Check *check, const Group *group, Finding *finding)
{
    Map seen = {.arena = check->scratch};
    EACH (const uint32_t, index, group->blamed) {
        const Location *location = location_at(check, *index);
        uint64_t key = line_key(location);
        if (location && map_add(&seen, &key, sizeof key) &&
            !location_same_line(location, location_at(check, group->worst)))
            PUSH(check->arena, finding->other_lines, place_of(check, location));
    }
    SORT(finding->other_lines, place_compare);
}

static void add_lines(const Check *check, const Group *group, Finding *finding)
{
    const CubinFunction *holder = kernel_function_at(check->kernel, group->worst)->holder;
    const Group *causes = group->causes ? group->causes : group;
    Map positions = {.arena = check->scratch}; // counted from 1
    *MAP_SLOT(&positions, &finding->lines.items[0].id, sizeof(uintptr_t), uint32_t) = 1;
    for (uint32_t i = 0; check->diagnosis->has_lines && i < causes->blamed.count; i++) {
        uint32_t index = causes->blamed.items[i];
        const Location *location = location_at(check, index);
        if (!location)
            continue;
        uint32_t *position = MAP_SLOT(&positions, &location, sizeof(uintptr_t), uint32_t);
        if (!*position) {
            PUSH(check->arena, finding->lines, finding_line(check, location));
            *position = finding->lines.count;
        }
        FindingLine *line = &finding->lines.items[*position - 1];
        line->weight += causes->weights.items[i];
        if (kernel_function_at(check->kernel, index)->holder == holder)
            PUSH(check->arena, line->offsets, instruction_at(check, index)->offset);
    }
}

static const Loop *loop_behind(const Check *check, const Loop **of_block, const Block *block)
{
    const Loop *loop = guessed_loop(block);
    EACH (Edge *, edge, block->in)
        if (!loop && !(*edge)->is_back && is_in_callee(check, block->first))
            loop = of_block[(*edge)->from->index];
    return loop;
}

Guesses guesses_find(const Check *check)
{
    const Cfg *cfg = check->analysis->cfg;
    Guesses guesses = {.of_block = NEW_ARRAY(check->scratch, const Loop *, cfg->blocks.count)};
    if (check->estimate->measured_us > 0 && check->estimate->counts->is_sampled)
        return guesses;
    double *times = NEW_ARRAY(check->scratch, double, cfg->loops.count);
    EACH (Block *, block, cfg->blocks) {
        const Loop *loop = guesses.of_block[(*block)->index] = loop_behind(check, guesses.of_block, *block);
        if (!loop)
            continue;
        Cost cost = cost_of_block(check->estimate->costs, *block);
        cost_add(&guesses.cost, cost, 1);
        times[loop->index] += cost_time(cost);
        if (!guesses.costliest || times[loop->index] > times[guesses.costliest->index])
            guesses.costliest = loop;
    }
    return guesses;
}

// How much of the group's saving lies in guessed loops, 0 to 1.
static double guessed_part(const Check *check, const Group *group)
{
    double guessed = 0, all = 0;
    for (uint32_t i = 0; i < group->blamed.count; i++) {
        const Block *block = check->analysis->cfg->block_of[group->blamed.items[i]];
        double weight = group->weights.items[i] + 1e-9; // a rule that prices its own change may give none
        guessed += block && check->guesses.of_block[block->index] ? weight : 0;
        all += weight;
    }
    return all > 0 ? guessed / all : 0;
}

// The saving if the guessed loops were `factor` times as long.
static double saving_if(const Check *check, const Group *group, Workload before, Workload after, double factor)
{
    // A fix may give the work to fewer warps, or to more.
    double part = guessed_part(check, group),
           load = before.blocks * before.block_warps / MAX(after.blocks * after.block_warps, 1);
    Cost saved = before.warp, more = check->guesses.cost;
    cost_add(&saved, after.warp, -1 / load);
    more.cycles[RESOURCE_OTHER] += (float)(group->stall * part);
    cost_add(&before.warp, more, factor - 1);
    cost_add(&more, saved, -part);
    cost_add(&after.warp, more, (factor - 1) * load);
    for (int i = 0; i < COST_PARTS; i++)
        after.warp.cycles[i] = MAX(after.warp.cycles[i], 0);
    return estimate_saving(check->estimate, &before, &after);
}

// Tells of a guessed length that matters, and keeps a warning only if it holds for any likely one.
static void weigh_loops(Check *check, const Group *group, const Workload *before, const Workload *after,
                        Finding *finding)
{
    const double noticeable = 1.25;
    const Loop *loop = check->guesses.costliest;
    if (!loop || finding->share < LEAST_SHARE)
        return;
    // A warp stays in a loop that its lanes leave at different times as long as the last of them, so seldom briefly.
    double shorter = saving_if(check, group, *before, *after, loop->is_divergent ? 0.5 : 1 / LIKELY_FACTOR),
           longer = saving_if(check, group, *before, *after, LIKELY_FACTOR);
    double least = MIN(shorter, longer), most = MAX(shorter, longer);
    if (least < WARNING_SHARE)
        finding_doubt(finding, SAY("that loop may well be %s", shorter < longer ? "shorter" : "longer"));
    if (!finding->doubt && (most < WARNING_SHARE || most < noticeable * least))
        return;
    const Location *location = location_at(check, loop->latch->end - 1);
    finding->guess = SAY("the length of %s: with %s the guess the fix saves %.0f%%, and with four times, %.0f%%",
                         location ? SAY("the loop at line %u", location->line) : "a loop",
                         loop->is_divergent ? "half" : "a quarter of", 100 * shorter, 100 * longer);
    state_assumption(check, finding, "loop_length", finding->guess);
}

static double saving_without_queues(const Check *check, Workload before, Workload after)
{
    before.warp.cycles[RESOURCE_ATOMIC] = after.warp.cycles[RESOURCE_ATOMIC] = 0;
    return estimate_saving(check->estimate, &before, &after);
}

// Which threads share a warp matters only to an address that threadIdx.y or .z is part of.
static bool rests_on_block(const Check *check, const Access *access)
{
    EACH (const Term, term, *access->address.sum)
        if (term->symbol->kind == SYMBOL_WARP && term->symbol->offset)
            return !check->analysis->config.is_exact;
    return false;
}

Finding *report(Check *check, const Group *group)
{
    Workload after = check->estimate->work;
    cost_add(&after.warp, group->saved, -1);
    return report_change(check, group, &after);
}

Finding *report_change(Check *check, const Group *group, const Workload *after)
{
    Workload before = check->estimate->work;
    before.warp.cycles[RESOURCE_OTHER] += (float)group->stall;
    Finding *finding = report_at(check, location_at(check, group->worst),
                                 estimate_saving(check->estimate, &before, after) * explained_part(check, &before));
    weigh_loops(check, group, &before, after, finding);
    finding->share_left =
        before.warp.cycles[RESOURCE_ATOMIC] > 0 ? saving_without_queues(check, before, *after) : finding->share;
    finding->cycles = cost_time(group->saved) + group->stall;
    finding->is_wait = group->stall + group->saved.cycles[RESOURCE_ATOMIC] > finding->cycles / 2;
    const Access *access = access_at(check, group->worst);
    if (access && rests_on_block(check, access)) {
        state_assumption(check, finding, "block", "a warp's threads differ only in threadIdx.x");
        if (!finding->guess)
            finding->guess = "the block: that a warp's threads differ only in threadIdx.x";
    }
    if (access)
        state_access(check, finding, access);
    finding->pinned = access && access->is_pinned ? array_name(check, access, "the array") : NULL;
    EACH (const uint32_t, index, group->blamed)
        if (access_at(check, *index) && access_at(check, *index)->address.sum->origins & ORIGIN_FAST_DIVISION)
            finding->is_past_fast_division = true;
    add_other_lines(check, group, finding);
    add_lines(check, group, finding);
    add_offsets(check, group, finding);
    return finding;
}
