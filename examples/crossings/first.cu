// The count as people first write it. -DWITHOUT_TEST is their experiment, which seems to show that the `if` is slow.
#include "crossings.h"

__global__ void count_crossings(Field field, unsigned *counts)
{
    __shared__ unsigned partial[CROSSINGS_BLOCK];
    float y = blockIdx.x + 0.5f;
    unsigned count = 0;
    for (int x = threadIdx.x; x < field.width; x += CROSSINGS_BLOCK) {
        float before = tex2D<float>(field.before, x + 0.5f, y);
        float after = tex2D<float>(field.after, x + 0.5f, y);
        float level = tex2D<float>(field.level, x + 0.5f, y);
        float t = (level - before) / (after - before);
#ifndef WITHOUT_TEST
        if (t > 0.0f && t < 1.0f)
#endif
            count++;
    }
    partial[threadIdx.x] = count;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int i = 1; i < CROSSINGS_BLOCK; i++)
            count += partial[i];
        counts[blockIdx.x] = count;
    }
}

cudaError_t crossings_first(Field field, unsigned *counts, cudaStream_t stream)
{
    if (!field_is_valid(field) || (field.height && !counts))
        return cudaErrorInvalidValue;
    if (!field.height)
        return cudaSuccess;
    count_crossings<<<field.height, CROSSINGS_BLOCK, 0, stream>>>(field, counts);
    return cudaGetLastError();
}
