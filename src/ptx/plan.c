// Starts from removing everything on the lines, and pins statements in place until nothing removed controls the rest.
#include "ptx/plan.h"

#include <math.h>

#include "ptx/opcodes.h"

enum { RARE = 1000, WARP = 32, SLOW_PATH_LENGTH = 50 };

typedef struct Planner {
    Arena *arena;
    Plan *plan;
    const PtxFlow *flow;
    const PtxStatement *statements;
    uint32_t count;
    const BlockCounts *counts;
    bool is_strict;
    const Membership *members;    // by statement
    bool *is_pinned, *is_settled; // likewise
} Planner;

bool ptx_frame_is_in(const PtxFrame *frame, PtxSpan span)
{
    while (frame && !(frame->file == span.file && frame->line >= span.first && frame->line <= span.last))
        frame = frame->caller;
    return frame;
}

static bool serves_only_line(const Planner *planner, const PtxStatement *statement)
{
    bool is_read = false;
    EACH_RESULT (mention, statement) {
        EACH (const uint32_t, reader, planner->flow->program->registers.items[mention->reg].readers) {
            if (!planner->plan->is_on_line[*reader])
                return false;
            is_read = true;
        }
    }
    return is_read;
}

// The compiler gives no line to some of the code that it makes up. That goes with the line that uses it.
static void mark_line(Planner *planner)
{
    bool *is_on_line = planner->plan->is_on_line;
    for (uint32_t index = 0; index < planner->count; index++)
        is_on_line[index] = planner->members[index] == MEMBER_INSIDE;
    for (uint32_t index = planner->count; index--;)
        if (planner->members[index] == MEMBER_UNPLACED && planner->statements[index].kind <= PTX_LOAD)
            is_on_line[index] = serves_only_line(planner, &planner->statements[index]);
}

static bool never_runs(const Planner *planner, uint32_t index)
{
    return planner->plan->values->is_library[index] ||
           (planner->counts && !planner->counts->runs[planner->flow->block_of[index]]);
}

static bool is_inside_work(const Planner *planner, const PtxStatement *move)
{
    EACH_INPUT (mention, move)
        EACH (const uint32_t, writer, planner->flow->program->registers.items[mention->reg].writers)
            if (planner->plan->fates[*writer] == FATE_REMOVED &&
                planner->flow->program->registers.items[mention->reg].writers.count == 1)
                return true;
    return false;
}

static void remove_line(Planner *planner)
{
    Plan *plan = planner->plan;
    for (uint32_t index = 0; index < planner->count; index++) {
        const PtxStatement *statement = &planner->statements[index];
        bool is_work = statement->kind == PTX_MOVE ? is_inside_work(planner, statement)
                                                   : statement->kind <= PTX_CALL && statement->kind != PTX_RESULT;
        plan->fates[index] =
            plan->is_on_line[index] && is_work && !planner->is_pinned[index] ? FATE_REMOVED : FATE_KEPT;
    }
}

static bool can_go_with_branch(const Planner *planner, uint32_t index)
{
    const PtxStatement *statement = &planner->statements[index];
    bool is_filler = statement->kind == PTX_MOVE || planner->members[index] == MEMBER_UNPLACED ||
                     (statement->kind == PTX_BRANCH && !ptx_is_conditional(statement));
    return !planner->is_pinned[index] && statement->kind != PTX_SYNC && statement->kind != PTX_EXIT &&
           statement->kind != PTX_RESULT && (planner->plan->is_on_line[index] || is_filler);
}

static bool encloses_only_line(const Planner *planner, const PtxBlock *fork)
{
    for (uint32_t index = 0; index < planner->count; index++)
        if (ptx_region_has(fork, planner->flow->block_of[index]) && !can_go_with_branch(planner, index))
            return false;
    return fork->join != PTX_NONE;
}

