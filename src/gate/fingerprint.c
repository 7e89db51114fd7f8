#include "gate/fingerprint.h"

#include <inttypes.h>

#include "source/token.h"

const char *fingerprint_line(Arena *arena, const char *line)
{
    if (!line)
        return "";
    Arena scratch = {0};
    Tokens tokens;
    tokens_read(&tokens, &scratch, string_bytes(line), 1);
    const char *fingerprint = arena_format(arena, "%016" PRIx64, tokens.line_hashes[1]);
    arena_free(&scratch);
    return fingerprint;
}
