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

bool glob_matches_kernel(const char *glob, const char *mangled_name)
{
    Arena arena = {0};
    const char *name = name_demangle(&arena, mangled_name), *bare = name_bare(&arena, name);
    size_t with_arguments = before_brackets(name, strlen(name), '(', ')');
    size_t qualified = before_brackets(name, with_arguments, '<', '>');
    const char *instance = arena_copy(&arena, name, with_arguments);
    const char *forms[] = {mangled_name,
                           name,
                           bare,
                           instance,
                           arena_copy(&arena, name, qualified),
                           arena_format(&arena, "%s%s", bare, instance + qualified)};
    bool found = !strcmp(glob, name);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        found |= !fnmatch(glob, forms[i], 0);
    arena_free(&arena);
    return found;
}
