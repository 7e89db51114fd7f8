// Grids that are large enough, and small ones whose loops must not be spread.
#include <cooperative_groups.h>

// A persistent kernel that fills the GPU.
// cuwhy: launch grid=1056 block=256 n=67108864
__global__ void persistent(float4 *out, const float4 *in, int n) // wants: no-warning
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        out[i] = in[i];
}

// There is too little work to matter.
// cuwhy: launch grid=2 block=128 n=256
__global__ void clear(float *out, int n) // wants: no-warning
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        out[i] = 0.0f;
}

// A recurrence: each step scales the one before.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void smooth(float *out, const float *in, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float level = 0.0f;
    for (int step = 0; step < steps; step++)
        level = 0.9f * level + in[step * 256 + i];
    out[i] = level;
}

// A prefix sum stores every running total.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void prefix_sum(float *out, const float *in, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int step = 0; step < steps; step++)
        out[step * 256 + i] = sum += in[step * 256 + i];
}

// Adds and clamps in turn: either alone would be a reduction.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void reservoir(float *out, const float *inflow, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float level = 0.0f;
    for (int step = 0; step < steps; step++)
        level = fmaxf(level + inflow[step * 256 + i], 0.0f);
    out[i] = level;
}

// One sum feeds another, as in Fletcher's checksum.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void integrate_twice(float *out, const float *force, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float speed = 0.0f, place = 0.0f;
    for (int step = 0; step < steps; step++) {
        speed += force[step * 256 + i];
        place += speed;
    }
    out[i] = place;
}

// Subtracts the running value, so that the order decides each term's sign.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void alternate(float *out, const float *in, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float rest = 0.0f;
    for (int step = 0; step < steps; step++)
        rest = in[step * 256 + i] - rest;
    out[i] = rest;
}

// An in-place stencil reads the row that it has just written.
// cuwhy: launch grid=8 block=32 rows=8192 width=256
__global__ void sweep(float *grid, int rows, int width) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int y = 1; y < rows - 1; y++)
        grid[y * width + x] = 0.5f * (grid[(y - 1) * width + x] + grid[(y + 1) * width + x]);
}

// Each iteration reads the next row before the next iteration overwrites it.
// cuwhy: launch grid=8 block=32 rows=8192
__global__ void difference(float *grid, int rows) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int y = 0; y < rows - 1; y++)
        grid[y * 256 + x] = grid[(y + 1) * 256 + x] - grid[y * 256 + x];
}

// Follows a list.
// cuwhy: launch grid=8 block=32 hops=8192
__global__ void chase(int *out, const int *next, int hops) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, at = i;
    for (int hop = 0; hop < hops; hop++)
        at = next[at];
    out[i] = at;
}

// A 64-bit generator, whose multiplies look like the steps of a pointer.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void random_stream(unsigned *out, const unsigned long long *seeds, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long state = seeds[i];
    for (int step = 0; step < steps; step++) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        out[step * 256 + i] = state >> 32;
    }
}

// The time steps are serial, and more blocks would only make the grid barrier slower.
// cuwhy: launch grid=132 block=128 steps=2000
__global__ void relax(float *a, float *b, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
    for (int step = 0; step < steps; step++) {
        (step % 2 ? a : b)[i] = 0.5f * ((step % 2 ? b : a)[i - 1] + (step % 2 ? b : a)[i + 1]);
        cooperative_groups::this_grid().sync();
    }
}

// Every thread visits all the others, so a larger grid is more work, not the same work shared out.
// cuwhy: launch grid=8 block=32
__global__ void mix_all(float *out, const float *in) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = 0.0f;
    for (int j = 0; j < 16 * gridDim.x * blockDim.x; j++)
        x = x * in[j] + i;
    out[i] = x;
}

// Stops at the first match.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void copy_until(float *out, const float *in, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = 0; step < steps && in[step * 256 + i] != 0.0f; step++)
        out[step * 256 + i] = 1.0f;
}

// A flag that decides what later iterations store.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void mute_after(float *out, const float *in, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool is_muted = false;
    for (int step = 0; step < steps; step++) {
        is_muted |= in[step * 256 + i] > 1.0f;
        out[step * 256 + i] = is_muted ? 0.0f : 1.0f;
    }
}

// A hash mixes two operations, so the order matters.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void hash(unsigned *out, const unsigned *in, int steps) // wants: no-warning
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, state = 0;
    for (int step = 0; step < steps; step++)
        state = (state ^ in[step * 256 + i]) + step;
    out[i] = state;
}

// The grid's size goes into where each ray starts, and so into when it ends; more blocks would not share that out.
// cuwhy: launch grid=20 block=128 tile=3
__global__ void trace_rays(float *out, const float *in, int tile) // wants: note, says: join launches // blame
{
    int pixel = (tile * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    float radius = 10 + in[0] * pixel, speed = 0.01f;
    #pragma unroll 1
    for (int step = 0; step < 100000; step++) {
        if (radius <= 2)
            break;
        speed += 1e-3f / (radius * radius);
        radius -= 1e-3f * speed;
    }
    out[pixel] = speed;
}

// Each sample takes the next place of its label, so the order matters.
// cuwhy: launch grid=4 block=32 samples=8192
__global__ void rank_by_label(int *ranks, int *counts, const int *labels, int samples) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < samples; i++)
        ranks[i * 128 + x] = counts[labels[i] * 128 + x]++;
}

// A moving average for each label is no sum.
// cuwhy: launch grid=4 block=32 samples=8192
__global__ void smooth_by_label(float *table, const float *in, const int *labels, int samples) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < samples; i++)
        table[labels[i] * 128 + x] = 0.9f * table[labels[i] * 128 + x] + in[i * 128 + x];
}

// Adds another entry of the table that it changes.
// cuwhy: launch grid=4 block=32 samples=8192
__global__ void add_parents(float *table, const int *nodes, const int *parents, int samples) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < samples; i++)
        table[nodes[i] * 128 + x] += table[parents[i] * 128 + x];
}
