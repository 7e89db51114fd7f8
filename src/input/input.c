// The steps: collect the code under each path, build all of it at once, list each path's kernels, select by name.
#include "input/input.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "binary/names.h"
#include "binary/short_names.h"
#include "input/advice.h"
#include "input/collect.h"
#include "input/disassembly.h"
#include "input/entries.h"
#include "input/images.h"
#include "input/prepare.h"
#include "input/project.h"
#include "input/tile.h"

enum { MOST_NAMES_LISTED = 8 };

typedef struct OpenInput {
    Input input; // first, so that an Input leads here
    Arena arena;
    CollectionList collections;
    KernelEntryList left_out; // by --kernel
    Map said;                 // each problem and remark is given once
    Map shared_remarks;       // by their words
} OpenInput;

// One that several paths have in common.
typedef struct SharedRemark {
    uint32_t index; // in Input.remarks
    StringList paths;
} SharedRemark;

static void say(OpenInput *open, StringList *list, const char *sentence)
{
    if (map_add(&open->said, sentence, strlen(sentence)))
        PUSH(&open->arena, *list, sentence);
}

static const char *joined(Arena *arena, StringList strings, const char *separator)
{
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < MIN(strings.count, MOST_NAMES_LISTED); i++)
        text_format(&text, "%s%.200s", i ? separator : "", strings.items[i]);
    if (strings.count > MOST_NAMES_LISTED)
        text_format(&text, " and %u more", strings.count - MOST_NAMES_LISTED);
    return text_string(&text);
}

static void say_of_several(OpenInput *open, const char *path, const char *words)
{
    Arena *arena = &open->arena;
    StringList *remarks = &open->input.remarks;
    MapEntry *entry = map_entry(&open->shared_remarks, words, strlen(words));
    if (!entry->value) {
        entry->value = arena_copy(arena, &(SharedRemark){.index = remarks->count}, sizeof(SharedRemark));
        PUSH(arena, *remarks, NULL);
    }
    SharedRemark *remark = entry->value;
    if (!strings_have(remark->paths, path))
        PUSH(arena, remark->paths, path);
    const char *subject = remark->paths.count > 1 ? joined(arena, remark->paths, ", ") : path;
    remarks->items[remark->index] = arena_format(arena, "%s: %s", subject, words);
}

static bool fail_for_folder(Arena *arena, const char *path, const BuildOptions *options, Error *error)
{
    const char *advice = advice_on_database(arena, path, options);
    if (!advice && path_exists(path_join(arena, path, "CMakeCache.txt")))
        advice = "build the project first, or name its sources with -p";
    return fail(error, "%s: no kernels in this folder; %s", path,
                advice ? advice
                       : "name one with .cu files, PTX or binaries built by nvcc. For headers, name the .cu files that "
                         "include them, or give -p BUILD_DIR to have those found");
}

static bool fail_for_source(Arena *arena, const char *path, const BuildOptions *options, Error *error)
{
    Bytes text;
    if (file_read(arena, path, &text, error) && !text.size)
        return fail(error, "%s: the file is empty; save, build or copy it again", path);
    const char *advice = project_is_header(path) ? advice_on_source(arena, path, options) : NULL;
    if (advice)
        return fail(error, "%s: no kernels in this header alone; %s", path, advice);
    return fail(error, "%s: no kernels; define a __global__ function, or instantiate its template, in this file", path);
}

