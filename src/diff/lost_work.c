// Describes eliminated work: on which lines, by which edit, and how much.
#include "diff/losses.h"

#include "source/outline.h"

static int by_place(const void *a, const void *b)
{
    return place_compare(&((const SourcePlace *)a)->place, &((const SourcePlace *)b)->place);
}

// An index may lose its own instructions and still be used. So a line that neither handles data nor closes a loop is
// named only if the source says so too, and nothing at all is left of it.
static bool is_worth_naming(const Losses *losses, uint32_t index, const Location *frame)
{
    const Block *block = rich_block(losses, index);
    uint32_t pointer = 0;
    bool closes_loop = block && block->loop && block->loop->latch->end == index + 1;
    bool is_telling = closes_loop || reads_data(losses->rich, index, &pointer) || computes_on_data(losses->rich, index);
    if (!edits_are_known(losses->edits))
        return is_telling;
    Loss loss = loss_of_line(losses, frame);
    if (loss < losses->least || is_telling)
        return loss >= losses->least;
    const LineState *twins = edits_file(losses->edits, losses->side, frame->file)->lines[!losses->side];
    return loss == LOSS_UNUSED && instruction_does_work(rich_instruction(losses, index)) &&
           !twins[edits_line(losses->edits, losses->side, frame)->twin].has_code;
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
static void add_fetch_lines(Arena *arena, const Losses *losses, const Location *frame, Map *named,
                            SourcePlaceList *lines)
{
    const FilePair *file = frame ? edits_file(losses->edits, losses->side, frame->file) : NULL;
    const SourceFile *text = file && file->texts[!losses->side] ? file->texts[losses->side] : NULL;
    const SourceFunction *function = text ? source_function_at(text, frame->line) : NULL;
    bool is_any_left = false;
    EACH (const Instruction, in, losses->poor->kernel->code)
        is_any_left |= instruction_info(in)->space == SPACE_TEXTURE;
    for (uint32_t line = function ? function->line : 1;
         function && line <= MIN(function->last_line, source_line_count(text)); line++) {
        const LineState *state = &file->lines[losses->side][line];
        uint64_t key = line_key(&(Location){frame->file, .line = line});
        if (map_get(named, &key, sizeof key) || !state->twin || !names_fetch(source_line(text, line)) ||
            state->is_optional ||
            (is_any_left && source_line_fate(file->texts[!losses->side], state->twin) != LINE_DEAD) ||
            source_line_fate(text, line) == LINE_DEAD)
            continue;
        map_add(named, &key, sizeof key);
        PUSH(arena, *lines, source_place(arena, file, losses->side, line));
    }
}

// The lines whose work was eliminated: of the rich build, in order.
static SourcePlaceList lost_lines_list(Arena *arena, const Losses *losses)
{
    SourcePlaceList lines = {0};
    Map named = {.arena = losses->scratch};
    for (uint32_t i = 0; i < losses->rich->kernel->code.count; i++)
        for (const Location *frame = is_eliminated(losses, i) ? rich_instruction(losses, i)->location : NULL; frame;
             frame = frame->caller) {
            const FilePair *file = edits_file(losses->edits, losses->side, frame->file);
            uint64_t key = line_key(frame);
            if (!file || map_get(&named, &key, sizeof key) || !is_worth_naming(losses, i, frame))
                continue;
            map_add(&named, &key, sizeof key);
            PUSH(arena, lines, source_place(arena, file, losses->side, frame->line));
        }
    const Location *previous = NULL;
    for (uint32_t i = 0; i < losses->rich->kernel->code.count && edits_are_known(losses->edits); i++)
        if (is_eliminated(losses, i) && instruction_info(rich_instruction(losses, i))->space == SPACE_TEXTURE &&
            rich_instruction(losses, i)->location != previous)
            add_fetch_lines(arena, losses, location_in_user_code(previous = rich_instruction(losses, i)->location),
                            &named, &lines);
    SORT(lines, by_place);
    return lines;
}

// Finds the edit that cut eliminated work loose from the kernel's outputs.

typedef struct Cuts {
    Map hunks, lines; // edits, and lines that a flag switched off
    Map codeless;     // lines under an #if without code in either build, which may well be off in both
    uint32_t nearest; // the hunk above the kernel
} Cuts;

static void add_cut(const Losses *losses, Cuts *cuts, const Location *frame)
{
    const LineState *line = edits_line(losses->edits, losses->side, frame);
    if (line && line->hunk)
        map_add(&cuts->hunks, &line->hunk, sizeof line->hunk);
    else if (line && line_is_switched(losses, edits_file(losses->edits, losses->side, frame->file), line))
        map_add(line->has_code ? &cuts->lines : &cuts->codeless, &line, sizeof(void *));
}

// The edited lines that used the lost results, by the source's data flow or by the registers'.
static Cuts find_cuts(const Losses *losses)
{
    Cuts cuts = {{.arena = losses->scratch}, {.arena = losses->scratch}, {.arena = losses->scratch}, 0};
    const Ssa *ssa = losses->rich->analysis->ssa;
    const Location *previous = NULL;
    for (uint32_t i = 0; i < losses->rich->kernel->code.count; i++) {
        bool is_lost = is_eliminated(losses, i), uses_lost = is_lost;
        EACH (const Use, use, ssa->uses[i])
            uses_lost |= ssa->values.items[use->value].kind == VALUE_RESULT &&
                         is_eliminated(losses, ssa->values.items[use->value].instruction);
        for (const Location *frame = uses_lost ? rich_instruction(losses, i)->location : NULL; frame;
             frame = frame->caller) {
            const FilePair *file = edits_file(losses->edits, losses->side, frame->file);
            add_cut(losses, &cuts, frame);
            IndexList users = file && is_lost && rich_instruction(losses, i)->location != previous
                                  ? source_line_users(losses->scratch, file->texts[losses->side], frame->line)
                                  : (IndexList){0};
            EACH (const uint32_t, user, users)
                add_cut(losses, &cuts, &(Location){frame->file, .line = *user});
        }
        previous = is_lost ? rich_instruction(losses, i)->location : previous;
    }
    return cuts;
}

// Failing those, the edits in the functions that the kernel is made of; or else the last one above them.
static void guess_cuts(const Losses *losses, const FilePair *file, int side, Cuts *cuts)
{
    const Location *own = kernel_location((side == losses->side ? losses->rich : losses->poor)->kernel);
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
                    map_add(&cuts->hunks, &file->lines[side][at].hunk, sizeof(uint32_t));
            cuts->nearest = cuts->nearest ? cuts->nearest : above;
        }
        above = line->hunk ? line->hunk : above;
    }
    cuts->nearest = cuts->nearest ? cuts->nearest : above;
}

