#include "input/unit.h"

#include "base/text.h"
#include "input/disassembly.h"
#include "input/shelf.h"
#include "toolchain/local_gpu.h"
#include "toolchain/ptx_text.h"

// Tiers of a rank, best first. Within a tier, the closer architecture wins.
enum { TIER = 10000, RUNS = 0, ASSEMBLES = TIER, CLOSEST = 2 * TIER, ANY_PTX = 3 * TIER, UNUSABLE = 4 * TIER };

static Arch wanted_arch(const BuildOptions *options)
{
    return options->arch.sm ? options->arch : local_gpu_arch();
}

// Of two that are equally far the older wins, and the driver takes an `a` target before a plain one.
static int distance(Arch code, Arch wanted)
{
    bool is_preferred = wanted.suffix ? code.suffix == wanted.suffix : code.suffix != 0;
    return MIN(4 * abs(code.sm - wanted.sm) + 2 * (code.sm > wanted.sm) + !is_preferred, TIER - 1);
}

static int image_rank(const Image *image, Arch wanted, bool is_required)
{
    bool is_cubin = image->kind == IMAGE_CUBIN && arch_is_supported(image->arch), is_ptx = image->kind == IMAGE_PTX;
    if (wanted.sm && is_cubin && arch_runs_on(image->arch, wanted))
        return RUNS + distance(image->arch, wanted);
    if (wanted.sm && is_ptx && arch_assembles_for(image->arch, wanted))
        return ASSEMBLES + distance(image->arch, wanted);
    if (is_required || !(is_cubin || is_ptx))
        return UNUSABLE;
    return (is_cubin ? CLOSEST : ANY_PTX) + distance(image->arch, (Arch){.sm = DEFAULT_SM});
}

int arch_rank(Arch code, const BuildOptions *options)
{
    return image_rank(&(Image){.kind = IMAGE_CUBIN, .arch = code}, wanted_arch(options), false);
}

static int compare_images(const void *left, const void *right)
{
    const Image *a = left, *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->arch.sm != b->arch.sm ? COMPARE(a->arch.sm, b->arch.sm) : COMPARE(a->arch.suffix, b->arch.suffix);
}

const char *images_describe(Arena *arena, Fatbin images, Arch except)
{
    static const char *const prefixes[] = {
        [IMAGE_OTHER] = "unknown code for ", [IMAGE_PTX] = "PTX for ", [IMAGE_CUBIN] = "", [IMAGE_LTO] = "LTO IR for "};
    images.items = arena_copy(arena, images.items, images.count * sizeof(Image));
    SORT(images, compare_images);
    StringList names = {0};
    EACH (const Image, image, images)
        if ((image == images.items || compare_images(image - 1, image)) &&
            !(image->kind == IMAGE_CUBIN && arch_equal(image->arch, except)))
            PUSH(arena, names, arena_format(arena, "%s%s", prefixes[image->kind], arch_name(arena, image->arch)));
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < names.count; i++)
        text_format(&text, "%s%s", !i ? "" : i + 1 < names.count ? ", " : " and ", names.items[i]);
    return text_string(&text);
}

static const char *choice_reason(const Image *image, int rank, const BuildOptions *options)
{
    if (options->arch.sm)
        return image->arch.sm == options->arch.sm ? NULL : "the closest that runs on the GPU named by --arch";
    if (rank < ASSEMBLES)
        return "what this machine's GPU would run";
    if (local_gpu_arch().sm)
        return "the closest to sm_90, as nothing in it runs on this machine's GPU";
    return image->arch.sm == DEFAULT_SM ? "the default without a GPU"
                                        : "the closest to sm_90, the default without a GPU";
}

// NULL if none is usable. Starting the driver takes time, so it is asked only when there is a choice.
static const Image *choose_image(CodeUnit *unit, const BuildOptions *options)
{
    bool has_choice = options->arch.sm || unit->images.count > 1;
    Arch wanted = has_choice ? wanted_arch(options) : (Arch){0};
    const Image *best = NULL;
    int best_rank = UNUSABLE;
    EACH (const Image, image, unit->images) {
        int rank = image_rank(image, wanted, options->arch.sm);
        if (rank < best_rank) {
            best = image;
            best_rank = rank;
        }
    }
    if (best && has_choice)
        unit->arch_reason = choice_reason(best, best_rank, options);
    return best;
}

// nvcc links a cubin without any code into every program, for its own default architecture.
static bool holds_no_code(const Image *image)
{
    Arena scratch = {0};
    Bytes bytes;
    Error ignored;
    const Cubin *cubin = image->kind == IMAGE_CUBIN && image_unpack(&scratch, image, &bytes, &ignored)
                             ? cubin_read(&scratch, bytes, &ignored)
                             : NULL;
    bool is_empty = cubin && !cubin->functions.count;
    arena_free(&scratch);
    return is_empty;
}

static bool explain_no_choice(CodeUnit *unit, const BuildOptions *options, Error *error)
{
    if (holds_no_code(&unit->images.items[0]))
        return true;
    const Image *newest_cubin = NULL;
    EACH (const Image, image, unit->images) {
        unit->lacks_arch |= image_rank(image, (Arch){0}, false) < UNUSABLE;
        if (image->kind == IMAGE_CUBIN && (!newest_cubin || image->arch.sm > newest_cubin->arch.sm))
            newest_cubin = image;
    }
    const char *held = images_describe(&unit->arena, unit->images, (Arch){0});
    if (unit->lacks_arch)
        return fail(error, "it holds code for %s, and none for %s; change or drop --arch", held,
                    arch_name(&unit->arena, options->arch));
    if (newest_cubin)
        return arch_check_supported(newest_cubin->arch, error);
    return fail(
        error, "it holds only %s, which is not machine code yet; give cuwhy the linked program, or build without -dlto",
        held);
}

static bool take_build(CodeUnit *unit, const Build *build, Error *error)
{
    unit->arch_reason = build->arch_reason;
    unit->is_unlinked = build->is_unlinked;
    Cubin *cubin = cubin_read(&unit->arena, build->cubin, error);
    if (cubin)
        cubin->arch = build->arch; // an `f` target shows nowhere in a cubin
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
    const Image *image = choose_image(unit, options);
    Bytes bytes;
    if (!image)
        return explain_no_choice(unit, options, error);
    if (!image_unpack(&unit->arena, image, &bytes, error))
        return false;
    if (image->kind == IMAGE_PTX)
        return assemble(unit, bytes, options, error);
    unit->image = image;
    pages_release(image->packed);
    return take_build(unit, &(Build){bytes, image->arch, unit->arch_reason, false}, error);
}

static bool build_from_cubin(CodeUnit *unit, const BuildOptions *options, Error *error)
{
    unit->cubin = cubin_read(&unit->arena, unit->bytes, error);
    if (!unit->cubin)
        return false;
    PUSH(&unit->arena, unit->images,
         (Image){IMAGE_CUBIN, unit->cubin->arch, PACKING_NONE, unit->bytes, unit->bytes.size});
    unit->image = choose_image(unit, options);
    return unit->image || explain_no_choice(unit, options, error);
}

static bool build_from_any(CodeUnit *unit, const BuildOptions *options, Error *error)
{
    Build build;
    switch (unit->kind) {
    case UNIT_OF_SOURCE:
        return compile_source(&unit->arena, unit->origin, options, &build, error) && take_build(unit, &build, error);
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
