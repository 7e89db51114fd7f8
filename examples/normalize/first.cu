// The job as people first write it: one kernel finds the range, and another rescales one pixel a thread.
#include "normalize.h"

#include <math.h>

__global__ void reset_range(float2 *range)
{
    *range = make_float2(INFINITY, -INFINITY);
}

// Floats order as their bits do, but backwards when negative.
static __device__ void widen_range(float2 *range, float low, float high)
{
    if (signbit(low))
        atomicMax((unsigned *)&range->x, __float_as_uint(low));
    else
        atomicMin((int *)&range->x, __float_as_int(low));
    if (signbit(high))
        atomicMin((unsigned *)&range->y, __float_as_uint(high));
    else
        atomicMax((int *)&range->y, __float_as_int(high));
}

// One block a row.
__global__ void find_range(float2 *range, const float *in, size_t pitch, int width)
{
    const float *row = (const float *)((const char *)in + blockIdx.x * pitch);
    float low = INFINITY, high = -INFINITY;
    for (int x = threadIdx.x; x < width; x += 128) {
        low = fminf(low, row[x]);
        high = fmaxf(high, row[x]);
    }
    for (int lanes = 16; lanes; lanes /= 2) {
        low = fminf(low, __shfl_xor_sync(~0u, low, lanes));
        high = fmaxf(high, __shfl_xor_sync(~0u, high, lanes));
    }
    if (threadIdx.x % 32 == 0)
        widen_range(range, low, high);
}

__global__ void rescale(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                        const float2 *range)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    const float *source = (const float *)((const char *)in + y * in_pitch);
    float *target = (float *)((char *)out + y * out_pitch);
    // A flat image gives 0 / 0, which is NaN, and __saturatef turns NaN into 0.
    target[x] = __saturatef((source[x] - range->x) / (range->y - range->x));
}

cudaError_t rescale_by_pointer(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                               const float2 *range, cudaStream_t stream)
{
    dim3 block(16, 16), grid((width + 15) / 16, (height + 15) / 16);
    rescale<<<grid, block, 0, stream>>>(out, out_pitch, in, in_pitch, width, height, range);
    return cudaGetLastError();
}

cudaError_t normalize_first(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                            void *workspace, cudaStream_t stream)
{
    float2 *range = (float2 *)workspace;
    reset_range<<<1, 1, 0, stream>>>(range);
    find_range<<<height, 128, 0, stream>>>(range, in, in_pitch, width);
    return rescale_by_pointer(out, out_pitch, in, in_pitch, width, height, range, stream);
}
