// Evaluates integer constant expressions, such as array sizes, through macros and named constants.
#include "source/syntax.h"

enum { LONGEST_EXPANSION = 256 };

typedef struct Evaluator {
    const Token *tokens[LONGEST_EXPANSION];
    int count, at, visited;
    bool failed;
} Evaluator;

bool macro_takes_arguments(const Syntax *syntax, const Name *name)
{
    const Token *first = &syntax->tokens.directives.items[name->macro];
    return name->macro && token_is(first, "(") && first[-1].offset + first[-1].size == first->offset;
}

Span directive_tail(const Syntax *syntax, uint32_t index)
{
    Span tail = {.begin = &syntax->tokens.directives.items[index]};
    for (tail.end = tail.begin; tail.end->kind != TOKEN_END && tail.end - tail.begin <= LONGEST_MACRO;)
        tail.end++;
    return tail;
}

Span macro_body(const Syntax *syntax, const Name *name)
{
    Span body = directive_tail(syntax, name->macro);
    if (macro_takes_arguments(syntax, name))
        body.begin = MIN(span_find(body, ")") + 1, body.end);
    return body;
}

// Macros are text, so they are expanded before precedence is applied.
static void expand(Evaluator *evaluator, const Syntax *syntax, Span span)
{
    for (const Token *at = span.begin; at < span.end && !evaluator->failed; at++) {
        const Name *name = at->name;
        if (++evaluator->visited > LONGEST_EXPANSION ||
            (name->macro && (name->is_ambiguous || macro_takes_arguments(syntax, name))))
            evaluator->failed = true;
        else if (name->macro)
            expand(evaluator, syntax, macro_body(syntax, name));
        else
            evaluator->tokens[evaluator->count++] = at;
    }
}

static bool take(Evaluator *evaluator, const char *text)
{
    bool found = evaluator->at < evaluator->count && token_is(evaluator->tokens[evaluator->at], text);
    evaluator->at += found;
    return found;
}

static int64_t give_up(Evaluator *evaluator)
{
    evaluator->failed = true;
    return 0;
}

static int64_t read_integer(Evaluator *evaluator, const char *text)
{
    char digits[80] = "", *end = NULL;
    for (size_t size = 0; *text && size + 1 < sizeof digits; text++)
        if (*text != '\'')
            digits[size++] = *text;
    bool is_binary = digits[1] == 'b' || digits[1] == 'B';
    uint64_t value = strtoull(digits + (is_binary ? 2 : 0), &end, is_binary ? 2 : 0);
    return value > INT64_MAX || end[strspn(end, "uUlLzZ")] ? give_up(evaluator) : (int64_t)value;
}

static int64_t read_binary(Evaluator *evaluator, int weakest);

static int64_t read_operand(Evaluator *evaluator)
{
    if (take(evaluator, "(")) {
        int64_t value = read_binary(evaluator, 1);
        return take(evaluator, ")") ? value : give_up(evaluator);
    }
    if (take(evaluator, "-"))
        return (int64_t)(0 - (uint64_t)read_operand(evaluator));
    if (evaluator->at == evaluator->count)
        return give_up(evaluator);
    const Token *token = evaluator->tokens[evaluator->at++];
    if (token->kind == TOKEN_NUMBER)
        return read_integer(evaluator, token->name->text);
    const Name *name = token->name;
    const Variable *variable = name->local || name->is_ambiguous ? name->local : name->global;
    return variable && variable->has_value ? variable->value : give_up(evaluator);
}

static int strength_of(const Token *token)
{
    static const char *const levels[] = {"|", "^", "&", "<< >>", "+ -", "* / %"};
    for (int i = 0; i < (int)COUNT_OF(levels); i++)
        if (token_in(token, levels[i]))
            return i + 1;
    return 0;
}

static int64_t apply(Evaluator *evaluator, char symbol, int64_t a, int64_t b)
{
    int64_t result = 0;
    switch (symbol) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '+': return __builtin_add_overflow(a, b, &result) ? give_up(evaluator) : result;
    case '-': return __builtin_sub_overflow(a, b, &result) ? give_up(evaluator) : result;
    case '*': return __builtin_mul_overflow(a, b, &result) ? give_up(evaluator) : result;
    case '/': return b > 0 ? a / b : give_up(evaluator);
    case '%': return b > 0 ? a % b : give_up(evaluator);
    case '<': return b >= 0 && b < 63 ? apply(evaluator, '*', a, INT64_C(1) << b) : give_up(evaluator);
    default: return b >= 0 && b < 63 ? a >> b : give_up(evaluator);
    }
}

static int64_t read_binary(Evaluator *evaluator, int weakest)
{
    int64_t value = read_operand(evaluator);
    while (evaluator->at < evaluator->count && strength_of(evaluator->tokens[evaluator->at]) >= weakest) {
        const Token *symbol = evaluator->tokens[evaluator->at++];
        value = apply(evaluator, symbol->name->text[0], value, read_binary(evaluator, strength_of(symbol) + 1));
    }
    return value;
}

bool constant_evaluate(const Syntax *syntax, Span span, int64_t *value)
{
    Evaluator evaluator = {0};
    expand(&evaluator, syntax, span);
    *value = read_binary(&evaluator, 1);
    return !evaluator.failed && evaluator.at == evaluator.count;
}
