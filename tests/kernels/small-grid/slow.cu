// Launches that leave most of the GPU idle, and have work that more threads could share.
#include <cuda_bf16.h>

// A grid-stride loop, with a grid that suited a far smaller GPU.
// cuwhy: launch grid=16 block=256 n=16777216
__global__ void axpy(float *y, const float *x, float a, int n) // wants: warning, says: launch about
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) // blame
        y[i] += a * x[i];
}

// One block walks through all the frames.
// cuwhy: launch grid=1 block=256 frames=8192
__global__ void taper(float *out, const float *in, const float *window, int frames) // wants: warning, says: independent
{
    float weight = window[threadIdx.x];
    for (int frame = 0; frame < frames; frame++) // blame
        out[frame * 256 + threadIdx.x] = weight * in[frame * 256 + threadIdx.x];
}

// One thread sums each long column.
// cuwhy: launch grid=4 block=128 rows=65536 width=512
__global__ void column_sums(float *sums, const float *in, int rows, int width) // wants: warning, says: split the loop
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int y = 0; y < rows; y++) // blame
        sum += in[y * width + x];
    sums[x] = sum;
}

// One thread sums each long row, in 64 bits.
// cuwhy: launch grid=4 block=128 width=65536
__global__ void row_squares(long long *sums, const int *in, int width) // wants: warning, says: whole warp
{
    int y = blockIdx.x * blockDim.x + threadIdx.x;
    long long sum = 0;
    for (int x = 0; x < width; x++) // blame
        sum += (long long)in[y * width + x] * in[y * width + x];
    sums[y] = sum;
}

// Carries only a flag from one iteration to the next.
// cuwhy: launch grid=8 block=512 chunk=1048576
__global__ void checked_scale(float *out, const float *in, int *failed, int chunk) // wants: warning, says: flags
{
    bool finite = true;
    for (int i = threadIdx.x; i < chunk; i += blockDim.x) { // blame
        float x = in[blockIdx.x * chunk + i];
        finite = finite && isfinite(x);
        out[blockIdx.x * chunk + i] = 2.0f * x;
    }
    if (!finite)
        *failed = 1;
}

// Updates an array in place, each block a chunk of its own.
// cuwhy: launch grid=8 block=512 chunk=1048576
__global__ void decay_chunks(float *weights, float rate, int chunk) // wants: warning, says: independent
{
    for (int i = threadIdx.x; i < chunk; i += blockDim.x) // blame
        weights[blockIdx.x * chunk + i] *= rate;
}

// Each thread's loop is serial, but large blocks crowd all the threads onto a few SMs.
// cuwhy: launch grid=16 block=1024 steps=20000
__global__ void logistic(float *state, int steps) // wants: warning, says: use blocks of // blame
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = state[i];
    for (int step = 0; step < steps; step++)
        x = 3.7f * x * (1.0f - x);
    state[i] = x;
}

// Each thread converts a row. The compiler leaves the upper halves of its registers as the last iteration did.
// cuwhy: launch grid=16 block=64 width=4096
__global__ void add_rows(__nv_bfloat16 *out, const __nv_bfloat16 *a, const __nv_bfloat16 *b, int width) // wants: warning, says: independent
{
    int start = (blockIdx.x * blockDim.x + threadIdx.x) * width;
    for (int x = 0; x < width; x++) // blame
        out[start + x] = (float)a[start + x] + (float)b[start + x];
}

// Two iterations may update the same bin, which is safe only while one thread makes both.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void own_histogram(int *bins, const unsigned char *keys, int steps) // wants: warning, says: atomicAdd
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = 0; step < steps; step++) // blame
        bins[keys[step * 256 + i] * 256 + i]++;
}

// A ring of four rows is written over and over.
// cuwhy: launch grid=8 block=32 steps=8192
__global__ void ring(float *rows, const float *in, int steps) // wants: warning, says: atomicAdd
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int step = 0; step < steps; step++) // blame
        rows[step % 4 * 256 + i] += in[step * 256 + i];
}

// The same with a length that only the launch tells.
// cuwhy: launch grid=4 block=128 steps=8192 period=1000
__global__ void fold(float *rows, const float *in, int steps, int period) // wants: warning, says: atomicAdd
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = 0; step < steps; step++) // blame
        rows[step % period * 512 + i] += in[step * 512 + i];
}
