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
