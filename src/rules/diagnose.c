#include "rules/diagnose.h"

#include "model/latency.h"
#include "rules/check.h"
#include "rules/python.h"
#include "rules/rule.h"
#include "rules/tensor.h"

static const struct Rule {
    const char *id;
    void (*run)(Check *check);
} rules[] = {
#define RULE(id, name) {id, rule_##name},
#include "rules/rules.def"
};

static void run_rule(Check *check, const struct Rule *rule)
{
    check->rule = rule->id;
    check->groups.count = 0;
    check->causes = (Map){.arena = check->scratch};
    rule->run(check);
}

// Unoptimised code is full of problems that the optimiser would fix, so there debug-build speaks alone.
static void run_rules(Check *check)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].run == rule_debug_build)
            run_rule(check, &rules[i]);
    bool is_optimised = !check->diagnosis->findings.count;
    check->diagnosis->ran_rules = is_optimised && !check->kernel->undecoded;
    for (size_t i = 0; check->diagnosis->ran_rules && i < COUNT_OF(rules); i++)
        if (rules[i].run != rule_debug_build)
            run_rule(check, &rules[i]);
}

// Of a wait for another block or GPU that is no lock, the model knows nothing, so there it cannot say that anything
// costs a tenth.
static void doubt_shares(Check *check)
{
    bool waits = false;
    EACH (Access *, access, check->analysis->accesses->all)
        waits = waits || (access_spins(check->analysis, *access) &&
                          !(cost_at(check, (*access)->index).cycles[RESOURCE_LOCK] > 0));
    EACH (Finding, finding, check->diagnosis->findings)
        if (waits && !finding->is_nominal)
            finding_doubt(finding, "the kernel also waits for a flag or a lock, for a time that the model cannot know");
}

static int by_share(const void *a, const void *b)
{
    const Finding *x = a, *y = b;
    if (x->share != y->share)
        return COMPARE(y->share, x->share);
    int order = strcmp(x->rule, y->rule);
    return order                            ? order
           : x->place.line != y->place.line ? COMPARE(x->place.line, y->place.line)
                                            : strcmp(x->message, y->message);
}

// A rule may tell apart what is one thing to the user, such as an unrolled loop and its remainder. Without lines,
// only the same words show that.
static void merge_findings(Arena *arena, Arena *scratch, Diagnosis *diagnosis)
{
    Map first = {.arena = scratch};
    EACH (Finding, repeat, diagnosis->findings) {
        const Place *place = &repeat->place;
        const char *text = place->file ? place->file : repeat->message;
        const uint64_t key[] = {(uintptr_t)repeat->rule, place->line, hash_bytes(text, strlen(text), 0)};
        MapEntry *entry = map_entry(&first, key, sizeof key);
        Finding *kept = entry->value;
        if (!kept) {
            entry->value = repeat;
            continue;
        }
        if (!place->file && MIN(kept->severity, repeat->severity) == SEVERITY_WARNING) // each needs its offsets
            continue;
        if (!kept->doubt && !kept->is_nominal && kept->share + repeat->share >= GUESSED_SHARE)
            kept->doubt = "its share is a sum of smaller ones, each too small to be sure of";
        kept->share = MIN(kept->share + repeat->share, MAX(kept->share, 0.99));
        kept->cycles += repeat->cycles;
        kept->severity = MAX(kept->severity, repeat->severity);
        finding_absorb(arena, kept, repeat);
        repeat->share = 0;
    }
}

// Whether most instructions of one finding are among those of the other.
static bool is_covered(const Finding *part, const Finding *whole)
{
    uint32_t shared = 0, at = 0;
    EACH (const uint32_t, offset, part->offsets) {
        while (at < whole->offsets.count && whole->offsets.items[at] < *offset)
            at++;
        shared += at < whole->offsets.count && whole->offsets.items[at] == *offset;
    }
    return 2 * shared > part->offsets.count && !strcmp(part->function, whole->function);
}

// Scattered pieces are one problem with two fixes: to join them, or to lay them out anew. The better one leads.
static void join_rivals(Arena *arena, Diagnosis *diagnosis)
{
    EACH (Finding, split, diagnosis->findings) {
        if (!starts_with(split->rule, "split-"))
            continue;
        EACH (Finding, spread, diagnosis->findings) {
            if (strcmp(spread->rule, "uncoalesced") != 0 || !(split->share > 0 && spread->share > 0))
                continue;
            bool spread_leads =
                spread->severity != split->severity ? spread->severity > split->severity : spread->share > split->share;
            Finding *kept = spread_leads ? spread : split, *other = spread_leads ? split : spread;
            if (!is_covered(other, kept))
                continue;
            if (!strstr(kept->fix, other->fix))
                kept->fix = arena_format(arena, "%s. Or else %s", kept->fix, other->fix);
            other->share = 0;
        }
    }
}

// While the kernel waits that long, fixing anything else will not show. So the rest is priced as if it were over.
static void mark_hidden(Diagnosis *diagnosis)
{
    const double most = 0.8;
    const Finding *wait = diagnosis->findings.items;
    if (!diagnosis->findings.count || !wait->is_wait || wait->severity != SEVERITY_WARNING || wait->share < most)
        return;
    EACH (Finding, finding, diagnosis->findings) {
        if (!finding->is_wait && !finding->is_nominal && finding->share_left > 0) {
            finding->share = MAX(finding->share, MIN(finding->share_left, most * wait->share));
            finding->behind = wait->rule;
            finding->behind_share = wait->share;
        }
    }
}

