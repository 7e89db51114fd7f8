#include "input/tile.h"

#include "base/file.h"
#include "input/project.h"
#include "source/source.h"
#include "source/syntax.h"

#define TILE_KERNEL "__tile_global__"

typedef struct TileKernels {
    Arena *arena;
    StringList certain, guarded;
} TileKernels;

// The first name before a parenthesis that is no attribute's.
static const char *declared_name(const Token *token)
{
    for (; token->kind != TOKEN_END && !token_is(token, ";") && !token_is(token, "{"); token++)
        if (token->kind == TOKEN_WORD && token_is(token + 1, "(") && token->name->role != ROLE_ATTRIBUTE)
            return token->name->text;
    return NULL;
}

// Unless the build is known to have tile code, one under an #if may not be built at all.
static void scan(TileKernels *found, const char *path, bool is_built)
{
    Arena *arena = found->arena;
    Bytes text;
    Error ignored;
    if (!file_map(path, &text, &ignored))
        return;
    if (text.size && memmem(text.data, text.size, TILE_KERNEL, strlen(TILE_KERNEL))) {
        Sources *sources = sources_new();
        const SourceFile *file = sources_add_text(sources, (const char *)text.data, text.size);
        TokenList code = file ? source_syntax(file)->tokens.code : (TokenList){0};
        bool has_names = false;
        EACH (const Token, token, code) {
            const char *name = token->kind == TOKEN_WORD && token_is(token, TILE_KERNEL) ? declared_name(token) : NULL;
            has_names |= name != NULL;
            if (name)
                strings_add_once(arena, token->depth && !is_built ? &found->guarded : &found->certain,
                                 arena_format(arena, "tile kernel %s", name));
        }
        if (!has_names && is_built) // a macro declares them
            strings_add_once(arena, &found->guarded,
                             arena_format(arena, "any tile kernels that come from %s", path_base(path)));
        sources_free(sources);
    }
    file_unmap(text);
}

// Those that may not be built fail no gate.
void tile_omit_kernels(Arena *arena, Collection *collection, Checkout checkout)
{
    static const char *const why = "as nvcc puts tile kernels in no ordinary cubin; build a cubin with `nvcc "
                                   "--enable-tile --tilecubin -lineinfo`, or an object, and give cuwhy that";
    TileKernels found = {.arena = arena};
    EACH (const CodeUnit, unit, collection->units) {
        if (unit->kind == UNIT_OF_SOURCE)
            scan(&found, checkout_path(arena, checkout, unit->source), unit->tile_files.count);
        EACH (const char *const, file, unit->tile_files)
            scan(&found, *file, true);
    }
    if (found.certain.count)
        PUSH(arena, collection->omissions, (Omission){found.certain, why, false});
    if (found.guarded.count)
        PUSH(arena, collection->notices,
             arena_format(arena, "%s: skipped %s, %s.", collection->path, project_name_files(arena, found.guarded),
                          why));
}