static bool fail_without_kernels(Arena *arena, const Collection *collection, const BuildOptions *options, Error *error)
{
    StringList problems = collection->problems;
    if (problems.count == 1)
        return fail(error, "%s", problems.items[0]);
    if (problems.count)
        return fail(error, "%s: none of its GPU code can be read. The first of %u problems: %s", collection->path,
                    problems.count, problems.items[0]);
    EACH (const CodeUnit, unit, collection->units)
        if (unit->lacks_arch)
            return fail(error, "%s", unit->problem);
    EACH (const Omission, omission, collection->omissions)
        return fail(error, "%s: no kernels were read; skipped %s, %s", collection->path,
                    project_name_files(arena, omission->files), omission->why);
    if (collection->is_of_includers)
        return fail(error, "%s No kernels are there; name a source that has some", collection->remark);
    EACH (const char *const, notice, collection->notices)
        return fail(error, "%s No kernels are in the rest", *notice);
    if (path_is_folder(collection->path))
        return fail_for_folder(arena, collection->path, options, error);
    if (collection->units.count && collection->units.items[0].kind == UNIT_OF_SOURCE)
        return fail_for_source(arena, collection->path, options, error);
    return fail(error, "%s: no kernels in it; give cuwhy the file that holds the __global__ functions, built by nvcc",
                collection->path);
}

// Such as "showing sm_90, the default without a GPU; it also holds sm_80; --arch chooses another."
static const char *arch_remark(Arena *arena, const CodeUnit *unit, Fatbin held)
{
    const char *arch = arch_name(arena, unit->cubin->arch), *others = images_describe(arena, held, unit->cubin->arch);
    bool is_binary = !unit->is_assembled && unit->kind != UNIT_OF_SOURCE;
    if (!unit->arch_reason && (!*others || !is_binary) && !(unit->is_assembled && unit->kind == UNIT_OF_FATBIN))
        return NULL;
    Text text = {.arena = arena};
    text_format(&text, "%s %s",
                is_binary            ? "showing"
                : unit->is_assembled ? "PTX assembled for"
                                     : "compiled for",
                arch);
    if (unit->arch_reason)
        text_format(&text, ", %s", unit->arch_reason);
    if (*others)
        text_format(&text, "; it %sholds %s", is_binary ? "also " : "", others);
    text_add(&text, *others || !is_binary ? "; --arch chooses another." : ".");
    return text.data;
}

static void add_remarks(OpenInput *open, const Collection *collection, KernelEntryList entries)
{
    Arena *arena = &open->arena;
    Map shown = {.arena = arena}, described = {.arena = arena};
    EACH (const KernelEntry, entry, entries)
        map_add(&shown, (const void *)&entry->cubin, sizeof(void *));
    Fatbin held = {0};
    EACH (const CodeUnit, unit, collection->units) {
        EACH (const Image, image, unit->images)
            if (unit->cubin || unit->lacks_arch)
                PUSH(arena, held, *image);
    }
    EACH (const CodeUnit, unit, collection->units) {
        if (!unit->cubin || !map_get(&shown, (const void *)&unit->cubin, sizeof(void *)))
            continue;
        uint32_t kind[] = {unit->cubin->arch.sm, (uint8_t)unit->cubin->arch.suffix, unit->is_assembled};
        const char *remark = map_add(&described, kind, sizeof kind) ? arch_remark(arena, unit, held) : NULL;
        if (remark && held.count)
            say(open, &open->input.remarks, arena_format(arena, "%s: %s", collection->path, remark));
        else if (remark)
            say_of_several(open, collection->path, remark);
        EACH (const char *const, note, unit->notes)
            say_of_several(open, unit->origin, *note);
        if (unit->is_unlinked)
            say(open, &open->input.remarks,
                arena_format(arena, "%s: it uses code from other files, so it was built as with -rdc=true.",
                             unit->origin));
    }
}

// Builds that give the same code are not worth a word.
static void remark_on_builds(OpenInput *open, const Collection *collection, KernelEntryList entries,
                             const InputOptions *options)
{
    Map distinct = {.arena = &open->arena};
    EACH (const KernelEntry, entry, entries)
        if (entry->build_index && !entry->is_repeat)
            map_add(&distinct, entry->origin, strlen(entry->origin));
    EACH (const CodeUnit, unit, collection->units) {
        bool stands_out =
            unit->build_index && (unit->problem || map_get(&distinct, unit->origin, strlen(unit->origin)));
        const char *remark =
            unit->kind == UNIT_OF_SOURCE && (stands_out || !options->takes_every_build)
                ? project_remark_on_builds(&open->arena, unit->source, &options->build, options->takes_every_build)
                : NULL;
        if (remark)
            say(open, &open->input.remarks, remark);
    }
}

