// The modelled cost of each source line of one build.
#include "commands/cost/probe.h"

#include "base/map.h"

static const double NOTICEABLE = 0.01; // of the time, or of the instructions

static bool is_in_span(const Location *location, const LineSpan *span)
{
    for (; span && location; location = location->caller)
        if (location->line >= span->first && location->line <= span->last && !strcmp(location->file->path, span->file))
            return true;
    return false;
}

static bool is_work(const Instruction *instruction)
{
    return instruction_info(instruction)->unit != UNIT_NONE && instruction->operation != OP_MOV;
}

static int compare_places(const void *left, const void *right)
{
    const LineWork *a = left, *b = right;
    int order = strcmp(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

LineProfile line_profile(Arena *arena, const Estimate *estimate, const LineSpan *except)
{
    LineProfile profile = {.total = estimate->costs->total};
    Arena scratch = {0};
    Map places = {.arena = &scratch};
    for (uint32_t index = 0; index < estimate->analysis->kernel->code.count; index++) {
        const Instruction *in = &estimate->analysis->kernel->code.items[index];
        const Location *at = location_in_user_code(in->location);
        const Block *block = estimate->analysis->cfg->block_of[index];
        bool is_left_out = is_in_span(in->location, except);
        bool is_fetch = instruction_info(in)->space == SPACE_TEXTURE;
        profile.left_out += is_left_out && !is_fetch;
        profile.fetches += is_fetch;
        if (is_left_out && !is_fetch && instruction_info(in)->unit != UNIT_INTEGER)
            cost_add(&profile.misbooked, estimate->costs->of_instruction[index], 1);
        if (is_left_out || is_fetch || !at || !at->line || !block ||
            kernel_function_at(estimate->analysis->kernel, index)->is_library)
            continue;
        uintptr_t key[] = {(uintptr_t)at->file, at->line};
        MapEntry *entry = map_entry(&places, key, sizeof key);
        if (!entry->value)
            entry->value = arena_copy(
                &scratch, &(LineWork){.file = arena_string(arena, at->file->path), .line = at->line}, sizeof(LineWork));
        LineWork *work = entry->value;
        cost_add(&work->cost, estimate->costs->of_instruction[index], 1);
        work->executed += block->frequency;
        work->does_work |= is_work(in);
        for (uint32_t depth = 0; depth < LOOP_DEPTHS && depth <= (block->loop ? block->loop->depth : 0); depth++)
            work->within[depth]++;
    }
    for (uint32_t slot = 0; slot < places.capacity; slot++)
        if (places.entries[slot].value)
            PUSH(arena, profile.lines, *(LineWork *)places.entries[slot].value);
    SORT(profile.lines, compare_places);
    arena_free(&scratch);
    return profile;
}

static int compare_times(const void *left, const void *right)
{
    const LineWork *first = left, *second = right;
    double a = cost_time(first->cost), b = cost_time(second->cost);
    if (first->share != second->share)
        return COMPARE(second->share, first->share);
    return a != b ? COMPARE(b, a) : compare_places(left, right);
}

static double share_by(const Profile *guide, const LineWork *work)
{
    EACH (const HotLine, line, guide->lines)
        if (line->place.line == work->line && !strcmp(line->place.file, work->file))
            return line->share;
    return 0;
}

LineSpanList line_profile_costliest(Arena *arena, const LineProfile *profile, const Profile *guide, uint32_t most)
{
    LineProfile ranked = {0};
    EACH (const LineWork, work, profile->lines)
        if (work->does_work)
            PUSH(arena, ranked.lines, *work);
    EACH (LineWork, work, ranked.lines)
        work->share = guide ? share_by(guide, work) : 0;
    SORT(ranked.lines, compare_times);
    ranked.lines.count = MIN(ranked.lines.count, most);
    SORT(ranked.lines, compare_places);
    LineSpanList spans = {0};
    EACH (const LineWork, work, ranked.lines)
        PUSH(arena, spans, (LineSpan){work->file, work->line, work->line});
    return spans;
}

static LineWork work_at(const LineProfile *profile, const LineWork *place)
{
    const LineWork *found =
        profile->lines.count ? bsearch(place, profile->lines.items, profile->lines.count, sizeof *place, compare_places)
                             : NULL;
    return found ? *found : (LineWork){0};
}

// The model's iteration counts move when a loop is unrolled anew. So a line also counts as there while it has as many
// instructions as before, as deep in loops.
static double part_in_place(const LineWork *before, const LineWork *after)
{
    int depth = LOOP_DEPTHS - 1;
    while (depth && !before->within[depth])
        depth--;
    return MIN(1, (double)after->within[depth] / before->within[depth]);
}

// Sums over all lines, since the compiler books an instruction now to one line and now to another.
double line_profile_loss(const LineProfile *before, const LineProfile *after)
{
    Cost lost = {0};
    cost_add(&lost, after->misbooked, -1);
    EACH (const LineWork, work, after->lines)
        if (!work_at(before, work).line)
            cost_add(&lost, work->cost, -1);
    EACH (const LineWork, work, before->lines) {
        LineWork left = work_at(after, work);
        double part = part_in_place(work, &left);
        for (int resource = 0; resource < RESOURCE_COUNT; resource++)
            lost.cycles[resource] +=
                work->cost.cycles[resource] - MAX(left.cost.cycles[resource], part * work->cost.cycles[resource]);
    }
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        lost.cycles[resource] = MAX(0, lost.cycles[resource]);
    return cost_share(before->total, lost);
}

LineSpanList line_profile_vanished(Arena *arena, const LineProfile *before, const LineProfile *after, double part)
{
    double executed = 0;
    EACH (const LineWork, work, before->lines)
        executed += work->executed;
    LineSpanList spans = {0};
    bool is_open = false;
    EACH (const LineWork, work, before->lines) {
        LineWork left = work_at(after, work);
        bool matters =
            work->executed > NOTICEABLE * executed || cost_time(work->cost) > NOTICEABLE * cost_time(before->total);
        bool is_gone =
            matters && left.executed <= (1 - part) * work->executed && part_in_place(work, &left) <= 1 - part;
        if (is_gone && is_open && !strcmp(LAST(spans).file, work->file) && LAST(spans).last + 1 == work->line)
            LAST(spans).last = work->line;
        else if (is_gone)
            PUSH(arena, spans, (LineSpan){work->file, work->line, work->line});
        is_open = is_gone;
    }
    return spans;
}
