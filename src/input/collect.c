#include "input/collect.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/archive.h"
#include "binary/bounds.h"
#include "binary/closed.h"
#include "binary/cubin_reader.h"
#include "input/advice.h"
#include "input/folder.h"
#include "input/project.h"
#include "input/shelf.h"
#include "toolchain/ptx_text.h"

typedef struct Collector {
    Arena *arena;
    const BuildOptions *options;
    Collection found;
    Error error;
} Collector;

static bool is_named_as_source(const char *path)
{
    return path_has_extension(path, ".cu .cuh .cpp .cc .cxx .h .hpp");
}

static bool is_named_as_gpu_code(const char *path)
{
    return path_has_extension(path, ".cubin .fatbin .ptx");
}

static void add_unit(Collector *collector, CodeUnit unit)
{
    PUSH(collector->arena, collector->found.units, unit);
}

// Records the collector's error, under the name of what it is about unless that is NULL.
static void add_problem(Collector *collector, const char *origin)
{
    if (origin)
        fail_in(&collector->error, origin);
    PUSH(collector->arena, collector->found.problems, arena_string(collector->arena, collector->error.message));
}

static bool find_fatbins(Collector *collector, Bytes bytes, FatbinList *fatbins)
{
    if (fatbin_is(bytes))
        return fatbins_read(collector->arena, bytes, fatbins, &collector->error);
    Arena scratch = {0};
    ElfFile file;
    bool ok = elf_file_read(&scratch, bytes, &file, &collector->error) &&
              closed_library_check(elf_file_soname(&file), &collector->error) &&
              fatbins_in_host_file(collector->arena, &file, bytes, fatbins, &collector->error);
    arena_free(&scratch);
    return ok;
}

// False if it is none of the binaries that can hold GPU code.
static bool add_object(Collector *collector, const char *origin, Bytes bytes)
{
    if (cubin_is(bytes)) {
        add_unit(collector, (CodeUnit){.kind = UNIT_OF_CUBIN, .origin = origin, .bytes = bytes});
        return true;
    }
    if (!elf_file_is(bytes) && !fatbin_is(bytes))
        return false;
    FatbinList fatbins = {0};
    if (!find_fatbins(collector, bytes, &fatbins))
        add_problem(collector, origin);
    EACH (const Fatbin, fatbin, fatbins)
        add_unit(collector, (CodeUnit){.kind = UNIT_OF_FATBIN, .origin = origin, .images = *fatbin});
    return true;
}

static bool map_file(Collector *collector, const char *path, Bytes *bytes)
{
    if (!file_map(path, bytes, &collector->error)) {
        add_problem(collector, NULL);
        return false;
    }
    PUSH(collector->arena, collector->found.mappings, *bytes);
    return true;
}

static void add_archive(Collector *collector, const char *path, Bytes bytes)
{
    Arena *arena = collector->arena;
    MemberList members = {0};
    if (!archive_read(arena, bytes, &members, &collector->error))
        add_problem(collector, path);
    EACH (Member, member, members)
        if (!archive_is_thin(bytes) ||
            map_file(collector, path_join(arena, path_folder(arena, path), member->name), &member->bytes))
            add_object(collector, arena_format(arena, "%s(%s)", path, member->name), member->bytes);
}

static bool add_binary(Collector *collector, const char *path, Bytes bytes)
{
    if (!archive_is(bytes) && !elf_file_is(bytes) && !fatbin_is(bytes))
        return false;
    const char *real = path_real(collector->arena, path);
    if (!closed_library_check(path_base(path), &collector->error) ||
        !closed_library_check(real ? path_base(real) : NULL, &collector->error))
        add_problem(collector, path);
    else if (archive_is(bytes))
        add_archive(collector, path, bytes);
    else
        add_object(collector, path, bytes);
    pages_release(bytes);
    return true;
}

static void add_unrecognised(Collector *collector, const char *path, Bytes bytes)
{
    if (!bytes.size)
        fail(&collector->error, "the file is empty; save, build or copy it again");
    else if (is_named_as_gpu_code(path))
        fail(&collector->error, "it does not start as a %s file does" DAMAGED, strrchr(path, '.') + 1);
    else if (bytes_start_with(bytes, "MZ", 2) || bytes_start_with(bytes, "\x64\x86", 2))
        fail(&collector->error,
             "cuwhy does not read Windows programs and objects; take the GPU code out with `cuobjdump -xelf all`");
    else
        fail(&collector->error,
             "not CUDA code; give cuwhy a .cu or .ptx file, a cubin, a fatbin, an object, a library or a program");
    add_problem(collector, path);
}