// Whether it is sound, and simply has no kernel: a project's host code, say.
static bool is_plainly_empty(const Collection *collection)
{
    EACH (const CodeUnit, unit, collection->units)
        if (unit->problem)
            return false;
    return !collection->problems.count && !collection->omissions.count && !collection->is_shared;
}

static void add_collection(OpenInput *open, Collection *collection, const InputOptions *options, KernelEntryList *all)
{
    EACH (const CodeUnit, unit, collection->units)
        if (unit->problem && !unit->lacks_arch &&
            !(collection->problems.count && !strcmp(LAST(collection->problems), unit->problem)))
            PUSH(&open->arena, collection->problems, unit->problem);
    KernelEntryList entries = entries_list(&open->arena, collection, &options->build);
    remark_on_builds(open, collection, entries, options);
    if (!entries.count && is_plainly_empty(collection))
        say_of_several(open, collection->path, "no kernels.");
    if (collection->remark)
        say(open, &open->input.remarks, collection->remark);
    EACH (const char *, notice, collection->notices)
        say(open, &open->input.remarks, *notice);
    EACH (const char *, problem, collection->problems)
        say(open, &open->input.problems, *problem);
    add_remarks(open, collection, entries);
    APPEND(&open->arena, *all, entries);
}

// Of several paths without a kernel, one that went wrong says the most.
static const Collection *most_telling(CollectionList collections)
{
    EACH (const Collection, collection, collections)
        if (!is_plainly_empty(collection) && !collection->is_shared)
            return collection;
    EACH (const Collection, collection, collections)
        if (!collection->is_shared)
            return collection;
    return collections.items;
}

static void add_namings(Arena *arena, NamingList *namings, KernelEntryList entries, bool are_wanted)
{
    EACH (KernelEntry, entry, entries)
        PUSH(arena, *namings,
             (Naming){entry->mangled_name, entry->name, entry->bare_name, are_wanted ? &entry->short_name : NULL});
}

// Those that --kernel left out count too, so that a name does not depend on it.
static void name_among(Arena *arena, KernelEntryList kernels, KernelEntryList others, const OpenInput *other_side)
{
    Arena scratch = {0};
    NamingList namings = {0};
    add_namings(&scratch, &namings, kernels, true);
    add_namings(&scratch, &namings, others, false);
    if (other_side) {
        add_namings(&scratch, &namings, other_side->input.kernels, true);
        add_namings(&scratch, &namings, other_side->left_out, false);
    }
    short_names(arena, namings);
    arena_free(&scratch);
}

void input_name_together(Input *input, Input *other)
{
    OpenInput *open = (OpenInput *)input;
    name_among(&open->arena, input->kernels, open->left_out, (const OpenInput *)other);
}

// Those of a template that a pattern names, though with other arguments.
static StringList instances_meant(Arena *arena, StringList globs, KernelEntryList all)
{
    StringList templates = {0}, names = {0};
    EACH (const char *, glob, globs)
        if (strchr(*glob, '<'))
            PUSH(arena, templates, arena_copy(arena, *glob, strcspn(*glob, "<")));
    KernelEntryList instances = {0};
    EACH (const KernelEntry, entry, all)
        if (templates.count && entry_matches(entry, templates))
            PUSH(arena, instances, *entry);
    name_among(arena, instances, (KernelEntryList){0}, NULL);
    Map seen = {.arena = arena};
    EACH (const KernelEntry, entry, instances)
        if (map_add(&seen, entry->short_name, strlen(entry->short_name)))
            PUSH(arena, names, entry->short_name);
    return names;
}

