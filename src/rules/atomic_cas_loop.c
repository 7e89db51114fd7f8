// A compare-and-swap loop that does what one atomic instruction could.
#include "analysis/ssa.h"
#include "rules/rule.h"

// How the new value is made from the old.
typedef struct Update {
    const Check *check;
    const Loop *loop;
    const Instruction *operation;
    unsigned operations;
    bool uses_old, multiplies;
} Update;

static bool is_move(const Check *check, const Value *value)
{
    const Ssa *ssa = check->analysis->ssa;
    return ssa_producer(ssa, (ValueId)(value - ssa->values.items)) != instruction_at(check, value->instruction);
}

static bool visit(void *context, const Value *value)
{
    Update *update = context;
    if (!loop_contains(update->loop, value->block->loop))
        return false;
    const Instruction *in = instruction_at(update->check, value->instruction);
    if (value->kind != VALUE_RESULT)
        return true;
    if (instruction_info(in)->traits & TRAIT_LOADS) {
        update->uses_old |= in->operation != OP_LDC;
        return false;
    }
    bool is_plain = is_move(update->check, value) || in->operation == OP_MOV || has_modifier(in, MOD_X) ||
                    !update->check->analysis->ssa->uses[value->instruction].count;
    const Operand *addend = instruction_source(in, 2);
    update->multiplies |=
        !is_plain && in->operation == OP_IMAD && addend->kind == OPERAND_REGISTER && register_is_fixed(addend->reg);
    if (!is_plain && in != update->operation) {
        update->operations += !update->operation || update->operation->operation != in->operation;
        update->operation = in;
    }
    return true;
}

// NULL if the hardware has no such atomic.
static const char *native_atomic(const Instruction *in, const Access *access)
{
    switch (in->operation) {
    case OP_FADD:
    case OP_FFMA:
    case OP_DADD:
    case OP_DFMA: // shared memory adds floats by such a loop itself
        return access->space == SPACE_SHARED ? NULL : "use atomicAdd, which exists for float, double and half";
    case OP_IADD:
    case OP_IADD3:
    case OP_IMAD: return "use atomicAdd; for long long, cast to unsigned long long";
    case OP_ISETP:
    case OP_IMNMX: return "use atomicMin or atomicMax";
    case OP_LOP3: return "use atomicAnd, atomicOr or atomicXor";
    case OP_DSETP:
        return "use atomicMin or atomicMax on the double's bits: __double_as_longlong keeps the order of values that "
               "are not negative";
    case OP_FSETP:
    case OP_FMNMX:
        return "use atomicMin or atomicMax on the float's bits: __float_as_int keeps the order of values that are not "
               "negative, and __float_as_uint reverses that of the others";
    default: return NULL;
    }
}

// As in `while (value < old) old = atomicCAS(p, old, value)`: the same value is sent until memory holds a better one.
// Gives the ordered comparison of the two, or NULL.
static const Instruction *bound_test(const Check *check, const Access *access)
{
    Warp *warp = check->analysis->warp;
    const Loop *loop = access->block->loop;
    Linear sent = warp_number(warp, access_value_sent(check->analysis->ssa, access), access->block);
    if (linear_changes_in(sent, loop) == loop || linear_is_constant(sent))
        return NULL;
    for (uint32_t i = loop->header->first; i < loop->latch->end; i++) {
        const Instruction *in = instruction_at(check, i);
        const Block *block = check->analysis->cfg->block_of[i];
        bool compares = in->operation == OP_ISETP || in->operation == OP_FSETP || in->operation == OP_DSETP;
        if (!compares || !block || block->loop != loop ||
            !(relation_of(in) & RELATION_LESS) == !(relation_of(in) & RELATION_GREATER))
            continue;
        for (unsigned side = 0; side < 2; side++) {
            Linear old = warp_source(warp, i, !side);
            if (linear_equal(warp_source(warp, i, side), sent) && linear_changes_in(old, loop) == loop &&
                old.sum->origins & ORIGIN_MEMORY)
                return in;
        }
    }
    return NULL;
}