// The way that the branch always went; or nearly always, if the other only adds work. PTX_NONE if there is none.
static uint32_t usual_way(Planner *planner, uint32_t block)
{
    const PtxBlock *fork = &planner->flow->blocks.items[block];
    uint32_t branch = fork->end - 1;
    if (!planner->counts || fork->out.count != 2 || !planner->statements[branch].is_guarded)
        return PTX_NONE;
    uint64_t runs = planner->counts->runs[block], taken = planner->counts->events[branch];
    bool is_mostly_taken = taken > runs / 2;
    uint64_t exceptions = is_mostly_taken ? runs - taken : taken;
    uint32_t way = fork->out.items[!is_mostly_taken];
    planner->is_settled[branch] = runs && !exceptions;
    bool is_rare = exceptions * RARE < runs && way == fork->join && !fork->leaves_loop && !planner->is_strict &&
                   !planner->is_pinned[branch];
    return planner->is_settled[branch] || is_rare ? way : PTX_NONE;
}

static void redirect(Planner *planner, uint32_t block)
{
    Plan *plan = planner->plan;
    const PtxBlock *fork = &planner->flow->blocks.items[block];
    bool collapses = !planner->is_pinned[fork->end - 1] && encloses_only_line(planner, fork);
    plan->only_way[block] = collapses ? fork->join : usual_way(planner, block);
    if (plan->only_way[block] != PTX_NONE)
        plan->fates[fork->end - 1] = FATE_REDIRECTED;
    plan->settles_branch |= !collapses && plan->only_way[block] != PTX_NONE;
    for (uint32_t other = 0; collapses && other < planner->flow->blocks.count; other++)
        plan->is_enclosed[other] |= ptx_region_has(fork, other);
}

static void find_cut_off(Planner *planner)
{
    const PtxFlow *flow = planner->flow;
    Plan *plan = planner->plan;
    bool *is_reached = NEW_ARRAY(planner->arena, bool, flow->blocks.count);
    EACH (const PtxFunction, function, flow->program->functions)
        ptx_mark_reached(flow, flow->block_of[function->first], PTX_NONE, plan->only_way, is_reached);
    EACH (const uint32_t, fork, flow->forks)
        for (uint32_t block = 0; is_reached[*fork] && plan->only_way[*fork] != PTX_NONE && block < flow->blocks.count;
             block++)
            if (!is_reached[block] && ptx_region_has(&flow->blocks.items[*fork], block))
                plan->cut_off_by[block] = *fork;
}

static void redirect_branches(Planner *planner)
{
    Plan *plan = planner->plan;
    plan->settles_branch = false;
    for (uint32_t block = 0; block < planner->flow->blocks.count; block++) {
        plan->only_way[block] = plan->cut_off_by[block] = PTX_NONE;
        plan->is_enclosed[block] = false;
    }
    EACH (const uint32_t, fork, planner->flow->forks)
        if (plan->is_on_line[planner->flow->blocks.items[*fork].end - 1])
            redirect(planner, *fork);
    find_cut_off(planner);
    for (uint32_t index = 0; index < planner->count; index++)
        if (plan->is_enclosed[planner->flow->block_of[index]] && planner->statements[index].kind < PTX_BRANCH &&
            planner->statements[index].kind != PTX_MOVE)
            plan->fates[index] = FATE_REMOVED;
}

static Claim claim_of(const Planner *planner, uint32_t index)
{
    const Plan *plan = planner->plan;
    uint32_t block = planner->flow->block_of[index];
    if (plan->fates[index] != FATE_KEPT || plan->is_enclosed[block] || plan->cut_off_by[block] != PTX_NONE ||
        never_runs(planner, index))
        return CLAIM_NONE;
    return planner->is_strict || plan->is_on_line[index] ? CLAIM_STRICT : CLAIM_USUAL;
}

// True if it pinned any more.
static bool pin_controllers(Planner *planner)
{
    Plan *plan = planner->plan;
    Claim *claims = NEW_ARRAY(planner->arena, Claim, planner->count);
    for (uint32_t index = 0; index < planner->count; index++)
        claims[index] = claim_of(planner, index);
    plan->control = ptx_control_slice(planner->arena, plan->values, claims, planner->is_settled);
    bool has_more = false;
    for (uint32_t index = 0; index < planner->count; index++) {
        bool is_edited = plan->fates[index] != FATE_KEPT || plan->is_enclosed[planner->flow->block_of[index]];
        if (is_edited && plan->control[index].kind && !planner->is_pinned[index])
            has_more = planner->is_pinned[index] = true;
    }
    return has_more;
}

