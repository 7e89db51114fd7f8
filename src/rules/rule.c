#include "rules/rule.h"

Group *group_of(Check *check, Cause cause)
{
    MapEntry *entry = map_entry(&check->causes, &cause, sizeof cause);
    if (!entry->value) {
        entry->value = NEW(check->scratch, Group);
        PUSH(check->scratch, check->groups, entry->value);
    }
    return entry->value;
}

static void add_blamed(Check *check, Group *group, uint32_t index, float weight)
{
    if (!group->blamed.count || weight > group->worst_weight) {
        group->worst = index;
        group->worst_weight = weight;
    }
    PUSH(check->scratch, group->blamed, index);
}

void blame(Check *check, Group *group, uint32_t index, Cost saved)
{
    cost_add(&group->saved, saved, 1);
    add_blamed(check, group, index, (float)cost_time(saved));
}

void blame_stall(Check *check, Group *group, uint32_t index, double cycles)
{
    group->stall += cycles;
    add_blamed(check, group, index, (float)cycles);
}

void finding_set_share(const Check *check, Finding *finding, double share)
{
    finding->share = share;
    finding->severity =
        share >= (launch_is_watched(check) ? WARNING_SHARE : GUESSED_SHARE) ? SEVERITY_WARNING : SEVERITY_NOTE;
}

void finding_doubt(Finding *finding, const char *reason)
{
    if (!reason || finding->severity != SEVERITY_WARNING)
        return;
    finding->severity = SEVERITY_NOTE;
    finding->doubt = reason;
}

Finding *report_at(Check *check, const Location *location, Severity severity, double share)
{
    Finding finding = {.rule = check->rule,
                       .severity = severity,
                       .place = place_of(check, location),
                       .share = share,
                       .function = check->diagnosis->mangled_name};
    const SourceFile *file = source_of(check, location);
    const char *text = file ? source_line(file, location->line) : NULL;
    finding.source = text ? arena_string(check->arena, text) : NULL;
    for (const Location *caller = location ? location->caller : NULL; caller; caller = caller->caller)
        PUSH(check->arena, finding.inlined_at, place_of(check, caller));
    PUSH(check->arena, check->diagnosis->findings, finding);
    return &LAST(check->diagnosis->findings);
}

static int by_place(const void *a, const void *b)
{
    const Place *x = a, *y = b;
    int order = strcmp(x->file, y->file);
    return order ? order : COMPARE(x->line, y->line);
}

static void add_offsets(const Check *check, const Group *group, Finding *finding)
{
    const CubinFunction *holder = kernel_function_at(check->kernel, group->worst)->holder;
    finding->function = arena_string(check->arena, holder->symbol->name);
    finding->worst_offset = instruction_at(check, group->worst)->offset;
    IndexList offsets = {0};
    EACH (const uint32_t, index, group->blamed)
        if (kernel_function_at(check->kernel, *index)->holder == holder)
            PUSH(check->scratch, offsets, instruction_at(check, *index)->offset);
    offsets = indices_sort_unique(offsets);
    EACH (const uint32_t, offset, offsets)
        PUSH(check->arena, finding->offsets, *offset);
}

static void add_other_lines(const Check *check, const Group *group, Finding *finding)
{
    Map seen = {.arena = check->scratch};
    EACH (const uint32_t, index, group->blamed) {
        const Location *location = location_at(check, *index);
        uint64_t key = line_key(location);
        if (location && map_add(&seen, &key, sizeof key) &&
            !location_same_line(location, location_at(check, group->worst)))
            PUSH(check->arena, finding->other_lines, place_of(check, location));
    }
    SORT(finding->other_lines, by_place);
}

Finding *report(Check *check, const Group *group)
{
    Finding *finding = report_at(check, location_at(check, group->worst), SEVERITY_NOTE, 0);
    finding_set_share(check, finding, cost_share(check->analysis->costs->total, group->saved, group->stall));
    finding->cycles = cost_time(group->saved) + group->stall;
    finding->is_wait = group->stall > cost_time(group->saved);
    const Access *access = access_at(check, group->worst);
    finding->pinned = access && access->is_pinned ? array_name(check, access, "the array") : NULL;
    add_other_lines(check, group, finding);
    add_offsets(check, group, finding);
    return finding;
}
