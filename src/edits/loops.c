#include "edits/loops.h"

enum { DEEPEST_NEST = 16, LONGEST_BODY = 4096, LONGEST_INDEX = 64 };

static const SourceLoop *innermost_loop(const ParsedFunction *function, uint32_t line)
{
    const SourceLoop *innermost = NULL;
    EACH (const SourceLoop, loop, function->outline.loops)
        if (loop->line <= line && line <= loop->last_line)
            innermost = loop;
    return innermost;
}

// Loops that start on one line cannot be told apart, and share its jump.
static const CodeLine *jump_of(const Proposer *proposer, const ParsedFunction *function, const SourceLoop *loop)
{
    EACH (CodeLine *, at, proposer->facts->loops) {
        const CodeLine *line = *at;
        if (line->line >= loop->line && line->line <= loop->last_line &&
            code_at_line(proposer->code, line).function == function &&
            (line->line == loop->line || innermost_loop(function, line->line) == loop))
            return line;
    }
    return NULL;
}

CodeLoopList loops_around(const Proposer *proposer, const Passage *passage)
{
    CodeLoopList loops = {0};
    const ParsedFunction *function = passage->function;
    for (uint32_t i = 0; function && i < function->loops.count && loops.count < DEEPEST_NEST; i++) {
        const SourceLoop *outline = &function->outline.loops.items[i];
        Span span = function->loops.items[i].span;
        if (outline->line > passage->span.end[-1].line || outline->last_line < passage->span.end[-1].line)
            continue;
        Span header = token_opens(span.begin + 1, "(") ? token_inside(span.begin + 1) : (Span){span.end, span.end};
        PUSH(proposer->scratch, loops,
             (CodeLoop){passage_part(passage, span), outline, header, jump_of(proposer, function, outline)});
    }
    return loops;
}

// `_Pragma("unroll 1")`, or a macro for it, right before the keyword. Empty if there is none.
static Span operator_before(const Proposer *proposer, const CodeLoop *loop, const char **text)
{
    const Token *keyword = loop->whole.span.begin, *last = keyword - 1;
    Span span = {token_is(last, ")") && last->partner ? last->partner - 1 : last, keyword};
    if (token_is(span.begin, "_Pragma") || code_macro(proposer->code, span.begin)) {
        Passage found = code_find(proposer->code, passage_part(&loop->whole, span), "_Pragma");
        *text = found.file && token_is(found.span.end, "(") ? found.span.end[1].name->text : "";
        if (strstr(*text, "unroll") || (found.file && strcasestr(span.begin->name->text, "unroll")))
            return span;
    }
    return (Span){0};
}

int loop_unrolling(const Proposer *proposer, const CodeLoop *loop)
{
    const char *text = "";
    if (loop->outline->unroll || !operator_before(proposer, loop, &text).begin)
        return loop->outline->unroll;
    long count = strtol(text + strcspn(text, "0123456789"), NULL, 10);
    return count > 0 && count <= INT32_MAX ? (int)count : strcmp(text, "\"unroll\"") != 0 ? 1 : -1;
}

int64_t loop_bound(const Proposer *proposer, const CodeLoop *loop)
{
    Span rest = loop->header;
    int64_t most = 0, value = 0;
    for (int part = 0; part < 2 && rest.begin < rest.end; part++) {
        const Token *end = span_find(rest, ";"), *sign = span_find((Span){rest.begin, end}, "= < <= !=");
        if (sign < end && code_evaluate(proposer->code, passage_part(&loop->whole, (Span){sign + 1, end}), &value))
            most = MAX(most, value);
        rest.begin = end + 1;
    }
    return most;
}

static bool is_counted(const CodeLoop *loop, const Token *bracket)
{
    for (const Token *at = bracket; at - bracket < LONGEST_INDEX && at < bracket->partner; at++)
        if (token_is(at, loop->outline->counter))
            return true;
    return false;
}

MeaningList loop_subscripted(const Proposer *proposer, const CodeLoop *loop)
{
    MeaningList variables = {0};
    Span span = loop->whole.span;
    for (const Token *at = span.begin; loop->outline->counter && at < span.end && at - span.begin < LONGEST_BODY;
         at++) {
        const Meaning *variable = code_variable(proposer->code, &loop->whole, at);
        bool is_indexed = false;
        for (const Token *bracket = at + 1; variable && token_opens(bracket, "[") && bracket - at < LONGEST_INDEX;
             bracket = token_next(bracket))
            is_indexed |= is_counted(loop, bracket);
        if (is_indexed)
            PUSH(proposer->scratch, variables, variable);
    }
    return variables;
}

bool loop_indexes_array(const Proposer *proposer, const CodeLoop *loop)
{
    MeaningList variables = loop_subscripted(proposer, loop);
    EACH (const Meaning *, meaning, variables) {
        const SourceVariable *variable = &(*meaning)->is.variable->outline;
        if ((*meaning)->function && variable->is_array && !variable->is_shared && !variable->is_static)
            return true;
    }
    return false;
}

Place loop_place(const CodeLoop *loop)
{
    return (Place){loop->whole.file->path, loop->outline->line};
}

// A file that starts its pragmas in the first column keeps to that.
static bool indents_pragmas(const File *file)
{
    EACH (const Token, at, file->syntax->tokens.directives)
        if (token_is(at, "#") && token_is(at + 1, "pragma") && token_is(at + 2, "unroll"))
            return blanks_before(file, at->offset) < at->offset;
    return true;
}

static void add_pragma(Proposer *proposer, const File *file, const Token *keyword, const char *words)
{
    if (!starts_line(file, keyword->offset)) {
        token_before(proposer, file, keyword, SAY("_Pragma(\"%s\") ", words));
        return;
    }
    uint32_t start = blanks_before(file, keyword->offset);
    int indent = indents_pragmas(file) ? (int)(keyword->offset - start) : 0;
    token_bytes(proposer, file, (TextExtent){start, start},
                SAY("%.*s#pragma %s%s", indent, file->text + start, words, file->line_end));
}

void token_unroll(Proposer *proposer, const CodeLoop *loop, int count)
{
    const File *file = loop->whole.file;
    const Token *keyword = loop->whole.span.begin;
    const char *words = count > 0 ? SAY("unroll %d", count) : "unroll", *old = "";
    if (count == loop_unrolling(proposer, loop))
        return;
    Span span = keyword->unroll ? directive_tail(file->syntax, keyword->unroll) : operator_before(proposer, loop, &old);
    if (keyword->unroll)
        span.begin -= 3; // to the #
    if (!span.begin)
        add_pragma(proposer, file, keyword, words);
    else if (!count)
        token_out(proposer, file, span);
    else if (keyword->unroll)
        token_over(proposer, file, (Span){span.begin + 2, span.end}, words);
    else
        token_over(proposer, file, span, SAY("_Pragma(\"%s\")", words));
}
