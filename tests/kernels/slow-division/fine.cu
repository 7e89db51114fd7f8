// Division signs that cost little or nothing.

// Sums decimal digits; 32-bit and 64-bit division by a constant becomes multiplication.
// launch: block=256
__global__ void digit_sums(unsigned *out, const unsigned long long *numbers) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned sum = 0;
    for (unsigned long long rest = numbers[i]; rest > 0; rest /= 10)
        sum += rest % 10;
    out[i] = sum % 9 + sum / 7;
}

// Advects tracers; the two divisions are done once, before the long loop.
// launch: block=256
__global__ void advect(float2 *tracers, float2 cell, float dt) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 p = tracers[i], rate = {dt / cell.x, dt / cell.y};
    for (int step = 0; step < 5000; step++) {
        p.x -= rate.y * p.y;
        p.y += rate.x * p.x;
    }
    tracers[i] = p;
}

// Iterates a soft clipper; the fast intrinsic and a division by two need no long sequence.
// launch: block=256
__global__ void soft_clip(float *samples, int passes) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = samples[i];
    for (int pass = 0; pass < passes; pass++)
        x = __fdividef(x, 1.0f + fabsf(x)) + x / 2.0f;
    samples[i] = x;
}

// Sums with a run-time step; the only division is the compiler's own, to count the iterations.
// launch: block=256
__global__ void strided_sum(float *out, const float *in, int count) // wants: no-warning
{
    int first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
    float sum = 0.0f;
#pragma unroll 4
    for (int i = first; i < count; i += stride)
        sum += in[i];
    out[first] = sum;
}

// Divides bytes by bytes; each divisor is new, so there is no cheaper way.
// launch: block=256
__global__ void divide_bytes(uchar4 *a, const uchar4 *b) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int4 x = make_int4(a[i].x - 128, a[i].y - 128, a[i].z - 128, a[i].w - 128);
    uchar4 y = b[i];
    a[i] = make_uchar4(x.x / (y.x - 128), x.y / (y.y - 128), x.z / (y.z - 128), x.w / (y.w - 128));
}

struct Tensor {
    float *data;
    unsigned sizes[16], strides[16];
    int dimensions;
};

// Finds its row by a loop over a tensor's few dimensions, and then works long on one element.
// launch: block=256
__global__ void iterate_rows(Tensor tensor) // wants: no-warning
{
    unsigned row = blockIdx.x, offset = threadIdx.x;
    for (int d = tensor.dimensions - 1; d >= 0; d--) {
        offset += row % tensor.sizes[d] * tensor.strides[d];
        row /= tensor.sizes[d];
    }
    float x = tensor.data[offset];
#pragma unroll 8
    for (int step = 0; step < 512; step++)
        x = 3.9f * x * (1.0f - x);
    tensor.data[offset] = x;
}

template <typename Index> __device__ unsigned sum_remainders(Index first, Index count, Index period)
{
    unsigned sum = 0;
#pragma unroll 1
    for (Index k = first; k < count; k += 7)
        sum += sizeof(Index) == 8 ? (k + sum) % period : (k ^ sum) * period & (period - 1);
    return sum;
}

// Divides only in the 64-bit twin that odd arguments need.
// launch: block=256
__global__ void sum_phases(unsigned *out, size_t count, size_t period, int is_odd) // wants: no-warning
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = is_odd ? sum_remainders<size_t>(i, count, period) : sum_remainders<unsigned>(i, count, period);
}

// Splits an index by a table of sizes; each divisor is new.
// launch: block=256
__global__ void split_index(unsigned *out, const unsigned *sizes, int dimensions) // wants: no-warning
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, rest = i, digits = 0;
    for (int d = 0; d < dimensions; d++) {
        digits += rest % sizes[d];
        rest /= sizes[d];
    }
    out[i] = digits;
}

// Divides 64-bit numbers by one argument; moving them takes longer.
// launch: block=256
__global__ void divide_longs(long long *values, long long divisor) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] /= divisor;
}
