#include "input/collect.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "base/pages.h"
#include "base/text.h"
#include "base/words.h"
#include "binary/archive.h"
#include "binary/bounds.h"
#include "binary/cubin_reader.h"
#include "binary/names.h"
#include "input/advice.h"
#include "input/cupy.h"
#include "input/folder.h"
#include "input/project.h"
#include "input/wheel.h"
#include "toolchain/database.h"
#include "toolchain/diagnostics.h"
#include "toolchain/ptx_text.h"

enum { MOST_ARCHIVE_DEPTH = 8 };

typedef struct CodeFinder {
    Arena *arena;
    const BuildOptions *options;
    Collection found;
    bool is_folder;
    BuiltFile built; // the one at hand
    Map archives;    // the real paths of those that a thin one has led to, as it may name itself
    StringList hiding, too_deep, pointers, bytecode;
    Error error;
} CodeFinder;

static bool is_named_as_source(const char *path)
{
    return path_has_extension(path, ".cu .cuh .cpp .cc .cxx .h .hpp");
}

static bool is_named_as_gpu_code(const char *path)
{
    return path_has_extension(path, ".cubin .fatbin .ptx");
}

static void add_unit(CodeFinder *collector, CodeUnit unit)
{
    PUSH(collector->arena, collector->found.units, unit);
}

// Records the collector's error, under the name of what it is about unless that is NULL.
static void add_problem(CodeFinder *collector, const char *origin)
{
    if (origin)
        fail_in(&collector->error, origin);
    PUSH(collector->arena, collector->found.problems, arena_string(collector->arena, collector->error.message));
}

static void omit(CodeFinder *collector, StringList files, bool is_of_sources, const char *why)
{
    if (files.count)
        PUSH(collector->arena, collector->found.omissions, (Omission){files, why, is_of_sources});
}

static bool find_fatbins(CodeFinder *collector, Bytes bytes, FatbinList *fatbins)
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

// False if it is none of the binaries that can hold GPU code, or holds none.
static bool add_object(CodeFinder *collector, const char *origin, Bytes bytes)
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
    return fatbins.count;
}

static bool map_file(CodeFinder *collector, const char *path, Bytes *bytes)
{
    if (!file_map(path, bytes, &collector->error)) {
        if (!path_exists(path))
            advice_on_missing(path, &collector->error);
        add_problem(collector, NULL);
        return false;
    }
    PUSH(collector->arena, collector->found.mappings, *bytes);
    return true;
}

// One file, or a member of an archive.
typedef struct Piece {
    const char *origin, *name;
    const char *path; // NULL for a member that lies within its archive
    Bytes bytes;
    int depth;
} Piece;

static bool add_piece(CodeFinder *collector, Piece piece);

static void add_thin_member(CodeFinder *collector, const char *archive, Piece member)
{
    Arena *arena = collector->arena;
    member.path = path_join(arena, path_folder(arena, archive), member.name);
    const char *real = path_real(arena, member.path);
    if ((!real || map_add(&collector->archives, real, strlen(real))) && map_file(collector, member.path, &member.bytes))
        add_piece(collector, member);
}

static void add_archive(CodeFinder *collector, Piece archive)
{
    Arena *arena = collector->arena;
    MemberList members = {0};
    bool is_thin = archive_is_thin(archive.bytes);
    if (archive.depth == MOST_ARCHIVE_DEPTH || (is_thin && !archive.path)) {
        PUSH(arena, collector->too_deep, archive.origin);
        return;
    }
    if (!archive_read(arena, archive.bytes, &members, &collector->error))
        add_problem(collector, archive.origin);
    EACH (const Member, member, members) {
        Piece piece = {arena_format(arena, "%s(%s)", archive.origin, member->name), member->name, NULL, member->bytes,
                       archive.depth + 1};
        if (is_thin)
            add_thin_member(collector, archive.path, piece);
        else
            add_piece(collector, piece);
    }
}

static bool is_closed(CodeFinder *collector, Piece piece)
{
    const char *real = piece.path ? path_real(collector->arena, piece.path) : NULL;
    return !closed_library_check(path_base(piece.name), &collector->error) ||
           !closed_library_check(real ? path_base(real) : NULL, &collector->error);
}

static bool is_binary(Bytes bytes)
{
    return archive_is(bytes) || elf_file_is(bytes) || fatbin_is(bytes);
}

static bool is_tile_bytecode(Bytes bytes)
{
    static const char magic[] = "\177TileIR";
    return bytes_start_with(bytes, magic, sizeof magic);
}

