// The same address loaded again, because a store in between might have changed it.
#include "rules/words.h"

// What happens in a loop, or so far along the code, that bears on a load's value.
typedef struct Writes {
    const Access *store; // one to global memory
    bool is_ordered;     // a barrier, fence, atomic or call: the user may well be waiting for a new value
} Writes;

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
            for (const Loop *loop = (*block)->loop; loop && (orders || stores); loop = loop->parent) {
                loops[loop->index].is_ordered |= orders;
                loops[loop->index].store = stores ? access : loops[loop->index].store;
            }
        }
    return loops;
}

static bool is_reloadable(const Access *access)
{
    return access->kind == ACCESS_LOAD && access_is_plain_global(access) && !has_modifier(access->in, MOD_CONSTANT) &&
           access->in->operation != OP_LDGSTS;
}

// A store through the same pointer at another index may really hit the address.
static bool may_truly_alias(const Access *load, const Access *store)
{
    return access_base(load) == access_base(store) && load->address.sum != store->address.sum;
}

static void blame_reload(Check *check, const Access *load, const Access *store, double part)
{
    Group *group = group_of(check, CAUSE(may_truly_alias(load, store)));
    blame(check, group, load->index, cost_on_chip(cost_at(check, load->index), part));
    // Each reload also waits for the store before it, which the caches do not hide.
    group->stall += 2 * part * load->frequency;
    group->data = group->worst == load->index ? store : group->data;
}

static bool examine_in_loop(Check *check, const Access *load, const Writes *loops)
{
    const Loop *loop = load->block->loop;
    if (!loop || linear_changes_in(load->address, loop) == loop || !loops[loop->index].store ||
        loops[loop->index].is_ordered || load->depends_on_data != loop->header->depends_on_data)
        return false;
    blame_reload(check, load, loops[loop->index].store, 1 - 1 / loop->trips);
    return true;
}

typedef struct Earlier {
    const Access *load, *last_store;
} Earlier;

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
        const Earlier *earlier = entry->value;
        if (earlier && last_store != earlier->last_store && last_store->block->region == access->block->region)
            blame_reload(check, access, last_store, 1);
        entry->value = arena_copy(check->scratch, &(Earlier){access, last_store}, sizeof(Earlier));
    }

    EACH (Group *, group, check->groups) {
        const Access *load = access_at(check, (*group)->worst), *store = (*group)->data;
        const char *read = array_name(check, load, "one array"), *written = array_name(check, store, "another pointer");
        Finding *finding = report(check, *group);
        finding->message = SAY("the same value of %s is loaded again %s", read,
                               load->block->loop ? "on every trip of the loop" : "and again");
        finding->evidence = SAY("%s of an address that has not changed, after %s", count_mnemonics(check, *group),
                                instruction_mnemonic(check->scratch, store->in));
        finding->why = SAY(
            "for all the compiler knows, the store to %s changed it. So it cannot keep the value in a register, and "
            "each load waits behind the store.",
            written);
        finding->fix = access_base(load) != access_base(store)
                           ? "declare the pointers __restrict__ if the arrays never overlap, or read the value once "
                             "into a local variable"
                           : "if the stores never reach it, keep the value in a local variable: read it once, and "
                             "write any result once";
        finding->severity = may_truly_alias(load, store) ? SEVERITY_NOTE : finding->severity;
    }
}
