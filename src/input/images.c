#include "input/images.h"

#include "base/text.h"
#include "toolchain/local_gpu.h"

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

bool image_is_usable(const Image *image)
{
    return image_rank(image, (Arch){0}, false) < UNUSABLE;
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
    static const char *const prefixes[] = {[IMAGE_OTHER] = "unknown code for ",
                                           [IMAGE_PTX] = "PTX for ",
                                           [IMAGE_CUBIN] = "",
                                           [IMAGE_LTO] = "LTO IR for ",
                                           [IMAGE_TILE] = "Tile IR for "};
    images.items = arena_copy(arena, images.items, images.count * sizeof(Image));
    SORT(images, compare_images);
    StringList names = {0};
    EACH (const Image, image, images)
        if ((image == images.items || compare_images(image - 1, image)) &&
            !(image->kind == IMAGE_CUBIN && arch_equal(image->arch, except)))
            PUSH(arena, names, arena_format(arena, "%s%s", prefixes[image->kind], arch_name(arena, image->arch)));
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < names.count; i++)
        text_format(&text, "%s%s", list_separator(i, names.count), names.items[i]);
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

// Starting the driver takes time, so it is asked only when there is a choice.
const Image *images_choose(Fatbin images, const BuildOptions *options, const char **reason)
{
    bool has_choice = options->arch.sm || images.count > 1;
    Arch wanted = has_choice ? wanted_arch(options) : (Arch){0};
    const Image *best = NULL;
    int best_rank = UNUSABLE;
    EACH (const Image, image, images) {
        int rank = image_rank(image, wanted, options->arch.sm);
        if (rank < best_rank) {
            best = image;
            best_rank = rank;
        }
    }
    *reason = best && has_choice ? choice_reason(best, best_rank, options) : NULL;
    return best;
}
