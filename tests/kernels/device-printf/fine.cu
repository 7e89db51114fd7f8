// Checks and traces that are compiled out, or kept away from the hot code.
#include <assert.h>
#include <stdio.h>

// Refines inverse square roots; the trace is switched off at compile time.
// launch: block=128
template <bool VERBOSE> __global__ void refine_roots(float *roots, const float *squares, int steps) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float half = 0.5f * squares[i], y = roots[i];
    for (int step = 0; step < steps; step++) {
        y *= 1.5f - half * y * y;
        if (VERBOSE)
            printf("thread %d, step %d: %g\n", i, step, y);
    }
    roots[i] = y;
}

template __global__ void refine_roots<false>(float *, const float *, int);

// Sums columns; one assert on the launch, before the loop, costs two instructions.
// launch: block=256
__global__ void column_sums(float *sums, const float *matrix, int rows) // wants: no-warning
{
    assert(blockDim.x == 256);
    int column = blockIdx.x * 256 + threadIdx.x;
    float sum = 0.0f;
    for (int row = 0; row < rows; row++)
        sum += matrix[row * gridDim.x * 256 + column];
    sums[column] = sum;
}

// Iterates a map; one thread of the whole grid prints once, at the end.
// launch: block=256
__global__ void settle(float *values, float rate, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = values[i];
    for (int step = 0; step < steps; step++)
        x = rate * x * (1.0f - x);
    values[i] = x;
    if (i == 0)
        printf("settled at %g\n", x);
}

__device__ __noinline__ float print_density(float ink, float gain)
{
    return ink + gain * ink * (1.0f - ink);
}

// Corrects for dot gain; it makes a real call, but to a function of its own.
// launch: block=256
__global__ void dot_gain(float *plate, float gain) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    plate[i] = print_density(plate[i], gain);
}

// Stands in for code that needs another architecture; printing is all that it is for.
// launch: block=256
__global__ void unsupported(float *out) // wants: no-warning
{
    printf("this kernel was built for the wrong architecture\n");
}

// Divides eight values that are already loaded, so the asserts hold up no load.
// launch: block=256
__global__ void checked_halves(int4 *values) // wants: no-warning
{
    int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
    int4 a = values[i], b = values[i + 1];
    int all[] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
#pragma unroll
    for (int k = 0; k < 8; k++) {
        assert(all[k] >= 0);
        all[k] /= 2;
    }
    values[i] = make_int4(all[0], all[1], all[2], all[3]);
    values[i + 1] = make_int4(all[4], all[5], all[6], all[7]);
}
