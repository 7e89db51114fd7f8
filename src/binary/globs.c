#include "binary/globs.h"

#include <fnmatch.h>

#include "base/list.h"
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

bool glob_matches_kernel(const char *glob, const char *mangled_name)
{
    Arena arena = {0};
    const char *name = name_demangle(&arena, mangled_name), *tight = without_blanks(&arena, glob, true);
    size_t with_arguments = before_brackets(name, strlen(name), '(', ')');
    size_t qualified = before_brackets(name, with_arguments, '<', '>');
    const char *forms[] = {mangled_name,
                           name,
                           name_bare(&arena, name),
                           arena_copy(&arena, name, with_arguments),
                           arena_copy(&arena, name, qualified),
                           glob_for_instance(&arena, mangled_name)};
    bool found = !strcmp(glob, name);
    for (size_t i = 0; i < COUNT_OF(forms) && !found; i++)
        found = !fnmatch(glob, forms[i], 0) || !fnmatch(tight, without_blanks(&arena, forms[i], false), 0);
    arena_free(&arena);
    return found;
}