// False if it is no binary, and no PTX either.
static bool add_piece(CodeFinder *collector, Piece piece)
{
    Bytes bytes = ends_with(piece.name, ".cubin") ? cupy_unwrap(piece.bytes) : piece.bytes;
    bool may_be_ptx = piece.depth || !collector->is_folder || is_named_as_gpu_code(piece.name);
    bool is_ptx = !is_binary(bytes) && may_be_ptx && ptx_read_target(bytes, &(PtxTarget){0});
    if (is_ptx)
        add_unit(collector, (CodeUnit){.kind = UNIT_OF_PTX, .origin = piece.origin, .bytes = bytes});
    if (is_binary(bytes) && is_closed(collector, piece)) {
        add_problem(collector, piece.origin);
    } else if (archive_is(bytes)) {
        add_archive(collector, piece);
    } else if (is_ptx || add_object(collector, piece.origin, bytes)) {
        if (collector->is_folder)
            built_file_add_stems(collector->arena, &collector->built, piece.name, bytes);
    } else if (is_tile_bytecode(bytes)) {
        PUSH(collector->arena, collector->bytecode, piece.origin);
    } else if (built_file_hides_kernels(bytes)) {
        PUSH(collector->arena, collector->hiding, piece.origin);
    } else if (git_is_lfs_pointer(bytes) && path_has_extension(piece.name, ".a .so .o")) {
        PUSH(collector->arena, collector->pointers, piece.origin);
    }
    return is_ptx || is_binary(bytes) || is_tile_bytecode(bytes);
}

static bool add_built_file(CodeFinder *collector, const char *path, Bytes bytes)
{
    struct stat status = {0};
    stat(path, &status);
    collector->built = (BuiltFile){path, status.st_mtime, .first_unit = collector->found.units.count};
    bool is_built = add_piece(collector, (Piece){path, path, path, bytes, 0});
    collector->built.end_unit = collector->found.units.count;
    if (collector->built.end_unit > collector->built.first_unit)
        PUSH(collector->arena, collector->found.built_files, collector->built);
    if (is_built)
        pages_release(bytes);
    return is_built;
}

static void add_unrecognised(CodeFinder *collector, const char *origin, Bytes bytes, const char *path)
{
    if (!diagnostics_check_encoding(path, bytes, &collector->error)) {
        add_problem(collector, NULL);
        return;
    }
    if (!bytes.size)
        fail(&collector->error, "the file is empty; save, build or copy it again");
    else if (git_is_lfs_pointer(bytes))
        fail(&collector->error, "it is only a pointer to a file in Git LFS; check that out with `git lfs pull`");
    else if (is_named_as_gpu_code(path))
        fail(&collector->error, "it does not start as a %s file does" DAMAGED, strrchr(path, '.') + 1);
    else if (built_file_is_for_windows(bytes))
        fail(&collector->error,
             "cuwhy does not read Windows programs and objects; take the GPU code out with `cuobjdump -xelf all`");
    else
        fail(&collector->error, "not CUDA code; %s", advice_on_other_file(collector->arena, path));
    add_problem(collector, origin);
}

static void add_source(CodeFinder *collector, const char *path, const char *flags_lender)
{
    add_unit(collector, (CodeUnit){UNIT_OF_SOURCE, .origin = path, .source = path, .flags_lender = flags_lender});
}

static void add_sources(CodeFinder *collector, SourceSet sources)
{
    collector->found.remark = project_remark(collector->arena, collector->found.path, sources);
    collector->found.is_of_includers = sources.standing == STANDS_FOR_INCLUDERS && !collector->found.units.count;
    EACH (const char *, path, sources.paths)
        add_source(collector, *path, NULL);
    EACH (const char *, path, sources.deleted)
        add_source(collector, *path, project_nearest_listed(collector->arena, *path, collector->options));
    if (!sources.unlisted.count)
        return;
    Arena *arena = collector->arena;
    omit(collector, sources.unlisted, true,
         arena_format(arena,
                      "which compile_commands.json does not list as CUDA; configure the build to hold all, or for just "
                      "what it lists, name %s in place of the folder",
                      word_quote(arena, database_path(arena, collector->options->build_dir))));
}

// False if it is neither named as source, nor known to the build.
static bool add_text_file(CodeFinder *collector, const char *path)
{
    SourceSet sources =
        collector->is_folder ? (SourceSet){0} : project_sources(collector->arena, path, collector->options);
    if (sources.standing != STANDS_FOR_UNLISTED)
        add_sources(collector, sources);
    else if (is_named_as_source(path))
        add_source(collector, path, NULL);
    else
        return false;
    return true;
}

