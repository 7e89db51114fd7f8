#include "diff/cuts.h"

#include "source/flow.h"
#include "source/outline.h"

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
                add_cut(losses, &cuts, &(Location){frame->file, *user, NULL});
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

void cuts_list(Arena *arena, const Losses *losses, SourcePlaceList lines[2])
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
