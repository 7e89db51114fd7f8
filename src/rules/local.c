#include "rules/check.h"

#include "analysis/paths.h"

bool is_fixed_slot(const Access *access)
{
    const Operand *memory = instruction_find(access->in, OPERAND_MEMORY);
    if (memory->reg == REG_STACK_POINTER && register_is_fixed(memory->uniform))
        return true;
    return !access->address.lanes && access->address.sum->count == 1 && access->address.sum->origins == ORIGIN_STACK &&
           access->address.sum->items[0].symbol->kind == SYMBOL_CONSTANT;
}

static bool passes_stack_address(const Check *check, const Block *caller)
{
    const Analysis *analysis = check->analysis;
    EACH (Edge *, edge, caller->out) {
        RegisterList live;
        register_set_list(&analysis->liveness->live_in[(*edge)->to->index], &live);
        for (uint32_t slot = 0; (*edge)->kind == EDGE_CALL && slot < live.count; slot++)
            if (live.items[slot] != REG_STACK_POINTER && !register_is_predicate(live.items[slot]) &&
                warp_number(analysis->warp, (*edge)->values[slot], caller).sum->origins & ORIGIN_STACK)
                return true;
    }
    EACH (const Use, use, analysis->ssa->uses[caller->end - 1])
        if (caller->out.count < 2 && !register_is_predicate(use->reg) &&
            warp_number(analysis->warp, use->value, caller).sum->origins & ORIGIN_STACK)
            return true;
    return false;
}

uint32_t call_taking_address(const Check *check)
{
    const Block *hottest = NULL;
    EACH (Block *, block, check->analysis->cfg->blocks) {
        const char *callee = call_name(check->analysis->ssa, (*block)->end - 1);
        if (block_last(check->analysis->cfg, *block)->operation != OP_CALL || (*block)->is_rare ||
            is_printf_or_assert(callee) || starts_with(callee, "__"))
            continue;
        if ((!hottest || (*block)->frequency > hottest->frequency) && passes_stack_address(check, *block))
            hottest = *block;
    }
    return hottest ? hottest->end - 1 : UINT32_MAX;
}

// printf's arguments are stored on the way to its call, and never loaded.
static bool *blocks_that_print(const Check *check)
{
    const Cfg *cfg = check->analysis->cfg;
    bool *prints = NEW_ARRAY(check->scratch, bool, cfg->blocks.count);
    EACH (Block *, block, cfg->blocks)
        if (!strcmp(call_name(check->analysis->ssa, (*block)->end - 1), "vprintf"))
            prints[(*block)->index] = true;
    return prints;
}

LocalUses local_uses(const Check *check)
{
    LocalUses uses = {0};
    AccessList unmarked = {0};
    const bool *prints = NULL;
    bool is_indexed = false, is_loaded = false;
    EACH (Access *, at, check->analysis->accesses->all) {
        Access *access = *at;
        bool is_generic = access->space == SPACE_GENERIC && access->address.sum->origins & ORIGIN_STACK;
        if ((access->space != SPACE_LOCAL && !is_generic) || access->block->is_rare ||
            kernel_function_at(check->kernel, access->index)->is_library)
            continue;
        prints = prints ? prints : blocks_that_print(check);
        if (access->in->is_spill) {
            PUSH(check->scratch, uses.spills, access);
        } else if (!prints[access->block->index] || access->kind != ACCESS_STORE || !is_fixed_slot(access)) {
            PUSH(check->scratch, unmarked, access);
            is_indexed |= !is_fixed_slot(access);
            is_loaded |= access->kind == ACCESS_LOAD;
        }
    }
    // An array is in memory for a reason. Without one, what an old compiler left unmarked is spills.
    bool has_reason = is_indexed || (unmarked.count && call_taking_address(check) != UINT32_MAX);
    if (!has_reason && is_loaded && !check->kernel->cubin->marks_spills)
        uses.spills = unmarked;
    else if (has_reason || is_loaded)
        uses.arrays = unmarked;
    return uses;
}
