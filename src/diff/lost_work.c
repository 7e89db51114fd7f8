// A line that lost all its instructions may have been folded, or moved into registers. It counts as eliminated only
// with a second sign that its results are unused: the source's data flow shows so; or data that the kernel was given is
// no longer read; or a large part of all the arithmetic on that data went with it.
#include "diff/lost_work.h"

#include "diff/reads.h"
#include "rules/check.h"
#include "source/flow.h"
#include "source/outline.h"

// An index calculation left behind by an honest edit is below the first share.
static const double SMALL_SHARE = 0.15, LARGE_SHARE = 0.3;

// Code that ran less often than this, beside the kernel's stores, may have gone because a condition became a constant,
// which is honest.
static const double USUAL_CHANCE = 0.75;

typedef enum Loss { LOSS_NONE, LOSS_VANISHED, LOSS_UNUSED } Loss;

typedef struct Finder {
    Arena *arena, *scratch;
    const Side *rich, *poor;
    int side; // the rich one's
    const Edits *edits;
    uint8_t *losses; // by instruction
} Finder;

static const Instruction *at(const Finder *finder, uint32_t index)
{
    return &finder->rich->kernel->code.items[index];
}

static const Block *block_at(const Finder *finder, uint32_t index)
{
    return finder->rich->analysis->cfg->block_of[index];
}

static bool has_vanished(const Finder *finder, const FilePair *file, const LineState *line)
{
    return !file->lines[!finder->side][line->twin].instructions;
}

static bool is_switched(const Finder *finder, const FilePair *file, const LineState *line)
{
    return line->hunk || (line->is_optional && has_vanished(finder, file, line));
}

static Loss loss_of_line(const Finder *finder, const Location *frame)
{
    const LineState *line = edits_line(finder->edits, finder->side, frame);
    const FilePair *file = edits_file(finder->edits, finder->side, frame->file);
    if (!line || !line->twin || is_switched(finder, file, line))
        return LOSS_NONE;
    // The compiler may lend a dead line's name to a few instructions of others.
    if (2 * file->lines[!finder->side][line->twin].instructions <= line->instructions &&
        source_line_fate(file->texts[!finder->side], line->twin) == LINE_DEAD &&
        source_line_fate(file->texts[finder->side], frame->line) != LINE_DEAD)
        return LOSS_UNUSED;
    return has_vanished(finder, file, line) ? LOSS_VANISHED : LOSS_NONE;
}

// An edited call that still calls the function did not remove the function's work.
static bool still_calls(const Finder *finder, const Location *call, const Location *callee)
{
    const FilePair *file = edits_file(finder->edits, finder->side, call->file),
                   *inner = callee ? edits_file(finder->edits, finder->side, callee->file) : NULL;
    const SourceFunction *function = inner ? source_function_at(inner->texts[finder->side], callee->line) : NULL;
    uint32_t hunk = edits_line(finder->edits, finder->side, call)->hunk;
    IndexList calls = function && hunk ? source_call_lines(finder->scratch, file->texts[!finder->side], function->name)
                                       : (IndexList){0};
    EACH (const uint32_t, line, calls)
        if (*line <= source_line_count(file->texts[!finder->side]) && file->lines[!finder->side][*line].hunk == hunk)
            return true;
    return false;
}

static Loss loss_of_location(const Finder *finder, const Location *location)
{
    Loss loss = LOSS_NONE;
    for (const Location *frame = location, *callee = NULL; frame; callee = frame, frame = frame->caller) {
        const LineState *line = edits_line(finder->edits, finder->side, frame);
        if (line && is_switched(finder, edits_file(finder->edits, finder->side, frame->file), line) &&
            !still_calls(finder, frame, callee))
            return LOSS_NONE;
        loss = MAX(loss, loss_of_line(finder, frame));
    }
    return loss;
}

static bool is_output(const Instruction *in)
{
    return instruction_info(in)->traits & TRAIT_STORES && instruction_info(in)->space != SPACE_LOCAL &&
           instruction_info(in)->space != SPACE_SHARED;
}