static StringList bare_names(Arena *arena, KernelEntryList all)
{
    StringList names = {0};
    Map seen = {.arena = arena};
    EACH (const KernelEntry, entry, all)
        if (map_add(&seen, entry->bare_name, strlen(entry->bare_name)))
            PUSH(arena, names, entry->bare_name);
    return names;
}

static const char *describe_no_match(Arena *arena, StringList paths, StringList globs, KernelEntryList all)
{
    StringList instances = instances_meant(arena, globs, all);
    StringList names = instances.count ? instances : bare_names(arena, all);
    return arena_format(arena, "%s: no kernel matches '%s'; give --kernel a pattern for one of: %s",
                        joined(arena, paths, ", "), joined(arena, globs, "' or '"), joined(arena, names, ", "));
}

static bool is_new_source(OpenInput *open, Map *seen, const CodeUnit *unit)
{
    const char *real = unit->kind == UNIT_OF_SOURCE ? path_real(&open->arena, unit->source) : NULL;
    return real && map_add(seen, real, strlen(real));
}

// A source is not compiled again for each of its headers that is named.
static void share_includers(OpenInput *open)
{
    Map seen = {.arena = &open->arena};
    EACH (const Collection, collection, open->collections)
        EACH (const CodeUnit, unit, collection->units)
            if (!collection->is_of_includers)
                is_new_source(open, &seen, unit);
    EACH (Collection, collection, open->collections) {
        uint32_t kept = 0;
        EACH (const CodeUnit, unit, collection->units)
            if (!collection->is_of_includers || is_new_source(open, &seen, unit))
                collection->units.items[kept++] = *unit;
        collection->is_shared = kept < collection->units.count;
        collection->units.count = kept;
    }
}

static void add_later_builds(Arena *arena, Collection *collection, const BuildOptions *options)
{
    CodeUnitList units = {0};
    EACH (const CodeUnit, unit, collection->units) {
        uint32_t count = unit->kind == UNIT_OF_SOURCE ? compile_count_builds(unit->source, options) : 1;
        PUSH(arena, units, *unit);
        for (uint32_t i = 1; i < count; i++) {
            PUSH(arena, units, *unit);
            LAST(units).build_index = i;
            LAST(units).origin = arena_format(arena, "%s [build %u]", unit->source, i + 1);
        }
    }
    collection->units = units;
}

static bool collect_all(OpenInput *open, StringList paths, const BuildOptions *options, Error *error)
{
    EACH (const char *, path, paths) {
        PUSH(&open->arena, open->collections, collect(&open->arena, *path, options));
        const Collection *found = &LAST(open->collections);
        if (!found->units.count && found->problems.count) // before any time goes into compiling the others
            return fail_without_kernels(&open->arena, found, options, error);
    }
    share_includers(open);
    return true;
}

static bool fill(OpenInput *open, StringList paths, const InputOptions *options, Error *error)
{
    Arena *arena = &open->arena;
    CodeUnitPointers units = {0};
    EACH (Collection, collection, open->collections)
        if (options->takes_every_build && options->build.build_dir)
            add_later_builds(arena, collection, &options->build);
    EACH (Collection, collection, open->collections)
        EACH (CodeUnit, unit, collection->units)
            PUSH(arena, units, unit);
    units_prepare(units, options);
    EACH (CodeUnit *, item, units) {
        const CodeUnit *unit = *item;
        if (unit->kind == UNIT_OF_SOURCE && !unit->problem)
            PUSH(arena, open->input.sources,
                 (InputSource){unit->source, unit->origin, unit->build_index, unit_options(unit, &options->build)});
    }
    KernelEntryList all = {0};
    EACH (Collection, collection, open->collections) {
        tile_omit_kernels(arena, collection, options->build.checkout);
        add_collection(open, collection, options, &all);
    }
    if (!all.count)
        return fail_without_kernels(arena, most_telling(open->collections), &options->build, error);
    open->input.skipped = omissions_describe(arena, open->collections, all, options->kernel_globs);
    EACH (const KernelEntry, entry, all) {
        if (entry_matches(entry, options->kernel_globs)) {
            PUSH(arena, open->input.kernels, *entry);
            disassembly_want(entry->disassembly, entry->function);
        } else {
            PUSH(arena, open->left_out, *entry);
        }
    }
    name_among(arena, open->input.kernels, open->left_out, NULL);
    if (!open->input.kernels.count)
        open->input.no_match = describe_no_match(arena, paths, options->kernel_globs, all);
    return true;
}