static void add_wheel(CodeFinder *collector, const char *path, Bytes bytes)
{
    Arena *arena = collector->arena;
    Collection *found = &collector->found;
    Wheel wheel;
    if (!wheel_read(arena, bytes, &wheel, &collector->error)) {
        add_problem(collector, path);
        return;
    }
    pages_release(bytes);
    EACH (const char *, problem, wheel.problems)
        PUSH(arena, found->problems, arena_format(arena, "%s%s", path, *problem));
    EACH (const Member, member, wheel.members) {
        PUSH(arena, found->mappings, member->bytes);
        Piece piece = {arena_format(arena, "%s(%s)", path, member->name), member->name, NULL, member->bytes, 1};
        if (!add_piece(collector, piece))
            add_unrecognised(collector, piece.origin, piece.bytes, member->name);
        pages_release(member->bytes);
    }
    if (wheel.closed.count)
        PUSH(arena, *(found->units.count ? &found->notices : &found->problems),
             arena_format(arena,
                          "%s: left out %s, as the licence of NVIDIA's closed libraries forbids disassembling them.",
                          path, project_name_files(arena, wheel.closed)));
    if (wheel.sources.count)
        PUSH(arena, *(found->units.count ? &found->notices : &found->problems),
             arena_format(arena, "%s: did not compile %s; for its sources, unzip it and name them.", path,
                          project_name_files(arena, wheel.sources)));
}

static void add_named_file(CodeFinder *collector, const char *path)
{
    Bytes bytes;
    if (!map_file(collector, path, &bytes) || add_built_file(collector, path, bytes))
        return;
    if (path_has_extension(path, ".whl") && bytes.size && !git_is_lfs_pointer(bytes)) {
        add_wheel(collector, path, bytes);
        return;
    }
    if ((!bytes.size && !is_named_as_source(path)) || !add_text_file(collector, path))
        add_unrecognised(collector, path, bytes, path);
}

// As in a Triton cache. The cubin is what really runs.
static bool has_cubin_beside(Arena *arena, const char *ptx)
{
    return path_exists(arena_format(arena, "%.*s.cubin", (int)(strlen(ptx) - strlen(".ptx")), ptx));
}

