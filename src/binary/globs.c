#include "binary/globs.h"

#include <fnmatch.h>

#include "base/list.h"
#include "base/text.h"
#include "binary/elision.h"
#include "binary/names.h"
#include "binary/plain_name.h"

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
        if (*at != ' ' || (is_glob && at > text && at[-1] == '*' && (at == text + 1 || at[-2] != '\\')))
            *end++ = *at;
    *end = '\0';
    return copy;
}

// Whether the stars at `at` end a type in a list, as in "k<float*, int>".
static bool is_pointer(const char *pattern, const char *at)
{
    const char *word = at, *after = at + strspn(at, "*");
    while (word > pattern && is_word_byte(word[-1]))
        word--;
    bool follows_type = word < at ? !isdigit((unsigned char)*word) : at > pattern && at[-1] == '>';
    return follows_type && *after && (strchr(",>)&", *after) || starts_with(after, " const"));
}

static const char *with_pointers_escaped(Arena *arena, const char *pattern)
{
    Text glob = {.arena = arena};
    bool is_literal = false;
    for (const char *at = pattern; *at; at++) {
        is_literal = *at == '*' && (is_literal || is_pointer(pattern, at));
        text_add(&glob, is_literal ? "\\" : "");
        text_add_bytes(&glob, at, 1);
    }
    return text_string(&glob);
}

static bool matches_elided(Arena *arena, const char *pattern, const char *name)
{
    return elision_matches(pattern, name) || elision_matches(pattern, name_without_parameters(arena, name));
}

static bool matches_name(Arena *arena, const char *pattern, const char *mangled_name)
{
    const char *name = name_demangle(arena, mangled_name);
    bool is_from_root = starts_with(pattern, "::");
    pattern += is_from_root ? strlen("::") : 0;
    if (matches_elided(arena, pattern, name) ||
        (!is_from_root && matches_elided(arena, pattern, name_plain(arena, name))))
        return true;
    const char *glob = with_pointers_escaped(arena, pattern), *tight = without_blanks(arena, glob, true);
    if (is_from_root)
        return !fnmatch(glob, name_without_parameters(arena, name), 0);
    size_t with_arguments = before_brackets(name, strlen(name), '(', ')');
    size_t qualified = before_brackets(name, with_arguments, '<', '>');
    const char *bare = name_bare(arena, name);
    const char *forms[] = {mangled_name,
                           name,
                           bare,
                           arena_copy(arena, name, with_arguments),
                           arena_copy(arena, name, qualified),
                           arena_format(arena, "%s%.*s", bare, (int)(with_arguments - qualified), name + qualified)};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (!fnmatch(glob, forms[i], 0) || !fnmatch(tight, without_blanks(arena, forms[i], false), 0))
            return true;
    return false;
}

// Spares most kernels of a library the demangler: a function's name is spelt out in its mangled one.
static bool names_another(const char *pattern, const char *mangled_name)
{
    size_t size = 0;
    while (is_word_byte(pattern[size]))
        size++;
    return strchr("<(", pattern[size]) && !starts_with(pattern, "operator") &&
           !memmem(mangled_name, strlen(mangled_name), pattern, size);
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
    if (names_another(glob, mangled_name))
        return false;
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
