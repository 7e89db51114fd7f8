// The experiments that people make on the first kernel, and its limit: the fetches alone.
#include "../../include/cuwhy_keep.h"
#include "crossings.h"

// The first kernel, with or without its test, and with the threads' counts in shared or global memory.
template <bool TEST, bool SHARED> __global__ void count_crossings_as(Field field, unsigned *counts, unsigned *scratch)
{
    __shared__ unsigned on_chip[CROSSINGS_BLOCK];
    unsigned *partial = SHARED ? on_chip : scratch + (size_t)blockIdx.x * CROSSINGS_BLOCK;
    float y = blockIdx.x + 0.5f;
    unsigned count = 0;
    for (int x = threadIdx.x; x < field.width; x += CROSSINGS_BLOCK) {
        float before = tex2D<float>(field.before, x + 0.5f, y);
        float after = tex2D<float>(field.after, x + 0.5f, y);
        float level = tex2D<float>(field.level, x + 0.5f, y);
        float t = (level - before) / (after - before);
        if (!TEST || (t > 0.0f && t < 1.0f))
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

__global__ void fetch_cells(Field field)
{
    float y = blockIdx.x + 0.5f;
#pragma unroll 4
    for (int x = threadIdx.x; x < field.width; x += CROSSINGS_BLOCK) {
        cuwhy_keep(tex2D<float>(field.before, x + 0.5f, y));
        cuwhy_keep(tex2D<float>(field.after, x + 0.5f, y));
        cuwhy_keep(tex2D<float>(field.level, x + 0.5f, y));
    }
}

__global__ void load_cells(const float *before, const float *after, const float *level, size_t stride, int width)
{
    size_t row = blockIdx.x * stride;
#pragma unroll 4
    for (int x = threadIdx.x; x < width; x += CROSSINGS_BLOCK) {
        cuwhy_keep(__ldg(before + row + x));
        cuwhy_keep(__ldg(after + row + x));
        cuwhy_keep(__ldg(level + row + x));
    }
}

template <bool TEST, bool SHARED>
static cudaError_t variant_launch(Field field, unsigned *counts, unsigned *scratch, cudaStream_t stream)
{
    if (!field_is_valid(field) || (field.height && (!counts || (!SHARED && !scratch))))
        return cudaErrorInvalidValue;
    if (!field.height)
        return cudaSuccess;
    count_crossings_as<TEST, SHARED><<<field.height, CROSSINGS_BLOCK, 0, stream>>>(field, counts, scratch);
    return cudaGetLastError();
}

cudaError_t crossings_global(Field field, unsigned *counts, unsigned *scratch, cudaStream_t stream)
{
    return variant_launch<true, false>(field, counts, scratch, stream);
}

cudaError_t crossings_untested(Field field, unsigned *counts, cudaStream_t stream)
{
    return variant_launch<false, true>(field, counts, NULL, stream);
}

cudaError_t crossings_global_untested(Field field, unsigned *counts, unsigned *scratch, cudaStream_t stream)
{
    return variant_launch<false, false>(field, counts, scratch, stream);
}

cudaError_t crossings_fetch(Field field, cudaStream_t stream)
{
    if (!field_is_valid(field))
        return cudaErrorInvalidValue;
    if (!field.height)
        return cudaSuccess;
    fetch_cells<<<field.height, CROSSINGS_BLOCK, 0, stream>>>(field);
    return cudaGetLastError();
}

cudaError_t crossings_load(Field field, const float *before, const float *after, const float *level, size_t pitch,
                           cudaStream_t stream)
{
    if (!field_is_valid(field))
        return cudaErrorInvalidValue;
    if (!field.height)
        return cudaSuccess;
    load_cells<<<field.height, CROSSINGS_BLOCK, 0, stream>>>(before, after, level, pitch / sizeof(float), field.width);
    return cudaGetLastError();
}
