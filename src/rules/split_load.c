// One value read in pieces.
#include "rules/pieces.h"
#include "rules/rule.h"

// A thread that walks along a row from wherever its data says: the pieces may be the steps of an unrolled loop.
static bool may_be_unrolled(const Run *run)
{
    const Access *first = run->accesses.items[0];
    return first->spread == SPREAD_DATA && llabs(first->step) == run->bytes;
}

// A copy to shared memory can be wider only if its pieces lie side by side there too, which a transpose's do not.
static bool is_copied_apart(const Run *run)
{
    const Access *first = run->accesses.items[0], *last = LAST(run->accesses);
    if (!first->destination || !last->destination)
        return false;
    return first->destination->stream != last->destination->stream ||
           last->destination->address.constant - first->destination->address.constant !=
               last->address.constant - first->address.constant;
}

static const char *advise(const Check *check, const Run *run, Remedy remedy)
{
    const Access *first = run->accesses.items[0];
    unsigned widest = run_pieces(run).widest;
    const Location *location = location_at(check, first->index);
    if (location && source_mentions(source_of(check, location), location->line, "memcpy"))
        return "memcpy knows nothing of the pointer's alignment: read the value into a local variable of its own type "
               "first, and memcpy from that";
    if (remedy.edit && run_is_members(run))
        return remedy.edit;
    return SAY("%sread through a pointer to %s. The address must really be a multiple of %u",
               remedy.edit ? SAY("%s, or ", remedy.edit) : "", vector_type(first->bytes, widest), widest);
}

// Whether a register holds nothing but pieces of the run: one as it was loaded, or several that PRMTs have packed.
static bool holds_pieces(const Check *check, const Run *run, const Instruction *in, unsigned depth)
{
    if (!in)
        return false;
    uint32_t index = (uint32_t)(in - check->kernel->code.items);
    if (in->operation != OP_PRMT || !depth)
        return access_at(check, index) && access_at(check, index)->run == run;
    UseList uses = check->analysis->ssa->uses[index];
    EACH (const Use, use, uses)
        if (!holds_pieces(check, run, ssa_producer(check->analysis->ssa, use->value), depth - 1))
            return false;
    return uses.count > 1;
}

// Bytes that are put together into a word again need none of that work once the word is loaded whole.
static void save_packing(const Check *check, Group *group, const Run *run)
{
    enum { WORD = 4, REACH = 256 };
    const Access *first = run->accesses.items[0];
    for (uint32_t i = first->index; first->bytes < WORD && i < MIN(first->block->end, first->index + REACH); i++)
        if (instruction_at(check, i)->operation == OP_PRMT &&
            holds_pieces(check, run, instruction_at(check, i), WORD - 1))
            cost_add(&group->saved, cost_on_chip(cost_at(check, i), 1), 1);
}

void rule_split_load(Check *check)
{
    EACH (Run *, at, check->analysis->accesses->runs) {
        const Run *run = *at;
        const Access *first = run->accesses.items[0];
        if (run->accesses.count < 2 || first->kind != ACCESS_LOAD || !run_is_per_lane(run))
            continue;
        Pieces pieces = run_pieces(run);
        if (pieces.needed >= pieces.count || !run_is_one_value(check, run) || is_copied_apart(run))
            continue;
        Group *group = group_of(check, CAUSE(run->bytes, first->bytes));
        blame_run(check, group, run, 1 - (double)pieces.needed / pieces.count);
        save_packing(check, group, run);
    }

    EACH (Group *, group, check->groups) {
        const Run *run = access_at(check, (*group)->worst)->run;
        Remedy remedy = run_remedy(check, run);
        Finding *finding = report(check, *group);
        if (may_be_unrolled(run))
            finding_doubt(finding, "the pieces may be the steps of an unrolled loop, which can start at any address");
        state_run(check, finding, run);
        finding->message = describe_run(check, run);
        finding->evidence = describe_wider(check, *group, run_pieces(run));
        finding->why = SAY("%s. Each piece is an instruction of its "
                           "own, and makes the cache look up the same lines again.",
                           remedy.obstacle);
        finding->fix = advise(check, run, remedy);
    }
}
