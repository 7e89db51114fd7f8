// Division and remainder, for which the GPU has no instruction.
#include "analysis/paths.h"
#include "rules/rule.h"

typedef enum DivisionKind { KIND_INT, KIND_LONG, KIND_FLOAT, KIND_DOUBLE, KIND_COUNT } DivisionKind;

// A divisor may serve one division, a few that lie together, or every iteration and thread.
typedef enum Sharing { SHARING_NONE, SHARING_NEARBY, SHARING_ALWAYS } Sharing;

typedef struct Division {
    DivisionKind kind;
    Sharing shares_divisor;
    bool is_inherent; // by data that is new each time, as in Euclid's algorithm or a[i] / b[i]
    Cost cost;
} Division;

// A table of divisors is short, so a loop over one that is taken to be longer than this has too large a share.
enum { MOST_DIMENSIONS = 4 };

static const Instruction *producer_of(const Check *check, const Instruction *in, unsigned source)
{
    const Operand *operand = in ? instruction_source(in, source) : NULL;
    if (!operand || operand->kind != OPERAND_REGISTER)
        return NULL;
    const Ssa *ssa = check->analysis->ssa;
    return ssa_producer(ssa, ssa_use(ssa, (uint32_t)(in - check->kernel->code.items), operand->reg));
}

static bool is(const Instruction *in, Opcode operation, Modifier modifier)
{
    return in && in->operation == operation && has_modifier(in, modifier);
}

// An integer's reciprocal starts as I2F.RP, MUFU.RCP, an addition and F2I, and is refined by one IMAD.HI. Gives the
// I2F.
static const Instruction *reciprocal_start(const Check *check, const Instruction *refined)
{
    for (unsigned source = 0; is(refined, OP_IMAD, MOD_HI) && source < 2; source++) {
        const Instruction *rough = producer_of(check, refined, source);
        const Instruction *inverse =
            rough && rough->operation == OP_F2I ? producer_of(check, producer_of(check, rough, 0), 0) : NULL;
        const Instruction *start = is(inverse, OP_MUFU, MOD_RCP) ? producer_of(check, inverse, 0) : NULL;
        if (is(start, OP_I2F, MOD_RP))
            return start;
    }
    return NULL;
}

static Cost sequence_cost(const Check *check, double instructions, double special, double doubles, double frequency)
{
    Cost cost = cost_of_instructions(check->gpu, instructions * frequency);
    cost.cycles[RESOURCE_SPECIAL] = (float)(special * frequency * WARP_SIZE / check->gpu->rate.special);
    cost.cycles[WAIT_INSTRUCTIONS] += (float)(special * frequency * check->gpu->latency.special);
    cost.cycles[RESOURCE_DOUBLE] = (float)(doubles * frequency);
    cost.cycles[RESOURCE_FLOAT] = doubles > 0 ? 0 : cost.cycles[RESOURCE_INTEGER]; // half are multiplies
    return cost;
}

// The call of the routine for odd operands that the branch at the end of a block skips, or NULL.
static const Block *slow_path_after(const Block *block)
{
    EACH (Edge *, edge, block->out)
        if ((*edge)->is_rare)
            return (*edge)->to;
    return NULL;
}

static bool calls_long_division(const Check *check, const Block *block)
{
    const char *callee = block ? call_name(check->analysis->ssa, block->end - 1) : "";
    return (strstr(callee, "_div_") || strstr(callee, "_rem_")) &&
           (ends_with(callee, "_u64") || ends_with(callee, "_s64"));
}

// Loading 64-bit numbers takes longer than dividing each of them once.
static bool divides_own_data(const Check *check, uint32_t index, Linear divisor)
{
    const Linear operands[] = {divisor, warp_source(check->analysis->warp, index, 0),
                               warp_source(check->analysis->warp, index, 1)};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        if (linear_spread(operands[i]) == SPREAD_DATA)
            return true;
    return false;
}

