// The tuned count: a test without a division, so that the fetches of several steps are in flight together.
#include "crossings.h"

enum { WARP = 32, WARPS = CROSSINGS_BLOCK / WARP };

// Whether rise / span, rounded to a float, lies strictly between 0 and 1. The quotient rounds to 0 up to 2^-150, so the
// second comparison is more than `rise > 0`; with it, zeros, infinities and NaNs need no case of their own. The scaling
// is exact or overflows, and takes two steps because 2^150 is no float.
static __device__ __forceinline__ bool quotient_is_inside(float rise, float span)
{
    float forward = span < 0.0f ? -rise : rise, length = fabsf(span);
    return (forward < length) & (forward * 0x1p75f * 0x1p75f > length);
}

static __device__ __forceinline__ unsigned warp_sum(unsigned value)
{
    for (int distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

__global__ void __launch_bounds__(CROSSINGS_BLOCK) count_crossings_tuned(Field field, unsigned *counts)
{
    __shared__ unsigned partial[WARPS];
    float y = blockIdx.x + 0.5f;
    unsigned count = 0;
#pragma unroll 4
    for (int x = threadIdx.x; x < field.width; x += CROSSINGS_BLOCK) {
        float before = tex2D<float>(field.before, x + 0.5f, y);
        float after = tex2D<float>(field.after, x + 0.5f, y);
        float level = tex2D<float>(field.level, x + 0.5f, y);
        count += quotient_is_inside(level - before, after - before);
    }
    count = warp_sum(count);
    if (threadIdx.x % WARP == 0)
        partial[threadIdx.x / WARP] = count;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int i = 1; i < WARPS; i++)
            count += partial[i];
        counts[blockIdx.x] = count;
    }
}

cudaError_t crossings_tuned(Field field, unsigned *counts, cudaStream_t stream)
{
    if (!field_is_valid(field) || (field.height && !counts))
        return cudaErrorInvalidValue;
    if (!field.height)
        return cudaSuccess;
    count_crossings_tuned<<<field.height, CROSSINGS_BLOCK, 0, stream>>>(field, counts);
    return cudaGetLastError();
}
