// Runs the rules on each process, prices what they propose, and merges and grades it.
#include "base/map.h"
#include "timeline/loops.h"

// Parts of the time in which the program uses the GPU: what a warning saves, and what a note must.
#define WARNING_SHARE 0.1
#define NOTE_SHARE 0.02

// A saving below this is lost in the noise of any timing.
#define LEAST_WARNING_NS 100e3

// Of a finding's calls, of its saving, or of a process's time.
#define MOST 0.8

enum { MOST_NOTES_A_RULE = 3, MOST_OTHER_LINES = 8 };

static const struct {
    const char *id;
    void (*run)(HostRun *run);
} rules[] = {
#define PROGRAM_RULE(id, function) {id, function},
#include "timeline/program_rules.def"
#undef PROGRAM_RULE
};

typedef struct PricedFinding {
    ProgramFinding finding;
    bool is_setup, is_listed;
} PricedFinding;

typedef struct Grader {
    Arena *arena;
    LIST(PricedFinding) findings;
    Map numbers;         // of those, from 1, by rule and line
    uint32_t process;    // that is being judged,
    double part;         // and how much of its time is the program's
    WorkingTime working; // of all so far
} Grader;

// From its first work to its last.
static TimeSpan working_span(const TimelineProcess *process)
{
    TimeSpan span = {0};
    EACH (const Event, event, process->log.events)
        if (event_is_work(event))
            span = (TimeSpan){span.end ? span.start : event->start, MAX(span.end, event->end)};
    return span;
}

// Processes that run in turn add up. Of ranks that run side by side, each counts for its share.
static double part_of_process(const TimeSpan *spans, uint32_t count, TimeSpan own)
{
    double together = 0;
    for (const TimeSpan *span = spans; span < spans + count; span++)
        if (MIN(span->end, own.end) > MAX(span->start, own.start))
            together += (double)(MIN(span->end, own.end) - MAX(span->start, own.start));
    return together > 0 ? (double)(own.end - own.start) / together : 1;
}

// The shortest range around the call.
static const char *range_around(const EventLog *log, const Event *call)
{
    const Event *best = NULL;
    for (const Event *range = log->events.items; range < log->events.items + log->events.count; range++) {
        if (range->start > call->start)
            break;
        if (range->kind == RANGE_NVTX && range->end >= call->end &&
            (!best || range->end - range->start < best->end - best->start))
            best = range;
    }
    return best ? log->names.items[best->site] : NULL;
}

// By the vote of a few calls.
static const char *range_of(const HostRun *run, IndexList calls)
{
    enum { VOTERS = 5 };
    const char *votes[VOTERS];
    for (uint32_t i = 0; run->process->log.names.count && i < VOTERS; i++) {
        uint32_t call = calls.items[(uint64_t)calls.count * (2 * i + 1) / (2 * (uint64_t)VOTERS)];
        votes[i] = range_around(&run->process->log, call_at(run, call)->event);
        uint32_t same = 0;
        for (uint32_t k = 0; k <= i; k++)
            same += votes[k] == votes[i];
        if (same > VOTERS / 2)
            return votes[i];
    }
    return NULL;
}

static void add_line(Arena *arena, ProgramFinding *finding, Place place)
{
    if (!place.file || finding->other_lines.count == MOST_OTHER_LINES ||
        (finding->where.place.file && !place_compare(&place, &finding->where.place)))
        return;
    EACH (const Place, other, finding->other_lines)
        if (!place_compare(&place, other))
            return;
    PUSH(arena, finding->other_lines, place);
}

static void blame(const HostRun *run, IndexList calls, ProgramFinding *finding, bool is_first_process)
{
    bool *is_seen = NEW_ARRAY(run->scratch, bool, run->process->log.sites.count);
    double count = 0;
    EACH (const uint32_t, index, calls) {
        const TimedCall *call = call_at(run, *index);
        count += call->weight;
        if (is_first_process)
            PUSH(run->arena, finding->events, (uint32_t)(call->event - run->process->log.events.items));
        if (!is_seen[call->event->site])
            add_line(run->arena, finding, place_of_call(run, *index)->place);
        is_seen[call->event->site] = true;
    }
    finding->count += whole_count(count);
    finding->events = indices_sort_unique(finding->events);
    SORT(finding->other_lines, place_compare);
}

// One finding for a line, however it was reached and in whichever process.
static void add_finding(Grader *grader, const HostRun *run, const char *rule, const ProposedFix *proposal, double ns)
{
    const HostPlace *where = proposal->where ? proposal->where : place_of_call(run, proposal->calls.items[0]);
    const char *key = arena_format(run->scratch, "%s %d %d %s", rule, proposal->is_setup, !proposal->doubt,
                                   host_place_key(run->scratch, where));
    uint32_t *number = MAP_SLOT(&grader->numbers, key, strlen(key), uint32_t);
    if (!*number) {
        ProgramFinding finding = {.rule = rule,
                                  .where = *where,
                                  .message = proposal->message,
                                  .evidence = proposal->evidence,
                                  .why = proposal->why,
                                  .fix = proposal->fix,
                                  .doubt = proposal->doubt,
                                  .range = range_of(run, proposal->calls),
                                  .process = grader->process};
        PUSH(grader->arena, grader->findings, (PricedFinding){finding, proposal->is_setup, proposal->is_listed});
        *number = grader->findings.count;
    }
    PricedFinding *priced = &grader->findings.items[*number - 1];
    priced->finding.stake_ns += grader->part * ns;
    blame(run, proposal->calls, &priced->finding, priced->finding.process == grader->process);
}

