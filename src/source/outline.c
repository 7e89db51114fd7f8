// Runs the passes over a file, indexes what they found by line, and answers questions about a line's text.
#include <ctype.h>

#include "source/syntax.h"

enum { MACRO_SEARCH_BUDGET = 64, LONGEST_INDEX = 256 };

static LineFate fate_of(const Function *function, const Step *step)
{
    if (step->is_inert)
        return LINE_NO_CODE;
    return function->is_unneeded ? LINE_DEAD
           : step->is_live       ? LINE_LIVE
           : function->is_unsure ? LINE_UNKNOWN
                                 : LINE_DEAD;
}

static void widen(Span *span, Span more)
{
    *span = span->begin ? (Span){MIN(span->begin, more.begin), MAX(span->end, more.end)} : more;
}

static void index_function(Syntax *syntax, Function *function)
{
    function->outline.body_line = function->body.begin[-1].line;
    Line *lines = syntax->lines;
    uint32_t first = function->name->line;
    for (uint32_t line = function->span.begin->line; line <= function->outline.last_line; line++)
        lines[line].function = lines[line].function ? lines[line].function : function;
    for (uint32_t line = first; line <= function->outline.body_line; line++)
        if (lines[line].fate == LINE_UNKNOWN)
            lines[line].fate = function->is_unneeded ? LINE_DEAD : LINE_LIVE;
}

// The steps on a line replace whatever was assumed about it.
static void index_steps(Syntax *syntax, const Function *function, bool *has_step)
{
    EACH (Step, step, function->steps) {
        for (const Token *at = step->span.begin; at && at < step->span.end; at++) {
            Line *line = &syntax->lines[at->line];
            line->fate = has_step[at->line] ? MAX(line->fate, fate_of(function, step)) : fate_of(function, step);
            has_step[at->line] = true;
            widen(&line->statement, step->span);
            if (token_opens(at, "{") && token_in(at->partner - 1, "; }") && step->is_opaque)
                at = at->partner - 1; // a lambda's body has steps of its own
        }
    }
}

static void index_lines(Syntax *syntax)
{
    syntax->lines = NEW_ARRAY(syntax->arena, Line, syntax->line_count + 2);
    EACH (Token, token, syntax->tokens.code) {
        if (token->kind == TOKEN_END)
            continue;
        widen(&syntax->lines[token->line].statement, (Span){token, token + 1});
        if (!token_in(token, "{ } ) ; else do"))
            syntax->lines[token->line].fate = LINE_UNKNOWN;
    }
    bool *has_step = NEW_ARRAY(syntax->arena, bool, syntax->line_count + 2);
    EACH (Function, function, syntax->functions)
        index_function(syntax, function);
    EACH (Function, function, syntax->functions)
        index_steps(syntax, function, has_step);
}

void syntax_parse(Syntax *syntax, Arena *arena, Bytes text, uint32_t line_count)
{
    *syntax = (Syntax){.arena = arena, .line_count = line_count};
    tokens_read(&syntax->tokens, arena, text, line_count);
    TokenList code = syntax->tokens.code;
    scope_parse(syntax, (Span){code.items + TOKEN_PADDING, code.items + code.count - TOKEN_PADDING}, NULL);
    syntax->is_in_bodies = true;
    EACH (Function, function, syntax->functions)
        body_parse(syntax, function);
    liveness_solve(syntax);
    index_lines(syntax);
}

const Line *source_line_syntax(const SourceFile *file, uint32_t line)
{
    static const Line none = {.fate = LINE_UNKNOWN};
    return source_line(file, line) ? &source_syntax(file)->lines[line] : &none;
}

const SourceFunction *source_function_at(const SourceFile *file, uint32_t line)
{
    const Function *function = source_line_syntax(file, line)->function;
    return function ? &function->outline : NULL;
}

const SourceLoop *source_loop_at(const SourceFile *file, uint32_t line)
{
    const SourceFunction *function = source_function_at(file, line);
    const SourceLoop *innermost = NULL;
    if (function)
        EACH (SourceLoop, loop, function->loops)
            if (loop->line <= line && line <= loop->last_line)
                innermost = loop;
    return innermost;
}

static bool span_mentions(Span span, const char *identifier)
{
    for (const Token *at = span.begin; at != span.end; at++)
        if (at->kind == TOKEN_WORD && token_is(at, identifier))
            return true;
    return false;
}

bool source_mentions(const SourceFile *file, uint32_t line, const char *identifier)
{
    return span_mentions(source_line_syntax(file, line)->statement, identifier);
}

