// The tokens of C++ source, without preprocessing: macros are recorded, and the branches of an #if are all kept unless
// that would unbalance the brackets.
#pragma once

#include "base/bytes.h"
#include "base/list.h"
#include "base/map.h"

typedef enum TokenKind { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_SYMBOL } TokenKind;

// What the language and the toolkit say about a spelling.
typedef enum Role {
    ROLE_NONE,
    ROLE_KEYWORD,
    ROLE_QUALIFIER,
    ROLE_ATTRIBUTE, // takes arguments in parentheses, yet is no call
    ROLE_CLASS_KEY,
    ROLE_TYPE_WORD, // combines with others, as in `unsigned long`
    ROLE_CAST,
    ROLE_ASSIGNMENT,
    ROLE_STEP, // ++ and --
    ROLE_PURE_CALL,
    ROLE_ORDERED_CALL, // stores nothing, yet is never deleted: barriers, shuffles, clocks
} Role;

// One for each spelling in a file. Outside functions, scopes are not told apart: rival meanings make a name ambiguous.
typedef struct Name {
    const char *text;
    Role role;
    uint32_t mentions;
    uint32_t macro; // where its latest #define goes on after the name, in Tokens.directives; or 0
    bool is_ambiguous, is_volatile;
    const struct Type *type;
    struct Variable *global, *local; // `local` is whichever is in scope while a body is parsed
    struct Callee *callee;
} Name;

typedef struct Token {
    Name *name;
    const struct Token *partner; // of a matched bracket in code; pairs always nest
    uint32_t offset, size, line;
    uint32_t region, depth; // conditional directives before it; those open around it
    uint32_t unroll;        // where the count of a `#pragma unroll` just before it is, in Tokens.directives; or 0
    TokenKind kind;
} Token;
typedef LIST(Token) TokenList;

typedef struct Span {
    const Token *begin, *end;
} Span;

typedef struct TextExtent {
    uint32_t begin, end; // offsets in the text
} TextExtent;

// Both lists have TOKEN_PADDING end tokens on either side, so it is safe to peek. One also ends each directive.
enum { TOKEN_PADDING = 4 };
typedef struct Tokens {
    Map names;
    TokenList code, directives;
    LIST(TextExtent) comments;
    uint64_t *line_hashes; // by line number
} Tokens;

// In lexer.c. A zero byte must follow the text. No name has a role yet.
void tokens_read(Tokens *tokens, Arena *arena, Bytes text, uint32_t line_count);
Name *tokens_name(Tokens *tokens, const char *text, size_t size);

static inline bool token_is(const Token *token, const char *text)
{
    return token->name->text[0] == text[0] && !strcmp(token->name->text, text);
}

// `texts` is separated by spaces.
bool token_in(const Token *token, const char *texts);

// A word that could name a variable, function or type.
bool token_is_identifier(const Token *token);
bool token_looks_like_macro(const Token *token);
bool token_is_double(const Token *token);     // a literal, or a constant of the library such as M_PI
bool token_is_cast_to_float(const Token *at); // as in `(float)0.5` and `float(0.5)`, which the compiler folds

// Steps over a whole bracketed group.
static inline const Token *token_next(const Token *token)
{
    return (token->partner && token->partner > token ? token->partner : token) + 1;
}

static inline bool token_opens(const Token *token, const char *bracket)
{
    return token->partner && token_is(token, bracket);
}

static inline Span token_inside(const Token *bracket)
{
    return (Span){bracket + 1, bracket->partner};
}

static inline bool span_holds(Span span, const Token *token)
{
    return (uintptr_t)span.begin <= (uintptr_t)token && (uintptr_t)token < (uintptr_t)span.end;
}

// EACH_TOKEN (at, span) visits each token, also those inside brackets.
#define EACH_TOKEN(at, span) for (const Token *at = (span).begin; at && at < (span).end; at++) // NOLINT(*-parentheses)

// Past the template arguments that start here, or the token itself if there are none.
const Token *token_skip_angles(const Token *token);

// The first of `texts` outside brackets, or the end.
const Token *span_find(Span span, const char *texts);

// At the commas outside brackets and template arguments.
typedef LIST(Span) SpanList;
SpanList span_split(Arena *arena, Span list);

// The tokens with one space wherever the source has any.
const char *span_text(Arena *arena, Span span);
