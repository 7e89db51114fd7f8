#include "render/names.h"

#include <limits.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "binary/names.h"
#include "binary/short_names.h"

const char *name_template(Arena *arena, const char *name)
{
    Text text = {.arena = arena};
    int depth = 0;
    for (const char *at = name_without_parameters(arena, name); *at; at++) {
        depth -= *at == '>';
        if (depth <= 0)
            text_add_bytes(&text, at, 1);
        if (*at == '<' && depth++ == 0)
            text_add(&text, "...");
    }
    return text_string(&text);
}

const char *name_symbol(Arena *arena, const char *symbol)
{
    return short_name_alone(arena, name_demangle(arena, symbol));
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

// Only kernels of the very same name, architecture and origin are numbered.
const char **name_kernels(Arena *arena, KernelEntryList kernels)
{
    const char **titles = NEW_ARRAY(arena, const char *, kernels.count);
    Map numbers = {.arena = arena};
    bool with_origin = has_several_origins(kernels);
    for (uint32_t i = 0; i < kernels.count; i++) {
        const KernelEntry *entry = &kernels.items[i];
        const char *title = title_of(arena, entry, entry->short_name, with_origin);
        uint32_t number = ++*tally_of(&numbers, title);
        titles[i] = number > 1
                        ? title_of(arena, entry, arena_format(arena, "%s #%u", entry->short_name, number), with_origin)
                        : title;
    }
    return titles;
}

const char *name_path(const char *path)
{
    static _Thread_local char folder[PATH_MAX]; // cuwhy never leaves it
    if ((*folder || getcwd(folder, sizeof folder)) && starts_with(path, folder) && path[strlen(folder)] == '/')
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