// The toolkit's own atomics for half and the like are such loops, but there the user has no edit to make.
static bool is_users_loop(const Check *check, const Loop *loop)
{
    const Location *location = block_last(check->analysis->cfg, loop->latch)->location;
    return !location || !location->file->is_toolkit;
}

static void examine(Check *check, Slicer *slicer, const Access *access)
{
    const Loop *loop = access->block->loop;
    if (!loop || access->moving == loop || access->block->is_rare || !is_users_loop(check, loop))
        return;
    Update update = {.check = check, .loop = loop};

    slicer_start(slicer);
    slicer_walk(slicer, access_value_sent(check->analysis->ssa, access), visit, &update);
    const Instruction *operation = !update.uses_old                               ? bound_test(check, access)
                                   : update.operations == 1 && !update.multiplies ? update.operation
                                                                                  : NULL;
    const char *fix = operation ? native_atomic(operation, access) : NULL;
    if (!fix)
        return;
    Group *group = group_of(check, CAUSE(line_key(location_at(check, access->index)), (uintptr_t)fix));
    group->data = fix;
    Cost saved = cost_on_chip(cost_of_loop(check, loop), 1);
    saved.cycles[WAIT_MEMORY] = cost_at(check, access->index).cycles[WAIT_MEMORY];
    cost_add(&saved, cost_on_chip(cost_at(check, access->index), 1), -1 / loop->iterations);
    blame(check, group, access->index, saved);
}

// The compiler's own loop for atomicAdd of a float in shared memory, inside one of the user's. Where the data chooses
// the address, as in a histogram, no thread can keep the sum.
static bool adds_shared_floats(const Check *check, const Access *access)
{
    const Loop *loop = access->block->loop;
    if (!has_modifier(access->in, MOD_CAST) || !loop || !loop->parent || access->spread == SPREAD_DATA)
        return false;
    const Ssa *ssa = check->analysis->ssa;
    const Instruction *sum = ssa_producer(ssa, access_value_sent(ssa, access));
    return sum && (sum->operation == OP_FADD || sum->operation == OP_DADD);
}

static void report_shared_floats(Check *check)
{
    Group *group = group_of(check, CAUSE(0));
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *access = *at;
        if (!adds_shared_floats(check, access))
            continue;
        const Loop *loop = access->block->loop;
        blame(check, group, access->index, cost_on_chip(cost_of_loop(check, loop), 1 - 1 / loop->iterations));
    }
    if (!group->blamed.count)
        return;
    Finding *finding = report(check, group);
    finding_doubt(finding, "the retries depend on timing, and separate sums cost registers or shared memory");
    finding->message = "each atomicAdd of a float in shared memory is a compare-and-swap loop";
    finding->evidence = SAY("%s in a loop that retries until it wins", count_mnemonics(check, group));
    finding->why = "shared memory has no atomic that adds floats. Each addition loads, adds and swaps, waits for the "
                   "answer, and starts again if another thread came first.";
    finding->fix = "let each thread sum in a register, or each warp in its own part of shared memory, and combine "
                   "those once after the loop";
}

void rule_atomic_cas_loop(Check *check)
{
    Slicer slicer = {.ssa = check->analysis->ssa, .arena = check->scratch};
    EACH (Access *, access, check->analysis->accesses->all)
        if ((*access)->kind == ACCESS_ATOMIC && has_modifier((*access)->in, MOD_CAS))
            examine(check, &slicer, *access);

    EACH (Group *, group, check->groups) {
        Finding *finding = report(check, *group);
        finding->message = "an atomicCAS loop does what one atomic instruction can";
        finding->evidence = SAY("%s in a loop that retries until it wins", count_mnemonics(check, *group));
        finding->why = "each try waits for its answer from memory, and of the threads that meet at an address only one "
                       "wins each round. A native atomic is sent once, and the thread goes on.";
        finding->fix = (*group)->data;
    }
    report_shared_floats(check);
}