// Each proposal is priced alone, so two that would save the same time are both warnings only if either does it.
static void judge_process(Grader *grader, const TimelineProcess *process, const Gpu *gpu)
{
    Arena lasting = {0};
    WhatIf *whatif = whatif_new(&lasting, process, gpu, false);
    CallGroupList groups = loops_find(&lasting, whatif);
    const CallNeeds *needs = needs_find(&lasting, whatif);
    WorkingTime working = loops_working_time(whatif, groups);
    grader->working.ns += grader->part * working.ns;
    grader->working.repeated_ns += grader->part * working.repeated_ns;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        Arena scratch = {0};
        HostRun run = {grader->arena, &scratch, process, whatif, needs, grader->part < MOST, groups, working.ns, {0}};
        rules[i].run(&run);
        run.proposals.count = MIN(run.proposals.count, MOST_PROPOSALS);
        EACH (const ProposedFix, proposal, run.proposals) {
            double ns = whatif_saving(whatif, proposal->changes);
            if (proposal->calls.count && (ns > 0 || proposal->is_listed))
                add_finding(grader, &run, rules[i].id, proposal, MAX(ns, 0));
        }
        arena_free(&scratch);
    }
    arena_free(&lasting);
}

static void grade(PricedFinding *priced, WorkingTime working)
{
    ProgramFinding *finding = &priced->finding;
    bool may_warn = !priced->is_setup && !finding->doubt && finding->stake_ns >= LEAST_WARNING_NS;
    finding->severity = may_warn && finding->stake_ns >= WARNING_SHARE * working.ns ? SEVERITY_WARNING : SEVERITY_NOTE;
    if (may_warn && finding->severity == SEVERITY_NOTE && finding->stake_ns >= WARNING_SHARE * working.repeated_ns)
        finding->doubt = "It saves over a tenth of the repeated work, but less with the copies that are made once. "
                         "In a longer run it would be a warning.";
}

static bool blame_same_calls(const ProgramFinding *a, const ProgramFinding *b)
{
    uint32_t shared = 0;
    for (uint32_t i = 0, k = 0; a->process == b->process && i < a->events.count && k < b->events.count;) {
        int order = COMPARE(a->events.items[i], b->events.items[k]);
        shared += !order;
        i += order <= 0;
        k += order >= 0;
    }
    return shared >= MOST * MAX(a->events.count, b->events.count);
}

// Two fixes for the same calls are one problem. The earlier rule's stays a warning, unless the other saves much more.
static void grade_all(Grader *grader)
{
    EACH (PricedFinding, priced, grader->findings) {
        ProgramFinding *later = &priced->finding;
        grade(priced, grader->working);
        for (PricedFinding *other = grader->findings.items; other < priced; other++) {
            ProgramFinding *earlier = &other->finding;
            if (earlier->severity != SEVERITY_WARNING || later->severity != SEVERITY_WARNING ||
                !blame_same_calls(earlier, later))
                continue;
            ProgramFinding *lesser = earlier->stake_ns < MOST * later->stake_ns ? earlier : later;
            lesser->severity = SEVERITY_NOTE;
            lesser->doubt = arena_format(grader->arena, "The fix for %s saves the same time.",
                                         (lesser == later ? earlier : later)->rule);
        }
    }
}

static int compare_findings(const void *a, const void *b)
{
    const ProgramFinding *x = &((const PricedFinding *)a)->finding, *y = &((const PricedFinding *)b)->finding;
    if (x->stake_ns != y->stake_ns)
        return COMPARE(y->stake_ns, x->stake_ns);
    return strcmp(x->rule, y->rule) ? strcmp(x->rule, y->rule) : COMPARE(x->where.place.line, y->where.place.line);
}

static void list_findings(Grader *grader, Timeline *timeline)
{
    timeline->working_ns = grader->working.ns;
    grade_all(grader);
    SORT(grader->findings, compare_findings);
    Map notes = {.arena = grader->arena};
    EACH (PricedFinding, priced, grader->findings) {
        ProgramFinding *finding = &priced->finding;
        if (finding->severity == SEVERITY_WARNING ||
            ((priced->is_listed || finding->stake_ns >= NOTE_SHARE * timeline->working_ns) &&
             ++*MAP_SLOT(&notes, finding->rule, strlen(finding->rule), uint32_t) <= MOST_NOTES_A_RULE))
            PUSH(grader->arena, timeline->findings, *finding);
    }
}

void timeline_diagnose(Arena *arena, Timeline *timeline)
{
    uint32_t count = timeline->processes.count;
    Grader grader = {.arena = arena, .numbers = {.arena = arena}};
    TimeSpan *spans = NEW_ARRAY(arena, TimeSpan, count);
    for (uint32_t i = 0; i < count; i++)
        spans[i] = working_span(&timeline->processes.items[i]);
    for (; grader.process < count; grader.process++) {
        if (!spans[grader.process].end)
            continue;
        grader.part = part_of_process(spans, count, spans[grader.process]);
        judge_process(&grader, &timeline->processes.items[grader.process], &timeline->gpu);
    }
    list_findings(&grader, timeline);
}