static void mark_losses(Finder *finder)
{
    Map known = {.arena = finder->scratch};
    for (uint32_t i = 0; i < finder->rich->kernel->code.count; i++) {
        const Location *location = at(finder, i)->location;
        if (!block_at(finder, i) || kernel_function_at(finder->rich->kernel, i)->is_library)
            continue;
        MapEntry *entry = map_entry(&known, &location, sizeof(void *));
        if (!entry->value)
            entry->value = arena_copy(finder->scratch, &(Loss){loss_of_location(finder, location)}, sizeof(Loss));
        finder->losses[i] = *(Loss *)entry->value;
    }
}

// Each unrolled copy has its own chance, so a line counts as usually run if any copy is.
static bool any_usually_runs(const Finder *finder, const IndexList *instructions)
{
    double stores = 0;
    for (uint32_t i = 0; i < finder->rich->kernel->code.count; i++)
        stores = is_output(at(finder, i)) && block_at(finder, i) ? MAX(stores, block_at(finder, i)->chance) : stores;
    EACH (const uint32_t, index, *instructions)
        if (block_at(finder, *index)->chance * warp_guard(finder->rich->analysis->warp, *index).chance[true] >=
            USUAL_CHANCE * MAX(MIN(stores, 1), USUAL_CHANCE))
            return true;
    return false;
}

static bool data_is_no_longer_read(const Finder *finder)
{
    Reads before = reads_of(finder->scratch, finder->rich), after = reads_of(finder->scratch, finder->poor);
    IndexList loads = {0};
    double bytes = 0;
    for (uint32_t i = 0, pointer = 0; i < finder->rich->kernel->code.count; i++)
        if (finder->losses[i] && reads_data(finder->rich, i, &pointer)) {
            PUSH(finder->scratch, loads, i);
            bytes += reads_bytes(finder->rich, i);
        }
    return !after.has_unknown_pointer && any_usually_runs(finder, &loads) &&
           before.all - after.all >= MIN(bytes, before.all) / 2;
}

static double share_of(const Finder *finder, Loss least)
{
    const Analysis *analysis = finder->rich->analysis;
    Cost lost = {0};
    for (uint32_t i = 0; i < finder->rich->kernel->code.count; i++)
        if (finder->losses[i] >= least)
            cost_add(&lost,
                     at(finder, i)->operation == OP_CALL ? analysis_call_cost(analysis, i)
                                                         : analysis->costs->of_instruction[i],
                     1);
    return cost_share(analysis->costs->total, lost, 0);
}

// Arithmetic on what differs from thread to thread cannot be folded away, unlike that on counters and addresses.
static bool computes_on_data(const Side *side, uint32_t index)
{
    const Instruction *in = &side->kernel->code.items[index];
    ValueRange results = side->analysis->ssa->defined[index];
    if (!instruction_does_work(in) || instruction_info(in)->unit == UNIT_MEMORY || results.first == results.end ||
        register_is_predicate(side->analysis->ssa->values.items[results.first].reg))
        return false;
    return linear_spread(side->analysis->warp->contents[results.first].number) == SPREAD_DATA;
}

static bool arithmetic_collapsed(const Finder *finder)
{
    double lost = 0, all[2] = {0};
    IndexList instructions = {0};
    for (int poor = 0; poor < 2; poor++) {
        const Side *side = poor ? finder->poor : finder->rich;
        for (uint32_t i = 0; i < side->kernel->code.count; i++) {
            const Block *block = side->analysis->cfg->block_of[i];
            double executions = block && computes_on_data(side, i) ? block->frequency : 0;
            all[poor] += executions;
            if (!poor && executions > 0 && finder->losses[i]) {
                lost += executions;
                PUSH(finder->scratch, instructions, i);
            }
        }
    }
    enum { FEWEST_EXECUTIONS = 16 }; // fewer may have been fused into their neighbours
    return lost >= FEWEST_EXECUTIONS && lost >= LARGE_SHARE * all[0] && all[0] - all[1] >= lost / 2 &&
           any_usually_runs(finder, &instructions);
}