static OpenInput *open_new(void)
{
    Arena arena = {0};
    OpenInput *open = NEW(&arena, OpenInput);
    open->arena = arena;
    open->said.arena = open->shared_remarks.arena = &open->arena;
    return open;
}

Input *input_open_side(StringList paths, const InputOptions *options, Error *error)
{
    OpenInput *open = open_new();
    if (collect_all(open, paths, &options->build, error) && fill(open, paths, options, error))
        return &open->input;
    input_close(&open->input);
    return NULL;
}

Input *input_open_cubin(Bytes cubin, const char *origin, const InputOptions *options, Error *error)
{
    OpenInput *open = open_new();
    Collection collection = {.path = arena_string(&open->arena, origin)};
    Bytes copy = {arena_copy(&open->arena, cubin.data, cubin.size), cubin.size};
    PUSH(&open->arena, collection.units, (CodeUnit){.kind = UNIT_OF_CUBIN, .origin = collection.path, .bytes = copy});
    PUSH(&open->arena, open->collections, collection);
    if (fill(open, (StringList){&collection.path, 1, 1}, options, error))
        return &open->input;
    input_close(&open->input);
    return NULL;
}

static const char *build_key(Arena *arena, const KernelEntry *entry)
{
    return arena_format(arena, "%s %s", path_base(entry->origin), name_stable(arena, entry->mangled_name));
}

void input_drop_repeats(Input *input, const Input *other)
{
    Arena scratch = {0};
    Map needed = {.arena = &scratch};
    KernelEntryList others = other ? other->kernels : (KernelEntryList){0};
    EACH (const KernelEntry, entry, others) {
        const char *key = entry->build_index && !entry->is_repeat ? build_key(&scratch, entry) : NULL;
        if (key)
            map_add(&needed, key, strlen(key));
    }
    uint32_t kept = 0;
    EACH (const KernelEntry, entry, input->kernels) {
        const char *key = entry->is_repeat ? build_key(&scratch, entry) : NULL;
        if (!key || map_get(&needed, key, strlen(key)))
            input->kernels.items[kept++] = *entry;
    }
    input->kernels.count = kept;
    arena_free(&scratch);
}

Input *input_open(StringList paths, const InputOptions *options, Error *error)
{
    Input *input = input_open_side(paths, options, error);
    if (input)
        input_drop_repeats(input, NULL);
    if (!input || !input->no_match)
        return input;
    fail(error, "%s", input->no_match);
    input_close(input);
    return NULL;
}

bool input_is_source(const Input *input)
{
    EACH (const Collection, collection, ((const OpenInput *)input)->collections)
        EACH (const CodeUnit, unit, collection->units)
            if (unit->kind != UNIT_OF_SOURCE)
                return false;
    return true;
}

bool input_holds(const Input *input, Arch arch)
{
    EACH (const Collection, collection, ((const OpenInput *)input)->collections)
        EACH (const CodeUnit, unit, collection->units)
            if (unit->cubin && unit_holds(unit, arch))
                return true;
    return false;
}

bool input_offers(const Input *input, Arch arch)
{
    EACH (const Collection, collection, ((const OpenInput *)input)->collections)
        EACH (const CodeUnit, unit, collection->units)
            if (unit->cubin && !unit_holds(unit, arch) && !unit_builds_for(unit, arch))
                return false;
    return true;
}

void input_close(Input *input)
{
    OpenInput *open = (OpenInput *)input;
    if (!open)
        return;
    EACH (Collection, collection, open->collections)
        collection_free(collection);
    arena_free(&open->arena);
}
