#include "binary/globs.h"

#include <fnmatch.h>

#include "base/list.h"
#include "base/text.h"
#include "binary/names.h"

// Where the bracket opens that the first `size` characters end with; `size` if they end otherwise.
static size_t before_brackets(const char *name, size_t size, char open, char close)
{
    int depth = 0;
    for (size_t i = size; i > 0 && name[size - 1] == close; i--) {
        depth += (name[i - 1] == close) - (name[i - 1] == open);
        if (!depth)
            return i - 1;
    }
    return size;
}

// A blank after a wildcard stays, or "* 32>" would match "<132>".
static const char *without_blanks(Arena *arena, const char *text, bool is_glob)
{
    char *copy = arena_string(arena, text), *end = copy;
    for (const char *at = text; *at; at++)
        if (*at != ' ' || (is_glob && at > text && at[-1] == '*'))
            *end++ = *at;
    *end = '\0';
    return copy;
}

const char *glob_for_instance(Arena *arena, const char *mangled_name)
{
    const char *name = name_demangle(arena, mangled_name);
    size_t with_arguments = before_brackets(name, strlen(name), '(', ')');
    size_t qualified = before_brackets(name, with_arguments, '<', '>');
    return arena_format(arena, "%s%.*s", name_bare(arena, name), (int)(with_arguments - qualified), name + qualified);
}

static bool splits_word(const char *text, const char *at)
{
    return at > text && is_word_byte(at[-1]) && is_word_byte(at[0]);
}

// "..." stands for whole words, so that "...32..." is not found in "132". Only at the pattern's ends, where a column's
// width has cut it, may it stand for part of one.
static bool matches_elided(const char *pattern, const char *text)
{
    const char *at = text, *end = text + strlen(text);
    for (const char *piece = pattern, *next = NULL; *piece; piece = next) {
        const char *dots = strstr(piece, "...");
        size_t size = dots ? (size_t)(dots - piece) : strlen(piece);
        next = piece + size + strspn(piece + size, ".");
        bool is_first = piece == pattern, is_cut_before = at == text, is_cut_after = dots && !*next;
        for (;; at++) {
            if (size > (size_t)(end - at))
                return false;
            at = is_first ? at : dots ? memmem(at, (size_t)(end - at), piece, size) : end - size;
            if (!at)
                return false;
            if (!memcmp(at, piece, size) && (is_cut_before || !splits_word(text, at)) &&
                (is_cut_after || !splits_word(text, at + size)))
                break;
            if (is_first)
                return false;
        }
        at += size;
    }
    return at == end || ends_with(pattern, "...");
}

NameForms name_forms(Arena *arena, const char *name)
{
    const char *plain = name_plain(arena, name);
    return (NameForms){name_without_parameters(arena, name), name_without_parameters(arena, plain), name, plain};
}

bool elision_matches(const char *pattern, const NameForms *forms)
{
    return matches_elided(pattern, forms->plain) || matches_elided(pattern, forms->qualified) ||
           matches_elided(pattern, forms->plain_signature) || matches_elided(pattern, forms->signature);
}

static bool matches_name(Arena *arena, const char *glob, const char *mangled_name)
{
    const char *name = name_demangle(arena, mangled_name), *tight = without_blanks(arena, glob, true);
    const char *bare = name_bare(arena, name);
    NameForms spellings = name_forms(arena, name);
    if (elision_matches(glob, &spellings))
        return true;
    size_t with_arguments = before_brackets(name, strlen(name), '(', ')');
    size_t qualified = before_brackets(name, with_arguments, '<', '>');
    const char *forms[] = {mangled_name,
                           name,
                           bare,
                           arena_copy(arena, name, with_arguments),
                           arena_copy(arena, name, qualified),
                           glob_for_instance(arena, mangled_name)};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (!fnmatch(glob, forms[i], 0) || !fnmatch(tight, without_blanks(arena, forms[i], false), 0))
            return true;
    return false;
}

// Cuts off a title's " (sm_90)", and the " #2" of kernels that have the very same name.
static void trim_title(char *title)
{
    static const char *const endings[] = {" (sm_", " (device function, ", " #"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *ending = strstr(title, endings[i]);
        if (ending)
            *ending = '\0';
    }
}

bool glob_matches_kernel(const char *glob, const char *mangled_name)
{
    Arena arena = {0};
    char *pattern = arena_string(&arena, glob);
    trim_title(pattern);
    const char *tag = strrchr(pattern, '@');
    bool has_tag = tag && (tag == pattern || tag[-1] == ' ');
    bool found = !strcmp(glob, mangled_name) ||
                 (has_tag ? !strcmp(tag, name_tag(&arena, mangled_name)) : matches_name(&arena, pattern, mangled_name));
    arena_free(&arena);
    return found;
}
