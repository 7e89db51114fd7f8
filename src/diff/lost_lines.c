#include "diff/lost_lines.h"

#include "diff/reads.h"
#include "source/flow.h"
#include "source/outline.h"

static int by_place(const void *a, const void *b)
{
    const Place *x = &((const SourcePlace *)a)->place, *y = &((const SourcePlace *)b)->place;
    return strcmp(x->file, y->file) != 0 ? strcmp(x->file, y->file) : COMPARE(x->line, y->line);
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
        uint64_t key = line_key(&(Location){frame->file, line, NULL});
        if (map_get(named, &key, sizeof key) || !state->twin || !names_fetch(source_line(text, line)) ||
            state->is_optional ||
            (is_any_left && source_line_fate(file->texts[!losses->side], state->twin) != LINE_DEAD) ||
            source_line_fate(text, line) == LINE_DEAD)
            continue;
        map_add(named, &key, sizeof key);
        PUSH(arena, *lines, source_place(arena, file, losses->side, line));
    }
}

SourcePlaceList lost_lines_list(Arena *arena, const Losses *losses)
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
