// Checks every variant against the CPU, and times it into pinned and device memory beside cudaMemcpy.
#include "../example.h"
#include "pixels.h"

#include <math.h>

enum { WIDTH = 3840, HEIGHT = 2160, MARGIN = 64, POISON = 0x5a };

typedef cudaError_t Convert(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream);

typedef struct Variant {
    const char *role, *name;
    Convert *convert;
} Variant;

static const Variant variants[] = {
    {"first", "split, literal alpha", pixels_first},
    {"variant", "split, argument alpha", pixels_split_argument},
    {"variant", "split, __constant__ alpha", pixels_split_constant},
    {"variant", "whole, literal alpha", pixels_whole_literal},
    {"variant", "whole, argument alpha", pixels_whole_argument},
    {"variant", "whole, __constant__ alpha", pixels_whole_constant},
    {"tuned", "whole lines", pixels_tuned},
};

typedef struct Image {
    int width, height;
    size_t count;
    float3 *rgb;             // on the device
    uchar4 *expected;        // on the host
    uchar4 *pinned, *device; // two places for the result, each MARGIN pixels longer than it
} Image;

typedef struct Run {
    const Image *image;
    Convert *convert;
    uchar4 *argb;
} Run;

static unsigned char reference_level(float channel)
{
    return channel >= 1 ? 255 : channel > 0 ? (unsigned char)lrintf(channel * 255) : 0;
}

// One channel in eight is an edge case.
static float random_channel(unsigned long long *seed)
{
    static const float edges[] = {0, 1, 0.5f, -0.25f, 1.5f, INFINITY, -INFINITY, NAN};
    unsigned pick = random_word(seed) % 64;
    return pick < 8 ? edges[pick] : random_fraction(seed);
}

static Image image_create(int width, int height)
{
    size_t count = (size_t)width * height;
    Image image = {width, height, count, NULL, (uchar4 *)host_alloc(count * sizeof(uchar4)), NULL, NULL};
    float3 *rgb = (float3 *)host_alloc(count * sizeof *rgb);
    unsigned long long seed = count;
    for (size_t i = 0; i < count; i++) {
        rgb[i] = {random_channel(&seed), random_channel(&seed), random_channel(&seed)};
        image.expected[i] = {255, reference_level(rgb[i].x), reference_level(rgb[i].y), reference_level(rgb[i].z)};
    }
    CHECK(cudaMalloc(&image.rgb, count * sizeof *rgb));
    CHECK(cudaMemcpy(image.rgb, rgb, count * sizeof *rgb, cudaMemcpyHostToDevice));
    CHECK(cudaMallocHost(&image.pinned, (count + MARGIN) * sizeof(uchar4)));
    CHECK(cudaMalloc(&image.device, (count + MARGIN) * sizeof(uchar4)));
    free(rgb);
    return image;
}

static void image_free(Image *image)
{
    CHECK(cudaFree(image->rgb));
    CHECK(cudaFree(image->device));
    CHECK(cudaFreeHost(image->pinned));
    free(image->expected);
}

static cudaError_t convert_job(const void *context, cudaStream_t stream)
{
    const Run *run = (const Run *)context;
    return run->convert(run->argb, run->image->rgb, run->image->width, run->image->height, stream);
}

static cudaError_t copy_job(const void *context, cudaStream_t stream)
{
    const Image *image = (const Image *)context;
    return cudaMemcpyAsync(image->pinned, image->device, image->count * sizeof(uchar4), cudaMemcpyDeviceToHost, stream);
}

static cudaError_t fill_job(const void *context, cudaStream_t stream)
{
    const Image *image = (const Image *)context;
    return pixels_fill((uint4 *)image->pinned, image->count / 4, stream);
}

static bool is_poison(const uchar4 *pixels, size_t count)
{
    for (size_t i = 0; i < count * sizeof *pixels; i++)
        if (((const unsigned char *)pixels)[i] != POISON)
            return false;
    return true;
}

