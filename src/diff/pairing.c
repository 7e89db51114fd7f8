// Pairs by ever looser names. Namesakes pair in order under a stable name; any other must be unique on both sides.
#include "diff/pairing.h"

#include "base/file.h"
#include "base/map.h"
#include "binary/names.h"

typedef const char *Namer(Arena *arena, const KernelEntry *entry);

static const char *exact_name(Arena *arena, const KernelEntry *entry)
{
    (void)arena;
    return entry->mangled_name;
}

static const char *stable_name(Arena *arena, const KernelEntry *entry)
{
    return name_stable(arena, entry->mangled_name);
}

// Static kernels of several files may share a name.
static const char *name_in_file(Arena *arena, const KernelEntry *entry)
{
    const char *member = strrchr(entry->origin, '(');
    return arena_format(arena, "%s %s", path_base(member ? member : entry->origin), stable_name(arena, entry));
}

// Without its parameters, and without the versions that libraries put in namespaces, as in CUB_300001_SM_900.
static const char *loose_name(Arena *arena, const KernelEntry *entry)
{
    char *name = arena_string(arena, stable_name(arena, entry)), *end = name + strlen(name), *out = name;
    for (int depth = 0; end > name && (depth || (!*end && end[-1] == ')'));) {
        end--;
        depth += (*end == ')') - (*end == '(');
    }
    for (const char *at = name; at < end; at++) {
        size_t digits = *at == '_' ? strspn(at + 1, "0123456789") : 0;
        *out++ = *at;
        at += digits >= 3 ? digits : 0;
    }
    *out = '\0';
    return name;
}

static const char *bare_name(Arena *arena, const KernelEntry *entry)
{
    (void)arena;
    return strchr(entry->name, '<') ? entry->name : entry->bare_name;
}

typedef struct Pairer {
    Arena *arena;
    const Input *inputs[2];
    const KernelEntry **partners[2];
} Pairer;

typedef struct Namesakes {
    IndexList sides[2];
} Namesakes;

static void pair_by(Pairer *pairer, Namer *name_of, bool pairs_in_order)
{
    Map names = {.arena = pairer->arena};
    LIST(Namesakes *) all = {0};
    for (int side = 0; side < 2; side++)
        for (uint32_t i = 0; i < pairer->inputs[side]->kernels.count; i++) {
            if (pairer->partners[side][i])
                continue;
            const char *name = name_of(pairer->arena, &pairer->inputs[side]->kernels.items[i]);
            MapEntry *entry = map_entry(&names, name, strlen(name));
            if (!entry->value) {
                entry->value = NEW(pairer->arena, Namesakes);
                PUSH(pairer->arena, all, entry->value);
            }
            PUSH(pairer->arena, ((Namesakes *)entry->value)->sides[side], i);
        }
    EACH (Namesakes *, namesakes, all) {
        const IndexList *sides = (*namesakes)->sides;
        bool may_pair = pairs_in_order || (sides[0].count == 1 && sides[1].count == 1);
        for (uint32_t i = 0; may_pair && i < sides[0].count && i < sides[1].count; i++) {
            pairer->partners[0][sides[0].items[i]] = &pairer->inputs[1]->kernels.items[sides[1].items[i]];
            pairer->partners[1][sides[1].items[i]] = &pairer->inputs[0]->kernels.items[sides[0].items[i]];
        }
    }
}

PairList pair_kernels(Arena *arena, const Input *before, const Input *after)
{
    PairList pairs = {0};
    if (before->kernels.count == 1 && after->kernels.count == 1) { // whatever their names
        PUSH(arena, pairs, (Pair){{before->kernels.items, after->kernels.items}});
        return pairs;
    }
    Pairer pairer = {arena,
                     {before, after},
                     {NEW_ARRAY(arena, const KernelEntry *, before->kernels.count),
                      NEW_ARRAY(arena, const KernelEntry *, after->kernels.count)}};
    pair_by(&pairer, exact_name, false);
    pair_by(&pairer, name_in_file, true);
    pair_by(&pairer, stable_name, true);
    pair_by(&pairer, loose_name, false);
    pair_by(&pairer, bare_name, false);
    for (uint32_t i = 0; i < after->kernels.count; i++)
        PUSH(arena, pairs, (Pair){{pairer.partners[1][i], &after->kernels.items[i]}});
    for (uint32_t i = 0; i < before->kernels.count; i++)
        if (!pairer.partners[0][i])
            PUSH(arena, pairs, (Pair){{&before->kernels.items[i], NULL}});
    return pairs;
}