static void sort_findings(Diagnosis *diagnosis)
{
    SORT(diagnosis->findings, by_share);
    while (diagnosis->findings.count && !(LAST(diagnosis->findings).share >= LEAST_SHARE))
        diagnosis->findings.count--;
}

static void rank_findings(Arena *arena, Arena *scratch, Diagnosis *diagnosis)
{
    SORT(diagnosis->findings, by_share);
    mark_hidden(diagnosis);
    merge_findings(arena, scratch, diagnosis);
    join_rivals(arena, diagnosis);
    sort_findings(diagnosis);
}

static const MeasuredSaving *saving_measured(const Observed *observed, const Finding *finding)
{
    EACH (const MeasuredSaving, saving, observed->savings)
        if (!strcmp(saving->rule, finding->rule) && saving->worst_offset == finding->worst_offset)
            return saving;
    return NULL;
}

static void take_savings(Check *check)
{
    EACH (Finding, finding, check->diagnosis->findings) {
        const MeasuredSaving *saving = saving_measured(check->estimate->observed, finding);
        if (saving && saving->failure)
            finding->unmeasured = arena_string(check->arena, saving->failure);
        else if (saving)
            finding_take_saving(check, finding, saving);
    }
    sort_findings(check->diagnosis);
}

static void explain_doubts(Arena *arena, Diagnosis *diagnosis)
{
    EACH (Finding, finding, diagnosis->findings) {
        if (finding->guess)
            finding->why = arena_format(arena, "%s The cost rests on a guess of %s.", finding->why, finding->guess);
        if (finding->doubt && finding->severity == SEVERITY_NOTE)
            finding->why = arena_format(arena, "%s It is only a note because %s.", finding->why, finding->doubt);
    }
}

static Diagnosis describe_kernel(Arena *arena, const Estimate *estimate)
{
    const Analysis *analysis = estimate->analysis;
    const Kernel *kernel = analysis->kernel;
    const LaunchConfig *config = &analysis->config;
    Diagnosis diagnosis = {
        .name = arena_string(arena, kernel->name),
        .mangled_name = arena_string(arena, kernel->mangled_name),
        .arch = kernel->cubin->arch,
        .is_device_function = kernel->is_device_function,
        .is_undecoded = kernel->undecoded,
        .registers = kernel->info->registers,
        .stack_bytes = kernel->info->stack_bytes,
        .shared_bytes = kernel->info->shared_bytes,
        .instructions = kernel->code.count,
        .code_bytes = kernel->code.count * INSTRUCTION_BYTES,
        .block = {config->block[0], config->block[1], config->block[2]},
        .block_origin = config->is_given   ? BLOCK_GIVEN
                        : config->is_bound ? BLOCK_FROM_BOUNDS
                                           : BLOCK_ASSUMED,
        .dynamic_shared_bytes = analysis->launch->shared_bytes,
        .cycles = cost_time(estimate->costs->total),
        .occupancy = estimate->occupancy.fraction,
        .occupancy_limiter = limiter_name(estimate->occupancy.limiter),
    };
    EACH (const Instruction, in, kernel->code)
        diagnosis.spill_bytes += in->is_spill && in->operation == OP_STL ? instruction_bytes(in) : 0;
    EACH (const char *, gap, kernel->gaps)
        PUSH(arena, diagnosis.gaps, arena_string(arena, *gap));
    EACH (const char *const, gap, analysis->gaps)
        PUSH(arena, diagnosis.gaps, arena_string(arena, *gap));
    return diagnosis;
}

Diagnosis *diagnose_estimate(Arena *arena, Arena *scratch, const Estimate *estimate, Sources *sources)
{
    Diagnosis *diagnosis = NEW(arena, Diagnosis);
    Check check = {.arena = arena,
                   .scratch = scratch,
                   .kernel = estimate->analysis->kernel,
                   .analysis = estimate->analysis,
                   .estimate = estimate,
                   .gpu = estimate->gpu,
                   .sources = sources,
                   .diagnosis = diagnosis,
                   .paths = &(Map){.arena = scratch}};
    *diagnosis = describe_kernel(arena, estimate);
    diagnosis->place = place_of(&check, kernel_location(check.kernel));
    check.rests_on_guesses = time_rests_on_guesses(&check);
    check.guesses = guesses_find(&check);
    diagnosis->limit = limit_describe(&check);
    remark_on_launch(&check);
    remark_on_sources(&check);
    remark_on_notices(&check);
    run_rules(&check);
    remark_on_addresses(&check);
    python_join_causes(&check);
    doubt_shares(&check);
    EACH (Finding, finding, diagnosis->findings)
        if (finding->pinned)
            finding->message =
                arena_format(arena, "%s, and %s is in pinned host memory", finding->message, finding->pinned);
    rank_findings(arena, scratch, diagnosis);
    if (estimate->observed)
        take_savings(&check);
    python_advise(&check);
    explain_doubts(arena, diagnosis);
    return diagnosis;
}

Diagnosis *diagnose(Arena *arena, const Kernel *kernel, const Launch *launch, Sources *sources)
{
    Arena scratch = {0};
    Diagnosis *diagnosis = diagnose_estimate(arena, &scratch, estimate_kernel(&scratch, kernel, launch), sources);
    arena_free(&scratch);
    return diagnosis;
}
