// Checks every way to normalize an image against a CPU reference, and times them.
#include "../example.h"
#include "normalize.h"

#include <float.h>
#include <math.h>

typedef enum Way { FIRST, TUNED, POINTER, CONSTANT, SHARED, VALUE, VECTORISED, COPY, WAYS } Way;

static const char *const way_names[WAYS] = {
    "three kernels, one pixel a thread",   "one cooperative kernel",        "rescale only, range by pointer",
    "rescale only, range in __constant__", "rescale only, range in shared", "rescale only, range by value",
    "rescale only, four pixels a thread",  "device-to-device copy",
};

// The contents from HUGE_SPAN on are for the tuned kernel alone.
typedef enum Content { MIXED, NEGATIVE, FLAT, SOME_NAN, ALL_NAN, INFINITE, HUGE_SPAN, TINY_SPAN, CONTENTS } Content;

// In floats. `skew` is how far past an aligned address the images start.
typedef struct Shape {
    int width, height, in_padding, out_padding, skew;
} Shape;

typedef struct Trial {
    Shape shape;
    Content content;
    Way way;
    size_t in_stride, out_stride, in_floats, out_floats;
    float *source, *expected, *result; // on the host
    float *in, *out;
    void *workspace;
    float2 range, *device_range;
} Trial;

// Fills whatever is not a pixel. It would spoil the range if read, and must still be there afterwards.
static const float GUARD = 1e30f;

static float random_pixel(Content content, unsigned long long *state)
{
    float fraction = random_fraction(state);
    switch (content) {
    case NEGATIVE: return -1 - fraction;
    case FLAT: return 42;
    case SOME_NAN: return random_word(state) % 4 ? fraction : NAN;
    case ALL_NAN: return NAN;
    case INFINITE: return fraction < 0.1f ? INFINITY : fraction;
    case HUGE_SPAN: return (2 * fraction - 1) * FLT_MAX;
    case TINY_SPAN: return fraction * 1e-41f;
    default: return 300 * fraction - 100;
    }
}

static float *guarded_alloc(size_t floats)
{
    float *memory = (float *)host_alloc(floats * sizeof(float));
    for (size_t i = 0; i < floats; i++)
        memory[i] = GUARD;
    return memory;
}

static void fill_image(float *image, size_t stride, int width, int height, Content content)
{
    static unsigned long long state = 1;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            image[y * stride + x] = random_pixel(content, &state);
    if (content == MIXED) { // lone extremes, so that a pixel left out of the range shows
        image[random_word(&state) % height * stride + random_word(&state) % width] = -150;
        image[(height - 1) * stride + width - 1] = 250;
    }
}

static float2 normalize_reference(float *out, size_t out_stride, const float *in, size_t in_stride, int width,
                                  int height)
{
    float low = INFINITY, high = -INFINITY;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float pixel = in[y * in_stride + x];
            low = pixel < low ? pixel : low;
            high = pixel > high ? pixel : high;
        }
    double span = (double)high - low;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            double pixel = in[y * in_stride + x];
            out[y * out_stride + x] = span > 0 && isfinite(span) && !isnan(pixel) ? (pixel - low) / span : 0;
        }
    return make_float2(low, high);
}

