// Constant memory indexed differently by each lane.
#include "rules/rule.h"

enum { FEWEST_ADDRESSES = 3 };

static const char *table_name(const Check *check, const Access *access)
{
    const Location *location = location_at(check, access->index);
    const SourceFile *file = source_of(check, location);
    SubscriptList subscripts = subscripts_at(check, location);
    const char *name = NULL;
    EACH (const Subscript, subscript, subscripts) {
        if (subscript->is_constant || subscript->is_written || !source_global(file, subscript->name))
            continue;
        if (name && strcmp(name, subscript->name) != 0)
            return "a __constant__ table";
        name = subscript->name;
    }
    return name ? SAY("the __constant__ table `%s`", name) : "a __constant__ table";
}

static unsigned bank_of(const Access *access)
{
    return instruction_find(access->in, OPERAND_CONSTANT)->bank;
}

void rule_divergent_constant(Check *check)
{
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *access = *at;
        if (access->space != SPACE_CONSTANT || access->block->is_rare || access->spread == SPREAD_UNKNOWN ||
            access->footprint.addresses < FEWEST_ADDRESSES || !instruction_find(access->in, OPERAND_CONSTANT))
            continue;
        if (bank_of(access) == BANK_USER || bank_of(access) == BANK_PARAMETERS)
            blame(check, group_of(check, CAUSE(bank_of(access))), access->index,
                  cost_on_chip(cost_at(check, access->index), 1 - 1.0 / access->footprint.addresses));
    }

    EACH (Group *, group, check->groups) {
        const Access *access = access_at(check, (*group)->worst);
        bool is_argument = bank_of(access) == BANK_PARAMETERS;
        Finding *finding = report(check, *group);
        finding->message = SAY("threads of a warp read different entries of %s",
                               is_argument ? "an array that is passed by value" : table_name(check, access));
        state_number(check, finding, "addresses", access->footprint.addresses);
        finding->evidence = SAY("%s, with %s%u different addresses a warp", count_mnemonics(check, *group),
                                access->spread == SPREAD_DATA ? "up to " : "", access->footprint.addresses);
        finding->why =
            SAY("%sconstant memory serves one address at a time, so the load is repeated for each different one.",
                is_argument ? "a kernel's arguments lie in constant memory, and " : "");
        finding->fix = is_argument ? "pass a pointer to the table in global memory, or copy it to shared memory first"
                                   : "declare the table `__device__ const` so that it is read through the cache, or "
                                     "copy it to shared memory first";
    }
}
