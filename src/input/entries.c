#include "input/entries.h"

#include "base/map.h"
#include "binary/calls.h"
#include "binary/globs.h"
#include "binary/names.h"

static int compare_entries(const void *left, const void *right)
{
    const KernelEntry *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->function, b->function);
}

static void add_unit_entries(Arena *arena, const CodeUnit *unit, KernelEntryList *entries)
{
    CubinFunctionList roots = calls_roots(arena, unit->cubin);
    EACH (const CubinFunction *, root, roots) {
        const CubinSymbol *symbol = (*root)->symbol;
        const char *name = name_demangle(arena, symbol->name);
        PUSH(arena, *entries,
             (KernelEntry){name, symbol->name, name_bare(arena, name), unit->origin, unit->cubin, *root,
                           !symbol->is_kernel, unit->disassembly});
    }
}

// The code and constants of the function and its callees.
static uint64_t content_hash(const KernelEntry *entry)
{
    Arena scratch = {0};
    uint64_t hash = hash_bytes(entry->mangled_name, strlen(entry->mangled_name), entry->cubin->arch.sm);
    CubinFunctionList reached = calls_reach(&scratch, entry->function);
    EACH (const CubinFunction *, function, reached) {
        hash = hash_bytes((*function)->code->bytes.data, (*function)->code->bytes.size, hash);
        if ((*function)->constants)
            hash = hash_bytes((*function)->constants->bytes.data, (*function)->constants->bytes.size, hash);
    }
    arena_free(&scratch);
    return hash;
}

// Lower is better. Architectures are compared only where they differ, since that may start the driver.
static int compare_homes(const Cubin *a, const Cubin *b, const BuildOptions *options)
{
    int order = arch_equal(a->arch, b->arch) ? 0 : COMPARE(arch_rank(a->arch, options), arch_rank(b->arch, options));
    return order ? order : COMPARE(a->is_relocatable, b->is_relocatable);
}

// For each function's name, the best cubin that holds it. A callee counts too: a linked kernel covers it.
static Map find_best_homes(Arena *arena, const Collection *collection, const BuildOptions *options)
{
    Map homes = {.arena = arena};
    EACH (const CodeUnit, unit, collection->units) {
        if (!unit->cubin)
            continue;
        EACH (const CubinFunction, function, unit->cubin->functions) {
            MapEntry *home = map_entry(&homes, function->symbol->name, strlen(function->symbol->name));
            if (!home->value || compare_homes(unit->cubin, home->value, options) < 0)
                home->value = (void *)unit->cubin;
        }
    }
    return homes;
}

static KernelEntryList without_repeats(Arena *arena, KernelEntryList all, const Collection *collection,
                                       const BuildOptions *options)
{
    Arena scratch = {0};
    Map homes = find_best_homes(&scratch, collection, options), copies = {.arena = &scratch};
    KernelEntryList kept = {NEW_ARRAY(arena, KernelEntry, all.count), 0, all.count};
    EACH (const KernelEntry, entry, all) {
        if (compare_homes(entry->cubin, map_get(&homes, entry->mangled_name, strlen(entry->mangled_name)), options) > 0)
            continue;
        uint64_t hash = content_hash(entry);
        MapEntry *copy = map_entry(&copies, &hash, sizeof hash);
        KernelEntry *earlier = copy->value;
        if (!earlier)
            earlier = copy->value = &kept.items[kept.count++];
        if (!earlier->cubin || (!earlier->cubin->lines && entry->cubin->lines))
            *earlier = *entry;
    }
    arena_free(&scratch);
    return kept;
}

KernelEntryList entries_list(Arena *arena, const Collection *collection, const BuildOptions *options)
{
    KernelEntryList all = {0};
    EACH (const CodeUnit, unit, collection->units) {
        uint32_t first = all.count;
        if (unit->cubin)
            add_unit_entries(arena, unit, &all);
        if (all.count > first)
            qsort(all.items + first, all.count - first, sizeof *all.items, compare_entries);
    }
    return collection->units.count > 1 ? without_repeats(arena, all, collection, options) : all;
}

bool entry_matches(const KernelEntry *entry, StringList globs)
{
    EACH (const char *, glob, globs)
        if (glob_matches_kernel(*glob, entry->mangled_name))
            return true;
    return !globs.count;
}