static bool find_integer_division(const Check *check, uint32_t index, Map *counted, Division *division)
{
    const Instruction *in = instruction_at(check, index), *start = NULL;
    for (unsigned source = 0; is(in, OP_IMAD, MOD_HI) && !start && source < 2; source++)
        start = reciprocal_start(check, producer_of(check, in, source));
    if (!start)
        return false;
    const Block *block = check->analysis->cfg->block_of[index];
    bool is_long = block->in.count == 1 && calls_long_division(check, slow_path_after(block->in.items[0]->from));
    *division = (Division){is_long ? KIND_LONG : KIND_INT, SHARING_NONE, false,
                           sequence_cost(check, is_long ? 20 : 10, 0, 0, block->frequency)};
    Linear divisor = warp_source(check->analysis->warp, (uint32_t)(start - check->kernel->code.items), 0);
    bool is_in_table = block->loop && block->loop->iterations > MOST_DIMENSIONS && divisor.sum->origins & ORIGIN_MEMORY;
    bool is_data = linear_spread(divisor) == SPREAD_DATA || is_in_table;
    division->is_inherent = is_data && linear_changes_in(divisor, block->loop) == block->loop;
    division->is_inherent |= is_long && !block->loop && divides_own_data(check, index, divisor);
    if (map_add(counted, &start, sizeof(void *)))
        cost_add(
            &division->cost,
            sequence_cost(check, 8, 3, 0, check->analysis->cfg->block_of[start - check->kernel->code.items]->frequency),
            1);

    return true;
}

static Sharing sharing_of(const Check *check, uint32_t index, unsigned source, Map *divisors)
{
    const Loop *loop = check->analysis->cfg->block_of[index]->loop;
    Linear divisor = warp_source(check->analysis->warp, index, source);
    const uintptr_t key[] = {(uintptr_t)divisor.sum, (uintptr_t)divisor.lanes, divisor.constant};
    bool is_seen = !map_add(divisors, key, sizeof key);
    bool stays = !(divisor.sum->origins & ~(ORIGIN_PARAMETER | ORIGIN_OTHER) || linear_spread(divisor)) ||
                 (loop && linear_changes_in(divisor, loop) != loop);
    return stays ? SHARING_ALWAYS : is_seen ? SHARING_NEARBY : SHARING_NONE;
}

static bool find_division(const Check *check, uint32_t index, Map *seen, Division *division)
{
    const Instruction *in = instruction_at(check, index);
    const Block *block = check->analysis->cfg->block_of[index];
    if (in->operation == OP_FCHK) {
        *division = (Division){KIND_FLOAT, sharing_of(check, index, 1, seen), false,
                               sequence_cost(check, 9, 2, 0, block->frequency)};
        return true;
    }
    if (in->operation == OP_CALL && calls_long_division(check, block)) {
        *division = (Division){KIND_LONG, SHARING_NONE, false, estimate_call_cost(check->estimate, index)};
        return true;
    }
    if (is(in, OP_MUFU, MOD_RCP64H) && slow_path_after(block) &&
        strstr(call_name(check->analysis->ssa, slow_path_after(block)->end - 1), "_div_")) {
        double doubles = 7.0 * WARP_SIZE / check->gpu->rate.fp64;
        *division = (Division){KIND_DOUBLE, sharing_of(check, index, 0, seen), false,
                               sequence_cost(check, 14, 1, doubles, block->frequency)};
        return division->shares_divisor != SHARING_NONE; // else there is nothing to advise
    }
    return find_integer_division(check, index, seen, division);
}

static bool may_divide(const char *text)
{
    const char *sign = strpbrk(text, "/%");
    bool has_macro = false;
    for (const char *at = text; *at && at != sign; at++)
        has_macro |= at[0] >= 'A' && at[0] <= 'Z' && at[1] == '(';
    return (sign && !starts_with(sign, "//")) || has_macro;
}

// Library functions such as atan2f divide too, on a line where the user sees no division to fix. The compiler may book
// an index's division to the line after it, which uses the index.
static bool is_users_division(const Check *check, uint32_t index, DivisionKind kind)
{
    const Location *location = instruction_at(check, index)->location;
    const SourceFile *file = source_of(check, location);
    const char *text = file ? source_line(file, location->line) : NULL;
    const char *before = text && kind <= KIND_LONG && location->line > 1 ? source_line(file, location->line - 1) : NULL;
    return !text || may_divide(text) || (before && may_divide(before) && strchr(text, '['));
}

// A loop that the arguments choose in place of another like it, as a 64-bit twin that only huge arrays need.
static bool is_in_twin(const Check *check, const Block *block)
{
    const Loop *loop = outermost_loop(block);
    bool is_seen_to_run = loop && check->estimate->counts->is_sampled && loop->has_known_iterations;
    if (!loop || is_seen_to_run || loop->header->depends_on_data)
        return false;
    EACH (Loop *, other, check->analysis->cfg->loops)
        if (*other != loop && !(*other)->parent && !(*other)->header->is_rare &&
            (*other)->header->chance + loop->header->chance <= 1.001 &&
            8 * (*other)->instructions >= loop->instructions)
            return true;
    return false;
}

