// Which lines `cost` measures: those that the user named, or else the costliest.
#include "commands/cost/probe.h"

#include "base/file.h"
#include "base/map.h"
#include "ptx/opcodes.h"

enum { COSTLIEST_LINES = 8, MOST_FETCH_LINES = 4 };

static uint32_t file_number(Arena *arena, const PtxProgram *program, const char *path)
{
    const char *real = path_real(arena, path);
    for (uint32_t number = 0; number < program->files.count; number++) {
        const char *own = program->files.items[number], *own_real = own && real ? path_real(arena, own) : NULL;
        if (own && (!strcmp(own, path) || (own_real && !strcmp(own_real, real))))
            return number;
    }
    return PTX_NONE;
}

static int compare_spans(const void *left, const void *right)
{
    const LineSpan *a = left, *b = right;
    int order = strcmp(a->file, b->file);
    return order ? order : COMPARE(a->first, b->first);
}

// Only the PTX knows which lines fetch from textures.
static void add_fetch_lines(Arena *arena, const PtxProgram *program, LineSpanList *spans)
{
    uint32_t given = spans->count, most = given + MOST_FETCH_LINES, *numbers = NEW_ARRAY(arena, uint32_t, given);
    for (uint32_t i = 0; i < given; i++)
        numbers[i] = file_number(arena, program, spans->items[i].file);
    EACH (const PtxStatement, statement, program->statements) {
        LineSpan found = {0};
        for (const PtxFrame *at = statement->frame; at && ptx_is_fetch(statement) && !found.file; at = at->caller)
            for (uint32_t i = 0; i < given; i++)
                if (numbers[i] == at->file)
                    found = (LineSpan){spans->items[i].file, at->line, at->line};
        bool is_new = found.file && spans->count < most;
        EACH (const LineSpan, span, *spans)
            is_new = is_new && compare_spans(span, &found);
        if (is_new)
            PUSH(arena, *spans, found);
    }
    SORT(*spans, compare_spans);
}

LineSpanList spans_with_fetch_lines(Arena *arena, const PtxProgram *program, LineSpanList spans, const LineSpan *except)
{
    add_fetch_lines(arena, program, &spans);
    LineSpanList joined = {0};
    EACH (const LineSpan, span, spans) {
        if (!strcmp(span->file, except->file) && span->first >= except->first && span->last <= except->last)
            continue;
        if (joined.count && !strcmp(LAST(joined).file, span->file) && span->first <= LAST(joined).last + 1)
            LAST(joined).last = MAX(LAST(joined).last, span->last);
        else
            PUSH(arena, joined, *span);
    }
    return joined;
}

// Puts the line table's path in place of the user's.
static bool resolve_file(Arena *arena, const Kernel *kernel, LineSpan *span, Error *error)
{
    Map asked = {.arena = arena};
    EACH (const Instruction, instruction, kernel->code) {
        for (const Location *at = instruction->location; at; at = at->caller) {
            if (map_add(&asked, (const void *)&at->file, sizeof(void *)) &&
                path_has_name(arena, at->file->path, span->file)) {
                span->file = arena_string(arena, at->file->path);
                return true;
            }
        }
    }
    return fail(
        error,
        "%s: no code of %s comes from this file; name the file that holds the kernel or a function that it calls",
        span->file, kernel->name);
}

// Names the lines near the span that have code. `given` is the user's name for its file.
static bool fail_without_code(const Kernel *kernel, const LineSpan *span, const char *given, Error *error)
{
    uint32_t above = 0, below = UINT32_MAX;
    EACH (const Instruction, instruction, kernel->code) {
        for (const Location *at = instruction->location; at; at = at->caller) {
            if (strcmp(at->file->path, span->file) != 0)
                continue;
            above = at->line < span->first ? MAX(above, at->line) : above;
            below = at->line > span->last ? MIN(below, at->line) : below;
        }
    }
    Arena scratch = {0};
    fail(error,
         "%s:%u%s: no machine code of %s comes from there; the compiler may have merged it into other lines. The "
         "nearest with code: %s%s%s",
         given, span->first, span->last > span->first ? arena_format(&scratch, "-%u", span->last) : "", kernel->name,
         above ? arena_format(&scratch, "%u", above) : "", above && below < UINT32_MAX ? " and " : "",
         below < UINT32_MAX ? arena_format(&scratch, "%u", below) : "");
    arena_free(&scratch);
    return false;
}

static bool add_target(Arena *arena, const ProbeBase *base, const LineSpan *given, LineTargetList *targets,
                       Error *error)
{
    const PtxProgram *program = base->values->flow->program;
    const Kernel *kernel = base->estimate->analysis->kernel;
    LineTarget target = {.span = *given};
    if (!resolve_file(arena, kernel, &target.span, error))
        return false;
    target.in_ptx = (PtxSpan){file_number(arena, program, target.span.file), given->first, given->last};
    target.others = line_profile(arena, base->estimate, &target.span);
    target.instructions = target.others.left_out;
    EACH (const PtxStatement, statement, program->statements)
        target.instructions += ptx_is_fetch(statement) && ptx_frame_is_in(statement->frame, target.in_ptx);
    PUSH(arena, *targets, target);
    return target.instructions || fail_without_code(kernel, &target.span, given->file, error);
}

bool targets_choose(Arena *arena, const ProbeBase *base, LineTargetList *targets, Error *error)
{
    LineProfile whole = line_profile(arena, base->estimate, NULL);
    if (!whole.lines.count)
        return fail(error, "%s: it has no line information; generate it with -lineinfo", base->costing->source);
    LineSpanList spans = base->costing->spans;
    if (!spans.count) {
        spans = line_profile_costliest(arena, &whole, base->costing->guide, COSTLIEST_LINES);
        add_fetch_lines(arena, base->values->flow->program, &spans);
    }
    EACH (const LineSpan, span, spans)
        if (!add_target(arena, base, span, targets, error))
            return false;
    return true;
}