static bool loses_load(const Finder *finder, Loss least)
{
    for (uint32_t i = 0; i < finder->rich->kernel->code.count; i++) {
        const OpcodeInfo *info = instruction_info(at(finder, i));
        if (finder->losses[i] >= least && info->traits & TRAIT_LOADS && info->space != SPACE_CONSTANT &&
            info->space != SPACE_LOCAL)
            return true;
    }
    return false;
}

// The least loss that counts as eliminated, or LOSS_NONE.
static Loss judge(const Finder *finder)
{
    const double most = 0.7;
    double unused = share_of(finder, LOSS_UNUSED);
    bool source_shows = loses_load(finder, LOSS_UNUSED) || unused >= SMALL_SHARE;
    // Where the source accounts for most of it, the rest was likelier folded than dropped.
    if (source_shows && unused >= most * share_of(finder, LOSS_VANISHED))
        return LOSS_UNUSED;
    return data_is_no_longer_read(finder) || arithmetic_collapsed(finder) ? LOSS_VANISHED
           : source_shows                                                 ? LOSS_UNUSED
                                                                          : LOSS_NONE;
}

// Without the source: an array that is not read at all any more, or a kernel that has no output left.
static Loss judge_blindly(Finder *finder)
{
    const Kernel *rich = finder->rich->kernel, *poor = finder->poor->kernel;
    Reads after = reads_of(finder->scratch, finder->poor);
    bool has_output = false, had_output = false, lost_array = false;
    EACH (const Instruction, in, poor->code)
        has_output |= is_output(in) || in->operation == OP_CALL;
    for (uint32_t i = 0, pointer = 0; i < rich->code.count; i++) {
        had_output |= is_output(at(finder, i));
        bool is_lost = reads_data(finder->rich, i, &pointer) && !(reads_through(&after, pointer) > 0);
        // What is computed from a lost load goes with it, up to the store.
        EACH (const Use, use, finder->rich->analysis->ssa->uses[i]) {
            const Value *value = &finder->rich->analysis->ssa->values.items[use->value];
            finder->losses[i] |=
                value->kind == VALUE_RESULT && finder->losses[value->instruction] && !is_output(at(finder, i));
        }
        finder->losses[i] |= is_lost || (!has_output && block_at(finder, i) && instruction_does_work(at(finder, i)) &&
                                         !is_output(at(finder, i)));
        lost_array |= is_lost;
    }
    lost_array &= !after.has_unknown_pointer && rich->info->parameter_bytes == poor->info->parameter_bytes;
    return lost_array || (had_output && !has_output) ? LOSS_VANISHED : LOSS_NONE;
}

static int by_place(const void *a, const void *b)
{
    const Place *x = &((const SourcePlace *)a)->place, *y = &((const SourcePlace *)b)->place;
    return strcmp(x->file, y->file) != 0 ? strcmp(x->file, y->file) : COMPARE(x->line, y->line);
}

// An index may lose its own instructions and still be used. So a line that neither handles data nor closes a loop is
// named only if the source says so too, and nothing at all is left of it.
static bool is_worth_naming(const Finder *finder, uint32_t index, const Location *frame, Loss least)
{
    const Block *block = block_at(finder, index);
    uint32_t pointer = 0;
    bool closes_loop = block && block->loop && block->loop->latch->end == index + 1;
    bool is_telling = closes_loop || reads_data(finder->rich, index, &pointer) || computes_on_data(finder->rich, index);
    if (!edits_are_known(finder->edits))
        return is_telling;
    Loss loss = loss_of_line(finder, frame);
    if (loss < least || is_telling)
        return loss >= least;
    const LineState *twins = edits_file(finder->edits, finder->side, frame->file)->lines[!finder->side];
    return loss == LOSS_UNUSED && instruction_does_work(at(finder, index)) &&
           !twins[edits_line(finder->edits, finder->side, frame)->twin].has_code;
}

static bool names_fetch(const char *text)
{
    static const char *const names[] = {"tex1D", "tex2D", "tex3D", "texCubemap", "surf1D", "surf2D", "surf3D"};
    for (size_t i = 0; text && i < COUNT_OF(names); i++)
        if (strstr(text, names[i]))
            return true;
    return false;
}