static Trial trial_create(Shape shape, Content content)
{
    Trial t = {};
    t.shape = shape, t.content = content;
    t.in_stride = shape.width + shape.in_padding, t.out_stride = shape.width + shape.out_padding;
    t.in_floats = shape.skew + t.in_stride * (shape.height + 1);
    t.out_floats = shape.skew + t.out_stride * (shape.height + 1);
    t.source = guarded_alloc(t.in_floats), t.expected = guarded_alloc(t.out_floats);
    t.result = (float *)host_alloc(t.out_floats * sizeof(float));
    fill_image(t.source + shape.skew, t.in_stride, shape.width, shape.height, content);
    t.range = normalize_reference(t.expected + shape.skew, t.out_stride, t.source + shape.skew, t.in_stride,
                                  shape.width, shape.height);
    CHECK(cudaMalloc(&t.in, t.in_floats * sizeof(float)));
    CHECK(cudaMalloc(&t.out, t.out_floats * sizeof(float)));
    CHECK(cudaMalloc(&t.workspace, NORMALIZE_WORKSPACE_BYTES));
    CHECK(cudaMalloc(&t.device_range, sizeof t.range));
    CHECK(cudaMemcpy(t.in, t.source, t.in_floats * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(t.device_range, &t.range, sizeof t.range, cudaMemcpyHostToDevice));
    CHECK(rescale_set_constant(t.range));
    return t;
}

static void trial_destroy(Trial *t)
{
    CHECK(cudaFree(t->in));
    CHECK(cudaFree(t->out));
    CHECK(cudaFree(t->workspace));
    CHECK(cudaFree(t->device_range));
    free(t->source), free(t->expected), free(t->result);
}

static cudaError_t trial_run(const void *context, cudaStream_t stream)
{
    const Trial *t = (const Trial *)context;
    float *out = t->out + t->shape.skew, *in = t->in + t->shape.skew;
    size_t out_pitch = t->out_stride * sizeof(float), in_pitch = t->in_stride * sizeof(float);
    int width = t->shape.width, height = t->shape.height;
    switch (t->way) {
    case FIRST: return normalize_first(out, out_pitch, in, in_pitch, width, height, t->workspace, stream);
    case TUNED: return normalize_tuned(out, out_pitch, in, in_pitch, width, height, t->workspace, stream);
    case POINTER: return rescale_by_pointer(out, out_pitch, in, in_pitch, width, height, t->device_range, stream);
    case CONSTANT: return rescale_by_constant(out, out_pitch, in, in_pitch, width, height, stream);
    case SHARED: return rescale_by_shared(out, out_pitch, in, in_pitch, width, height, t->device_range, stream);
    case VALUE: return rescale_by_value(out, out_pitch, in, in_pitch, width, height, t->range, stream);
    case VECTORISED: return rescale_vectorised(out, out_pitch, in, in_pitch, width, height, t->device_range, stream);
    default: return cudaMemcpyAsync(out, in, in_pitch * height, cudaMemcpyDeviceToDevice, stream);
    }
}

static void trial_poison(Trial *t)
{
    for (size_t i = 0; i < t->out_floats; i++)
        t->result[i] = GUARD;
    CHECK(cudaMemcpy(t->out, t->result, t->out_floats * sizeof(float), cudaMemcpyHostToDevice));
}

static void trial_compare(Trial *t)
{
    CHECK(cudaMemcpy(t->result, t->out, t->out_floats * sizeof(float), cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < t->out_floats; i++) {
        float got = t->result[i], expected = t->expected[i];
        float tolerance = t->way == TUNED && (expected == 0 || expected == 1) ? 0 : 4 * FLT_EPSILON;
        EXPECT(fabsf(got - expected) <= tolerance, "%s, %dx%d, content %d: float %zu is %.9g, not %.9g",
               way_names[t->way], t->shape.width, t->shape.height, t->content, i, got, expected);
    }
}

static void trial_check(Trial *t, Way way)
{
    t->way = way;
    trial_poison(t);
    CHECK(trial_run(t, 0));
    trial_compare(t);
}

static void check_ways(Shape shape, Content content, bool tuned_only)
{
    Trial t = trial_create(shape, content);
    bool aligned = (shape.width | shape.in_padding | shape.out_padding | shape.skew) % 4 == 0;
    for (int way = 0; way < COPY; way++)
        if (way == TUNED || (!tuned_only && (way != VECTORISED || aligned)))
            trial_check(&t, (Way)way);
    trial_destroy(&t);
}

// Two images at once, each in place and on its own stream, and large enough that some tiles are read twice.
static void check_two_streams(void)
{
    Trial trials[] = {trial_create({4100, 2701, 4, 4, 0}, MIXED), trial_create({4099, 2701, 2, 2, 1}, MIXED)};
    cudaStream_t streams[2];
    for (int i = 0; i < 2; i++) {
        CHECK(cudaStreamCreate(&streams[i]));
        Trial *t = &trials[i];
        CHECK(cudaMemcpy(t->out, t->in, t->in_floats * sizeof(float), cudaMemcpyDeviceToDevice));
        t->way = TUNED;
    }
    for (int i = 0; i < 2; i++) {
        Trial in_place = trials[i];
        in_place.in = in_place.out;
        CHECK(trial_run(&in_place, streams[i]));
    }
    for (int i = 0; i < 2; i++) {
        trial_compare(&trials[i]);
        trial_destroy(&trials[i]);
        CHECK(cudaStreamDestroy(streams[i]));
    }
}

static void check_arguments(void)
{
    Trial t = trial_create({8, 8, 0, 0, 0}, MIXED);
    CHECK(normalize_tuned(NULL, 0, NULL, 0, 0, 8, NULL, 0));
    CHECK(normalize_tuned(NULL, 0, NULL, 0, 8, 0, NULL, 0));
    const cudaError_t refusals[] = {
        normalize_tuned(NULL, 32, t.in, 32, 8, 8, t.workspace, 0),
        normalize_tuned(t.out, 32, NULL, 32, 8, 8, t.workspace, 0),
        normalize_tuned(t.out, 32, t.in, 32, 8, 8, NULL, 0),
        normalize_tuned(t.out, 32, t.in, 32, 8, 8, (char *)t.workspace + 4, 0),
        normalize_tuned(t.out, 28, t.in, 32, 8, 8, t.workspace, 0),
        normalize_tuned(t.out, 32, t.in, 28, 8, 8, t.workspace, 0),
        normalize_tuned(t.out, 32, t.in, 33, 8, 8, t.workspace, 0),
        normalize_tuned(t.out, 32, t.in, 32, -8, 8, t.workspace, 0),
        normalize_tuned(t.out, 32, t.in, 32, 8, -8, t.workspace, 0),
    };
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
        EXPECT(refusals[i] == cudaErrorInvalidValue, "bad call %zu gave %s", i, cudaGetErrorName(refusals[i]));
    trial_destroy(&t);
}

static void check_all(void)
{
    static const Shape shapes[] = {{1, 1, 0, 0, 0},  {4, 1, 0, 0, 0},  {1, 77, 0, 3, 0},
                                   {64, 9, 0, 0, 1}, {64, 9, 4, 1, 0}, {333, 131, 3, 7, 0}};
    for (Shape shape : shapes)
        check_ways(shape, MIXED, false);
    for (int content = 0; content < CONTENTS; content++) {
        check_ways({132, 35, 4, 12, 0}, (Content)content, content >= HUGE_SPAN);
        check_ways({37, 19, 1, 0, 0}, (Content)content, content >= HUGE_SPAN);
    }
    check_ways({300001, 2, 0, 1, 0}, MIXED, true); // a row of more tiles than the grid has threads
    check_two_streams();
    check_arguments();
    printf("all results are right\n");
}

// A row's rate counts each pixel as read once and written once.
static void time_ways(int width, int height, int runs)
{
    Trial t = trial_create({width, height, 0, 0, 0}, MIXED);
    trial_poison(&t);
    for (int way = 0; way < WAYS; way++) {
        t.way = (Way)way;
        CHECK(cudaMemset(t.out, 0xff, sizeof(float) * width * height));
        double us = time_job(trial_run, &t, runs);
        if (way != COPY)
            trial_compare(&t);
        char name[64];
        snprintf(name, sizeof name, "%dx%d %s", width, height, way_names[way]);
        const char *role = way == FIRST ? "first" : way == TUNED ? "tuned" : "variant";
        print_row(role, name, us, 2e-9 * sizeof(float) * width * height, "GB");
    }
    trial_destroy(&t);
}

int main(int argc, char **argv)
{
    Mode mode = example_start(argc, argv);
    if (mode == MODE_CHECK) {
        check_all();
    } else if (mode == MODE_TIME) {
        time_ways(1920, 1080, 100);
        time_ways(7680, 4320, 20);
    } else {
        Trial t = trial_create({7680, 4320, 0, 0, 0}, MIXED);
        trial_check(&t, mode == MODE_FIRST ? FIRST : TUNED);
        trial_destroy(&t);
    }
    return 0;
}
