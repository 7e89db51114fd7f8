#include "render/names.h"

#include <limits.h>
#include <unistd.h>

#include "base/map.h"
#include "base/safe.h"
#include "binary/names.h"

enum { LONGEST_NAME = 72, DEEPEST_TEMPLATE = 4 };

// Where the parameter list starts, or the end of a name that has none.
static const char *find_parameters(const char *name)
{
    const char *end = name + strlen(name);
    if (!ends_with(name, ")") && !ends_with(name, ") const"))
        return end;
    int depth = 0;
    for (const char *at = strrchr(name, ')'); at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return at;
    }
    return end;
}

// Writes "..." for the template arguments that are nested deeper than `kept`.
static const char *fold_templates(Arena *arena, const char *start, const char *end, int kept)
{
    Text text = {.arena = arena};
    int depth = 0;
    for (const char *at = start; at < end; at++) {
        size_t plain = MIN(strcspn(at, "<>"), (size_t)(end - at));
        if (depth <= kept)
            text_add_bytes(&text, at, plain);
        at += plain;
        if (at == end)
            break;
        depth -= *at == '>';
        if (depth <= kept)
            text_add_bytes(&text, at, 1);
        if (*at == '<' && depth++ == kept)
            text_add(&text, "...");
    }
    return text_string(&text);
}

static const char *shorten(Arena *arena, const char *name, bool with_parameters)
{
    const char *end = with_parameters ? name + strlen(name) : find_parameters(name);
    const char *folded = arena_copy(arena, name, (size_t)(end - name));
    for (int kept = DEEPEST_TEMPLATE; kept >= 0 && strlen(folded) > LONGEST_NAME; kept--)
        folded = fold_templates(arena, name, end, kept);
    size_t size = safe_prefix(folded, 2 * (size_t)LONGEST_NAME);
    return folded[size] ? arena_format(arena, "%.*s...", (int)size, folded) : folded;
}

const char *name_shorten(Arena *arena, const char *name)
{
    return shorten(arena, name, false);
}

const char *name_template(Arena *arena, const char *name)
{
    return fold_templates(arena, name, find_parameters(name), 0);
}

const char *name_symbol(Arena *arena, const char *symbol)
{
    return name_shorten(arena, name_demangle(arena, symbol));
}

static uint32_t *tally_of(Map *tallies, const char *key)
{
    return MAP_SLOT(tallies, key, strlen(key), uint32_t);
}

static bool has_several_origins(KernelEntryList kernels)
{
    EACH (const KernelEntry, entry, kernels)
        if (strcmp(entry->origin, kernels.items[0].origin) != 0)
            return true;
    return false;
}

static const char *title_of(Arena *arena, const KernelEntry *entry, const char *name, bool with_origin)
{
    return arena_format(arena, "%s (%s%s%s%s)", name, entry->is_device_function ? "device function, " : "",
                        arch_name(arena, entry->cubin->arch), with_origin ? ", in " : "",
                        with_origin ? name_path(entry->origin) : "");
}

// Overloads are told apart by their parameters, and instances whose difference was folded away by a number.
const char **name_kernels(Arena *arena, KernelEntryList kernels)
{
    const char **titles = NEW_ARRAY(arena, const char *, kernels.count);
    Map totals = {.arena = arena}, numbers = {.arena = arena};
    bool with_origin = has_several_origins(kernels);
    for (uint32_t i = 0; i < kernels.count; i++) {
        const KernelEntry *entry = &kernels.items[i];
        titles[i] = title_of(arena, entry, name_shorten(arena, entry->name), with_origin);
        ++*tally_of(&totals, titles[i]);
    }
    for (uint32_t i = 0; i < kernels.count; i++) {
        if (*tally_of(&totals, titles[i]) == 1)
            continue;
        const KernelEntry *entry = &kernels.items[i];
        const char *name = shorten(arena, entry->name, strlen(entry->name) <= LONGEST_NAME);
        uint32_t number = ++*tally_of(&numbers, title_of(arena, entry, name, with_origin));
        titles[i] =
            title_of(arena, entry, number > 1 ? arena_format(arena, "%s #%u", name, number) : name, with_origin);
    }
    return titles;
}

const char *name_path(const char *path)
{
    char folder[PATH_MAX];
    if (getcwd(folder, sizeof folder) && starts_with(path, folder) && path[strlen(folder)] == '/')
        path += strlen(folder) + 1;
    while (starts_with(path, "./"))
        path += 1 + strspn(path + 1, "/");
    return path;
}

const char *name_place(Arena *arena, Place place)
{
    return arena_format(arena, "%s:%u", name_path(place.file), place.line);
}

const char *name_time(Arena *arena, double us)
{
    if (us >= 10000)
        return arena_format(arena, "%.2f ms", us / 1000);
    return arena_format(arena, "%.*f us", us < 100 ? 2 : 1, us);
}

const char *name_dimensions(Arena *arena, const uint32_t sizes[3])
{
    if (sizes[2] > 1)
        return arena_format(arena, "%ux%ux%u", sizes[0], sizes[1], sizes[2]);
    return sizes[1] > 1 ? arena_format(arena, "%ux%u", sizes[0], sizes[1]) : arena_format(arena, "%u", sizes[0]);
}

const char *name_percent(Arena *arena, double share)
{
    return arena_format(arena, "%.*f%%", share < 0.0995, 100 * share);
}

const char *name_rough_percent(Arena *arena, double share)
{
    return share < 0.01 ? "under 1%" : arena_format(arena, "about %.0f%%", 100 * MIN(share, 0.99));
}
