#include "experiment/line_targets.h"

#include "base/file.h"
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
    uint32_t most = spans->count + MOST_FETCH_LINES;
    EACH (const PtxStatement, statement, program->statements) {
        LineSpan found = {0};
        for (const PtxFrame *at = statement->frame; at && ptx_is_fetch(statement) && !found.file; at = at->caller)
            EACH (const LineSpan, span, *spans)
                if (file_number(arena, program, span->file) == at->file)
                    found = (LineSpan){span->file, at->line, at->line};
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

static bool add_target(Arena *arena, const Specimen *specimen, const LineSpan *given, Targets *targets, Error *error)
{
    const PtxProgram *program = specimen->values->flow->program;
    const Kernel *kernel = specimen->analysis->kernel;
    Target target = {.span = *given};
    if (!line_span_resolve(arena, kernel, &target.span, error))
        return false;
    target.in_ptx = (PtxSpan){file_number(arena, program, target.span.file), given->first, given->last};
    target.others = line_profile(arena, specimen->analysis, &target.span, &target.instructions);
    EACH (const PtxStatement, statement, program->statements)
        target.instructions += ptx_is_fetch(statement) && ptx_frame_is_in(statement->frame, target.in_ptx);
    PUSH(arena, *targets, target);
    return target.instructions || line_span_fail_without_code(kernel, &target.span, given->file, error);
}

bool targets_choose(Arena *arena, const Specimen *specimen, Targets *targets, Error *error)
{
    uint32_t none = 0;
    LineProfile whole = line_profile(arena, specimen->analysis, NULL, &none);
    if (!whole.lines.count)
        return fail(error, "%s: it has no line information; generate it with -lineinfo", specimen->costing->source);
    LineSpanList spans = specimen->costing->spans;
    if (!spans.count) {
        spans = line_profile_costliest(arena, &whole, COSTLIEST_LINES);
        add_fetch_lines(arena, specimen->values->flow->program, &spans);
    }
    EACH (const LineSpan, span, spans)
        if (!add_target(arena, specimen, span, targets, error))
            return false;
    return true;
}