// Converts to `offset` pixels into the buffer, and checks the pixels on either side too.
static void check_variant(const Image *image, const Variant *variant, uchar4 *buffer, int offset)
{
    size_t bytes = (image->count + MARGIN) * sizeof *buffer;
    Run run = {image, variant->convert, buffer + offset};
    CHECK(cudaMemset(buffer, POISON, bytes));
    CHECK(convert_job(&run, 0));
    if (buffer == image->device)
        CHECK(cudaMemcpy(image->pinned, buffer, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaDeviceSynchronize());
    const uchar4 *result = image->pinned + offset;
    EXPECT(!memcmp(result, image->expected, image->count * sizeof *result), "%s, at %dx%d", variant->name, image->width,
           image->height);
    EXPECT(is_poison(image->pinned, offset) && is_poison(result + image->count, MARGIN - offset),
           "%s wrote outside a %dx%d image", variant->name, image->width, image->height);
}

static void check_image(const Image *image, int offset)
{
    for (const Variant &variant : variants) {
        check_variant(image, &variant, image->pinned, offset);
        check_variant(image, &variant, image->device, offset);
    }
}

static void check_bad_arguments(void)
{
    Image image = image_create(2, 2);
    uchar4 *unaligned = (uchar4 *)((char *)image.device + 1);
    EXPECT(pixels_tuned(image.device, image.rgb, -2, -2, 0) == cudaErrorInvalidValue, "a negative size passed");
    EXPECT(pixels_tuned(image.device, image.rgb, 1 << 30, 1 << 30, 0) == cudaErrorInvalidValue, "2^60 pixels passed");
    EXPECT(pixels_tuned(NULL, image.rgb, 2, 2, 0) == cudaErrorInvalidValue, "a null output passed");
    EXPECT(pixels_tuned(image.device, NULL, 2, 2, 0) == cudaErrorInvalidValue, "a null input passed");
    EXPECT(pixels_tuned(unaligned, image.rgb, 2, 2, 0) == cudaErrorInvalidValue, "an unaligned output passed");
    image_free(&image);
}

static void check_odd_sizes(void)
{
    static const struct {
        int width, height, offset;
    } cases[] = {{0, 5, 0},   {5, 0, 1},  {1, 1, 0},   {1, 1, 31},    {3, 1, 30},
                 {256, 1, 1}, {1, 77, 2}, {33, 9, 35}, {255, 257, 0}, {641, 479, 7}};
    for (const auto &size : cases) {
        Image image = image_create(size.width, size.height);
        check_image(&image, size.offset);
        image_free(&image);
    }
    check_bad_arguments();
}

static void time_variant(const Image *image, const char *role, const char *name, Convert *convert, uchar4 *argb)
{
    bool pinned = argb != image->device;
    char label[80];
    snprintf(label, sizeof label, "%s: %s", pinned ? "pinned" : "device", name);
    Run run = {image, convert, argb};
    print_row(role, label, time_job(convert_job, &run, pinned ? 4 : 20), image->count * sizeof *argb / 1e9, "GB");
}

// Rates count the bytes of the result alone.
static void time_variants(const Image *image)
{
    for (const Variant &variant : variants)
        time_variant(image, variant.role, variant.name, variant.convert, image->pinned);
    double gigabytes = image->count * sizeof(uchar4) / 1e9;
    print_row("variant", "pinned: 16-byte stores alone", time_job(fill_job, image, 4), gigabytes, "GB");
    print_row("limit", "cudaMemcpy to pinned memory", time_job(copy_job, image, 4), gigabytes, "GB");
    time_variant(image, "variant", "whole, literal alpha, 4 bytes off", pixels_whole_literal, image->pinned + 1);
    time_variant(image, "variant", "whole lines, 4 bytes off", pixels_tuned, image->pinned + 1);
    for (const Variant &variant : variants)
        time_variant(image, "variant", variant.name, variant.convert, image->device);
}

int main(int argc, char **argv)
{
    Mode mode = example_start(argc, argv);
    if (mode == MODE_CHECK) {
        check_odd_sizes();
        puts("all results are right");
        return 0;
    }
    Image image = image_create(WIDTH, HEIGHT);
    if (mode == MODE_TIME) {
        check_image(&image, 0);
        time_variants(&image);
    } else {
        Run run = {&image, mode == MODE_FIRST ? pixels_first : pixels_tuned, image.pinned};
        CHECK(convert_job(&run, 0));
        CHECK(cudaDeviceSynchronize());
    }
    image_free(&image);
    return 0;
}