// Adds its lines, as they read in each build. The edits must be known.
static void cuts_list(Arena *arena, const Losses *losses, SourcePlaceList lines[2])
{
    enum { MOST_LINES = 12 };
    Cuts cuts = find_cuts(losses);
    if (!cuts.hunks.count && !cuts.lines.count)
        cuts.lines = cuts.codeless;
    bool is_found = cuts.hunks.count || cuts.lines.count;
    EACH (FilePair *, file, losses->edits->files)
        for (int side = 0; side < 2 && (*file)->texts[side] && !is_found; side++)
            guess_cuts(losses, *file, side, &cuts);
    if (!is_found && !cuts.hunks.count)
        map_add(&cuts.hunks, &cuts.nearest, sizeof cuts.nearest);

    EACH (FilePair *, file, losses->edits->files)
        for (int side = 0; side < 2 && (*file)->texts[side]; side++)
            for (uint32_t number = 1;
                 number <= source_line_count((*file)->texts[side]) && lines[side].count < MOST_LINES; number++) {
                const LineState *line = &(*file)->lines[side][number];
                if (map_get(&cuts.lines, &line, sizeof(void *)) ||
                    (line->hunk && map_get(&cuts.hunks, &line->hunk, sizeof line->hunk)))
                    PUSH(arena, lines[side], source_place(arena, *file, side, number));
            }
}

// The work as a whole.

static const char *count_lost(Arena *arena, const Losses *losses)
{
    unsigned loads = 0, others = 0;
    for (uint32_t i = 0; i < losses->rich->kernel->code.count; i++) {
        const OpcodeInfo *info = instruction_info(rich_instruction(losses, i));
        if (is_eliminated(losses, i))
            ++*(info->traits & TRAIT_LOADS && info->space != SPACE_CONSTANT ? &loads : &others);
    }
    if (!loads)
        return arena_format(arena, "%u instruction%s", others, plural(others));
    return arena_format(arena, "%u load%s and %u other instruction%s", loads, plural(loads), others, plural(others));
}

bool lost_work_find(Arena *arena, const Side sides[2], int rich, const Edits *edits, LostWork *work)
{
    Losses losses = losses_find(sides, rich, edits);
    if (!losses.least)
        return false;
    *work = (LostWork){.lines = lost_lines_list(arena, &losses),
                       .share = losses_share(&losses, losses.least),
                       .evidence = count_lost(arena, &losses)};
    if (edits_are_known(edits))
        cuts_list(arena, &losses, work->edits);
    return true;
}
