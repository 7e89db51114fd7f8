#include "input/unit.h"

#include "base/pages.h"
#include "binary/calls.h"
#include "binary/cubin_reader.h"
#include "input/advice.h"
#include "input/disassembly.h"
#include "input/images.h"
#include "toolchain/compile.h"
#include "toolchain/ptx_text.h"

static const Cubin *read_image(Arena *arena, const Image *image)
{
    Bytes bytes;
    Error ignored;
    return image_unpack(arena, image, &bytes, &ignored) ? cubin_read(arena, bytes, &ignored) : NULL;
}

// Each architecture may have kernels of its own.
bool unit_holds_no_code(const CodeUnit *unit)
{
    uint32_t empty = 0, cubins = 0;
    EACH (const Image, image, unit->images) {
        if (image->kind != IMAGE_CUBIN || empty < cubins++)
            continue;
        Arena scratch = {0};
        const Cubin *cubin = read_image(&scratch, image);
        empty += cubin && !cubin->functions.count;
        arena_free(&scratch);
    }
    return cubins && empty == cubins;
}

static void add_other_archs_kernels(CodeUnit *unit, const Image *image)
{
    Arena scratch = {0};
    const Cubin *cubin = read_image(&scratch, image);
    CubinFunctionList roots = cubin ? calls_roots(&scratch, cubin) : (CubinFunctionList){0};
    EACH (const CubinFunction *, root, roots)
        PUSH(&unit->arena, unit->other_archs_kernels, arena_string(&unit->arena, (*root)->symbol->name));
    arena_free(&scratch);
}

static bool explain_no_choice(CodeUnit *unit, const BuildOptions *options, Error *error)
{
    if (unit_holds_no_code(unit))
        return true;
    const Image *newest_cubin = NULL;
    EACH (const Image, image, unit->images) {
        unit->lacks_arch |= image_is_usable(image);
        if (image->kind == IMAGE_CUBIN && (!newest_cubin || image->arch.sm > newest_cubin->arch.sm))
            newest_cubin = image;
    }
    const char *held = images_describe(&unit->arena, unit->images, (Arch){0});
    if (unit->lacks_arch && newest_cubin)
        add_other_archs_kernels(unit, newest_cubin);
    if (unit->lacks_arch)
        return fail(error, "it holds code for %s, and none for %s; change or drop --arch", held,
                    arch_name(&unit->arena, options->arch));
    if (newest_cubin)
        return arch_check_supported(newest_cubin->arch, error);
    if (unit->images.count && unit->images.items[0].kind == IMAGE_TILE)
        return fail(error,
                    "its tile kernels are only %s, which is not machine code yet; build it for a real GPU, as with "
                    "-arch=sm_100",
                    held);
    return fail(
        error, "it holds only %s, which is not machine code yet; give cuwhy the linked program, or build without -dlto",
        held);
}

static bool take_build(CodeUnit *unit, const Build *build, Error *error)
{
    unit->arch_reason = build->arch_reason;
    unit->is_unlinked = build->is_unlinked;
    unit->notes = build->notes;
    unit->tile_files = build->tile_files;
    Cubin *cubin = cubin_read(&unit->arena, build->cubin, error);
    if (cubin) {
        cubin->arch = build->arch; // an `f` target shows nowhere in a cubin
        cubin->is_compiled = !unit->image;
        cubin->notices = build->notices;
    }
    unit->cubin = cubin;
    return cubin;
}

static bool assemble(CodeUnit *unit, Bytes ptx, const BuildOptions *options, Error *error)
{
    Build build;
    unit->is_assembled = true;
    return compile_ptx(&unit->arena, ptx, options, &build, error) && take_build(unit, &build, error);
}

static bool build_from_images(CodeUnit *unit, const BuildOptions *options, Error *error)
{
    const Image *image = images_choose(unit->images, options, &unit->arch_reason);
    Bytes bytes;
    if (!image)
        return explain_no_choice(unit, options, error);
    if (!image_unpack(&unit->arena, image, &bytes, error))
        return false;
    if (image->kind == IMAGE_PTX)
        return assemble(unit, bytes, options, error);
    unit->image = image;
    pages_release(image->packed);
    return take_build(unit, &(Build){bytes, image->arch, .arch_reason = unit->arch_reason}, error);
}

static bool build_from_cubin(CodeUnit *unit, const BuildOptions *options, Error *error)
{
    unit->cubin = cubin_read(&unit->arena, unit->bytes, error);
    if (!unit->cubin)
        return false;
    PUSH(&unit->arena, unit->images,
         (Image){IMAGE_CUBIN, unit->cubin->arch, PACKING_NONE, unit->bytes, unit->bytes.size});
    unit->image = images_choose(unit->images, options, &unit->arch_reason);
    return unit->image || explain_no_choice(unit, options, error);
}

BuildOptions unit_options(const CodeUnit *unit, const BuildOptions *options)
{
    BuildOptions own = *options;
    own.build_index += unit->build_index;
    own.flags_lender = unit->flags_lender ? unit->flags_lender : options->flags_lender;
    return own;
}

static bool build_from_source(CodeUnit *unit, const BuildOptions *options, Error *error)
{
    Build build;
    BuildOptions own = unit_options(unit, options);
    if (compile_source(&unit->arena, unit->source, &own, &build, error))
        return take_build(unit, &build, error);
    advice_on_failure(unit->source, &own, error);
    return false;
}

static bool build_from_any(CodeUnit *unit, const BuildOptions *options, Error *error)
{
    switch (unit->kind) {
    case UNIT_OF_SOURCE: return build_from_source(unit, options, error);
    case UNIT_OF_PTX: return assemble(unit, unit->bytes, options, error);
    case UNIT_OF_CUBIN: return build_from_cubin(unit, options, error);
    default: return build_from_images(unit, options, error);
    }
}

void unit_build(CodeUnit *unit, const BuildOptions *options)
{
    Error error;
    if (!build_from_any(unit, options, &error))
        unit->problem = arena_format(&unit->arena, "%s: %s", unit->origin, error.message);
    if (unit->problem || (unit->cubin && !unit->cubin->functions.count))
        unit->cubin = NULL;
    if (unit->cubin)
        unit->disassembly = disassembly_new(&unit->arena, unit->cubin, options->nvcc);
}

bool unit_holds(const CodeUnit *unit, Arch arch)
{
    EACH (const Image, image, unit->images)
        if (image->kind == IMAGE_CUBIN && image->arch.sm == arch.sm)
            return true;
    return unit->cubin->arch.sm == arch.sm;
}

bool unit_builds_for(const CodeUnit *unit, Arch arch)
{
    PtxTarget target;
    if (unit->kind == UNIT_OF_PTX)
        return ptx_read_target(unit->bytes, &target) && arch_assembles_for(target.arch, arch);
    EACH (const Image, image, unit->images)
        if (unit->is_assembled && image->kind == IMAGE_PTX && arch_assembles_for(image->arch, arch))
            return true;
    return unit->kind == UNIT_OF_SOURCE;
}

void unit_free(CodeUnit *unit)
{
    disassembly_free(unit->disassembly);
    arena_free(&unit->arena);
}
