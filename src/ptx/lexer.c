#include "ptx/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_blanks(const char *at)
{
    for (;;) {
        if (isspace((unsigned char)*at)) {
            at++;
        } else if (at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else {
            return at;
        }
    }
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || (character && strchr("_$%.", character));
}

static const char *token_end(const char *at)
{
    if (*at == '"') {
        for (at++; *at && *at != '"'; at++)
            at += at[0] == '\\' && at[1];
        return at + (*at != 0);
    }
    if (!is_word_character(*at))
        return at + (*at != 0);
    while (is_word_character(*at) || (at[0] == ':' && at[1] == ':'))
        at += *at == ':' ? 2 : 1;
    return at;
}

PtxToken ptx_peek(const PtxLexer *lexer)
{
    const char *start = skip_blanks(lexer->text + lexer->at);
    return (PtxToken){start, (uint32_t)(start - lexer->text), (uint32_t)(token_end(start) - lexer->text)};
}

PtxToken ptx_next(PtxLexer *lexer)
{
    PtxToken token = ptx_peek(lexer);
    lexer->at = token.end;
    return token;
}

bool ptx_accept(PtxLexer *lexer, const char *text)
{
    PtxToken token = ptx_peek(lexer);
    bool is_next = ptx_token_is(token, text);
    lexer->at = is_next ? token.end : token.start;
    return is_next;
}

uint32_t ptx_accept_number(PtxLexer *lexer)
{
    return isdigit((unsigned char)*ptx_peek(lexer).text) ? (uint32_t)strtoul(ptx_next(lexer).text, NULL, 10) : 0;
}

bool ptx_token_is(PtxToken token, const char *text)
{
    return ptx_token_size(token) == strlen(text) && !memcmp(token.text, text, ptx_token_size(token));
}

bool ptx_token_is_name(PtxToken token)
{
    return is_word_character(*token.text) && *token.text != '.' && !isdigit((unsigned char)*token.text);
}
