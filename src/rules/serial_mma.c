// A pipeline of wgmma in which each is waited for before the next starts.
#include <math.h>

#include "analysis/paths.h"
#include "rules/rule.h"
#include "rules/tensor.h"

// The large tiles of such kernels seldom leave room for more on an SM.
enum { USUAL_WARPGROUPS = 2, WARPGROUP_WARPS = 4 };

#define CALL_FIX "remove the kernel's assert (-DNDEBUG) and printf. One such call makes ptxas serialise them all"
#define WAIT_FIX "between wgmma.fence and wgmma.wait_group, let nothing but wgmma touch the accumulators"

// By words of ptxas's reason.
static const struct {
    const char *words, *fix;
} fixes[] = {
    {"reading accumulator", "read the accumulators only after the wgmma.wait_group that covers them"},
    {"defining accumulator", "set the accumulators before wgmma.fence, or change them after wgmma.wait_group"},
    {"defining input", "load and convert all register operands of a group before its wgmma.fence"},
    {"register resources", "use a smaller tile for each warpgroup, or allow more registers (__launch_bounds__, "
                           "-maxrregcount, setmaxnreg)"},
    {"Extern calls", "remove calls of functions that cannot be inlined"},
    {"function boundary", "inline the functions that are called between wgmma.fence and wgmma.wait_group, with "
                          "__forceinline__"},
    {"divergent path", "write wgmma.fence and wgmma.wait_group yourself, on a path that the whole warpgroup takes"},
    {"ill formed", "give each group the order wgmma.fence, wgmma, wgmma.commit_group, wgmma.wait_group on every path"},
};

// What follows "due to" in ptxas's notice, or NULL.
static const char *ptxas_reason(const Check *check)
{
    static const char opening[] = "serialized due to ";
    StringList notices = ptxas_notices(check);
    EACH (const char *, notice, notices) {
        const char *reason = strstr(*notice, opening);
        if (reason)
            return reason + strlen(opening);
    }
    return NULL;
}

static bool calls_runtime(const Check *check)
{
    EACH (Block *, block, check->analysis->cfg->blocks)
        if (is_printf_or_assert(call_name(check->analysis->ssa, (*block)->end - 1)))
            return true;
    return false;
}

static const char *fix_for(const Check *check, const char *reason)
{
    if (strstr(reason, "call") && calls_runtime(check))
        return CALL_FIX;
    for (size_t i = 0; i < COUNT_OF(fixes); i++)
        if (strstr(reason, fixes[i].words))
            return fixes[i].fix;
    return WAIT_FIX;
}

// Other warpgroups fill the waits, so the cost depends on how many share an SM.
static Finding *report_waits(Check *check, const Group *group)
{
    Estimate estimate = *check->estimate;
    double usual = MAX(floor(USUAL_WARPGROUPS * WARPGROUP_WARPS / estimate.work.block_warps), 1);
    bool is_assumed =
        estimate.work.resident > usual &&
        (estimate.counts->blocks > 0 ? has_unknown_shared_memory(check) : !check->analysis->launch->has_shared_bytes);
    estimate.work.resident = is_assumed ? usual : estimate.work.resident;
    Check priced = *check;
    priced.estimate = &estimate;
    Finding *finding = report(&priced, group);
    finding->share = MAX(finding->share, LEAST_SHARE);
    if (is_assumed)
        state_assumption(check, finding, "warpgroups", "only two warpgroups share an SM, as is usual with large tiles");
    finding->why = "wgmma is asynchronous, so that the next can start while one runs. With a wait after each, the "
                   "warpgroup leaves the tensor cores idle in between, unless enough others share the SM.";
    finding->evidence = SAY("%s, each followed by WARPGROUP.DEPBAR", count_mnemonics(check, group));
    return finding;
}

static void blame_mma(Check *check, Group *group, uint32_t index)
{
    double waits = check->estimate->counts->of_block[check->analysis->cfg->block_of[index]->index].peak;
    double cycles = MIN(waits * check->gpu->wgmma_latency, cost_at(check, index).cycles[WAIT_INSTRUCTIONS]);
    blame(check, group, index, (Cost){{[WAIT_INSTRUCTIONS] = (float)cycles}});
}

static void report_notice(Check *check, Group *group, const char *reason)
{
    SerialMmaList serials = serial_mmas(check); // the last wait of each group stays
    EACH (const SerialMma, serial, serials)
        blame_mma(check, group, serial->mma);
    for (uint32_t i = 0; !serials.count && i < check->kernel->code.count; i++)
        if (is_wgmma(instruction_at(check, i)) && check->analysis->cfg->block_of[i])
            blame_mma(check, group, i);
    if (!group->blamed.count)
        return;
    const char *name = strstr(reason, " in the function '");
    size_t size = name ? (size_t)(name - reason) : strlen(reason);
    Finding *finding = report_waits(check, group);
    finding->message = "ptxas serialised the wgmma pipeline: each wgmma is waited for before the next starts";
    finding->why = SAY("%s ptxas's reason: %.*s.", finding->why, (int)size, reason);
    finding->fix = fix_for(check, reason);
}

// A wait that ptxas adds has no line of its own.
static bool has_own_line(const Check *check, SerialMma serial)
{
    const Location *wait = instruction_at(check, serial.wait)->location;
    for (uint32_t i = serial.mma; i < serial.wait; i++)
        if (location_same_line(instruction_at(check, i)->location, wait))
            return false;
    return true;
}

// The same instructions come of a source that waits after each wgmma, so the machine code alone cannot blame ptxas.
static void report_code(Check *check, Group *group)
{
    SerialMmaList serials = serial_mmas(check);
    EACH (const SerialMma, serial, serials)
        if (!has_own_line(check, *serial))
            blame_mma(check, group, serial->mma);
    if (2 * group->blamed.count <= serials.count)
        return;
    Finding *finding = report_waits(check, group);
    bool has_call = calls_runtime(check);
    finding_doubt(finding, check->diagnosis->has_lines || has_call
                               ? NULL
                               : "without line information, the waits may be the source's own");
    finding->message = "each wgmma is waited for before the next starts";
    finding->fix =
        has_call ? CALL_FIX
                 : "unless the source waits after each, look for \"Potential Performance Loss\" in the build's output, "
                   "or give cuwhy the source. Usually: " WAIT_FIX ", and call no function";
}

void rule_serial_mma(Check *check)
{
    const char *reason = ptxas_reason(check);
    if (reason)
        report_notice(check, group_of(check, CAUSE(0)), reason);
    else if (!check->kernel->cubin->is_compiled)
        report_code(check, group_of(check, CAUSE(0)));
}
