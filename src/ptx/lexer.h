// Splits PTX into words, strings and single marks.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct PtxToken {
    const char *text;
    uint32_t start, end; // equal at the end of the text
} PtxToken;

typedef struct PtxLexer {
    const char *text; // a zero byte ends it
    uint32_t at;
} PtxLexer;

PtxToken ptx_next(PtxLexer *lexer);
PtxToken ptx_peek(const PtxLexer *lexer);
bool ptx_accept(PtxLexer *lexer, const char *text);

// 0 if the next token is no decimal number, which is then left.
uint32_t ptx_accept_number(PtxLexer *lexer);

bool ptx_token_is(PtxToken token, const char *text);
bool ptx_token_is_name(PtxToken token);

static inline uint32_t ptx_token_size(PtxToken token)
{
    return token.end - token.start;
}