static void describe(Check *check, const Group *group, bool is_inherent, Finding *finding)
{
    static const char *const names[] = {"an integer division or remainder by a run-time value",
                                        "a 64-bit division or remainder", "a float division", "a double division"};
    static const char *const sequences[] = {
        "I2F, MUFU.RCP, F2I and about 15 more instructions", "a test, then about 25 instructions or a call of about 70",
        "MUFU.RCP, FCHK, five FFMA and a branch", "MUFU.RCP64H, seven DFMA and a branch"};
    const Division *division = group->data;
    bool is_in_loop = check->analysis->cfg->block_of[group->worst]->loop;
    bool is_fallback = division->kind == KIND_LONG && is_in_twin(check, check->analysis->cfg->block_of[group->worst]);
    finding_doubt(finding,
                  is_inherent ? "the divisor seems to be new each time, so there may be no cheaper way" : NULL);
    finding_doubt(finding, is_fallback ? "this loop has a twin, and may run only for huge sizes" : NULL);
    unsigned count = 0;
    EACH (const uint32_t, index, group->blamed)
        count += instruction_at(check, *index)->operation != OP_CALL;
    finding->message =
        SAY("%s runs %s", names[division->kind], is_in_loop ? "on every iteration of a loop" : "for every element");
    static const char *const types[] = {"int32", "int64", "float", "double"};
    state_text(check, finding, "type", types[division->kind]);
    state_number(check, finding, "divisions", MAX(count, 1));
    finding->evidence = SAY("%u x (%s)", MAX(count, 1), sequences[division->kind]);
    finding->why = "the GPU has no instruction that divides. The compiler builds one from a reciprocal, on a unit with "
                   "an eighth of the usual rate, and then corrects the result.";
    if (division->kind == KIND_INT || division->kind == KIND_LONG)
        finding->fix = SAY("%smake the divisor a compile-time constant (a template argument, or an unrolled loop), or "
                           "a power of two with & and >>. Wrap a ring's index by comparing and subtracting, and take "
                           "coordinates from a 2D grid or nested loops%s",
                           division->kind == KIND_LONG ? "use 32-bit numbers if they fit; " : "",
                           division->kind == KIND_LONG && is_in_loop
                               ? ". For a 64-bit modulus m that stays the same, work out r = ~0ull / m once: x - "
                                 "__umul64hi(x, r) * m, less m if that is still m or more, is x % m"
                               : "");
    else if (division->shares_divisor)
        finding->fix =
            SAY("%s and multiply. The last bit of the result may differ",
                division->shares_divisor == SHARING_ALWAYS
                    ? "the divisor stays the same: compute its reciprocal once"
                    : "several divisions have one divisor: compute its reciprocal each time that it changes,");
    else
        finding->fix =
            "use __fdividef(a, b), or compile with -prec-div=false, if an error of 2 units in the last place will do";
}

void rule_slow_division(Check *check)
{
    Map seen = {.arena = check->scratch};
    double inherent_lead[KIND_COUNT] = {0}; // executions of inherent divisions, less those of the others
    EACH (Block *, block, check->analysis->cfg->blocks) {
        if (kernel_function_at(check->kernel, (*block)->first)->is_library ||
            ((*block)->is_rare && !calls_long_division(check, *block)))
            continue;
        for (uint32_t i = (*block)->first; i < (*block)->end; i++) {
            Division division;
            if (!find_division(check, i, &seen, &division) || !is_users_division(check, i, division.kind))
                continue;
            if (instruction_at(check, i)->operation != OP_CALL)
                inherent_lead[division.kind] += division.is_inherent ? (*block)->frequency : -(*block)->frequency;
            // A faster division that is not exact still needs its reciprocal.
            Group *group = group_of(check, CAUSE(division.kind));
            blame(check, group, i,
                  cost_on_chip(division.cost, division.kind == KIND_FLOAT && !division.shares_divisor ? 0.6 : 1));
            if (group->worst == i || (division.shares_divisor && cost_time(division.cost) >= group->worst_weight))
                group->data = arena_copy(check->scratch, &division, sizeof division);
        }
    }
    EACH (Group *, group, check->groups)
        describe(check, *group, inherent_lead[((const Division *)(*group)->data)->kind] > 0, report(check, *group));
}