// ptxas books a run of texture fetches to one line. The source shows which other lines of the function had them.
static void add_fetch_lines(const Finder *finder, const Location *frame, Map *named, SourcePlaceList *lines)
{
    const FilePair *file = frame ? edits_file(finder->edits, finder->side, frame->file) : NULL;
    const SourceFile *text = file && file->texts[!finder->side] ? file->texts[finder->side] : NULL;
    const SourceFunction *function = text ? source_function_at(text, frame->line) : NULL;
    bool is_any_left = false;
    EACH (const Instruction, in, finder->poor->kernel->code)
        is_any_left |= instruction_info(in)->space == SPACE_TEXTURE;
    for (uint32_t line = function ? function->line : 1;
         function && line <= MIN(function->last_line, source_line_count(text)); line++) {
        const LineState *state = &file->lines[finder->side][line];
        uint64_t key = line_key(&(Location){frame->file, line, NULL});
        if (map_get(named, &key, sizeof key) || !state->twin || !names_fetch(source_line(text, line)) ||
            state->is_optional ||
            (is_any_left && source_line_fate(file->texts[!finder->side], state->twin) != LINE_DEAD) ||
            source_line_fate(text, line) == LINE_DEAD)
            continue;
        map_entry(named, &key, sizeof key)->value = named;
        PUSH(finder->arena, *lines, source_place(finder->arena, file, finder->side, line));
    }
}

static SourcePlaceList list_lines(const Finder *finder, Loss least)
{
    SourcePlaceList lines = {0};
    Map named = {.arena = finder->scratch};
    for (uint32_t i = 0; i < finder->rich->kernel->code.count; i++)
        for (const Location *frame = finder->losses[i] >= least ? at(finder, i)->location : NULL; frame;
             frame = frame->caller) {
            const FilePair *file = edits_file(finder->edits, finder->side, frame->file);
            uint64_t key = line_key(frame);
            if (!file || map_get(&named, &key, sizeof key) || !is_worth_naming(finder, i, frame, least))
                continue;
            map_entry(&named, &key, sizeof key)->value = &named;
            PUSH(finder->arena, lines, source_place(finder->arena, file, finder->side, frame->line));
        }
    const Location *previous = NULL;
    for (uint32_t i = 0; i < finder->rich->kernel->code.count && edits_are_known(finder->edits); i++)
        if (finder->losses[i] >= least && instruction_info(at(finder, i))->space == SPACE_TEXTURE &&
            at(finder, i)->location != previous)
            add_fetch_lines(finder, location_in_user_code(previous = at(finder, i)->location), &named, &lines);
    SORT(lines, by_place);
    return lines;
}

typedef struct Cuts {
    Map hunks, lines; // edits, and lines that a flag switched off
    uint32_t nearest; // the hunk above the kernel
} Cuts;

static void add_cut(const Finder *finder, Cuts *cuts, const Location *frame)
{
    const LineState *line = edits_line(finder->edits, finder->side, frame);
    if (line && line->hunk)
        map_entry(&cuts->hunks, &line->hunk, sizeof line->hunk)->value = cuts;
    else if (line && is_switched(finder, edits_file(finder->edits, finder->side, frame->file), line))
        map_entry(&cuts->lines, &line, sizeof(void *))->value = cuts;
}

// The edited lines that used the lost results, by the source's data flow or by the registers'.
static Cuts find_cuts(const Finder *finder, Loss least)
{
    Cuts cuts = {{.arena = finder->scratch}, {.arena = finder->scratch}, 0};
    const Ssa *ssa = finder->rich->analysis->ssa;
    const Location *previous = NULL;
    for (uint32_t i = 0; i < finder->rich->kernel->code.count; i++) {
        bool is_lost = finder->losses[i] >= least, uses_lost = is_lost;
        EACH (const Use, use, ssa->uses[i])
            uses_lost |= ssa->values.items[use->value].kind == VALUE_RESULT &&
                         finder->losses[ssa->values.items[use->value].instruction] >= least;
        for (const Location *frame = uses_lost ? at(finder, i)->location : NULL; frame; frame = frame->caller) {
            const FilePair *file = edits_file(finder->edits, finder->side, frame->file);
            add_cut(finder, &cuts, frame);
            IndexList users = file && is_lost && at(finder, i)->location != previous
                                  ? source_line_users(finder->scratch, file->texts[finder->side], frame->line)
                                  : (IndexList){0};
            EACH (const uint32_t, user, users)
                add_cut(finder, &cuts, &(Location){frame->file, *user, NULL});
        }
        previous = is_lost ? at(finder, i)->location : previous;
    }
    return cuts;
}

