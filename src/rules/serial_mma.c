// A pipeline of wgmma in which each is waited for before the next starts.
#include "rules/rule.h"
#include "rules/tensor.h"

// The model does not know how long a pipeline takes to drain, so these only rank the finding.
static const double SURE_SHARE = 0.3, UNSURE_SHARE = 0.05;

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
    {"Extern calls", "remove calls of functions that cannot be inlined, such as printf and assert (-DNDEBUG)"},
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

static const char *fix_for(const char *reason)
{
    for (size_t i = 0; i < COUNT_OF(fixes); i++)
        if (strstr(reason, fixes[i].words))
            return fixes[i].fix;
    return WAIT_FIX;
}

static Finding *report_waits(Check *check, const Group *group, bool is_sure)
{
    Finding *finding = report(check, group);
    finding->doubt = finding->guess = NULL;
    finding->first_doubt = NULL;
    finding->is_nominal = true;
    finding_set_share(check, finding, is_sure ? SURE_SHARE : UNSURE_SHARE);
    finding->why = "wgmma is asynchronous, so that the next can start while one runs. With a wait after each, the "
                   "warpgroup leaves the tensor cores idle in between, and overlaps none of its other work with them.";
    finding->evidence = SAY("%s, each followed by WARPGROUP.DEPBAR", count_mnemonics(check, group));
    return finding;
}

static void blame_mma(Check *check, Group *group, uint32_t index)
{
    blame(check, group, index, (Cost){{[WAIT_INSTRUCTIONS] = cost_at(check, index).cycles[WAIT_INSTRUCTIONS]}});
}

static void report_notice(Check *check, Group *group, const char *reason)
{
    for (uint32_t i = 0; i < check->kernel->code.count; i++)
        if (is_wgmma(instruction_at(check, i)) && check->analysis->cfg->block_of[i])
            blame_mma(check, group, i);
    if (!group->blamed.count)
        return;
    const char *name = strstr(reason, " in the function '");
    size_t size = name ? (size_t)(name - reason) : strlen(reason);
    Finding *finding = report_waits(check, group, true);
    finding->message = "ptxas serialised the wgmma pipeline: each wgmma is waited for before the next starts";
    finding->why = SAY("%s ptxas's reason: %.*s.", finding->why, (int)size, reason);
    finding->fix = fix_for(reason);
}

// A wait that ptxas adds has no line of its own.
static bool has_own_line(const Check *check, SerialMma serial)
{
    const Location *wait = instruction_at(check, serial.wait)->location;
    for (uint32_t i = serial.mma; i < serial.wait; i++)
        if (instruction_at(check, i)->location == wait)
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
    Finding *finding = report_waits(check, group, check->diagnosis->has_lines);
    if (!check->diagnosis->has_lines)
        finding->doubt = finding->first_doubt = "without line information, the waits may be the source's own";
    finding->message = "each wgmma is waited for before the next starts";
    finding->fix = "unless the source waits after each, look for \"Potential Performance Loss\" in the build's output, "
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
