// Cuts text into tokens, follows the directives, and pairs the brackets.
#include <ctype.h>

#include "base/text.h"
#include "source/token.h"

enum { LONGEST_RAW_DELIMITER = 16 };

typedef struct Conditional {
    int balance;     // of brackets, at the #if
    bool is_skipped; // the current branch
    bool is_inside_skipped;
} Conditional;

typedef struct Lexer {
    Tokens *tokens;
    Arena *arena;
    const char *begin, *at, *end; // a zero byte follows the text
    Text spelling;
    uint32_t line, region, unroll;
    int balance;
    const Name *tested; // by an #ifndef just before
    LIST(Conditional) conditionals;
} Lexer;

static const char *skip_continuations(const char *at)
{
    while (at[0] == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n')))
        at += at[1] == '\n' ? 2 : 3;
    return at;
}

static void move_to(Lexer *lexer, const char *to)
{
    for (; lexer->at < to; lexer->at++)
        lexer->line += *lexer->at == '\n';
}

static const char *step(const Lexer *lexer, const char *at)
{
    return at < lexer->end ? skip_continuations(at + 1) : at;
}

static const char *past(const Lexer *lexer, const char *at, const char *closer, size_t size)
{
    for (; (size_t)(lexer->end - at) >= size; at++)
        if (*at == *closer && !memcmp(at, closer, size))
            return at + size;
    return lexer->end;
}

static bool is_skipping(const Lexer *lexer)
{
    return lexer->conditionals.count && LAST(lexer->conditionals).is_skipped;
}

static const char *past_comment(Lexer *lexer, const char *start)
{
    const char *at = start[1] == '*' ? past(lexer, start + 2, "*/", 2) : start;
    while (start[1] == '/' && at < lexer->end && *at != '\n')
        at = step(lexer, at);
    if (!is_skipping(lexer))
        PUSH(lexer->arena, lexer->tokens->comments,
             (TextExtent){(uint32_t)(start - lexer->begin), (uint32_t)(at - lexer->begin)});
    return skip_continuations(at);
}

// Stops at a token or at the end of the line.
static void skip_space(Lexer *lexer)
{
    const char *at = skip_continuations(lexer->at);
    while (at < lexer->end && *at != '\n') {
        if (at[0] == '/' && (at[1] == '*' || at[1] == '/'))
            at = past_comment(lexer, at);
        else if ((uint8_t)*at <= ' ')
            at = step(lexer, at);
        else
            break;
    }
    move_to(lexer, at);
}

static const char *past_number(const Lexer *lexer, const char *at)
{
    char last = 0;
    while (is_word_byte(*at) || *at == '.' || (*at == '\'' && is_word_byte(at[1])) ||
           ((*at == '+' || *at == '-') && last && strchr("eEpP", last))) {
        last = *at;
        at = step(lexer, at);
    }
    return at;
}

// A quote left open ends with its line.
static const char *past_quoted(const Lexer *lexer, const char *at)
{
    char quote = *at;
    for (at = step(lexer, at); at < lexer->end && *at != '\n'; at = step(lexer, at)) {
        if (*at == quote)
            return at + 1;
        if (*at == '\\')
            at = step(lexer, at);
    }
    return at;
}

static const char *past_raw_string(const Lexer *lexer, const char *quote)
{
    char closer[LONGEST_RAW_DELIMITER + 2] = ")";
    for (size_t i = 1; i < sizeof closer && (uint8_t)quote[i] > ' '; i++) {
        closer[i] = quote[i];
        if (quote[i] == '(') {
            closer[i] = '"';
            return past(lexer, quote + i, closer, i + 1);
        }
    }
    return past_quoted(lexer, quote);
}

static const char *past_symbol(const char *at)
{
    static const char symbols[][4] = {"<<<", "<<=", ">>=", "<=>", "...", "::", "->", "++", "--",
                                      "<<",  ">>",  "<=",  ">=",  "==",  "!=", "&&", "||", "+=",
                                      "-=",  "*=",  "/=",  "%=",  "&=",  "|=", "^=", "##"};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (symbols[i][0] == at[0] && symbols[i][1] == at[1] && (!symbols[i][2] || symbols[i][2] == at[2]))
            return at + strlen(symbols[i]);
    return at + 1;
}

static const char *past_token(const Lexer *lexer, TokenKind *kind)
{
    const char *at = lexer->at;
    *kind = TOKEN_NUMBER;
    if (isdigit((uint8_t)at[0]) || (at[0] == '.' && isdigit((uint8_t)at[1])))
        return past_number(lexer, at);
    while (is_word_byte(*at))
        at = step(lexer, at);
    size_t size = (size_t)(at - lexer->at);
    *kind = TOKEN_STRING;
    if ((*at == '"' || *at == '\'') && size <= 3 && strspn(lexer->at, "LuU8R") == size)
        return size && at[-1] == 'R' ? past_raw_string(lexer, at) : past_quoted(lexer, at);
    *kind = size ? TOKEN_WORD : TOKEN_SYMBOL;
    return size ? at : past_symbol(at);
}

// Without its line continuations.
static Name *spell(Lexer *lexer, const char *end)
{
    size_t size = (size_t)(end - lexer->at);
    if (!memchr(lexer->at, '\n', size))
        return tokens_name(lexer->tokens, lexer->at, size);
    lexer->spelling.size = 0;
    for (const char *at = lexer->at; at < end; at = step(lexer, at))
        if (*at != '\r')
            text_add_bytes(&lexer->spelling, at, 1);
    return tokens_name(lexer->tokens, lexer->spelling.data, lexer->spelling.size);
}

static Token read_token(Lexer *lexer)
{
    Token token = {.line = lexer->line, .region = lexer->region, .depth = lexer->conditionals.count};
    const char *end = past_token(lexer, &token.kind);
    token.offset = (uint32_t)(lexer->at - lexer->begin);
    token.size = (uint32_t)(end - lexer->at);
    token.name = spell(lexer, end);
    token.name->mentions++;
    uint64_t *hash = &lexer->tokens->line_hashes[token.line];
    *hash = hash_bytes(token.name->text, strlen(token.name->text), *hash) | 1;
    move_to(lexer, end);
    return token;
}

static void add_ends(Lexer *lexer, TokenList *list, int count)
{
    Token end = {.name = tokens_name(lexer->tokens, "", 0), .line = lexer->line};
    while (count--)
        PUSH(lexer->arena, *list, end);
}

static void follow_conditional(Lexer *lexer, const Token *word)
{
    lexer->region++;
    if (token_in(word, "if ifdef ifndef")) {
        Conditional opened = {.balance = lexer->balance, .is_inside_skipped = is_skipping(lexer)};
        PUSH(lexer->arena, lexer->conditionals, opened);
    }
    if (!lexer->conditionals.count)
        return;
    Conditional *open = &LAST(lexer->conditionals);
    bool is_false = token_is(word + 1, "0") && word[2].kind == TOKEN_END;
    open->is_skipped = open->is_inside_skipped || is_false || open->balance != lexer->balance;
    lexer->conditionals.count -= token_is(word, "endif");
}

static void read_directive(Lexer *lexer)
{
    TokenList *list = &lexer->tokens->directives;
    uint32_t first = list->count;
    for (; lexer->at < lexer->end && *lexer->at != '\n'; skip_space(lexer))
        PUSH(lexer->arena, *list, read_token(lexer));
    add_ends(lexer, list, 1);
    const Token *word = &list->items[first + 1];
    if (token_in(word, "if ifdef ifndef elif elifdef elifndef else endif")) {
        follow_conditional(lexer, word);
    } else if (!is_skipping(lexer) && token_is(word, "define") && word[1].kind == TOKEN_WORD) {
        Name *name = word[1].name;
        name->is_ambiguous |= name->macro || name == lexer->tested; // a default, which -D may replace
        name->macro = first + 3;
    } else if (!is_skipping(lexer) && token_is(word, "pragma") && token_is(word + 1, "unroll")) {
        lexer->unroll = first + 3;
    }
    lexer->tested = token_is(word, "ifndef") ? word[1].name : NULL;
}

// 1 to 3 for an opening bracket, their negatives for the closing ones, else 0.
static int bracket_of(const Token *token)
{
    static const char brackets[] = "}]) ([{";
    const char *found = token->kind == TOKEN_SYMBOL ? strchr(brackets, token->name->text[0]) : NULL;
    return found ? (int)(found - brackets) - 3 : 0;
}

static void read_code(Lexer *lexer)
{
    Token token = read_token(lexer);
    if (is_skipping(lexer))
        return;
    token.unroll = lexer->unroll;
    lexer->unroll = 0;
    lexer->balance += COMPARE(bracket_of(&token), 0);
    PUSH(lexer->arena, lexer->tokens->code, token);
}

// A closing brace abandons any parentheses left open, so that damage stays within a block.
static void pair_brackets(Arena *arena, TokenList code)
{
    LIST(Token *) open = {0};
    EACH (Token, token, code) {
        int bracket = bracket_of(token);
        if (bracket > 0)
            PUSH(arena, open, token);
        while (token_is(token, "}") && open.count && !token_is(LAST(open), "{"))
            open.count--;
        if (bracket < 0 && open.count && bracket_of(LAST(open)) == -bracket) {
            token->partner = LAST(open);
            open.items[--open.count]->partner = token;
        }
    }
}

void tokens_read(Tokens *tokens, Arena *arena, Bytes text, uint32_t line_count)
{
    *tokens = (Tokens){.names = {.arena = arena}, .line_hashes = NEW_ARRAY(arena, uint64_t, line_count + 2)};
    const char *begin = (const char *)text.data;
    Lexer lexer = {.tokens = tokens, .arena = arena, .begin = begin, .end = begin + text.size, .line = 1};
    lexer.at = begin + bom_size(text);
    lexer.spelling.arena = arena;

    add_ends(&lexer, &tokens->code, TOKEN_PADDING);
    add_ends(&lexer, &tokens->directives, TOKEN_PADDING);
    for (skip_space(&lexer); lexer.at < lexer.end; skip_space(&lexer)) {
        if (*lexer.at == '\n')
            move_to(&lexer, lexer.at + 1);
        else if (*lexer.at == '#')
            read_directive(&lexer);
        else
            read_code(&lexer);
    }
    add_ends(&lexer, &tokens->code, TOKEN_PADDING);
    add_ends(&lexer, &tokens->directives, TOKEN_PADDING);
    pair_brackets(arena, tokens->code);
}