static void add_sources(Collector *collector, SourceSet sources)
{
    collector->found.remark = project_remark(collector->arena, collector->found.path, sources);
    collector->found.is_of_includers = sources.standing == STANDS_FOR_INCLUDERS;
    EACH (const char *, path, sources.paths)
        add_unit(collector, (CodeUnit){.kind = UNIT_OF_SOURCE, .origin = *path});
}

// False if it is neither named as source, nor known to the build.
static bool add_text_file(Collector *collector, const char *path)
{
    bool is_operand = path == collector->found.path;
    SourceSet sources = is_operand ? project_sources(collector->arena, path, collector->options) : (SourceSet){0};
    if (sources.standing != STANDS_FOR_UNLISTED)
        add_sources(collector, sources);
    else if (is_named_as_source(path))
        add_unit(collector, (CodeUnit){.kind = UNIT_OF_SOURCE, .origin = path});
    else
        return false;
    return true;
}

static void add_named_file(Collector *collector, const char *path)
{
    Bytes bytes;
    if (!map_file(collector, path, &bytes) || add_binary(collector, path, bytes))
        return;
    if (ptx_read_target(bytes, &(PtxTarget){0}))
        add_unit(collector, (CodeUnit){.kind = UNIT_OF_PTX, .origin = path, .bytes = bytes});
    else if (!bytes.size || !add_text_file(collector, path))
        add_unrecognised(collector, path, bytes);
}

// As in a Triton cache. The cubin is what really runs.
static bool has_cubin_beside(Arena *arena, const char *ptx)
{
    return path_exists(arena_format(arena, "%.*s.cubin", (int)(strlen(ptx) - strlen(".ptx")), ptx));
}

static void add_found_file(Collector *collector, const char *path)
{
    Collection *found = &collector->found;
    uint32_t units_before = found->units.count, mappings_before = found->mappings.count;
    Bytes bytes;
    if (ends_with(path, ".ptx") && has_cubin_beside(collector->arena, path))
        return;
    if (is_named_as_gpu_code(path))
        add_named_file(collector, path);
    else if (map_file(collector, path, &bytes))
        add_binary(collector, path, bytes);
    while (found->units.count == units_before && found->mappings.count > mappings_before)
        file_unmap(found->mappings.items[--found->mappings.count]);
}

static bool holds_built_code(const Collection *collection)
{
    EACH (const CodeUnit, unit, collection->units)
        if (unit->kind != UNIT_OF_PTX)
            return true;
    return false;
}

static void remark_on_skipped(Collector *collector, StringList files)
{
    Collection *found = &collector->found;
    uint32_t count = 0;
    EACH (const char *, path, files)
        count += path_has_extension(*path, ".cu");
    if (!count)
        return;
    const char *advice = advice_on_database(collector->arena, found->path, collector->options);
    found->remark =
        arena_format(collector->arena, "%s: read the files that any build left in it, and skipped %u .cu file%s; %s.",
                     found->path, count, plural(count), advice ? advice : "name a source to have it compiled");
}

static void forget_found_files(Collector *collector, uint32_t problems_before)
{
    Collection *found = &collector->found;
    collection_free(found);
    found->units.count = found->mappings.count = 0;
    found->problems.count = problems_before;
}

// Built files come before sources, unless -p lists those, or they are compared with a revision, which has no others.
static void add_folder(Collector *collector, const char *folder)
{
    Arena *arena = collector->arena;
    const BuildOptions *options = collector->options;
    Collection *found = &collector->found;
    StringList files = folder_files(arena, folder, &found->problems);
    uint32_t problems_before = found->problems.count;
    EACH (const char *, path, files)
        if (!options->checkout.root)
            add_found_file(collector, *path);
    bool is_built = holds_built_code(found);
    if (is_built && project_builds_into(arena, folder, options))
        return;
    SourceSet sources = is_built && !options->build_dir ? (SourceSet){0} : project_sources(arena, folder, options);
    if (is_built && sources.standing != STANDS_FOR_LISTED) {
        remark_on_skipped(collector, files);
        return;
    }
    if (is_built)
        forget_found_files(collector, problems_before);
    if (sources.standing == STANDS_FOR_UNLISTED) {
        EACH (const char *, path, sources.paths)
            add_named_file(collector, *path);
    } else if (sources.standing == STANDS_FOR_LISTED || !found->units.count) {
        add_sources(collector, sources);
    }
}

Collection collect(Arena *arena, const char *path, const BuildOptions *options)
{
    Collector collector = {arena, options, .found = {.path = arena_string(arena, path)}};
    if (path_is_folder(path))
        add_folder(&collector, collector.found.path);
    else
        add_named_file(&collector, collector.found.path);
    return collector.found;
}

void collection_free(Collection *collection)
{
    EACH (CodeUnit, unit, collection->units)
        unit_free(unit);
    EACH (const Bytes, mapping, collection->mappings)
        file_unmap(*mapping);
}
