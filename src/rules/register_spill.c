// More live values than registers.
#include "rules/check.h"
#include "rules/rule.h"

typedef enum RegisterCap { CAP_BOUNDS, CAP_FLAG, CAP_HARDWARE, CAP_CALLS, CAP_CALLEE, CAP_CHOICE } RegisterCap;

static RegisterCap cap_of(const Check *check, const Group *group)
{
    const CubinFunction *info = check->kernel->info;
    const Analysis *analysis = check->analysis;
    bool has_bounds = info->max_block[0] || info->required_block[0];
    uint32_t cap = info->register_cap && info->register_cap < MAX_REGISTERS ? info->register_cap : MAX_REGISTERS;
    if (has_bounds)
        cap = MIN(cap, occupancy_registers_for(
                           check->estimate->arch,
                           MAX(info->max_block[0] * MAX(info->max_block[1], 1) * MAX(info->max_block[2], 1),
                               analysis->config.threads),
                           1));
    if (info->registers + 8 > cap)
        return cap == MAX_REGISTERS ? CAP_HARDWARE : has_bounds ? CAP_BOUNDS : CAP_FLAG;
    bool is_called = check->kernel->is_device_function || is_in_callee(check, group->worst);
    // The caller's registers are saved on the way in and out, never in a loop.
    return !is_called ? CAP_CHOICE : analysis->cfg->block_of[group->worst]->loop ? CAP_CALLEE : CAP_CALLS;
}

// The first argument alone caps the registers at what one such block leaves; the second asks for more blocks.
static const char *advise_on_bounds(const Check *check)
{
    const CubinFunction *info = check->kernel->info;
    const LaunchConfig *config = &check->analysis->config;
    uint32_t promised =
        MAX(info->max_block[0] * MAX(info->max_block[1], 1) * MAX(info->max_block[2], 1), config->threads);
    const char *reason = "fewer warps without spills are usually faster";
    if (info->registers + 8 <= occupancy_registers_for(check->estimate->arch, promised, 1))
        return SAY("lower or drop the second argument of __launch_bounds__: %s", reason);
    if (config->is_given && config->threads < promised)
        return SAY("lower the first argument of __launch_bounds__ from %u to the %u threads that a block really has",
                   promised, config->threads);
    return SAY("lower the first argument of __launch_bounds__ from %u, and launch blocks no larger than that: %s",
               promised, reason);
}

void rule_register_spill(Check *check)
{
    AccessList spills = local_uses(check).spills;
    if (!spills.count)
        return;
    Group *group = group_of(check, CAUSE(0));
    uint32_t stored = 0, loaded = 0, registers = check->kernel->info->registers;
    EACH (Access *, access, spills) {
        blame(check, group, (*access)->index, cost_at(check, (*access)->index));
        *((*access)->kind == ACCESS_LOAD ? &loaded : &stored) += (*access)->bytes;
    }

    const char *causes[] = {
        [CAP_BOUNDS] = SAY("__launch_bounds__ leaves each thread only %u registers", registers),
        [CAP_FLAG] = SAY("a cap (-maxrregcount or __maxnreg__) leaves each thread only %u registers", registers),
        [CAP_HARDWARE] = "the kernel needs more than the 255 registers that a thread can have",
        [CAP_CALLS] = "a function that is not inlined saves its caller's registers",
        [CAP_CALLEE] = SAY("a function that is not inlined has to make do with %u registers", registers),
        [CAP_CHOICE] = SAY("the compiler chose to stay at %u registers", registers),
    };
    const char *fixes[] = {
        [CAP_BOUNDS] = advise_on_bounds(check),
        [CAP_FLAG] = "raise or remove the cap: fewer warps without spills are usually faster",
        [CAP_HARDWARE] = "keep fewer values alive: a smaller tile a thread, less unrolling, or some in shared memory",
        [CAP_CALLS] = "let the function be inlined (__forceinline__, or link with -dlto)",
        [CAP_CALLEE] = "raise or remove -maxrregcount if it is set, or let the function be inlined",
        [CAP_CHOICE] = "give __launch_bounds__(threads, 1) to let it use more, and measure",
    };
    RegisterCap limit = cap_of(check, group);
    group->causes = NEW(check->scratch, Group); // none: a spill lands on whichever line is near
    // More registers leave room for fewer blocks.
    Workload after = check->estimate->work;
    Demand demand = check->estimate->demand;
    demand.registers = MIN(registers + check->kernel->info->frame_bytes / 4, MAX_REGISTERS);
    cost_add(&after.warp, group->saved, -1);
    after.resident = limit == CAP_HARDWARE || limit == CAP_CALLS
                         ? after.resident
                         : MAX(occupancy_of(check->estimate->arch, demand).blocks, 1);
    Finding *finding = report_change(check, group, &after);
    finding->message = SAY("registers spill to local memory, because %s", causes[limit]);
    finding->evidence =
        SAY("%s; %u bytes of spill stores and %u of loads", count_mnemonics(check, group), stored, loaded);
    state_number(check, finding, "registers", registers);
    state_number(check, finding, "spill_store_bytes", stored);
    state_number(check, finding, "spill_load_bytes", loaded);
    finding->why = "values that do not fit in registers are stored to the thread's stack frame and loaded back. That "
                   "is off-chip memory behind the cache, so arithmetic turns into memory traffic.";
    finding->fix = fixes[limit];
}
