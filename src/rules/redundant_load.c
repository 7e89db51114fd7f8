// The same address loaded again, because a store in between might have changed it; or stored again, because a load
// in between might need it.
#include "rules/rule.h"

// What happens in a loop, or so far along the code, that bears on a load's value.
typedef struct Writes {
    const Access *store; // one to global memory
    const Access *load;  // one that a store might change, at an address that moves
    bool is_ordered;     // a barrier, fence, atomic or call: the user may well be waiting for a new value
} Writes;

static bool is_reloadable(const Access *access)
{
    return access->kind == ACCESS_LOAD && access_is_plain_global(access) && !has_modifier(access->in, MOD_CONSTANT) &&
           access->in->operation != OP_LDGSTS;
}

static Writes *survey_loops(const Check *check)
{
    const Cfg *cfg = check->analysis->cfg;
    Writes *loops = NEW_ARRAY(check->scratch, Writes, cfg->loops.count);
    EACH (Block *, block, cfg->blocks)
        for (uint32_t i = (*block)->first; (*block)->loop && !(*block)->is_rare && i < (*block)->end; i++) {
            const Instruction *in = instruction_at(check, i);
            const Access *access = access_at(check, i);
            bool orders = (instruction_info(in)->traits & TRAIT_ORDERS && in->operation != OP_WARPSYNC) ||
                          in->operation == OP_CALL ||
                          (access && access->run && (access->kind == ACCESS_ATOMIC || has_modifier(in, MOD_STRONG)));
            bool stores = access && access->kind == ACCESS_STORE && access->run;
            if (access && is_reloadable(access) && linear_changes_in(access->address, (*block)->loop) == (*block)->loop)
                loops[(*block)->loop->index].load = access;
            for (const Loop *loop = (*block)->loop; loop && (orders || stores); loop = loop->parent) {
                loops[loop->index].is_ordered |= orders;
                loops[loop->index].store = stores ? access : loops[loop->index].store;
            }
        }
    return loops;
}

// A store through the same pointer at another index may really hit the address.
static bool may_truly_alias(const Access *load, const Access *store)
{
    return access_base(load) == access_base(store) && load->address.sum != store->address.sum;
}

static void blame_repeat(Check *check, const Access *repeated, const Access *other, double part)
{
    Group *group = group_of(check, CAUSE(may_truly_alias(repeated, other)));
    blame(check, group, repeated->index, cost_on_chip(cost_at(check, repeated->index), part));
    group->data = group->worst == repeated->index ? other : group->data;
}

static bool examine_in_loop(Check *check, const Access *load, const Writes *loops)
{
    const Loop *loop = load->block->loop;
    if (!loop || load->moving == loop || !loops[loop->index].store || loops[loop->index].is_ordered ||
        load->depends_on_data != loop->header->depends_on_data)
        return false;
    blame_repeat(check, load, loops[loop->index].store, 1 - 1 / loop->iterations);
    return true;
}

// `out[i] += in[k]`: the sum stays in a register, but is written out before each load.
static void blame_running_stores(Check *check, const Writes *loops)
{
    enum { FEWEST_UNROLLED = 4 };
    Group *reloads = check->groups.count ? check->groups.items[0] : NULL;
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *store = *at, *load = NULL;
        const Loop *loop = store->block->loop;
        if (store->kind != ACCESS_STORE || !access_is_plain_global(store) || store->depends_on_data)
            continue;
        if (loop && store->moving != loop && !loops[loop->index].is_ordered)
            load = loops[loop->index].load;
        bool is_unrolled = store->run->accesses.count >= FEWEST_UNROLLED && store->run->bytes == store->bytes;
        for (Access **before = at;
             !load && is_unrolled && before > check->analysis->accesses->all.items && before[-1]->run != store->run;
             before--)
            load = is_reloadable(before[-1]) ? before[-1] : NULL;
        if (load && reloads) // fixing them fixes the stores too
            cost_add(&reloads->saved, cost_on_chip(cost_at(check, store->index), 1), 1);
        else if (load)
            blame_repeat(check, store, load, 1);
    }
}

// Without the stores in between, the loads of an unrolled loop are in flight together.
static void overlap_loads(const Check *check, Group *group)
{
    enum { UNROLLED = 4 };
    const Loop *loop = access_at(check, group->worst)->block->loop;
    EACH (Access *, load, check->analysis->accesses->all)
        if (loop && (*load)->block->loop == loop && is_reloadable(*load))
            group->saved.cycles[WAIT_MEMORY] +=
                cost_at(check, (*load)->index).cycles[WAIT_MEMORY] * (1 - 1.F / UNROLLED);
}

static void describe(Check *check, const Group *group, Finding *finding)
{
    const Access *repeated = access_at(check, group->worst), *other = group->data;
    const char *name = array_name(check, repeated, "one array"),
               *other_name = array_name(check, other, "another pointer");
    const char *when = repeated->block->loop ? "on every iteration of the loop" : "and again";
    if (repeated->kind == ACCESS_LOAD) {
        finding->message = SAY("the same value of %s is loaded again %s", name, when);
        finding->why = SAY("for all the compiler knows, the store to %s changed it. So it cannot keep the value in a "
                           "register, and each load waits behind the store.",
                           other_name);
    } else {
        finding->message = SAY("the same element of %s is stored again %s", name, when);
        finding->why = SAY("for all the compiler knows, the next load from %s reads it. So each step is written out, "
                           "and each load waits behind that store.",
                           other_name);
    }
    state_array(check, finding, "other_array", other);
    finding->evidence = SAY("%s at an address that has not changed, after %s", count_mnemonics(check, group),
                            instruction_mnemonic(check->scratch, other->in));
    finding->fix =
        access_base(repeated) != access_base(other)
            ? "declare the pointers __restrict__ if the arrays never overlap, or keep the value in a local variable"
            : "if the stores never reach it, keep the value in a local variable: read it once, and write any result "
              "once";
    if (may_truly_alias(repeated, other))
        finding_doubt(finding, "the other access is to the same array, and may really reach this element");
}

void rule_redundant_load(Check *check)
{
    const Writes *loops = survey_loops(check);
    Map earlier_loads = {.arena = check->scratch};
    const Access *last_store = NULL;
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *access = *at;
        if (access->kind == ACCESS_STORE && access->run)
            last_store = access;
        if (!is_reloadable(access) || examine_in_loop(check, access, loops) || access->stream->accesses.count < 2)
            continue;
        const uintptr_t key[] = {(uintptr_t)access->run, access->address.constant, access->bytes};
        MapEntry *entry = map_entry(&earlier_loads, key, sizeof key);
        const Access *const *store_then = entry->value; // `last_store` at the same load before, if any
        if (store_then && last_store && last_store != *store_then && last_store->block->region == access->block->region)
            blame_repeat(check, access, last_store, 1);
        entry->value = arena_copy(check->scratch, (const void *)&last_store, sizeof(void *));
    }

    blame_running_stores(check, loops);
    EACH (Group *, group, check->groups) {
        overlap_loads(check, *group);
        describe(check, *group, report(check, *group));
    }
}