bool source_function_mentions(const SourceFile *file, const SourceFunction *function, const char *identifier)
{
    return file && function && span_mentions(((const Function *)function)->span, identifier);
}

const SourceVariable *source_global(const SourceFile *file, const char *name)
{
    const Name *found = file ? map_get(&source_syntax(file)->tokens.names, name, strlen(name)) : NULL;
    return found && found->global && found->global->token && !found->is_ambiguous ? &found->global->outline : NULL;
}

bool token_is_double(const Token *token)
{
    const char *text = token->name->text;
    if (token->kind != TOKEN_NUMBER)
        return !token->name->macro &&
               token_in(token, "M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_E M_LOG2E M_LOG10E "
                               "M_LN2 M_LN10 M_SQRT2 M_SQRT1_2 CUDART_PI DBL_EPSILON DBL_MAX DBL_MIN");
    bool is_hexadecimal = text[1] == 'x' || text[1] == 'X';
    return is_hexadecimal ? strpbrk(text, "pP") && isdigit((uint8_t)text[strlen(text) - 1])
                          : strpbrk(text, ".eE") && !text[strspn(text, "0123456789.eE+-'")];
}

bool token_is_cast_to_float(const Token *at)
{
    return (token_is(at - 1, ")") && token_is(at - 2, "float")) ||
           (token_is(at - 1, "(") && token_is(at + 1, ")") && token_is(at - 2 - token_is(at - 2, ">"), "float"));
}

static const Token *find_double(const Syntax *syntax, Span span, int *budget)
{
    for (const Token *at = span.begin; at != span.end; at++) {
        if (token_is_cast_to_float(at))
            continue;
        if (token_is_double(at) ||
            (at->name->macro && --*budget > 0 && find_double(syntax, macro_body(syntax, at->name), budget)))
            return at;
    }
    return NULL;
}

const char *source_double_literal(const SourceFile *file, uint32_t line)
{
    int budget = MACRO_SEARCH_BUDGET;
    const Token *found = find_double(source_syntax(file), source_line_syntax(file, line)->statement, &budget);
    return found ? found->name->text : NULL;
}

// The latest variable of that name declared before the token, whatever its scope.
static const Variable *find_variable(const Function *function, const Token *token)
{
    const Variable *found = token->name->global;
    if (function)
        EACH (Variable *, local, function->locals)
            if ((*local)->token->name == token->name && (*local)->token <= token)
                found = *local;
    return found;
}

static bool is_constant(const Syntax *syntax, const Function *function, Span span, int *budget)
{
    for (const Token *at = span.begin; at < span.end; at++) {
        if (!token_is_identifier(at) || at->name->type || token_is(at + 1, "::"))
            continue;
        const Variable *variable = find_variable(function, at);
        if (at->name->macro ? --*budget < 0 || !is_constant(syntax, function, macro_body(syntax, at->name), budget)
            : variable      ? !variable->is_constant
                            : !token_looks_like_macro(at))
            return false;
    }
    return true;
}

static bool is_written(Span operand, const Token *limit)
{
    const Token *after = operand.end;
    while (after + 1 < limit && token_in(after, ". ["))
        after = token_is(after, ".") ? after + 2 : token_next(after);
    return after->name->role == ROLE_ASSIGNMENT || after->name->role == ROLE_STEP ||
           operand.begin[-1].name->role == ROLE_STEP;
}

SubscriptList source_subscripts(Arena *arena, const SourceFile *file, uint32_t line)
{
    const Line *found = source_line_syntax(file, line);
    SubscriptList list = {0};
    for (const Token *at = found->statement.begin; at != found->statement.end; at++) {
        if (!token_opens(at, "[") || !(token_is_identifier(at - 1) || token_is(at - 1, ")")))
            continue;
        Span operand = {operand_begin(found->statement.begin, at), at};
        const Token *root = operand_root(operand);
        while (token_opens(operand.end, "["))
            operand.end = token_next(operand.end);
        const Variable *variable = root ? find_variable(found->function, root) : NULL;
        if (!root || (variable && variable->token == root) || operand.end - at > LONGEST_INDEX)
            continue; // a declaration's brackets are no subscript
        Span index = {at + 1, operand.end - 1};
        int budget = MACRO_SEARCH_BUDGET;
        PUSH(arena, list,
             (Subscript){root->name->text, span_text(arena, index),
                         is_constant(source_syntax(file), found->function, index, &budget),
                         is_written(operand, found->statement.end)});
    }
    return list;
}
