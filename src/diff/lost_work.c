#include "diff/lost_work.h"

#include "diff/cuts.h"
#include "diff/lost_lines.h"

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