static void add_found_file(CodeFinder *collector, const char *path)
{
    Collection *found = &collector->found;
    uint32_t units_before = found->units.count, mappings_before = found->mappings.count;
    Bytes bytes;
    if (ends_with(path, ".ptx") && has_cubin_beside(collector->arena, path))
        return;
    if (is_named_as_gpu_code(path))
        add_named_file(collector, path);
    else if (map_file(collector, path, &bytes))
        add_built_file(collector, path, bytes);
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

// Other C++ may be compiled with -x cu, which only a build's database would tell.
static bool is_cpp_with_kernels(const char *path)
{
    Bytes text;
    Error ignored;
    if (!path_has_extension(path, ".cpp .cc .cxx") || !file_map(path, &text, &ignored))
        return false;
    bool has_kernel = text.size && memmem(text.data, text.size, "__global__", strlen("__global__"));
    file_unmap(text);
    return has_kernel;
}

static void omit_sources(CodeFinder *collector, StringList files, bool is_built)
{
    Arena *arena = collector->arena;
    const BuildOptions *options = collector->options;
    StringList sources = {0};
    EACH (const char *, path, files)
        if (((is_built && path_has_extension(*path, ".cu")) || (!options->build_dir && is_cpp_with_kernels(*path))) &&
            project_owns(arena, *path, options))
            PUSH(arena, sources, *path);
    const char *advice = sources.count ? advice_on_database(arena, collector->found.path, options) : NULL;
    omit(collector, sources, true,
         arena_format(arena, "%s; %s",
                      is_built ? "as the folder's built files were read, though none is known to be made from that code"
                               : "as only a folder's .cu files are taken for CUDA",
                      advice     ? advice
                      : is_built ? "build it, name each source too, or name the built files alone"
                                 : "give -p BUILD_DIR, or name each such source too"));
}

static bool is_made_from(const BuiltFile *built, const Map *stems)
{
    EACH (const char *const, stem, built->stems)
        if (map_get(stems, *stem, strlen(*stem)))
            return true;
    return false;
}

static bool holds_code(const Collection *collection, const BuiltFile *built)
{
    for (uint32_t i = built->first_unit; i < built->end_unit; i++)
        if (!unit_holds_no_code(&collection->units.items[i]))
            return true;
    return false;
}

// The sources stand for what the build makes of them, but not for a file that came ready-made.
static void replace_built_files(CodeFinder *collector, StringList sources, uint32_t problems_before)
{
    Arena *arena = collector->arena;
    Collection *found = &collector->found;
    Map stems = {.arena = arena};
    StringList foreign = {0};
    EACH (const char *, source, sources) {
        const char *stem = built_file_stem(arena, *source);
        map_add(&stems, stem, strlen(stem));
    }
    EACH (const BuiltFile, built, found->built_files)
        if (!is_made_from(built, &stems) && !project_builds_into(arena, built->path, collector->options) &&
            holds_code(found, built))
            PUSH(arena, foreign, built->path);
    omit(collector, foreign, false,
         "as -p chose the folder's sources, and that code is not made from them; name each such file too, or name only "
         "the folders of the sources");
    collection_free(found);
    found->units.count = found->mappings.count = found->built_files.count = 0;
    collector->hiding.count = collector->too_deep.count = collector->pointers.count = collector->bytecode.count = 0;
    found->problems.count = problems_before;
}

static void add_notices(CodeFinder *collector, FolderListing listing)
{
    Arena *arena = collector->arena;
    Collection *found = &collector->found;
    StringList packages = {0};
    EACH (const char *, path, listing.files)
        if (path_has_extension(*path, ".whl .zip .tar .tgz .conda .deb .rpm") || strstr(path_base(*path), ".tar."))
            PUSH(arena, packages, *path);
    if (packages.count)
        PUSH(arena, found->notices,
             arena_format(arena, "%s: did not unpack %s; name a wheel itself, and unpack any other package.",
                          found->path, project_name_files(arena, packages)));
    if (listing.loops.count)
        PUSH(arena, found->notices,
             arena_format(arena, "%s: did not follow %s up to a folder that holds this one.", found->path,
                          project_name_files(arena, listing.loops)));
}

static void omit_missing_modules(CodeFinder *collector, const char *folder)
{
    Arena *arena = collector->arena;
    Checkout checkout = collector->options->checkout;
    const char *real = checkout_is_revision(checkout) ? path_real(arena, folder) : NULL;
    EACH (const MissingModule, module, checkout.missing) {
        if (!real || !path_after(module->folder, checkout_working_path(arena, checkout, real)))
            continue;
        StringList files = {0};
        PUSH(arena, files, path_from_here(arena, module->folder));
        omit(collector, files, false, arena_format(arena, "as %s", module->problem));
    }
}

// Built files come before sources, unless -p lists those. Against a revision, only those count that git tracks and that
// have changed, and they come with the sources.
static void add_folder(CodeFinder *collector, const char *folder)
{
    Arena *arena = collector->arena;
    const BuildOptions *options = collector->options;
    Collection *found = &collector->found;
    FolderListing listing = folder_list(arena, folder);
    found->problems = listing.problems;
    add_notices(collector, listing);
    EACH (const char *, path, listing.files)
        if (!options->checkout.root || project_has_changed(arena, *path, options->checkout))
            add_found_file(collector, *path);
    omit_missing_modules(collector, folder);
    bool is_built = !options->checkout.root && holds_built_code(found);
    if (is_built && project_builds_into(arena, folder, options))
        return;
    SourceSet sources = is_built && !options->build_dir ? (SourceSet){0} : project_sources(arena, folder, options);
    if (sources.standing != STANDS_FOR_LISTED)
        omit_sources(collector, listing.files, is_built);
    if (is_built && sources.standing != STANDS_FOR_LISTED)
        return;
    if (is_built)
        replace_built_files(collector, sources.paths, listing.problems.count);
    if (sources.standing == STANDS_FOR_UNLISTED) {
        EACH (const char *, path, sources.paths)
            add_named_file(collector, *path);
    } else {
        add_sources(collector, sources);
    }
}

Collection collect(Arena *arena, const char *path, const BuildOptions *options)
{
    CodeFinder collector = {arena, options, .found = {.path = arena_string(arena, path)},
                            .is_folder = path_is_folder(path), .archives = {.arena = arena}};
    if (collector.is_folder)
        add_folder(&collector, collector.found.path);
    else
        add_named_file(&collector, collector.found.path);
    omit(&collector, collector.hiding, false,
         "where the GPU code is built for Windows or held back by -flto; name the linked program alone, or its cubins");
    omit(&collector, collector.pointers, false,
         "where there is only a pointer to a file in Git LFS; check that out with `git lfs pull`");
    omit(&collector, collector.bytecode, false,
         "which is Tile IR and no machine code yet; build a cubin, with nvcc --tilecubin or output_format=\"cubin\"");
    omit(&collector, collector.too_deep, false,
         "which cannot be opened so far inside an archive; take it out with `ar x`");
    return collector.found;
}

void collection_free(Collection *collection)
{
    EACH (CodeUnit, unit, collection->units)
        unit_free(unit);
    EACH (const Bytes, mapping, collection->mappings)
        file_unmap(*mapping);
}
