// Loops whose loads cannot start earlier, or need not.

// Each address comes from the load before.
// cuwhy: launch grid=132 block=128 hops=2048
__global__ void chase(int *out, const int *next, int hops) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, at = i;
    for (int hop = 0; hop < hops; hop++)
        at = next[at];
    out[i] = at;
}

// So it does in a binary search, through a comparison.
// cuwhy: launch grid=132 block=128 n=67108864
__global__ void search(int *out, const float *sorted, const float *keys, int n) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, at = 0;
    for (int half = n / 2; half > 0; half /= 2)
        at += sorted[at + half] <= keys[i] ? half : 0;
    out[i] = at;
}

// The row that it loads may be one that it has just stored.
// cuwhy: launch grid=132 block=128 steps=2048 width=16896 lag=3
__global__ void echo(float *rows, int steps, int width, int lag) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = lag; step < steps; step++)
        rows[step * width + x] += 0.5f * rows[(step - lag) * width + x];
}

// The neighbour's value of the last step is there only after the barrier.
// cuwhy: launch grid=132 block=256 steps=2048 width=33792
__global__ void wavefront(float *rows, int steps, int width) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = 1; step < steps; step++) {
        rows[step * width + x] = 1.0f + rows[(step - 1) * width + (x ^ 1)];
        __syncthreads();
    }
}

// A load beyond the terminator may be out of bounds.
// cuwhy: launch grid=132 block=128 width=16896
__global__ void lengths(int *out, const int *text, int width) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, length = 0;
    while (text[length * width + x])
        length++;
    out[x] = length;
}

// The compiler overlaps these loads by itself.
// cuwhy: launch grid=132 block=128 steps=2048 width=16896
__global__ void column_sums(float *out, const float *in, int steps, int width) // wants: silence
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
#pragma unroll 16
    for (int step = 0; step < steps; step++)
        sum += in[step * width + x];
    out[x] = sum;
}

// There are warps enough to keep DRAM busy.
// cuwhy: launch grid=1056 block=256 n=67108864
__global__ void copy(float4 *out, const float4 *in, int n) // wants: no-warning
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        out[i] = in[i];
}

// Each load has the long arithmetic of an iteration to set against it.
// cuwhy: launch grid=528 block=256 steps=256 width=135168
__global__ void heavy_steps(float *out, const float *in, int steps, int width) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = 0; step < steps; step++) {
        float value = in[step * width + x];
        for (int k = 0; k < 200; k++)
            value = 3.7f * value * (1.0f - value);
        out[step * width + x] = value;
    }
}

// One load in flight a thread, but a full GPU's threads keep DRAM busy with that.
// cuwhy: launch grid=8192 block=256 n=50000
__global__ void scale_rows(float *out, const float *in, int n) // wants: no-warning
{
    size_t row = (size_t)blockIdx.x * n;
#pragma unroll 1
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[row + i] = 2 * in[row + i];
}