// Roughly, in simple instructions.
static double weight_of(const Planner *planner, uint32_t index)
{
    const PtxStatement *statement = &planner->statements[index];
    if (statement->kind == PTX_MOVE || statement->kind == PTX_RESULT || statement->kind >= PTX_BRANCH ||
        planner->plan->values->is_library[index])
        return 0;
    bool is_slow =
        ptx_opcode_is(statement, "div rem sqrt rcp rsqrt sin cos ex2 lg2") || ptx_opcode_has(statement, "f64");
    return (statement->kind != PTX_ARITHMETIC || is_slow ? 16 : 1) * pow(8, ptx_block_of(planner->flow, index)->depth);
}

// A second load would find the first one's data in a cache, and a second store would merge with it there.
static bool can_double(const Planner *planner, const PtxStatement *statement)
{
    EACH (const PtxMention, mention, statement->mentions)
        if (!planner->flow->program->registers.items[mention->reg].bits)
            return false;
    if (statement->kind == PTX_ATOMIC)
        return !statement->is_scope && ptx_opcode_is(statement, "atom") &&
               ptx_opcode_has(statement, "b32 u32 s32 b64 u64 s64");
    return statement->kind <= PTX_EXCHANGE ||
           (statement->space == PTX_SHARED && ptx_opcode_is(statement, "ld st") && !statement->is_scope);
}

static void obstruct(Plan *plan, Obstacle obstacle, uint32_t culprit)
{
    if (plan->obstacle && plan->obstacle <= obstacle)
        return;
    plan->obstacle = obstacle;
    plan->culprit = culprit;
}

// A test, in a loop, of what another thread writes; or an attempt at a lock, which swaps in a constant.
static bool is_waiting(const Planner *planner, uint32_t index)
{
    const PtxStatement *statement = &planner->statements[index];
    bool is_tested = false, swaps_data = false;
    EACH (const PtxMention, mention, statement->mentions) {
        swaps_data |= mention->role == PTX_READ && planner->plan->values->of_register[mention->reg].is_computed;
        EACH (const uint32_t, reader, planner->flow->program->registers.items[mention->reg].readers)
            is_tested |= mention->role == PTX_WRITTEN && ptx_opcode_is(&planner->statements[*reader], "setp");
    }
    bool is_poll = statement->kind == PTX_LOAD ? ptx_opcode_has(statement, "volatile acquire relaxed")
                                               : statement->kind == PTX_ATOMIC && !swaps_data;
    return is_poll && is_tested && ptx_block_of(planner->flow, index)->leaves_loop;
}

static void judge_kept(Planner *planner, uint32_t index)
{
    Plan *plan = planner->plan;
    const PtxStatement *statement = &planner->statements[index];
    if (statement->kind == PTX_SYNC)
        obstruct(plan, OBSTACLE_SYNC, index);
    else if (ptx_is_conditional(statement) && ptx_block_of(planner->flow, index)->leaves_loop)
        obstruct(plan, OBSTACLE_LOOP, index);
    else if (ptx_is_conditional(statement))
        plan->keeps_branch = true;
    else if (plan->control[index].kind && statement->kind <= PTX_CALL && statement->kind != PTX_RESULT &&
             !can_double(planner, statement))
        obstruct(plan, OBSTACLE_ONCE, index);
    else if (plan->control[index].kind && weight_of(planner, index))
        plan->fates[index] = FATE_DOUBLED;
}