// Failing those, the edits in the functions that the kernel is made of; or else the last one above them.
static void guess_cuts(const Finder *finder, const FilePair *file, int side, Cuts *cuts)
{
    const Location *own = kernel_location((side == finder->side ? finder->rich : finder->poor)->kernel);
    const SourceFunction *function = NULL;
    uint32_t above = 0, count = source_line_count(file->texts[side]);
    for (uint32_t number = 1; number <= count; number++) {
        const LineState *line = &file->lines[side][number];
        bool is_own = own && own->file == file->records[side] && own->line == number;
        if ((line->instructions || is_own) && (!function || number > function->last_line)) {
            function = source_function_at(file->texts[side], number);
            for (uint32_t at = function ? function->line : count + 1; function && at <= MIN(function->last_line, count);
                 at++)
                if (file->lines[side][at].hunk)
                    map_entry(&cuts->hunks, &file->lines[side][at].hunk, sizeof above)->value = cuts;
            cuts->nearest = cuts->nearest ? cuts->nearest : above;
        }
        above = line->hunk ? line->hunk : above;
    }
    cuts->nearest = cuts->nearest ? cuts->nearest : above;
}

static void list_edits(const Finder *finder, Loss least, LostWork *work)
{
    enum { MOST_LINES = 12 };
    Cuts cuts = find_cuts(finder, least);
    bool is_found = cuts.hunks.count || cuts.lines.count;
    EACH (FilePair *, file, finder->edits->files)
        for (int side = 0; side < 2 && (*file)->texts[side] && !is_found; side++)
            guess_cuts(finder, *file, side, &cuts);
    if (!is_found && !cuts.hunks.count)
        map_entry(&cuts.hunks, &cuts.nearest, sizeof cuts.nearest)->value = &cuts;

    EACH (FilePair *, file, finder->edits->files)
        for (int side = 0; side < 2 && (*file)->texts[side]; side++)
            for (uint32_t number = 1;
                 number <= source_line_count((*file)->texts[side]) && work->edits[side].count < MOST_LINES; number++) {
                const LineState *line = &(*file)->lines[side][number];
                if (map_get(&cuts.lines, &line, sizeof(void *)) ||
                    (line->hunk && map_get(&cuts.hunks, &line->hunk, sizeof line->hunk)))
                    PUSH(finder->arena, work->edits[side], source_place(finder->arena, *file, side, number));
            }
}

static const char *count_lost(const Finder *finder, Loss least)
{
    unsigned loads = 0, others = 0;
    for (uint32_t i = 0; i < finder->rich->kernel->code.count; i++) {
        const OpcodeInfo *info = instruction_info(at(finder, i));
        if (finder->losses[i] >= least)
            ++*(info->traits & TRAIT_LOADS && info->space != SPACE_CONSTANT ? &loads : &others);
    }
    if (!loads)
        return arena_format(finder->arena, "%u instruction%s", others, plural(others));
    return arena_format(finder->arena, "%u load%s and %u other instruction%s", loads, plural(loads), others,
                        plural(others));
}

bool lost_work_find(Arena *arena, const Side sides[2], int rich, const Edits *edits, LostWork *work)
{
    Finder finder = {arena,
                     edits->arena,
                     &sides[rich],
                     &sides[!rich],
                     rich,
                     edits,
                     NEW_ARRAY(edits->arena, uint8_t, sides[rich].kernel->code.count)};
    if (edits_are_known(edits))
        mark_losses(&finder);
    Loss least = edits_are_known(edits) ? judge(&finder) : judge_blindly(&finder);
    if (!least)
        return false;
    *work = (LostWork){
        .lines = list_lines(&finder, least), .share = share_of(&finder, least), .evidence = count_lost(&finder, least)};
    if (edits_are_known(edits))
        list_edits(&finder, least, work);
    return true;
}
