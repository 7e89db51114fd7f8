// Arrays that stay in registers, and stack frames that are not the user's arrays.
#include <stdio.h>

// Keeps the eight smallest values; the insertion unrolls, so every index is a constant.
// launch: block=128
__global__ void eighth_smallest(float *out, const float *values, int count, int n) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float best[8];
    for (float &slot : best)
        slot = INFINITY;
    for (int row = 0; row < n; row++) {
        float value = values[row * count + i];
        for (int k = 0; k < 8; k++) {
            float larger = fmaxf(best[k], value);
            best[k] = fminf(best[k], value);
            value = larger;
        }
    }
    out[i] = best[7];
}

// Projects bearings; the stack belongs to the library's reduction of huge angles.
// launch: block=256
__global__ void mercator(double2 *places) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double2 p = places[i];
    places[i] = make_double2(cos(p.x), tan(p.y));
}

// Reports negative densities; the stack is only printf's argument buffer.
// launch: block=256
__global__ void report_negative(const float *density, int width, int step) // wants: silence
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (density[y * width + x] < 0.0f)
        printf("step %d: %g at %d,%d of %d\n", step, density[y * width + x], x, y, width);
}

// Takes 56 power sums under a tight bound; its local memory is a spill, not an indexed array.
// launch: block=1024
__global__ void __launch_bounds__(1024, 2) moments(float *data, int n) // wants: silence
{
    float *mine = data + blockIdx.x * 1024 + threadIdx.x, sum[56] = {};
    for (int row = 0; row < n; row++) {
        float x = mine[row * gridDim.x * 1024], power = 1.0f;
#pragma unroll
        for (int k = 0; k < 56; k++)
            sum[k] += power *= x;
    }
#pragma unroll
    for (int k = 0; k < 56; k++)
        mine[k * gridDim.x * 1024] = sum[k];
}

// Picks from a small array, after a wait for another GPU that takes far longer.
// launch: block=256
__global__ void pick_when_ready(float *out, const float4 *in, const volatile int *ready) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float seen[64];
#pragma unroll
    for (int k = 0; k < 64; k++)
        seen[k] = in[i].x * k + in[i].y;
    int choice;
    while ((choice = *ready) < 0)
        ;
    float sum = 0.0f;
#pragma unroll 1
    for (int k = 0; k < 16; k++)
        sum += seen[(choice + k * threadIdx.x) % 64];
    out[i] = sum;
}

// Sums a row of any length, and only then looks once into a small table.
// launch: block=256
__global__ void sum_then_pick(float *out, const float *in, int count) // wants: no-warning
{
    float sum = 0.0f, powers[32];
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        sum += in[i];
#pragma unroll
    for (int k = 0; k < 32; k++)
        powers[k] = sum * k;
    out[blockIdx.x * blockDim.x + threadIdx.x] = powers[(unsigned)sum % 32];
}