// Lines share their address arithmetic, and the compiler books it to one of them.
static void choose_method(Planner *planner)
{
    Plan *plan = planner->plan;
    double removed = 0, doubled = 0, heaviest = 0;
    for (uint32_t index = 0; index < planner->count; index++) {
        if (plan->is_on_line[index] && plan->fates[index] == FATE_KEPT &&
            (!never_runs(planner, index) || planner->statements[index].kind == PTX_SYNC))
            judge_kept(planner, index);
        if (plan->fates[index] == FATE_REMOVED && plan->is_enclosed[planner->flow->block_of[index]] &&
            is_waiting(planner, index))
            obstruct(plan, OBSTACLE_WAIT, index);
        double weight = plan->fates[index] == FATE_REDIRECTED ? 1 : weight_of(planner, index);
        removed += plan->fates[index] == FATE_REMOVED || plan->fates[index] == FATE_REDIRECTED ? weight : 0;
        doubled += plan->fates[index] == FATE_DOUBLED ? weight : 0;
        if (plan->fates[index] == FATE_DOUBLED && weight > heaviest) {
            heaviest = weight;
            plan->controller = index;
        }
    }
    plan->removes = removed > 0;
    plan->doubles = doubled > removed / 4;
    for (uint32_t index = 0; !plan->doubles && index < planner->count; index++) {
        plan->shared += plan->fates[index] == FATE_DOUBLED;
        plan->fates[index] = plan->fates[index] == FATE_DOUBLED ? FATE_KEPT : plan->fates[index];
    }
    if (!plan->removes && !plan->doubles)
        obstruct(plan, OBSTACLE_NO_WORK, PTX_NONE);
}

Plan *ptx_plan_statements(Arena *arena, const PtxValues *values, const Membership *members, const BlockCounts *counts,
                          bool is_strict)
{
    const PtxFlow *flow = values->flow;
    uint32_t count = flow->program->statements.count, blocks = flow->blocks.count;
    Plan *plan = NEW(arena, Plan);
    *plan = (Plan){values,
                   {0},
                   NEW_ARRAY(arena, bool, count),
                   NEW_ARRAY(arena, Fate, count),
                   NEW_ARRAY(arena, uint32_t, blocks),
                   NEW_ARRAY(arena, bool, blocks),
                   NEW_ARRAY(arena, uint32_t, blocks),
                   .controller = PTX_NONE};
    Planner planner = {arena,  plan,      flow,    flow->program->statements.items, count,
                       counts, is_strict, members, NEW_ARRAY(arena, bool, count),   NEW_ARRAY(arena, bool, count)};
    mark_line(&planner);
    do {
        remove_line(&planner);
        redirect_branches(&planner);
    } while (pin_controllers(&planner));
    choose_method(&planner);
    return plan;
}

Plan *ptx_plan(Arena *arena, const PtxValues *values, PtxSpan span, const BlockCounts *counts, bool is_strict)
{
    const PtxProgram *program = values->flow->program;
    Membership *members = NEW_ARRAY(arena, Membership, program->statements.count);
    for (uint32_t index = 0; index < program->statements.count; index++) {
        const PtxFrame *frame = program->statements.items[index].frame;
        members[index] = !frame ? MEMBER_UNPLACED : ptx_frame_is_in(frame, span) ? MEMBER_INSIDE : MEMBER_OUTSIDE;
    }
    Plan *plan = ptx_plan_statements(arena, values, members, counts, is_strict);
    plan->span = span;
    return plan;
}

// Callees come after one of their callers, so the search ends even in a recursion.
static bool is_called_by_line(const Plan *plan, uint32_t function)
{
    const PtxProgram *program = plan->values->flow->program;
    IndexList calls = program->functions.items[function].calls;
    EACH (const uint32_t, call, calls)
        if (plan->fates[*call] == FATE_REMOVED)
            return true;
    return function && calls.count && is_called_by_line(plan, program->statements.items[calls.items[0]].function);
}

double plan_drift(const Plan *plan, const BlockCounts *original, const BlockCounts *edited)
{
    const PtxFlow *flow = plan->values->flow;
    double total = 0, drift = 0;
    for (uint32_t index = 0; index < flow->program->statements.count; index++) {
        const PtxStatement *statement = &flow->program->statements.items[index];
        uint32_t block = flow->block_of[index];
        total += (double)original->runs[block];
        if (plan->fates[index] == FATE_REMOVED || plan->is_enclosed[block] ||
            is_called_by_line(plan, statement->function))
            continue;
        drift += fabs((double)original->runs[block] - (double)edited->runs[block]);
        if (ptx_has_slow_path(statement))
            drift += SLOW_PATH_LENGTH * fabs((double)original->events[index] - (double)edited->events[index]);
    }
    return total ? WARP * drift / total : 0;
}
