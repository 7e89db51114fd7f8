// Shared values that are already read the right way, or must come from global memory.

struct Series {
    float term[64];
};

// Evaluates a polynomial whose coefficients come by value, in the constant bank.
// launch: block=256
__global__ void horner(float *values, Series series) // wants: silence
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float x = values[i], y = 0.0f;
#pragma unroll
    for (int k = 63; k >= 0; k--)
        y = fmaf(y, x, series.term[k]);
    values[i] = y;
}

// Waits for a producer; the polled flag changes, so cannot be a constant or an argument.
// launch: block=128
__global__ void consume(float *out, const volatile float *in, volatile int *ready) // wants: silence
{
    while (*ready == 0)
        __nanosleep(100);
    __threadfence();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}

// Sums one segment a block; its two bounds differ by block, and are read once.
// launch: block=256
__global__ void segment_sums(float *out, const float *values, const int *starts) // wants: no-warning
{
    float sum = 0.0f;
    for (int i = starts[blockIdx.x] + threadIdx.x; i < starts[blockIdx.x + 1]; i += blockDim.x)
        sum += values[i];
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

// Finds each point's nearest site; the block stages the sites once, each lane a different one.
// launch: block=128
__global__ void nearest_site(float *out, const float2 *points, const float2 *sites) // wants: silence
{
    __shared__ float2 staged[128];
    staged[threadIdx.x] = sites[threadIdx.x];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 p = points[i];
    float best = INFINITY;
    for (float2 site : staged)
        best = fminf(best, fabsf(site.x - p.x) + fabsf(site.y - p.y));
    out[i] = best;
}

// Takes the first element of each 4 GB plane; the addresses differ only in their high words.
// launch: block=128
__global__ void plane_heads(float *out, const float *planes) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = planes[(size_t)i << 30];
}
