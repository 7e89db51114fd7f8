#include "analysis/paths.h"

#include <math.h>

enum { LONGEST_CALL_SETUP = 24 };

static const Operand *producer_source(const Ssa *ssa, uint32_t index, unsigned reg, OperandKind kind, uint32_t *at)
{
    const Instruction *producer = ssa_producer(ssa, ssa_use(ssa, index, reg));
    if (!producer || (producer->operation != OP_LDC && producer->operation != OP_MOV && producer->operation != OP_IMAD))
        return NULL;
    *at = (uint32_t)(producer - ssa->cfg->kernel->code.items);
    return instruction_find(producer, kind);
}

// A call of the driver's own functions loads their address from constant bank 4, at an offset held in a register.
static const char *name_in_address_bank(const Ssa *ssa, uint32_t index, const Operand *pointer)
{
    const Operand *slot = producer_source(ssa, index, pointer->reg, OPERAND_CONSTANT, &index);
    const CubinSection *addresses = ssa->cfg->kernel->cubin->addresses;
    if (!slot || slot->bank != BANK_ADDRESSES || !addresses)
        return "";
    const Operand *offset = producer_source(ssa, index, slot->reg, OPERAND_INTEGER, &index);
    const Relocation *relocation =
        cubin_relocation_at(addresses, (uint64_t)slot->value + (offset ? (uint64_t)offset->value : 0));
    return relocation ? relocation->symbol->name : "";
}

const char *call_name(const Ssa *ssa, uint32_t index)
{
    const Kernel *kernel = ssa->cfg->kernel;
    const Instruction *call = &kernel->code.items[index];
    if (call->operation != OP_CALL)
        return "";
    const Operand *target = instruction_find(call, OPERAND_TARGET), *pointer = instruction_find(call, OPERAND_REGISTER);
    if (target && (uint64_t)target->value < kernel->code.count)
        return kernel_function_at(kernel, (uint32_t)target->value)->name;
    if (call->symbol)
        return call->symbol;
    return pointer ? name_in_address_bank(ssa, index, pointer) : "";
}

bool is_printf_or_assert(const char *callee)
{
    return !strcmp(callee, "vprintf") || !strcmp(callee, "__assertfail");
}

ValueId branch_predicate(const Ssa *ssa, const Block *block)
{
    const Instruction *branch = block_last(ssa->cfg, block);
    const Operand *operand = instruction_find(branch, OPERAND_PREDICATE);
    return ssa_use(ssa, block->end - 1, register_is_fixed(branch->guard) && operand ? operand->reg : branch->guard);
}

// Division, square root and the like run inline for ordinary operands, and call a routine for the others.
static bool only_calls_slow_path(const Ssa *ssa, const Block *block)
{
    const char *callee = call_name(ssa, block->end - 1);
    if (!starts_with(callee, "__cuda_sm") && !strstr(callee, "slowpath"))
        return false;
    for (uint32_t i = block->first; i < block->end; i++) {
        Space space = instruction_info(&ssa->cfg->kernel->code.items[i])->space;
        if (space != SPACE_NONE && space != SPACE_CONSTANT && space != SPACE_LOCAL)
            return false;
    }
    return block->end - block->first <= LONGEST_CALL_SETUP;
}

static bool is_failure(const Ssa *ssa, const Block *block)
{
    const Instruction *last = block_last(ssa->cfg, block);
    return !instruction_is_guarded(last) &&
           (last->operation == OP_BPT || !strcmp(call_name(ssa, block->end - 1), "__assertfail"));
}

// A magnitude beyond this is an exception, as in the argument reduction of sinf.
static const double HUGE_MAGNITUDE = 1e5;

static bool needs_huge_magnitude(const Ssa *ssa, const Edge *edge)
{
    const Instruction *branch = block_last(ssa->cfg, edge->from);
    const Instruction *test = ssa_producer(ssa, ssa_use(ssa, edge->from->end - 1, branch->guard));
    if (!test || (test->operation != OP_FSETP && test->operation != OP_DSETP) ||
        instruction_find(branch, OPERAND_PREDICATE))
        return false;
    const Operand *bound = instruction_source(test, 1);
    if (!instruction_source(test, 0)->absolute || bound->kind != OPERAND_FLOAT || !(bound->real >= HUGE_MAGNITUDE) ||
        !register_is_fixed(instruction_source(test, 2)->reg))
        return false;
    bool true_if_huge = has_modifier(test, MOD_GE) || has_modifier(test, MOD_GT) || has_modifier(test, MOD_EQ);
    bool true_on_edge = (edge->kind == EDGE_TAKEN) != branch->guard_inverted;
    return true_if_huge == true_on_edge;
}

static bool is_rare_edge(const Ssa *ssa, const Edge *edge)
{
    const Instruction *branch = block_last(ssa->cfg, edge->from);
    if (branch->operation == OP_CALL || !instruction_is_conditional(branch) || edge->is_back)
        return false;
    if (has_modifier(branch, MOD_DIV))
        return edge->kind == EDGE_TAKEN;
    if (is_failure(ssa, edge->to))
        return true;
    if (branch->operation != OP_BRA || edge->to->loop != edge->from->loop)
        return false;
    // The way around a slow path leads to where both meet, which may well set up the next one.
    return edge->to->in.count == 1 && (only_calls_slow_path(ssa, edge->to) || needs_huge_magnitude(ssa, edge));
}

static bool carries_flow(const Edge *edge)
{
    return !edge->is_rare && !edge->is_back && edge->kind != EDGE_CALL;
}

// One unit of flow enters and is shared evenly at each branch. A block that gets all that its dominator had is sure
// to follow it.
static double share_of_flow(const Cfg *cfg, const Block *block)
{
    const Instruction *last = block_last(cfg, block);
    bool may_leave = last->operation == OP_EXIT || last->operation == OP_RET;
    unsigned ways = may_leave;
    EACH (Edge *, edge, block->out)
        ways += carries_flow(*edge);
    return block->is_rare || !ways ? 0 : 1.0 / ways;
}

void paths_mark(Arena *arena, const Ssa *ssa)
{
    const Cfg *cfg = ssa->cfg;
    double *flow = NEW_ARRAY(arena, double, cfg->blocks.count), *shares = NEW_ARRAY(arena, double, cfg->blocks.count);
    EACH (Block *, at, cfg->blocks) {
        Block *block = *at;
        block->is_rare = block->dominator != NULL;
        EACH (Edge *, edge, block->in) {
            if ((*edge)->is_back)
                continue;
            block->is_rare &= (*edge)->is_rare || (*edge)->from->is_rare;
            flow[block->index] += carries_flow(*edge) ? flow[(*edge)->from->index] * shares[(*edge)->from->index] : 0;
        }
        bool follows = block->dominator && flow[block->index] > 0 &&
                       fabs(flow[block->index] / flow[block->dominator->index] - 1) < 1e-9;
        block->region = follows ? block->dominator->region : block;
        if (!(flow[block->index] > 0))
            flow[block->index] = 1;
        EACH (Edge *, edge, block->out)
            (*edge)->is_rare = is_rare_edge(ssa, *edge);
        shares[block->index] = share_of_flow(cfg, block);
    }
}
