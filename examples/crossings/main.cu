// Checks the counts against the CPU, and times the kernels.
#include "../example.h"
#include "crossings.h"

#include <float.h>
#include <math.h>

enum { FULL_WIDTH = 8192, FULL_HEIGHT = 4096 };
enum { BEFORE, AFTER, LEVEL, PLANES };

// One field, on the host and on the device.
typedef struct Problem {
    Field field;
    float *device_planes[PLANES];
    size_t pitch; // the same for all planes
    unsigned *expected, *counts, *scratch;
} Problem;

// Gives a cell's value in one plane.
typedef float Fill(size_t cell, int plane, unsigned long long *state);

static float fill_fractions(size_t, int, unsigned long long *state)
{
    return random_fraction(state);
}

static float fill_bits(size_t, int, unsigned long long *state)
{
    unsigned bits = random_word(state);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// With their negatives, these give ties, flat cells, overflows, and quotients that round to 0 or 1, or just do not.
static const float edges[] = {0, 0x1p-149f, 0x1p-148f, FLT_MIN,  0x1p-30f, 0x1.fffffep-1f, 1, 0x1.fffffep0f,
                              2, 1e8f,      FLT_MAX,   INFINITY, NAN};
enum { EDGES = 2 * sizeof edges / sizeof *edges };

// Every triple of edges, in EDGES^3 cells.
static float fill_edges(size_t cell, int plane, unsigned long long *)
{
    for (int i = 0; i < plane; i++)
        cell /= EDGES;
    float value = edges[cell % EDGES / 2];
    return cell % 2 ? -value : value;
}

static unsigned reference_count(float *const *planes, size_t start, int width)
{
    unsigned count = 0;
    for (size_t cell = start; cell < start + width; cell++) {
        float t = (planes[LEVEL][cell] - planes[BEFORE][cell]) / (planes[AFTER][cell] - planes[BEFORE][cell]);
        count += (t > 0.0f) & (t < 1.0f);
    }
    return count;
}

static cudaTextureObject_t texture_create(const float *values, int width, int height, float **memory, size_t *pitch)
{
    if (!width || !height)
        return 0;
    size_t row_bytes = width * sizeof(float);
    CHECK(cudaMallocPitch(memory, pitch, row_bytes, height));
    CHECK(cudaMemcpy2D(*memory, *pitch, values, row_bytes, row_bytes, height, cudaMemcpyHostToDevice));
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {*memory, cudaCreateChannelDesc<float>(), (size_t)width, (size_t)height, *pitch};
    cudaTextureDesc sampling = {};
    sampling.filterMode = cudaFilterModePoint;
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    return texture;
}

static Problem problem_create(int width, int height, Fill *fill)
{
    Problem problem = {};
    size_t cells = (size_t)width * height;
    unsigned long long state = cells;
    float *planes[PLANES];
    cudaTextureObject_t textures[PLANES];
    for (int plane = 0; plane < PLANES; plane++) {
        planes[plane] = (float *)host_alloc(cells * sizeof(float));
        for (size_t cell = 0; cell < cells; cell++)
            planes[plane][cell] = fill(cell, plane, &state);
        textures[plane] = texture_create(planes[plane], width, height, &problem.device_planes[plane], &problem.pitch);
    }
    problem.field = Field{textures[BEFORE], textures[AFTER], textures[LEVEL], width, height};
    problem.expected = (unsigned *)host_alloc(height * sizeof(unsigned));
    for (int row = 0; row < height; row++)
        problem.expected[row] = reference_count(planes, (size_t)row * width, width);
    for (int plane = 0; plane < PLANES; plane++)
        free(planes[plane]);
    CHECK(cudaMalloc(&problem.counts, height * sizeof(unsigned)));
    CHECK(cudaMalloc(&problem.scratch, height * sizeof(unsigned) * CROSSINGS_BLOCK));
    return problem;
}

static void problem_destroy(Problem *problem)
{
    const cudaTextureObject_t textures[PLANES] = {problem->field.before, problem->field.after, problem->field.level};
    for (int plane = 0; plane < PLANES; plane++) {
        if (textures[plane])
            CHECK(cudaDestroyTextureObject(textures[plane]));
        CHECK(cudaFree(problem->device_planes[plane]));
    }
    CHECK(cudaFree(problem->counts));
    CHECK(cudaFree(problem->scratch));
    free(problem->expected);
}

template <cudaError_t launch(Field, unsigned *, cudaStream_t)>
static cudaError_t shared_job(const void *context, cudaStream_t stream)
{
    const Problem *problem = (const Problem *)context;
    return launch(problem->field, problem->counts, stream);
}

template <cudaError_t launch(Field, unsigned *, unsigned *, cudaStream_t)>
static cudaError_t global_job(const void *context, cudaStream_t stream)
{
    const Problem *problem = (const Problem *)context;
    return launch(problem->field, problem->counts, problem->scratch, stream);
}

static cudaError_t fetch_job(const void *context, cudaStream_t stream)
{
    return crossings_fetch(((const Problem *)context)->field, stream);
}

static cudaError_t load_job(const void *context, cudaStream_t stream)
{
    const Problem *problem = (const Problem *)context;
    float *const *planes = problem->device_planes;
    return crossings_load(problem->field, planes[BEFORE], planes[AFTER], planes[LEVEL], problem->pitch, stream);
}

typedef enum Counted { COUNTS_CROSSINGS, COUNTS_CELLS, COUNTS_NOTHING } Counted;

typedef struct Variant {
    const char *role, *name;
    Job *job;
    Counted counted;
} Variant;

static const Variant variants[] = {
    {"first", "with the test, shared store", shared_job<crossings_first>, COUNTS_CROSSINGS},
    {"variant", "with the test, global store", global_job<crossings_global>, COUNTS_CROSSINGS},
    {"variant", "without the test, shared store (the illusion)", shared_job<crossings_untested>, COUNTS_CELLS},
    {"variant", "without the test, global store (the illusion)", global_job<crossings_global_untested>, COUNTS_CELLS},
    {"tuned", "no division, four steps in flight", shared_job<crossings_tuned>, COUNTS_CROSSINGS},
    {"limit", "the fetches alone, kept alive", fetch_job, COUNTS_NOTHING},
    {"variant", "plain loads alone, kept alive", load_job, COUNTS_NOTHING},
};
static const Variant *const variants_end = variants + sizeof variants / sizeof *variants;

static void variant_check(const Variant *variant, const Problem *problem)
{
    int width = problem->field.width, height = problem->field.height;
    unsigned *counts = (unsigned *)host_alloc(height * sizeof(unsigned));
    if (height)
        CHECK(cudaMemset(problem->counts, 0xff, height * sizeof(unsigned)));
    CHECK(variant->job(problem, 0));
    if (height)
        CHECK(cudaMemcpy(counts, problem->counts, height * sizeof(unsigned), cudaMemcpyDeviceToHost));
    for (int row = 0; row < height && variant->counted != COUNTS_NOTHING; row++) {
        unsigned expected = variant->counted == COUNTS_CELLS ? width : problem->expected[row];
        EXPECT(counts[row] == expected, "%s: row %d of %dx%d counts %u, not %u", variant->name, row, width, height,
               counts[row], expected);
    }
    free(counts);
}

static void check_field(int width, int height, Fill *fill)
{
    Problem problem = problem_create(width, height, fill);
    for (const Variant *variant = variants; variant < variants_end; variant++)
        variant_check(variant, &problem);
    problem_destroy(&problem);
}

static void check_arguments(void)
{
    Problem problem = problem_create(1, 1, fill_fractions);
    Field bad[] = {problem.field, problem.field, problem.field};
    bad[0].width = -1;
    bad[1].height = CROSSINGS_MAX_SIDE + 1;
    bad[2].level = 0;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        EXPECT(crossings_tuned(bad[i], problem.counts, 0) == cudaErrorInvalidValue, "bad field %zu passes", i);
    EXPECT(crossings_tuned(problem.field, NULL, 0) == cudaErrorInvalidValue, "no counts, and no error");
    problem_destroy(&problem);
}

static void check_small(void)
{
    static const int sizes[][2] = {{0, 0},   {0, 3},    {3, 0},     {1, 1},    {31, 7},
                                   {257, 5}, {1023, 3}, {1025, 33}, {65001, 2}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        check_field(sizes[i][0], sizes[i][1], fill_fractions);
    check_field(1999, 67, fill_bits);
    check_field(EDGES, EDGES * EDGES, fill_edges);
    check_arguments();
    printf("all results match the reference\n");
}

int main(int argc, char **argv)
{
    Mode mode = example_start(argc, argv);
    if (mode == MODE_CHECK) {
        check_small();
        return 0;
    }
    Problem problem = problem_create(FULL_WIDTH, FULL_HEIGHT, fill_fractions);
    if (mode == MODE_TIME) {
        for (const Variant *variant = variants; variant < variants_end; variant++) {
            variant_check(variant, &problem);
            print_row(variant->role, variant->name, time_job(variant->job, &problem, 10),
                      1e-9 * FULL_WIDTH * FULL_HEIGHT, "Gcells");
        }
    } else {
        CHECK((mode == MODE_FIRST ? crossings_first : crossings_tuned)(problem.field, problem.counts, 0));
        CHECK(cudaDeviceSynchronize());
    }
    problem_destroy(&problem);
}
